//! What the entries of a v1alpha1 topology say beyond their pools and replicas, which tweaks stand for.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::{Meta, field::FieldError, json, yurtappset::v1alpha1};
use yurt_kubernetes::merge::strategic_patch;

use crate::render::{REQUIRED_AFFINITY, Rendering};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct TopologyEntry {
    pub(crate) name: String,
    pub(crate) pools: Vec<String>,
    #[serde(flatten)]
    pub(crate) additions: TopologyAdditions,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TopologyAdditions {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tolerations: Vec<Value>,
    /// Those after the first, which names the pools.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    match_expressions: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    match_fields: Vec<Value>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(crate) patch: Value,
}

/// The set's entries that add something to a workload.
pub(crate) fn entries_of(set: &Meta) -> Vec<TopologyEntry> {
    let entries = v1alpha1::topology_of(set).into_iter().map(|entry| {
        let written = json!(entry);
        let term = &written["nodeSelectorTerm"];
        let additions = TopologyAdditions {
            tolerations: json::items(&written["tolerations"]).to_vec(),
            match_expressions: json::items(&term["matchExpressions"]).iter().skip(1).cloned().collect(),
            match_fields: json::items(&term["matchFields"]).to_vec(),
            patch: if entry.patch == json!({}) { Value::Null } else { entry.patch.clone() },
        };
        TopologyEntry { pools: entry.pools().to_vec(), name: entry.name, additions }
    });
    entries.filter(|entry| entry.additions != TopologyAdditions::default()).collect()
}

impl TopologyEntry {
    pub(crate) fn apply_to(&self, rendering: &mut Rendering) -> Result<(), FieldError> {
        let TopologyAdditions { tolerations, match_expressions, match_fields, patch } = &self.additions;
        let origin = |field: &str| format!("spec.topology.pools[{}].{field}", self.name);
        let before = rendering.object.clone();
        append(&mut rendering.object, &["spec", "template", "spec", "tolerations"], tolerations);
        rendering.note_changes_since(&before, &origin("tolerations"));

        if !(match_expressions.is_empty() && match_fields.is_empty()) {
            let before = rendering.object.clone();
            let required = json::object_at(&mut rendering.object, &[&["spec"], REQUIRED_AFFINITY].concat());
            let terms = required.entry("nodeSelectorTerms").or_insert(Value::Null);
            if json::items(terms).is_empty() {
                *terms = json!([{}]);
            }
            // A node must meet any one term, so each of them gets the requirements.
            for term in terms.as_array_mut().into_iter().flatten() {
                append(term, &["matchExpressions"], match_expressions);
                append(term, &["matchFields"], match_fields);
            }
            rendering.note_changes_since(&before, &origin("nodeSelectorTerm"));
        }
        if !patch.is_null() {
            let before = rendering.object.clone();
            strategic_patch(&mut rendering.object, patch).map_err(|why| FieldError::new(origin("patch"), why))?;
            rendering.note_changes_since(&before, &origin("patch"));
        }
        Ok(())
    }
}

fn append(object: &mut Value, path: &[&str], more: &[Value]) {
    if let Some((field, parents)) = path.split_last().filter(|_| !more.is_empty()) {
        let list = json::object_at(object, parents).entry(*field).or_insert(Value::Null);
        *list = json::items(list).iter().chain(more).cloned().collect();
    }
}
