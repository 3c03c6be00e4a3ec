use std::{fs, process::Command};

use serde_json::json;
use yurt_testbed::{condition, eventually, text};

use crate::{BUSYBOX, NODE_NAME, STATIC_PODS, isolated, run};

#[test]
#[ignore = "needs YURT_NAMESPACES, containerd, runc, busybox"]
fn a_static_pod_runs_in_a_network_without_an_exit() {
    isolated(|inside| {
        let links = run(Command::new("ip").args(["-brief", "link"]));
        let links: Vec<_> = links.lines().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(links, ["lo", "nowhere@uplink", "uplink@nowhere"]);

        let cluster = inside.cluster().start();
        let _node = inside.node(&cluster);
        let container = json!({"name": "main", "image": BUSYBOX, "command": ["sh", "-c", "hostname; sleep inf"]});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": {"containers": [container]}});
        fs::write(format!("{STATIC_PODS}/app.yaml"), pod.to_string()).unwrap();
        let mirror = format!("app-{NODE_NAME}");
        let pod = cluster.pods("default").wait_for(&mirror, |pod| condition(pod, "Ready")["status"] == "True");
        assert!(text(&pod["status"]["podIP"]).starts_with("198.51.100."));
        eventually("its output", || run(cluster.kubectl().args(["logs", &mirror])), |log| log.trim() == mirror);
    });
}
