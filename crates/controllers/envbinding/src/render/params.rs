//! The `properties` of a built-in type, read one typed parameter at a time.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use yurt_api::DecodeError;
use yurt_kubernetes::quantity;

/// Declares a map of parameters that refuses unknown fields.
macro_rules! param_struct {
    ($name:ident { $($(#[$note:meta])* $field:ident: $type:ty),* $(,)? }) => {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        #[allow(clippy::struct_field_names, reason = "the names are KubeVela's")]
        struct $name { $($(#[$note])* $field: $type),* }
    };
}
pub(super) use param_struct;

/// Errors wait for [`Self::finish`], so that a misspelt name is reported in place of the parameter that it leaves missing.
/// The order of reading decides which error is reported, and how the message lists the parameters.
pub(super) struct Params<'a> {
    given: &'a Map<String, Value>,
    known: Vec<&'static str>,
    fault: Option<String>,
}

impl<'a> Params<'a> {
    pub(super) fn new(given: &'a Map<String, Value>) -> Self {
        Self { given, known: Vec::new(), fault: None }
    }

    pub(super) fn get<T: DeserializeOwned>(&mut self, name: &'static str) -> Option<T> {
        self.known.push(name);
        let value = self.given.get(name).filter(|value| !value.is_null())?;
        let read = serde_path_to_error::deserialize(value).map_err(DecodeError::from);
        read.map_err(|DecodeError { path, problem }| {
            let inner = path.trim_start_matches('.');
            let dot = if inner.is_empty() || inner.starts_with('[') { "" } else { "." };
            self.refuse(&format!("{name}{dot}{inner}"), &problem);
        })
        .ok()
    }

    pub(super) fn or_empty<T: DeserializeOwned + Default>(&mut self, name: &'static str) -> T {
        self.get(name).unwrap_or_default()
    }

    pub(super) fn int32(&mut self, name: &'static str) -> Option<i32> {
        self.get(name).map(|Int32(number)| number)
    }

    pub(super) fn require<T: DeserializeOwned + Default + PartialEq>(&mut self, name: &'static str) -> T {
        let value = self.or_empty(name);
        if value == T::default() {
            self.refuse(name, "is required");
        }
        value
    }

    /// One of `options`, in any letter case.
    pub(super) fn choice(&mut self, name: &'static str, options: &[&'static str]) -> Option<&'static str> {
        let given: String = self.get(name)?;
        let found = options.iter().copied().find(|option| option.eq_ignore_ascii_case(given.trim()));
        if found.is_none() {
            self.refuse(name, &format!("use one of {}", options.join(", ")));
        }
        found
    }

    pub(super) fn refuse(&mut self, path: &str, problem: &str) {
        self.fault.get_or_insert_with(|| format!("properties.{path}: {problem}"));
    }

    pub(super) fn finish(self) -> Result<(), String> {
        let Some(unknown) = self.given.keys().find(|name| !self.known.contains(&name.as_str())) else {
            return self.fault.map_or(Ok(()), Err);
        };
        let distance = |known: &&str| strsim::damerau_levenshtein(&known.to_lowercase(), &unknown.to_lowercase());
        let cure = match self.known.iter().copied().min_by_key(distance).filter(|nearest| distance(nearest) <= 2) {
            Some(nearest) => format!("did you mean {nearest}?"),
            None => format!("use one of {}", self.known.join(", ")),
        };
        Err(format!("properties.{unknown}: no such parameter; {cure}"))
    }
}

/// An amount of CPU or memory, quoted or not.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct QuantityParam(pub(super) String);

impl TryFrom<Value> for QuantityParam {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = quantity::text_of(&value);
        if quantity::is_valid(&text) { Ok(Self(text)) } else { Err("write an amount such as 0.5, 250m or 128Mi") }
    }
}

/// A count, mode or number of seconds that fits in one of Kubernetes' 32-bit fields.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u32")]
pub(super) struct Int32(pub(super) i32);

impl TryFrom<u32> for Int32 {
    type Error = &'static str;

    fn try_from(number: u32) -> Result<Self, Self::Error> {
        number.try_into().map(Self).map_err(|_| "write at most 2147483647")
    }
}

/// For a list that is left out of its object when it is empty.
pub(super) fn non_empty<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}
