use std::{
    net::{Ipv4Addr, TcpListener, UdpSocket},
    process::Command,
    time::Instant,
};

use serde_json::json;
use yurt_testbed::{Process, Signal, eventually, eventually_eq, programs, scratch_dir, text};

use super::{GatewaySite, HOSTS, INTERNAL, events, hosts, own_cluster, system};

#[test]
fn a_burst_of_nodes_costs_a_handful_of_writes_and_a_full_map_is_warned_of_in_time() {
    let (cluster, manager) = own_cluster();
    let maps = system(&cluster, "configmaps");
    maps.wait_for(HOSTS, |_| true);
    let status = json!({"addresses": [{"type": "InternalIP", "address": "192.0.2.1"}]});
    let join = |name: &str| cluster.nodes().create(json!({"metadata": {"name": name}, "status": status}));

    let (audit, began) = (cluster.audit(), Instant::now());
    for index in 0..500 {
        join(&format!("node-{index}"));
    }
    eventually_eq("the number of hosts", || hosts(&cluster).lines().count(), 500);
    let (writes, took) = (audit.writes().iter().filter(|write| write.name == HOSTS).count(), began.elapsed());
    println!("500 nodes joined in {took:?} and cost {writes} writes");
    assert!(writes as u64 <= 2 + took.as_secs() / 3, "{writes} writes in {took:?}");

    // Another key takes the room that tens of thousands of nodes would, and leaves none for one more.
    let padding = "x".repeat((1 << 20) - hosts(&cluster).len());
    maps.patch(HOSTS, json!({"data": {"padding": padding}}));
    events(&cluster, HOSTS, "HostsFileNearlyFull").wait_for_list(|events| events.len() == 1);
    assert!(manager.metrics().contains("yurt_manager_gateway_dns_bytes 1048576\n"));

    join("one-too-many");
    events(&cluster, HOSTS, "HostsFileTooLarge").wait_for_list(|events| events.len() == 1);
    maps.patch(HOSTS, json!({"data": {"padding": null}}));
    eventually_eq("the number of hosts", || hosts(&cluster).lines().count(), 501);
    manager.wait_idle();
    assert!(audit.writes().iter().all(|write| write.code != 422), "{:?}", audit.writes());
}

/// Free for TCP and UDP. The testbed's own ports end below this range, and it holds their UDP side itself.
fn dns_port() -> u16 {
    let is_free = |port: &u16| {
        let address = (Ipv4Addr::LOCALHOST, *port);
        UdpSocket::bind(address).is_ok() && TcpListener::bind(address).is_ok()
    };
    (32_000..32_768).find(is_free).unwrap()
}

#[test]
#[ignore = "needs dnsmasq, dig"]
fn a_real_dns_server_resolves_nodes_from_the_hosts_text() {
    let (cluster, _manager) = own_cluster();
    let site = GatewaySite::new(&cluster, 2);
    let status = json!({"addresses": [{"type": "InternalIP", "address": "2001:db8::6"}]});
    cluster.nodes().create(json!({"metadata": {"name": "six.example.com"}, "status": status}));

    let (folder, port) = (scratch_dir(), dns_port().to_string());
    let file = folder.path().join("hosts");
    std::fs::write(&file, eventually("three hosts", || hosts(&cluster), |text| text.lines().count() == 3)).unwrap();
    // It has no upstream resolver and no other hosts file, so every answer comes from our text.
    let mut command = Command::new(programs::on_path("dnsmasq").unwrap());
    command.args(["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--bind-interfaces"]);
    command.args([
        "--listen-address=127.0.0.1",
        &format!("--port={port}"),
        &format!("--addn-hosts={}", file.display()),
    ]);
    let server = Process::spawn(&mut command, &folder.path().join("dnsmasq.log"));
    let resolve = |name: &str, record: &str| {
        server.assert_running();
        let mut dig = Command::new(programs::on_path("dig").unwrap());
        let output = dig.args(["-r", "@127.0.0.1", "-p", &port, "+short", "-t", record, "-q", name]).output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    };

    for node in &site.nodes {
        // Simulated nodes get IPv6 addresses once the IPv4 ones for documentation have run out.
        let record = if node.address().contains(':') { "AAAA" } else { "A" };
        eventually_eq("a node's address", || resolve(node.name(), record), node.address());
    }
    assert_eq!(resolve("six.example.com", "AAAA"), "2001:db8::6");
    assert_eq!(resolve("no-such-node", "A"), "");

    let site = site.create("proxy", json!({"exposeType": "PublicIP", "proxyConfig": {"proxyHTTPSPort": "10250"}}));
    let service = system(&cluster, "services").wait_for(INTERNAL, |_| true);
    let proxy = text(&service["spec"]["clusterIP"]);
    std::fs::write(&file, eventually("the proxy", || hosts(&cluster), |text| text.starts_with(proxy))).unwrap();
    server.signal(Signal::HUP);
    for name in [site.nodes[0].name(), site.nodes[1].name(), "six.example.com"] {
        eventually_eq("a node's address", || resolve(name, "A"), proxy);
    }
}
