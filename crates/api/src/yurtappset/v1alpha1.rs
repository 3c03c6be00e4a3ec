//! v1alpha1, in which a set lists its pools in a topology. Clusters that began with OpenYurt v1.4 store it.
//!
//! Tweaks and topology entries each say things that the other cannot, yet both hold the pools' replicas. So each is
//! carried whole in an annotation on the other version, and an edit made there is merged into it on the way back.

mod replicas;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::replicas::{CarriedTweaks, entries_for, tweaks_for};
use super::{CommonStatus, WorkloadTemplate};
use crate::{
    Meta,
    conversion::{Conversion, MarkedField, inflated, put_annotation, take_annotation},
    crd::unobserved_status,
    json,
    keys::{self, CARRIED_TOPOLOGY, CARRIED_TWEAKS},
    selector::{LabelSelector, LabelSelectorRequirement},
    yurtappdaemon::WorkloadSummary,
};

pub(super) const CONVERSION: Conversion = Conversion {
    version: "v1alpha1",
    to_hub,
    from_hub,
    hub_only: &[
        MarkedField::field(&["spec", "nodepoolSelector"]),
        MarkedField::list(&["spec", "workload", "workloadTweaks"]).implied_by(&["spec", "pools"]),
    ],
    old_only: &[],
};

const SHARED_STATUS: [&str; 6] =
    ["observedGeneration", "collisionCount", "currentRevision", "conditions", "rollout", "rolloutCheckpoint"];

/// A YurtAppSet runs an application at many sites, with one Deployment or StatefulSet in each NodePool of its topology.
/// This version is deprecated, so write new sets in v1beta1.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives the version its schema")]
pub(super) struct YurtAppSet {
    /// What to run, and in which pools.
    spec: Option<Spec>,
    /// What the manager last saw of the set's workloads.
    status: Option<Status>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only gives the version its schema")]
struct Spec {
    /// Selects the pods of the workloads. It is used only if the template has no selector of its own.
    selector: Option<LabelSelector>,
    /// The Deployment or StatefulSet that each pool gets. Give exactly one of the two templates. Its kind cannot change
    /// later.
    workload_template: Option<WorkloadTemplate>,
    /// The pools to run in, and what differs between them.
    topology: Option<Topology>,
    /// How many revisions of the spec to keep, as ControllerRevisions. The default is 10. A revision that a site still
    /// runs or may go back to is kept beyond this limit.
    revision_history_limit: Option<i32>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives the version its schema")]
struct Topology {
    /// The entries that choose pools. Each pool that an entry names gets one workload.
    pools: Option<Vec<TopologyPool>>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only gives the version its schema")]
struct Status {
    #[serde(flatten)]
    common: CommonStatus,
    /// The kind of the workloads, which is Deployment or StatefulSet.
    template_type: Option<String>,
    /// OpenYurt's manager named the set's YurtAppOverrider here. This manager leaves it empty.
    overrider_ref: Option<String>,
    /// The number of workloads times the template's replicas. It is an estimate, because pools may have other counts.
    replicas: Option<i32>,
    /// The number of ready workloads times the template's replicas. It is an estimate, because pools may have other
    /// counts.
    ready_replicas: Option<i32>,
    /// The replicas that each entry of the topology asks for, by the entry's name.
    pool_replicas: Option<BTreeMap<String, i32>>,
    /// OpenYurt's manager listed the workloads here. This manager leaves it empty.
    workload_summary: Option<Vec<WorkloadSummary>>,
}

/// One or more pools, and how their workloads differ from the template.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TopologyPool {
    /// The name of the entry, which is usually that of its pool.
    pub name: String,
    /// The nodes to run on. The values of its first expression name the pools, and any further requirements are added
    /// to the pods' node affinity.
    node_selector_term: NodeSelectorTerm,
    /// The number of pods in each of the entry's pools. The default is the template's.
    #[serde(skip_serializing_if = "Option::is_none")]
    replicas: Option<i64>,
    /// Tolerations that are added to the pods in the entry's pools.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    /// A strategic merge patch that is applied to the workloads in the entry's pools.
    #[serde(skip_serializing_if = "Value::is_null")]
    #[schemars(schema_with = "crate::crd::any_json")]
    pub patch: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct NodeSelectorTerm {
    /// Requirements on a node's labels. Write the first with the key apps.openyurt.io/nodepool, the operator In and the
    /// pools' names as its values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    match_expressions: Vec<LabelSelectorRequirement>,
    /// Requirements on a node's fields, such as metadata.name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    match_fields: Vec<LabelSelectorRequirement>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Toleration {
    /// The key of the taint to tolerate. Leave it empty, with the operator Exists, to tolerate every taint.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    /// Equal, the default, tolerates a taint with this value. Exists tolerates any value.
    #[serde(skip_serializing_if = "Option::is_none")]
    operator: Option<String>,
    /// The value that the taint must have when the operator is Equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    /// The effect to tolerate: NoSchedule, PreferNoSchedule or NoExecute. Leave it empty to tolerate all three.
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<String>,
    /// How many seconds a pod may stay on a node after a NoExecute taint appears. The default is no limit.
    #[serde(rename = "tolerationSeconds", skip_serializing_if = "Option::is_none")]
    seconds: Option<i64>,
}

impl TopologyPool {
    fn of_pool(pool: &str) -> Self {
        let in_pool =
            LabelSelectorRequirement { key: keys::NODE_POOL.into(), operator: "In".into(), values: vec![pool.into()] };
        let node_selector_term = NodeSelectorTerm { match_expressions: vec![in_pool], ..NodeSelectorTerm::default() };
        Self { name: pool.into(), node_selector_term, ..Self::default() }
    }

