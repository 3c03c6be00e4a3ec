use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use yurt_api::{
    json,
    keys::{NODEPOOL_LABELSELECTOR, POOL_SERVICE_FINALIZER},
    kind::SERVICE,
    nodepool, poolservice,
};
use yurt_runtime::{Verb, client::ApiError};
use yurt_simulator::Simulator;

use crate::CONTROLLERS;

const WEB: &str = "shop/web";

fn add_pool(cluster: &mut Simulator, name: &str, tier: &str) {
    cluster.put(nodepool::KIND, json!({"metadata": {"name": name, "labels": {"tier": tier}}}));
}

fn add_service(cluster: &mut Simulator, name: &str, selector: &str) {
    let metadata =
        json!({"namespace": "shop", "name": name, "annotations": {NODEPOOL_LABELSELECTOR: selector, "keep": "me"}});
    let spec = json!({"type": "LoadBalancer", "loadBalancerClass": "example.com/lb"});
    cluster.put(SERVICE, json!({"metadata": metadata, "spec": spec}));
}

/// The Service `shop/web`, which selects pools `a` and `b` but not `c`. Nothing has been planned yet.
fn cluster() -> Simulator {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    for (pool, tier) in [("a", "store"), ("b", "store"), ("c", "depot")] {
        add_pool(&mut cluster, pool, tier);
    }
    add_service(&mut cluster, "web", "tier=store");
    cluster
}

fn settled() -> Simulator {
    let mut cluster = cluster();
    cluster.settle().unwrap();
    cluster
}

fn edit(cluster: &mut Simulator, kind: &'static yurt_api::Kind, key: &str, patch: &Value) {
    cluster.patch(kind, key, patch).unwrap();
    cluster.settle().unwrap();
}

fn report(cluster: &mut Simulator, pool: &str, status: &Value) {
    edit(cluster, poolservice::KIND, &format!("shop/web-{pool}"), &json!({"status": status}));
}

fn select_pools(cluster: &mut Simulator, selector: Option<&str>) {
    edit(cluster, SERVICE, WEB, &json!({"metadata": {"annotations": {NODEPOOL_LABELSELECTOR: selector}}}));
}

fn children(cluster: &Simulator) -> Vec<&str> {
    cluster.list(poolservice::KIND).into_iter().map(|child| json::text(&child["metadata"]["name"])).collect()
}

fn web(cluster: &Simulator) -> &Value {
    cluster.get(SERVICE, WEB).unwrap()
}

fn ingress(cluster: &Simulator) -> &Value {
    &web(cluster)["status"]["loadBalancer"]["ingress"]
}

fn events(cluster: &Simulator) -> Vec<(&str, &str)> {
    cluster.events().iter().map(|event| (event.reason.name, event.subject.key.name())).collect()
}

#[test]
fn a_service_gets_its_finalizer_and_then_one_pool_service_per_matching_pool() {
    let mut cluster = cluster();
    let writes = cluster.settle().unwrap();
    assert_eq!(writes[0].after.as_ref().unwrap()["metadata"]["finalizers"], json!([POOL_SERVICE_FINALIZER]));
    assert_eq!(children(&cluster), ["web-a", "web-b"]);
}

#[test]
fn a_service_without_the_type_the_class_or_a_selector_is_left_alone() {
    for patch in [
        json!({"spec": {"type": "NodePort"}}),
        json!({"spec": {"loadBalancerClass": null}}),
        json!({"metadata": {"annotations": {NODEPOOL_LABELSELECTOR: "", "aggregated.x": "y"}}}),
    ] {
        let mut cluster = cluster();
        cluster.patch(SERVICE, WEB, &patch).unwrap();
        assert!(cluster.settle().unwrap().is_empty(), "{patch}");
    }
}

#[test]
fn pool_services_follow_pools_that_appear_lose_their_labels_or_start_to_go() {
    let mut cluster = settled();
    add_pool(&mut cluster, "d", "store");
    edit(&mut cluster, nodepool::KIND, "a", &json!({"metadata": {"labels": null}}));
    assert_eq!(children(&cluster), ["web-b", "web-d"]);

    cluster.patch(nodepool::KIND, "b", &json!({"metadata": {"finalizers": ["example.com/hold"]}})).unwrap();
    cluster.delete(nodepool::KIND, "b");
    select_pools(&mut cluster, Some("tier!=depot"));
    cluster.put(nodepool::KIND, json!({"metadata": {"name": "bare"}}));
    cluster.settle().unwrap();
    assert_eq!(children(&cluster), ["web-a", "web-bare", "web-d"]);
}

#[test]
fn a_selector_that_cannot_be_read_deletes_nothing_and_one_that_matches_nothing_says_so() {
    let mut cluster = settled();
    select_pools(&mut cluster, Some("tier in store"));
    assert_eq!(children(&cluster), ["web-a", "web-b"]);
    select_pools(&mut cluster, Some("tier=none"));
    assert!(children(&cluster).is_empty());
    assert_eq!(events(&cluster), [("InvalidNodePoolSelector", "web"), ("NoMatchNodePool", "web")]);
}

