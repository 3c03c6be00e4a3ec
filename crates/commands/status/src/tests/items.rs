use serde_json::{Value, json};
use yurt_api::{condition::Readiness, rolloutpolicy, yurtappdaemon::YurtAppDaemon, yurtstaticset::YurtStaticSet};

use super::{SILENT_AT, node, object, pool};
use crate::{
    items::{
        bindings, nodes, pools,
        workloads::{self, AppSet, DaemonSet, PlatformAdmin, Workload},
    },
    leader::Leader,
    report::{Health, Item, Reach},
};

fn verdict(item: &Item) -> (Health, &str) {
    (item.health, &item.message)
}

fn workload<W: Workload>(status: &Value) -> Item {
    workloads::item::<W>(&object(&json!({"metadata": {"name": "web", "generation": 2}, "status": status})), None)
}

#[test]
fn a_silent_pool_is_offline_and_one_that_reports_faults_is_failing() {
    let with = |members: &[&str]| pool("p", &json!([]), members);
    assert_eq!(verdict(&with(&["True", "True"])), (Health::Healthy, ""));
    assert_eq!(verdict(&with(&["True", "Unknown"])), (Health::Waiting, "not ready: p-1"));
    assert_eq!(verdict(&with(&["False"; 5])), (Health::Failing, "not ready: p-0, p-1, p-2 and 2 more"));
    assert_eq!(verdict(&with(&["Unknown"; 2])), (Health::Offline, "every node is silent"));
    assert_eq!(verdict(&with(&[])), (Health::Waiting, "it has no node"));
}

#[test]
fn a_pool_is_dark_since_its_last_node_fell_silent_or_since_the_manager_said_so() {
    let members = [node("a", "Unknown", "2030-01-01T09:00:00Z"), node("b", "Unknown", SILENT_AT)];
    assert_eq!(json!(pools::item(&object(&json!({})), Some(&members)))["darkSince"], "2030-01-01T09:00:00Z");

    let down = json!([{"type": "SiteConnected", "status": "False", "lastTransitionTime": "2030-01-01T08:00:40Z"}]);
    assert_eq!(json!(pool("p", &down, &["Unknown", "Unknown", "True"]))["darkSince"], "2030-01-01T08:00:40Z");
    assert_eq!(pool("p", &down, &["True"]).health, Health::Healthy, "the condition is left over");
}

#[test]
fn a_pool_whose_nodes_cannot_be_read_goes_by_its_status() {
    let item = pools::item(&object(&json!({"status": {"readyNodeNum": 0, "unreadyNodeNum": 3}})), None);
    assert_eq!(verdict(&item), (Health::Waiting, "3 not ready"));
    assert_eq!((&json!(item)["nodes"], &json!(item)["autonomousNodes"]), (&json!(3), &Value::Null));
}

#[test]
fn a_released_node_loses_its_sites_autonomy() {
    let site = object::<Value>(&json!({"metadata": {"annotations": {yurt_api::keys::POOL_AUTONOMY: "Site"}}})).meta;
    let mut member = (*node("a", "Unknown", SILENT_AT)).clone();
    let held = nodes::item(&member, Some(&site));
    assert_eq!((held.health, &json!(held)["autonomy"]), (Health::Offline, &json!({"type": "Site"})));
    member.meta.annotations = [(yurt_api::keys::RELEASED, SILENT_AT)].into_iter().collect();
    let released = nodes::item(&member, Some(&site));
    assert_eq!((released.health, &json!(released)["autonomy"]), (Health::Failing, &json!({"type": "None"})));
}

#[test]
fn a_workload_is_healthy_only_when_its_latest_spec_is_everywhere_and_ready() {
    let set = |observed, ready, updated| {
        let status = json!({"observedGeneration": observed, "totalWorkloads": 3, "readyWorkloads": ready, "updatedWorkloads": updated});
        workload::<AppSet>(&status)
    };
    assert_eq!(verdict(&set(2, 3, 3)), (Health::Healthy, ""));
    assert_eq!(verdict(&set(2, 3, 1)), (Health::Waiting, "pools not updated: 2"));
    assert_eq!(verdict(&set(2, 2, 3)), (Health::Waiting, "pools not ready: 1"));
    assert_eq!(verdict(&set(1, 3, 3)), (Health::Waiting, "no controller has acted on its latest spec yet"));
}

