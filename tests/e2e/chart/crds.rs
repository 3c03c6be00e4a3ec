//! The binary's own handling of CRDs, and of a cluster that another release set up.

use std::{path::Path, process::Command, time::Duration};

use serde_json::{Value, json};
use yurt_kubelet::{run, try_run};
use yurt_testbed::{Cluster, items, manager_binary, name, needed, outlast, text};

use super::{crds, helm::Helm, sets, sleeper, uninstall::install_hook, webhook_entries};

const HOME: &str = "kube-system";
const POOLS: &str = "nodepools.apps.openyurt.io";
const SETS: &str = "yurtappsets.apps.openyurt.io";
const CONTROLLERS: &str = "nodepool,yurtappset";

/// Takes each kind's newest version away, and stores the one before.
fn as_an_older_release(manifests: &mut [Value]) {
    for crd in manifests.iter_mut().filter(|object| [POOLS, SETS].contains(&name(object))) {
        let versions = crd["spec"]["versions"].as_array_mut().unwrap();
        versions.retain(|version| version["storage"] == false);
        versions.sort_by_key(|version| text(&version["name"]).to_owned());
        versions.last_mut().unwrap()["storage"] = true.into();
    }
}

/// The served versions, with a star on the storage version.
fn served(crd: &Value) -> String {
    let served = items(&crd["spec"]["versions"]).iter().filter(|version| version["served"] == true);
    let mut names: Vec<_> = served
        .map(|version| format!("{}{}", text(&version["name"]), if version["storage"] == true { "*" } else { "" }))
        .collect();
    names.sort();
    names.join(" ")
}

fn subcommand(action: &str, kubeconfig: &Path) -> Command {
    let mut command = Command::new(manager_binary());
    command.env_clear().args(["crds", action, "--controllers", CONTROLLERS, "--kubeconfig"]).arg(kubeconfig);
    command
}

