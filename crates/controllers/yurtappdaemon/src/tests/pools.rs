use super::*;

#[test]
fn a_pools_new_taint_is_tolerated_in_that_pool_alone() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    let before = cluster.list(DEPLOYMENT)[1].clone();
    let taints = json!([{"key": "noisy", "value": "very", "effect": "NoSchedule"}]);
    apply(&mut cluster, POOL, json!({"metadata": {"name": "a"}, "spec": {"taints": taints}}));
    assert_eq!(
        pods(&cluster)[0]["tolerations"],
        json!([{"key": "noisy", "effect": "NoSchedule", "operator": "Exists"}])
    );
    assert_eq!(pods(&cluster)[0]["nodeSelector"], json!({"apps.openyurt.io/nodepool": "a", "disk": "ssd"}));
    assert_eq!(*cluster.list(DEPLOYMENT)[1], before);
}

#[test]
fn a_new_daemon_keeps_its_required_node_affinity() {
    let (mut cluster, mut picky) = (two_pools(), daemon("agent:1"));
    let terms = json!([{"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}]);
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    let pod = &mut picky["spec"]["workloadTemplate"]["deploymentTemplate"]["spec"]["template"]["spec"];
    (pod["affinity"], pod["nodeSelector"]) = (affinity.clone(), Value::Null);
    apply(&mut cluster, DAEMON, picky);
    assert_eq!(pods(&cluster)[0]["affinity"], affinity);
}

#[test]
fn a_daemon_that_ran_without_its_node_selector_gets_it_when_its_pods_next_change() {
    let mut cluster = left_by_upstream(&["a", "b"]);
    let is_reported =
        |cluster: &Simulator| cluster.warnings().into_iter().any(|event| event.reason == "FieldsDeferred");
    let mut same_pods = daemon("agent:1");
    let spec = &mut same_pods["spec"]["workloadTemplate"]["deploymentTemplate"]["spec"];
    (spec["replicas"], spec["strategy"]) = (json!(3), json!({"type": "Recreate"}));
    apply(&mut cluster, POOL, json!({"metadata": {"name": "a"}}));
    apply(&mut cluster, DAEMON, same_pods);
    assert_eq!((images(&cluster), is_reported(&cluster)), (vec!["as it runs".to_owned(); 2], true));

    apply(&mut cluster, DAEMON, daemon("agent:2"));
    assert!(pods(&cluster).iter().all(|pod| pod["nodeSelector"]["disk"] == "ssd") && !is_reported(&cluster));
}

#[test]
fn a_rollback_returns_to_what_ran_without_the_node_selector() {
    let mut cluster = left_by_upstream(&["a", "b"]);
    let spec = json!({"waves": [{"name": "canary", "pools": ["a"]}], "onFailure": "Rollback"});
    cluster.put(rolloutpolicy::KIND, json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": spec}));
    let available = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
    for pool in ["a", "b"] {
        cluster.patch(DEPLOYMENT, &format!("shop/agent-{pool}"), &json!({"status": available})).unwrap();
    }
    cluster.patch(DAEMON, AGENT, &json!({"metadata": {"annotations": {keys::ROLLOUT_POLICY: "careful"}}})).unwrap();
    cluster.settle().unwrap();
    apply(&mut cluster, DAEMON, daemon("never ready"));
    assert_eq!(pods(&cluster)[0]["nodeSelector"]["disk"], "ssd");
    cluster.advance(std::time::Duration::from_mins(10)).unwrap();
    assert_eq!(images(&cluster), ["agent:1", "as it runs"]);
    assert_eq!(pods(&cluster)[0]["nodeSelector"], json!({"apps.openyurt.io/nodepool": "a"}));
}

fn selecting(expressions: &Value) -> Value {
    let mut daemon = daemon("agent:1");
    daemon["spec"]["selector"] = json!({"matchExpressions": expressions});
    daemon
}

#[test]
fn no_override_of_labels_takes_a_workload_out_of_the_selector() {
    let mut cluster = two_pools();
    let in_app = json!({"key": "app", "operator": "In", "values": ["agent", "spare"]});
    apply(&mut cluster, DAEMON, selecting(&json!([in_app, {"key": "retired", "operator": "DoesNotExist"}])));
    for (labels, app) in [(json!({"retired": "yes"}), "agent"), (json!({"app": "spare"}), "spare")] {
        let patch = json!({"operation": "replace", "path": "/metadata/labels", "value": labels});
        apply(&mut cluster, OVERRIDER, overrider(&json!([{"pools": ["*"], "patches": [patch]}])));
        apply(&mut cluster, POOL, json!({"metadata": {"name": "c"}}));
        let made: Vec<_> =
            cluster.list(DEPLOYMENT).iter().map(|made| made["metadata"]["labels"]["app"].clone()).collect();
        assert_eq!(made, [app; 3]);
    }
}

#[test]
fn a_stored_daemon_that_selects_nothing_it_would_make_makes_nothing() {
    let (mut cluster, mut stored) = (two_pools(), selecting(&json!([{"key": "absent", "operator": "Exists"}])));
    stored["metadata"]["annotations"] = json!({MANAGED: "true"});
    cluster.put(DAEMON, stored);
    cluster.settle().unwrap();
    assert_eq!([DEPLOYMENT, CONTROLLER_REVISION].map(|kind| cluster.list(kind).len()), [0, 1]);
    assert!(status(&cluster)["conditions"].to_string().contains("spec.selector: it does not match"));
}

#[test]
fn the_current_revision_advances_and_stateful_sets_are_made_too() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    let first = status(&cluster)["currentRevision"].clone();
    apply(&mut cluster, DAEMON, daemon("agent:2"));
    assert_eq!(images(&cluster), ["agent:2"; 2]);
    assert_ne!(status(&cluster)["currentRevision"], first);
    assert_eq!(
        (&status(&cluster)["nodepools"], items(&status(&cluster)["workloadSummary"]).len()),
        (&json!(["a", "b"]), 2)
    );

    let mut stateful = daemon("db:1");
    stateful["metadata"]["namespace"] = json!("data");
    let template = stateful["spec"]["workloadTemplate"]["deploymentTemplate"].take();
    stateful["spec"]["workloadTemplate"] = json!({"statefulSetTemplate": template});
    apply(&mut cluster, DAEMON, stateful);
    assert_eq!(cluster.list(STATEFUL_SET).len(), 2);
}

#[test]
fn a_pool_that_cannot_be_read_loses_nothing() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    cluster.patch(POOL, "a", &json!({"spec": {"taints": "garbled"}})).unwrap();
    cluster.settle_despite_failures().unwrap();
    assert_eq!(images(&cluster).len(), 2);
}
