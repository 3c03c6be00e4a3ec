use std::time::Duration;

use serde_json::{Value, json};
use yurt_api::{
    json::text,
    keys::CREATED_BY_COMMAND,
    kind::{CONFIG_MAP, DAEMON_SET},
    nodepool,
    rolloutaction::KIND,
    yurtappset,
};
use yurt_rollout::action::RBAC_VERBS;
use yurt_runtime::Verb;
use yurt_simulator::Simulator;

use crate::CONTROLLERS;

const ID: &str = "r2-abc123";
const GIT: &str = "system:serviceaccount:argocd:controller";

/// The set `till` in `shop`, whose good revisions are `till-1` and `till-2`. A user named after a verb has only that.
fn shop() -> Simulator {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    cluster.set_rights(|user, verb, kind, namespace| {
        (kind, namespace) == (KIND, "shop") && ["ann", "bob", GIT, verb.as_str()].contains(&user.username.as_str())
    });
    cluster.put(nodepool::KIND, json!({"metadata": {"name": "lab"}}));
    cluster.put(yurtappset::KIND, json!({"metadata": {"name": "till", "namespace": "shop"}}));
    let progress = json!({"checkpoint": {"lastGood": "till-2", "earlierGood": ["till-1"]}});
    let labels = json!({"fleet.yurtmanager.io/rollout-of": "YurtAppSet"});
    let metadata = json!({"name": "rollout-yurtappset-till", "namespace": "shop", "labels": labels});
    let head = json!({"status": {"id": ID}, "state": progress});
    cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": {"rollout.json": head.to_string()}}));
    cluster
}

