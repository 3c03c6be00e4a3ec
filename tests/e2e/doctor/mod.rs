//! `yurt-manager doctor`, under the read-only roles, and the shell completions.

mod completions;
mod install;
mod takeover;

use std::{
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::{Value, json};
use yurt_kubelet::run;
use yurt_testbed::{Audit, Cluster, Resource, documents, eventually, items, manager_binary, text};

const HOME: &str = "kube-system";
/// The audit log follows accounts that are named like this apart from the manager's own.
const READER: &str = "yurt-manager-reader";

fn binary(arguments: &[&str]) -> Command {
    let mut command = Command::new(manager_binary());
    command.env_clear().args(arguments);
    command
}

fn doctor(kubeconfig: &Path, arguments: &[&str]) -> Output {
    binary(&["doctor"]).arg("--kubeconfig").arg(kubeconfig).args(arguments).output().unwrap()
}

/// The kubeconfig of a new account, which may do nothing yet.
fn account(cluster: &Cluster, name: &str) -> PathBuf {
    cluster.api("v1", "serviceaccounts").within("default").create(json!({"metadata": {"name": name}}));
    cluster.kubeconfig_with_token(&cluster.account_token("default", name))
}

/// Someone with the roles that `manifests --only=reader` prints, and no other.
struct DoctorUser {
    kubeconfig: PathBuf,
    flags: Vec<&'static str>,
    audit: Audit,
}

impl DoctorUser {
    fn new(cluster: &Cluster, flags: &[&'static str]) -> Self {
        for mut object in documents(&run(binary(&["manifests", "--only=reader"]).args(flags))) {
            if let Some(subjects) = object.get_mut("subjects") {
                *subjects = json!([{"kind": "ServiceAccount", "namespace": "default", "name": READER}]);
            }
            cluster.apply(&object);
        }
        Self { kubeconfig: account(cluster, READER), flags: flags.into(), audit: cluster.audit().of_other_accounts() }
    }

    /// Adds the right that the checks of the webhooks' certificate need, and the read-only role lacks.
    fn with_certificate(self, cluster: &Cluster, namespace: &str) -> Self {
        let rbac = |plural| cluster.api("rbac.authorization.k8s.io/v1", plural).within(namespace);
        let rule = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"], "resourceNames": ["yurt-manager-webhook-certs"]});
        rbac("roles").create(json!({"metadata": {"name": READER}, "rules": [rule]}));
        let subjects = json!([{"kind": "ServiceAccount", "namespace": "default", "name": READER}]);
        let role_ref = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": READER});
        rbac("rolebindings").create(json!({"metadata": {"name": READER}, "roleRef": role_ref, "subjects": subjects}));
        self
    }

    fn report(&self) -> Value {
        let output = doctor(&self.kubeconfig, &[&self.flags[..], &["-o", "json"]].concat());
        let mut report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        report["exit"] = json!(output.status.code());
        report["complaint"] = json!(String::from_utf8_lossy(&output.stderr));
        report
    }

    /// Waits until the findings are exactly these, each as `severity check`, and no right was lacking.
    #[track_caller]
    fn expect(&self, expected: &[&str]) -> Value {
        let code = i32::from(expected.iter().any(|finding| finding.starts_with("error")));
        let is_as_expected = |report: &Value| {
            findings(report) == expected && report["exit"] == code && !report.to_string().contains("you may not")
        };
        eventually(&format!("the findings {expected:?}"), || self.report(), is_as_expected)
    }

    #[track_caller]
    fn assert_only_read(&self) {
        let requests = self.audit.requests();
        assert!(requests.iter().any(|request| request.resource == "customresourcedefinitions"), "{requests:?}");
        let others: Vec<_> = requests.iter().filter(|it| !matches!(it.verb.as_str(), "get" | "list")).collect();
        assert!(others.is_empty(), "{others:?}");
    }
}

fn crds(cluster: &Cluster) -> Resource {
    cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions")
}

fn findings(report: &Value) -> Vec<String> {
    items(&report["findings"]).iter().map(|it| format!("{} {}", text(&it["severity"]), text(&it["check"]))).collect()
}

fn not_checked(report: &Value) -> Vec<&str> {
    items(&report["notChecked"]).iter().map(|entry| text(&entry["check"])).collect()
}

/// All that one check said, as text.
fn said(report: &Value, check: &str) -> String {
    items(&report["findings"]).iter().filter(|finding| finding["check"] == check).map(Value::to_string).collect()
}

/// The pod that kubeadm would show. Nothing runs it.
fn show_controller_manager(cluster: &Cluster, name: &str, controllers: &str) {
    let command = ["kube-controller-manager", &format!("--controllers={controllers}")];
    cluster.pods(HOME).create(json!({
        "metadata": {"name": name, "labels": {"component": "kube-controller-manager"}},
        "spec": {"containers": [{"name": "main", "image": "none", "command": command}]},
    }));
}
