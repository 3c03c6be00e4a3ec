//! The rules in CEL, as Kubernetes 1.30 reads it.

use std::collections::BTreeSet;

use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, MatchResources, NamedRuleWithOperations, ValidatingAdmissionPolicySpec, Validation, Variable,
};
use yurt_api::keys::EDGE_WORKER;

use super::{NODE_GROUP, NODE_USER_PREFIX, OUR_DOMAINS, REFUSAL};

/// The API server compiles no expression of over 100,000 characters. Keys beyond this are left to the webhook.
const MAX_KEY_LIST_BYTES: usize = 64 * 1024;

/// False for a heartbeat.
pub(crate) fn metadata_changes() -> String {
    [differs("labels", "{}"), differs("annotations", "{}"), differs("ownerReferences", "[]")].join(" || ")
}

/// The `spec` of the policy, with the server's defaults in its lists so that the stored one compares equal.
pub(super) fn policy_spec(pool_label_keys: &BTreeSet<String>) -> ValidatingAdmissionPolicySpec {
    let rule = NamedRuleWithOperations {
        api_groups: Some(vec![String::new()]),
        api_versions: Some(vec!["v1".into()]),
        resources: Some(vec!["nodes".into(), "nodes/status".into()]),
        operations: Some(vec!["UPDATE".into()]),
        scope: Some("*".into()),
        resource_names: None,
    };
    let is_node = format!(
        "request.userInfo.username.startsWith('{NODE_USER_PREFIX}') \
         || (has(request.userInfo.groups) && '{NODE_GROUP}' in request.userInfo.groups)"
    );
    let is_ours = format!("key.matches('^([^/]*[.])?({})/')", OUR_DOMAINS.join("|").replace('.', "[.]"));
    let says_edge = format!("key == '{EDGE_WORKER}' && key in variables.labels && variables.labels[key] == 'true'");
    let is_guarded_label = format!("({is_ours} && !({says_edge})) || key in {}", list(pool_label_keys));
    let condition = |name: &str, expression| MatchCondition { name: name.into(), expression };
    let variable = |name: &str, expression| Variable { name: name.into(), expression };
    let same_owners = Validation {
        message: Some(format!("metadata.ownerReferences: {REFUSAL}")),
        ..require(format!("!({})", differs("ownerReferences", "[]")))
    };
    ValidatingAdmissionPolicySpec {
        // An expression fails only if it costs too much, and a node could cause that on purpose.
        failure_policy: Some("Fail".into()),
        match_constraints: Some(MatchResources { resource_rules: Some(vec![rule]), ..MatchResources::default() }),
        match_conditions: Some(vec![
            condition("by-a-node", is_node),
            condition("metadata-changes", metadata_changes()),
        ]),
        variables: Some(vec![
            variable("labels", field("object", "labels", "{}")),
            variable("oldLabels", field("oldObject", "labels", "{}")),
            variable("annotations", field("object", "annotations", "{}")),
            variable("oldAnnotations", field("oldObject", "annotations", "{}")),
            variable("refusedLabels", changed_keys("labels", "oldLabels", &is_guarded_label)),
            variable("refusedAnnotations", changed_keys("annotations", "oldAnnotations", &is_ours)),
        ]),
        validations: Some(vec![
            none_in("refusedLabels", "labels"),
            none_in("refusedAnnotations", "annotations"),
            same_owners,
        ]),
        ..ValidatingAdmissionPolicySpec::default()
    }
}

fn field(object: &str, name: &str, empty: &str) -> String {
    format!("(has({object}.metadata.{name}) ? {object}.metadata.{name} : {empty})")
}

fn differs(name: &str, empty: &str) -> String {
    format!("{} != {}", field("object", name, empty), field("oldObject", name, empty))
}

/// The keys that were added, changed or removed between two variables, and for which `condition` holds.
fn changed_keys(new: &str, old: &str, condition: &str) -> String {
    let (new, old) = (format!("variables.{new}"), format!("variables.{old}"));
    let written = format!("{new}.filter(key, !(key in {old}) || {old}[key] != {new}[key])");
    format!("({written} + {old}.filter(key, !(key in {new}))).filter(key, {condition})")
}

fn require(expression: String) -> Validation {
    Validation { expression, reason: Some("Forbidden".into()), ..Validation::default() }
}

fn none_in(variable: &str, map: &str) -> Validation {
    Validation {
        message_expression: Some(format!("'metadata.{map}.' + variables.{variable}[0] + ': {REFUSAL}'")),
        ..require(format!("size(variables.{variable}) == 0"))
    }
}

/// A valid key has no character that would need escaping.
fn list(keys: &BTreeSet<String>) -> String {
    let mut bytes = 0;
    let fitting = keys.iter().map(|key| format!("'{key}'")).take_while(|quoted| {
        bytes += quoted.len() + 1;
        bytes <= MAX_KEY_LIST_BYTES
    });
    format!("[{}]", fitting.collect::<Vec<_>>().join(","))
}