#[test]
fn a_fault_in_a_condition_goes_before_a_delay() {
    let conditions = json!([
        {"type": "AppReady", "status": "False", "reason": "NotAllWorkloadsReady", "message": "not ready: a"},
        {"type": "AppDispatched", "status": "False", "reason": "CreateWorkloadError", "message": "over quota"},
    ]);
    let status = json!({"observedGeneration": 2, "conditions": conditions});
    assert_eq!(verdict(&workload::<AppSet>(&status)), (Health::Failing, "over quota"));
    let failure = json!({"conditions": [{"type": "WorkLoadFailure", "status": "True"}]});
    assert_eq!(verdict(&workload::<YurtAppDaemon>(&failure)), (Health::Failing, "WorkLoadFailure is True"));
    let dormant =
        json!({"conditions": [{"type": "Managed", "status": "False", "reason": "Dormant", "message": "left"}]});
    assert_eq!(verdict(&workload::<YurtAppDaemon>(&dormant)), (Health::Waiting, "left"));
}

#[test]
fn stalled_is_failing_and_reconciling_is_waiting_whatever_their_reasons_say() {
    let with = |readiness: Readiness| {
        workload::<AppSet>(&json!({"observedGeneration": 2, "conditions": readiness.conditions()}))
    };
    assert_eq!(verdict(&with(Readiness::Ready)), (Health::Healthy, ""));
    assert_eq!(verdict(&with(Readiness::reconciling_untyped("RetryAfterFailure", "soon"))), (Health::Waiting, "soon"));
    assert_eq!(verdict(&with(Readiness::stalled_untyped("EmptyWave", "no pool"))), (Health::Failing, "no pool"));
}

