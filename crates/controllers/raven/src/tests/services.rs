use serde_json::{Value, json};
use yurt_api::{
    Kind,
    gateway::{self},
    json,
    keys::GATEWAY,
    kind::{ENDPOINTS, SERVICE},
    names,
};
use yurt_runtime::{Verb, client::ApiError};

use super::GatewayFixture;

const INTERNAL: &str = "kube-system/x-raven-proxy-internal-svc";

fn proxies(ports: &Value) -> GatewayFixture {
    GatewayFixture::with_gateway(
        &[("a", "proxy"), ("b", "proxy")],
        &json!({"exposeType": "PublicIP", "proxyConfig": ports}),
    )
}

fn tunnels() -> GatewayFixture {
    GatewayFixture::with_gateway(&[("a", "tunnel"), ("b", "tunnel")], &json!({"exposeType": "LoadBalancer"}))
}

/// `name:target` for each port of the internal Service.
fn internal_ports(site: &GatewayFixture) -> Vec<String> {
    let ports = json::items(&site.0.get(SERVICE, INTERNAL).unwrap()["spec"]["ports"]);
    ports.iter().map(|port| format!("{}:{}", json::text(&port["name"]), port["targetPort"])).collect()
}

fn addresses<'s>(site: &'s GatewayFixture, key: &str) -> Vec<&'s str> {
    let subset = &site.0.get(ENDPOINTS, key).unwrap()["subsets"][0];
    json::items(&subset["addresses"]).iter().map(|address| json::text(&address["ip"])).collect()
}

fn keys(site: &GatewayFixture, kind: &'static Kind) -> Vec<String> {
    site.0.list(kind).iter().map(|object| format!("kube-system/{}", json::text(&object["metadata"]["name"]))).collect()
}

/// A copy of the first public object of this kind, under another name.
fn twin(site: &mut GatewayFixture, kind: &'static Kind, name: &str, patch: &Value) {
    let mut copy = site.0.list(kind)[0].clone();
    copy["metadata"] = json!({"namespace": "kube-system", "name": name, "labels": copy["metadata"]["labels"]});
    site.0.put(kind, copy);
    site.0.patch(kind, &format!("kube-system/{name}"), patch).unwrap();
}

#[test]
fn port_lists_are_cleaned_and_aimed_at_the_configured_targets() {
    let mut site = proxies(&json!({"proxyHTTPPort": " 9100,080, 80,,x,0,70000\r\n", "proxyHTTPSPort": "10250"}));
    assert_eq!(internal_ports(&site), ["http-80:10264", "http-9100:10264", "https-10250:10263"]);

    let addresses = json!({"proxy-internal-secure-addr": "[::]:7443", "proxy-internal-insecure-addr": "7080"});
    site.configure("raven-agent-config", &addresses);
    site.settle();
    assert_eq!(internal_ports(&site), ["http-80:10264", "http-9100:10264", "https-10250:7443"]);
    assert_eq!(site.0.get(ENDPOINTS, INTERNAL).unwrap()["subsets"][0]["ports"][2]["port"], 7443);
    assert!(site.messages("InvalidAddress")[0].starts_with("data.proxy-internal-insecure-addr"));
}

#[test]
fn a_port_listed_for_both_schemes_keeps_the_one_in_service() {
    let both = json!({"proxyHTTPPort": "1", "proxyHTTPSPort": "1"});
    assert_eq!(internal_ports(&proxies(&both)), ["https-1:10263"]);

    let mut site = proxies(&json!({"proxyHTTPPort": "1"}));
    site.edit(gateway::KIND, "gw", &json!({"spec": {"proxyConfig": both}}));
    assert_eq!(internal_ports(&site), ["http-1:10264"]);
    assert_eq!(site.messages("ProxyPortConflict").len(), 1);
}

#[test]
fn without_ports_there_is_one_event_and_an_existing_service_stays() {
    let site = proxies(&json!({}));
    assert_eq!((site.0.get(SERVICE, INTERNAL), site.messages("NoProxyPorts").len()), (None, 1));

    let mut site = proxies(&json!({"proxyHTTPPort": "80"}));
    site.edit(gateway::KIND, "gw", &json!({"spec": {"proxyConfig": {"proxyHTTPPort": ""}}}));
    site.set_ready("a", "False");
    assert_eq!(internal_ports(&site), ["http-80:10264"]);
    assert_eq!(addresses(&site, INTERNAL), ["192.0.2.2"]);
}

