//! Certificate approval, and a pool coordinator's certificates.

mod coordinator;
mod identities;
mod yurthub;

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};
use yurt_testbed::{Client, Cluster, Resource, condition, eventually, name, text, unique, wait_until};

const CLIENT: [&str; 2] = ["kubernetes.io/kube-apiserver-client", "client auth"];
const SERVING: [&str; 2] = ["kubernetes.io/kubelet-serving", "server auth"];
const HUB_GROUPS: &[&str] = &["openyurt:yurthub", "system:nodes"];

/// From a bootstrap token to a node's client and serving certificates, and no further than that. `cluster` needs
/// Kubernetes' signer and a manager with `csrapprover`.
pub(crate) fn a_bootstrap_token_gets_a_node_its_certificates(cluster: &Cluster) {
    let node = format!("system:node:{}", unique("node"));
    let joining = cluster.with_token(&joining_token(cluster));
    let overreach = SigningRequest::send(cluster, &joining, CLIENT, &node, &["openyurt:yurthub", "operators"]);
    let client = SigningRequest::send(cluster, &joining, CLIENT, &node, HUB_GROUPS);
    let as_node = cluster.with_certificate(&client.issued(), &client.key);

    let serving = SigningRequest::send(cluster, &as_node, SERVING, &node, &["system:nodes"]);
    assert_eq!(serving.all.get(&serving.name)["spec"]["username"], node);
    serving.issued();
    SigningRequest::send(cluster, &as_node, SERVING, "system:node:another", &["system:nodes"])
        .declined("RequesterNotEntitled");
    overreach.declined("UnknownShape");
}

#[test]
fn a_node_joins_with_a_bootstrap_token() {
    a_bootstrap_token_gets_a_node_its_certificates(&Cluster::shared());
    let (manager, controller) = (Cluster::shared_manager(), ("controller", "csr-approver-controller"));
    assert!(manager.is_leader());
    assert!(manager.metric("controller_runtime_reconcile_total", &[controller, ("result", "success")]) > 0.0);
    assert!(manager.metric("yurt_manager_events_total", &[controller, ("reason", "RequesterNotEntitled")]) > 0.0);
    assert!(manager.metric("yurt_manager_pending_certificate_requests", &[("shape", "serving")]) > 0.0);
}

#[test]
fn tunnel_certificates_go_to_ravens_account_alone() {
    let cluster = Cluster::shared();
    for (namespace, trusted) in [("kube-system", true), ("default", false)] {
        let user = format!("system:serviceaccount:{namespace}:raven-agent-account");
        let account = cluster.as_user(&user, &[]);
        let_request(&cluster, &account, "User", &user);
        for (kind, name, group) in [
            (SERVING, "system:node:tunnel-proxy-server", "system:nodes"),
            (CLIENT, "tunnel-proxy-client", "openyurt:yurttunnel"),
            (CLIENT, "tunnel-agent-client", "openyurt:yurttunnel"),
        ] {
            let request = SigningRequest::send(&cluster, &account, kind, name, &[group]);
            drop(if trusted { request.issued() } else { request.declined("RequesterNotEntitled") });
            // Impersonation, like a server from before 1.30, names no node.
            if trusted && name != "tunnel-agent-client" {
                request.event("NodeNotVerified");
            }
        }
    }
}

#[test]
fn a_bootstrap_token_gets_no_administrators_certificate_even_where_kubernetes_lets_it_ask() {
    let cluster =
        Cluster::private().api_server_flags(&["--disable-admission-plugins=CertificateSubjectRestriction"]).start();
    let _manager = cluster.manager().controllers("csrapprover").start();
    let joining = cluster.with_token(&joining_token(&cluster));
    for groups in [&["system:masters"][..], &["openyurt:yurthub", "system:masters"]] {
        SigningRequest::send(&cluster, &joining, CLIENT, "system:node:a", groups).declined("UnknownShape");
    }
}

#[test]
fn the_first_mention_in_controllers_decides_whether_requests_are_approved() {
    let cluster = Cluster::private().start();
    let joining = cluster.with_token(&joining_token(&cluster));
    let request = SigningRequest::send(&cluster, &joining, CLIENT, "system:node:a", HUB_GROUPS);

    let without = cluster.manager().controllers("*,-csrapprover").start();
    without.wait_idle();
    assert_eq!(request.all.get(&request.name)["status"], json!({}));
    without.stop();

    let _with = cluster.manager().controllers("csrapprover,-csrapprover").start();
    request.all.wait_for(&request.name, |csr| condition(csr, "Approved")["reason"] == "AutoApproved");
}

