use serde_json::{Value, json};
use yurt_api::{
    condition::Readiness,
    json::items,
    keys::ROLLOUT_POLICY,
    kind::{CONFIG_MAP, DAEMON_SET},
    rolloutpolicy::{KIND, Status},
};
use yurt_runtime::GaugeSample;
use yurt_simulator::Simulator;

use crate::CONTROLLERS;

fn policy(spec: &Value) -> Value {
    json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": spec})
}

fn record(namespace: &str, workload: &str, state: &str) -> Value {
    let status = json!({"kind": "YurtAppSet", "name": workload, "state": state, "message": "why", "offline": 3});
    json!({
        "metadata": {"name": workload, "namespace": namespace, "labels": {"fleet.yurtmanager.io/rollout-of": "YurtAppSet"}},
        "data": {"rollout.json": json!({"policy": "careful", "status": status}).to_string()},
    })
}

fn readiness(cluster: &Simulator) -> Option<Readiness> {
    let status: Status = serde_json::from_value(cluster.get(KIND, "shop/careful").unwrap()["status"].clone()).unwrap();
    Readiness::of(&status.conditions)
}

#[test]
fn status_lists_a_bounded_number_of_workloads_with_the_failed_one_first() {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    cluster.put(KIND, policy(&json!({})));
    (0..120).for_each(|number| cluster.put(CONFIG_MAP, record("shop", &format!("app-{number}"), "Complete")));
    cluster.put(CONFIG_MAP, record("shop", "till", "Halted"));
    cluster.put(CONFIG_MAP, record("elsewhere", "till", "Halted"));
    cluster.settle().unwrap();

    let status = &cluster.get(KIND, "shop/careful").unwrap()["status"];
    assert_eq!((&status["totalWorkloads"], items(&status["workloads"]).len()), (&json!(121), 100));
    let healthy = &status["conditions"][0];
    assert_eq!(
        [&healthy["status"], &healthy["reason"], &healthy["message"]],
        ["False", "Halted", "YurtAppSet till: why"]
    );
    assert_eq!(readiness(&cluster), Some(Readiness::Ready), "the policy itself is sound");
    let offline = GaugeSample::new(&["shop", "careful", "YurtAppSet", "till", "offline"], 3);
    assert!(cluster.measure("yurt_manager_rollout_pools").contains(&offline));
    cluster.restart();
    assert!(cluster.settle().unwrap().is_empty());
}

#[test]
fn a_complete_rollout_that_left_a_site_out_is_listed_first_and_named() {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    cluster.put(KIND, policy(&json!({})));
    (0..120).for_each(|number| cluster.put(CONFIG_MAP, record("shop", &format!("app-{number}"), "Complete")));
    let status =
        json!({"kind": "YurtAppSet", "name": "till", "state": "Complete", "message": "why", "failed": 1, "pinned": 2});
    let mut till = record("shop", "till", "Complete");
    till["data"]["rollout.json"] = json!({"policy": "careful", "status": status}).to_string().into();
    cluster.put(CONFIG_MAP, till);
    cluster.settle().unwrap();

    let status = &cluster.get(KIND, "shop/careful").unwrap()["status"];
    let healthy = &status["conditions"][0];
    assert_eq!(
        [&status["workloads"][0]["name"], &healthy["status"], &healthy["reason"], &healthy["message"]],
        ["till", "True", "SitesLeftOut", "YurtAppSet till: why"]
    );
    for (state, pools) in [("failed", 1), ("pinned", 2)] {
        let sample = GaugeSample::new(&["shop", "careful", "YurtAppSet", "till", state], pools);
        assert!(cluster.measure("yurt_manager_rollout_pools").contains(&sample), "{state}");
    }
}

#[test]
fn a_workload_that_names_the_policy_is_listed_before_it_has_a_record() {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    cluster.put(KIND, policy(&json!({})));
    let mut message_after = |annotations: Value| {
        cluster.put(DAEMON_SET, json!({"metadata": {"name": "logs", "namespace": "shop", "annotations": annotations}}));
        cluster.settle().unwrap();
        cluster.get(KIND, "shop/careful").unwrap()["status"]["conditions"][0]["message"].clone()
    };
    assert_eq!(
        message_after(json!({ROLLOUT_POLICY: "careful"})),
        "DaemonSet logs: its controller has not started a rollout"
    );
    assert_eq!(message_after(json!({ROLLOUT_POLICY: "other"})), "no workload names this policy");
}

#[test]
fn a_faulty_policy_is_refused_and_a_stored_one_is_reported() {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    let mut faulty = policy(&json!({"onFailure": "Retry"}));
    let refusal = cluster.submit("me", KIND, faulty.clone()).unwrap().refusal.unwrap();
    assert_eq!(refusal.to_string(), "spec.onFailure: use Halt or Rollback");

    cluster.put(KIND, faulty.clone());
    cluster.settle().unwrap();
    assert_eq!(cluster.get(KIND, "shop/careful").unwrap()["status"]["conditions"][0]["reason"], "Invalid");
    assert_eq!(
        readiness(&cluster),
        Some(Readiness::Stalled { reason: "InvalidSpec".into(), message: refusal.to_string() })
    );
    faulty["metadata"]["labels"] = json!({"team": "a"});
    assert_eq!(cluster.submit("me", KIND, faulty).unwrap().refusal, None);
}
