//! What the cache keeps of a binding.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{
    Kind, Record,
    envbinding::{self, Spec, Status},
    names,
};

use crate::ignored;

const MAX_IGNORED_WARNINGS: usize = 5;

#[derive(PartialEq, Deserialize)]
pub(crate) struct CachedBinding {
    pub(crate) spec: DigestedSpec,
    #[serde(default)]
    pub(crate) status: Status,
}

impl Record for CachedBinding {
    const KIND: &'static Kind = envbinding::KIND;
}

/// A spec, with a digest that also covers the fields that we do not read.
#[derive(PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct DigestedSpec {
    pub(crate) fields: Spec,
    pub(crate) digest: String,
    /// A warning for each of the first few fields that have no effect.
    pub(crate) ignored: Vec<String>,
}

pub(crate) fn digest(spec: &Value) -> String {
    names::digest(spec.to_string(), 32)
}

impl TryFrom<Value> for DigestedSpec {
    type Error = serde_json::Error;

    fn try_from(spec: Value) -> Result<Self, Self::Error> {
        let fields = Spec::deserialize(&spec)?;
        let ignored = ignored::find(&spec, &fields).into_iter().take(MAX_IGNORED_WARNINGS);
        Ok(Self { digest: digest(&spec), ignored: ignored.map(|field| field.warning()).collect(), fields })
    }
}
