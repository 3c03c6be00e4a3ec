use std::process::Command;

use yurt_testbed::{Process, documents, free_port, items, repository, scratch_dir};

use super::*;

const WORKER_WITH_A_POD: &str = r#"
let container = {name: context.name, image: parameter.image, command: parameter.cmd}
output: {
    apiVersion: "apps/v1"
    kind: "Deployment"
    spec: selector: matchLabels: "app.oam.dev/component": context.name
    spec: template: metadata: labels: {"app.oam.dev/component": context.name, "app.oam.dev/name": context.appName}
    spec: template: spec: containers: [container]
}
outputs: ingress: {apiVersion: "v1", kind: "Pod", metadata: name: "test", spec: containers: [container]}
parameter: {image: string, cmd: [...string]}
"#;

fn sample(name: &str) -> Value {
    documents(&shared(&format!("samples/envbinding/{name}.yaml"))).remove(0)
}

pub(super) fn works(cluster: &Cluster, namespace: &str) -> Resource {
    cluster.api("work.open-cluster-management.io/v1", "manifestworks").within(namespace)
}

pub(super) fn clusters(cluster: &Cluster) -> Resource {
    cluster.api("cluster.open-cluster-management.io/v1", "managedclusters")
}

pub(super) fn hub() -> (Cluster, Manager) {
    let hub = Cluster::private().start();
    for crd in ["managedclusters.cluster", "placements.cluster", "placementdecisions.cluster", "manifestworks.work"] {
        hub.apply_yaml(&shared(&format!("ocm/{crd}.open-cluster-management.io.yaml")));
    }
    hub.apply_yaml(&shared("kubevela/core.oam.dev_componentdefinitions.yaml"));
    let manager = start(&hub, &[]);
    (hub, manager)
}

pub(super) fn join(hub: &Cluster, name: &str, labels: &Value) {
    add_namespace(hub, name, &json!({}));
    clusters(hub).create(json!({"kind": "ManagedCluster", "metadata": {"name": name, "labels": labels}, "spec": {"hubAcceptsClient": true}}));
    clusters(hub).patch_status(name, json!({"conditions": [fact("ManagedClusterConditionAvailable")]}));
}

pub(super) fn fact(name: &str) -> Value {
    let time = yurt_testbed::now();
    json!({"type": name, "status": "True", "reason": "Test", "message": "", "observedGeneration": 1, "lastTransitionTime": time})
}

