//! Delivery through Karmada's own programs, and the upgrade from one Work for all objects to one for each.

use std::time::Duration;

use yurt_testbed::{consistently, documents, items, wait_until};

use super::{
    federation::{Federation, SHOP},
    *,
};

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE"]
fn several_workloads_become_ready_and_a_dropped_one_goes() {
    let federation = Federation::start();
    let _manager = federation.deliver(&federation.manager());
    assert_eq!(federation.wait_ready("shop"), 3);
    assert_eq!(federation.proxy.write_count(), 6);

    federation.drop_component("stock");
    federation.deployments().wait_gone("stock");
    assert_eq!(federation.wait_ready("shop"), 2);

    let till = federation.deployments().get("till");
    federation.deployments().delete("till");
    federation
        .deployments()
        .wait_for("till", |new| new.is_object() && new["metadata"]["uid"] != till["metadata"]["uid"]);
    federation.assert_deleting_the_binding_cleans_up();
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE"]
fn a_namespace_outlives_a_binding_while_another_or_karmada_delivers_it() {
    let federation = Federation::start();
    let (hub, namespaces) = (&federation.hub, federation.member.api("v1", "namespaces"));
    let _manager = federation.deliver(&federation.manager());
    add_namespace(hub, "common", &json!({}));
    let before = [namespaces.get("shop"), namespaces.wait_for("common", Value::is_object)];
    let mut other = documents(SHOP).remove(0);
    other["metadata"]["name"] = json!("other");
    let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let home = json!({"name": "home", "type": "k8s-objects", "properties": {"objects": [namespace("shop"), namespace("common")]}});
    other["spec"]["appTemplate"]["metadata"]["name"] = json!("other");
    other["spec"]["appTemplate"]["spec"]["components"] = json!([home]);
    bindings(hub).create(other);
    federation.wait_ready("other");

    bindings(hub).delete("shop");
    bindings(hub).wait_gone("shop");
    federation.deployments().wait_for_list(<[Value]>::is_empty);
    let kept = namespaces.wait_for("shop", |shop| shop["metadata"]["labels"]["app.oam.dev/name"] == "other");
    assert_eq!((&kept["metadata"]["uid"], text(&kept["status"]["phase"])), (&before[0]["metadata"]["uid"], "Active"));
    bindings(hub).delete("other");
    namespaces.wait_gone("shop");
    assert_eq!(namespaces.get("common"), before[1]);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE, YURT_RELEASED"]
fn with_one_work_the_shop_is_never_ready_and_keeps_a_dropped_component() {
    let federation = Federation::start();
    let _released = federation.deliver(&federation.manager().binary(&needed("YURT_RELEASED")));
    // Longer than the manager takes to look again.
    let (period, shop) = (Duration::from_secs(25), || bindings(&federation.hub).get("shop"));
    consistently(period, "the shop to be unready", shop, |shop| shop["status"]["environments"][0]["ready"] == 0);
    federation.drop_component("stock");
    federation.works().wait_for("shop-store", |work| items(&work["spec"]["workload"]["manifests"]).len() == 5);
    consistently(period / 5, "stock to run on", || federation.deployments().get("stock"), Value::is_object);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE, YURT_RELEASED"]
fn a_manager_that_is_killed_after_each_write_splits_the_released_work_and_restarts_nothing() {
    let federation = Federation::start();
    federation.deliver_as_released();
    let (before, generations, proxy) = (federation.contents(), federation.generations(), &federation.proxy);
    let mut kills = 0;
    while !federation.is_split() {
        proxy.hold_after(1);
        let manager = federation.manager().spawn();
        wait_until("a write", || proxy.is_holding());
        manager.kill();
        proxy.sever();
        kills += 1;
        consistently(Duration::from_secs(2), "the member to rest", || federation.contents(), |now| *now == before);
    }
    eprintln!("killed {kills} times");
    proxy.hold_after(usize::MAX);
    let _manager = federation.manager().start();
    assert_eq!(federation.wait_ready("shop"), 3);
    assert_eq!(federation.contents(), before);
    federation.assert_annotated_once(generations);

    bindings(&federation.hub).update("shop", |shop| {
        shop["spec"]["appTemplate"]["spec"]["components"][1]["properties"]["image"] = json!("till:2");
    });
    assert_eq!(federation.wait_ready("shop"), 3);
    let till = federation.deployments().get("till");
    assert_eq!(till["spec"]["template"]["spec"]["containers"][0]["image"], "till:2");
    assert_eq!(till["metadata"]["uid"], before["deployments/till"][0][0]);
    federation.assert_deleting_the_binding_cleans_up();
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE, YURT_RELEASED"]
fn a_member_that_is_offline_during_the_split_comes_back_to_the_same_pods() {
    let federation = Federation::start();
    federation.deliver_as_released();
    let (before, generations) = (federation.contents(), federation.generations());
    federation.member.stop_api_server();
    federation.wait_member("False");
    let _manager = federation.manager().start();
    wait_until("the split", || federation.is_split());

    federation.member.start_api_server();
    federation.wait_member("True");
    assert_eq!(federation.wait_ready("shop"), 3);
    assert_eq!(federation.contents(), before);
    federation.assert_annotated_once(generations);
    federation.drop_component("stock");
    federation.deployments().wait_gone("stock");
    federation.assert_deleting_the_binding_cleans_up();
}
