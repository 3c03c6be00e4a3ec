//! A binding that the released manager read differently.

use yurt_testbed::{items, manager_binary};

use super::{
    ocm::{join, works},
    *,
};

#[test]
#[ignore = "needs YURT_SHARED, YURT_RELEASED"]
fn neither_an_upgrade_nor_a_new_signature_nor_an_edit_moves_what_was_delivered() {
    let hub = Cluster::private().start();
    for crd in ["managedclusters.cluster", "manifestworks.work"] {
        hub.apply_yaml(&shared(&format!("ocm/{crd}.open-cluster-management.io.yaml")));
    }
    let released = hub.manager().controllers("envbinding").binary(&needed("YURT_RELEASED")).start();
    hub.api("v1", "secrets").within("kube-system").wait_for("yurt-manager-envbinding", Value::is_object);
    let web = |properties: Value| json!({"name": "web", "type": "worker", "properties": properties});
    let mut component = web(json!({"image": "web:1"}));
    component["dependsOn"] = json!(["db"]);
    let application = json!({
        "apiVersion": "core.oam.dev/v1beta1",
        "kind": "Application",
        "metadata": {"name": "app"},
        "spec": {"components": [component], "policies": [{"type": "override"}], "workflow": {"steps": [{"type": "suspend"}]}},
    });
    let clusters = ["store", "local"];
    let envs = clusters.map(|name| {
        join(&hub, name, &json!({}));
        let placement = json!({
            "clusterSelector": {"name": name, "labels": {"tier": "other"}},
            "namespaceSelector": {"name": "shop"},
            "distribution": {"replicas": 2},
        });
        let entries = [web(json!({"cmd": ["lost"]})), web(json!({"cpu": "1"}))];
        json!({"name": name, "placement": placement, "patch": {"components": entries}})
    });
    let spec = json!({"appTemplate": application, "envs": envs});
    bindings(&hub).create(json!({"kind": "EnvBinding", "metadata": {"name": "shop"}, "spec": spec}));
    let delivered = || {
        let manifests =
            |name| works(&hub, name).wait_for(&format!("app-{name}"), Value::is_object)["spec"]["workload"].take();
        json!(clusters.map(manifests))
    };
    let before = delivered();
    assert_eq!(before[0]["manifests"][0]["metadata"]["namespace"], "default");
    wait_synced(&hub, "shop");
    released.stop();

    let _manager = released.setup().binary(&manager_binary()).start();
    bindings(&hub)
        .wait_for("shop", |shop| text(&condition(shop, "Warning")["message"]).contains("stays in the template's"));
    assert_eq!(delivered(), before);
    bindings(&hub).patch("shop", json!({"metadata": {"annotations": {"fleet.yurtmanager.io/author": "me"}}}));
    bindings(&hub).wait_for("shop", |shop| shop["status"]["author"]["receipt"].is_string());
    assert_eq!(delivered(), before);

    bindings(&hub).update("shop", |shop| {
        shop["spec"]["appTemplate"]["spec"]["components"][0]["properties"]["image"] = json!("web:2");
    });
    wait_synced(&hub, "shop");
    let pods = |all: &Value| items(all).iter().map(|work| work["manifests"][0]["spec"].to_string()).collect::<String>();
    assert_eq!(pods(&delivered()), pods(&before).replace("web:1", "web:2"));
    assert!(items(&delivered()).iter().all(|work| work["manifests"][0]["metadata"]["namespace"] == "default"));
    bindings(&hub).delete("shop");
    bindings(&hub).wait_gone("shop");
    assert!(clusters.iter().all(|name| works(&hub, name).names().is_empty()));
}
