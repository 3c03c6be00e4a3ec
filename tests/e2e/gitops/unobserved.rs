//! The status of an object that no controller has seen.

use std::process::Command;

use serde_json::{Value, json};
use yurt_kubelet::run;
use yurt_testbed::{Cluster, Resource, condition, eventually_eq, items, manager_binary, name, text, unique};

use crate::{
    chart::crds,
    workloads::{Shop, template},
};

fn unobserved() -> Value {
    json!({"observedGeneration": -1})
}

/// The status that the server answers a creation with.
fn first_status(pools: &Resource) -> Value {
    pools.create(json!({"kind": "NodePool", "metadata": {"name": unique("pool")}, "spec": {"type": "Edge"}}))["status"]
        .take()
}

#[test]
fn an_object_of_an_old_version_is_unobserved_and_then_ready() {
    let cluster = Cluster::shared();
    let shop = Shop::new(&cluster);
    let pool = cluster.pool("lab");
    cluster.site(&pool, 1);
    let in_pool = json!({"key": "apps.openyurt.io/nodepool", "operator": "In", "values": [pool]});
    let set = json!({
        "selector": {"matchLabels": {"app": "web"}},
        "workloadTemplate": {"deploymentTemplate": template("web:1")},
        "topology": {"pools": [{"name": pool, "nodeSelectorTerm": {"matchExpressions": [in_pool]}, "replicas": 1}]},
    });
    for (api, kind, spec) in [
        (cluster.api("apps.openyurt.io/v1alpha1", "nodepools"), "NodePool", json!({"type": "Edge"})),
        (cluster.api("apps.openyurt.io/v1beta1", "nodepools"), "NodePool", json!({"type": "Edge"})),
        (cluster.api("raven.openyurt.io/v1alpha1", "gateways"), "Gateway", json!({"endpoints": [{"nodeName": "a"}]})),
        (shop.api("apps.openyurt.io/v1alpha1", "yurtappsets"), "YurtAppSet", set),
        (shop.api("iot.openyurt.io/v1alpha2", "platformadmins"), "PlatformAdmin", json!({"poolName": pool})),
    ] {
        let created = api.create(json!({"kind": kind, "metadata": {"name": unique("old")}, "spec": spec}));
        assert_eq!(created["status"], unobserved(), "{created}");
        let ready = api.wait_for(name(&created), |object| condition(object, "Ready")["status"] == "True");
        assert_eq!(ready["status"]["observedGeneration"], ready["metadata"]["generation"], "{ready}");
    }
}

#[test]
fn a_pool_that_is_stored_in_an_old_version_is_unobserved_and_then_ready() {
    let store_as_v1beta1 = |manifests: &mut Vec<Value>| {
        let crd = manifests.iter_mut().find(|object| name(object) == "nodepools.apps.openyurt.io").unwrap();
        for version in crd["spec"]["versions"].as_array_mut().unwrap() {
            version["storage"] = (version["name"] == "v1beta1").into();
        }
    };
    let (cluster, _manager) = Cluster::private()
        .start_with_manager(|manager| manager.controllers("nodepool").edit_manifests(store_as_v1beta1));
    assert_eq!(first_status(&cluster.pools()), unobserved());
    let pools = cluster.pools().wait_for_list(|all| condition(&all[0], "Ready")["status"] == "True");
    assert_eq!(pools[0]["status"]["observedGeneration"], 1);
    assert!(pools[0]["metadata"]["annotations"].is_null(), "{}", pools[0]);
}

#[test]
fn nothing_waits_for_a_controller_that_is_switched_off_or_withdrawn() {
    let (cluster, _manager) = Cluster::private().start_with_manager(|manager| manager.controllers("hubleader"));
    assert_eq!(first_status(&cluster.pools()), Value::Null);

    let crds_command = |verb: &str| {
        let mut command = Command::new(manager_binary());
        let controllers = "--controllers=hubleader,nodepool,yurtstaticset";
        run(command.args(["crds", verb, controllers, "--kubeconfig"]).arg(cluster.kubeconfig()));
    };
    let awaited_kinds = || {
        let has_default =
            |version: &Value| version["schema"]["openAPIV3Schema"]["properties"]["status"]["default"].is_object();
        let mut all = crds(&cluster).list();
        all.retain(|crd| items(&crd["spec"]["versions"]).iter().any(has_default));
        all.iter().map(|crd| text(&crd["spec"]["names"]["kind"]).to_owned()).collect::<Vec<_>>()
    };
    crds_command("apply");
    assert_eq!(awaited_kinds(), ["NodePool", "YurtStaticSet"]);
    eventually_eq("the default to be served", || first_status(&cluster.pools()), unobserved());

    crds_command("withdraw");
    assert_eq!(awaited_kinds(), [""; 0]);
    eventually_eq("the default to be gone", || first_status(&cluster.pools()), Value::Null);
}