#[test]
fn statuses_that_upstream_wrote_are_understood() {
    let counts =
        |item: Item| ["unit", "ready", "total", "health"].map(|field| json!(item)[field].to_string()).join(" ");
    let static_set = json!({"observedGeneration": 0, "totalNumber": 2, "readyNumber": 2, "upgradedNumber": 2});
    assert_eq!(counts(workload::<YurtStaticSet>(&static_set)), r#""nodes" 2 2 "Healthy""#);
    let old_set = json!({"observedGeneration": 2, "replicas": 4, "readyReplicas": 3});
    assert_eq!(counts(workload::<AppSet>(&old_set)), r#""pods" 3 4 "Waiting""#);
    assert_eq!(counts(workload::<PlatformAdmin>(&json!({"readyComponentNum": 6}))), r#""components" 6 6 "Healthy""#);
    assert_eq!(workload::<PlatformAdmin>(&Value::Null).health, Health::Waiting);
    let defaulted = |ready: Value| json!({"observedGeneration": -1, "readyComponentNum": ready});
    assert_eq!(workload::<PlatformAdmin>(&defaulted(json!(6))).health, Health::Healthy);
    assert_eq!(workload::<PlatformAdmin>(&defaulted(Value::Null)).health, Health::Waiting);
}

#[test]
fn a_halted_rollout_fails_its_workload_only_while_that_names_the_policy() {
    let with = |policy: &str| {
        let metadata = json!({"name": "web", "annotations": {rolloutpolicy::POLICY: policy}});
        let entry = json!({"policy": "careful", "status": {"state": "Halted", "message": "lab is not ready"}});
        workloads::item::<AppSet>(&object(&json!({"metadata": metadata})), serde_json::from_value(entry).ok())
    };
    assert_eq!(verdict(&with("careful")), (Health::Failing, "lab is not ready"));
    assert_eq!(verdict(&with("")), (Health::Healthy, ""));
}

#[test]
fn a_workload_without_a_policy_answers_for_its_failed_and_drifted_pools() {
    let with =
        |count: &str| workload::<AppSet>(&json!({"observedGeneration": 2, "rollout": {"state": "Complete", count: 2}}));
    assert_eq!(verdict(&with("updated")), (Health::Healthy, ""));
    assert_eq!(verdict(&with("failed")), (Health::Failing, "pools failed: 2"));
    assert_eq!(verdict(&with("drifted")), (Health::Waiting, "pools drifted: 2"));
    let rollout = &json!(with("drifted"))["rollout"];
    assert_eq!((&rollout["drifted"], rollout.get("policy")), (&json!(2), None));
}

#[test]
fn a_ready_workload_that_lacks_pools_is_offline_and_not_waiting() {
    let with = |observed: i32, holds: &str, updated: i32| {
        let conditions = json!([{"type": "Ready", "status": holds, "message": "soon"}]);
        workload::<AppSet>(&json!({
            "observedGeneration": observed, "conditions": conditions,
            "totalWorkloads": 3, "readyWorkloads": 3, "updatedWorkloads": updated,
        }))
    };
    assert_eq!(verdict(&with(2, "True", 2)), (Health::Offline, "pools offline: 1; the others run the spec"));
    assert_eq!(verdict(&with(2, "True", 3)), (Health::Healthy, ""));
    assert_eq!(verdict(&with(2, "False", 2)), (Health::Waiting, "soon"));
    assert_eq!(with(1, "True", 2).health, Health::Waiting, "it was ready on an earlier spec");
}

#[test]
fn a_failure_that_holds_a_daemon_set_outlasts_its_policy() {
    let entry = json!({"policy": "", "status": {"state": "Halted", "message": "it stays held"}});
    let item = workloads::item::<DaemonSet>(&object(&json!({})), serde_json::from_value(entry).ok());
    assert_eq!(verdict(&item), (Health::Failing, "it stays held"));
}

#[test]
fn a_daemon_is_counted_beyond_its_summary() {
    let counts = |unready: usize, ready: usize, updated: usize| {
        let summary = |count, holds| vec![json!({"availableCondition": holds}); count];
        let rollout = json!({"state": "Progressing", "updated": updated, "updating": 1500 - updated});
        let status = json!({"workloadSummary": ([summary(unready, "False"), summary(ready, "True")].concat()), "rollout": rollout});
        let item = json!(workload::<YurtAppDaemon>(&status));
        ["total", "ready", "updated"].map(|field| item[field].as_u64().unwrap())
    };
    assert_eq!(counts(10, 990, 700), [1500, 1490, 700]);
    assert_eq!(counts(1000, 0, 20), [1500, 20, 20]);
    assert_eq!(counts(1, 2, 2), [1500, 2, 2], "most workloads are yet to be created");
}

#[test]
fn a_daemon_set_that_kubernetes_upgrades_is_shown_only_by_name() {
    assert_eq!(workload::<DaemonSet>(&json!({})).reach, Reach::Object);
}

#[test]
fn a_binding_adds_up_its_environments() {
    let environments = json!([{"clusters": 2, "ready": 2}, {"clusters": 3, "ready": 2, "offline": 1}]);
    let with = |conditions: Value| {
        bindings::item(&object(&json!({"status": {"environments": environments, "conditions": conditions}})))
    };
    let item = with(json!([{"type": "Ready", "status": "True"}]));
    assert_eq!(verdict(&item), (Health::Offline, "destinations offline: 1"));
    assert_eq!((&json!(item)["ready"], &json!(item)["destinations"]), (&json!(4), &json!(5)));
    let failed = with(json!([{"type": "Ready", "status": "False", "reason": "Failed", "message": "no cluster"}]));
    assert_eq!(verdict(&failed), (Health::Failing, "no cluster"));
}

#[test]
fn a_lease_lapses_a_minute_after_its_term() {
    let state = |holder: &str, now: &str| {
        let spec = json!({"holderIdentity": holder, "renewTime": SILENT_AT, "leaseDurationSeconds": 15});
        json!(Leader::of(&object(&json!({"spec": spec})).body, now.parse().unwrap()))["state"].take()
    };
    assert_eq!(state("a", "2030-01-01T08:01:15Z"), "Leading");
    assert_eq!(state("a", "2030-01-01T08:01:16Z"), "Lapsed");
    assert_eq!(state("", SILENT_AT), "Vacant");
}
