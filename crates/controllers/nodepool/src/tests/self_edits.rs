use yurt_api::kind::{ADMISSION_POLICY, ADMISSION_POLICY_BINDING, VALIDATING_WEBHOOKS};
use yurt_kubernetes::cached::node::SELF_EDIT_POLICY;
use yurt_runtime::admission::{AdmissionPhase, configuration};

use super::*;

fn installed() -> Simulator {
    let mut cluster = cluster(&[]);
    cluster.put(VALIDATING_WEBHOOKS, json!({"metadata": {"name": configuration(AdmissionPhase::Validating).1}}));
    cluster
}

fn policy_writes(cluster: &mut Simulator) -> usize {
    cluster.settle().unwrap().iter().filter(|write| write.change.subject.key.name() == SELF_EDIT_POLICY).count()
}

fn policy_text(cluster: &Simulator) -> String {
    cluster.get(ADMISSION_POLICY, SELF_EDIT_POLICY).unwrap()["spec"].to_string()
}

#[test]
fn the_policy_exists_only_in_an_install_and_is_written_only_when_the_pools_label_keys_change() {
    assert_eq!(policy_writes(&mut cluster(&[])), 0);
    let mut cluster = installed();
    assert_eq!(policy_writes(&mut cluster), 2);
    for (name, key, writes) in [("a", "site", 1), ("b", "site", 0), ("c", "kubernetes.io/os", 0), ("d", "x'] || ['", 0)]
    {
        cluster.put(nodepool::KIND, pool(name, &json!({"labels": {key: name}})));
        assert_eq!(policy_writes(&mut cluster), writes, "{key}");
    }
    assert!(policy_text(&cluster).contains("key in ['site']"));
    cluster.restart();
    assert_eq!(policy_writes(&mut cluster), 0);
}

#[test]
fn a_weakened_binding_is_restored_and_an_operators_selector_is_kept() {
    let mut cluster = installed();
    cluster.settle().unwrap();
    let selected = json!({"objectSelector": {"matchLabels": {"guarded": "true"}}});
    let edit = json!({"spec": {"validationActions": ["Warn"], "matchResources": selected}});
    cluster.patch(ADMISSION_POLICY_BINDING, SELF_EDIT_POLICY, &edit).unwrap();
    assert_eq!(policy_writes(&mut cluster), 1);
    let spec = &cluster.get(ADMISSION_POLICY_BINDING, SELF_EDIT_POLICY).unwrap()["spec"];
    assert_eq!((&spec["validationActions"], &spec["matchResources"]), (&json!(["Deny"]), &selected));
}

#[test]
fn more_keys_than_an_expression_holds_are_left_to_the_webhook() {
    let mut cluster = installed();
    let key = |index: usize| format!("{index:060}");
    let labels: Value = (0..2000).map(|index| (key(index), "x")).collect();
    cluster.put(nodepool::KIND, pool("a", &json!({"labels": labels})));
    cluster.put(NODE, json!({"metadata": {"name": "n"}}));
    cluster.settle().unwrap();
    assert!(policy_text(&cluster).len() < 100_000);
    let edited = cluster.patched(NODE, "n", &json!({"metadata": {"labels": {key(1999): "x"}}})).unwrap();
    assert!(cluster.submit("system:node:n", NODE, edited).unwrap().refusal.is_some());
}

#[test]
fn a_nodes_own_update_is_not_refused_for_what_defaulting_would_add() {
    let mut cluster = cluster(&[]);
    cluster.put(nodepool::KIND, pool("a", &json!({"hostNetwork": true})));
    cluster.put(NODE, json!({"metadata": {"name": "n", "labels": {keys::DESIRED_NODE_POOL: "a"}}}));
    let edited = cluster.patched(NODE, "n", &json!({"metadata": {"labels": {"csi.example.com/rack": "1"}}})).unwrap();
    assert_eq!(cluster.submit("system:node:n", NODE, edited).unwrap().refusal, None);
}