fn start_upstreams_pod(cluster: &Cluster) {
    let labels = json!({"app.kubernetes.io/name": "yurt-manager"});
    let service = json!({"selector": labels, "ports": [{"port": 443}]});
    for (kind, name, spec) in [
        ("Service", "yurt-manager-webhook-service", service),
        ("Pod", "upstream", sleeper()["template"]["spec"].take()),
    ] {
        let metadata = json!({"name": name, "namespace": HOME, "labels": labels});
        cluster.create(json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}));
    }
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn an_older_clusters_crds_are_upgraded_once_upstream_is_gone_and_can_be_withdrawn_and_moved() {
    let cluster = Cluster::private().controller_manager(&["--controllers=namespace"]).start();
    let setup =
        cluster.manager().controllers(CONTROLLERS).flags(&["--apply-crds"]).behind(&yurt_testbed::Service::start());
    let setup = setup.edit_manifests(|manifests| as_an_older_release(manifests)).edit_manifests(|manifests| {
        let hooks = manifests.iter_mut().find(|object| object["kind"] == "ValidatingWebhookConfiguration").unwrap();
        hooks["webhooks"].as_array_mut().unwrap().pop();
    });
    setup.install();
    start_upstreams_pod(&cluster);
    let versions = || [POOLS, SETS].map(|name| served(&crds(&cluster).get(name)));
    let (uid, entries) = (crds(&cluster).get(POOLS)["metadata"]["uid"].take(), webhook_entries(&cluster).len());

    let mut manager = setup.spawn();
    manager.wait_ready();
    manager.wait_leading();
    let older = ["v1alpha1 v1beta1*", "v1alpha1*"].map(String::from);
    let state = || (versions(), webhook_entries(&cluster).len());
    // It looks for upstream's pod every three seconds.
    outlast(Duration::from_secs(4));
    manager.wait_idle();
    assert_eq!(state(), (older.clone(), entries));
    let refusal = try_run(&mut subcommand("move-storage", &cluster.kubeconfig())).unwrap_err();
    assert!(refusal.contains("upstream's pod upstream"), "{refusal}");

    cluster.pods(HOME).delete("upstream");
    let upgraded = ["v1alpha1 v1beta1* v1beta2", "v1alpha1* v1beta1"].map(String::from);
    yurt_testbed::eventually_eq("the versions and webhooks", state, (upgraded.clone(), entries + 1));
    assert_eq!(crds(&cluster).get(POOLS)["metadata"]["uid"], uid);
    // The API server serves a version a moment after the CRD lists it.
    for upgraded_kind in [cluster.pools(), sets(&cluster, HOME)] {
        yurt_testbed::wait_until("the new version to be served", || upgraded_kind.try_get("").is_ok());
    }
    let (pool, namespace) = (cluster.pool("site"), cluster.namespace());
    let spec = json!({"pools": [pool], "workload": {"workloadTemplate": {"deploymentTemplate": {"spec": sleeper()}}}});
    sets(&cluster, &namespace).create(json!({"kind": "YurtAppSet", "metadata": {"name": "app"}, "spec": spec}));
    let audit = cluster.audit();
    manager.restart();
    manager.wait_idle();
    assert!(audit.writes().iter().all(|write| write.resource != "customresourcedefinitions"), "{:?}", audit.writes());

    let (hooks_rights, _) = install_hook(&cluster);
    crds(&cluster).patch_status(POOLS, json!({"storedVersions": ["v1alpha1", "v1beta1"]}));
    manager.wait_idle();
    let audit = cluster.audit().of_other_accounts();
    run(&mut subcommand("withdraw", &hooks_rights));
    assert!(audit.writes().iter().any(|write| write.name == pool && write.code == 200), "old objects are rewritten");
    assert_eq!(versions(), older);
    manager.stop();
    cluster.api("v1", "namespaces").delete(&namespace);
    cluster.api("v1", "namespaces").wait_gone(&namespace);

    manager.restart();
    assert_eq!(versions(), upgraded);
    run(&mut subcommand("move-storage", &cluster.kubeconfig()));
    assert_eq!(versions(), ["v1alpha1 v1beta1 v1beta2*", "v1alpha1 v1beta1*"]);
    assert_eq!(crds(&cluster).get(POOLS)["status"]["storedVersions"], json!(["v1beta2"]));
    manager.stop();
    assert_eq!(name(&cluster.pools().get(&pool)), pool, "it is read without a conversion");
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn crds_that_the_binary_created_need_no_second_write_on_any_kubernetes() {
    for version in yurt_testbed::programs::VERSIONS {
        let cluster = Cluster::private().version(version).start();
        let setup = cluster.manager().flags(&["--apply-crds"]);
        let wanted = setup.manifests().iter().filter(|object| object["kind"] == "CustomResourceDefinition").count();
        let mut manager =
            setup.edit_manifests(|all| all.retain(|object| object["kind"] != "CustomResourceDefinition")).start();
        assert_eq!(crds(&cluster).list().len(), wanted);
        let audit = cluster.audit();
        manager.restart();
        assert!(
            audit.writes().iter().all(|write| write.resource != "customresourcedefinitions"),
            "{:?}",
            audit.writes()
        );
    }
}

#[test]
fn swapping_only_the_image_ends_with_one_message_and_no_write() {
    let cluster = Cluster::private().start();
    let setup = cluster.manager().edit_manifests(|manifests| {
        let is_ours = |object: &&mut Value| object["kind"] == "ClusterRole" && name(object) == "yurt-manager";
        manifests.iter_mut().find(is_ours).unwrap()["rules"] = json!([
            {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]},
            {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["get", "update"]},
        ]);
    });
    setup.install();
    is_refused(&cluster);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_SOURCE, YURT_CONDA"]
fn the_roles_of_upstreams_own_chart_are_recognised() {
    // No controller manager, so no pod is ever made.
    let cluster = Cluster::private().start();
    Helm::new(3, HOME).on(&cluster).install(&needed("YURT_UPSTREAM_SOURCE").join("charts/yurt-manager"), &[]);
    is_refused(&cluster);
}

fn is_refused(cluster: &Cluster) {
    let (audit, manager) = (cluster.audit(), cluster.manager().spawn());
    assert_eq!(manager.wait_exit(), Some(1));
    let log = manager.log();
    let errors: Vec<_> = log.lines().filter(|line| line.contains("ERROR")).collect();
    assert!(matches!(errors[..], [only] if only.contains("Swapping only the image is not supported")), "{log}");
    assert_eq!(audit.writes(), []);
}
