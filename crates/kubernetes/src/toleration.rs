//! Which taints a pod tolerates, and for how long.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use yurt_api::taint::Taint;

/// It has every field of Kubernetes' type, so that writing a list of them back loses nothing.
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
    /// How long the pod may stay on the tainted node. `None` means without limit.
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

/// The toleration that decides when `taint` evicts a pod. As in Kubernetes, it is the first that matches.
pub fn governing<'t>(tolerations: &'t [Toleration], taint: &Taint) -> Option<&'t Toleration> {
    tolerations.iter().find(|toleration| toleration.tolerates(taint))
}

/// The first of a node's NoExecute `taints` that sooner or later evicts a pod with these tolerations.
pub fn first_evicting<'t>(taints: &'t [Taint], tolerations: &[Toleration]) -> Option<&'t Taint> {
    taints.iter().find(|taint| governing(tolerations, taint).is_none_or(|toleration| toleration.seconds.is_some()))
}
