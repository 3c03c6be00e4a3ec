use serde_json::{Value, json};
use yurt_testbed::{Cluster, Node, eventually_eq, items, name, text};

use super::{
    GATEWAY_LABEL, GatewaySite, INTERNAL, gateways, hosts, own_cluster, shared_cluster, switch_on, system, versions,
    wait_planned,
};

fn exposed(by: &str) -> Value {
    json!({"exposeType": by, "proxyConfig": {"proxyHTTPSPort": "10250"}})
}

fn hosts_text<'s>(sites: &[&'s GatewaySite<'_>], address: impl Fn(&'s Node) -> &'s str) -> String {
    let nodes = sites.iter().flat_map(|site| &site.nodes);
    let mut lines: Vec<_> = nodes.map(|node| format!("{}\t{}", address(node), node.name())).collect();
    lines.sort();
    lines.join("\n")
}

#[test]
fn the_internal_service_serves_every_exposed_gateway_until_the_proxy_is_switched_off() {
    let (cluster, _manager) = own_cluster();
    let [services, endpoints] = ["services", "endpoints"].map(|plural| system(&cluster, plural));
    let wait_for_addresses = |expected: &[Value]| {
        endpoints.wait_for(INTERNAL, |endpoints| {
            let addresses = items(&endpoints["subsets"][0]["addresses"]);
            addresses.len() == expected.len() && expected.iter().all(|address| addresses.contains(address))
        })
    };
    let _empty = GatewaySite::new(&cluster, 0).create("proxy", exposed("PublicIP"));
    let [first, second] =
        [2, 1].map(|members| GatewaySite::new(&cluster, members).create("proxy", exposed("PublicIP")));

    let subset = wait_for_addresses(&[first.address(0), second.address(0)])["subsets"][0].take();
    assert_eq!(subset["ports"], json!([{"name": "https-10250", "port": 10263, "protocol": "TCP"}]));
    let service = services.get(INTERNAL);
    let ports = json!([{"name": "https-10250", "port": 10250, "protocol": "TCP", "targetPort": 10263}]);
    assert_eq!((&service["spec"]["ports"], &service["metadata"]["labels"]), (&ports, &json!({"app": "raven"})));
    let cluster_ip = text(&service["spec"]["clusterIP"]);
    eventually_eq("the hosts", || hosts(&cluster), hosts_text(&[&first, &second], |_| cluster_ip));

    first.nodes[0].set_ready(false);
    wait_for_addresses(&[first.address(1), second.address(0)]);
    second.patch(json!({"spec": {"proxyConfig": {"proxyHTTPPort": "9100"}}}));
    services.wait_for(INTERNAL, |service| service["spec"]["ports"][0]["name"] == "http-9100");
    first.nodes[1].set_ready(false);
    second.nodes[0].set_ready(false);
    wait_for_addresses(&[]);
    assert_eq!(services.get(INTERNAL)["metadata"]["uid"], service["metadata"]["uid"]);

    second.nodes[0].set_ready(true);
    second.wait_active(&[0]);
    system(&cluster, "configmaps").patch("raven-cfg", json!({"data": {"enable-l7-proxy": "false"}}));
    second.wait_active(&[]);
    services.wait_gone(INTERNAL);
    endpoints.wait_gone(INTERNAL);
    eventually_eq("the hosts", || hosts(&cluster), hosts_text(&[&first, &second], Node::address));
}

