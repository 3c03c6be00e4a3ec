//! What the Service gets from the providers' reports.

use super::*;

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
