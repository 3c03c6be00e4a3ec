//! KubeVela Applications as bindings.

use proptest::prelude::*;
use yurt_api::kind::DEPLOYMENT;

use super::*;
use crate::import::{self, ImportOptions, ImportedApplication, RemoteEngine};

fn application(spec: &str) -> Value {
    let mut spec: Value = serde_saphyr::from_str(spec).unwrap();
    let components =
        json!([web(&json!({"image": "web:1"})), {"name": "db", "type": "worker", "properties": {"image": "db:1"}}]);
    json::object_at(&mut spec, &[]).entry("components").or_insert(components);
    json!({"apiVersion": "core.oam.dev/v1beta1", "kind": "Application", "metadata": {"name": "shop"}, "spec": spec})
}

fn import(spec: &str) -> ImportedApplication {
    import::applications(&[application(spec)], &ImportOptions::default()).remove(0)
}

#[track_caller]
fn envs(spec: &str) -> Value {
    let import = import(spec);
    assert_eq!(import.unequal, []);
    import.binding.unwrap()["spec"]["envs"].take()
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn overriding(components: &str, entries: &str) -> String {
    format!("{{components: {components}, policies: [{{type: override, properties: {{components: {entries}}}}}]}}")
}

#[test]
fn a_topology_without_clusters_is_named_in_a_note() {
    let import = import(
        "policies: [{name: none, type: topology, properties: {clusters: []}}, {name: here, type: topology, properties: {}}]",
    );
    assert_eq!(import.notes[0], "spec.policies[0].properties.clusters is empty, so the policy delivers nowhere");
    assert_eq!(import.binding.unwrap()["spec"]["envs"].as_array().unwrap().len(), 1);
}

#[test]
fn the_steps_of_a_workflow_are_delivered_where_kubevela_delivers_them() {
    let import = import(
        "policies:
        - {name: Stores, type: topology, properties: {clusterLabelSelector: {tier: prod}, namespace: till}}
        - {name: labs, type: topology, properties: {clusters: [local, lab]}}
        - {name: next, type: override, properties: {components: [{name: web, properties: {image: 'web:2'}}]}}
        - {name: front, type: override, properties: {selector: [web]}}
        - {name: spare, type: override, properties: {selector: [db]}}
workflow:
        steps:
        - {name: test, type: deploy, properties: {policies: [labs, next, front]}}
        - {type: step-group, subSteps: [{name: prod, type: deploy, properties: {policies: [Stores]}}]}",
    );
    assert_eq!(import.unequal, []);
    assert!(import.notes[0].starts_with("spec.policies[4] is left out") && import.notes[1].contains("all at once"));
    let mut hub = hub(&[]);
    add_cluster(&mut hub, "a", "prod");
    assert_eq!(hub.submit("admin", KIND, import.binding.unwrap()).unwrap().refusal, None);
    hub.settle().unwrap();
    let summary = |objects: &[Value]| -> Vec<String> {
        let line = |object: &Value| {
            [&object["metadata"]["namespace"], &containers(object)[0]["image"]].map(json::text).join(" ")
        };
        objects.iter().map(line).collect()
    };
    assert_eq!(keys(&hub, WORK), ["a/shop-stores", "lab/shop-labs-lab"]);
    assert_eq!(summary(manifests(&hub, "a/shop-stores")), ["till web:1", "till db:1"]);
    assert_eq!(summary(manifests(&hub, "lab/shop-labs-lab")), ["default web:2"]);
    assert_eq!(summary(&hub.list(DEPLOYMENT).into_iter().cloned().collect::<Vec<_>>()), ["default web:2"]);
}

#[test]
fn without_a_workflow_the_policies_decide() {
    let env_binding = "{name: envs, type: env-binding, properties: {envs: [
        {name: test, placement: {clusterSelector: {name: local}, namespaceSelector: {name: test}}},
        {name: prod, placement: {clusterSelector: {name: a}}, patch: {components: [{properties: {cpu: '1'}}]}}]}}";
    let only_db = "{type: override, properties: {selector: [db, gone]}}";
    let everywhere = "{name: all, type: topology, properties: {clusterLabelSelector: {}}}";
    for (policies, expected) in [
        (String::new(), "[{name: local}]"),
        (
            env_binding.into(),
            "[{name: test, placement: {namespaceSelector: {name: test}}},
            {name: prod, placement: {clusterSelector: {name: a}}, patch: {components: [{properties: {cpu: '1'}}]}}]",
        ),
        (format!("{env_binding}, {only_db}"), "[{name: local, selector: {components: [db]}}]"),
        (
            format!("{everywhere}, null, {only_db}"),
            "[{name: all-local, selector: {components: [db]}},
            {name: all, selector: {components: [db]}, placement: {clusterSelector: {all: true, allowEmpty: true}}}]",
        ),
    ] {
        assert_eq!(envs(&format!("{{policies: [{policies}]}}")), yaml(expected));
    }
}

