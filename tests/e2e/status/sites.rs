//! `--pools` and `--fail-on`, and what a workload's trouble makes of its pool.

use serde_json::{Value, json};
use yurt_testbed::{Client, Cluster, eventually, eventually_eq, items, name, text};

use super::{RBAC, User, bind};
use crate::{
    edge_upgrades::EdgeNodes,
    workloads::{Shop, template, workload},
};

const POLICY: &str = "fleet.yurtmanager.io/rollout-policy";

/// The pools `lab` and `store`, each with one node.
pub(super) fn two_sites(cluster: &Cluster) -> [String; 2] {
    ["lab", "store"].map(|prefix| {
        let pool = cluster.pool(prefix);
        cluster.site(&pool, 1);
        cluster.pools().wait_for(&pool, |pool| pool["status"]["readyNodeNum"] == 1);
        pool
    })
}

impl User {
    /// Waits until the sites have these images, states and pods' reasons, and returns them.
    #[track_caller]
    pub(super) fn sees_sites(&self, workload: &str, expected: &[&str]) -> Vec<Value> {
        let describe = |site: &Value| {
            let parts = [&site["images"][0], &site["state"], &site["podProblem"]["reason"]];
            parts.map(text).join(" ").trim().to_owned()
        };
        let sites = || items(&self.json(&[workload, "--pools"])["sites"]).to_vec();
        eventually(&format!("the sites {expected:?}"), sites, |sites| {
            sites.iter().map(describe).eq(expected.iter().copied())
        })
    }
}

