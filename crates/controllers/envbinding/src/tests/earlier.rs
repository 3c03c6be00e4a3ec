//! Bindings that an earlier release has rendered.

use yurt_api::{Key, keys::ENV_BINDING_RECORD};

use super::{definitions::*, *};
use crate::{
    engine::karmada,
    ownership,
    render::{ComponentDefinition, TraitDefinition},
};

const JOB: &Kind = &Kind::namespaced("batch", "v1", "Job", "jobs");

/// Leaves the record that an earlier release would have.
fn upgraded(mut hub: Simulator) -> Simulator {
    let mut record = json!({"metadata": {"name": "shop", "namespace": "default"}, "data": {"prod": "{}"}});
    ownership::set_owner(&mut record, ENV_BINDING_RECORD, &Key::new("default", "shop"));
    hub.put(kind::CONFIG_MAP, record);
    hub
}

fn tasks(engine: &str, names: &[&str]) -> Value {
    let mut binding = binding(engine, &[env("prod", &[])]);
    let task = |name| json!({"name": name, "type": "task", "properties": {"image": "i"}});
    binding["spec"]["appTemplate"]["spec"]["components"] = names.iter().map(task).collect();
    binding
}

fn jobs(hub: &Simulator) -> Vec<&str> {
    let works = hub.list(WORK).into_iter().chain(hub.list(karmada::WORK));
    let held = works.flat_map(|work| json::items(&work["spec"]["workload"]["manifests"]));
    let mut names: Vec<_> = held.chain(hub.list(JOB)).map(|job| json::text(&job["metadata"]["name"])).collect();
    names.sort_unstable();
    names
}

#[test]
fn with_every_engine_a_component_keeps_its_name_until_it_is_removed() {
    for engine in ["ocm", "karmada", "single-cluster"] {
        let mut hub = upgraded(hub(&["--karmada-kubeconfig=unread", "--karmada-allow=user:admin=*"]));
        hub.serve(&[JOB]);
        add_cluster(&mut hub, "a", "prod");
        let place = json!({"metadata": {"name": "a", "labels": {"tier": "prod"}}});
        hub.put(karmada::CLUSTER, place.clone());
        hub.put(kind::NAMESPACE, place);
        let mut deliver = |names: &[&str]| {
            submit(&mut hub, "admin", &tasks(engine, names));
            hub.advance(std::time::Duration::from_mins(2)).unwrap();
            (jobs(&hub).join(" "), status(&hub)["earlierRendering"].clone())
        };
        assert_eq!(deliver(&["old"]), ("old".into(), json!(["old"])), "{engine}");
        assert_eq!(deliver(&["old", "new"]), ("app-new old".into(), json!(["old"])), "{engine}");
        assert_eq!(deliver(&["new"]).1, json!([]), "{engine}");
    }
}

#[test]
fn the_status_or_the_record_alone_keeps_the_names() {
    let mut hub = upgraded(hub(&[]));
    add_cluster(&mut hub, "a", "prod");
    submit(&mut hub, "admin", &tasks("ocm", &["old"]));
    submit(&mut hub, "admin", &tasks("ocm", &["old", "new"]));
    hub.delete(kind::CONFIG_MAP, BINDING);
    hub.settle().unwrap();
    hub.patch(KIND, BINDING, &json!({"status": null})).unwrap();
    submit(&mut hub, "admin", &tasks("ocm", &["new", "old"]));
    assert_eq!((jobs(&hub), &status(&hub)["earlierRendering"]), (vec!["app-new", "old"], &json!(["old"])));
}

#[test]
fn a_failed_edit_and_its_revert_rename_nothing() {
    let mut hub = upgraded(hub(&[]));
    add_cluster(&mut hub, "a", "prod");
    for _ in 0..2 {
        assert!(render(&mut hub, &of_type("misspelt", &json!({}))).is_err());
        submit(&mut hub, "admin", &tasks("ocm", &["old"]));
        assert_eq!(jobs(&hub), ["old"]);
    }
}

#[test]
fn a_trait_keeps_its_effect_until_it_is_added_again_unless_that_could_not_run() {
    let mut hub = upgraded(with_cue("60s"));
    define::<TraitDefinition>(&mut hub, "default/all", "patch: spec: template: spec: containers: [...{tty: true}]");
    let keyless = "patch: spec: template: spec: {\n// +patchKey=name\ncontainers: [{stdin: true}]\n}";
    define::<TraitDefinition>(&mut hub, "default/first", keyless);
    let mut deliver = |traits: &[&str]| {
        let mut component = web(&json!({"image": "i"}));
        component["traits"] = traits.iter().map(|name| json!({"type": name})).collect();
        let objects = render(&mut hub, &json!([component])).unwrap();
        (containers(&objects[0]).clone(), json::text(&condition(&hub, "Warning")["message"]).to_owned())
    };
    let (kept, warning) = deliver(&["all", "first"]);
    assert_eq!(kept, json!([{"name": "web", "image": "i", "stdin": true}]));
    assert!(
        warning.starts_with("trait all of component web keeps the effect") && !warning.contains("first"),
        "{warning}"
    );
    deliver(&[]);
    assert_eq!(deliver(&["all"]), (json!([{"name": "web", "image": "i", "tty": true}]), String::new()));
}

#[test]
fn a_built_in_type_that_stood_in_goes_on_doing_so() {
    let mut hub = upgraded(with_cue("60s"));
    define::<ComponentDefinition>(&mut hub, "vela-system/worker", &note("[1] + [2]"));
    let objects = render(&mut hub, &of_type("worker", &json!({"image": "i"}))).unwrap();
    assert_eq!(objects[0]["kind"], "Deployment");
    assert!(objects[0]["metadata"]["labels"]["app.oam.dev/namespace"].is_null());
}
