//! Renderings that must equal KubeVela's. The expected values are what KubeVela 1.10.9 makes of the same inputs.

use std::{fs, path::Path};

use super::{definitions::*, *};
use crate::render::{ComponentDefinition, DefinitionRevision, TraitDefinition, identity};

const POD: &str = "patch: spec: template: spec:";

fn with_traits(of_type: &str, properties: &Value, traits: &[(&str, Value)]) -> Value {
    let traits: Value = traits.iter().map(|(name, given)| json!({"type": name, "properties": given})).collect();
    json!({"name": "web", "type": of_type, "properties": properties, "traits": traits})
}

/// Applies a trait with this template to a worker that has a sidecar.
fn apply(hub: &mut Simulator, template: &str) -> Result<Vec<Value>, String> {
    define::<TraitDefinition>(hub, "default/own", template);
    let properties = json!({"image": "i", "cpu": "1", "memory": "1Gi", "env": [{"name": "A", "value": "1"}]});
    let traits = [("sidecar", json!({"name": "log", "image": "l"})), ("own", json!({}))];
    render(hub, &json!([with_traits("worker", &properties, &traits)]))
}

#[test]
fn a_patch_gives_kubevelas_containers() {
    let mut hub = with_cue("60s");
    let key = "// +patchKey=name\n";
    let retain = "// +patchStrategy=retainKeys\n";
    for (patch, place, expected) in [
        (
            format!("{key}containers: [{{tty: true}}, {{stdin: true}}]"),
            "/1",
            json!({"name": "log", "image": "l", "stdin": true}),
        ),
        (format!("{key}containers: [{{name: \"web\", env: [{{name: \"B\"}}]}}]"), "/0/env/1", json!({"name": "B"})),
        (
            format!("{key}{retain}containers: [{{name: \"web\", image: \"j\"}}]"),
            "/0",
            json!({"name": "web", "image": "j"}),
        ),
        (
            format!("containers: [{{\n{retain}resources: limits: {{cpu: \"2\"}}\n}}, ...]"),
            "/0/resources/limits",
            json!({"cpu": "2"}),
        ),
        (
            format!("let c = {{resources: {{\n{retain}limits: {{cpu: 2}}\n}}}}\n{key}containers: [c, ...]"),
            "/0/resources/limits",
            json!({"cpu": 2}),
        ),
        (
            "containers: [{\n// +patchStrategy=replace\nresources: {limits: gpu: 1}\n}, ...]".into(),
            "/0/resources/limits/cpu",
            json!("1"),
        ),
        ("containers: [...{tty: true}]".into(), "/1/tty", json!(true)),
        ("containers: [{stdin: true}, ...{tty: true}]".into(), "/0/tty", Value::Null),
    ] {
        let objects = apply(&mut hub, &format!("{POD} {{\n{patch}\n}}")).unwrap_or_else(|why| panic!("{patch}: {why}"));
        let both = containers(&objects[0]);
        assert_eq!((json::items(both).len(), both.pointer(place).unwrap_or(&Value::Null)), (2, &expected), "{patch}");
    }
    let replace = r#"patch: operations: [{op: "replace", path: "/spec/replicas", value: 3}]"#;
    assert_eq!(apply(&mut hub, &format!("// +patchStrategy=jsonPatch\n{replace}")).unwrap()[0]["spec"]["replicas"], 3);
}