#[test]
fn a_public_service_is_changed_in_place_gets_its_endpoints_back_and_follows_the_seat() {
    let cluster = shared_cluster();
    let site = GatewaySite::new(&cluster, 2).create("tunnel", json!({"exposeType": "LoadBalancer"}));
    let [services, endpoints] = ["services", "endpoints"].map(|plural| site.public(plural));
    let wait_for_member = |member| {
        let subsets = json!([{"addresses": [site.address(member)], "ports": [{"port": 4500, "protocol": "UDP"}]}]);
        endpoints.wait_for_list(|all| all.len() == 1 && all[0]["subsets"] == subsets).remove(0)
    };
    let first = wait_for_member(0);
    let service = services.get(name(&first));
    assert_eq!(service["metadata"]["annotations"], json!({"svc.openyurt.io/discard": "true"}));
    assert_eq!(service["metadata"]["labels"], first["metadata"]["labels"]);

    endpoints.delete(name(&first));
    assert_eq!(name(&wait_for_member(0)), name(&service));

    gateways(&cluster).update(&site.name, |gateway| gateway["spec"]["endpoints"][0]["port"] = 4600.into());
    let mut expected = service["spec"].clone();
    expected["ports"][0]["port"] = 4600.into();
    services.wait_for(name(&service), |service| service["spec"] == expected);

    site.nodes[0].set_ready(false);
    let second = wait_for_member(1);
    eventually_eq("the Services", || services.names(), [name(&second)]);
}

#[test]
fn a_gateway_deleted_while_the_manager_is_down_leaks_nothing() {
    let (cluster, mut manager) = own_cluster();
    let site = GatewaySite::new(&cluster, 1).create("proxy", exposed("LoadBalancer"));
    site.public("endpoints").wait_for_list(|all| all.len() == 1);
    system(&cluster, "endpoints").wait_for(INTERNAL, |_| true);

    manager.stop();
    gateways(&cluster).delete(&site.name);
    manager.restart();
    for plural in ["services", "endpoints"] {
        system(&cluster, plural).wait_for_list(<[Value]>::is_empty);
    }
}

/// The objects are as OpenYurt leaves them after a failover.
#[test]
fn a_takeover_and_heartbeats_change_nothing() {
    let (cluster, mut manager) = Cluster::private().start_with_manager(|manager| manager.controllers("ravenl3"));
    let site = GatewaySite::new(&cluster, 2).create("tunnel", json!({"exposeType": "LoadBalancer"}));
    eventually_eq("the hosts", || hosts(&cluster), hosts_text(&[&site], Node::address));
    // As raven-agent does.
    let edited =
        gateways(&cluster).update(&site.name, |it| it["spec"]["endpoints"][1]["publicIP"] = "203.0.113.1".into());
    let status = site.wait_for(|status| {
        items(&status["nodes"]).len() == 2 && status["observedGeneration"] == edited["metadata"]["generation"]
    });
    manager.stop();

    switch_on(&cluster);
    system(&cluster, "configmaps").patch("raven-cfg", json!({"data": {"enable-l7-proxy": "false"}}));
    let node = site.nodes[1].name();
    let mut active = edited["spec"]["endpoints"][1].clone();
    active["config"] = json!({"enable-l3-tunnel": "true"});
    let readiness: Vec<_> = items(&status["conditions"]).iter().filter(|it| it["type"] != "EndpointsIdle").collect();
    gateways(&cluster).patch_status(&site.name, json!({"activeEndpoints": [active], "conditions": readiness}));
    let labels = json!({
        GATEWAY_LABEL: site.name, "raven.openyurt.io/gateway-type": "tunnel", "raven.openyurt.io/endpoints-name": node,
    });
    let metadata = json!({"name": format!("x-raven-tunnel-svc-{}-5eed1e55", site.name), "labels": labels});
    let ports = json!([{"protocol": "UDP", "port": 4500, "targetPort": 4500}]);
    let spec = json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": ports});
    system(&cluster, "services").create(json!({"metadata": metadata, "spec": spec}));
    let subset = json!({"addresses": [site.address(1)], "ports": [{"protocol": "UDP", "port": 4500}]});
    system(&cluster, "endpoints").create(json!({"metadata": metadata, "subsets": [subset]}));

    let (before, audit) = (versions(&cluster), cluster.audit());
    manager.restart();
    for controller in ["pickup", "dns", "internal-service", "public-service"] {
        wait_planned(&manager, &format!("gateway-{controller}-controller"));
    }
    for _ in 0..60 {
        site.nodes.iter().for_each(Node::heartbeat);
    }
    manager.wait_idle();
    assert_eq!(audit.writes(), []);
    assert_eq!(versions(&cluster), before);
}