#[test]
fn ingress_is_sorted_by_ip_and_then_hostname_and_keeps_duplicates() {
    let mut cluster = settled();
    let [first, second] = ["a.example.com", "b.example.com"].map(|name| json!({"hostname": name}));
    let [low, high] = ["192.0.2.10", "192.0.2.9"].map(|ip| json!({"ip": ip}));
    report(&mut cluster, "a", &json!({"loadBalancer": {"ingress": [high, second]}}));
    report(&mut cluster, "b", &json!({"loadBalancer": {"ingress": [high, low, first]}}));
    assert_eq!(*ingress(&cluster), json!([first, second, low, high, high]));
}

#[test]
fn aggregated_keys_are_repaired_and_the_rest_is_kept() {
    let mut cluster = settled();
    report(&mut cluster, "a", &json!({"aggregateToLabels": {"vendor": "x"}, "aggregateToAnnotations": {"id": "y"}}));
    report(&mut cluster, "b", &json!({"aggregateToLabels": {"vendor": "x"}, "aggregateToAnnotations": {"id": "x"}}));
    let labels = json!({"aggregated.vendor": "edited", "aggregated.stray": "1", "app": "web"});
    edit(&mut cluster, SERVICE, WEB, &json!({"metadata": {"labels": labels}}));

    let metadata = &web(&cluster)["metadata"];
    assert_eq!(metadata["labels"], json!({"aggregated.vendor": "x", "app": "web"}));
    assert_eq!(
        metadata["annotations"],
        json!({NODEPOOL_LABELSELECTOR: "tier=store", "aggregated.id": "x,y", "keep": "me"})
    );
}

#[test]
fn what_the_server_would_refuse_is_left_out_alone() {
    let mut cluster = settled();
    let bad = json!({
        "loadBalancer": {"ingress": [{"ip": "soon"}, {"hostname": "192.0.2.1"}, {"ip": "192.0.2.1"}]},
        "aggregateToLabels": {"a b": "x", "long": "x".repeat(64), "fine": "x"},
        "aggregateToAnnotations": {"a/b/c": "x", "huge": "x".repeat(300_000), "small": "x"},
    });
    report(&mut cluster, "a", &bad);

    let metadata = &web(&cluster)["metadata"];
    assert_eq!(metadata["labels"], json!({"aggregated.fine": "x"}));
    assert_eq!(
        metadata["annotations"],
        json!({NODEPOOL_LABELSELECTOR: "tier=store", "aggregated.small": "x", "keep": "me"})
    );
    assert_eq!(*ingress(&cluster), json!([{"ip": "192.0.2.1"}]));
    assert_eq!(events(&cluster), [("AggregationSkipped", "web-a"); 5]);
}

#[test]
fn a_bad_value_does_not_take_another_pools_value_of_that_key_with_it() {
    let mut cluster = settled();
    let own = json!({"metadata": {"annotations": {"own": "x".repeat(100_000)}}});
    edit(&mut cluster, SERVICE, WEB, &own);
    let status = |label: &str, note: &str| json!({"aggregateToLabels": {"vendor": label}, "aggregateToAnnotations": {"id": note}});
    report(&mut cluster, "a", &status("a b", &"x".repeat(200_000)));
    report(&mut cluster, "b", &status("acme", "7"));

    let metadata = &web(&cluster)["metadata"];
    assert_eq!(
        (&metadata["labels"]["aggregated.vendor"], &metadata["annotations"]["aggregated.id"]),
        (&json!("acme"), &json!("7"))
    );
    assert_eq!(events(&cluster), [("AggregationSkipped", "web-a"); 2]);
}

#[test]
fn a_report_that_would_overfill_the_service_leaves_room_for_the_others() {
    let mut cluster = settled();
    let labels: Value = (0..10_000).map(|number| (format!("key-{number}"), "x")).collect();
    let mut entries = vec![json!({"hostname": "a".repeat(60)}); 10_000];
    entries.insert(0, json!({"ip": "192.0.2.1", "ports": [{"port": 3_000_000_000_u32, "protocol": "TCP"}]}));
    report(&mut cluster, "a", &json!({"aggregateToLabels": labels, "loadBalancer": {"ingress": entries}}));
    report(
        &mut cluster,
        "b",
        &json!({"aggregateToLabels": {"z": "x"}, "loadBalancer": {"ingress": [{"ip": "192.0.2.2"}]}}),
    );

    assert!(web(&cluster).to_string().len() < 700_000);
    assert_eq!(web(&cluster)["metadata"]["labels"]["aggregated.z"], "x");
    let ips = json::items(ingress(&cluster)).iter().filter_map(|entry| entry["ip"].as_str());
    assert_eq!(ips.collect::<Vec<_>>(), ["192.0.2.2"]);
    assert!(events(&cluster).iter().all(|event| *event == ("AggregationSkipped", "web-a")));
}