#[test]
fn a_patch_that_would_lose_an_item_or_add_one_without_a_name_is_refused() {
    let mut hub = with_cue("60s");
    for (list, complaint) in [
        (r#"[{tty: true}, {name: "log"}]"#, "containers: item 0 has no name"),
        (r#"[{name: "log", tty: true}, {name: "log", stdin: true}]"#, "item 1 has the name of an earlier one"),
        ("[...{tty: true}], containers: [{name: \"log\"}]", "both as [...{}] and with items"),
        ("[{}, {}, {tty: true}]", "without a name to the pod's containers"),
    ] {
        let message = apply(&mut hub, &format!("{POD} {{\n// +patchKey=name\ncontainers: {list}\n}}")).unwrap_err();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn lists_are_added_and_other_sums_stay_sums() {
    let template = r#"
        a: ["x"], b: *["y"] | [], n: 1, s: "s", open: [...string]
        output: {apiVersion: "v1", kind: "ConfigMap", data: {
            literal: [for item in a {item}] + open + // and then
                ["z"]
            named: a + b + a
            nested: [for item in a + b {item + s}] + [len(a + b)]
            scalars: [s + s, n + n*2, n - n + n, s + "+" + s, 1.5 + n, [1, 2][0] + n]
        }}"#;
    let mut hub = with_cue("60s");
    define::<ComponentDefinition>(&mut hub, "default/sums", template);
    let expected = json!({
        "literal": ["x", "z"],
        "named": ["x", "y", "x"],
        "nested": ["xs", "ys", 2],
        "scalars": ["ss", 3, 1, "s+s", 2.5, 2],
    });
    assert_eq!(render(&mut hub, &of_type("sums", &json!({}))).unwrap()[0]["data"], expected);
}

#[test]
fn an_absent_parameter_makes_no_output_and_a_wrong_one_is_refused() {
    let template = r#"
        parameter: {maps?: [...string], secrets?: [...string], on?: bool, cpu?: string, size?: *"S" | =~"^X+L$"}
        output: {apiVersion: "v1", kind: "Pod", if parameter.cpu != _|_ {cpu: parameter.cpu}}
        outputs: {
            for name_ in parameter.maps {(name_): {apiVersion: "v1", kind: "ConfigMap", metadata: name: name_}}
            for name_ in parameter.secrets {(name_): {apiVersion: "v1", kind: "Secret", metadata: name: name_}}
            if parameter.on {never: {}}
        }"#;
    let mut hub = with_cue("60s");
    define::<ComponentDefinition>(&mut hub, "default/own", template);
    let objects = render(&mut hub, &of_type("own", &json!({"maps": ["a"], "cpu": 0.5}))).unwrap();
    assert_eq!(objects.iter().map(identity).collect::<Vec<_>>(), ["Pod default/web", "ConfigMap default/a"]);
    assert_eq!(objects[0]["cpu"], "0.5");
    let message = render(&mut hub, &of_type("own", &json!({"secrets": "a", "cpu": 1}))).unwrap_err();
    assert!(message.contains("parameter.secrets: conflicting values"), "{message}");
    let message = render(&mut hub, &of_type("own", &json!({"size": "huge"}))).unwrap_err();
    assert!(message.contains("parameter.size: invalid value") && message.contains("^X+L$"), "{message}");
}

#[test]
fn objects_get_kubevelas_names() {
    let mut hub = with_cue("60s");
    let task = render(&mut hub, &of_type("task", &json!({"image": "i"}))).unwrap();
    assert_eq!(identity(&task[0]), "Job.batch default/app-web");
    assert_eq!(task[0]["metadata"]["labels"]["app.oam.dev/namespace"], "default");

    let unnamed = r#"
        outputs: a: {apiVersion: "v1", kind: "ConfigMap", data: {a: "é x"},
            x: [1, 0.5, 1e21, 12345678.5, 0.00001, null, true, [], {}, 2.0]}
        outputs: B: {apiVersion: "v1", kind: "ConfigMap", metadata: labels: k: "v"}"#;
    define::<TraitDefinition>(&mut hub, "default/x-unnamed", unnamed);
    define::<ComponentDefinition>(&mut hub, "default/own", &format!("{}\noutput: metadata: name: \"own\"", note("1")));
    let objects = render(&mut hub, &json!([with_traits("own", &json!({}), &[("x-unnamed", json!({}))])])).unwrap();
    let names: Vec<_> = objects.iter().map(|object| json::text(&object["metadata"]["name"])).collect();
    assert_eq!([&objects[1]["x"][1], &objects[1]["x"][9]], [&json!(0.5), &json!(2)]);
    assert_eq!(names, ["own", "web-x-unnamed-77f9f76468", "web-x-unnamed-6fc4b6f5d4"]);
}

#[test]
fn two_services_of_one_name_become_one_unless_they_disagree() {
    let mut hub = hub(&[]);
    let mut expose = |ports: Value| {
        let properties = json!({"image": "i", "exposeType": "NodePort", "ports": ports});
        render(&mut hub, &json!([with_traits("webservice", &properties, &[("gateway", json!({"http": {"/": 80}}))])]))
    };
    let objects =
        expose(json!([{"port": 80, "expose": true, "nodePort": 30080}, {"port": 90, "expose": true}])).unwrap();
    assert_eq!(objects.iter().map(|object| &object["kind"]).collect::<Vec<_>>(), ["Deployment", "Service", "Ingress"]);
    let ports = json!([
        {"name": "port-80", "port": 80, "targetPort": 80, "nodePort": 30080},
        {"name": "port-90", "port": 90, "targetPort": 90, "protocol": "TCP"},
    ]);
    assert_eq!([&objects[1]["spec"]["type"], &objects[1]["spec"]["ports"]], [&json!("NodePort"), &ports]);
    let message = expose(json!([{"port": 80, "containerPort": 8080, "expose": true}])).unwrap_err();
    assert!(message.contains("Service default/web is made twice, and the two disagree on port 80"), "{message}");
}

#[test]
fn components_may_share_an_object_only_if_they_agree_on_it() {
    let map = |name: &str, text: &str| {
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "data": {"a": text}});
        json!({"name": name, "type": "raw", "properties": object})
    };
    let mut hub = hub(&[]);
    assert_eq!(render(&mut hub, &json!([map("a.ConfigMap.m", "1"), map("b", "1")])).unwrap().len(), 1);
    assert!(render(&mut hub, &json!([map("a", "1"), map("b", "2")])).unwrap_err().contains("made twice"));
}

#[test]
fn an_amount_may_have_an_exponent() {
    for memory in [json!("129e6"), json!(129_000_000)] {
        let traits = [("resource", json!({"limits": {"memory": memory}}))];
        let component = with_traits("worker", &json!({"image": "i", "memory": memory}), &traits);
        let objects = render(&mut hub(&[]), &json!([component])).unwrap();
        for bound in ["requests", "limits"] {
            assert_eq!(json::text(&containers(&objects[0])[0]["resources"][bound]["memory"]).parse(), Ok(129e6));
        }
    }
}

#[test]
fn a_type_with_a_revision_never_gets_another() {
    let mut hub = with_cue("60s");
    let text = |hub: &mut Simulator, name: &str| {
        render(hub, &of_type(name, &json!({}))).map(|objects| objects[0]["data"]["text"].clone())
    };
    let built_in = render(&mut hub, &of_type("webservice@v1", &json!({"image": "i"}))).unwrap();
    assert_eq!(built_in[0]["metadata"]["labels"]["workload.oam.dev/type"], "webservice-v1");
    assert!(text(&mut hub, "webservice@v2").unwrap_err().contains("no DefinitionRevision webservice-v2"));

    define::<ComponentDefinition>(&mut hub, "vela-system/note", &note("1"));
    assert_eq!(text(&mut hub, "note@v1"), Ok(json!(1)));
    let source = |text: &str| json!({"spec": {"schematic": {"cue": {"template": note(text)}}}});
    hub.patch(ComponentDefinition::KIND, "vela-system/note", &source("2")).unwrap();
    hub.settle().unwrap();
    assert_reports(&hub, "no DefinitionRevision note-v1");

    for (name, text) in [("note-v1", "1"), ("note-v2.9.0", "29"), ("note-v2.10.0", "210"), ("note-v20", "20")] {
        let metadata = json!({"name": name, "namespace": "vela-system"});
        hub.put(DefinitionRevision::KIND, json!({"metadata": metadata, "spec": {"componentDefinition": source(text)}}));
    }
    hub.settle().unwrap();
    assert_eq!(condition(&hub, "Synced")["status"], "True");
    assert_eq!([text(&mut hub, "note@v1"), text(&mut hub, "note")], [Ok(json!(1)), Ok(json!(2))]);
    assert!(text(&mut hub, "note@v2").is_err());
    let mut following = hub.get(KIND, BINDING).unwrap().clone();
    following["spec"]["appTemplate"]["metadata"]["annotations"] = json!({"app.oam.dev/autoUpdate": "true"});
    submit(&mut hub, "admin", &following);
    assert_eq!(manifests(&hub, "a/app-prod")[0]["data"]["text"], 210);
}

/// An object without what an API server ignores, and with the JSON in its annotations read.
fn essence(object: &Value) -> Value {
    let mut object = object.clone();
    json::take(&mut object, &["status"]);
    let metadata = json::object_at(&mut object, &["metadata"]);
    metadata.retain(|field, value| ["name", "labels", "annotations"].contains(&field.as_str()) && *value != json!({}));
    for value in
        metadata.get_mut("annotations").and_then(Value::as_object_mut).into_iter().flat_map(|all| all.values_mut())
    {
        *value = serde_json::from_str(json::text(value)).unwrap_or_else(|_| value.clone());
    }
    object
}

/// Of two objects with one name KubeVela leaves the later, and we add the earlier's ports to it.
fn differences(ours: &[Value], theirs: &[Value]) -> Vec<String> {
    let same_name = |a: &Value, b: &Value| {
        let namespaces = [a, b].map(|object| &object["metadata"]["namespace"]);
        a["kind"] == b["kind"]
            && a["metadata"]["name"] == b["metadata"]["name"]
            && (namespaces[0].is_null() || namespaces[0] == namespaces[1])
    };
    let differs = |object: &&Value| {
        let twins: Vec<&Value> = theirs.iter().filter(|other| same_name(object, other)).collect();
        let [mut ours, mut last] = [*object, twins.last().copied().unwrap_or(&Value::Null)].map(essence);
        if twins.len() > 1 && object["kind"] == "Service" {
            let numbers = |services: &[&Value]| -> std::collections::BTreeSet<String> {
                let ports = services.iter().flat_map(|service| json::items(&service["spec"]["ports"]));
                ports.map(|port| format!("{}:{}", port["port"], port["targetPort"])).collect()
            };
            [ours["spec"]["ports"], last["spec"]["ports"]] = [json!(numbers(&[object])), json!(numbers(&twins))];
        }
        ours != last
    };
    let missing = theirs.iter().filter(|other| !ours.iter().any(|object| same_name(object, other)));
    ours.iter().filter(differs).chain(missing).map(identity).collect()
}

fn read_all(folder: &Path) -> Vec<(String, Value)> {
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let read = |path: &Path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    files.map(|path| (path.display().to_string(), read(&path))).collect()
}

/// The folder has JSON files: KubeVela's stock definitions in `definitions`, and in `applications` for each
/// Application that KubeVela renders `{"application": …, "objects": […]}`.
#[test]
#[ignore = "needs YURT_UPSTREAM_KUBEVELA_RENDERINGS"]
fn real_applications_render_as_in_kubevela() {
    let folder = yurt_testbed::needed("YURT_UPSTREAM_KUBEVELA_RENDERINGS");
    let mut hub = with_cue("60s");
    add_cluster(&mut hub, "a", "prod");
    for (_, definition) in read_all(&folder.join("definitions")) {
        let is_trait = definition["kind"] == "TraitDefinition";
        hub.put(if is_trait { TraitDefinition::KIND } else { ComponentDefinition::KIND }, definition);
    }
    let (cases, mut refused, mut different) = (read_all(&folder.join("applications")), Vec::new(), Vec::new());
    for (file, case) in &cases {
        let mut binding = binding("ocm", &[env("prod", &[])]);
        binding["spec"]["appTemplate"] = case["application"].clone();
        let refusal = hub.submit("admin", KIND, binding).unwrap().refusal.map(|why| format!("{why:?}"));
        hub.settle().unwrap();
        if let Some(why) = refusal.or_else(|| status(&hub)["environments"][0]["message"].as_str().map(str::to_owned)) {
            refused.push(format!("{file}: {why}"));
        } else {
            let objects = differences(manifests(&hub, &keys(&hub, WORK)[0]), json::items(&case["objects"]));
            different.extend(objects.into_iter().map(|object| format!("{file}: {object}")));
        }
        hub.delete(KIND, BINDING);
        hub.settle().unwrap();
    }
    println!("{} of {} render; the rest: {refused:#?}", cases.len() - refused.len(), cases.len());
    assert_eq!(different, [""; 0]);
    assert!(refused.len() * 20 <= cases.len() && !cases.is_empty());
}
