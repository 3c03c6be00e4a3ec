//! OpenYurt's own node agent as the client.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Process, condition, eventually, free_port, http_get, needed, scratch_dir, text};

use super::{CLIENT, HUB_GROUPS, SigningRequest, identities::approver, let_request, requests};

const SERVING_APPROVED: &str = "system:node:hub: Auto approving openyurt tls server certificate";

struct Yurthub {
    process: Process,
    port: u16,
}

impl Yurthub {
    /// `command` names the program and how it bootstraps.
    fn start(cluster: &Cluster, command: &mut Command, folder: &Path) -> Self {
        let port = free_port();
        // Cloud mode asks for the same certificates as edge mode, which would write under /var/lib whatever the flags say.
        let flags = format!(
            "--working-mode=cloud --node-name=hub --nodepool-name=none
             --enable-dummy-if=false --enable-iptables=false --profiling=false --dummy-if-ip=::1
             --node-ip=127.0.0.1 --bind-address=127.0.0.1 --bind-proxy-address=127.0.0.1
             --serve-port={port} --proxy-port={} --proxy-secure-port={} --multiplexer-port={} --server-addr={}",
            free_port(),
            free_port(),
            free_port(),
            cluster.url(),
        );
        command.current_dir(folder).args(flags.split_whitespace());
        command.arg("--root-dir").arg(folder.join("root")).arg("--disk-cache-path").arg(folder.join("cache"));
        Self { process: Process::spawn(command, &folder.join("yurthub.log")), port }
    }

    /// It opens its ports only when it has both certificates.
    fn wait_serving(&self) {
        let health = || {
            self.process.assert_running();
            http_get(self.port, "/v1/healthz").map(|(code, _)| code).ok()
        };
        eventually("yurthub to serve", health, |code| *code == Some(200));
    }
}

/// Each request's user and approval, sorted.
fn approvals(cluster: &Cluster) -> Vec<String> {
    let describe =
        |csr: &Value| format!("{}: {}", text(&csr["spec"]["username"]), text(&condition(csr, "Approved")["message"]));
    let all = requests(cluster, cluster).list();
    let mut seen: Vec<String> = all.iter().map(describe).collect();
    seen.sort();
    seen
}

fn with_ready_node(cluster: &Cluster) {
    cluster.create(cluster.node("hub").object());
}

#[test]
#[ignore = "needs YURT_UPSTREAM_YURTHUB"]
fn a_real_yurthub_rejoins_with_its_tenants_token_once_its_node_is_no_longer_ready() {
    let ((cluster, _manager), folder) = (approver(with_ready_node), scratch_dir());
    let token = cluster.bootstrap_token(&["system:bootstrappers:openyurt:tenant:shop"]);
    let_request(&cluster, &cluster.with_token(&token), "Group", "system:bootstrappers");
    let mut command = Command::new(needed("YURT_UPSTREAM_YURTHUB"));
    command.env_clear().arg("--hub-cert-organizations=openyurt:tenant:shop");
    command.arg("--bootstrap-file").arg(cluster.kubeconfig_with_token(&token));
    let yurthub = Yurthub::start(&cluster, &mut command, folder.path());

    cluster.api("v1", "events").wait_for_list(|events| events.iter().any(|event| event["reason"] == "NodeInUse"));
    cluster.nodes().patch_status("hub", json!({"conditions": [{"type": "Ready", "status": "Unknown"}]}));
    yurthub.wait_serving();
    let first = format!("system:bootstrap:{}: Auto approving yurthub node client certificate", &token[..6]);
    assert_eq!(approvals(&cluster), [first.as_str(), SERVING_APPROVED]);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_YURTHUB, YURT_NAMESPACES"]
fn a_real_yurthub_starts_on_a_ready_node_with_the_kubelets_certificate_as_in_a_conversion() {
    let ((cluster, _manager), folder) = (approver(with_ready_node), scratch_dir());
    let node = cluster.as_user("system:node:hub", &["system:nodes"]);
    let kubelet = SigningRequest::send(&cluster, &node, CLIENT, "system:node:hub", HUB_GROUPS);
    let (ca, pair) = ("/etc/kubernetes/pki/ca.crt", "/var/lib/kubelet/pki/kubelet-client-current.pem");
    let kubeconfig = json!({
        "clusters": [{"name": "a", "cluster": {"server": cluster.url(), "certificate-authority": ca}}],
        "users": [{"name": "a", "user": {"client-certificate": pair, "client-key": pair}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    });
    for (path, content) in [
        ("/etc/kubernetes/kubelet.conf", kubeconfig.to_string()),
        (ca, cluster.ca().to_owned()),
        (pair, kubelet.issued() + &kubelet.key),
    ] {
        let path = folder.path().join(path.trim_start_matches('/'));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    kubelet.all.delete(&kubelet.name);

    // These paths are fixed, so it gets a mount namespace of its own.
    let script = r#"mount --bind var/lib /var/lib && mount --bind etc /etc && exec "$0" "$@""#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(needed("YURT_UPSTREAM_YURTHUB"));
    Yurthub::start(&cluster, command.arg("--bootstrap-mode=kubeletcertificate"), folder.path()).wait_serving();
    assert_eq!(approvals(&cluster), [SERVING_APPROVED]);
}
