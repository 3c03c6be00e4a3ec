use serde_json::{Value, json};
use yurt_api::{
    condition::Readiness,
    gateway::{self},
    json,
    keys::{EXTRA_ALLOWED_SOURCE_CIDRS, GATEWAY},
    kind::{CONFIG_MAP, NODE},
};
use yurt_runtime::GaugeSample;

use super::GatewayFixture;
use crate::{pickup::BLOCK_AFFINITY, reasons};

fn two_tunnels() -> GatewayFixture {
    GatewayFixture::with_gateway(&[("a", "tunnel"), ("b", "tunnel")], &json!({}))
}

fn subnets(site: &GatewayFixture) -> Value {
    json::items(&site.status()["nodes"]).iter().map(|member| member["subnets"].clone()).collect()
}

fn add_block(site: &mut GatewayFixture, cidr: &str, state: &str) {
    let spec = json!({"node": "a", "cidr": cidr, "state": state});
    site.0.put(BLOCK_AFFINITY, json!({"metadata": {"name": cidr.replace(['/', ':'], "-")}, "spec": spec}));
    site.settle();
}

fn run_calico(site: &mut GatewayFixture) {
    site.edit(NODE, "a", &json!({"metadata": {"annotations": {"projectcalico.org/IPv4Address": "192.0.2.1/24"}}}));
}

#[test]
fn a_flapping_node_never_takes_the_seat_back() {
    let mut site = two_tunnels();
    assert_eq!(site.active(), ["a/tunnel"]);
    site.set_ready("a", "Unknown");
    for status in ["True", "False", "True"] {
        site.0.restart();
        assert!(site.set_ready("a", status).is_empty());
        assert_eq!(site.active(), ["b/tunnel"]);
    }
    assert_eq!(
        site.messages("ActiveEndpointLost"),
        ["The tunnel endpoint on node a (public IP unknown) is no longer active: node a is not Ready"]
    );
    assert_eq!(site.messages("ActiveEndpointElected").len(), 2);
}

#[test]
fn a_vacant_seat_keeps_a_gateway_from_being_ready_unless_its_site_is_dark() {
    let readiness = |site: &GatewayFixture| {
        let status: gateway::Status = serde_json::from_value(site.status().clone()).unwrap();
        let generation = site.0.get(gateway::KIND, "gw").unwrap()["metadata"]["generation"].as_i64();
        assert_eq!(status.observed_generation, generation);
        Readiness::of(&status.conditions).unwrap()
    };
    let mut site = GatewayFixture::with_gateway(&[("a", "tunnel")], &json!({}));
    assert_eq!(readiness(&site), Readiness::Ready);
    site.set_ready("a", "Unknown");
    let no_endpoint = "no tunnel endpoint can be elected: node a is not Ready";
    assert_eq!(readiness(&site), Readiness::reconciling(reasons::NO_ACTIVE_ENDPOINT, no_endpoint));
    site.set_ready("b", "Unknown");
    site.set_ready("c", "Unknown");
    assert_eq!(readiness(&site), Readiness::Ready);

    site.edit(gateway::KIND, "gw", &json!({"spec": {"exposeType": "NodePort"}}));
    assert_eq!(readiness(&site), Readiness::stalled(reasons::INVALID_SPEC, site.messages("InvalidSpec")[0]));
}

#[test]
fn what_the_agent_writes_reaches_the_status_without_an_event() {
    let mut site = two_tunnels();
    let mut endpoint = json!({
        "nodeName": "a", "type": "tunnel", "port": 4500, "publicIP": "203.0.113.1", "natType": "Symmetric",
        "publicPort": 9, "config": {"publicKey": "key"}, "fieldOfANewerSchema": true,
    });
    site.edit(gateway::KIND, "gw", &json!({"spec": {"endpoints": [endpoint]}}));
    endpoint["config"]["enable-l3-tunnel"] = "true".into();
    assert_eq!(site.status()["activeEndpoints"], json!([endpoint]));
    assert_eq!(site.0.events().len(), 1);
}

#[test]
fn replicas_count_distinct_nodes_and_a_negative_count_elects_all() {
    let endpoints = [("c", "proxy"), ("c", "proxy"), ("b", "tunnel"), ("b", "proxy"), ("a", "proxy")];
    for (replicas, expected) in [
        (0, vec!["b/tunnel"]),
        (2, vec!["b/proxy", "b/tunnel", "c/proxy"]),
        (-1, vec!["a/proxy", "b/proxy", "b/tunnel", "c/proxy"]),
    ] {
        assert_eq!(
            GatewayFixture::with_gateway(&endpoints, &json!({"proxyConfig": {"Replicas": replicas}})).active(),
            expected
        );
    }
}

