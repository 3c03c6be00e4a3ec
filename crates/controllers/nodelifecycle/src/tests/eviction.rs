use yurt_runtime::Verb;

use super::*;

/// The node `down` has just got its NoExecute taint. Its pod `web` tolerates that for `seconds`.
fn draining(flags: &[&str], minor: u32, seconds: Option<i64>) -> LifecycleCluster {
    let mut cluster = LifecycleCluster::new(&[flags, &["--node-monitor-grace-period=40s"]].concat(), &["down", "live"]);
    cluster.set_server_minor_version(minor);
    cluster.start_pod("web", "down", seconds);
    cluster.silence(&["down"]);
    cluster.run(51);
    assert_eq!(cluster.draining(), ["down"]);
    cluster
}

/// Whether `web` is still there after each of these waits.
fn stays<const N: usize>(cluster: &mut LifecycleCluster, waits: [u64; N]) -> [bool; N] {
    waits.map(|seconds| {
        cluster.run(seconds);
        cluster.has_pod("web")
    })
}

#[test]
fn it_evicts_by_itself_only_where_kubernetes_has_nobody_for_that() {
    for (mode, minor, evicts) in
        [("auto", 18, true), ("auto", 28, true), ("auto", 29, false), ("on", 34, true), ("off", 22, false)]
    {
        let mut cluster = draining(&["--taint-eviction", mode], minor, Some(60));
        assert_eq!(stays(&mut cluster, [60, 1]), [true, !evicts], "{mode} on 1.{minor}");
        assert_eq!(cluster.told("TaintManagerEviction").len(), usize::from(evicts));
    }
}

#[test]
fn a_pod_is_marked_as_disrupted_first_where_jobs_read_that() {
    for (minor, reason) in [(25, json!(null)), (26, json!("DeletionByTaintManager"))] {
        let applied = draining(&[], minor, Some(60)).run(61);
        let deletion = applied.iter().find(|it| it.change.verb() == Verb::Delete).unwrap();
        let pod = deletion.before.as_ref().unwrap();
        assert_eq!(condition(pod, "DisruptionTarget")["reason"], reason);
        assert_eq!(condition(pod, "ContainersReady")["status"], "True");
    }
}

#[test]
fn a_restart_does_not_reset_the_time_and_never_evicts_at_once() {
    for (restart_at, goes_at) in [(200, 301), (290, 330)] {
        let mut cluster = draining(&[], 22, Some(300));
        cluster.run(restart_at);
        cluster.restart();
        assert_eq!(stays(&mut cluster, [goes_at - restart_at - 1, 1]), [true, false]);
    }
}

#[test]
fn lifting_the_limit_calls_an_eviction_off_and_restoring_it_starts_afresh() {
    let mut cluster = draining(&[], 18, Some(60));
    cluster.run(59);
    cluster.patch(POD, "apps/web", &json!({"spec": {"tolerations": tolerations(None)}})).unwrap();
    assert_eq!(stays(&mut cluster, [600]), [true]);
    cluster.patch(POD, "apps/web", &json!({"spec": {"tolerations": tolerations(Some(60))}})).unwrap();
    assert_eq!(stays(&mut cluster, [59, 2]), [true, false]);
}

#[test]
fn a_node_that_came_back_unseen_keeps_its_pods() {
    let mut cluster = draining(&[], 22, Some(20));
    cluster.hang_watches(true);
    cluster.report("down", "True");
    assert_eq!(stays(&mut cluster, [80]), [true]);
    assert!(cluster.waits().any(|(_, wait)| wait == "the watch of nodes is behind"));
}

#[test]
fn nothing_is_evicted_until_a_node_has_had_time_to_reach_the_returning_api_server() {
    let mut cluster = draining(&[], 22, Some(60));
    cluster.set_connected(false);
    assert_eq!(stays(&mut cluster, [600]), [true]);
    cluster.set_connected(true);
    assert_eq!(stays(&mut cluster, [39, 1]), [true, false]);
}

#[test]
fn an_administrators_taint_evicts_by_each_pods_toleration() {
    let mut cluster = LifecycleCluster::new(&["--taint-eviction=on"], &["n"]);
    let pods = [
        ("none", json!([])),
        ("other-value", json!([{"key": "repair", "value": "disk"}])),
        ("negative", json!([{"key": "repair", "operator": "Exists", "tolerationSeconds": -1}])),
        ("web", json!([{"key": "repair", "value": "fan", "tolerationSeconds": 30}])),
        ("huge", json!([{"key": "repair", "operator": "Exists", "tolerationSeconds": i64::MAX}])),
        ("any", json!([{"operator": "Exists"}])),
    ];
    for (name, tolerations) in &pods {
        let spec = json!({"nodeName": "n", "tolerations": tolerations});
        cluster.put(POD, json!({"metadata": {"namespace": "apps", "name": name}, "spec": spec}));
    }
    cluster.run(60);
    cluster.edit("n", &json!({"spec": {"taints": [{"key": "repair", "value": "fan", "effect": "NoExecute"}]}}));
    cluster.run(0);
    assert_eq!(pods.map(|(name, _)| cluster.has_pod(name)), [false, false, false, true, true, true]);
    assert_eq!(stays(&mut cluster, [29, 1]), [true, false]);
    assert!(cluster.run(600).is_empty());
}
