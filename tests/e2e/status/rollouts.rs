//! Approvals, pins and pauses.

use serde_json::json;
use yurt_testbed::{Client, Cluster, eventually_eq, unique};

use super::{RBAC, User, bind, sites::two_sites};
use crate::workloads::{Shop, workload};

const FLEET: &str = "fleet.yurtmanager.io/v1alpha1";

/// Someone who may read everything else that a set's planner does.
fn without_actions(cluster: &Cluster) -> User {
    let (role, verbs) = (unique("no-actions"), ["get", "list", "watch"]);
    let rules = json!([
        {"apiGroups": ["", "apps", "apps.openyurt.io", "coordination.k8s.io"], "resources": ["*"], "verbs": verbs},
        {"apiGroups": ["fleet.yurtmanager.io"], "resources": ["rolloutpolicies"], "verbs": verbs},
    ]);
    cluster.api(RBAC, "clusterroles").create(json!({"metadata": {"name": role}, "rules": rules}));
    let can = |client: &Client| client.pools().try_get("").is_ok();
    User::account(cluster, "narrow", |subjects| bind(cluster, "", &role, &subjects), can)
}

#[test]
fn what_waits_for_a_person_shows_with_its_command_whoever_may_read_the_actions() {
    let cluster = Cluster::shared();
    let (shop, admin, [lab, store]) = (Shop::new(&cluster), User::admin(&cluster), two_sites(&cluster));
    let (web, target) = (format!("yas/{}/web", shop.namespace), format!("yurtappset/web -n {}", shop.namespace));
    let waves = json!([{"name": "canary", "pools": [lab]}, {"name": "stores", "pools": [store], "approval": "Manual"}]);
    shop.api(FLEET, "rolloutpolicies")
        .create(json!({"metadata": {"name": "careful"}, "kind": "RolloutPolicy", "spec": {"waves": waves}}));
    let mut set = Shop::set(&json!({"pools": [lab, store], "workload": workload("web:1")}));
    set["metadata"]["annotations"] = json!({"fleet.yurtmanager.io/rollout-policy": "careful"});
    shop.sets.create(set);
    admin.sees_sites(&web, &["web:1 updated"; 2]);
    shop.wait_ready();

    shop.edit_workload(&workload("web:2"));
    let approve = format!("yurt-manager rollout approve {target} --wave stores");
    admin.sees(&[&web], &["Waiting at stores (needs approval)", "POLICY ID", "careful r", "WHAT YOU CAN DO", &approve]);

    let act = |name: &str, mut spec: serde_json::Value| {
        spec["workload"] = json!({"kind": "YurtAppSet", "name": "web"});
        shop.api(FLEET, "rolloutactions")
            .create(json!({"kind": "RolloutAction", "metadata": {"name": name}, "spec": spec}));
    };
    act("pin", json!({"action": "Pin", "pool": store, "reason": "stocktaking"}));
    eventually_eq("the exit code", || admin.exit(&[&web, "--fail-on", "waiting,offline"]), (0, String::new()));
    act("pause", json!({"action": "Pause"}));
    let (row, pinned) = ("1/2 Complete (paused, 1 pinned)", format!("{store} stores web:1 pinned"));
    let (resume, unpin) = (format!("rollout resume {target}"), format!("rollout unpin {target} --pool {store}"));
    let action = format!("pin --pool {store} in force");
    admin.sees(
        &[&web, "--pools"],
        &["is healthy", row, &pinned, "pause in force", &action, "stocktaking", &resume, &unpin],
    );

    let narrow = without_actions(&cluster);
    narrow.sees(&[&web, "--pools"], &[row, &pinned, "rolloutactions cannot be listed", &resume, &unpin]);
    assert_eq!(narrow.exit(&[&web, "--fail-on", "waiting,offline"]), (0, String::new()));
    let [whole, partial] = [&admin, &narrow].map(|user| user.json(&[&web]));
    assert_eq!((&whole["actions"][1]["reason"], &partial["actions"]), (&json!("stocktaking"), &json!(null)));
    assert_eq!((&whole["items"], &whole["commands"]), (&partial["items"], &partial["commands"]));
}
