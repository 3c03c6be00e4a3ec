use serde_json::json;
use yurt_testbed::{Cluster, Manager, Signal, text, wait_until};

use super::{join, wait_for_members};

fn waiting(manager: &Manager, controller: &str, reason: &str) -> bool {
    manager.metric("yurt_manager_controller_waiting", &[("controller", controller), ("reason", reason)]) > 0.0
}

#[test]
fn it_rides_out_a_long_outage_and_lists_what_it_missed() {
    let timing =
        ["--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4s", "--leader-elect-retry-period=500ms"];
    let (cluster, manager) = Cluster::private().start_with_manager(|manager| {
        manager.controllers("nodepool").flags(&timing).flags(&["--v=4", "--disable-independent-webhooks=*"])
    });
    let pool = cluster.pool("site");
    join(&cluster, "before", &pool);
    wait_for_members(&cluster, &pool, &["before"]);

    cluster.stop_api_server();
    wait_until("the term to lapse", || !manager.is_leader());
    assert_eq!((manager.probe("/healthz").0, manager.probe("/readyz").0), (200, 200));

    // A restarted server has no history, so what changes before the manager thaws is found only by listing again.
    manager.signal(Signal::STOP);
    cluster.start_api_server();
    cluster.nodes().delete("before");
    join(&cluster, "during", &pool);
    cluster.restart_api_server();
    manager.signal(Signal::CONT);
    wait_for_members(&cluster, &pool, &["during"]);
    manager.wait_idle();
    assert!(!manager.log().contains("history went back"), "an outage was taken for a restore");
    join(&cluster, "later", &pool);
    wait_for_members(&cluster, &pool, &["during", "later"]);
}

#[test]
fn a_missing_crd_or_right_holds_up_only_its_own_controller_and_a_bad_object_only_itself() {
    let cluster = Cluster::private().start();
    cluster.expect_forbidden();
    let whole = cluster.manager().controllers("nodepool,nodebucket");
    let is_bucket_crd = |manifest: &serde_json::Value| manifest["metadata"]["name"] == "nodebuckets.apps.openyurt.io";
    let manager = whole.clone().edit_manifests(move |all| all.retain(|manifest| !is_bucket_crd(manifest))).start();
    let pool = cluster.pool("site");
    join(&cluster, "n", &pool);
    wait_for_members(&cluster, &pool, &["n"]);
    wait_until("the missing CRD to show", || waiting(&manager, "node-bucket-controller", "MissingCRD"));
    manager.wait_for_log("does not serve nodebuckets.apps.openyurt.io in v1alpha1; install its CRD");

    let roles = cluster.api("rbac.authorization.k8s.io/v1", "clusterroles");
    let granted = roles.get("yurt-manager")["rules"].clone();
    roles.update("yurt-manager", |role| {
        role["rules"].as_array_mut().unwrap().retain(|rule| rule["resources"][0] != "nodebuckets");
    });
    wait_until("the missing right to show", || waiting(&manager, "node-bucket-controller", "Forbidden"));
    cluster.apply(&whole.manifests().into_iter().find(is_bucket_crd).unwrap());
    roles.patch("yurt-manager", json!({"rules": granted}));
    let buckets = cluster.api("apps.openyurt.io/v1alpha1", "nodebuckets");
    buckets.wait_for_list(|all| all.len() == 1);
    assert!(!waiting(&manager, "node-bucket-controller", "Forbidden"));

    // Admission does not see status, and the schema takes a date whose year our clock cannot hold.
    let broken = cluster.pool("broken");
    cluster.pools().wait_for(&broken, |pool| pool["status"]["readyNodeNum"] == 0);
    cluster.pools().patch_status(&broken, json!({"leaderLastElectedTime": "9999-12-31T23:59:59Z"}));
    cluster.api("v1", "events").within("default").wait_for_list(|events| {
        events.iter().any(|event| {
            event["reason"] == "Unreadable" && text(&event["message"]).contains("status.leaderLastElectedTime")
        })
    });
    join(&cluster, "stuck", &broken);
    join(&cluster, "other", &pool);
    wait_for_members(&cluster, &pool, &["n", "other"]);
    assert!(manager.metric("yurt_manager_cache_unreadable_objects", &[]) > 0.0);
    cluster.pools().patch_status(&broken, json!({"leaderLastElectedTime": null}));
    wait_for_members(&cluster, &broken, &["stuck"]);
}