fn requests(cluster: &Cluster, sender: &Client) -> Resource {
    let version = if cluster.minor() < 19 { "v1beta1" } else { "v1" };
    sender.api(&format!("certificates.k8s.io/{version}"), "certificatesigningrequests")
}

fn bind(cluster: &Cluster, role: &str, kind: &str, subject: &str) {
    let group = "rbac.authorization.k8s.io";
    cluster.create(json!({
        "apiVersion": format!("{group}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": unique("binding")},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role},
        "subjects": [{"apiGroup": group, "kind": kind, "name": subject}],
    }));
}

/// Binds the role that kubeadm gives to bootstrap tokens.
fn let_request(cluster: &Cluster, sender: &Client, kind: &str, subject: &str) {
    bind(cluster, "system:node-bootstrapper", kind, subject);
    wait_until("the binding to work", || requests(cluster, sender).try_get("").is_ok());
}

fn joining_token(cluster: &Cluster) -> String {
    let token = cluster.bootstrap_token(&[]);
    let_request(cluster, &cluster.with_token(&token), "Group", "system:bootstrappers");
    token
}

fn decode(base64: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text(base64)).unwrap()).unwrap()
}

struct SigningRequest {
    all: Resource,
    events: Resource,
    name: String,
    key: String,
}

impl SigningRequest {
    fn send(cluster: &Cluster, sender: &Client, kind: [&str; 2], common_name: &str, groups: &[&str]) -> Self {
        let hosts: &[&str] = if kind == SERVING { &["kubernetes.default.svc", "169.254.2.1"] } else { &[] };
        let usages = ["digital signature", "key encipherment", kind[1]];
        Self::create(cluster, sender, kind[0], &usages, &Self::subject(common_name, groups, hosts))
    }

    /// As a newer kubelet sends it, without key encipherment.
    fn serving(cluster: &Cluster, sender: &Client, node: &str, hosts: &[&str]) -> Self {
        let params = Self::subject(&format!("system:node:{node}"), &["system:nodes"], hosts);
        Self::create(cluster, sender, SERVING[0], &["digital signature", SERVING[1]], &params)
    }

    fn subject(common_name: &str, groups: &[&str], hosts: &[&str]) -> CertificateParams {
        let mut params = CertificateParams::new(hosts.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap();
        params.distinguished_name = DistinguishedName::new();
        // rcgen keeps one value for each type, and takes these two spellings for different types.
        let organization = [DnType::OrganizationName, DnType::CustomDnType(vec![2, 5, 4, 10])];
        for (spelling, group) in organization.into_iter().zip(groups) {
            params.distinguished_name.push(spelling, *group);
        }
        params.distinguished_name.push(DnType::CommonName, common_name);
        params
    }

    fn create(cluster: &Cluster, sender: &Client, signer: &str, usages: &[&str], params: &CertificateParams) -> Self {
        let key = KeyPair::generate().unwrap();
        let spec = json!({
            "signerName": signer,
            "usages": usages,
            "request": BASE64_STANDARD.encode(params.serialize_request(&key).unwrap().pem().unwrap()),
        });
        let csr = json!({"kind": "CertificateSigningRequest", "metadata": {"name": unique("csr")}, "spec": spec});
        let name = name(&requests(cluster, sender).create(csr)).to_owned();
        let events = cluster.api("v1", "events").param("fieldSelector", &format!("involvedObject.name={name}"));
        Self { all: requests(cluster, cluster), events, name, key: key.serialize_pem() }
    }

    #[track_caller]
    fn issued(&self) -> String {
        let csr = self.all.wait_for(&self.name, |csr| csr["status"]["certificate"].is_string());
        assert_eq!(condition(&csr, "Approved")["reason"], "AutoApproved");
        decode(&csr["status"]["certificate"])
    }

    /// The message of its Event with this reason.
    #[track_caller]
    fn event(&self, reason: &str) -> String {
        let find = || self.events.list().into_iter().find(|event| event["reason"] == reason);
        text(&eventually(reason, find, Option::is_some).unwrap()["message"]).to_owned()
    }

    #[track_caller]
    fn declined(&self, reason: &str) -> String {
        let message = self.event(reason);
        assert_eq!(self.all.get(&self.name)["status"], json!({}));
        message
    }
}
