//! The names and addresses in a node's serving certificate.

use std::time::Duration;

use yurt_api::{
    keys::NODE_POOL,
    kind::{CONFIG_MAP, ENDPOINTS, NODE, SERVICE},
};

use super::*;

const YURTHUB: &str = "kubernetes kubernetes.default kubernetes.default.svc kubernetes.default.svc.cluster.local
    10.96.0.1 fd00:96::1 169.254.2.1 fd00::2:1 127.0.0.1 ::1 0.0.0.0";

/// Edge nodes `a` and `b`, the control plane's `master`, and two Services.
pub(super) fn fleet(flags: &[&str]) -> Simulator {
    let (mut cluster, mut master, mut shop) =
        (cluster(flags), node("master", "10.0.0.2"), service("shop", "db", &["10.96.0.7", "fd00:96::7"]));
    master["metadata"]["labels"] = json!({"node-role.kubernetes.io/control-plane": ""});
    for node in [master, node("a", "192.168.1.10"), node("b", "192.168.2.10 B.Example.com. 2001:db8::b")] {
        cluster.put(NODE, node);
    }
    shop["spec"]["externalIPs"] = json!(["203.0.113.7"]);
    shop["status"] = json!({"loadBalancer": {"ingress": [{"ip": "203.0.113.8"}]}});
    cluster.put(SERVICE, shop);
    cluster.put(SERVICE, service("default", "kubernetes", &["10.96.0.1", "fd00:96::1"]));
    let metadata = json!({"namespace": "default", "name": "kubernetes"});
    cluster.put(ENDPOINTS, json!({"metadata": metadata, "subsets": [{"addresses": [{"ip": "10.0.0.1"}]}]}));
    let kubeconfig = "server: https://API.example.com:6443\nserver: \"https://[2001:db8::1]:443/\"";
    let metadata = json!({"namespace": "kube-public", "name": "cluster-info"});
    cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": {"kubeconfig": kubeconfig}}));
    cluster
}

fn ask(cluster: &mut Simulator, hosts: &str) -> Option<String> {
    refusal(cluster, NODE_A, &serving_for("a", hosts))
}

#[track_caller]
fn refused(cluster: &mut Simulator, hosts: &str, words: &str) {
    assert_refused(cluster, NODE_A, &serving_for("a", hosts), words);
}

#[test]
fn a_yurthub_gets_its_hosts_before_its_node_exists_and_whatever_a_neighbour_lists() {
    let mut cluster = fleet(&[]);
    cluster.delete(NODE, "a");
    cluster.put(NODE, node("liar", &format!("{YURTHUB} a")));
    assert_eq!(ask(&mut cluster, &format!("{YURTHUB} 192.168.1.10 A. Kubernetes.Default.")), None);
}

