//! When a binding's author stops counting.

use std::time::Duration;

use yurt_api::{
    keys::AUTHOR,
    kind::{CONFIG_MAP, DEPLOYMENT, SECRET, SERVICE_ACCOUNT},
};

use super::*;
use crate::{
    engine::{karmada, single_cluster::Namespace},
    render::ComponentDefinition,
};

const KEY: &str = "kube-system/yurt-manager-envbinding";
const HOUR: Duration = Duration::from_hours(1);
/// What commit 93544d7 signed for [`released_binding`] under `RELEASED_KEY`.
const RELEASED: &str = r#"{"signature":"jqljzfqmwb7xzwc5tn562svjfhhlckzw","user":{"groups":["shopkeepers","system:authenticated"],"username":"ann"}}"#;
const RELEASED_KEY: &str = "0123456789abcdef0123456789abcdef";

fn stores() -> Value {
    binding("ocm", &[env("prod", &[])])
}

fn claim(hub: &mut Simulator, user: &str) {
    let claimed = hub.patched(KIND, BINDING, &json!({"metadata": {"annotations": {AUTHOR: "me"}}})).unwrap();
    assert_eq!(hub.submit(user, KIND, claimed).unwrap().refusal, None);
    hub.settle().unwrap();
}

fn released_binding() -> Value {
    let mut binding = stores();
    binding["spec"]["envs"][0]["placement"]["namespaceSelector"] = json!({"labels": {"tier": "prod"}});
    binding["metadata"]["annotations"] = json!({AUTHOR: RELEASED});
    binding
}

/// A hub just after the upgrade, where ann has her rights through the group shopkeepers.
fn upgraded() -> Simulator {
    let mut hub = Simulator::with_flags(crate::CONTROLLERS, &[]).unwrap();
    hub.set_rights(|user, _, _, _| user.groups.iter().any(|group| group == "shopkeepers"));
    let metadata = json!({"name": "yurt-manager-envbinding", "namespace": "kube-system"});
    hub.put(SECRET, json!({"metadata": metadata, "data": {"key": RELEASED_KEY}}));
    hub.put(KIND, released_binding());
    add_cluster(&mut hub, "a", "prod");
    hub.settle().unwrap();
    hub
}

#[test]
fn groups_that_an_earlier_release_signed_count_for_thirty_days_from_the_upgrade() {
    let mut hub = upgraded();
    let at_first = condition(&hub, "Warning")["message"].clone();
    assert_eq!(
        json::text(&at_first).split(" has no effect").next(),
        Some("spec.envs[0].placement.namespaceSelector.labels")
    );
    assert_eq!(hub.get(SECRET, KEY).unwrap()["data"]["key"], RELEASED_KEY);
    hub.advance(719 * HOUR).unwrap();
    hub.restart();
    add_cluster(&mut hub, "b", "prod");
    hub.settle().unwrap();
    assert_eq!(keys(&hub, WORK), ["a/app-prod", "b/app-prod"]);
    assert_eq!(condition(&hub, "Warning")["message"], at_first);

    let writes = hub.advance(2 * HOUR).unwrap();
    assert!(writes.iter().all(|write| write.change.to_string().ends_with("(status)")));
    assert!(json::text(&condition(&hub, "Warning")["message"]).contains("the groups of ann stopped counting"));
    add_cluster(&mut hub, "b", "none");
    add_cluster(&mut hub, "c", "prod");
    hub.settle().unwrap();
    assert_eq!(keys(&hub, WORK), ["a/app-prod", "b/app-prod"]);
    assert_reports(&hub, "to sign again, annotate it fleet.yurtmanager.io/author=me");

    hub.set_rights(|user, _, _, _| user.username == "ann");
    hub.advance(Duration::from_mins(2)).unwrap();
    assert_eq!(keys(&hub, WORK), ["a/app-prod", "c/app-prod"]);
    assert!(condition(&hub, "Warning")["message"] == at_first && condition(&hub, "Synced")["status"] == "True");
}

#[test]
fn a_signature_does_not_revive_a_deleted_binding_while_the_webhook_is_away() {
    let mut current = hub(&[]);
    add_cluster(&mut current, "a", "prod");
    submit(&mut current, "admin", &stores());
    for mut hub in [current, upgraded()] {
        hub.advance(HOUR).unwrap();
        hub.restart();
        hub.settle().unwrap();
        assert_eq!(condition(&hub, "Synced")["status"], "True");
        let (mut copy, stored) = (stores(), hub.get(KIND, BINDING).unwrap());
        copy["metadata"]["annotations"] = stored["metadata"]["annotations"].clone();
        copy["spec"] = stored["spec"].clone();
        copy["status"] = json!({"author": stored["status"]["author"]});
        hub.delete(KIND, BINDING);
        hub.settle().unwrap();
        hub.put(KIND, copy);
        hub.settle().unwrap();
        assert_reports(&hub, "not attested");
        assert!(keys(&hub, WORK).is_empty());
    }
}

#[test]
fn a_claim_that_was_stored_unsigned_does_not_make_the_next_editor_the_author() {
    let mut hub = hub(&[]);
    add_cluster(&mut hub, "a", "prod");
    let mut planted = stores();
    planted["metadata"]["annotations"] = json!({AUTHOR: "me"});
    hub.put(KIND, planted);
    let labelled = hub.patched(KIND, BINDING, &json!({"metadata": {"labels": {"a": "b"}}})).unwrap();
    hub.submit("admin", KIND, labelled).unwrap();
    hub.settle().unwrap();
    assert_reports(&hub, "not attested");
    claim(&mut hub, "admin");
    assert_eq!(keys(&hub, WORK), ["a/app-prod"]);
}

