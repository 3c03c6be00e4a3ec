//! The real raven-agent on three nodes, with the rights and arguments of its own chart, in a network with no way out.

mod machine;

use std::{fs, process::Command};

use serde_json::{Value, json};
use yurt_kubelet::{NODE_ADDRESS, isolated, try_run};
use yurt_testbed::{Cluster, Process, eventually, eventually_eq, items, name, needed, read, text, wait_until};

use self::machine::{Machine, ROUTER, connect_edge_site, install, public_key};
use super::{GATEWAY_LABEL, INTERNAL, gateways, hosts, system};
use crate::chart::helm::Helm;

const PROXY_BALANCER: &str = "203.0.113.1";
const TUNNEL_BALANCER: &str = "203.0.113.2";
const PUBLIC_IP: &str = "203.0.113.3";
const LOG: &str = "open for business";

#[test]
#[ignore = "needs YURT_UPSTREAM_RAVEN_AGENT, YURT_UPSTREAM_RAVEN_SOURCE, YURT_UPSTREAM_WIREGUARD_GO, YURT_CONDA, YURT_NAMESPACES, openssl"]
fn raven_agent_gets_its_certificates_carries_kubectl_logs_and_configures_its_tunnel() {
    let helm = Helm::new(3, "kube-system");
    isolated(|_| {
        install(&needed("YURT_UPSTREAM_RAVEN_AGENT"), "raven-agent");
        install(&needed("YURT_UPSTREAM_WIREGUARD_GO"), "wireguard-go");
        let flags = ["--endpoint-reconciler-type=lease", "--kubelet-preferred-address-types=Hostname"];
        let setup = Cluster::private().address(NODE_ADDRESS).api_server_flags(&flags).controller_manager(&[]);
        let (cluster, _manager) = setup.scheduler().start_with_manager(|it| it.controllers("ravenl3,csrapprover"));
        let chart = needed("YURT_UPSTREAM_RAVEN_SOURCE").join("charts/raven-agent");
        helm.on(&cluster).install(&chart, &["--set=vpn.driver=wireguard"]);

        connect_edge_site();
        let mut cloud = Machine::cloud(&cluster, "cloud-0", "10.244.0.0/24");
        let mut first = Machine::edge(&cluster, "edge-0", "198.51.100.10", "10.244.2.0/24");
        let mut second = Machine::edge(&cluster, "edge-1", "198.51.100.11", "10.244.4.0/24");
        let _kube_proxy = start_kube_proxy(&cluster);
        for machine in [&mut cloud, &mut first, &mut second] {
            machine.start_agent(&[]);
        }
        let container = json!({"name": "main", "image": "till"});
        let pod = json!({"metadata": {"name": "till"}, "spec": {"nodeName": "edge-1", "containers": [container]}});
        cluster.pods("default").create(pod);
        let _kubelet = second.serve_log("default/till/main", LOG);

        create_gateways(&cluster);
        serve_hosts_file(&cluster);
        // A cloud takes longer to make a load balancer than the agent takes to start its server.
        wait_until("the proxy server", || cloud.log().contains("start proxy server"));
        provide_load_balancer(&cluster, "proxy", PROXY_BALANCER);
        provide_load_balancer(&cluster, "tunnel", TUNNEL_BALANCER);
        configures_the_tunnel(&cluster, &cloud, &first, &second);
        carries_logs_at(PROXY_BALANCER, &cluster, &mut cloud, &first, &[]);
        assert!(second.log().contains("tunnel-proxy-client"), "the kubelet's port saw another client");

        first.fail();
        gateways(&cluster).wait_for("edge", |edge| active(edge, "proxy")["nodeName"] == "edge-1");
        eventually("the log after a failover", || logs(&cluster), Result::is_ok).unwrap();

        // An address that the cloud translates to the node's.
        cloud.sh(&format!("iptables -t nat -A PREROUTING -d {PUBLIC_IP} -j DNAT --to-destination {NODE_ADDRESS}"));
        let endpoints = json!([{"nodeName": "cloud-0", "type": "proxy", "publicIP": PUBLIC_IP}]);
        gateways(&cluster).patch("cloud", json!({"spec": {"exposeType": "PublicIP", "endpoints": endpoints}}));
        wait_until("the client to move", || second.log().contains(&format!("redirected from {PUBLIC_IP}")));
        carries_logs_at(PUBLIC_IP, &cluster, &mut cloud, &second, &["--server-cert-ips", PUBLIC_IP]);

        assert_all_was_granted(&cluster);
    });
}

/// It is what leads the cluster's and the load balancers' addresses to our Endpoints.
fn start_kube_proxy(cluster: &Cluster) -> Process {
    let mut command = Command::new(cluster.programs().join("kube-proxy"));
    command.arg("--kubeconfig").arg(cluster.kubeconfig()).arg("--hostname-override=cloud-0");
    // These leave the machine's own settings as they are.
    command.args(["--oom-score-adj=0", "--conntrack-max-per-core=0", "--iptables-localhost-nodeports=false"]);
    command.args(["--conntrack-tcp-timeout-established=0s", "--conntrack-tcp-timeout-close-wait=0s"]);
    Process::spawn(&mut command, &cluster.folder().join("kube-proxy.log"))
}

