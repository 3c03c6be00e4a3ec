use serde_json::{Value, json};

use super::*;
use crate::toleration::Toleration;

fn cached(pod: &Value) -> Object<Pod> {
    let mut pod = Object::from_json(&pod.to_string()).unwrap();
    Pod::compact(&mut pod, None, Timestamp::UNIX_EPOCH);
    pod
}

fn running() -> Value {
    json!({
        "metadata": {
            "name": "web", "labels": {"app": "web"}, "annotations": {"note": "x"}, "finalizers": ["example.com/x"],
            "ownerReferences": [{"kind": "ReplicaSet", "name": "web", "controller": true}],
        },
        "spec": {
            "nodeName": "a-node-with-a-long-name.example.com",
            "tolerations": [{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 9}],
        },
        "status": {
            "phase": "Running",
            "conditions": [{"type": "ContainersReady", "status": "True"}, {"type": "Ready", "status": "False"}],
            "containerStatuses": [{"ready": true, "state": {"running": {}}}],
        },
    })
}

#[test]
fn an_ordinary_pod_owns_no_memory_but_its_record_and_key() {
    let (one, other) = (cached(&running()), cached(&running()));
    assert!(size_of::<Object<Pod>>() <= 192, "{}", size_of::<Object<Pod>>());
    assert_eq!(one.meta, yurt_api::Meta { key: one.meta.key.clone(), ..Default::default() });
    assert_eq!(one.upgrade, None);
    assert!(std::ptr::eq(one.node().unwrap(), other.node().unwrap()));
    assert!(std::ptr::eq(one.tolerations.as_ptr(), other.tolerations.as_ptr()));
    assert_eq!(one.tolerations.governing(&Outage::Unreachable.taint()).unwrap().seconds, Some(9));
    assert_eq!(one.tolerations.governing(&Outage::NotReady.taint()), None);
}

#[test]
fn the_kubelets_last_word_outlives_a_node_controllers() {
    let pod = cached(&running());
    assert_eq!(
        (pod.reported_ready, pod.ready),
        (true, Some(ReadyCondition { status: ConditionStatus::False, position: 1 }))
    );
    for (part, field, value) in [
        ("status", "containerStatuses", json!([{"ready": true}, {"ready": false}])),
        ("status", "containerStatuses", json!([{"ready": true, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}])),
        ("status", "conditions", json!([{"type": "ContainersReady", "status": "False"}])),
        ("spec", "readinessGates", json!([{"conditionType": "example.com/registered"}])),
    ] {
        let mut pod = running();
        pod[part][field] = value;
        assert!(!cached(&pod).reported_ready, "{pod}");
    }
    assert!(!cached(&json!({})).reported_ready);
}

#[test]
fn a_daemon_sets_pod_keeps_what_an_upgrade_needs() {
    let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]});
    let pod = cached(&json!({
        "metadata": {"labels": {"controller-revision-hash": "h"}, "ownerReferences": [{"kind": "DaemonSet"}]},
        "spec": {"affinity": {"nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]},
        }}},
        "status": {
            "conditions": [{"type": "Ready", "lastTransitionTime": null}, {"type": NEED_UPGRADE, "status": "True"}],
            "containerStatuses": [{"state": {"terminated": {"reason": "Error", "exitCode": 2, "message": "no\n"}}}],
        },
    }));
    let upgrade = pod.upgrade.as_ref().unwrap();
    assert_eq!((pod.node(), pod.tied_to_node, pod.meta.owners.len()), (None, true, 1));
    assert_eq!((upgrade.node.as_str(), upgrade.revision.as_deref()), ("n", Some("h")));
    assert_eq!(upgrade.need_upgrade.as_ref().map(|it| (it.status, it.position)), Some((ConditionStatus::True, 1)));
    assert_eq!(upgrade.failure.as_deref(), Some("Error (exit code 2): no"));
}

#[test]
fn a_change_of_tolerations_is_timed_and_the_time_is_kept() {
    let at = |second| Timestamp::from_second(second).unwrap();
    let seen = |pod: &Value, previous: &Object<Pod>, second| {
        let mut pod = Object::from_value(pod).unwrap();
        Pod::compact(&mut pod, Some(previous), at(second));
        pod
    };
    let mut pod = running();
    let unchanged = seen(&pod, &cached(&pod), 10);
    assert_eq!(unchanged.retimed_at(), None);
    pod["spec"]["tolerations"][0]["tolerationSeconds"] = json!(1);
    assert_eq!(seen(&pod, &seen(&pod, &unchanged, 20), 30).retimed_at(), Some(at(21)));
}

#[test]
fn lt_and_gt_compare_the_taints_number_with_the_tolerations() {
    let taint = |value: &str| yurt_api::taint::Taint { key: "sla".into(), value: value.into(), ..Default::default() };
    for (tainted, operator, tolerated, expected) in [
        ("950", "Gt", "900", true),
        ("1000", "Gt", "900", true),
        ("900", "Gt", "900", false),
        ("850", "Gt", "900", false),
        ("850", "Lt", "900", true),
        ("900", "Lt", "900", false),
        ("0", "Gt", "-1", true),
        ("0950", "Gt", "900", false),
        ("950", "Gt", "+900", false),
        ("-0", "Lt", "1", false),
        ("", "Lt", "1", false),
        ("high", "Gt", "1", false),
        ("9223372036854775808", "Gt", "1", false),
    ] {
        let toleration =
            Toleration { key: "sla".into(), operator: operator.into(), value: tolerated.into(), ..Default::default() };
        assert_eq!(toleration.tolerates(&taint(tainted)), expected, "{tainted} {operator} {tolerated}");
        assert!(!Toleration { key: "other".into(), ..toleration }.tolerates(&taint(tainted)));
    }
}