#[test]
fn taints_and_cordons_do_not_count_but_membership_does() {
    let mut site = two_tunnels();
    let cordon = json!({"spec": {"unschedulable": true, "taints": [{"key": "k", "effect": "NoExecute"}]}});
    assert!(site.edit(NODE, "a", &cordon).is_empty());

    site.add_gateway("other", &[("a", "tunnel")], &json!({}));
    site.edit(NODE, "a", &json!({"metadata": {"labels": {GATEWAY: "other"}}}));
    assert_eq!(site.active(), ["b/tunnel"]);
    assert_eq!(site.0.get(gateway::KIND, "other").unwrap()["status"]["activeEndpoints"][0]["nodeName"], "a");
}

#[test]
fn an_empty_seat_is_measured_and_explained() {
    let mut site = two_tunnels();
    let measure = |site: &GatewayFixture| site.0.measure("yurt_manager_gateway_active_endpoints");
    assert_eq!(measure(&site), [GaugeSample::new(&["gw", "tunnel"], 1)]);

    site.0.delete(NODE, "b");
    site.set_ready("a", "False");
    assert_eq!(measure(&site), [GaugeSample::new(&["gw", "tunnel"], 0)]);
    let waits: Vec<_> = site.0.waits().map(|(_, wait)| wait).collect();
    assert_eq!(waits, ["no tunnel endpoint can be elected: node a is not Ready, node b does not exist"]);

    site.switch("enable-l3-tunnel", "false");
    assert_eq!(measure(&site), []);
}

#[test]
fn only_a_missing_config_map_means_off_not_an_unreadable_one() {
    let mut site = GatewayFixture::with_gateway(&[("a", "tunnel")], &json!({"exposeType": "LoadBalancer"}));
    site.configure("raven-cfg", &json!("not a map"));
    assert!(site.0.settle_despite_failures().unwrap().is_empty());

    site.0.delete(CONFIG_MAP, "kube-system/raven-cfg");
    site.settle();
    assert!(site.active().is_empty());
}

#[test]
fn every_member_is_listed_even_without_an_address_or_a_pod_network() {
    let mut site = two_tunnels();
    site.0.delete(NODE, "c");
    site.edit(NODE, "a", &json!({"spec": {"podCIDR": null}, "status": null}));
    site.set_address("b", "198.51.100.2");
    let members = json!([
        {"nodeName": "a", "privateIP": "", "subnets": []},
        {"nodeName": "b", "privateIP": "198.51.100.2", "subnets": ["10.244.2.0/24"]},
    ]);
    assert_eq!(site.status()["nodes"], members);
}

#[test]
fn a_calico_node_has_its_confirmed_blocks_of_one_family_in_order() {
    let mut site = two_tunnels();
    run_calico(&mut site);
    assert_eq!(subnets(&site)[0], json!([]));
    for cidr in ["10.1.2.0/26", "10.1.1.0/26", "2001:db8::/122"] {
        add_block(&mut site, cidr, "confirmed");
    }
    add_block(&mut site, "10.1.3.0/26", "pending");
    assert_eq!(subnets(&site)[0], json!(["10.1.1.0/26", "10.1.2.0/26"]));
}

#[test]
fn calico_blocks_stored_in_another_order_are_left_alone() {
    let mut site = two_tunnels();
    run_calico(&mut site);
    add_block(&mut site, "10.1.1.0/26", "confirmed");
    add_block(&mut site, "10.1.2.0/26", "confirmed");
    let mut nodes = site.status()["nodes"].clone();
    nodes[0]["subnets"].as_array_mut().unwrap().reverse();
    assert!(site.edit(gateway::KIND, "gw", &json!({"status": {"nodes": nodes}})).is_empty());
}

#[test]
fn extra_networks_are_trimmed_checked_and_follow_the_tunnel() {
    let mut site = two_tunnels();
    let listed = " 198.51.100.0/24 ,, 10.0.0.0/33,nonsense,2001:db8::/64,172.16.0.0/12\r\n";
    site.edit(gateway::KIND, "gw", &json!({"metadata": {"annotations": {EXTRA_ALLOWED_SOURCE_CIDRS: listed}}}));
    assert_eq!(subnets(&site)[0], json!(["10.244.1.0/24", "198.51.100.0/24", "172.16.0.0/12"]));
    assert!(site.messages("InvalidExtraCIDR")[0].ends_with("left out: 10.0.0.0/33, nonsense, 2001:db8::/64"));

    site.set_ready("a", "False");
    site.set_ready("b", "False");
    assert_eq!(subnets(&site), json!([["10.244.1.0/24"], ["10.244.2.0/24"], ["10.244.3.0/24"]]));
}
