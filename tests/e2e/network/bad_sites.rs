//! One site's bad value in an object that all sites share, on a server that validates addresses strictly.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually_eq, items, text};

use super::{GatewaySite, INTERNAL, events, load_balancers::BalancedService, switch_on, system};

#[test]
fn one_sites_bad_values_block_no_other_site() {
    let (cluster, manager) = Cluster::private()
        .api_server_flags(&["--feature-gates=StrictIPCIDRValidation=true"])
        .start_with_manager(|manager| manager.controllers("ravenl3,loadbalancerset"));
    let audit = cluster.audit();
    the_proxies_endpoints_and_ports(&cluster);
    a_services_load_balancers(&cluster);
    manager.wait_idle();
    assert!(audit.writes().iter().all(|write| write.code != 422), "{:?}", audit.writes());
}

fn the_proxies_endpoints_and_ports(cluster: &Cluster) {
    switch_on(cluster);
    let site = |address: &str, ports: &str| {
        let addresses = json!([{"type": "InternalIP", "address": address}]);
        GatewaySite::with_nodes(cluster, 1, |node| node.edit(|node| node["status"]["addresses"] = addresses.clone()))
            .create("proxy", json!({"exposeType": "PublicIP", "proxyConfig": {"proxyHTTPSPort": ports}}))
    };
    let every_port: Vec<_> = (1..=u16::MAX).map(|port| port.to_string()).collect();
    let bad = site("::ffff:127.0.0.1", &every_port.join(","));
    let _others = ["::ffff:192.0.2.201", "192.0.2.202"].map(|address| site(address, "10250"));

    let addresses = || {
        let endpoints = system(cluster, "endpoints").get(INTERNAL);
        items(&endpoints["subsets"][0]["addresses"]).iter().map(|it| it["ip"].clone()).collect::<Value>()
    };
    eventually_eq("the addresses", addresses, json!(["192.0.2.201", "192.0.2.202"]));
    system(cluster, "services")
        .wait_for(INTERNAL, |it| items(&it["spec"]["ports"]).iter().any(|it| it["port"] == 10250));
    for (object, reason) in [(bad.nodes[0].name(), "UnusableAddress"), (&bad.name, "TooManyProxyPorts")] {
        events(cluster, object, reason).wait_for_list(|events| !events.is_empty());
    }
}

fn a_services_load_balancers(cluster: &Cluster) {
    let set = BalancedService::new(cluster).serve();
    set.services.patch("web", json!({"metadata": {"annotations": {"own": "x".repeat(100_000)}}}));
    let ingress = json!([{"ip": "::ffff:203.0.113.1"}, {"ip": "203.0.113.01"}, {"hostname": "203.0.113.01"}]);
    let bad = json!({
        "loadBalancer": {"ingress": ingress},
        "aggregateToLabels": {"vendor": "a b"},
        "aggregateToAnnotations": {"id": "x".repeat(200_000)},
    });
    set.children.patch_status(&set.child(0), bad);
    let good = json!({
        "loadBalancer": {"ingress": [{"ip": "203.0.113.2"}]},
        "aggregateToLabels": {"vendor": "acme"},
        "aggregateToAnnotations": {"id": "7"},
    });
    set.children.patch_status(&set.child(1), good);

    set.services.wait_for("web", |web| {
        let ips = items(&web["status"]["loadBalancer"]["ingress"]).iter().map(|entry| text(&entry["ip"]));
        ips.eq(["203.0.113.1", "203.0.113.2"])
            && web["metadata"]["labels"]["aggregated.vendor"] == "acme"
            && web["metadata"]["annotations"]["aggregated.id"] == "7"
    });
    events(cluster, &set.child(0), "AggregationSkipped").wait_for_list(|events| events.len() == 4);
}
