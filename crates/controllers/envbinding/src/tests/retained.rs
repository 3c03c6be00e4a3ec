//! Bindings that an earlier release stored keep what it delivered.

use yurt_api::{
    keys::AUTHOR,
    kind::{DEPLOYMENT, SECRET},
};

use super::{admission::*, *};
use crate::author::SigningKey;

/// A hub where `binding` stands as the release of commit 93544d7 stored it.
fn upgraded(mut binding: Value) -> Simulator {
    let mut hub = hub(&[]);
    add_cluster(&mut hub, "a", "prod");
    let key = SigningKey::from(hub.list(SECRET)[0].clone());
    let signature = key.sign(&json!([BINDING, crate::cached::digest(&binding["spec"]), "admin", []])).unwrap();
    let annotation = json!({"user": {"username": "admin", "groups": []}, "signature": signature});
    binding["metadata"]["annotations"] = json!({AUTHOR: annotation.to_string()});
    hub.put(KIND, binding);
    hub.settle().unwrap();
    hub
}

fn stored(hub: &Simulator) -> Value {
    hub.get(KIND, BINDING).unwrap().clone()
}

fn edit(hub: &mut Simulator, change: impl FnOnce(&mut Value)) {
    let mut binding = stored(hub);
    change(&mut binding["spec"]);
    submit(hub, "admin", &binding);
}

/// Signs again, edits the template, and restores a backup. `is_kept` must hold after each.
#[track_caller]
fn assert_outlasts_upkeep(hub: &mut Simulator, is_kept: impl Fn(&Simulator) -> bool) {
    assert!(is_kept(hub), "after the upgrade: {}", status(hub));
    let claimed = hub.patched(KIND, BINDING, &json!({"metadata": {"annotations": {AUTHOR: "me"}}})).unwrap();
    assert_eq!(hub.submit("admin", KIND, claimed).unwrap().refusal, None);
    assert!(hub.settle().unwrap().iter().all(|write| write.change.to_string().ends_with("(status)")));
    edit(hub, |spec| spec["appTemplate"]["spec"]["components"][0]["properties"]["memory"] = json!("1Gi"));
    assert!(is_kept(hub), "after an edit: {}", status(hub));

    let mut backup = binding("ocm", &[]);
    backup["spec"] = stored(hub)["spec"].clone();
    backup["metadata"]["annotations"] = stored(hub)["metadata"]["annotations"].clone();
    hub.delete(KIND, BINDING);
    hub.settle().unwrap();
    assert!(hub.list(KIND).is_empty() && hub.list(WORK).is_empty());
    submit(hub, "admin", &backup);
    assert!(is_kept(hub), "after a restore: {}", status(hub));
}

fn warns(hub: &Simulator, part: &str) -> bool {
    json::text(&condition(hub, "Warning")["message"]).contains(part)
}

fn namespace(hub: &Simulator, work: &str) -> String {
    json::text(&manifests(hub, work)[0]["metadata"]["namespace"]).to_owned()
}

#[test]
fn a_namespace_selector_that_was_ignored_moves_nothing_until_it_is_itself_edited() {
    let stored_binding = with_field("envs[0].placement.namespaceSelector", &json!({"name": "shop"}));
    let mut hub = upgraded(stored_binding.clone());
    assert_outlasts_upkeep(&mut hub, |hub| namespace(hub, "a/app-prod") == "default" && warns(hub, "add it again"));
    edit(&mut hub, |spec| {
        let mut added = spec["envs"][0].clone();
        added["name"] = json!("new");
        spec["envs"].as_array_mut().unwrap().insert(0, added);
    });
    assert_eq!([namespace(&hub, "a/app-prod"), namespace(&hub, "a/app-new")], ["default", "shop"]);

    edit(&mut hub, |spec| drop(json::take(&mut spec["envs"][1], &["placement", "namespaceSelector"])));
    assert!(namespace(&hub, "a/app-prod") == "default" && !warns(&hub, "add it again"));
    submit(&mut hub, "admin", &stored_binding);
    assert_eq!(namespace(&hub, "a/app-prod"), "shop");

    let mut hub = upgraded(stored_binding);
    edit(&mut hub, |spec| spec["envs"][0]["placement"]["namespaceSelector"]["name"] = json!("store"));
    assert_eq!(namespace(&hub, "a/app-prod"), "store");
}

#[test]
fn a_binding_that_lost_its_annotation_stays_where_it_is() {
    let binding = with_field("envs[0].placement.namespaceSelector", &json!({"name": "shop"}));
    let mut current = hub(&[]);
    add_cluster(&mut current, "a", "prod");
    submit(&mut current, "admin", &binding);
    for (mut hub, expected) in [(upgraded(binding), "default"), (current, "shop")] {
        hub.patch(KIND, BINDING, &json!({"metadata": {"annotations": null}})).unwrap();
        hub.settle().unwrap();
        edit(&mut hub, |spec| spec["appTemplate"]["metadata"]["labels"] = json!({"a": "b"}));
        assert_eq!(condition(&hub, "Synced")["status"], "True");
        assert_eq!(namespace(&hub, "a/app-prod"), expected);
    }
}

#[test]
fn a_managed_cluster_called_local_keeps_its_work() {
    let placement = json!({"clusterSelector": {"name": "local"}, "namespaceSelector": {"name": "shop"}});
    let mut hub = upgraded(with_field("envs[0].placement", &placement));
    assert_outlasts_upkeep(&mut hub, |hub| {
        namespace(hub, "local/app-prod") == "default" && hub.list(DEPLOYMENT).is_empty()
    });
    edit(&mut hub, |spec| drop(json::take(&mut spec["envs"][0], &["placement", "clusterSelector"])));
    assert_eq!((keys(&hub, WORK).len(), keys(&hub, DEPLOYMENT)), (0, vec!["shop/web".to_owned()]));
}

#[test]
fn the_parts_of_a_patch_that_were_lost_restart_nothing() {
    let entries = [web(&json!({"cmd": ["lost"]})), web(&json!({"image": {"lost": true}}))];
    let mut hub = upgraded(binding("ocm", &[env("prod", &entries)]));
    assert_outlasts_upkeep(&mut hub, |hub| {
        let container = &containers(&manifests(hub, "a/app-prod")[0])[0];
        container["image"] == "web:1" && container["command"].is_null() && warns(hub, "a part of its patch")
    });
}

#[test]
fn a_stored_field_without_effect_blocks_nothing_and_is_reported() {
    for (path, value, _) in fields_without_effect() {
        let mut hub = upgraded(with_field(path, &value));
        assert_outlasts_upkeep(&mut hub, |hub| {
            namespace(hub, "a/app-prod") == "default" && warns(hub, &format!("spec.{path} has no effect"))
        });
        let mut worse = stored(&hub);
        worse["spec"]["appTemplate"]["spec"]["colour"] = json!("red");
        assert_eq!(hub.submit("admin", KIND, worse).unwrap().refusal.unwrap().errors.len(), 1);
    }
}
