//! containerd, the kubelet and kube-proxy.

use std::{fs, process::Command, thread};

use serde_json::Value;
use yurt_testbed::{Cluster, Process, condition, items, name, text, wait_until};

use crate::{BUSYBOX, Image, NODE_ADDRESS, NODE_NAME, Registry, run, try_run};

const KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";
const FILES: [(&str, &str); 4] = [
    ("/etc/containerd/config.toml", include_str!("config/containerd.toml")),
    ("/etc/cni/net.d/pods.conflist", include_str!("config/cni.json")),
    ("/etc/kubernetes/kubelet.yaml", include_str!("config/kubelet.yaml")),
    ("/etc/kubernetes/kube-proxy.yaml", include_str!("config/kube-proxy.yaml")),
];

/// The node [`NODE_NAME`]. If the test fails, it prints what became of the pods.
pub struct RealNode<'c> {
    cluster: &'c Cluster,
    daemons: Vec<Process>,
}

impl<'c> RealNode<'c> {
    pub(crate) fn start(cluster: &'c Cluster) -> Self {
        for (path, content) in FILES {
            fs::write(path, content).unwrap();
        }
        fs::copy(cluster.kubeconfig(), KUBECONFIG).unwrap();
        let spawn = |program: &str, command: &mut Command| Process::spawn(command, &cluster.folder().join(program));
        let containerd = spawn("containerd.log", &mut Command::new("containerd"));
        wait_until("containerd to answer", || {
            containerd.assert_running();
            try_run(Command::new("ctr").arg("version")).is_ok()
        });
        let mut node = Self { cluster, daemons: vec![containerd] };
        node.load(BUSYBOX, Image::busybox());

        let node_flags = [format!("--kubeconfig={KUBECONFIG}"), format!("--node-ip={NODE_ADDRESS}")];
        for (program, flags) in [("kubelet", &node_flags[..]), ("kube-proxy", &[])] {
            let mut command = Command::new(cluster.programs().join(program));
            command.arg(format!("--config=/etc/kubernetes/{program}.yaml")).args(flags);
            node.daemons.push(spawn(&format!("{program}.log"), &mut command));
        }
        wait_until("the node to be Ready and untainted", || {
            node.daemons.iter().for_each(Process::assert_running);
            let object = cluster.nodes().get(NODE_NAME);
            condition(&object, "Ready")["status"] == "True" && object["spec"]["taints"].is_null()
        });
        node
    }

    /// Gives the node an image. Pods that name it need a pull policy other than `Always`.
    pub fn load(&self, name: &str, image: Image) {
        let archive = image.archive(name);
        run(Command::new("ctr").args(["-n", "k8s.io", "images", "import", "--snapshotter", "native"]).arg(&archive));
    }

    /// Starts a registry that the node can pull from.
    pub fn registry(&self) -> Registry {
        Registry::start(self.cluster)
    }

    /// The images that a container refers to, running or not. The kubelet collects none of these.
    pub fn images_in_use(&self) -> Vec<String> {
        let table = run(Command::new("ctr").args(["-n", "k8s.io", "containers", "list"]));
        table.lines().skip(1).filter_map(|row| row.split_whitespace().nth(1)).map(Into::into).collect()
    }

    /// Sends a signal, such as `STOP`, to the main process of each of a pod's containers.
    pub fn signal(&self, pod: &Value, signal: &str) {
        let containers = items(&pod["status"]["containerStatuses"]);
        assert!(!containers.is_empty(), "{} has no container yet", name(pod));
        for container in containers {
            let id = text(&container["containerID"]).trim_start_matches("containerd://");
            run(Command::new("ctr").args(["-n", "k8s.io", "tasks", "kill", "--signal", signal, id]));
        }
    }
}

impl Drop for RealNode<'_> {
    fn drop(&mut self) {
        if !thread::panicking() {
            return;
        }
        let mut pods = self.cluster.kubectl();
        pods.args(["get", "pods,events", "--all-namespaces", "--field-selector=metadata.namespace!=kube-node-lease"]);
        let mut logs = Command::new("sh");
        logs.args(["-c", "tail -n 10 /var/log/pods/*/*/*.log"]);
        for (mut command, lines) in [(pods, 40), (logs, 120)] {
            let report = try_run(&mut command).unwrap_or_else(|complaint| complaint);
            report.lines().take(lines).for_each(|line| eprintln!("{line}"));
        }
    }
}