#[test]
fn a_pool_service_that_cannot_be_created_holds_up_no_other_pool() {
    let mut cluster = settled();
    cluster.refuse(|change| (change.verb() == Verb::Create).then(|| ApiError::new(403, "over quota")));
    add_pool(&mut cluster, "d", "store");
    let status = json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}, "aggregateToAnnotations": {"id": "x"}});
    cluster.patch(poolservice::KIND, "shop/web-a", &json!({"status": status})).unwrap();
    cluster.settle_despite_failures().unwrap();
    assert_eq!(web(&cluster)["metadata"]["annotations"]["aggregated.id"], "x");
    assert_eq!(*ingress(&cluster), json!([{"ip": "192.0.2.1"}]));
}

#[test]
fn the_name_of_an_unmanaged_pool_service_is_taken_only_once_it_is_gone() {
    let mut cluster = cluster();
    cluster.put(poolservice::KIND, json!({"metadata": {"namespace": "shop", "name": "web-a"}}));
    let before = cluster.get(poolservice::KIND, "shop/web-a").cloned();
    cluster.settle().unwrap();
    assert_eq!(cluster.get(poolservice::KIND, "shop/web-a").cloned(), before);
    assert_eq!(events(&cluster), [("ManagedConflict", "web-a")]);

    cluster.delete(poolservice::KIND, "shop/web-a");
    cluster.settle().unwrap();
    assert_eq!(children(&cluster), ["web-a", "web-b"]);
}

#[test]
fn altered_labels_and_owners_are_restored_in_place() {
    let mut cluster = settled();
    report(&mut cluster, "a", &json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}));
    let before = cluster.get(poolservice::KIND, "shop/web-a").unwrap()["metadata"].clone();
    let altered = json!({"metadata": {"labels": {"openyurt.io/service-name": "other"}, "ownerReferences": null}});
    cluster.patch(poolservice::KIND, "shop/web-a", &altered).unwrap();

    assert_eq!(cluster.settle().unwrap().len(), 1, "the Service keeps its address meanwhile");
    let after = &cluster.get(poolservice::KIND, "shop/web-a").unwrap()["metadata"];
    for field in ["uid", "labels", "ownerReferences"] {
        assert_eq!(after[field], before[field]);
    }
    assert_eq!(events(&cluster), [("Modified", "web-a")]);
}

#[test]
fn an_owner_in_an_older_api_version_is_the_same_owner() {
    let mut cluster = settled();
    let mut child = cluster.get(poolservice::KIND, "shop/web-a").unwrap().clone();
    child["metadata"]["ownerReferences"][1]["apiVersion"] = "apps.openyurt.io/v1beta1".into();
    cluster.put(poolservice::KIND, child);
    cluster.restart();
    assert!(cluster.settle().unwrap().is_empty());
}

#[test]
fn of_two_services_that_need_one_name_the_present_owner_keeps_it() {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    add_pool(&mut cluster, "c", "one");
    add_pool(&mut cluster, "b-c", "two");
    add_service(&mut cluster, "a-b", "tier=one");
    cluster.settle().unwrap();
    let owner =
        |cluster: &Simulator| cluster.list(poolservice::KIND)[0]["metadata"]["ownerReferences"][0]["name"].clone();

    add_service(&mut cluster, "a", "tier=two");
    cluster.settle().unwrap();
    assert_eq!(owner(&cluster), "a-b");
    assert_eq!(events(&cluster), [("ManagedConflict", "a-b-c"), ("ManagedConflict", "a")]);

    cluster.delete(SERVICE, "shop/a-b");
    cluster.settle().unwrap();
    assert_eq!(owner(&cluster), "a");
}

#[test]
fn opting_out_removes_everything_that_was_added_even_while_the_manager_is_down() {
    for children_already_gone in [false, true] {
        let mut cluster = settled();
        let status = json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}, "aggregateToLabels": {"id": "x"}});
        report(&mut cluster, "a", &status);
        cluster.patch(SERVICE, WEB, &json!({"metadata": {"annotations": {NODEPOOL_LABELSELECTOR: null}}})).unwrap();
        if children_already_gone {
            cluster.delete(poolservice::KIND, "shop/web-a");
            cluster.delete(poolservice::KIND, "shop/web-b");
        }
        cluster.restart();
        cluster.settle().unwrap();

        let metadata = &web(&cluster)["metadata"];
        assert_eq!([&metadata["finalizers"], &metadata["labels"], ingress(&cluster)], [&Value::Null; 3]);
        assert!(children(&cluster).is_empty());
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(100) })]

    #[test]
    fn any_history_ends_in_what_a_restart_would_keep(
        steps in prop::collection::vec(
            (select(&["a", "b", "c"]), select(&["store", "depot"]), select(&["", "tier", "tier=store", "tier in ("])),
            1..6,
        ),
    ) {
        let mut cluster = settled();
        for (pool, tier, selector) in steps {
            add_pool(&mut cluster, pool, tier);
            select_pools(&mut cluster, Some(selector));
            if children(&cluster).contains(&format!("web-{pool}").as_str()) {
                report(&mut cluster, pool, &json!({"aggregateToLabels": {"tier": tier}, "aggregateToAnnotations": {"at": pool}}));
            }
            cluster.restart();
            prop_assert!(cluster.settle().unwrap().is_empty());
        }
    }
}
