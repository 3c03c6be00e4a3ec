use futures_util::FutureExt;
use yurt_api::{
    kind::{DAEMON_SET, DEPLOYMENT, JOB, NODE, POD, STATEFUL_SET},
    yurtstaticset,
};
use yurt_simulator::Simulator;

use super::*;
use crate::pods::PendingDisruptions;

fn with_new_image(workload: &Value) -> Value {
    merged(
        workload.clone(),
        &json!({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "app:2"}]}}}}),
    )
}

fn pod(name: &str, node: &str, extra: &Value) -> Value {
    let metadata = json!({"namespace": "ns", "name": name, "uid": name});
    merged(json!({"metadata": metadata, "spec": {"nodeName": node}, "status": {"phase": "Running"}}), extra)
}

fn owned_by(kind: &str, name: &str, labels: &Value) -> Value {
    let group = if kind == "YurtStaticSet" { "apps.openyurt.io/v1alpha1" } else { "apps/v1" };
    let owner = json!({"apiVersion": group, "kind": kind, "name": name, "controller": true});
    json!({"metadata": {"ownerReferences": [owner], "labels": labels}})
}

fn mirror(hash: &str) -> Value {
    json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "x", "openyurt.io/static-pod-hash": hash}}})
}

/// Restarts and evictions among `pods`, which run on the nodes `a` and `b`, once `differences` have happened.
fn disrupted(pods: &[Value], differences: &[ObjectChange]) -> (usize, usize) {
    let (mut simulator, mut disruptions) = (Simulator::with_flags(&[], &[]).unwrap(), PendingDisruptions::default());
    for (kind, object) in
        [(NODE, node("a")), (NODE, node("b"))].into_iter().chain(pods.iter().map(|pod| (POD, pod.clone())))
    {
        simulator.put(kind, object);
    }
    for difference in differences {
        disruptions.note(difference);
        match &difference.after {
            Some(after) => simulator.put(difference.kind, after.clone()),
            None => simulator.delete(difference.kind, difference.key.as_str()),
        }
    }
    let pods = disruptions.count(&mut simulator).now_or_never().unwrap();
    (pods.restarted, pods.evicted)
}

#[test]
fn a_deployment_disturbs_its_own_running_pods() {
    let of = |name| owned_by("ReplicaSet", name, &json!({"pod-template-hash": "x1"}));
    let pods = [
        pod("1", "a", &of("web-x1")),
        pod("2", "a", &of("web-x1")),
        pod("3", "b", &of("web-x1")),
        pod("unbound", "", &of("web-x1")),
        pod("ended", "a", &merged(of("web-x1"), &json!({"status": {"phase": "Failed"}}))),
        pod("other", "a", &of("web-shop-x1")),
    ];
    let web = workload("web", &json!({"replicas": 3}));
    let with = |object: &Value, spec: Value| Some(merged(object.clone(), &json!({"spec": spec})));
    for (after, expected) in [
        (Some(with_new_image(&web)), (3, 0)),
        (with(&with_new_image(&web), json!({"replicas": 2})), (2, 1)),
        (with(&with_new_image(&web), json!({"paused": true})), (0, 0)),
        (with(&web, json!({"replicas": 5})), (0, 0)),
        (None, (0, 3)),
    ] {
        assert_eq!(disrupted(&pods, &[difference(DEPLOYMENT, Some(&web), after.clone())]), expected, "{after:?}");
    }
}

#[test]
fn a_template_reaches_only_the_pods_that_its_strategy_replaces() {
    let pods = [
        pod("db-0", "a", &owned_by("StatefulSet", "db", &json!({}))),
        pod("db-1", "a", &owned_by("StatefulSet", "db", &json!({}))),
        pod("agent-x", "a", &owned_by("DaemonSet", "agent", &json!({}))),
        pod("hub-a", "a", &mirror("1")),
    ];
    let on_delete = workload("agent", &json!({"updateStrategy": {"type": "OnDelete"}}));
    let by = |strategy| {
        merged(on_delete.clone(), &json!({"metadata": {"annotations": {"apps.openyurt.io/update-strategy": strategy}}}))
    };
    for (kind, before, restarts) in [
        (STATEFUL_SET, workload("db", &json!({})), 2),
        (STATEFUL_SET, workload("db", &json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}})), 1),
        (DAEMON_SET, on_delete.clone(), 0),
        (DAEMON_SET, by("OTA"), 0),
        (DAEMON_SET, by("advancedrollingupdate"), 1),
        (yurtstaticset::KIND, workload("hub", &json!({})), 1),
        (yurtstaticset::KIND, workload("hub", &json!({"upgradeStrategy": {"type": "OTA"}})), 0),
    ] {
        let edit = difference(kind, Some(&before), Some(with_new_image(&before)));
        assert_eq!(disrupted(&pods, &[edit]), (restarts, 0), "{before}");
    }
}