#[test]
fn a_failed_canary_shows_its_pods_reason_and_fails_its_pool_and_the_pipeline() {
    let cluster = Cluster::shared();
    let (shop, admin, [lab, store]) = (Shop::new(&cluster), User::admin(&cluster), two_sites(&cluster));
    let web = format!("yas/{}/web", shop.namespace);
    let policies = shop.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies");
    let spec = json!({"waves": [{"name": "canary", "pools": [lab]}]});
    policies.create(json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": spec}));
    let mut set = Shop::set(&json!({"pools": [lab, store], "workload": workload("web:1")}));
    set["metadata"]["annotations"] = json!({POLICY: "careful"});
    shop.sets.create(set);
    admin.sees_sites(&web, &["web:1 updated"; 2]);
    eventually_eq("the exit code", || admin.exit(&[&web, "--fail-on", "Waiting,OFFLINE"]), (0, String::new()));

    shop.edit_workload(&workload("web:broken"));
    admin.sees_sites(&web, &["web:broken updating CrashLoopBackOff", "web:1 waiting"]);
    assert_eq!(admin.exit(&[&web, "--fail-on", "failing,offline"]).0, 0);
    let waiting = format!("waiting: YurtAppSet {}/web\n", shop.namespace);
    assert_eq!(admin.exit(&[&web, "--fail-on", "waiting"]), (1, waiting));

    policies.patch("careful", json!({"spec": {"progressDeadline": "1s"}}));
    let sites = admin.sees_sites(&web, &["web:broken failed CrashLoopBackOff", "web:1 waiting"]);
    assert!(sites.iter().all(|site| site["since"].is_string()), "{sites:?}");
    let rows = [&format!("{lab} canary web:broken failed 20"), "CrashLoopBackOff", &format!("\n{store} (other pools)")];
    admin.sees(&[&web, "--pools"], &rows);
    assert_eq!(admin.exit(&[&web, "--fail-on", "failing"]).0, 1);

    let cause = format!("yurtappset/{}/web has failed here", shop.namespace);
    admin.sees(&["np", &lab], &[&format!("NodePool {lab} is failing: {cause}")]);
    for fleet in [&["pools"][..], &["--all", "-n", &shop.namespace]] {
        admin.sees(fleet, &[&format!("{lab} failing 1/1 none {cause}"), &format!("{store} healthy")]);
    }
    admin.is_refused(&["np", &lab, "--pools"], "--pools needs one workload");

    // Without pods and Events the rollout's own words remain, and the gap is stated.
    let narrow = without_pods(&cluster);
    narrow
        .sees(&[&web, "--pools"], &["Not shown: you may not list and watch events, pods", "canary web:broken failed"]);
}

/// Someone who may read what a set's planner does, and no pod or Event.
fn without_pods(cluster: &Cluster) -> User {
    let role = yurt_testbed::unique("no-pods");
    let groups = ["apps", "apps.openyurt.io", "fleet.yurtmanager.io", "coordination.k8s.io"];
    let rules = json!([
        {"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": [""], "resources": ["configmaps", "nodes"], "verbs": ["get", "list", "watch"]},
    ]);
    cluster.api(RBAC, "clusterroles").create(json!({"metadata": {"name": role}, "rules": rules}));
    let can = |client: &Client| client.pools().try_get("").is_ok();
    User::account(cluster, "narrow", |subjects| bind(cluster, "", &role, &subjects), can)
}

#[test]
fn without_a_policy_it_shows_a_hand_edit_and_a_quotas_refusal() {
    let cluster = Cluster::shared();
    let (shop, admin, [lab, store]) = (Shop::new(&cluster), User::admin(&cluster), two_sites(&cluster));
    let web = format!("yas/{}/web", shop.namespace);
    shop.sets.create(Shop::set(&json!({"pools": [lab, store], "workload": workload("web:1")})));
    admin.sees_sites(&web, &["web:1 updated"; 2]);

    let image = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "web:hotfix"}]);
    shop.api("apps/v1", "deployments").patch(name(&shop.deployments()[&store]), image);
    admin.sees_sites(&web, &["web:hotfix drifted", "web:1 updated"]);
    admin.sees(&[&web], &["is waiting", "FAILED DRIFTED PINNED", " 1 0 0 0 0 1 0\n"]);
    admin.sees(&["np", &store], &["is waiting: yurtappset/", "/web was edited by hand here"]);

    let quotas = shop.api("v1", "resourcequotas");
    quotas.create(json!({"metadata": {"name": "full"}, "spec": {"hard": {"pods": "0"}}}));
    quotas.wait_for("full", |quota| quota["status"]["used"]["pods"].is_string());
    let probe = json!({"metadata": {"name": "probe"}, "spec": template("web:1")["spec"]["template"]["spec"]});
    yurt_testbed::wait_until("the quota", || shop.api("v1", "pods").dry_run().try_create(probe.clone()).is_err());
    let templates = json!({"workloadTemplate": {"statefulSetTemplate": template("db:1")}});
    let mut stateful = Shop::set(&json!({"pools": [lab], "workload": templates}));
    stateful["metadata"]["name"] = "db".into();
    shop.sets.create(stateful);
    let sites = admin.sees_sites(&format!("yas/{}/db", shop.namespace), &["db:1 unready FailedCreate"]);
    assert!(text(&sites[0]["podProblem"]["message"]).contains("exceeded quota: full"), "{sites:?}");
}

#[test]
fn a_release_that_only_a_dark_site_lacks_is_offline_and_not_waiting() {
    let cluster = Cluster::shared();
    let (shop, admin) = (Shop::new(&cluster), User::admin(&cluster));
    let [lab, store] = ["lab", "store"].map(|prefix| cluster.pool(prefix));
    let [_, in_store] = [&lab, &store].map(|pool| cluster.site(pool, 1).remove(0));
    let web = format!("yas/{}/web", shop.namespace);
    shop.sets.create(Shop::set(&json!({"pools": [lab, store], "workload": workload("web:1")})));
    admin.sees_sites(&web, &["web:1 updated"; 2]);
    // Saying so first spares the wait for Kubernetes to notice the silence.
    in_store.set_ready(false);
    in_store.silence();
    cluster.pools().wait_for(&store, |pool| pool["status"]["readyNodeNum"] == 0);
    shop.edit_workload(&workload("web:2"));

    admin.sees(&[&web, "--pools"], &["is offline: pools offline: 1", &format!("\n{store} web:2 offline")]);
    assert_eq!(admin.exit(&[&web, "--fail-on=waiting"]).0, 0);
    assert_eq!(admin.exit(&[&web, "--fail-on=offline"]), (1, format!("offline: YurtAppSet {}/web\n", shop.namespace)));
}

