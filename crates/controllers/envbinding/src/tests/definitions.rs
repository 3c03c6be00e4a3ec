use yurt_testbed::programs;

use super::*;
use crate::render::{ComponentDefinition, TraitDefinition};

pub(super) fn with_cue(timeout: &str) -> Simulator {
    let cue = programs::conda("cue", &["cue=0.16"], &["cue"]).unwrap().join("cue");
    hub(&["--cue-path", cue.to_str().unwrap(), "--cue-timeout", timeout])
}

pub(super) fn define<R: Record>(hub: &mut Simulator, key: &str, template: &str) {
    let (namespace, name) = key.split_once('/').unwrap();
    let spec = json!({"schematic": {"cue": {"template": template}}});
    hub.put(R::KIND, json!({"metadata": {"name": name, "namespace": namespace}, "spec": spec}));
}

pub(super) fn note(text: &str) -> String {
    format!(r#"output: {{apiVersion: "v1", kind: "ConfigMap", data: text: {text}}}"#)
}

pub(super) fn of_type(name: &str, properties: &Value) -> Value {
    json!([{"name": "web", "type": name, "properties": properties}])
}

#[test]
fn the_nearer_definition_wins_and_an_edit_renders_again() {
    let mut hub = with_cue("60s");
    define::<ComponentDefinition>(&mut hub, "vela-system/note", &note(r#""far""#));
    define::<ComponentDefinition>(&mut hub, "default/note", &note("parameter.text"));
    let text = r#"\(context.name) " }"#;
    assert_eq!(render(&mut hub, &of_type("note", &json!({"text": text}))).unwrap()[0]["data"]["text"], text);
    let edited =
        format!("import \"strings\"\n{}", note(r#"strings.ToUpper("\(context.appName) on \(context.cluster)")"#));
    define::<ComponentDefinition>(&mut hub, "default/note", &edited);
    hub.settle().unwrap();
    assert_eq!(manifests(&hub, "a/app-prod")[0]["data"]["text"], "APP ON A");
}

#[test]
fn a_traits_comments_choose_how_it_patches() {
    let mut hub = with_cue("60s");
    let mut apply = |template: &str| {
        define::<TraitDefinition>(&mut hub, "default/own", template);
        let mut component = web(&json!({"image": "i"}));
        component["traits"] = json!([{"type": "own", "properties": {"name": "log"}}]);
        render(&mut hub, &json!([component])).map(|objects| containers(&objects[0]).clone())
    };
    let inner = |hint: &str, list: &str| format!("patch: spec: template: spec: {{\n// {hint}\ncontainers: {list}\n}}");
    let (first, log) = (json!({"name": "web", "image": "i"}), json!({"name": "log"}));
    assert_eq!(apply(&inner("+patchKey=name", "[parameter]")), Ok(json!([first, log])));
    assert_eq!(apply(&inner("+patchStrategy=replace", "[parameter]")), Ok(json!([log])));
    assert!(apply(&inner("", "[parameter]")).unwrap_err().contains("containers.name conflicts"));
    let retag =
        inner("+patchKey=name", r#"[{name: context.output.spec.template.spec.containers[0].name, image: "j"}]"#);
    assert_eq!(apply(&format!("// +patchStrategy=retainKeys\n{retag}")), Ok(json!([{"name": "web", "image": "j"}])));
    assert_eq!(apply(&format!("// +patchStrategy=jsonMergePatch\n{}", inner("", "null"))), Ok(Value::Null));
    let removal = r#"patch: operations: [{op: "remove", path: "/spec/template/spec/containers/0"}]"#;
    assert_eq!(apply(&format!("// +patchStrategy=jsonPatch\n{removal}")), Ok(json!([])));
}

#[test]
fn a_template_that_reaches_out_or_runs_wild_fails_alone() {
    let endless = "import \"list\"\nlet r = list.Range(0, 2000, 1)\noutput: n: len([for a in r for b in r for c in r if a < 0 {1}])";
    let greedy = "import \"strings\"\noutput: a: strings.Repeat(strings.Repeat(\"x\", 100000), 100000)";
    let binding_of_rights = r#"output: {apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRoleBinding"}"#;
    for (timeout, template, complaint) in [
        ("60s", "@extern(embed)\npackage a\noutput: _ @embed(file=a.json)", "may not use @extern"),
        ("60s", "import (\n\"list\"\nx \"example.test/module\"\n)", "may not import \"example.test/module\""),
        ("60s", "import \"tool/exec\"", "may not import"),
        ("60s", binding_of_rights, "only a definition in vela-system may grant rights"),
        ("60s", "errs: [\"no\"]", "component wild: no"),
        ("60s", greedy, "needs more than 512 MiB"),
        ("300ms", endless, "ran for more than"),
    ] {
        let mut hub = with_cue(timeout);
        add_cluster(&mut hub, "a", "prod");
        add_cluster(&mut hub, "t", "test");
        define::<ComponentDefinition>(&mut hub, "default/wild", template);
        submit(
            &mut hub,
            "admin",
            &binding("ocm", &[env("test", &[json!({"name": "wild", "type": "wild"})]), env("prod", &[])]),
        );
        assert_reports(&hub, complaint);
        assert_eq!(keys(&hub, WORK), ["a/app-prod"]);
    }
}

#[test]
fn a_rejected_stock_definition_falls_back_but_a_rejected_parameter_does_not() {
    let mut hub = with_cue("60s");
    let worker = of_type("worker", &json!({"image": "hunter2"}));
    define::<ComponentDefinition>(&mut hub, "vela-system/worker", &note("1 & 2"));
    assert_eq!(render(&mut hub, &worker).unwrap()[0]["kind"], "Deployment");
    assert!(json::text(&condition(&hub, "Warning")["message"]).contains("the built-in worker stands in"));
    let strict = format!("parameter: image: =~\"^ours/\"\n{}", note("parameter.image"));
    define::<ComponentDefinition>(&mut hub, "vela-system/worker", &strict);
    let message = render(&mut hub, &worker).unwrap_err();
    assert!(message.contains("parameter.image") && !message.contains("hunter2"), "{message}");
}

#[test]
fn no_complaint_of_a_template_quotes_a_value() {
    let mut hub = with_cue("60s");
    let properties = json!({"word": "hunter2", "pin": 471_147, "lines": "hunter2\nhunter2\n"});
    for (template, cause) in [
        ("parameter: pin: string\noutput: a: parameter.pin", "parameter.pin: conflicting values"),
        ("parameter: lines: int\noutput: a: parameter.lines", "parameter.lines: conflicting values"),
        ("output: a: int & \"x\\(parameter.word)x\"", "output.a: conflicting values"),
        ("output: a: int & 'x\\(parameter.word)x'", "output.a: conflicting values"),
        ("output: a: int & \"hunter2-in-the-template\"", "output.a: conflicting values"),
        ("errs: [\"\\(parameter.word) is too short\"]", "(hidden) is too short"),
        ("output: a: missing", "reference \"missing\" not found"),
    ] {
        define::<ComponentDefinition>(&mut hub, "default/own", template);
        let message = render(&mut hub, &of_type("own", &properties)).unwrap_err();
        assert!(message.contains(cause) && !message.contains("hunter2") && !message.contains("471147"), "{message}");
    }
}

#[test]
fn without_cue_the_condition_says_what_is_missing() {
    let mut hub = hub(&["--cue-path=./absent"]);
    define::<ComponentDefinition>(&mut hub, "default/note", &note("1"));
    assert!(render(&mut hub, &of_type("note", &json!({}))).unwrap_err().contains("image variant with cue"));
    assert!(render(&mut hub, &of_type("worker", &json!({"image": "i"}))).is_ok());
}
