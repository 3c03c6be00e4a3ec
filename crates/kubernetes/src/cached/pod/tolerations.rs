//! What decides how long a pod stays on a tainted node.

use std::{cmp::Ordering, ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use yurt_api::{
    Labels,
    taint::{NO_EXECUTE, Taint},
};

use super::intern::Interner;

/// The two ways in which a node stops being Ready, each with its own taint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    NotReady,
    Unreachable,
}

impl Outage {
    pub const BOTH: [Self; 2] = [Self::NotReady, Self::Unreachable];

    /// The taint that evicts.
    pub fn taint(self) -> Taint {
        let key = match self {
            Self::NotReady => "node.kubernetes.io/not-ready",
            Self::Unreachable => "node.kubernetes.io/unreachable",
        };
        Taint { key: SmolStr::new_static(key), effect: SmolStr::new_static(NO_EXECUTE), ..Taint::default() }
    }

    /// The pod annotation that holds the toleration's original seconds. Upstream reads it too.
    pub fn annotation(self) -> &'static str {
        match self {
            Self::NotReady => "apps.openyurt.io/original-not-ready-toleration-duration",
            Self::Unreachable => "apps.openyurt.io/original-unreachable-toleration-duration",
        }
    }
}

/// Whole, so that a patch of the list loses nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct Toleration {
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub key: SmolStr,
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub operator: SmolStr,
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub value: SmolStr,
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub effect: SmolStr,
    /// `None` is without limit.
    #[serde(rename = "tolerationSeconds", skip_serializing_if = "Option::is_none")]
    pub seconds: Option<i64>,
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let order = || Some(integer(&taint.value)?.cmp(&integer(&self.value)?));
        let value_matches = match self.operator.as_str() {
            "Exists" => true,
            "" | "Equal" => self.value == taint.value,
            "Lt" => order() == Some(Ordering::Less),
            "Gt" => order() == Some(Ordering::Greater),
            _ => false,
        };
        value_matches
            && (self.key.is_empty() || self.key == taint.key)
            && (self.effect.is_empty() || self.effect == taint.effect)
    }
}

/// Kubernetes compares only numbers in their plain spelling: no `+`, no leading zero and no `-0`.
fn integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|number: &i64| number.to_string() == text)
}

/// A pod's tolerations in the server's order, and the originals saved in its annotations. Equal ones are shared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tolerations(Arc<Shared>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Shared {
    /// Not a boxed slice: shrinking one for each pod leaves holes in the heap that nothing fills.
    list: Vec<Toleration>,
    saved: [Option<SmolStr>; 2],
}

impl Tolerations {
    pub(super) fn new(list: Vec<Toleration>) -> Self {
        Self(Arc::new(Shared { list, saved: Default::default() }))
    }

    pub(super) fn share(&mut self, annotations: &Labels) {
        static KNOWN: Interner<Shared> = Interner::new();
        Arc::make_mut(&mut self.0).saved = Outage::BOTH.map(|it| annotations.get(it.annotation()).map(Into::into));
        self.0 = KNOWN.share(self.0.clone());
    }

    /// The one that eviction goes by: like Kubernetes, the first that matches.
    pub fn governing(&self, taint: &Taint) -> Option<&Toleration> {
        self.iter().find(|toleration| toleration.tolerates(taint))
    }

    /// The text of [`Outage::annotation`].
    pub fn saved(&self, outage: Outage) -> Option<&str> {
        self.0.saved[outage as usize].as_deref()
    }
}

impl Deref for Tolerations {
    type Target = [Toleration];

    fn deref(&self) -> &[Toleration] {
        &self.0.list
    }
}
