//! The workloads and Services of an install that we made ourselves.
//!
//! Each is returned as JSON to lay over the live object. A field that is left out keeps what the server or a user put
//! there, and a null stands for a field that must not be there.

mod cloudcore;
mod helpers;
mod parts;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{NodeSelectorRequirement, NodeSelectorTerm};
use serde_json::{Value, json};

pub(super) use self::{
    cloudcore::{cloudcore, cloudcore_service},
    helpers::{broker, broker_image, edgeservice, edgeservice_service, iptables, iptables_command},
};
use super::{
    CLOUDCORE,
    objects::{BROKER, IPTABLES, LiveComponent},
};

/// They are also the selectors, which cannot change, so they are those of the Helm chart.
pub(super) fn labels(component: &LiveComponent<'_>) -> BTreeMap<String, String> {
    let labels: &[(&str, &str)] = match component.name {
        CLOUDCORE => &[("k8s-app", "kubeedge"), ("kubeedge", CLOUDCORE)],
        IPTABLES => &[("k8s-app", IPTABLES), ("kubeedge", IPTABLES)],
        BROKER => &[("k8s-app", "eclipse-mosquitto"), ("kubeedge", "eclipse-mosquitto")],
        other => &[("k8s-app", other)],
    };
    labels.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
}

/// The node selector term that only this node matches.
pub(super) fn only_node(name: &str) -> Value {
    let is_named =
        NodeSelectorRequirement { key: "metadata.name".into(), operator: "In".into(), values: Some(vec![name.into()]) };
    json!(NodeSelectorTerm { match_fields: Some(vec![is_named]), match_expressions: None })
}

/// The terms stay JSON, because they may be those that a user wrote for an install that we adopted.
pub(super) fn affinity(node_terms: &[Value]) -> Value {
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": node_terms}}})
}
