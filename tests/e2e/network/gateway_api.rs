use serde_json::{Value, json};
use yurt_testbed::{Cluster, Resource, documents, name, needed, read, repository, unique, wait_until};

use super::{GATEWAY_LABEL, GatewaySite, gateways, shared_cluster};

fn gateway(spec: &Value) -> Value {
    json!({"kind": "Gateway", "metadata": {"name": unique("gw")}, "spec": spec})
}

fn old_gateways(cluster: &Cluster) -> Resource {
    cluster.api("raven.openyurt.io/v1alpha1", "gateways")
}

#[test]
fn a_gateway_gets_default_ports_replicas_and_its_label() {
    let cluster = Cluster::shared();
    let endpoints = json!([{"nodeName": "a", "type": "proxy"}, {"nodeName": "a", "type": "tunnel"}]);
    let reply = gateways(&cluster).dry_run().try_create(gateway(&json!({"endpoints": endpoints}))).unwrap();
    let spec = &reply.body["spec"];
    assert_eq!([&spec["endpoints"][0]["port"], &spec["endpoints"][1]["port"]], [10262, 4500]);
    assert_eq!(spec["nodeSelector"]["matchLabels"], json!({GATEWAY_LABEL: name(&reply.body)}));
    assert_eq!([&spec["proxyConfig"]["Replicas"], &spec["tunnelConfig"]["Replicas"]], [1, 1]);
    assert!(reply.warnings.is_empty(), "{reply:?}");
}

#[test]
fn each_fault_is_refused_with_its_field() {
    let cluster = Cluster::shared();
    let gateways = gateways(&cluster).dry_run();
    let with = |field: &str, value: Value| {
        let mut endpoint = json!({"nodeName": "a", "type": "tunnel"});
        endpoint[field] = value;
        endpoint
    };
    for (field, spec) in [
        ("spec.exposeType", json!({"exposeType": "NodePort"})),
        ("spec.tunnelConfig.Replicas", json!({"tunnelConfig": {"Replicas": 2}})),
        ("spec.endpoints:", json!({"proxyConfig": {"Replicas": 2}, "endpoints": [with("type", json!("proxy"))]})),
        ("spec.endpoints[0].underNAT", json!({"exposeType": "PublicIP", "endpoints": [with("underNAT", json!(true))]})),
        ("spec.endpoints[1].underNAT", json!({"endpoints": [with("underNAT", json!(true)), with("port", json!(1))]})),
        ("spec.endpoints[0].publicIP", json!({"endpoints": [with("publicIP", json!("192.0.2"))]})),
        ("spec.endpoints[0].type", json!({"endpoints": [with("type", json!("Tunnel"))]})),
        ("spec.endpoints[0].nodeName", json!({"endpoints": [with("nodeName", json!(""))]})),
    ] {
        let error = gateways.try_create(gateway(&spec)).unwrap_err();
        assert!(error.code == 422 && error.message.contains(field), "{field}: {error}");
    }
    gateways
        .create(gateway(&json!({"exposeType": "LoadBalancer", "endpoints": [with("publicIP", json!("2001:db8::1"))]})));
}

fn old_endpoints_become_tunnels(cluster: &Cluster) {
    let created = old_gateways(cluster).create(gateway(&json!({"endpoints": [{"nodeName": "a"}]})));
    let spec = &gateways(cluster).get(name(&created))["spec"];
    assert_eq!(spec["endpoints"], json!([{"nodeName": "a", "type": "tunnel", "port": 4500}]));
    assert_eq!([&spec["proxyConfig"]["Replicas"], &spec["tunnelConfig"]["Replicas"]], [1, 1]);
}

#[test]
fn a_gateway_of_the_old_version_has_tunnel_endpoints() {
    old_endpoints_become_tunnels(&Cluster::shared());
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn conversion_also_serves_the_crd_of_upstream() {
    let (cluster, _manager) = Cluster::private().start_with_manager(|manager| manager.controllers("gatewaypickup"));
    let path = needed("YURT_SHARED").join("upstream/openyurt/crds-v1.7.0/raven.openyurt.io_gateways.yaml");
    let theirs = documents(&read(path)).remove(0);
    let crds = cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions");
    let replaced = crds.update(name(&theirs), |crd| {
        let client = crd["spec"]["conversion"]["webhook"]["clientConfig"].take();
        crd["spec"] = theirs["spec"].clone();
        crd["spec"]["conversion"]["webhook"]["clientConfig"] = client;
    });
    // Only upstream's definition is without our printer columns.
    let table = || cluster.kubectl().args(["get", "gateways"]).output().unwrap().stdout;
    gateways(&cluster).create(gateway(&json!({})));
    wait_until("the definition to be served", || !String::from_utf8_lossy(&table()).contains("TUNNEL"));

    old_endpoints_become_tunnels(&cluster);
    assert_eq!(crds.get(name(&theirs))["spec"], replaced["spec"]);
}

#[test]
fn an_edit_through_the_old_version_keeps_proxies_ports_and_seats() {
    let cluster = shared_cluster();
    let site =
        GatewaySite::new(&cluster, 2).create("proxy", json!({"proxyConfig": {"Replicas": 2, "proxyHTTPPort": "80"}}));
    site.wait_active(&[0, 1]);
    let mut expected = gateways(&cluster).get(&site.name)["spec"].take();

    old_gateways(&cluster).update(&site.name, |old| old["spec"]["endpoints"][1]["publicIP"] = "203.0.113.1".into());
    expected["endpoints"][1]["publicIP"] = "203.0.113.1".into();
    assert_eq!(gateways(&cluster).get(&site.name)["spec"], expected);
    let status = site.wait_for(|status| status["activeEndpoints"][1]["publicIP"] == "203.0.113.1");
    assert_eq!(status["activeEndpoints"][0]["type"], "proxy");
}

#[test]
fn the_sample_is_admitted_without_a_warning() {
    let cluster = Cluster::shared();
    let mut samples = documents(&read(repository("config/samples/gateway.yaml")));
    samples.retain(|sample| sample["kind"] == "Gateway");
    assert!(!samples.is_empty());
    for sample in samples {
        let reply = cluster.api_of(&sample).dry_run().param("fieldValidation", "Strict").try_create(sample).unwrap();
        assert!(reply.warnings.is_empty(), "{:?}", reply.warnings);
    }
}
