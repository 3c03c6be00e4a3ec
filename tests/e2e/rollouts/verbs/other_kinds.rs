//! Abort, undo and pin on a YurtAppDaemon, a YurtStaticSet and a DaemonSet.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually_eq, items, text};

use super::{FLEET_VERSION, Operator, RBAC, gated_waves, policy};
use crate::{
    edge_upgrades::{EdgeNodes, image_in},
    rollouts::canary::POLICY,
    workloads::{Shop, image_of, workload},
};

/// The pools `lab` and `shop` with one node and with `in_shop` nodes, and a policy under which `shop` needs an approval.
fn two_sites(cluster: &Cluster, in_shop: usize) -> (EdgeNodes<'_>, [String; 2]) {
    let pools = ["lab", "shop"].map(|pool| cluster.pool(pool));
    let fleet = EdgeNodes::new(cluster, cluster.namespace(), &[vec![&*pools[0]], vec![&*pools[1]; in_shop]].concat());
    let policies = cluster.api(FLEET_VERSION, "rolloutpolicies").within(&fleet.namespace);
    policies.create(policy(&gated_waves(&pools[0], &pools[1], "0s")));
    (fleet, pools)
}

fn with_image(image: &str) -> Value {
    json!({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": image}]}}}})
}

/// Aborts a release, completes it past a pin, and undoes it. `release` edits the spec, and `wait_tags` waits until `lab`
/// and `shop` run these tags.
fn abort_pin_and_undo(admin: &Operator, [lab, shop]: &[String; 2], release: impl Fn(), wait_tags: impl Fn([&str; 2])) {
    admin.run("status --wait", 0, &[]);
    release();
    wait_tags(["2", "1"]);
    admin.run("status --wait", 3, &["(AwaitingApproval)"]);
    let sites = admin.json("abort --dry-run", 0)["sites"].take();
    assert_eq!((items(&sites).len(), &sites[0]["pool"], &sites[0]["restarted"]), (1, &json!(lab), &json!(1)));
    admin.run("abort", 0, &["Going back to the last good content: 1 pool"]);
    wait_tags(["1", "1"]);
    admin.run("status", 1, &["(Aborted)"]);

    admin.run(&format!("pin --pool {shop}"), 0, &["keeps what it has"]);
    admin.run("retry", 0, &[]);
    wait_tags(["2", "1"]);
    admin.run("status --wait", 0, &["1 pinned"]);
    admin.run("undo", 0, &["going back to revision"]);
    wait_tags(["1", "1"]);
    admin.run("status", 1, &["(Undone)"]);
}

fn tag(image: &str) -> String {
    image.rsplit(':').next().unwrap().into()
}

#[test]
fn a_yurt_app_daemon_is_aborted_pinned_and_undone() {
    let cluster = Cluster::shared();
    let (app, pools) = (Shop::new(&cluster), ["lab", "shop"].map(|pool| cluster.pool(pool)));
    for pool in &pools {
        cluster.site(pool, 1);
        cluster.pools().patch(pool, json!({"metadata": {"labels": {&app.namespace: "yes"}}}));
        cluster.pools().wait_for(pool, |pool| pool["status"]["readyNodeNum"] == 1);
    }
    app.api(FLEET_VERSION, "rolloutpolicies").create(policy(&gated_waves(&pools[0], &pools[1], "0s")));
    let (daemons, mut spec) = (app.api("apps.openyurt.io/v1alpha1", "yurtappdaemons"), workload("web:1"));
    spec["selector"] = json!({"matchLabels": {"app": "web"}});
    spec["nodepoolSelector"] = json!({"matchLabels": {&app.namespace: "yes"}});
    let metadata = json!({"name": "web", "annotations": {POLICY: "careful"}});
    daemons.create(json!({"kind": "YurtAppDaemon", "metadata": metadata, "spec": spec}));

    let tags = || app.deployments().values().map(|deployment| tag(image_of(deployment))).collect::<Vec<_>>();
    abort_pin_and_undo(
        &Operator::administrator(&cluster, &app.namespace, "yad/web"),
        &pools,
        || drop(daemons.patch("web", json!({"spec": workload("web:2")}))),
        |expected| eventually_eq("the tags", tags, expected),
    );
}

#[test]
fn a_yurt_static_set_is_aborted_pinned_and_undone() {
    let cluster = Cluster::shared();
    let (fleet, pools) = two_sites(&cluster, 1);
    fleet.static_set(&json!({"name": "hub", "annotations": {POLICY: "careful"}}), &json!({"maxUnavailable": "100%"}));
    let sets = cluster.api("apps.openyurt.io/v1alpha1", "yurtstaticsets").within(&fleet.namespace);

    let tags = || {
        fleet.workers().values().for_each(|worker| fleet.work(worker));
        fleet.pods_of("hub").iter().map(|pod| tag(image_in(pod))).collect::<Vec<_>>()
    };
    abort_pin_and_undo(
        &Operator::administrator(&cluster, &fleet.namespace, "yss/hub"),
        &pools,
        || drop(sets.patch("hub", with_image("hub:2"))),
        |expected| eventually_eq("the tags", tags, expected),
    );
}

#[test]
fn a_daemon_set_halts_and_says_why_it_cannot_go_back() {
    let cluster = Cluster::shared();
    let (fleet, [lab, shop]) = two_sites(&cluster, 2);
    fleet.daemon_set("agent", &json!({"apps.openyurt.io/update-strategy": "AdvancedRollingUpdate", POLICY: "careful"}));
    let sets = cluster.api("apps/v1", "daemonsets").within(&fleet.namespace);
    let images = || fleet.pods_of("agent").iter().map(|pod| image_in(pod).to_owned()).collect::<Vec<_>>();

    let admin = Operator::administrator(&cluster, &fleet.namespace, "ds/agent");
    let operator = admin.with_role(&cluster, "olga", "yurt-manager-rollout-operator");
    operator.run("status --wait", 0, &[]);

    let mut edit = with_image("agent:2");
    edit["metadata"] = json!({"annotations": {"kubernetes.io/change-cause": "new probe"}});
    sets.patch("agent", edit);
    assert_ne!(admin.command("status").output().unwrap().status.code(), Some(0));
    operator.run("status --wait", 3, &["(AwaitingApproval)"]);
    let sites = admin.json("approve --wave stores --dry-run", 0)["sites"].take();
    assert_eq!((items(&sites).len(), &sites[0]["pool"], &sites[0]["restarted"]), (1, &json!(shop), &json!(2)));
    assert!(text(&sites[0]["changes"][1]).ends_with("once the budget allows"), "{sites}");
    operator.run("abort", 0, &["A DaemonSet has one template", "kubectl rollout undo daemonset/agent"]);
    operator.run("status --wait", 1, &["Halted", "(Aborted)"]);
    operator.run_without_trace("undo", 1, &["one template", "kubectl rollout undo daemonset/agent"]);
    operator.run_without_trace(&format!("pin --pool {lab} --to abc"), 1, &["pin it without --to"]);
    operator.run_without_trace(&format!("pin --pool {shop}x"), 1, &["--pool: there is no NodePool"]);
    operator.run_without_trace(&format!("pin --pool {shop} --until 2020-01-01"), 1, &["--until is in the past"]);
    let without_records = without_config_maps(&cluster, &admin, &fleet.namespace);
    without_records.run("status", 2, &[r#"configmaps "rollout-daemonset-agent" is forbidden"#]);
    admin.run("history", 0, &["Aborted", "new probe", "abort by "]);

    operator.run(&format!("pin --pool {shop}"), 0, &["are not replaced"]);
    operator.run("retry", 0, &[]);
    operator.run("status --wait", 0, &["1 pinned"]);
    assert_eq!(images(), ["agent:2", "agent:1", "agent:1"]);

    // Without a policy the ID comes from the DaemonSet alone.
    sets.patch("agent", json!({"metadata": {"annotations": {POLICY: null}}}));
    let id = admin.json("status --wait", 0)["id"].take();
    eventually_eq("the ID", || without_records.json("status", 2)["id"].take(), text(&id));
    without_records.run("history", 2, &["you may not get the ConfigMap"]);
    without_records.run(&format!("unpin --pool {shop}"), 0, &[]);
    operator.run("status --wait", 0, &["every node that is online runs the present template"]);
    assert_eq!(images(), ["agent:2"; 3]);

    fleet.nodes[1].set_ready(false);
    fleet.nodes[1].silence();
    cluster.nodes().wait_for(fleet.nodes[1].name(), |node| !items(&node["spec"]["taints"]).is_empty());
    // Kubernetes goes on counting an offline node whose taints are tolerated.
    let mut edit = with_image("agent:3");
    edit["spec"]["template"]["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
    sets.patch("agent", edit);
    admin.run("status --wait", 0, &["offline: 1"]);
    assert_eq!(images(), ["agent:3", "agent:2", "agent:3"]);
}

/// A user with the operator's rights, except that to ConfigMaps.
fn without_config_maps(cluster: &Cluster, admin: &Operator, role: &str) -> Operator {
    let cluster_roles = cluster.api(RBAC, "clusterroles");
    let shipped = cluster_roles.get("yurt-manager-rollout-operator");
    let rules =
        items(&shipped["rules"]).iter().filter(|rule| !items(&rule["resources"]).contains(&json!("configmaps")));
    cluster_roles.create(json!({"metadata": {"name": role}, "rules": rules.collect::<Vec<_>>()}));
    admin.with_role(cluster, "omar", role)
}