#[test]
fn daemon_sets_and_static_sets_list_their_nodes() {
    let cluster = Cluster::shared();
    let (admin, lab) = (User::admin(&cluster), cluster.pool("lab"));
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[&lab, &lab]);
    fleet.static_set(&json!({"name": "hub"}), &json!({}));
    let sites = admin.sees_sites(&format!("yss/{}/hub", fleet.namespace), &["hub:1 updated"; 2]);
    assert_eq!([&sites[1]["pool"], &sites[1]["node"]], [&lab, fleet.nodes[1].name()]);

    let agent = format!("ds/{}/agent", fleet.namespace);
    fleet.daemon_set("agent", &json!({"apps.openyurt.io/update-strategy": "AdvancedRollingUpdate"}));
    admin.sees_sites(&agent, &["agent:1 updated"; 2]);
    let pod = fleet.pods_of("agent").remove(1);
    cluster
        .pods(&fleet.namespace)
        .patch(name(&pod), json!({"metadata": {"annotations": {"testbed/kubelet": "unready"}}}));
    admin.sees_sites(&agent, &["agent:1 unready ContainersNotReady", "agent:1 updated"]);
    admin.sees(&["np", &lab], &[&format!("is waiting: daemonset/{}/agent is not ready on node", fleet.namespace)]);
}

#[test]
fn a_calm_fleet_passes_without_a_list_of_pods_and_what_cannot_be_seen_never_does() {
    let (cluster, manager) = Cluster::private().start_with_manager(|manager| manager);
    let admin = User::admin(&cluster);
    cluster.apply_yaml(include_str!("more.yaml"));
    cluster
        .api("apps/v1", "daemonsets")
        .within("default")
        .patch_status("upgraded", json!({"observedGeneration": 1, "desiredNumberScheduled": 0, "numberReady": 0}));
    cluster.api("apps.openyurt.io/v1alpha1", "yurtappdaemons").within("default").delete("agent");
    cluster.api("apps.openyurt.io/v1alpha1", "yurtstaticsets").within("default").delete("hub");
    let everything = ["--fail-on", "offline,waiting"];
    eventually_eq("the exit code", || admin.exit(&everything), (0, String::new()));
    for (arguments, cause) in [
        (&["yas/absent", "--fail-on=failing"][..], "there is no YurtAppSet absent"),
        (&["envbind", "--fail-on=failing"], "does not serve envbindings"),
        (&["--fail-on=healthy"], "possible values: failing, offline, waiting"),
        (&["--fail-on="], "possible values: failing, offline, waiting"),
        (&["--fail-on=failing", "--watch"], "cannot be used with"),
    ] {
        let (code, complaint) = admin.exit(arguments);
        assert!(code == 2 && complaint.contains(cause), "{arguments:?}: {code} {complaint}");
    }
    let (code, complaint) = without_pods(&cluster).exit(&everything);
    assert!(code == 2 && complaint.contains("incomplete: you may not list and watch"), "{code} {complaint}");

    manager.stop();
    let (reader, audit) = (User::reader(&cluster), cluster.audit());
    let (code, complaint) = reader.exit(&everything);
    assert!(code == 2 && complaint.contains("no manager leads"), "{code} {complaint}");
    assert_eq!(reader.exit(&["--fail-on=waiting", "--leader-elect=false"]), (0, String::new()));
    // The manager's own Deployment is read by name, for its flags.
    let is_for_flags =
        |request: &yurt_testbed::Request| request.resource == "deployments" && request.name == "yurt-manager";
    let read = || audit.requests().into_iter().filter(|it| !is_for_flags(it)).map(|it| it.resource).collect::<Vec<_>>();
    let read = eventually("the audit log", read, |read| read.contains(&"daemonsets".into()));
    assert!(!read.iter().any(|resource| ["pods", "deployments"].contains(&resource.as_str())), "{read:?}");
}