#[test]
fn the_engine_and_namespace_follow_the_options() {
    let options = ImportOptions { engine: RemoteEngine::Karmada, namespace: Some("team".into()) };
    let mut other = application("{}");
    other["metadata"]["namespace"] = json!("other");
    let remote = application("policies: [{type: topology, properties: {clusters: [a]}}]");
    let bindings = import::applications(&[application("{}"), remote, other], &options);
    let summary = |import: &ImportedApplication| match &import.binding {
        Ok(binding) => {
            let spec = &binding["spec"];
            [&spec["engine"], &binding["metadata"]["namespace"], &spec["appTemplate"]["metadata"]["namespace"]]
                .map(json::text)
                .join(" ")
        }
        Err(error) => error.path.clone(),
    };
    let summaries: Vec<_> = bindings.iter().map(summary).collect();
    assert_eq!(summaries, ["single-cluster team team", "karmada team team", "metadata.namespace"]);
}

#[test]
fn policy_and_workflow_objects_are_read_from_the_same_files() {
    let object = |kind: &str, rest: &str| yaml(&format!("{{apiVersion: core.oam.dev/v1alpha1, kind: {kind}, {rest}}}"));
    let mut objects = vec![
        application("workflow: {ref: release}"),
        object("Workflow", "metadata: {name: release}, steps: [{type: deploy, properties: {policies: [east]}}]"),
        object("Policy", "metadata: {name: east}, type: topology, properties: {clusters: [a]}"),
    ];
    let result = |objects: &[Value]| import::applications(objects, &ImportOptions::default()).remove(0).binding;
    assert_eq!(
        result(&objects).unwrap()["spec"]["envs"],
        yaml("[{name: east, placement: {clusterSelector: {name: a}}}]")
    );
    objects[2]["metadata"]["namespace"] = json!("elsewhere");
    assert!(result(&objects).unwrap_err().message.contains("no policy \"east\""));
    assert_eq!(result(&objects[..1]).unwrap_err().path, "spec.workflow.ref");
}

#[test]
fn where_kubevela_reads_a_patch_differently_its_result_is_spelt_out() {
    let patch = |spec: String| envs(&spec)[0]["patch"]["components"].take();
    let similar = "[{name: web, type: worker}, {name: webhook, type: worker}]";
    assert_eq!(
        patch(overriding(similar, "[{name: web, properties: {cpu: '1'}}, {type: task, properties: {count: 2}}]")),
        yaml(
            "[{name: web, type: worker, properties: {cpu: '1'}}, {name: webhook, type: worker, properties: {cpu: '1'}}]"
        )
    );
    assert_eq!(
        patch(overriding(similar, "[{name: '^web$', type: worker, properties: {cpu: '1'}}]")),
        yaml("[{name: web, type: worker, properties: {cpu: '1'}}]")
    );
    assert!(patch(overriding(similar, "[{name: '^web$', type: worker}]")).is_null());
    let labelled = "[{name: web, type: worker, traits: [{type: labels, properties: {a: b}}]}]";
    assert_eq!(
        patch(overriding(labelled, "[{traits: [{type: labels, properties: {a: null}}]}]"))[0]["traits"],
        yaml("[{type: labels, disable: true}, {type: labels, properties: {a: null}}]")
    );
    let pinned = "{components: [{name: note, type: raw, properties: {metadata: {namespace: own}}}],
        policies: [{type: topology, properties: {namespace: chosen}}]}";
    assert_eq!(patch(pinned.into())[0]["properties"], json!({"metadata": {"namespace": "chosen"}}));
}

#[test]
fn steps_that_deliver_to_one_place_share_an_environment() {
    let steps = "workflow: {steps: [
        {type: apply-component, properties: {component: db, cluster: a}},
        {type: apply-component, properties: {component: db}},
        {type: apply-component, properties: {component: web, cluster: a, namespace: default}}]}";
    let expected = "[{name: a, placement: {clusterSelector: {name: a}}}, {name: local, selector: {components: [db]}}]";
    assert_eq!(envs(steps), yaml(expected));
}

#[test]
fn a_config_map_of_the_applications_name_is_not_taken_by_the_record() {
    let import = import(
        "components: [{name: shop, type: k8s-objects, properties: {objects: [{apiVersion: v1, kind: ConfigMap, data: {a: b}}]}}]",
    );
    let mut hub = hub(&[]);
    hub.serve(&[kind::CONFIG_MAP]);
    assert_eq!(hub.submit("admin", KIND, import.binding.unwrap()).unwrap().refusal, None);
    hub.settle().unwrap();
    assert_eq!(keys(&hub, kind::CONFIG_MAP), ["default/shop", "default/shop-binding"]);
    assert_eq!(hub.get(kind::CONFIG_MAP, "default/shop").unwrap()["data"], json!({"a": "b"}));
}

#[test]
fn the_definitions_that_a_binding_needs_are_named() {
    let import = import("components: [{name: chart, type: helm, traits: [{type: scaler}, {type: mesh}]}]");
    assert_eq!(import.notes, ["the cluster must have ComponentDefinition helm, TraitDefinition mesh"]);
}

