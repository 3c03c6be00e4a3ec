//! Which PoolServices a Service has.

use super::*;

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
