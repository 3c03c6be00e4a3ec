use super::*;

fn templates(argument: &str) -> Value {
    json!({"deploymentTemplate": {"spec": {"template": {"spec": {"containers": [{"args": ["-v", argument]}]}}}}})
}

fn patches(path: &str, value: &Value) -> Value {
    json!([{"operation": "add", "path": path, "value": value}])
}

fn tweaked(tweaks: &Value) -> Value {
    json!({"spec": {"workload": {"workloadTweaks": [{"pools": ["lab"], "tweaks": tweaks}]}}})
}

/// The warnings without their advice.
fn findings(kind: &'static Kind, object: &Value) -> Vec<String> {
    let warnings = WarningsFixture::new().apply(kind, "web", object);
    warnings.iter().map(|warning| warning.split_once(" is shipped as it is; ").unwrap().0.to_owned()).collect()
}

#[test]
fn what_a_patch_overwrites_in_every_pool_is_not_shipped() {
    let patches = patches("/spec/template/spec/containers/0/args/1", &json!("{{nodepool-name}}"));
    for (selector, count) in [(json!({}), 0), (Value::Null, 1)] {
        let tweaks = json!([{"nodepoolSelector": selector, "tweaks": {"patches": patches}}]);
        let workload = json!({"workloadTemplate": templates("{{nodepool-name}}"), "workloadTweaks": tweaks});
        let warnings = WarningsFixture::new().apply(SET, "web", &json!({"spec": {"workload": workload}}));
        assert_eq!(warnings.iter().filter(|warning| warning.contains("is shipped")).count(), count);
    }
}

#[test]
fn a_template_fills_in_nothing() {
    let set = json!({"spec": {"workload": {"workloadTemplate": templates("--site={{nodepool-name}}")}}});
    let path = "workloadTemplate.deploymentTemplate.spec.template.spec.containers[0].args[1]";
    let advice = "only {{nodepool-name}} in the value of a tweak's patch is filled in";
    let expected = format!("spec.workload.{path}: {{{{nodepool-name}}}} is shipped as it is; {advice}");
    assert_eq!(WarningsFixture::new().apply(SET, "web", &set), [expected]);

    let daemon = json!({"spec": {"workloadTemplate": templates("{{nodepool}}")}});
    assert_eq!(findings(DAEMON, &daemon), [format!("spec.{path}: {{{{nodepool}}}}")]);
    let static_set = json!({"spec": {"template": {"metadata": {"annotations": {"{{nodepool}}": ""}}}}});
    assert_eq!(findings(STATIC_SET, &static_set), ["spec.template.metadata.annotations: {{nodepool}}"]);
}

#[test]
fn only_the_value_of_a_patch_is_filled_in_and_only_with_the_kinds_own_placeholder() {
    let both = json!({"{{nodepool-name}}": ["{{nodepool-name}}", "{{nodepool}}"]});
    let images = json!([{"name": "web", "targetImage": "{{nodepool-name}}.example.com/web"}]);
    let set = tweaked(&json!({"containerImages": images, "patches": patches("/a/{{nodepool-name}}", &both)}));
    let expected = [
        "containerImages[0].targetImage: {{nodepool-name}}",
        "patches[0].path: {{nodepool-name}}",
        "patches[0].value.{{nodepool-name}}[1]: {{nodepool}}",
    ];
    assert_eq!(findings(SET, &set), expected.map(|rest| format!("spec.workload.workloadTweaks[0].tweaks.{rest}")));

    let items = json!([{"image": {"containerName": "web", "imageClaim": "web:{{nodepool}}"}}]);
    let entry = json!({"pools": ["*"], "items": items, "patches": patches("/a", &both["{{nodepool-name}}"])});
    assert_eq!(
        findings(OVERRIDER, &json!({"entries": [entry]})),
        ["entries[0].items[0].image.imageClaim: {{nodepool}}", "entries[0].patches[0].value[0]: {{nodepool-name}}"]
    );
}

#[test]
fn a_near_miss_is_found_and_other_programs_templates_are_left_alone() {
    let in_a_value = |text: &str| findings(SET, &tweaked(&json!({"patches": patches("/a", &json!(text))})));
    for miss in [
        "{{ nodepool-name }}",
        "{{nodepool_name}}",
        "{{.NodePoolName}}",
        "{{nodepol-name}}",
        "{{pool-name}}",
        "{{nodepool-name}",
        "{nodepool-name}",
    ] {
        let expected = format!("spec.workload.workloadTweaks[0].tweaks.patches[0].value: {miss}");
        assert_eq!(in_a_value(&format!("é{{{{nodepool-name}}}}/{miss}é")), [expected]);
    }
    for other in [
        "{{ .Values.pool }}",
        "{{ $labels.nodepool }}",
        "{{nodeport}}",
        "{{node-name}}",
        "${NODEPOOL}",
        r#"{"site":{"pool":"{{nodepool-name}}"}}"#,
        "{{{nodepool-name}}}",
        "{{}} {{ }{ {{éééééééééééééééééééé}} {",
    ] {
        assert_eq!(in_a_value(other), QUIET, "{other}");
    }
}

#[test]
fn many_placeholders_draw_few_warnings() {
    let set = tweaked(&json!({"patches": patches("/a", &json!(vec!["{{nodepool}}"; 5000]))}));
    assert_eq!(findings(SET, &set).len(), crate::MAX_WARNINGS);
}
