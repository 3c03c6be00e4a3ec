use yurt_runtime::client::ApiError;

use super::*;

#[test]
fn conditions_and_cordons_close_a_node_at_once_and_other_taints_stay() {
    let mut cluster = LifecycleCluster::new(&[], &["live", "n"]);
    let foreign = json!([
        {"key": "gpu", "value": "big", "effect": "NoSchedule"},
        {"key": "node.kubernetes.io/disk-pressure", "effect": "PreferNoSchedule"},
    ]);
    let conditions = ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"]
        .map(|name| json!({"type": name, "status": if name == "Ready" { "False" } else { "True" }}));
    cluster
        .edit("n", &json!({"spec": {"unschedulable": true, "taints": foreign}, "status": {"conditions": conditions}}));
    assert_eq!(cluster.run(0).len(), 1);
    let added = &items(&cluster.node("n")["spec"]["taints"])[2..];
    let expected = [
        "not-ready",
        "memory-pressure",
        "disk-pressure",
        "pid-pressure",
        "network-unavailable",
        "unschedulable",
    ]
    .map(|key| json!({"key": format!("node.kubernetes.io/{key}"), "effect": "NoSchedule", "timeAdded": cluster.now()}));
    assert_eq!(added, expected);

    cluster.edit("n", &json!({"spec": {"unschedulable": null}}));
    cluster.report("n", "True");
    cluster.run(0);
    assert_eq!(cluster.node("n")["spec"]["taints"], foreign);
}

#[test]
fn one_evicting_taint_replaces_the_other_without_waiting_its_turn() {
    let mut cluster = LifecycleCluster::new(&["--node-eviction-rate=0.001"], &["live", "n"]);
    cluster.silence(&["n"]);
    cluster.run(60);
    let since = cluster.node("n")["spec"]["taints"][1]["timeAdded"].clone();
    cluster.report("n", "False");
    cluster.run(0);
    assert_eq!(cluster.taints("n"), ["not-ready:NoExecute", "not-ready:NoSchedule"]);
    assert_eq!(cluster.node("n")["spec"]["taints"][1]["timeAdded"], since);
}

#[test]
fn a_restart_keeps_the_taints_that_are_true_and_drops_the_rest() {
    let mut cluster = LifecycleCluster::new(&[], &["back", "down", "live", "live-too"]);
    cluster.silence(&["back", "down"]);
    cluster.run(90);
    assert_eq!(cluster.draining(), ["back", "down"]);
    cluster.report("back", "True");
    cluster.restart();
    let applied = cluster.run(120);
    assert_eq!(applied.iter().map(|it| it.change.to_string()).collect::<Vec<_>>(), ["patch Node back"]);
    assert_eq!(cluster.taints("back"), NO_TAINTS);
    assert_eq!(cluster.taints("down"), UNREACHABLE);
}

#[test]
fn a_taint_that_could_not_be_written_is_tried_again() {
    let mut cluster = LifecycleCluster::new(&[], &["n"]);
    cluster.refuse(|_| Some(ApiError::new(500, "etcd is busy")));
    cluster.edit("n", &json!({"spec": {"unschedulable": true}}));
    assert!(cluster.settle().is_err());
    cluster.refuse(|_| None);
    cluster.run(0);
    assert_eq!(cluster.taints("n"), ["unschedulable:NoSchedule"]);
}

#[test]
fn the_system_and_architecture_labels_are_copied_to_their_beta_names() {
    let mut cluster = LifecycleCluster::new(&[], &[]);
    cluster.join(
        "n",
        &json!({"kubernetes.io/os": "linux", "kubernetes.io/arch": "arm64", "beta.kubernetes.io/arch": "arm"}),
    );
    cluster.join("only-beta", &json!({"beta.kubernetes.io/os": "linux"}));
    assert_eq!(cluster.run(0).len(), 1);
    let labels = &cluster.node("n")["metadata"]["labels"];
    assert_eq!([&labels["beta.kubernetes.io/os"], &labels["beta.kubernetes.io/arch"]], ["linux", "arm64"]);
}
