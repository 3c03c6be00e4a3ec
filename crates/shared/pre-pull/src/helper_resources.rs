//! The resources that a short-lived pod of ours asks for, beside a workload's pod.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use yurt_api::{Kind, json::null_as_default};
use yurt_kubernetes::quantity::Quantity;
use yurt_runtime::{Declaration, FetchPending, Grant, Selection, Verb, View};

const LIMIT_RANGE: &Kind = &Kind::namespaced("", "v1", "LimitRange", "limitranges");
const RESOURCE_QUOTA: &Kind = &Kind::namespaced("", "v1", "ResourceQuota", "resourcequotas");
/// How many of each are read in one namespace.
const MAX_RULES: usize = 100;
/// Enough for a pod's sandbox to start, where it cannot go without a limit.
const SMALLEST_LIMITS: [(&str, &str); 2] = [("cpu", "50m"), ("memory", "32Mi")];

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
        Ok(if floors_in(namespace, view)?.is_some() { Self::AsWorkload } else { Self::Nothing })
    }

    /// The least `resources` that the namespace allows a container. They are for one that never runs, so that its pod
    /// fits on a node that the workload fills.
    pub(crate) fn least_in(namespace: &str, view: &View<'_>) -> Result<Value, FetchPending> {
        let Some(floors) = floors_in(namespace, view)? else { return Ok(Self::Nothing.beside(&Value::Null)) };
        let least = SMALLEST_LIMITS.map(|(resource, smallest)| {
            let amounts = floors.iter().filter_map(|floor| floor.get(resource).cloned()).chain([smallest.into()]);
            (resource, amounts.max_by_key(|amount| Quantity::from_json(amount).and_then(Quantity::nanos)))
        });
        // A limit that equals the request meets any ratio.
        let amounts: Value = least.into_iter().collect();
        Ok(json!({"requests": amounts, "limits": amounts}))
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
    min: Option<Value>,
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

/// The minimums of the namespace's LimitRanges. `None` if it takes a pod that requests nothing.
fn floors_in(namespace: &str, view: &View<'_>) -> Result<Option<Vec<Value>>, FetchPending> {
    let [ranges, quotas] = [LIMIT_RANGE, RESOURCE_QUOTA]
        .map(|kind| view.fetch_some(kind, Selection::all().in_namespace(namespace), MAX_RULES));
    let limits = ranges?.iter().filter_map(|range| LimitRangeSpec::deserialize(&range["spec"]).ok());
    let floors: Vec<Value> =
        limits.flat_map(|spec| spec.limits).filter(sets_a_floor).map(|limit| limit.min.unwrap_or_default()).collect();
    Ok((!floors.is_empty() || quotas?.iter().any(rations_best_effort)).then_some(floors))
}

/// Whether it refuses a pod that requests nothing. A maximum ratio of limit to request does so too.
fn sets_a_floor(limit: &LimitRangeItem) -> bool {
    limit.r#type != "PersistentVolumeClaim" && (limit.min.is_some() || limit.max_limit_request_ratio.is_some())
}

/// Whether a ResourceQuota limits the class BestEffort, to which a pod that requests nothing belongs.
fn rations_best_effort(quota: &Value) -> bool {
    ResourceQuotaSpec::deserialize(&quota["spec"]).is_ok_and(|spec| {
        let selected = spec.scope_selector.match_expressions.iter().map(|requirement| &requirement.scope_name);
        spec.scopes.iter().chain(selected).any(|scope| scope == "BestEffort")
    })
}
