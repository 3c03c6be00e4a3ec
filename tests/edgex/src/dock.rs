//! Runs a dock as a pod would, with its own account and rights.

use std::{ops::Deref, path::PathBuf, process::Command};

use parking_lot::Mutex;
use serde_json::{Value, json};
use yurt_testbed::{Cluster, Process, free_port, http_get, unique, wait_in_force, wait_until};

use crate::Edgex;

/// A running dock, killed when dropped. It is also a [`Process`].
pub struct Dock {
    process: Process,
    metrics_port: u16,
}

impl Dock {
    /// Installs the CRDs and an account with the dock's rights in `namespace`. Returns its kubeconfig.
    pub fn install(cluster: &Cluster, namespace: &str) -> PathBuf {
        let grants = yurt_devices::dock_grants(namespace);
        let rules = yurt_install::rules(&grants).into_values().flatten().map(|rule| json!(rule)).collect();
        Self::account(cluster, namespace, "yurt-manager", &rules, "Role")
    }

    /// The same for upstream's dock, which watches every namespace.
    pub fn install_upstream(cluster: &Cluster, namespace: &str) -> PathBuf {
        let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
        Self::account(cluster, namespace, "yurt-manager-upstream-dock", &rules, "ClusterRole")
    }

    /// The testbed's audit knows a program by the name of its account.
    fn account(cluster: &Cluster, namespace: &str, name: &str, rules: &Value, role: &str) -> PathBuf {
        static DEFINING: Mutex<()> = Mutex::new(());
        for custom in yurt_devices::DEFINITIONS {
            let _defining = DEFINING.lock();
            if cluster
                .api("apiextensions.k8s.io/v1", "customresourcedefinitions")
                .get(&custom.kind.resource())
                .is_null()
            {
                cluster.apply(&custom.definition(&Value::Null));
            }
        }
        let metadata = json!({"name": name, "namespace": namespace});
        cluster.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
        let (rbac, metadata) =
            ("rbac.authorization.k8s.io", if role == "Role" { metadata } else { json!({"name": name}) });
        let granted = json!({"apiVersion": format!("{rbac}/v1"), "kind": role, "metadata": metadata, "rules": rules});
        let binding = json!({
            "apiVersion": format!("{rbac}/v1"),
            "kind": format!("{role}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": rbac, "kind": role, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        });
        cluster.apply(&granted);
        cluster.apply(&binding);
        wait_in_force(cluster, &binding, &granted);
        cluster.kubeconfig_with_token(&cluster.account_token(namespace, name))
    }

    /// `command` is the program with its kubeconfig, namespace and pool. Every address is filled in here.
    pub fn start(cluster: &Cluster, edgex: &Edgex, command: &mut Command) -> Self {
        let (metrics_port, probe_port) = (free_port(), free_port());
        command.args(edgex.flags()).arg(format!("--metrics-bind-address=127.0.0.1:{metrics_port}"));
        command.arg(format!("--health-probe-bind-address=127.0.0.1:{probe_port}"));
        let process = Process::spawn(command, &cluster.folder().join(format!("{}.out", unique("dock"))));
        wait_until("the dock to be ready", || {
            process.assert_running();
            matches!(http_get(probe_port, "/readyz"), Ok((200, _)))
        });
        Self { process, metrics_port }
    }

    /// The text of `/metrics`, empty if nothing answers.
    pub fn metrics(&self) -> String {
        http_get(self.metrics_port, "/metrics").map(|(_, body)| body).unwrap_or_default()
    }
}

impl Deref for Dock {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl Drop for Dock {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- end of the dock's log ---\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}