/// Takes out, and so insists on, exactly what we add to the first form's work.
fn without_additions(mut work: Value) -> Value {
    let remove =
        |holder: &mut Value, key: &str| assert!(holder.as_object_mut().unwrap().remove(key).is_some(), "{key}");
    remove(&mut work["spec"], "manifestConfigs");
    remove(&mut work["metadata"]["labels"], "fleet.yurtmanager.io/envbinding");
    remove(&mut work["metadata"]["annotations"], "fleet.yurtmanager.io/envbinding");
    remove(&mut work["metadata"]["annotations"], "fleet.yurtmanager.io/env");
    let servers = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"];
    work["metadata"]
        .as_object_mut()
        .unwrap()
        .retain(|key, value| !servers.contains(&key.as_str()) && *value != json!({}));
    let manifests = work["spec"]["workload"]["manifests"].as_array_mut().unwrap();
    remove(&mut manifests[0]["spec"]["template"]["metadata"]["labels"], "app.oam.dev/name");
    for manifest in manifests {
        remove(&mut manifest["metadata"]["labels"], "app.oam.dev/resourceType");
        remove(&mut manifest["metadata"]["labels"], "app.oam.dev/namespace");
    }
    work
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn the_published_example_gives_the_published_works() {
    let (hub, mut manager) = hub();
    add_namespace(&hub, "kind-cluster1", &json!({}));
    hub.create(sample("managedcluster"));
    hub.apply(&sample("envbinding"));
    let (works, records) = (works(&hub, "kind-cluster1"), hub.api("v1", "configmaps").within("default"));
    let assert_gives = |expected: &str, objects: usize| {
        let has_all = |work: &Value| items(&work["spec"]["workload"]["manifests"]).len() == objects;
        assert_eq!(without_additions(works.wait_for("test-app-env1", has_all)), sample(expected));
        let page = |record: &Value| documents(text(&record["data"]["env1"])).pop().unwrap_or_default();
        let record = records.wait_for("test-env", |record| has_all(&page(record)));
        assert_eq!(without_additions(page(&record)), sample(expected));
        assert_eq!(record["metadata"]["ownerReferences"][0]["blockOwnerDeletion"], true);
        wait_synced(&hub, "test-env");
    };
    assert_gives("expected-manifestwork", 1);
    let spec = json!({"workload": {"type": "any"}, "schematic": {"cue": {"template": WORKER_WITH_A_POD}}});
    hub.api("core.oam.dev/v1beta1", "componentdefinitions")
        .within("default")
        .create(json!({"kind": "ComponentDefinition", "metadata": {"name": "worker"}, "spec": spec}));
    assert_gives("published-manifestwork", 2);
    manager.assert_restart_writes_nothing(&hub, has_rendered);

    bindings(&hub).delete("test-env");
    bindings(&hub).wait_gone("test-env");
    assert!(works.names().is_empty() && records.get("test-env").is_null());
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn works_follow_labels_placements_and_the_authors_rights() {
    let (hub, _manager) = hub();
    for name in ["first", "second"] {
        join(&hub, name, &json!({"purpose": "test"}));
    }
    bindings(&ann(&hub, "first", &["manifestworks"])).create(sample("envbinding"));
    wait_complaint(&hub, "test-env", "ann may not create manifestworks in namespace second");
    works(&hub, "first").wait_for("test-app-env1", Value::is_object);
    let values = json!([{"name": "ReadyReplicas", "fieldValue": {"type": "Integer", "integer": 1}}]);
    let report = json!({"resourceMeta": {"ordinal": 0}, "conditions": [], "statusFeedback": {"values": values}});
    let status = json!({"conditions": [fact("Applied"), fact("Available")], "resourceStatus": {"manifests": [report]}});
    works(&hub, "first").patch_status("test-app-env1", status);
    clusters(&hub).patch("second", json!({"metadata": {"labels": null}}));
    bindings(&hub).wait_for("test-env", |binding| condition(binding, "Ready")["status"] == "True");
    assert!(works(&hub, "second").names().is_empty());

    let placed = |plural| hub.api("cluster.open-cluster-management.io/v1beta1", plural).within("default");
    placed("placements").create(json!({"kind": "Placement", "metadata": {"name": "test-app-env1"}, "spec": {}}));
    let decision = hub.create(sample("placementdecision"));
    let decisions = json!({"decisions": [{"clusterName": "second", "reason": ""}]});
    placed("placementdecisions").patch_status(yurt_testbed::name(&decision), decisions);
    bindings(&hub).update("test-env", |binding| {
        binding["spec"]["envs"][0]["placement"] = json!({"placementName": "test-app-env1"});
    });
    works(&hub, "second").wait_for("test-app-env1", Value::is_object);
    works(&hub, "first").wait_gone("test-app-env1");

    bindings(&hub).patch("test-env", json!({"spec": {"outputResourcesTo": {"name": "copy", "namespace": "first"}}}));
    works(&hub, "second").wait_gone("test-app-env1");
    hub.api("v1", "configmaps").within("first").wait_for("copy", |copy| copy["data"]["env1"].is_string());
}

#[test]
#[ignore = "needs YURT_SHARED, YURT_UPSTREAM_OCM_WORK, YURT_UPSTREAM_OCM_SOURCE"]
fn the_real_work_agent_applies_our_work_and_its_feedback_comes_back() {
    let ((hub, _manager), spoke, folder) = (hub(), Cluster::private().start(), scratch_dir());
    let crd = "manifests/klusterlet/managed/0000_01_work.open-cluster-management.io_appliedmanifestworks.crd.yaml";
    spoke.apply_yaml(&read(needed("YURT_UPSTREAM_OCM_SOURCE").join(crd)));
    join(&hub, "store-1", &json!({"tier": "store"}));
    let mut command = Command::new(needed("YURT_UPSTREAM_OCM_WORK"));
    command.args(["agent", "--spoke-cluster-name=store-1", "--agent-id=test", "--namespace=default"]);
    command.args([
        "--disable-leader-election",
        "--status-sync-interval=1s",
        &format!("--listen=127.0.0.1:{}", free_port()),
    ]);
    command.arg("--kubeconfig").arg(spoke.kubeconfig()).arg("--workload-source-config").arg(hub.kubeconfig());
    let _agent = Process::spawn(command.env("TMPDIR", folder.path()), &folder.path().join("agent.log"));

    hub.apply_yaml(&read(repository("config/samples/optional/envbinding/ocm.yaml")));
    let deployments = spoke.api("apps/v1", "deployments").within("default");
    deployments.wait_for("till", |till| till["spec"]["replicas"] == 2);
    let store = |binding: &Value| binding["status"]["environments"][0].clone();
    bindings(&hub).wait_for("till", |binding| store(binding)["applied"] == 1 && store(binding)["ready"] == 0);
    deployments.patch_status("till", json!({"replicas": 2, "readyReplicas": 2, "availableReplicas": 2}));
    let binding = bindings(&hub).wait_for("till", |binding| condition(binding, "Ready")["status"] == "True");
    assert_eq!(
        store(&binding)["details"],
        json!([{"name": "store-1", "state": "Ready", "replicas": 2, "readyReplicas": 2}])
    );
    bindings(&hub).delete("till");
    deployments.wait_gone("till");
}
