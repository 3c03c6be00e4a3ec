//! `yurt-manager rollout`: the real binary, through each verb and exit code.

mod app_set;
mod other_kinds;
mod unanswered;

use std::{
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Process, Resource, eventually, manager_binary, unique};

const FLEET_VERSION: &str = "fleet.yurtmanager.io/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Someone at a terminal, who looks after one workload.
struct Operator {
    kubeconfig: PathBuf,
    namespace: String,
    workload: &'static str,
    /// As an administrator sees them.
    actions: Resource,
}

impl Operator {
    fn administrator(cluster: &Cluster, namespace: &str, workload: &'static str) -> Self {
        let actions = cluster.api(FLEET_VERSION, "rolloutactions").within(namespace);
        Self { kubeconfig: cluster.kubeconfig(), namespace: namespace.into(), workload, actions }
    }

    /// A ServiceAccount called `name` that has only this ClusterRole, and only in the namespace.
    fn with_role(&self, cluster: &Cluster, name: &str, role: &str) -> Self {
        let (namespace, within) =
            (&self.namespace, |version, plural| cluster.api(version, plural).within(&self.namespace));
        within("v1", "serviceaccounts").create(json!({"metadata": {"name": name}}));
        within(RBAC, "rolebindings").create(json!({
            "metadata": {"name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name}],
            "roleRef": {"kind": "ClusterRole", "name": role},
        }));
        let token = cluster.account_token(namespace, name);
        let own = cluster.with_token(&token).api(FLEET_VERSION, "rolloutactions").within(namespace);
        eventually("the binding to count", || own.try_get("").err(), Option::is_none);
        Self {
            kubeconfig: cluster.kubeconfig_with_token(&token),
            ..Self::administrator(cluster, namespace, self.workload)
        }
    }

    /// `line` is the verb and its flags.
    fn command(&self, line: &str) -> Command {
        let (mut command, mut words) = (Command::new(manager_binary()), line.split(' '));
        command.arg("rollout").args(words.next()).args([self.workload, "-n", &self.namespace]);
        // The default is too short for a machine under load.
        let waits = line.contains("--wait") || !(line.starts_with("status") || line.starts_with("history"));
        if waits && !line.contains("--timeout") {
            command.arg("--timeout=2m");
        }
        command.args(words).arg("--kubeconfig").arg(&self.kubeconfig);
        command
    }

    /// Fails unless the command exits with `code` and prints each of `parts`. Returns its standard output.
    #[track_caller]
    fn run(&self, line: &str, code: i32, parts: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [out, complaint] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let all = format!("{out}{complaint}");
        let missing: Vec<_> = parts.iter().filter(|part| !all.contains(**part)).collect();
        assert!(
            status.code() == Some(code) && missing.is_empty(),
            "`{line}`: {status}, missing {missing:?} in:\n{all}"
        );
        out
    }

    #[track_caller]
    fn json(&self, line: &str, code: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{line} -o json"), code, &[])).unwrap()
    }

    /// Like [`Self::run`], for a command that must leave no action behind.
    #[track_caller]
    fn run_without_trace(&self, line: &str, code: i32, parts: &[&str]) -> String {
        let before = self.actions.names();
        let out = self.run(line, code, parts);
        assert_eq!(self.actions.names(), before, "`{line}`");
        out
    }

    fn spawn(&self, cluster: &Cluster, line: &str) -> Process {
        Process::spawn(&mut self.command(line), &cluster.folder().join(format!("{}.log", unique("rollout"))))
    }
}

fn policy(spec: &Value) -> Value {
    json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": spec})
}

/// `lab` goes first, and `shop` after an approval.
fn gated_waves(lab: &str, shop: &str, soak: &str) -> Value {
    json!({"waves": [
        {"name": "canary", "pools": [lab], "soak": soak},
        {"name": "stores", "pools": [shop], "approval": "Manual"},
    ]})
}
