//! RolloutActions from users with narrow roles, and from files.

use std::fs;

use serde_json::{Value, json};
use yurt_testbed::{ApiError, Client, Cluster, Resource, eventually, read, repository, text};

use super::canary::Canary;
use crate::workloads::{Shop, workload};

const GROUP: &str = "fleet.yurtmanager.io";
const VERSION: &str = "fleet.yurtmanager.io/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// It is for the set `web`, unless `spec` names a workload.
fn action(name: &str, mut spec: Value) -> Value {
    if spec["workload"].is_null() {
        spec["workload"] = json!({"kind": "YurtAppSet", "name": "web"});
    }
    json!({"apiVersion": VERSION, "kind": "RolloutAction", "metadata": {"name": name}, "spec": spec})
}

/// The actions of `app` as `user` reaches them, once a group of theirs has the role there.
fn actions_as(cluster: &Cluster, app: &Shop<'_>, user: &str, (kind, role): (&str, &str)) -> Resource {
    let group = format!("team-of-{user}");
    let (subjects, role) = (json!([{"kind": "Group", "name": group}]), json!({"kind": kind, "name": role}));
    app.api(RBAC, "rolebindings").create(json!({"metadata": {"name": user}, "subjects": subjects, "roleRef": role}));
    let actions = Client::as_user(cluster, user, &[&group]).api(VERSION, "rolloutactions").within(&app.namespace);
    eventually("the binding to count", || actions.try_get("").err(), Option::is_none);
    actions
}

#[track_caller]
fn assert_refused<T>(result: Result<T, ApiError>, code: u16, words: &str) {
    let Err(error) = result else { panic!("it was admitted, and not refused with {words}") };
    assert!(error.code == code && error.message.contains(words), "{error}");
}

fn wait_phase(actions: &Resource, name: &str, phase: &str) -> Value {
    actions.wait_for(name, |action| action["status"]["phase"] == phase)
}

#[test]
fn each_shipped_role_allows_its_own_verbs_and_no_more() {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &workload("web:1"));
    let [viewer, approver, operator, admin] = ["viewer", "approver", "operator", "admin"]
        .map(|role| actions_as(&cluster, &canary.app, role, ("ClusterRole", &format!("yurt-manager-rollout-{role}"))));
    let stores = json!({"name": "stores", "pools": [canary.shop], "approval": "Manual"});
    canary.edit_policy(&json!({"waves": [{"name": "canary", "pools": [canary.lab]}, stores]}));
    canary.app.edit_workload(&workload("web:2"));
    let rollout = canary.wait_for("Waiting", "AwaitingApproval");
    let id = &rollout["id"];

    let full = action("full", json!({"action": "Promote", "full": true, "rollout": id}));
    assert_refused(viewer.try_create(action("hold", json!({"action": "Pause"}))), 403, "cannot create");
    for lesser in [&approver, &operator] {
        assert_refused(lesser.try_create(full.clone()), 403, r#"lacks the verb "promote-full""#);
    }
    assert_eq!(admin.dry_run().create(full)["spec"]["author"], "admin");

    // Neither the author nor the status that a user writes is believed.
    let mut pause = action("hold", json!({"action": "Pause", "author": "boss"}));
    pause["status"] = json!({"phase": "Ended"});
    let warnings = approver.try_create(pause).unwrap().warnings;
    assert!(warnings.concat().contains("puts it in force again"), "{warnings:?}");
    assert_eq!(wait_phase(&viewer, "hold", "InForce")["spec"]["author"], "approver");
    let ended = json!({"status": {"phase": "Ended"}});
    assert_refused(admin.subresource("status").try_patch("hold", ended.clone()), 403, "rolloutactions/status");
    assert_eq!(operator.patch("hold", ended)["status"]["phase"], "InForce");
    assert_refused(approver.try_delete("hold"), 403, "cannot delete");
    let resume = action("resume", json!({"action": "Resume", "rollout": id}));
    assert_refused(approver.try_create(resume), 403, "the ClusterRole yurt-manager-rollout-operator has it");

    approver.create(action("go", json!({"action": "Approve", "wave": "stores", "rollout": id})));
    wait_phase(&approver, "go", "Applied");
    canary.assert_stays("Waiting", "Paused", ["web:2", "web:1"]);

    // The refusal names no good revision, since anyone can send a review.
    let pin_to = |revision| action("pin", json!({"action": "Pin", "pool": canary.lab, "revision": revision}));
    let refusal = operator.try_create(pin_to(&rollout["revision"])).unwrap_err().message;
    assert!(refusal.contains("was not seen to be good"), "{refusal}");
    assert!(!refusal.contains(text(&rollout["lastGoodRevision"])), "{refusal}");
    operator.dry_run().create(pin_to(&rollout["lastGoodRevision"]));

    operator.delete("hold");
    canary.wait_observed(&canary.shop, "web:2");
}

