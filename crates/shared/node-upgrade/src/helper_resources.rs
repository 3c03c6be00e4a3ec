//! The resources that a short-lived pod of ours asks for, beside a workload's pod.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use yurt_api::{Kind, json::null_as_default};
use yurt_runtime::{Declaration, FetchPending, Grant, Selection, Verb, View};

const LIMIT_RANGE: &Kind = &Kind::namespaced("", "v1", "LimitRange", "limitranges");
const RESOURCE_QUOTA: &Kind = &Kind::namespaced("", "v1", "ResourceQuota", "resourcequotas");
/// How many of each are read in one namespace.
const MAX_RULES: usize = 100;

/// What such a pod requests, which depends on what its namespace allows.
#[derive(Clone, Copy)]
pub enum HelperPodResources {
    /// An explicit zero. A quota insists on a figure, and both the quota and the node may have no room left.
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

    /// The `resources` of a helper container for the workload's `container`. It never takes a device or huge pages.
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

#[derive(Deserialize)]
struct LimitRangeSpec {
    #[serde(default, deserialize_with = "null_as_default")]
    limits: Vec<LimitRangeItem>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LimitRangeItem {
    r#type: String,
    min: Option<IgnoredAny>,
    max_limit_request_ratio: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceQuotaSpec {
    scopes: Vec<String>,
    scope_selector: ScopeSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScopeSelector {
    match_expressions: Vec<ScopeRequirement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScopeRequirement {
    scope_name: String,
}

/// Whether a LimitRange refuses a pod that requests nothing. A maximum ratio of limit to request does so too.
fn sets_a_floor(range: &Value) -> bool {
    LimitRangeSpec::deserialize(&range["spec"]).is_ok_and(|spec| {
        let mut for_pods = spec.limits.iter().filter(|limit| limit.r#type != "PersistentVolumeClaim");
        for_pods.any(|limit| limit.min.is_some() || limit.max_limit_request_ratio.is_some())
    })
}

/// Whether a ResourceQuota limits the class BestEffort, to which a pod that requests nothing belongs.
fn rations_best_effort(quota: &Value) -> bool {
    ResourceQuotaSpec::deserialize(&quota["spec"]).is_ok_and(|spec| {
        let selected = spec.scope_selector.match_expressions.iter().map(|requirement| &requirement.scope_name);
        spec.scopes.iter().chain(selected).any(|scope| scope == "BestEffort")
    })
}