#[test]
fn trimming_the_metadata_of_a_binding_that_is_too_large_to_read_is_no_edit() {
    let mut hub = hub(&[]);
    submit(&mut hub, "ann", &stores());
    let signed = hub.get(KIND, BINDING).unwrap().clone();
    hub.patch(KIND, BINDING, &json!({"metadata": {"ownerReferences": vec![json!({}); 100_001]}})).unwrap();
    assert_eq!(hub.submit("garbage-collector", KIND, signed.clone()).unwrap().refusal, None);
    assert_eq!(hub.get(KIND, BINDING).unwrap()["metadata"]["annotations"], signed["metadata"]["annotations"]);
}

#[test]
fn no_engine_withdraws_for_an_author_who_may_not() {
    for (engine, kind) in [("ocm", WORK), ("karmada", karmada::WORK), ("single-cluster", DEPLOYMENT)] {
        let mut hub = hub(&["--karmada-kubeconfig=unread", "--karmada-allow=user:admin=*"]);
        let destination = json!({"metadata": {"name": "a", "labels": {"tier": "prod"}}});
        for place in [CLUSTER, karmada::CLUSTER, Namespace::KIND] {
            hub.put(place, destination.clone());
        }
        submit(&mut hub, "admin", &binding(engine, &[env("prod", &[])]));
        submit(&mut hub, "ann", &binding(engine, &[]));
        assert_reports(&hub, "cannot withdraw");
        hub.delete(KIND, BINDING);
        hub.advance(Duration::from_mins(2)).unwrap();
        assert_reports(&hub, "to leave the deliveries running, remove its finalizer");
        assert!(hub.list(kind).len() == 1 && !json::is_terminating(hub.list(kind)[0]), "{engine}");

        claim(&mut hub, "admin");
        hub.advance(Duration::from_mins(2)).unwrap();
        assert!(hub.list(KIND).is_empty() && hub.list(kind).into_iter().all(json::is_terminating), "{engine}");
    }
}

#[test]
fn a_copy_of_the_record_stays_where_the_author_may_not_write() {
    let mut hub = hub(&[]);
    let mut copied = stores();
    copied["spec"]["outputResourcesTo"] = json!({"name": "copy", "namespace": "other"});
    submit(&mut hub, "admin", &copied);
    submit(&mut hub, "ann", &stores());
    assert_reports(&hub, "ann may not create configmaps in namespace other");
    assert!(hub.get(CONFIG_MAP, "other/copy").is_some());
}

#[test]
fn a_deleted_service_account_writes_nothing_more_and_a_namesake_does_not_stand_in() {
    let (mut hub, account) = (hub(&[]), json!({"metadata": {"name": "ci", "namespace": "default"}}));
    hub.set_rights(|_, _, _, _| true);
    hub.put(SERVICE_ACCOUNT, account.clone());
    add_cluster(&mut hub, "a", "prod");
    submit(&mut hub, "system:serviceaccount:default:ci", &stores());
    hub.delete(SERVICE_ACCOUNT, "default/ci");
    add_cluster(&mut hub, "a", "none");
    add_cluster(&mut hub, "b", "prod");
    hub.advance(Duration::from_mins(5)).unwrap();
    hub.put(SERVICE_ACCOUNT, account);
    hub.advance(Duration::from_mins(5)).unwrap();
    assert_reports(&hub, "the ServiceAccount default/ci, was deleted");
    assert_eq!(keys(&hub, WORK), ["a/app-prod"]);
    claim(&mut hub, "system:serviceaccount:default:ci");
    assert_eq!(keys(&hub, WORK), ["b/app-prod"]);
}

#[test]
fn a_definition_of_another_namespace_is_evaluated_only_for_those_who_may_read_it() {
    let mut hub = hub(&["--cue-path=./absent"]);
    add_cluster(&mut hub, "a", "prod");
    let spec = json!({"schematic": {"cue": {"template": "output: {}"}}});
    hub.put(ComponentDefinition::KIND, json!({"metadata": {"name": "worker", "namespace": "bob"}, "spec": spec}));
    let mut borrowing = stores();
    borrowing["spec"]["appTemplate"]["metadata"]["namespace"] = json!("bob");
    submit(&mut hub, "ann", &borrowing);
    assert_reports(&hub, "ann may not get componentdefinitions in namespace bob");
    claim(&mut hub, "bob");
    assert_reports(&hub, "image variant with cue");
}

#[test]
fn a_misspelt_or_listed_secret_is_not_recorded_either() {
    let objects = json!([
        {"apiVersion": "v1", "kind": "secret", "metadata": {"name": "a"}, "stringData": {"login": "hunter2"}},
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}, "spec": {"data": {"login": "hunter2"}}},
        {"apiVersion": "v1", "kind": "SecretList", "metadata": {"name": "c"}, "items": [{"data": {"a": "hunter2"}}]},
        {"apiVersion": "a.test/v1", "kind": "Door", "metadata": {"name": "d"}, "ref": {"kind": "Secret", "name": "tls"}},
    ]);
    let mut hub = hub(&[]);
    render(&mut hub, &json!([{"name": "all", "type": "k8s-objects", "properties": {"objects": objects}}])).unwrap();
    let page = json::text(&hub.get(CONFIG_MAP, BINDING).unwrap()["data"]["prod"]);
    assert!(page.contains("name: tls") && !page.contains("hunter2"), "{page}");
}