#[test]
fn the_internal_endpoints_follow_the_proxy_past_empty_gateways_and_end_up_empty() {
    let mut site = proxies(&json!({"proxyHTTPSPort": "10250"}));
    site.add_gateway("empty", &[], &json!({"exposeType": "PublicIP"}));
    let service = site.0.get(SERVICE, INTERNAL).cloned();
    site.set_ready("a", "False");
    site.set_address("b", "198.51.100.2");
    assert_eq!(addresses(&site, INTERNAL), ["198.51.100.2"]);
    site.set_ready("b", "False");
    assert!(addresses(&site, INTERNAL).is_empty());
    assert_eq!(site.0.get(SERVICE, INTERNAL).cloned(), service);
}

#[test]
fn an_address_that_the_server_would_refuse_costs_only_its_own_node() {
    let mut site = proxies(&json!({"Replicas": 2, "proxyHTTPSPort": "10250"}));
    let refused = ["127.0.0.1", "::ffff:127.0.0.1", "169.254.7.7", "0.0.0.0", "192.0.02.1"];
    for address in refused {
        site.set_address("a", address);
        assert_eq!(addresses(&site, INTERNAL), ["192.0.2.2"], "{address}");
    }
    let told = site.0.events().iter().filter(|event| event.reason == "UnusableAddress");
    assert_eq!(told.map(|event| event.subject.key.name()).collect::<Vec<_>>(), refused.map(|_| "a"));

    site.set_address("a", "::ffff:192.0.2.1");
    assert_eq!(addresses(&site, INTERNAL), ["192.0.2.1", "192.0.2.2"]);
}

#[test]
fn an_address_that_two_sites_share_may_be_stored_once() {
    let mut site = proxies(&json!({"Replicas": 2, "proxyHTTPSPort": "10250"}));
    site.set_address("b", "192.0.2.1");
    let mut subsets = site.0.get(ENDPOINTS, INTERNAL).unwrap()["subsets"].clone();
    subsets[0]["addresses"] = json!([subsets[0]["addresses"][0]]);
    assert!(site.edit(ENDPOINTS, INTERNAL, &json!({"subsets": subsets})).is_empty());
}

#[test]
fn a_gateway_that_lists_too_many_ports_loses_only_its_own() {
    let all: Vec<_> = (1..=9000).map(|port: u16| port.to_string()).collect();
    let mut site = proxies(&json!({"proxyHTTPPort": all.join(",")}));
    site.add_gateway("modest", &[], &json!({"exposeType": "PublicIP", "proxyConfig": {"proxyHTTPSPort": "10250"}}));
    let ports = internal_ports(&site);
    assert_eq!((ports.len(), ports.last().unwrap().as_str()), (2000, "https-10250:10263"));
    let told = site.0.events().iter().rfind(|event| event.reason == "TooManyProxyPorts").unwrap();
    assert_eq!((told.subject.key.name(), told.message.contains("so 7001 are left out")), ("gw", true));
}

#[test]
fn public_names_are_valid_for_any_gateway_and_never_change() {
    let mut site = tunnels();
    let first = keys(&site, SERVICE);
    site.set_ready("a", "False");
    assert_ne!(keys(&site, SERVICE), first);
    site.set_ready("a", "True");
    site.set_ready("b", "False");
    assert_eq!((keys(&site, SERVICE), keys(&site, ENDPOINTS)), (first.clone(), first));

    let long = format!("{}.example.com", "g".repeat(40));
    site.add_node("d", &long, 4);
    site.add_gateway(&long, &[("d", "tunnel"), ("d", "proxy")], &json!({"exposeType": "LoadBalancer"}));
    let all = keys(&site, SERVICE);
    assert!(all.len() == 3 && all.iter().all(|key| names::is_dns_label(&key["kube-system/".len()..])), "{all:?}");
}

#[test]
fn a_public_service_keeps_what_others_set_on_it() {
    let mut site = tunnels();
    let key = keys(&site, SERVICE).remove(0);
    let mut port = json!({"protocol": "UDP", "port": 4500, "targetPort": 4500, "nodePort": 30001});
    let theirs =
        json!({"metadata": {"annotations": {"cloud": "id"}}, "spec": {"ports": [port], "clusterIP": "10.96.0.9"}});
    assert!(site.edit(SERVICE, &key, &theirs).is_empty());

    site.configure("raven-agent-config", &json!({"tunnel-bind-addr": ":4501"}));
    site.edit(SERVICE, &key, &json!({"spec": {"externalTrafficPolicy": "Cluster"}}));
    port["targetPort"] = 4501.into();
    let spec =
        json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": [port], "clusterIP": "10.96.0.9"});
    let service = site.0.get(SERVICE, &key).unwrap();
    assert_eq!((&service["spec"], &service["metadata"]["annotations"]["cloud"]), (&spec, &json!("id")));
}

