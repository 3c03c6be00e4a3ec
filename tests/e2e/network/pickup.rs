use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually_eq, items, text, wait_until};

use super::{GATEWAY_LABEL, GatewaySite, events, gateways, own_cluster, shared_cluster};

fn subnets(status: &Value) -> Value {
    items(&status["nodes"]).iter().map(|member| member["subnets"].clone()).collect()
}

#[test]
fn the_standby_takes_over_with_the_extra_networks_and_stays() {
    let cluster = shared_cluster();
    let site = GatewaySite::new(&cluster, 2).create("tunnel", json!({}));
    site.patch(json!({"metadata": {"annotations": {"raven.openyurt.io/extra-allowed-source-cidrs": "172.16.0.0/12"}}}));
    site.wait_for(|status| subnets(status) == json!([["10.244.0.0/24", "172.16.0.0/12"], ["10.244.1.0/24"]]));

    site.nodes[0].set_ready(false);
    assert_eq!(subnets(&site.wait_active(&[1])), json!([["10.244.0.0/24"], ["10.244.1.0/24", "172.16.0.0/12"]]));

    for ready in [true, false, true] {
        site.nodes[0].set_ready(ready);
    }
    // Once a later change of a node shows in the status, the recovery has been seen too.
    let _newcomer = cluster.node(&format!("{}-2", site.name)).label(GATEWAY_LABEL, &site.name).start();
    let status = site.wait_for(|status| items(&status["nodes"]).len() == 3);
    assert_eq!(status["activeEndpoints"][0]["nodeName"], site.nodes[1].name());
    eventually_eq("the seats won", || events(&cluster, &site.name, "ActiveEndpointElected").list().len(), 2);
}

#[test]
fn what_the_agent_writes_to_the_spec_reaches_the_status() {
    let cluster = shared_cluster();
    let site = GatewaySite::new(&cluster, 1).create("tunnel", json!({"exposeType": "LoadBalancer"}));
    site.wait_active(&[0]);
    gateways(&cluster).update(&site.name, |gateway| {
        let endpoint = &mut gateway["spec"]["endpoints"][0];
        (endpoint["publicIP"], endpoint["config"]) = ("203.0.113.1".into(), json!({"publicKey": "key"}));
    });
    let status = site.wait_for(|status| status["activeEndpoints"][0]["publicIP"] == "203.0.113.1");
    assert_eq!(status["activeEndpoints"][0]["config"], json!({"publicKey": "key", "enable-l3-tunnel": "true"}));

    let table = cluster.kubectl().args(["get", "gw", &site.name, "--no-headers"]).output().unwrap();
    let table = String::from_utf8_lossy(&table.stdout);
    assert_eq!(
        table.split_whitespace().take(3).collect::<Vec<_>>(),
        [&site.name, "LoadBalancer", site.nodes[0].name()]
    );
}

#[test]
fn fewer_seats_keep_the_first_incumbent_and_announce_only_the_losses() {
    let cluster = shared_cluster();
    let mut site = GatewaySite::new(&cluster, 3);
    site.nodes.reverse();
    let site = site.create("proxy", json!({"proxyConfig": {"Replicas": 3}}));
    site.wait_active(&[2, 1, 0]);
    site.patch(json!({"spec": {"proxyConfig": {"Replicas": 1}}}));
    site.wait_active(&[0]);

    let lost = events(&cluster, &site.name, "ActiveEndpointLost").wait_for_list(|lost| lost.len() == 2);
    assert!(lost.iter().all(|event| event["type"] == "Warning" && text(&event["message"]).contains("Replicas")));
    assert_eq!(events(&cluster, &site.name, "ActiveEndpointElected").list().len(), 3);
}

#[test]
fn an_empty_seat_and_a_failover_show_in_the_metrics() {
    let (cluster, manager) = (shared_cluster(), Cluster::shared_manager());
    let site = GatewaySite::new(&cluster, 1).create("tunnel", json!({}));
    let series = |count: u8| {
        format!(r#"yurt_manager_gateway_active_endpoints{{gateway="{}",type="tunnel"}} {count}"#, site.name)
    };
    wait_until("one active endpoint", || manager.metrics().contains(&series(1)));
    site.nodes[0].set_ready(false);
    wait_until("no active endpoint", || manager.metrics().contains(&series(0)));
    events(&cluster, &site.name, "ActiveEndpointLost").wait_for_list(|lost| lost.len() == 1);
    assert!(manager.metric("yurt_manager_events_total", &[("reason", "ActiveEndpointLost")]) >= 1.0);
}

#[test]
fn calico_nodes_fail_over_without_its_crd_and_get_their_blocks_once_it_appears() {
    let (cluster, _manager) = own_cluster();
    let site =
        GatewaySite::with_nodes(&cluster, 2, |node| node.annotation("projectcalico.org/IPv4Address", "192.0.2.1/24"));
    let site = site.create("tunnel", json!({}));
    site.wait_active(&[0]);
    site.nodes[0].set_ready(false);
    assert_eq!(subnets(&site.wait_active(&[1])), json!([["10.244.0.0/24"], ["10.244.1.0/24"]]));

    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    cluster.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "blockaffinities.crd.projectcalico.org"},
        "spec": {
            "group": "crd.projectcalico.org",
            "scope": "Cluster",
            "names": {"kind": "BlockAffinity", "plural": "blockaffinities"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }));
    site.wait_for(|status| subnets(status) == json!([[], []]));

    for (state, cidr) in [("pending", "10.1.1.0/26"), ("confirmed", "10.1.2.0/26")] {
        cluster.create(json!({
            "apiVersion": "crd.projectcalico.org/v1",
            "kind": "BlockAffinity",
            "metadata": {"name": state},
            "spec": {"node": site.nodes[1].name(), "cidr": cidr, "state": state, "deleted": "false"},
        }));
    }
    site.wait_for(|status| subnets(status) == json!([[], ["10.1.2.0/26"]]));
}