/// It is for `till`, unless `spec` names a workload.
fn action(name: &str, mut spec: Value) -> Value {
    if spec["workload"].is_null() {
        spec["workload"] = json!({"kind": "YurtAppSet", "name": "till"});
    }
    json!({"metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}

/// The warnings, or the refusal.
fn submit(cluster: &mut Simulator, user: &str, action: Value) -> Result<Vec<String>, String> {
    let response = cluster.submit(user, KIND, action).unwrap();
    response.refusal.map_or(Ok(response.warnings), |refusal| Err(format!("{} {refusal}", refusal.code)))
}

fn create(user: &str, spec: Value) -> Result<Vec<String>, String> {
    submit(&mut shop(), user, action("it", spec))
}

fn stored(cluster: &Simulator, name: &str) -> Value {
    cluster.get(KIND, &format!("shop/{name}")).cloned().unwrap_or_default()
}

#[test]
fn the_author_is_whoever_created_the_action_whatever_is_written_then_or_later() {
    let mut cluster = shop();
    for (user, written) in [("ann", json!("boss")), ("bob", Value::Null), ("bob", json!("bob")), ("x", json!("boss"))] {
        let mut file = action("hold", json!({"action": "Pause"}));
        if written.is_string() {
            file["spec"]["author"] = written;
        }
        assert_eq!(submit(&mut cluster, user, file), Ok(Vec::new()));
        assert_eq!(stored(&cluster, "hold")["spec"]["author"], "ann");
    }
}

#[test]
fn an_action_that_was_stored_unchecked_can_be_relabelled_and_never_gains_an_author() {
    let mut cluster = shop();
    cluster.put(KIND, action("odd", json!({"action": "Explode"})));
    let mut edited = action("odd", json!({"action": "Explode", "author": "ann"}));
    edited["metadata"]["labels"] = json!({"team": "a"});
    assert_eq!(submit(&mut cluster, "ann", edited), Ok(Vec::new()));
    assert_eq!(stored(&cluster, "odd")["spec"].get("author"), None);
}

#[test]
fn the_spec_cannot_be_changed() {
    let mut cluster = shop();
    submit(&mut cluster, "ann", action("it", json!({"action": "Pause"}))).unwrap();
    for edit in [json!({"action": "Pause", "reason": "why"}), json!({"action": "Abort", "rollout": ID})] {
        let refusal = submit(&mut cluster, "ann", action("it", edit)).unwrap_err();
        assert!(refusal.starts_with("422 spec: it cannot be changed"), "{refusal}");
    }
}

#[test]
fn each_action_needs_its_own_verb_and_no_other() {
    let specs = [
        json!({"action": "Approve", "rollout": ID, "wave": "eu"}),
        json!({"action": "Approve", "rollout": ID, "removals": true}),
        json!({"action": "Promote", "rollout": ID, "wave": "eu"}),
        json!({"action": " promote", "rollout": ID, "full": true}),
        json!({"action": "Pause"}),
        json!({"action": "Resume", "rollout": ID}),
        json!({"action": "ABORT", "rollout": ID}),
        json!({"action": "Undo", "rollout": ID}),
        json!({"action": "Retry", "rollout": ID}),
        json!({"action": "Pin", "pool": "lab"}),
        json!({"action": "Unpin", "rollout": ID, "pool": "lab"}),
    ];
    assert_eq!(specs.len(), RBAC_VERBS.len());
    for (needed, spec) in RBAC_VERBS.into_iter().zip(specs) {
        let admitted = RBAC_VERBS.into_iter().filter(|verb| create(verb, spec.clone()) == Ok(Vec::new()));
        assert_eq!(admitted.collect::<Vec<_>>(), [needed]);
    }
    let shouted = json!({"action": "Abort", "rollout": ID, "workload": {"kind": "yurtAPPset", "name": " Till"}});
    assert_eq!(
        create("eve", shouted).unwrap_err(),
        "403 spec.action: eve lacks the verb \"abort\" on rolloutactions.fleet.yurtmanager.io for yurtappset/till in \
         namespace shop; the ClusterRole yurt-manager-rollout-approver has it"
    );
}

#[test]
fn an_invalid_spec_is_refused_with_its_field() {
    let refusal = create("ann", json!({"action": "Abort", "rollout": ID, "pool": "lab"})).unwrap_err();
    assert_eq!(refusal, "422 spec.pool: `abort` does not use this field; remove it");
    let empty = json!({"metadata": {"name": "it", "namespace": "shop"}});
    assert!(submit(&mut shop(), "ann", empty).unwrap_err().starts_with("422 spec.workload.kind: use"));
}

#[test]
fn giving_a_pause_an_owner_takes_the_right_to_lift_it() {
    let mut cluster = shop();
    submit(&mut cluster, "ann", action("hold", json!({"action": "Pause"}))).unwrap();
    let mut owned = stored(&cluster, "hold");
    let uid = "00000000-0000-0000-0000-000000000007";
    owned["metadata"]["ownerReferences"] = json!([{"apiVersion": "v1", "kind": "Pod", "name": "gone", "uid": uid}]);
    let refusal = submit(&mut cluster, "pause", owned.clone()).unwrap_err();
    assert!(refusal.starts_with("403 metadata.ownerReferences: pause lacks the verb \"resume\""), "{refusal}");
    assert_eq!(submit(&mut cluster, "resume", owned.clone()), Ok(Vec::new()));
    // As the garbage collector does when it orphans the action.
    owned["metadata"]["ownerReferences"] = json!([]);
    assert_eq!(submit(&mut cluster, "collector", owned), Ok(Vec::new()));
}

#[test]
fn a_person_may_name_only_a_revision_that_was_seen_to_be_good() {
    for mut spec in [json!({"action": "Undo", "rollout": ID}), json!({"action": "Pin", "pool": "lab"})] {
        spec["revision"] = "Till-1".into();
        assert_eq!(create("ann", spec.clone()), Ok(Vec::new()));
        spec["revision"] = "till-3".into();
        let refusal = "422 spec.revision: revision till-3 was not seen to be good; these were: till-2, till-1";
        assert_eq!(create("ann", spec.clone()).unwrap_err(), refusal);
        let mut from_pipeline = action("it", spec);
        from_pipeline["metadata"]["labels"] = json!({CREATED_BY_COMMAND: "true"});
        assert_eq!(submit(&mut shop(), GIT, from_pipeline).unwrap_err(), refusal);
    }
}

#[test]
fn an_old_action_from_a_backup_or_from_git_is_admitted_with_a_warning() {
    let pin = json!({"action": "Pin", "pool": "lab", "revision": "till-0"});
    let restored = json!({"action": "Pin", "pool": "lab", "revision": "till-0", "author": "bob"});
    for (user, spec) in [(GIT, pin), ("ann", restored)] {
        let warnings = create(user, spec).unwrap();
        assert!(matches!(&warnings[..], [one] if one.starts_with("spec.revision has no effect")), "{warnings:?}");
    }
    let stale = create("ann", json!({"action": "Undo", "rollout": "r1-old", "revision": "till-0"}));
    let warning = "spec.rollout: \"r1-old\" is not the workload's status.rollout.id, so the action will do nothing";
    assert_eq!(stale.unwrap(), [warning]);
}

#[test]
fn a_daemon_set_cannot_go_back() {
    let workload = json!({"kind": "DaemonSet", "name": "logs"});
    let undo = create(GIT, json!({"action": "Undo", "rollout": ID, "workload": workload})).unwrap_err();
    assert!(undo.ends_with("`kubectl rollout undo daemonset/logs -n shop`"), "{undo}");
    let mut pin = json!({"action": "Pin", "pool": "lab", "workload": workload});
    assert!(create("ann", pin.clone()).is_ok());
    pin["revision"] = "logs-1".into();
    assert!(create("ann", pin).unwrap_err().contains("pin the pool without a revision"));
}

#[test]
fn what_will_have_no_effect_draws_a_warning_once() {
    let workload = json!({"kind": "YurtAppSet", "name": "tilt"});
    let pin = action("it", json!({"action": "Pin", "pool": "lav", "until": "1969-12-01", "workload": workload}));
    let mut cluster = shop();
    let expected = [
        "this namespace has no YurtAppSet \"tilt\", and the action does nothing until it does",
        "spec.pool: there is no NodePool \"lav\"; did you mean lab?",
        "spec.until is in the past, so the pin will do nothing",
    ];
    assert_eq!(submit(&mut cluster, "ann", pin.clone()).unwrap(), expected);
    assert_eq!(submit(&mut cluster, "ann", pin), Ok(Vec::new()));
}

#[test]
fn only_those_who_may_resume_and_unpin_may_delete_and_nobody_may_write_a_status() {
    let roles = super::rights::roles();
    let holders = |verb: Verb| -> Vec<&str> {
        let key = yurt_api::Key::new("shop", "it");
        let holders = roles.iter().filter(|role| role.grants.iter().any(|it| it.allows(verb, KIND, None, &key)));
        holders.map(|role| role.name.trim_start_matches("yurt-manager-rollout-")).collect()
    };
    for verb in [Verb::Delete, Verb::Patch, Verb::Custom("resume"), Verb::Custom("unpin")] {
        assert_eq!(holders(verb), ["operator", "admin"]);
    }
    assert_eq!(holders(Verb::Custom("abort")), ["approver", "operator", "admin"]);
    assert_eq!(holders(Verb::Custom("promote-full")), ["admin"]);
    for grant in roles.iter().flat_map(|role| &role.grants) {
        let only_reads = grant.verbs.iter().all(|verb| matches!(verb, Verb::Get | Verb::List | Verb::Watch));
        assert!(grant.subresource.is_none() && (only_reads || grant.kind == KIND), "{grant:?}");
    }
}

#[test]
fn an_action_says_why_nothing_comes_of_it_and_stays_open() {
    let mut cluster = shop();
    let workload = json!({"kind": "DaemonSet", "name": "logs"});
    submit(&mut cluster, "ann", action("hold", json!({"action": "Pause", "workload": workload}))).unwrap();
    let status_after = |cluster: &mut Simulator, seconds| {
        cluster.settle().unwrap();
        cluster.advance(Duration::from_secs(seconds)).unwrap();
        let status = &stored(cluster, "hold")["status"];
        format!("{}: {}", text(&status["phase"]), text(&status["message"]))
    };
    let missing = "this namespace has no DaemonSet logs, and the action does nothing until it does";
    assert_eq!(status_after(&mut cluster, 1), format!(": {missing}"));
    cluster.put(DAEMON_SET, json!({"metadata": {"name": "logs", "namespace": "shop"}}));
    assert_eq!(status_after(&mut cluster, 1), ": ");
    assert!(status_after(&mut cluster, 15).starts_with(": the controller of DaemonSet logs has not answered"));

    cluster.patch(KIND, "shop/hold", &json!({"status": {"phase": "InForce", "message": "paused"}})).unwrap();
    assert_eq!(status_after(&mut cluster, 60), "InForce: paused");
    cluster.delete(DAEMON_SET, "shop/logs");
    assert_eq!(status_after(&mut cluster, 1), format!("InForce: {missing}"));
    cluster.restart();
    assert!(cluster.settle().unwrap().is_empty());
}

#[test]
fn a_stored_action_that_no_planner_will_see_is_refused() {
    let mut cluster = shop();
    cluster.put(KIND, action("odd", json!({"action": "Pause", "workload": {"kind": "Deployment", "name": "web"}})));
    cluster.settle().unwrap();
    let status = &stored(&cluster, "odd")["status"];
    assert!(status["phase"] == "Refused" && text(&status["message"]).starts_with("spec.workload.kind"), "{status}");
}

fn put_answered(cluster: &mut Simulator, name: &str, workload: &str, phase: Option<&str>, is_from_command: bool) {
    let mut action = action(name, json!({"action": "Pause", "workload": {"kind": "YurtAppSet", "name": workload}}));
    action["status"] = json!({"phase": phase});
    if is_from_command {
        action["metadata"]["labels"] = json!({CREATED_BY_COMMAND: "true"});
    }
    cluster.put(KIND, action);
}

fn left_after(cluster: &mut Simulator, time: Duration) -> Vec<String> {
    cluster.settle().unwrap();
    cluster.advance(time).unwrap();
    cluster.list(KIND).iter().map(|action| text(&action["metadata"]["name"]).to_owned()).collect()
}

#[test]
fn only_the_commands_finished_actions_are_pruned_by_age() {
    let mut cluster = shop();
    for phase in ["Applied", "Ended", "InForce", "Refused", "Stale"] {
        put_answered(&mut cluster, &phase.to_lowercase(), "till", Some(phase), true);
    }
    put_answered(&mut cluster, "unanswered", "till", None, true);
    put_answered(&mut cluster, "git", "till", Some("Ended"), false);
    assert_eq!(left_after(&mut cluster, Duration::from_mins(9)).len(), 7);
    let after_days = left_after(&mut cluster, Duration::from_hours(6 * 24));
    assert_eq!(after_days, ["applied", "git", "inforce", "refused", "stale", "unanswered"]);
    assert_eq!(left_after(&mut cluster, Duration::from_hours(24)), ["git", "inforce", "unanswered"]);
}

#[test]
fn each_workload_keeps_its_newest_twenty_once_the_command_has_had_time_to_read_them() {
    let mut cluster = shop();
    put_answered(&mut cluster, "other", "till.v2", Some("Applied"), true);
    for number in 10..35 {
        put_answered(&mut cluster, &format!("till-{number}"), "till", Some("Applied"), true);
        assert_eq!(left_after(&mut cluster, Duration::from_secs(1)).len(), number - 8);
    }
    let left = left_after(&mut cluster, Duration::from_mins(10));
    assert_eq!((left.len(), &left[..2]), (21, &["other".to_owned(), "till-15".to_owned()][..]));
}
