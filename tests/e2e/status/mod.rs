//! `yurt-manager status`, as a user runs it.

mod fleet;
mod installed_flags;
mod limits;
mod rollouts;
mod sites;
mod upstream;
mod watching;

use std::{path::PathBuf, process::Command};

use serde_json::{Value, json};
use yurt_testbed::{Client, Cluster, eventually, items, manager_binary, text, unique, wait_until};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Somebody with a kubeconfig.
struct User(PathBuf);

impl User {
    fn admin(cluster: &Cluster) -> Self {
        Self(cluster.kubeconfig())
    }

    /// A new ServiceAccount, once `bind` has given it rights and `can` finds that they work.
    fn account(cluster: &Cluster, name: &str, bind: impl FnOnce(Value), can: impl Fn(&Client) -> bool) -> Self {
        let namespace = cluster.namespace();
        cluster.api("v1", "serviceaccounts").within(&namespace).create(json!({"metadata": {"name": name}}));
        bind(json!([{"kind": "ServiceAccount", "namespace": namespace, "name": name}]));
        let token = cluster.account_token(&namespace, name);
        wait_until("the account's rights", || can(&cluster.with_token(&token)));
        Self(cluster.kubeconfig_with_token(&token))
    }

    /// With the roles that `manifests --only=reader` prints. The audit log follows accounts of this name, so no manager
    /// may run beside it.
    fn reader(cluster: &Cluster) -> Self {
        let roles = Command::new(manager_binary()).args(["manifests", "--only=reader"]).output().unwrap();
        cluster.apply_yaml(&String::from_utf8(roles.stdout).unwrap());
        // A 403 from before the binding works is no fault.
        cluster.expect_forbidden();
        let bind = |subjects| bind(cluster, "", "yurt-manager-reader", &subjects);
        Self::account(cluster, "yurt-manager", bind, |client| client.nodes().try_get("").is_ok())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(manager_binary());
        command.arg("status").arg("--kubeconfig").arg(&self.0).args(arguments);
        command
    }

    /// The output with single spaces between columns, or the complaint.
    fn try_run(&self, arguments: &[&str]) -> Result<String, String> {
        let output = self.command(arguments).output().unwrap();
        let [out, complaint] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        if output.status.success() && complaint.is_empty() { Ok(squeeze(&out)) } else { Err(complaint) }
    }

    /// The exit code and the complaint.
    fn exit(&self, arguments: &[&str]) -> (i32, String) {
        let output = self.command(arguments).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    /// Waits until the output has all of `parts`, in this order.
    #[track_caller]
    fn sees(&self, arguments: &[&str], parts: &[&str]) -> String {
        let has_all =
            |output: &String| parts.iter().try_fold(&output[..], |rest, part| Some(rest.split_once(part)?.1)).is_some();
        let accept = |output: &Result<String, String>| output.as_ref().is_ok_and(has_all);
        eventually(&format!("status {arguments:?} to show {parts:?}"), || self.try_run(arguments), accept).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.try_run(&[arguments, &["-o", "json"]].concat()).unwrap()).unwrap()
    }

    #[track_caller]
    fn is_refused(&self, arguments: &[&str], cause: &str) {
        let complaint = self.try_run(arguments).unwrap_err();
        assert!(complaint.contains(cause), "{complaint}");
    }
}

fn squeeze(output: &str) -> String {
    output.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Binds a ClusterRole in one namespace, or in all.
fn bind(cluster: &Cluster, namespace: &str, role: &str, subjects: &Value) {
    let plural = if namespace.is_empty() { "clusterrolebindings" } else { "rolebindings" };
    let binding = json!({"metadata": {"name": unique("binding")}, "subjects": subjects, "roleRef": {"kind": "ClusterRole", "name": role}});
    let bindings = cluster.api(RBAC, plural);
    if namespace.is_empty() { bindings } else { bindings.within(namespace) }.create(binding);
}

/// The CRDs alone: no webhook stands in the way, and nothing writes a status.
fn install_crds(cluster: &Cluster) {
    let setup = cluster.manager().controllers("*,envbinding");
    setup.edit_manifests(|all| all.retain(|manifest| manifest["kind"] == "CustomResourceDefinition")).install();
}

fn ready(status: &str) -> Value {
    let since = "2025-01-01T08:00:00Z";
    json!([{"type": "Ready", "status": status, "reason": "KubeletNotReady", "lastTransitionTime": since}])
}

/// A node that nothing drives.
fn add_node(cluster: &Cluster, name: &str, pool: &str, status: &str) {
    let node = cluster.node(name).pool(pool).label("raven.openyurt.io/gateway", pool);
    let node = node.edit(|node| node["status"]["conditions"] = ready(status)).object();
    eventually("a node to be admitted", || cluster.try_create(node.clone()).map(drop), Result::is_ok).ok();
}

/// Such as `NodePool lab Healthy`.
fn rows(report: &Value) -> Vec<String> {
    items(&report["items"])
        .iter()
        .map(|item| ["kind", "name", "health"].map(|field| text(&item[field])).join(" "))
        .collect()
}