    /// The pools that stand for it in v1beta1.
    pub fn pools(&self) -> &[String] {
        match self.node_selector_term.match_expressions.as_slice() {
            [first, ..] if first.operator == "In" => &first.values,
            [only] if only.key == keys::NODE_POOL => &only.values,
            _ => &[],
        }
    }
}

/// The topology of a set that was written in v1alpha1, if it says more than the set's pools and tweaks do.
pub fn topology_of(set: &Meta) -> Vec<TopologyPool> {
    set.annotations
        .get(CARRIED_TOPOLOGY)
        .and_then(|text| serde_json::from_str(&inflated(text)).ok())
        .unwrap_or_default()
}

/// Users can edit the annotation. A broken one must not make the object unreadable.
fn unpack<T: serde::de::DeserializeOwned>(set: &mut Value, key: &str) -> Option<T> {
    serde_json::from_str(json::text(&take_annotation(set, key)?)).ok()
}

fn carry(set: &mut Value, key: &str, load: &impl Serialize) {
    put_annotation(set, key, json!(load).to_string());
}

fn template_field(templates: &Value) -> &'static str {
    if templates["statefulSetTemplate"].is_object() { "statefulSetTemplate" } else { "deploymentTemplate" }
}

fn default_replicas(templates: &Value) -> i64 {
    templates[template_field(templates)]["spec"]["replicas"].as_i64().unwrap_or_default()
}

fn restate_status(set: &mut Value, own_fields: impl FnOnce(&Value) -> Value) {
    // A set that no controller has seen has no counts to restate.
    if let Some(status) = set.get_mut("status").filter(|status| status.is_object() && **status != unobserved_status()) {
        let mut restated = own_fields(status);
        let shared = SHARED_STATUS.iter().filter_map(|field| Some(((*field).to_owned(), status.get(field)?.clone())));
        json::object_at(&mut restated, &[]).extend(shared);
        *status = restated;
    }
}

fn to_hub(set: &mut Value) {
    let carried = unpack(set, CARRIED_TWEAKS).unwrap_or_default();
    take_annotation(set, CARRIED_TOPOLOGY);
    let topology = json::take(set, &["spec", "topology"]).unwrap_or_default();
    let entries = Vec::<TopologyPool>::deserialize(&topology["pools"]).unwrap_or_default();
    let selector = json::take(set, &["spec", "selector"]).filter(|selector| *selector != json!({}));
    let mut templates = json::take(set, &["spec", "workloadTemplate"]).unwrap_or_else(|| json!({}));
    let field = template_field(&templates);
    if let Some(selector) = selector
        && templates[field]["spec"].is_object()
        && templates[field]["spec"]["selector"].is_null()
    {
        json::object_at(&mut templates, &[field, "spec"]).insert("selector".into(), selector);
    }

    let default = default_replicas(&templates);
    let tweaks = tweaks_for(&entries, carried, default);
    let mut seen = BTreeSet::new();
    let pools: Vec<&str> =
        entries.iter().flat_map(TopologyPool::pools).map(String::as_str).filter(|pool| seen.insert(*pool)).collect();
    if entries != entries_for(&pools, &tweaks, Vec::new(), default) {
        carry(set, CARRIED_TOPOLOGY, &entries);
    }
    if !pools.is_empty() {
        json::object_at(set, &["spec"]).insert("pools".into(), pools.into());
    }
    let workload = json::object_at(set, &["spec", "workload"]);
    workload.insert("workloadTemplate".into(), templates);
    if !tweaks.is_empty() {
        workload.insert("workloadTweaks".into(), tweaks.into());
    }
    restate_status(set, |status| {
        let summaries = json::items(&status["workloadSummary"]).iter();
        json!({
            "totalWorkloads": status["poolReplicas"].as_object().map_or(0, serde_json::Map::len),
            "readyWorkloads": summaries.filter(|summary| summary["readyReplicas"] == summary["replicas"]).count(),
        })
    });
}

fn from_hub(set: &mut Value) {
    let carried = unpack(set, CARRIED_TOPOLOGY).unwrap_or_default();
    take_annotation(set, CARRIED_TWEAKS);
    json::take(set, &["spec", "nodepoolSelector"]);
    let workload = json::take(set, &["spec", "workload"]).unwrap_or_default();
    let pools = json::take(set, &["spec", "pools"]).unwrap_or_default();
    let pools: Vec<&str> = json::items(&pools).iter().map(json::text).collect();
    let (templates, tweaks) = (&workload["workloadTemplate"], json::items(&workload["workloadTweaks"]));

    let default = default_replicas(templates);
    let entries = entries_for(&pools, tweaks, carried, default);
    if tweaks != tweaks_for(&entries, CarriedTweaks::default(), default) {
        carry(set, CARRIED_TWEAKS, &CarriedTweaks::new(&pools, tweaks));
    }
    let field = template_field(templates);
    let selector = LabelSelector::deserialize(&templates[field]["spec"]["selector"]).unwrap_or_default();
    let spec = json::object_at(set, &["spec"]);
    spec.insert("selector".into(), json!(selector));
    // Server-side apply would take an empty one for a sign that someone still wants the topology.
    if !entries.is_empty() {
        spec.insert("topology".into(), json!({"pools": entries}));
    }
    if templates.is_object() {
        spec.insert("workloadTemplate".into(), templates.clone());
    }
    restate_status(set, |status| {
        let times_default =
            |count: &Value| count.as_i64().unwrap_or_default().saturating_mul(default).clamp(0, i32::MAX.into());
        let per_pool: BTreeMap<_, _> =
            entries.iter().map(|entry| (&entry.name, entry.replicas.unwrap_or_default())).collect();
        json!({
            "templateType": if field == "deploymentTemplate" { "Deployment" } else { "StatefulSet" },
            "replicas": times_default(&status["totalWorkloads"]),
            "readyReplicas": times_default(&status["readyWorkloads"]),
            "poolReplicas": per_pool,
        })
    });
}
