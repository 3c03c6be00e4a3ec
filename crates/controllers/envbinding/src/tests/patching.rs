//! How an environment's patch finds and changes components.

use super::*;

fn patched(template: &Value, env: Value) -> Value {
    let template: Vec<_> = serde_json::from_value(template.clone()).unwrap();
    json!(crate::patch::components(
        &template,
        &serde_json::from_value(env).unwrap(),
        crate::earlier_release::ReleaseRules::Current
    ))
}

#[test]
fn a_patch_merges_maps_replaces_lists_and_deletes_with_null() {
    let base =
        json!([web(&json!({"map": {"a": 1, "b": 2}, "list": [1, 2], "on": true, "n": 5, "gone": 1, "grown": "x"}))]);
    let patch = web(&json!({"map": {"b": 3}, "list": [3], "on": false, "n": 0, "gone": null, "grown": {"a": 1}}));
    let expected = json!({"map": {"a": 1, "b": 3}, "list": [3], "on": false, "n": 0, "grown": {"a": 1}});
    assert_eq!(patched(&base, env("a", &[patch]))[0]["properties"], expected);
}

#[test]
fn a_patch_adds_and_replaces_and_the_selector_then_filters() {
    let named = |name: &str, of_type: &str| json!({"name": name, "type": of_type, "properties": {}, "traits": []});
    let mut scaled = named("web", "worker");
    scaled["traits"] = json!([{"type": "scaler", "properties": {}}]);
    let mut env = env("a", &[named("new", "task"), scaled.clone(), named("db", "daemon")]);
    env["selector"] = json!({"components": ["new", "db", "web"]});
    let base = json!([named("web", "worker"), named("webhook", "worker"), named("db", "worker")]);
    assert_eq!(patched(&base, env), json!([scaled, named("db", "daemon"), named("new", "task")]));
}

fn component(name: &str, of_type: &str) -> Value {
    json!({"name": name, "type": of_type, "properties": {}, "traits": []})
}

#[test]
fn an_entry_selects_by_whole_name_by_pattern_by_type_or_not_at_all() {
    let base = json!([component("web", "webservice"), component("webhook", "worker"), component("db", "worker")]);
    for (mut entry, expected) in [
        (json!({"name": "web"}), "web"),
        (json!({"name": "web*"}), "web webhook"),
        (json!({"name": "*b"}), "web db"),
        (json!({"name": "w*o*k"}), "webhook"),
        (json!({"name": "web*b"}), ""),
        (json!({"name": "web*", "type": "worker"}), "webhook"),
        (json!({"type": "worker"}), "webhook db"),
        (json!({}), "web webhook db"),
    ] {
        entry["properties"] = json!({"marked": true});
        let result = patched(&base, env("a", std::slice::from_ref(&entry)));
        let marked = json::items(&result).iter().filter(|found| found["properties"]["marked"] == true);
        let names: Vec<_> = marked.map(|found| json::text(&found["name"])).collect();
        assert_eq!((names.join(" "), json::items(&result).len()), (expected.to_owned(), 3), "{entry}");
    }
}

#[test]
fn entries_add_up_and_a_trait_can_be_disabled() {
    let mut base = web(&json!({"image": "web:1"}));
    base["traits"] =
        json!([{"type": "sidecar"}, {"type": "scaler", "properties": {"replicas": 1}}, {"type": "sidecar"}]);
    let entries = [
        json!({"properties": {"cpu": "1"}, "traits": [{"type": "sidecar", "disable": true}]}),
        web(&json!({"image": "web:2"})),
        json!({"name": "web", "type": "worker", "traits": [{"type": "scaler", "properties": {"replicas": 3}}]}),
    ];
    let mut expected = web(&json!({"image": "web:2", "cpu": "1"}));
    expected["traits"] = json!([{"type": "scaler", "properties": {"replicas": 3}}]);
    assert_eq!(patched(&json!([base]), env("a", &entries)), json!([expected]));
}

#[test]
fn an_entry_that_selects_nothing_or_grows_too_large_is_refused() {
    let mut hub = hub(&[]);
    let mut refusal = |entries: &[Value]| {
        let refusal = hub.submit("admin", KIND, binding("ocm", &[env("a", entries)])).unwrap().refusal;
        refusal.map(|refusal| refusal.errors[0].to_string()).unwrap_or_default()
    };
    for entry in [json!({"name": "wbe"}), json!({"name": "db*", "type": "worker"}), json!({"type": "task"})] {
        assert!(refusal(&[entry]).starts_with("spec.envs[0].patch.components[0]: it selects no component"));
    }
    let mut entries: Vec<_> = (0..20).map(|index| component(&format!("job-{index}"), "task@v1")).collect();
    entries.push(json!({"name": "job-*", "properties": {"image": "x".repeat(100_000)}}));
    assert!(refusal(&entries).ends_with("it takes more than 1 MiB"));
    entries[20]["properties"]["image"] = json!("job:1");
    assert_eq!(refusal(&entries), "");
}
