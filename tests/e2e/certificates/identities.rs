//! Verdicts that rest on other objects, and change when those do.

use serde_json::{Value, json};
use yurt_testbed::{Client, Cluster, Manager, text, wait_until};

use super::{CLIENT, HUB_GROUPS, SigningRequest, joining_token, let_request};

const NOT_ALLOWED: &str = "ServingNameNotAllowed";

/// The approver alone, without the Gateway CRD. It starts after `prepare`, so its cache has what that made.
pub(super) fn approver(prepare: impl FnOnce(&Cluster)) -> (Cluster, Manager) {
    let cluster = Cluster::private().controller_manager(&["--controllers=csrsigning"]).start();
    prepare(&cluster);
    let setup = cluster.manager().controllers("csrapprover");
    let manager = setup.edit_manifests(|all| all.retain(|manifest| !is_gateway_crd(manifest))).start();
    (cluster, manager)
}

fn is_gateway_crd(manifest: &Value) -> bool {
    manifest["metadata"]["name"] == "gateways.raven.openyurt.io"
}

fn addresses(all: &[&str]) -> Value {
    json!({"addresses": all.iter().map(|address| json!({"type": "InternalIP", "address": address})).collect::<Vec<_>>()})
}

fn add_node(cluster: &Cluster, name: &str, listed: &[&str]) {
    let mut node = cluster.node(name).object();
    node["status"]["addresses"] = addresses(listed)["addresses"].take();
    cluster.create(node);
}

#[test]
fn a_node_gets_no_host_of_anothers_and_a_token_no_node_that_is_in_use() {
    let (cluster, _manager) = approver(|cluster| {
        add_node(cluster, "edge-1", &["192.168.1.10", "198.51.100.1", "10.96.7.7"]);
        add_node(cluster, "edge-2", &["192.168.2.10"]);
        cluster.apply_yaml(
            "{apiVersion: v1, kind: Service, metadata: {namespace: default, name: db},
              spec: {clusterIP: 10.96.7.7, externalIPs: [203.0.113.7], ports: [{port: 443}]}}\n---
             {apiVersion: v1, kind: Endpoints, metadata: {namespace: default, name: kubernetes},
              subsets: [{addresses: [{ip: 198.51.100.1}], ports: [{port: 6443}]}]}\n---
             {apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-public, name: cluster-info},
              data: {kubeconfig: 'server: https://198.51.100.2:6443'}}",
        );
    });
    let node = cluster.as_user("system:node:edge-1", &["system:nodes"]);
    let ask = |hosts: &[&str]| SigningRequest::serving(&cluster, &node, "edge-1", hosts);
    ask(&["edge-1", "192.168.1.10", "kubernetes.default", "10.96.0.1", "169.254.2.1"]).issued();
    for host in
        ["api.example.com", "*.example.com", "edge-2", "198.51.100.1", "198.51.100.2", "10.96.7.7", "203.0.113.7"]
    {
        let message = ask(&["edge-1", host]).declined(NOT_ALLOWED);
        assert!(message.contains(host), "{message}");
    }
    let reused = ask(&["192.168.2.10"]);
    reused.declined(NOT_ALLOWED);
    node.nodes().patch_status("edge-1", addresses(&["192.168.2.10"]));
    reused.issued();

    let joining = cluster.with_token(&joining_token(&cluster));
    let rejoin = SigningRequest::send(&cluster, &joining, CLIENT, "system:node:edge-2", HUB_GROUPS);
    rejoin.declined("NodeInUse");
    cluster.nodes().patch_status("edge-2", json!({"conditions": [{"type": "Ready", "status": "Unknown"}]}));
    rejoin.issued();
}

/// With the token that a kubelet would give the account's pod on `node`.
fn pod_of(cluster: &Cluster, account: &str, node: &str) -> Client {
    let accounts = cluster.api("v1", "serviceaccounts").within("kube-system");
    accounts.create(json!({"metadata": {"name": account}}));
    let containers = json!([{"name": "agent", "image": "agent"}]);
    let spec = json!({"nodeName": node, "serviceAccountName": account, "containers": containers});
    cluster.pods("kube-system").create(json!({"metadata": {"name": account}, "spec": spec}));
    let bound = json!({"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": account}}});
    let reply = accounts.subresource("token").try_post(account, bound).unwrap();
    let pod = cluster.with_token(text(&reply.body["status"]["token"]));
    let_request(cluster, &pod, "User", &format!("system:serviceaccount:kube-system:{account}"));
    pod
}

#[test]
fn a_tunnel_servers_certificates_go_only_to_a_pod_where_one_should_run() {
    let (cluster, mut manager) = approver(|cluster| {
        add_node(cluster, "edge-1", &["192.168.1.10"]);
        cluster.create(cluster.node("cloud-1").cloud().object());
    });
    let ask = |pod: &Client, server: &str, hosts: &[&str]| {
        let proxy_client = SigningRequest::send(&cluster, pod, CLIENT, "tunnel-proxy-client", &["openyurt:yurttunnel"]);
        [proxy_client, SigningRequest::serving(&cluster, pod, server, hosts)]
    };
    let old_server = pod_of(&cluster, "yurt-tunnel-server", "cloud-1");
    for request in ask(&old_server, "tunnel-server", &["cloud-1", "x-tunnel-server-svc.kube-system.svc"]) {
        request.issued();
    }

    let raven = pod_of(&cluster, "raven-agent-account", "edge-1");
    let requests = ask(&raven, "tunnel-proxy-server", &["edge-1", "192.168.1.10", "x-raven-proxy-internal-svc"]);
    for request in &requests {
        let message = request.declined("RequesterNotEntitled");
        assert!(message.contains(r#"this one is on "edge-1""#), "{message}");
    }
    let manifests = cluster.manager().controllers("csrapprover").manifests();
    cluster.create(manifests.into_iter().find(is_gateway_crd).unwrap());
    cluster.apply_yaml(
        "{apiVersion: raven.openyurt.io/v1beta1, kind: Gateway, metadata: {name: store},
          spec: {exposeType: PublicIP, endpoints: [{nodeName: edge-1, type: proxy}]}}",
    );
    for request in &requests {
        request.issued();
    }

    // Nodes do not wait for Gateways that cannot be read.
    cluster.expect_forbidden();
    cluster.api("rbac.authorization.k8s.io/v1", "clusterroles").update("yurt-manager", |role| {
        role["rules"].as_array_mut().unwrap().retain(|rule| rule["resources"][0] != "gateways");
    });
    manager.restart();
    let is_forbidden = || manager.metric("yurt_manager_controller_waiting", &[("reason", "Forbidden")]) > 0.0;
    wait_until("the missing right to show", is_forbidden);
    let node = cluster.as_user("system:node:edge-1", &["system:nodes"]);
    SigningRequest::serving(&cluster, &node, "edge-1", &["edge-1"]).issued();
}
