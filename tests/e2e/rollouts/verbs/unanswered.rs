//! What the command leaves behind when the manager or the API server is away.

use serde_json::{Value, json};
use yurt_testbed::{Signal, name, text, wait_until};

use super::{Operator, gated_waves};
use crate::{
    rollouts::canary::{Canary, own_cluster},
    workloads::workload,
};

#[test]
fn only_what_stops_a_release_outlasts_a_timeout_and_a_wait_outlasts_the_api_server() {
    let (cluster, manager) = own_cluster().start_with_manager(|manager| manager.flags(&["--leader-elect=false"]));
    let canary = Canary::new(&cluster, &workload("web:1"));
    let admin = Operator::administrator(&cluster, &canary.app.namespace, "yas/web");
    let approver = admin.with_role(&cluster, "ann", "yurt-manager-rollout-approver");
    canary.edit_policy(&gated_waves(&canary.lab, &canary.shop, "0s"));
    let mut release = workload("web:2");
    let images = json!([{"name": "web", "targetImage": "web:2-arm"}]);
    release["workloadTweaks"] =
        json!([{"nodepoolSelector": {"matchLabels": {"arch": "arm"}}, "tweaks": {"containerImages": images}}]);
    canary.app.edit_workload(&release);
    let id = canary.wait_for("Waiting", "AwaitingApproval")["id"].take();

    // While no webhook answers, nothing can be created.
    manager.stop();
    admin.run_without_trace("approve --wave stores --timeout=300ms", 2, &["nothing was created"]);

    // This manager admits actions, and has no controller that would answer them.
    let deaf = manager.setup().controllers("nodepool,rolloutpolicy").spawn();
    deaf.wait_ready();
    let probe = json!({"kind": "RolloutAction", "metadata": {"name": "probe"}, "spec": {
        "workload": {"kind": "YurtAppSet", "name": "web"}, "action": "Pause",
    }});
    wait_until("the webhooks", || admin.actions.dry_run().try_create(probe.clone()).is_ok());
    admin.run_without_trace("approve --wave stores --timeout=6s", 2, &["is withdrawn", "cannot take effect later"]);
    let interrupted = admin.spawn(&cluster, "promote --full");
    admin.actions.wait_for_list(|actions| !actions.is_empty());
    interrupted.signal(Signal::INT);
    assert_eq!((interrupted.wait_exit(), admin.actions.names()), (Some(2), vec![]), "{}", interrupted.log());

    // In a large fleet an action is in the record long before its answer. It must not be reported as withdrawn then.
    let slow = admin.spawn(&cluster, "retry");
    let action = admin.actions.wait_for_list(|actions| !actions.is_empty()).remove(0);
    canary.app.api("v1", "configmaps").update("rollout-yurtappset-web", |record| {
        let mut head: Value = serde_json::from_str(text(&record["data"]["rollout.json"])).unwrap();
        head["state"]["history"][0]["actions"] = json!([{"uid": action["metadata"]["uid"], "effect": "it is done"}]);
        record["data"]["rollout.json"] = head.to_string().into();
    });
    slow.signal(Signal::TERM);
    assert!(slow.wait_exit() == Some(0) && slow.log().contains("it is done. The manager is still"), "{}", slow.log());
    admin.actions.delete(name(&action));

    approver.run("approve --wave stores --timeout=6s", 2, &["is pending", "at any later time", "kubectl delete"]);
    admin.run("status", 2, &["has not answered the RolloutAction web-approve-"]);
    admin.actions.delete(&admin.actions.names()[0]);
    admin.run("pause --timeout=6s", 2, &["is pending", "The action stays"]);

    // A label that chooses a tweak moves the ID before the manager gets to the abort.
    let abort = admin.spawn(&cluster, "abort --timeout=10m");
    admin.actions.wait_for_list(|actions| actions.len() == 2);
    cluster.pools().patch(&canary.shop, json!({"metadata": {"labels": {"arch": "arm"}}}));
    let follower = admin.spawn(&cluster, "status --wait --timeout=10m");
    wait_until("the first report", || follower.log().contains("has not answered"));
    deaf.stop();
    cluster.stop_api_server();
    wait_until("the outage to be noticed", || follower.log().contains("trying again"));
    cluster.start_api_server();

    let manager = manager.setup().spawn();
    assert_eq!(abort.wait_exit(), Some(0), "{}", abort.log());
    let aborts = admin.actions.list().into_iter().filter(|action| name(action).starts_with("web-abort-"));
    let mut answers: Vec<_> =
        aborts.map(|it| (text(&it["status"]["phase"]).to_owned(), it["spec"]["rollout"] == id)).collect();
    answers.sort();
    assert_eq!(answers, [("Applied".into(), false), ("Stale".into(), true)]);
    // The pause has waited for the manager too, so the rollout may be seen paused before it is aborted.
    assert!(matches!(follower.wait_exit(), Some(1 | 3)), "{}", follower.log());
    assert_eq!(admin.json("status", 1)["rollout"]["paused"], true);
    canary.wait_running(&canary.lab, &["web:1"]);
    manager.assert_running();
}
