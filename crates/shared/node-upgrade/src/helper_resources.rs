//! The resources that a short-lived pod of ours asks for, beside a workload's pod.

use serde_json::{Value, json};
use yurt_api::{Kind, json};
use yurt_runtime::{Declaration, FetchPending, Grant, Selection, Verb, View};

const LIMIT_RANGE: &Kind = &Kind::namespaced("", "v1", "LimitRange", "limitranges");
const RESOURCE_QUOTA: &Kind = &Kind::namespaced("", "v1", "ResourceQuota", "resourcequotas");
/// How many of each are read in one namespace.
const MAX_RULES: usize = 100;

/// What a namespace lets such a pod ask for.
#[derive(Clone, Copy)]
pub enum HelperPodResources {
    /// Zero, in so many words: a quota insists on a figure, and both it and the node may have no room left.
    Nothing,
    /// What the workload asks for, because the namespace may refuse less.
    AsWorkload,
}

impl HelperPodResources {
    /// Adds the rights that [`Self::allowed_in`] needs.
    pub fn declare(declaration: Declaration) -> Declaration {
        declaration.may(Grant::new(&[Verb::List], LIMIT_RANGE)).may(Grant::new(&[Verb::List], RESOURCE_QUOTA))
    }

    pub fn allowed_in(namespace: &str, view: &View<'_>) -> Result<Self, FetchPending> {
        let [ranges, quotas] = [LIMIT_RANGE, RESOURCE_QUOTA]
            .map(|kind| view.fetch_some(kind, Selection::all().in_namespace(namespace), MAX_RULES));
        let has_floor = ranges?.iter().any(sets_a_floor) || quotas?.iter().any(rations_best_effort);
        Ok(if has_floor { Self::AsWorkload } else { Self::Nothing })
    }

    /// The `resources` of a container that stands beside `container`. It never takes a device or huge pages.
    pub fn beside(self, container: &Value) -> Value {
        let bound = |name: &str| match self {
            Self::Nothing => json!({"cpu": "0", "memory": "0"}),
            Self::AsWorkload => {
                let mut amounts = container["resources"][name].as_object().cloned().unwrap_or_default();
                amounts.retain(|resource, _| matches!(resource.as_str(), "cpu" | "memory" | "ephemeral-storage"));
                amounts.into()
            }
        };
        json!({"requests": bound("requests"), "limits": bound("limits")})
    }
}

/// A ratio refuses a request of zero.
fn sets_a_floor(range: &Value) -> bool {
    let mut limits = json::items(&range["spec"]["limits"]).iter().filter(|it| it["type"] != "PersistentVolumeClaim");
    limits.any(|limit| limit["min"].is_object() || limit["maxLimitRequestRatio"].is_object())
}

/// A pod that asks for nothing is of the class BestEffort.
fn rations_best_effort(quota: &Value) -> bool {
    let selected = json::items(&quota["spec"]["scopeSelector"]["matchExpressions"]).iter().map(|it| &it["scopeName"]);
    json::items(&quota["spec"]["scopes"]).iter().chain(selected).any(|scope| scope == "BestEffort")
}