#[test]
fn the_first_step_of_an_upgrade_counts_for_all_outdated_pods() {
    let daemon = |name, revision| {
        pod(name, "a", &owned_by("DaemonSet", "agent", &json!({"controller-revision-hash": revision})))
    };
    let pods = [daemon("1", "old"), daemon("2", "old"), daemon("3", "new")];
    assert_eq!(disrupted(&pods, &[difference(POD, Some(&pods[0]), None)]), (2, 0));

    let pods =
        [pod("hub-a", "a", &mirror("old")), pod("hub-b", "b", &mirror("old")), pod("hub-c", "c", &mirror("new"))];
    let hash = json!({"metadata": {"annotations": {"openyurt.io/static-pod-hash": "new"}}});
    let worker = pod("worker", "a", &merged(owned_by("YurtStaticSet", "hub", &json!({})), &hash));
    assert_eq!(disrupted(&pods, &[difference(POD, None, Some(worker.clone()))]), (2, 0));
    assert_eq!(disrupted(&pods, &[difference(POD, Some(&worker), None)]), (0, 0));
}

#[test]
fn a_taint_evicts_what_does_not_tolerate_it_for_good() {
    let tolerating =
        |seconds: Option<u32>| json!({"spec": {"tolerations": [{"operator": "Exists", "tolerationSeconds": seconds}]}});
    let pods = [
        pod("plain", "a", &json!({})),
        pod("briefly", "a", &tolerating(Some(60))),
        pod("for-good", "a", &tolerating(None)),
        pod("hub-a", "a", &mirror("1")),
        pod("elsewhere", "b", &json!({})),
    ];
    let taint = |effect| {
        let after = merged(node("a"), &json!({"spec": {"taints": [{"key": "closed", "effect": effect}]}}));
        difference(NODE, Some(&node("a")), Some(after))
    };
    assert_eq!(disrupted(&pods, &[taint("NoSchedule")]), (0, 0));
    assert_eq!(disrupted(&pods, &[taint("NoExecute")]), (0, 2));

    let tainted = taint("NoExecute").after;
    let already = difference(NODE, tainted.as_ref(), tainted.clone());
    let released = difference(POD, Some(&pods[2]), Some(pod("for-good", "a", &tolerating(Some(300)))));
    assert_eq!(disrupted(&pods, &[already, released]), (0, 1));
}

#[test]
fn a_conversion_restarts_its_node_and_no_pod_counts_twice() {
    let pods = [pod("1", "a", &json!({})), pod("2", "a", &json!({})), pod("3", "b", &json!({}))];
    let job = workload("job", &json!({"template": {"spec": {"nodeName": "a"}}}));
    let job = merged(job, &json!({"metadata": {"labels": {"openyurt.io/conversion-node": "a"}}}));
    assert_eq!(disrupted(&pods, &[difference(JOB, None, Some(job)), difference(POD, Some(&pods[0]), None)]), (1, 1));
}

#[test]
fn a_pre_pull_pod_disturbs_nothing_when_it_comes_or_goes() {
    let owned = owned_by("YurtStaticSet", "hub", &json!({yurt_api::keys::PRE_PULL_OF: "1"}));
    let running = [pod("hub-a", "a", &mirror("old"))];
    assert_eq!(disrupted(&running, &[difference(POD, None, Some(pod("pull", "a", &owned)))]), (0, 0));
    let pull = pod("pull", "a", &json!({"metadata": {"labels": owned["metadata"]["labels"]}}));
    assert_eq!(disrupted(&running, &[difference(POD, Some(&pull), None)]), (0, 0));
}