#[test]
fn listing_a_host_that_is_anothers_gains_a_node_nothing() {
    for (host, objection) in [
        ("10.0.0.1", "the address 10.0.0.1 is an API server's"),
        ("::ffff:10.0.0.1", "the address 10.0.0.1 is an API server's"),
        ("10.0.0.2", "is an API server's"),
        ("2001:db8::1", "is an API server's"),
        ("api.example.com", r#"the name "api.example.com" is an API server's"#),
        ("10.96.0.7", "belongs to the Service shop/db"),
        ("fd00:96::7", "belongs to the Service shop/db"),
        ("203.0.113.7", "belongs to the Service shop/db"),
        ("203.0.113.8", "belongs to the Service shop/db"),
        ("db.shop", "is a Service's"),
        ("a.shop.svc", "is a Service's"),
        ("a.shop.svc.cluster.local.", "is a Service's"),
        ("www.example.com", "is not the node's own"),
        ("*.example.com", r#"the name "*.example.com" is not the node's own"#),
        ("a.*.com", "is not the node's own"),
        ("b", "is not the node's own"),
        ("b.example.com", "is not the node's own"),
        ("x-raven-proxy-internal-svc", "is not the node's own"),
    ] {
        let mut cluster = fleet(&[]);
        refused(&mut cluster, &format!("{YURTHUB} {host}"), objection);
        cluster.put(NODE, node("a", &format!("192.168.1.10 {host}")));
        refused(&mut cluster, host, objection);
    }
}

#[test]
fn a_node_named_after_an_api_server_or_a_service_does_not_get_that_name() {
    for user in ["system:node:api.example.com", "system:node:db.shop.svc.corp.example", "system:node:*.example.com"] {
        let name = user.strip_prefix("system:node:").unwrap();
        assert_refused(&mut fleet(&[]), (user, "system:nodes"), &serving_for(name, name), "ServingNameNotAllowed");
    }
}

#[test]
fn a_nodes_name_under_a_domain_is_its_own_once_it_alone_lists_it() {
    let mut cluster = fleet(&[]);
    refused(&mut cluster, "a.store.example", "is not the node's own");
    cluster.put(NODE, node("a.store.example", ""));
    cluster.put(NODE, node("a", "A.Store.Example."));
    assert!(!is_granted(&mut cluster));
    cluster.delete(NODE, "a.store.example");
    assert!(is_granted(&mut cluster));
}

#[test]
fn two_sites_may_use_one_address_but_two_ready_nodes_of_one_pool_may_not() {
    let mut cluster = fleet(&[]);
    refused(&mut cluster, "2001:db8:0::B", "the address 2001:db8::b belongs to the node b");
    refused(&mut cluster, "192.168.2.10", "belongs to the node b");
    cluster.put(NODE, node("a", "::ffff:192.168.2.10"));
    assert!(is_granted(&mut cluster));

    cluster.patch(NODE, "a", &json!({"metadata": {"labels": {NODE_POOL: "b"}}})).unwrap();
    refused(&mut cluster, "192.168.2.10", "the node b, which is Ready in the same pool");
    cluster.patch(NODE, "b", &not_ready()).unwrap();
    assert!(is_granted(&mut cluster));
}

#[test]
fn a_request_is_approved_when_the_owner_of_its_host_goes() {
    for (host, kind, key) in [
        ("10.96.0.7", SERVICE, "shop/db"),
        ("10.0.0.1", ENDPOINTS, "default/kubernetes"),
        ("2001:db8::1", CONFIG_MAP, "kube-public/cluster-info"),
        ("192.168.2.10", NODE, "b"),
    ] {
        let mut cluster = fleet(&[]);
        refused(&mut cluster, host, host);
        cluster.delete(kind, key);
        assert!(is_granted(&mut cluster), "{host}");
    }
}

#[test]
fn a_control_plane_node_and_one_that_a_balancer_publishes_keep_their_addresses() {
    let mut cluster = fleet(&[]);
    let master = ("system:node:master", "system:nodes");
    assert_eq!(refusal(&mut cluster, master, &serving_for("master", "master 10.0.0.1 10.0.0.2")), None);
    cluster.put(NODE, node("a", "203.0.113.8"));
    assert_eq!(ask(&mut cluster, "203.0.113.8"), None);
}

#[test]
fn a_flag_allows_more_but_an_api_server_only_by_an_entry_of_its_own() {
    let mut cluster = fleet(&["--csr-allowed-serving-names=WWW.example.org., *.Example.com,10.0.0.0/8,,10.0.0.2"]);
    assert_eq!(ask(&mut cluster, "www.example.org x.y.example.com *.example.com 10.96.0.7 10.0.0.2"), None);
    for host in ["example.com", "badexample.com", "*.x.example.com", "api.example.com", "10.0.0.1", "192.168.2.10"] {
        refused(&mut cluster, host, host);
    }
    for typo in ["*", "10.0.0.0/33", "10.0.0.256", "10.0.0", "https://example.com", "a b"] {
        let error = Simulator::with_flags(BOTH, &["--csr-allowed-serving-names", typo]).err().unwrap();
        assert!(format!("{error:#}").contains(&format!("write {typo:?} as a DNS name")), "{error:#}");
    }
}

#[test]
fn an_unreadable_object_holds_up_only_the_addresses_that_may_be_its_own() {
    let (mut cluster, mut broken) = (fleet(&[]), node("c", "192.168.3.10"));
    broken["status"]["conditions"][0]["lastTransitionTime"] = "never".into();
    cluster.put(NODE, broken);
    assert_eq!(ask(&mut cluster, &format!("{YURTHUB} a 192.168.1.10")), None);
    refused(&mut cluster, "192.168.4.10", "may belong to a Node that cannot be read");
    cluster.delete(NODE, "c");
    cluster.advance(Duration::from_mins(1)).unwrap();
    assert!(is_granted(&mut cluster));

    cluster.put(SERVICE, json!({"metadata": {"namespace": "shop", "name": "odd"}, "spec": {"clusterIP": 7}}));
    refused(&mut cluster, "192.168.1.10", "may belong to a Service that cannot be read");
}
