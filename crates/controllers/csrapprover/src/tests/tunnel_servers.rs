//! Where Raven's and the old tunnel's servers may run, and the hosts that they get.

use yurt_api::{
    gateway::KIND as GATEWAY,
    kind::{NODE, SERVICE},
};

use super::{serving_names::fleet, *};

const OLD_SERVER: User = ("system:serviceaccount:kube-system:yurt-tunnel-server", "system:serviceaccounts");

fn on(node: &str, mut request: Value) -> Value {
    request["spec"]["extra"] = json!({"authentication.kubernetes.io/node-name": [node]});
    request
}

fn gateway(endpoints: &[(&str, &str)]) -> Value {
    let endpoint =
        |(node, traffic): &(&str, &str)| json!({"nodeName": node, "type": traffic, "publicIP": "203.0.113.1"});
    json!({"metadata": {"name": "cloud"}, "spec": {"endpoints": endpoints.iter().map(endpoint).collect::<Vec<_>>()}})
}

#[test]
fn ravens_server_certificates_wait_until_a_gateway_lists_the_pods_node_as_a_proxy_endpoint() {
    let [serving, proxy_client, agent] = tunnel_requests().map(|request| on("a", request));
    for request in [serving, proxy_client] {
        let mut cluster = fleet(&[]);
        cluster.put(GATEWAY, gateway(&[("a", "tunnel"), ("b", "proxy")]));
        assert_eq!(refusal(&mut cluster, RAVEN, &agent), None, "every node runs the agent's half");
        assert_refused(
            &mut cluster,
            RAVEN,
            &request,
            r#"proxy endpoint may have this certificate, and this one is on "a""#,
        );
        cluster.put(GATEWAY, gateway(&[("a", "proxy")]));
        assert!(is_granted(&mut cluster));
        assert_eq!(cluster.events().len(), 1);
        assert_refused(&mut cluster, STRANGER, &request, "--csr-trusted-service-accounts");
    }
}

#[test]
fn a_request_that_names_no_node_is_approved_with_an_event() {
    let reasons = tunnel_requests().map(|request| {
        let mut cluster = cluster(&[]);
        assert_eq!(refusal(&mut cluster, RAVEN, &request), None);
        cluster.events().iter().map(|event| event.reason.name).collect::<String>()
    });
    assert_eq!(reasons, ["NodeNotVerified", "NodeNotVerified", ""]);
}

#[test]
fn raven_gets_the_hosts_of_its_node_its_gateway_and_its_services_and_no_others() {
    let mut cluster = fleet(&[]);
    let mut public = service("kube-system", "x-raven-proxy-svc-cloud-1", &["10.96.0.21"]);
    public["metadata"]["annotations"] =
        json!({"raven.openyurt.io/public-service-external-dns-name": "gw.example.com, api.example.com,*.example.com"});
    public["status"] = json!({"loadBalancer": {"ingress": [{"ip": "203.0.113.21"}, {"hostname": "lb.example.com"}]}});
    cluster.put(SERVICE, public);
    cluster.put(SERVICE, service("kube-system", "x-raven-proxy-internal-svc", &["10.96.0.20"]));
    cluster.put(GATEWAY, gateway(&[("a", "proxy"), ("master", "proxy")]));
    // Behind the same NAT as the gateway.
    cluster.put(NODE, node("c", "203.0.113.1"));

    let services = "127.0.0.1 203.0.113.1 10.96.0.20 10.96.0.21 203.0.113.21 lb.example.com gw.example.com
        x-raven-proxy-internal-svc x-raven-proxy-internal-svc.kube-system x-raven-proxy-internal-svc.kube-system.svc
        x-raven-proxy-svc-cloud-1.kube-system.svc.cluster.local";
    for (node, address) in [("a", "192.168.1.10"), ("master", "10.0.0.2")] {
        let request = serving_for("tunnel-proxy-server", &format!("{node} {address} {services}"));
        assert_eq!(refusal(&mut cluster, RAVEN, &request), None, "before Kubernetes 1.30");
        assert_eq!(refusal(&mut cluster, RAVEN, &on(node, request)), None);
    }
    for host in [
        "api.example.com",
        "*.example.com",
        "b",
        "192.168.2.10",
        "10.0.0.2",
        "10.96.0.7",
        "x-raven-proxy-1.example.com",
    ] {
        assert_refused(&mut cluster, RAVEN, &on("a", serving_for("tunnel-proxy-server", host)), host);
    }
    for host in ["10.96.0.20", "203.0.113.21", "gw.example.com"] {
        assert_refused(&mut cluster, NODE_A, &serving_for("a", host), host);
    }
}

#[test]
fn the_old_tunnel_server_needs_a_cloud_node_and_no_gateway() {
    let (mut cluster, mut worker) = (fleet(&[]), node("worker", "10.0.0.3"));
    worker["metadata"]["labels"] = json!({"openyurt.io/is-edge-worker": "false"});
    cluster.put(NODE, worker);
    let mut public = service("kube-system", "x-tunnel-server-svc", &["10.96.0.30"]);
    public["metadata"]["annotations"] = json!({"x-tunnel-server-external-addr": "tunnel.example.com:31008"});
    cluster.put(SERVICE, public);

    let hosts =
        "master 10.0.0.2 worker 10.0.0.3 127.0.0.1 ::1 10.96.0.30 x-tunnel-server-svc.kube-system tunnel.example.com";
    for request in [serving_for("tunnel-server", hosts), client("tunnel-proxy-client", &["openyurt:yurttunnel"])] {
        assert_eq!(refusal(&mut cluster, OLD_SERVER, &on("worker", request.clone())), None);
        assert_refused(&mut cluster, OLD_SERVER, &on("a", request.clone()), "only a pod on a cloud node");
        assert_refused(&mut cluster, RAVEN, &on("worker", request), "a Gateway lists");
    }
}

#[test]
fn a_node_with_a_tunnel_servers_name_gets_only_a_nodes_hosts() {
    let (mut cluster, user) = (fleet(&[]), ("system:node:tunnel-server", "system:nodes"));
    assert_eq!(refusal(&mut cluster, user, &serving_for("tunnel-server", "kubernetes 192.168.5.10")), None);
    assert_refused(&mut cluster, user, &serving_for("tunnel-server", "x-tunnel-server-svc"), "not the node's own");
}