/// Neither says `Replicas`. The edge names its address, so that its agents ask no public service for it.
fn create_gateways(cluster: &Cluster) {
    let both = |node: &str| ["proxy", "tunnel"].map(|traffic| json!({"nodeName": node, "type": traffic}));
    let ports = json!({"proxyHTTPSPort": "10250"});
    let cloud = json!({"exposeType": "LoadBalancer", "proxyConfig": ports, "endpoints": both("cloud-0")});
    let mut behind_nat = [both("edge-0"), both("edge-1")].concat();
    for endpoint in &mut behind_nat {
        (endpoint["underNAT"], endpoint["publicIP"]) = (true.into(), ROUTER.into());
    }
    for (name, spec) in [("cloud", cloud), ("edge", json!({"endpoints": behind_nat}))] {
        gateways(cluster).create(json!({"kind": "Gateway", "metadata": {"name": name}, "spec": spec}));
    }
}

fn provide_load_balancer(cluster: &Cluster, traffic: &str, address: &str) {
    let services = system(cluster, "services");
    let labels = format!("{GATEWAY_LABEL}=cloud,raven.openyurt.io/gateway-type={traffic}");
    let service = services.labelled(&labels).wait_for_list(|all| all.len() == 1).remove(0);
    services.patch_status(name(&service), json!({"loadBalancer": {"ingress": [{"ip": address}]}}));
}

/// In place of Raven's DNS server, which serves the same file to the API server.
fn serve_hosts_file(cluster: &Cluster) {
    let service = system(cluster, "services").wait_for(INTERNAL, |service| !service.is_null());
    let line = format!("{}\tedge-1", text(&service["spec"]["clusterIP"]));
    let file = eventually("the hosts file", || hosts(cluster), |file| file.contains(&line));
    fs::write("/etc/hosts", format!("127.0.0.1\tlocalhost\n{file}\n")).unwrap();
}

fn active<'g>(gateway: &'g Value, traffic: &str) -> &'g Value {
    items(&gateway["status"]["activeEndpoints"]).iter().find(|it| it["type"] == traffic).unwrap_or(&Value::Null)
}

fn logs(cluster: &Cluster) -> Result<(), String> {
    let log = try_run(cluster.kubectl().args(["logs", "till", "--request-timeout=5s"]))?;
    if log == LOG { Ok(()) } else { Err(log) }
}

/// v0.4.4 keeps a certificate that lacks the server's new address. The cure is the one in the manual.
fn carries_logs_at(address: &str, cluster: &Cluster, server: &mut Machine<'_>, client: &Machine<'_>, flags: &[&str]) {
    let is_outdated = || client.log().contains(&format!(", not {address}"));
    if eventually("the client to dial", || logs(cluster), |logs| logs.is_ok() || is_outdated()).is_err() {
        println!("the server's certificate lacks {address}");
        server.sh("rm /var/lib/raven/proxy.server/pki/raven-proxy-server-*");
        server.start_agent(flags);
        eventually("the log", || logs(cluster), Result::is_ok).unwrap();
    }
}

/// No packet passes: the agent gives its private key only to a device that the kernel made.
fn configures_the_tunnel(cluster: &Cluster, cloud: &Machine<'_>, edge: &Machine<'_>, member: &Machine<'_>) {
    let has_key = |gateway: &Value| active(gateway, "tunnel")["config"]["publicKey"].is_string();
    let [cloud_end, edge_end] =
        ["cloud", "edge"].map(|name| active(&gateways(cluster).wait_for(name, has_key), "tunnel").clone());
    assert_eq!(cloud_end["publicIP"], TUNNEL_BALANCER);

    // They must go before a failover: the agent crashes in removing one, if the kernel lacks the ipset type hash:net,net.
    let _devices = [cloud, edge].map(Machine::start_wireguard);
    // The agents have been failing, and would take long to try again.
    gateways(cluster).patch("edge", json!({"metadata": {"annotations": {"again": "1"}}}));
    for (machine, peer, networks) in
        [(cloud, edge_end, &["10.244.2.0/24", "10.244.4.0/24"][..]), (edge, cloud_end, &["10.244.0.0/24"])]
    {
        let mut expected = vec![public_key(&peer), format!("endpoint={}:4500", text(&peer["publicIP"]))];
        expected.extend(networks.iter().map(|network| format!("allowed_ip={network}")));
        eventually_eq("the WireGuard peer", || machine.wireguard_peers(), expected);
        let routes = machine.sh("ip route show table all dev raven-wg0");
        assert!(networks.iter().all(|network| routes.contains(network)), "{routes}");
    }
    let links = || member.sh("ip -details link show type vxlan");
    eventually("the other member's VXLAN", links, |links| links.contains(&format!("remote {}", edge.node.address())));
}

fn assert_all_was_granted(cluster: &Cluster) {
    let requests = cluster.api("certificates.k8s.io/v1", "certificatesigningrequests").list();
    let is_issued = |request: &Value| request["status"]["certificate"].is_string();
    // The server's two, and a client's on each edge node.
    assert!(requests.len() >= 4 && requests.iter().all(is_issued), "{requests:?}");

    let log = read(cluster.folder().join("audit.jsonl"));
    let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let own: Vec<_> = events.filter(|it| text(&it["user"]["username"]).ends_with(":raven-agent-account")).collect();
    let refused: Vec<_> =
        own.iter().filter(|it| matches!(it["responseStatus"]["code"].as_i64(), Some(403 | 422))).collect();
    assert!(!own.is_empty() && refused.is_empty(), "{refused:?}");
}