#[test]
fn among_twins_the_one_with_an_address_stays_and_its_endpoints_take_its_name() {
    let mut site = tunnels();
    twin(&mut site, SERVICE, "y-addressed", &json!({"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.1"}]}}}));
    twin(&mut site, SERVICE, "z-pending", &json!({}));
    twin(&mut site, ENDPOINTS, "z-misnamed", &json!({}));
    site.settle();
    assert_eq!([keys(&site, SERVICE), keys(&site, ENDPOINTS)], [["kube-system/y-addressed"]; 2]);
}

#[test]
fn an_endpoint_without_a_public_ip_is_announced_at_its_present_load_balancers() {
    for traffic in ["proxy", "tunnel"] {
        let mut site =
            GatewayFixture::with_gateway(&[("a", traffic), ("b", traffic)], &json!({"exposeType": "LoadBalancer"}));
        let announced = |site: &GatewayFixture| json::text(&site.status()["activeEndpoints"][0]["publicIP"]).to_owned();
        let provide = |site: &mut GatewayFixture, ingress: Value| {
            let service = keys(site, SERVICE).remove(0);
            site.edit(SERVICE, &service, &json!({"status": {"loadBalancer": {"ingress": ingress}}}));
            (announced(site), site.status().to_string().contains("NoPublicIP"))
        };
        let named = json!({"hostname": "lb.example.com"});
        assert_eq!(provide(&mut site, json!([named])), (String::new(), true));
        assert_eq!(provide(&mut site, json!([named, {"ip": "203.0.113.1"}])), ("203.0.113.1".into(), false));

        // The seat returns, to a new load balancer.
        for (node, status) in [("a", "False"), ("a", "True"), ("b", "False")] {
            site.set_ready(node, status);
            assert_eq!(announced(&site), "");
        }
        assert_eq!(provide(&mut site, json!([{"ip": "203.0.113.2"}])).0, "203.0.113.2");

        let own = json!({"nodeName": "a", "type": traffic, "port": 7, "publicIP": "198.51.100.1"});
        site.edit(gateway::KIND, "gw", &json!({"spec": {"endpoints": [own]}}));
        assert_eq!(announced(&site), "198.51.100.1");
    }
}

#[test]
fn services_that_are_not_ours_are_never_touched() {
    let mut site = tunnels();
    twin(&mut site, SERVICE, "z-node-port", &json!({"spec": {"type": "NodePort"}}));
    twin(&mut site, ENDPOINTS, "z-node-port", &json!({}));
    let labels = json!({GATEWAY: "gw"});
    let own = json!({"namespace": "kube-system", "name": "z-own", "labels": labels});
    site.0.put(SERVICE, json!({"metadata": own, "spec": {"type": "LoadBalancer"}}));
    site.0.delete(gateway::KIND, "gw");
    site.settle();
    assert_eq!(keys(&site, SERVICE), ["kube-system/z-node-port", "kube-system/z-own"]);
    assert_eq!(keys(&site, ENDPOINTS), ["kube-system/z-node-port"]);
}

#[test]
fn a_failover_does_not_wait_for_the_cloud_to_release_a_name() {
    let mut site = tunnels();
    let held = keys(&site, SERVICE).remove(0);
    site.edit(SERVICE, &held, &json!({"metadata": {"finalizers": ["example.com/cloud"]}}));
    site.set_ready("a", "False");
    site.set_ready("a", "True");
    site.set_ready("b", "False");
    let endpoints = keys(&site, ENDPOINTS);
    assert!(endpoints.len() == 1 && endpoints[0] != held, "{endpoints:?}");
    assert_eq!(addresses(&site, &endpoints[0]), ["192.0.2.1"]);

    site.edit(SERVICE, &held, &json!({"metadata": {"finalizers": null}}));
    assert_eq!(keys(&site, SERVICE), endpoints);
}

#[test]
fn a_deletion_that_fails_is_reported_and_holds_up_no_failover() {
    let mut site = tunnels();
    site.0.refuse(|change| (change.verb() == Verb::Delete).then(|| ApiError::new(500, "etcd is busy")));
    site.0.patch(yurt_api::kind::NODE, "a", &json!({"status": {"conditions": null}})).unwrap();
    site.0.settle_despite_failures().unwrap();
    assert_eq!((keys(&site, ENDPOINTS).len(), site.messages("DeleteServiceFail").len()), (2, 2));
}

#[test]
fn an_endpoint_that_cannot_have_a_service_is_named() {
    let mut site = tunnels();
    site.edit(
        gateway::KIND,
        "gw",
        &json!({"spec": {"endpoints": [{"nodeName": "a", "type": "tunnel", "port": 70000}]}}),
    );
    assert_eq!((keys(&site, SERVICE).len(), site.messages("EndpointNotExposed").len()), (0, 1));
}
