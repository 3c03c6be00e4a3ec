//! A node's network and file system, within the test's own namespaces, and what runs there.

use std::{
    fmt::Write as _,
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use yurt_kubelet::{NODE_ADDRESS, run};
use yurt_testbed::{Cluster, Node, NodeSetup, Process, items, name, text, wait_until};

use crate::network::GATEWAY_LABEL;

/// The edge site's side of the router.
pub(super) const ROUTER: &str = "198.51.100.1";
/// A machine has a `/tmp` of its own, so its programs are copied here.
const PROGRAMS: &str = "/var/lib/programs";
const ACCOUNT: &str = "run/secrets/kubernetes.io/serviceaccount";
const WIREGUARD: &str = "raven-wg0";

pub(super) fn install(program: &Path, name: &str) {
    fs::create_dir_all(PROGRAMS).unwrap();
    fs::copy(program, Path::new(PROGRAMS).join(name)).unwrap();
}

/// Makes the test's own network the cloud, with an edge site that can dial it and cannot be dialled.
pub(super) fn connect_edge_site() {
    run(Command::new("sh").arg("-ec").arg(format!(
        "ip link add name site type bridge
         ip address add {ROUTER}/24 dev site
         ip link set site up
         iptables --append OUTPUT --out-interface site --protocol tcp --syn --jump REJECT"
    )));
}

fn start(node: NodeSetup<'_>, gateway: &str, address: &str, pods: &str) -> Node {
    let describe = |node: &mut Value| {
        node["spec"]["podCIDR"] = pods.into();
        node["status"]["addresses"][0]["address"] = address.into();
        node["status"]["daemonEndpoints"] = json!({"kubeletEndpoint": {"Port": 10250}});
    };
    node.label(GATEWAY_LABEL, gateway).edit(describe).start()
}

pub(super) struct Machine<'c> {
    cluster: &'c Cluster,
    pub(super) node: Node,
    /// Keeps the namespaces open.
    anchor: Process,
    agent: Option<Process>,
}

impl<'c> Machine<'c> {
    /// Shares its network with the API server.
    pub(super) fn cloud(cluster: &'c Cluster, name: &str, pods: &str) -> Self {
        let node = cluster.node(name).cloud().label("node-role.kubernetes.io/control-plane", "");
        Self::new(cluster, start(node, "cloud", NODE_ADDRESS, pods), &["--mount"])
    }

    pub(super) fn edge(cluster: &'c Cluster, name: &str, address: &str, pods: &str) -> Self {
        let machine = Self::new(cluster, start(cluster.node(name), "edge", address, pods), &["--mount", "--net"]);
        run(Command::new("sh").arg("-ec").arg(format!(
            "ip link add name {name} type veth peer name eth0 netns {}
             ip link set {name} master site up",
            machine.anchor.id()
        )));
        machine.sh(&format!(
            "ip link set lo up
             ip address add {address}/24 dev eth0
             ip link set eth0 up
             ip route add default via {ROUTER}"
        ));
        machine
    }

    fn new(cluster: &'c Cluster, node: Node, namespaces: &[&str]) -> Self {
        let furnish = "mkdir -p /var/lib/raven
                       for private in /run /tmp /var/lib/raven; do mount -t tmpfs tmpfs $private; done
                       echo furnished
                       exec sleep inf";
        let mut unshare = Command::new("unshare");
        unshare.args(namespaces).args(["sh", "-ec", furnish]);
        let anchor = Process::spawn(&mut unshare, &cluster.folder().join(format!("{}.log", node.name())));
        wait_until("a machine's namespaces", || {
            anchor.assert_running();
            anchor.log().contains("furnished")
        });
        Self { cluster, node, anchor, agent: None }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.env_clear().env("PATH", format!("{PROGRAMS}:/usr/sbin:/usr/bin:/sbin:/bin"));
        command.args([&format!("--target={}", self.anchor.id()), "--mount", "--net", program]);
        command
    }

    pub(super) fn sh(&self, script: &str) -> String {
        run(self.command("sh").args(["-ec", script]))
    }

    fn path(&self, file: &str) -> PathBuf {
        format!("/proc/{}/root/{file}", self.anchor.id()).into()
    }

    fn put(&self, file: &str, content: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
    }

