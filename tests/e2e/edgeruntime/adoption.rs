//! Installs that Helm made. They are written out here as the charts leave them.

use super::*;

fn released(release: &str, name: &str) -> Value {
    let annotations = json!({"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "kubeedge"});
    json!({"name": name, "labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": annotations})
}

fn workload(metadata: &Value, labels: &Value, container: &Value) -> Value {
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    json!({"metadata": metadata, "spec": {"selector": {"matchLabels": labels}, "template": template}})
}

/// Returns the four Secrets.
pub(super) fn modelled_install(cluster: &Cluster, release: &str, version: &str) -> Vec<Value> {
    cluster.api("v1", "namespaces").create(json!({"metadata": {"name": "kubeedge"}}));
    let (metadata, labels) = (released(release, "cloudcore"), json!({"k8s-app": "kubeedge", "kubeedge": "cloudcore"}));
    let image = format!("kubeedge/cloudcore:{version}");
    let container = json!({"name": "cloudcore", "image": image, "env": [{"name": "THEIRS", "value": "1"}]});
    apps(cluster, "deployments").create(workload(&metadata, &labels, &container));
    let ports = json!([
        {"name": "cloudhub", "port": 10000, "nodePort": 31000},
        {"name": "cloudhub-quic", "port": 10001, "nodePort": 31001},
    ]);
    core(cluster, "services")
        .create(json!({"metadata": metadata, "spec": {"type": "NodePort", "selector": labels, "ports": ports}}));
    let file = "modules:\n  cloudHub:\n    advertiseAddress:\n    - 192.0.2.10\n";
    core(cluster, "configmaps").create(json!({"metadata": metadata, "data": {"cloudcore.yaml": file}}));
    cluster.api(RBAC, "clusterroles").create(json!({"metadata": metadata}));
    let role = json!({"kind": "ClusterRole", "name": "cloudcore"});
    cluster.api(RBAC, "clusterrolebindings").create(json!({"metadata": metadata, "roleRef": role}));
    let record =
        json!({"name": format!("sh.helm.release.v1.{release}.v1"), "labels": {"owner": "helm", "name": release}});
    core(cluster, "secrets").create(json!({"metadata": record}));
    for name in SECRETS {
        let data = json!({"stream.crt": name, "stream.key": name, "streamCA.crt": name});
        core(cluster, "secrets").create(json!({"metadata": {"name": name}, "stringData": data}));
    }
    secrets(cluster)
}

const SECRETS: [&str; 4] = ["cloudcore", "casecret", "cloudcoresecret", "tokensecret"];

fn secrets(cluster: &Cluster) -> Vec<Value> {
    let found = SECRETS.map(|name| core(cluster, "secrets").get(name));
    found.iter().map(|secret| json!([secret["metadata"]["uid"], secret["data"]])).collect()
}

/// Returns the objects of the new kind, once they are served.
fn define(cluster: &Cluster, group: &str, version: &str, kind: &str, plural: &str) -> Resource {
    let spec = json!({"type": "object", "properties": {"model": {"type": "string"}}});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    definitions(cluster).create(json!({"metadata": {"name": format!("{plural}.{group}")}, "spec": {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
    }}));
    let path = format!("/apis/{group}/{version}/{plural}");
    yurt_testbed::wait_until("the kind to be served", || cluster.get_path(&path).is_ok());
    cluster.api(&format!("{group}/{version}"), plural).within("kubeedge")
}

#[test]
fn adopts_a_helm_install_and_upgrades_it_around_a_stored_device() {
    let cluster = Cluster::private().start();
    let before = modelled_install(&cluster, "cloudcore", "v1.13.0");
    let old_devices = define(&cluster, "devices.kubeedge.io", "v1alpha2", "Device", "devices");
    old_devices.create(json!({"kind": "Device", "metadata": {"name": "lamp"}, "spec": {"model": "led"}}));
    let versions = || definitions(&cluster).get("devices.devices.kubeedge.io")["spec"]["versions"].clone();
    let strict = versions();
    let mut manager = start(&cluster);
    switch_on(&cluster);

    let status = roll_out(&cluster);
    assert_eq!((&status["version"], &status["addresses"]), (&json!("v1.13.0"), &json!(["192.0.2.10"])));
    assert!(text(&status["warnings"][0]).contains("Helm still has a record"));
    let container = &wait_pod(&cluster, |pod| pod["volumes"].is_array())["spec"]["containers"][0];
    assert_eq!(
        (text(&container["image"]), text(&container["env"][0]["name"])),
        ("kubeedge/cloudcore:v1.13.0", "THEIRS")
    );
    assert_eq!(node_ports(&core(&cluster, "services").get("cloudcore")), json!([31000, 31001, 30002, 30003, 30004]));
    assert_eq!(versions(), strict);

    edit(&cluster, &json!({"version": "v1.23.1"}));
    wait_pod(&cluster, |pod| pod["containers"][0]["image"] == "kubeedge/cloudcore:v1.23.1");
    let upgraded = versions();
    assert_eq!((&upgraded[0]["schema"], &upgraded[0]["served"]), (&strict[0]["schema"], &json!(true)));
    let devices = cluster.api("devices.kubeedge.io/v1beta1", "devices").within("kubeedge");
    yurt_testbed::wait_until("the new version", || devices.try_get("lamp").is_ok());
    assert_eq!(devices.get("lamp")["spec"], json!({"model": "led"}));
    assert_eq!(devices.patch("lamp", json!({"spec": {"nodeName": "store"}}))["spec"]["nodeName"], "store");
    assert_eq!(old_devices.get("lamp")["spec"], json!({"model": "led"}));
    roll_out(&cluster);
    assert_eq!(secrets(&cluster), before);
    manager.assert_restart_writes_nothing(&cluster, has_fetched);
}

#[test]
fn retires_the_older_release() {
    let cluster = Cluster::private().version("1.18.8").start();
    let before = modelled_install(&cluster, "kubeedge", "v1.7.2");
    // Only this older API takes a schema without a type.
    let schema = json!({"openAPIV3Schema": {"properties": {"spec": {"type": "object"}}}});
    cluster.api("apiextensions.k8s.io/v1beta1", "customresourcedefinitions").create(json!({
        "metadata": {"name": "devices.devices.kubeedge.io"},
        "spec": {"group": "devices.kubeedge.io", "version": "v1alpha1", "validation": schema, "names": {"kind": "Device", "plural": "devices"}},
    }));
    let (labels, container) = (json!({"app": "old"}), json!({"name": "old", "image": "old"}));
    let watcher = released("kubeedge", "edge-watcher-controller-manager");
    apps(&cluster, "deployments").create(workload(&watcher, &labels, &container));
    apps(&cluster, "daemonsets").create(workload(&json!({"name": "iptables"}), &labels, &container));
    cluster.api(RBAC, "clusterroles").create(json!({"metadata": released("kubeedge", "edge-watcher-role")}));
    cluster.api(RBAC, "roles").within("kubeedge").create(json!({"metadata": released("kubeedge", "election")}));
    for (kind, plural) in [("IPTables", "iptables"), ("IPTablesRules", "iptablesrules")] {
        let metadata = json!({"name": "iptables", "finalizers": ["kubesphere.io/iptables"]});
        define(&cluster, "kubeedge.kubesphere.io", "v1alpha1", kind, plural)
            .create(json!({"kind": kind, "metadata": metadata}));
    }
    let _manager = start(&cluster);
    switch_on(&cluster);

    assert_eq!(roll_out(&cluster)["version"], "v1.7.2");
    let devices = cluster.api("devices.kubeedge.io/v1alpha2", "devices").within("kubeedge");
    let lamp = json!({"kind": "Device", "metadata": {"name": "lamp"}, "spec": {"model": "led"}});
    yurt_testbed::wait_until("the version that CloudCore reads", || devices.try_create(lamp.clone()).is_ok());
    assert_eq!(devices.get("lamp")["spec"], lamp["spec"]);
    assert!(apps(&cluster, "deployments").get("edge-watcher-controller-manager").is_object());
    run_helpers(&cluster);
    for plural in ["iptables", "iptablesrules"] {
        definitions(&cluster).wait_gone(&format!("{plural}.kubeedge.kubesphere.io"));
    }
    assert_eq!(apps(&cluster, "deployments").names(), ["cloudcore", "edgeservice"]);
    assert!(apps(&cluster, "daemonsets").get("iptables").is_null());
    assert!(cluster.api(RBAC, "clusterroles").get("edge-watcher-role").is_null());
    assert!(cluster.api(RBAC, "roles").within("kubeedge").names().is_empty());
    assert!(core(&cluster, "secrets").labelled("owner=helm").names().is_empty());
    assert_eq!(secrets(&cluster), before);
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn helm_uninstall_leaves_what_was_adopted_even_after_another_revision() {
    let (cluster, chart) = (Cluster::private().start(), yurt_testbed::scratch_dir());
    let container = json!({"name": "cloudcore", "image": "kubeedge/cloudcore:v1.20.0"});
    let mut deployment = workload(&json!({"name": "cloudcore"}), &json!({"app": "core"}), &container);
    (deployment["apiVersion"], deployment["kind"]) = ("apps/v1".into(), "Deployment".into());
    let config_map = |name: &str| {
        let data = "data:\n  cloudcore.yaml: 'modules: {cloudHub: {advertiseAddress: [192.0.2.10]}}'";
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n{data}")
    };
    let objects = [deployment.to_string(), config_map("cloudcore"), config_map("other")].join("\n---\n");
    std::fs::create_dir(chart.path().join("templates")).unwrap();
    std::fs::write(chart.path().join("templates/all.yaml"), objects).unwrap();
    std::fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: core, version: 1.0.0}").unwrap();
    helm_install(&cluster, 3, "cloudcore", chart.path(), &json!({}));
    let manager = start(&cluster);
    switch_on(&cluster);
    assert!(roll_out(&cluster)["warnings"].is_null());

    let audit = cluster.audit();
    helm_install(&cluster, 3, "cloudcore", chart.path(), &json!({}));
    let is_marked = || audit.writes().iter().any(|write| write.name == "sh.helm.release.v1.cloudcore.v2");
    yurt_testbed::wait_until("the new record to be marked", is_marked);
    manager.stop();
    helm(&cluster, 3, &["uninstall", "cloudcore"]);
    assert!(apps(&cluster, "deployments").get("cloudcore").is_object());
    assert_eq!(core(&cluster, "configmaps").names(), ["cloudcore"]);
}