#[test]
fn a_verb_can_be_limited_to_one_workload_and_follows_from_no_other_right() {
    let cluster = Cluster::shared();
    let app = Shop::new(&cluster);
    let rules = json!([
        {"apiGroups": ["apps.openyurt.io", "apps"], "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": [GROUP], "resources": ["rolloutpolicies"], "verbs": ["*"]},
        {"apiGroups": [GROUP], "resources": ["rolloutactions"], "verbs": ["create", "list"]},
        {"apiGroups": [GROUP], "resources": ["rolloutactions"], "verbs": ["abort"], "resourceNames": ["yurtappset/web"]},
    ]);
    app.api(RBAC, "roles").create(json!({"metadata": {"name": "narrow"}, "rules": rules}));
    let actions = actions_as(&cluster, &app, "ann", ("Role", "narrow")).dry_run();
    let abort = |kind: &str, name: &str| {
        let workload = json!({"kind": kind, "name": name});
        actions.try_create(action("web", json!({"action": "Abort", "rollout": "r1-abc", "workload": workload})))
    };
    assert!(abort("YurtAppSet", "web").is_ok());
    assert_refused(abort("YurtAppSet", "till"), 403, "for yurtappset/till");
    assert_refused(abort("DaemonSet", "web"), 403, "for daemonset/web");
    assert_refused(actions.try_create(action("web", json!({"action": "Pause"}))), 403, r#"ann lacks the verb "pause""#);
}

#[test]
fn a_file_can_be_applied_again_by_anyone_and_before_its_workload_but_not_edited() {
    let cluster = Cluster::shared();
    let app = Shop::new(&cluster);
    let (actions, file) = (app.api(VERSION, "rolloutactions"), cluster.folder().join(&app.namespace));
    let sample = read(repository("config/samples/optional/rollout-action.yaml"));
    let sample = sample.replace("namespace: default", &format!("namespace: {}", app.namespace));
    let kubectl = |user: &str, command: &str, yaml: &str| {
        fs::write(&file, yaml).unwrap();
        let mut kubectl = cluster.kubectl();
        kubectl.args(["--as", user, "--as-group=system:masters"]).args(command.split(' ')).arg("-f").arg(&file);
        let output = kubectl.output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let (is_applied, said) = kubectl("ann", "apply", &sample);
    assert!(is_applied && said.contains(r#"has no YurtAppSet "checkout""#), "{said}");
    let name = "checkout-not-at-factory";
    let waiting = actions.wait_for(name, |action| text(&action["status"]["message"]).contains("has no YurtAppSet"));
    assert_eq!(waiting["status"]["phase"], Value::Null);

    let with_author = format!("{sample}  author: boss\n");
    for command in ["apply", "replace", "apply --server-side --force-conflicts"] {
        for yaml in [&sample, &with_author] {
            let (is_applied, said) = kubectl("bob", command, yaml);
            assert!(is_applied, "{command}: {said}");
        }
    }
    let stored = actions.get(name);
    assert_eq!((&stored["spec"]["author"], &stored["metadata"]["generation"]), (&json!("ann"), &json!(1)));
    assert_refused(actions.try_patch(name, json!({"spec": {"pool": "lab"}})), 422, "cannot be changed");
    let (is_applied, said) = kubectl("ann", "apply", &format!("{sample}  untill: 2099-01-01\n"));
    assert!(!is_applied && said.contains("spec.untill"), "{said}");

    let mut set = Shop::set(&json!({"pools": [cluster.pool("a")], "workload": workload("web:1")}));
    set["metadata"]["name"] = "checkout".into();
    app.sets.create(set);
    wait_phase(&actions, name, "InForce");
}