    fn spawn(&self, command: &mut Command) -> Process {
        Process::spawn(command, &self.cluster.folder().join(format!("{}.log", self.node.name())))
    }

    /// All that its programs printed.
    pub(super) fn log(&self) -> String {
        self.anchor.log()
    }

    /// Runs raven-agent as a kubelet would run the chart's pod on this node: with its arguments and its token. It
    /// replaces one that is running.
    pub(super) fn start_agent(&mut self, flags: &[&str]) {
        self.agent = None;
        // A new container has a new /tmp.
        self.sh("rm -f /tmp/*.sock");
        let pods =
            self.cluster.pods("kube-system").param("fieldSelector", &format!("spec.nodeName={}", self.node.name()));
        let pod = pods.wait_for_list(|pods| pods.len() == 1).remove(0);
        let mut token = self.cluster.kubectl();
        token.args(["create", "token", text(&pod["spec"]["serviceAccountName"]), "--namespace=kube-system"]);
        token.args(["--bound-object-kind=Pod", "--bound-object-name", name(&pod)]);
        self.put(&format!("{ACCOUNT}/token"), run(&mut token).trim());
        self.put(&format!("{ACCOUNT}/ca.crt"), self.cluster.ca());

        let (_, port) = self.cluster.url().rsplit_once(':').unwrap();
        let mut agent = self.command("raven-agent");
        agent.args(items(&pod["spec"]["containers"][0]["args"]).iter().map(text)).args(flags);
        agent.envs([("KUBERNETES_SERVICE_HOST", NODE_ADDRESS), ("KUBERNETES_SERVICE_PORT", port)]);
        agent.envs([("NODE_NAME", self.node.name()), ("NODE_IP", self.node.address()), ("VPN_CONNECTION_PSK", "test")]);
        self.agent = Some(self.spawn(&mut agent));
    }

    /// Answers the request of `kubectl logs`, but only to a client that has a certificate of the cluster.
    pub(super) fn serve_log(&self, container: &str, content: &str) -> Process {
        let identity = rcgen::generate_simple_self_signed([self.node.name().into()]).unwrap();
        self.put("run/kubelet/pair.pem", &(identity.cert.pem() + &identity.signing_key.serialize_pem()));
        self.put("run/kubelet/ca.crt", self.cluster.ca());
        self.put(&format!("run/kubelet/containerLogs/{container}"), content);
        let serve = "cd /run/kubelet
                     exec openssl s_server -WWW -accept 10250 -cert pair.pem -CAfile ca.crt -Verify 1 -verify_return_error";
        self.spawn(self.command("sh").args(["-ec", serve]))
    }

    /// Makes the agent's WireGuard device in user space, for a kernel that cannot. The agent takes it as it is.
    pub(super) fn start_wireguard(&self) -> Process {
        let device = self.spawn(self.command("wireguard-go").args(["--foreground", WIREGUARD]));
        wait_until("the WireGuard device", || self.path(&format!("run/wireguard/{WIREGUARD}.sock")).exists());
        self.sh(&format!("ip link set {WIREGUARD} up"));
        device
    }

    /// The key, address and networks of the device's peers.
    pub(super) fn wireguard_peers(&self) -> Vec<String> {
        let mut socket = UnixStream::connect(self.path(&format!("run/wireguard/{WIREGUARD}.sock"))).unwrap();
        socket.write_all(b"get=1\n\n").unwrap();
        let lines = BufReader::new(socket).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        lines
            .filter(|line| ["public_key=", "endpoint=", "allowed_ip="].iter().any(|key| line.starts_with(key)))
            .collect()
    }

    /// Stops its agent, and the node is no longer Ready.
    pub(super) fn fail(&mut self) {
        self.agent = None;
        self.node.set_ready(false);
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- {} ---\n{}", self.node.name(), lines[lines.len().saturating_sub(40)..].join("\n"));
        }
    }
}

/// A key from a Gateway, as WireGuard's socket prints it.
pub(super) fn public_key(endpoint: &Value) -> String {
    let key = BASE64_STANDARD.decode(text(&endpoint["config"]["publicKey"])).unwrap();
    key.iter().fold("public_key=".into(), |mut line, byte| {
        write!(line, "{byte:02x}").unwrap();
        line
    })
}