#[test]
fn whatever_has_no_equal_is_named_and_left_out() {
    let import = import(
        "components:
        - {name: web, type: worker, dependsOn: [old]}
        - {name: old, type: ref-objects}
policies:
        - {type: garbage-collect, properties: {keepLegacyResource: true}}
        - {name: next, type: override, properties: {components: [{name: web, externalRevision: v2, properties: {a: 1}}]}}
workflow:
        steps:
        - {type: deploy, if: always, properties: {auto: false}}
        - {type: suspend}
        - {type: deploy, properties: {policies: [next]}}",
    );
    let paths: Vec<_> = import.unequal.iter().map(|finding| &*finding.path).collect();
    let expected = [
        "spec.components[0].dependsOn",
        "spec.policies[0]",
        "spec.policies[1].properties.components[0].externalRevision",
        "spec.workflow.steps[0].properties.auto",
        "spec.workflow.steps[0].if",
        "spec.workflow.steps[1]",
        "component old",
        "spec.workflow.steps[2]",
    ];
    assert_eq!(paths, expected);
    let binding = import.binding.unwrap();
    assert_eq!(
        binding["spec"]["envs"][0]["patch"],
        yaml("components: [{name: web, type: worker, properties: {a: 1}}]")
    );
    assert_eq!(hub(&[]).submit("admin", KIND, binding).unwrap().refusal, None);
}

#[test]
fn a_mistake_is_an_error_that_names_its_field() {
    let topology = |properties: &str| format!("policies: [{{name: t, type: topology, properties: {properties}}}]");
    let many = json!((0..101).map(|index| format!("c{index}")).collect::<Vec<_>>());
    for (spec, expected) in [
        (
            topology("{cluster: [a]}"),
            "spec.policies[0].properties.cluster: there is no such field; did you mean clusters?",
        ),
        (topology("{clusters: a}"), "spec.policies[0].properties.clusters: expected a sequence"),
        (topology("{clusters: [Lab]}"), "environment t: placement.clusterSelector.name: use 1 to 63"),
        (topology("{clusters: ['']}"), "spec.policies[0].properties.clusters: a name is empty"),
        (topology("{clusters: null, namespace: a}"), "spec.policies[0].properties.clusters: it has no value"),
        (
            topology("{clusterLabelSelector: {edge: true}}"),
            "spec.policies[0].properties.clusterLabelSelector.edge: expected",
        ),
        (topology("[a]"), "spec.policies[0].properties: expected a map"),
        (topology(&format!("{{clusters: {many}}}")), "spec.policies[0]: a binding has at most 100 environments"),
        ("polices: [{type: topology}]".into(), "spec.polices: there is no such field; did you mean policies?"),
        ("policies: [{type: Topology}]".into(), "spec.policies[0].type: did you mean topology?"),
        (
            "workflow: {steps: [{type: deploy2env, properties: {env: a}}]}".into(),
            "spec.workflow.steps[0].properties.policy",
        ),
        ("workflow: {steps: [{type: notification}]}".into(), "spec: no step delivers"),
        ("components: [{name: web}]".into(), "spec.components[0]: missing field `type`"),
        ("components: [{name: web, type: a, trait: [{}]}]".into(), "spec.components[0].trait: there is no such field"),
        (overriding("[{name: web, type: a}]", "[{name: wbe}]"), "spec.components: its patch of \"wbe\" matches no"),
        (overriding("[{name: web, type: a}]", "[{name: 'a|b'}]"), "spec.policies[0].properties.components[0].name"),
    ] {
        let error = import(&spec).binding.expect_err(&spec).to_string();
        assert!(error.starts_with(expected), "{spec}: {error}");
    }
}

fn entry() -> impl Strategy<Value = Value> {
    let properties = || {
        prop::sample::select(vec![
            json!({}),
            json!({"a": 1}),
            json!({"a": {"b": 2}}),
            json!({"a": null}),
            json!({"a": {"d": null}}),
        ])
    };
    let added = (prop::sample::select(&["x", "w", "z"][..]), properties(), prop::bool::weighted(0.3)).prop_map(
        |(of_type, properties, disable)| json!({"type": of_type, "properties": properties, "disable": disable}),
    );
    let names = prop::sample::select(
        &[("", ""), ("", "b"), ("web", ""), ("w*", ""), ("hook", "a"), ("db", "a"), ("new", "b")][..],
    );
    (names, properties(), prop::collection::vec(added, 0..4)).prop_map(|((name, of_type), properties, traits)| {
        json!({"name": name, "type": of_type, "properties": properties, "traits": traits})
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_overrides_have_an_equal_patch(entries in prop::collection::vec(entry(), 0..5)) {
        let components = "[{name: web, type: a, properties: {a: {c: 3}}, traits: [{type: x}, {type: w}, {type: x, properties: {a: 0}}]},
            {name: webhook, type: a, traits: [{type: w, properties: {a: 0}}]}, {name: db, type: b}]";
        let import = import(&overriding(components, &json!(entries).to_string()));
        prop_assert!(import.binding.is_ok() && import.unequal.is_empty(), "{import:?}");
    }
}
