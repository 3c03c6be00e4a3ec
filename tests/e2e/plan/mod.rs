//! `yurt-manager plan` against real API servers.

mod files;
mod fleet;
mod old_versions;
mod prediction;
mod rollouts;
mod server_side;
mod values;

use std::{
    fs::File,
    io::Write,
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use serde_json::{Value, json};
use yurt_testbed::{Audit, Cluster, eventually, items, manager_binary, text, unique, wait_until};

/// Someone with the roles that `manifests --only=reader` prints.
struct Reader {
    kubeconfig: PathBuf,
    controllers: String,
    audit: Audit,
}

impl Reader {
    /// Secrets stay out of reach unless `with_secrets` is set.
    fn new(cluster: &Cluster, controllers: &str, with_secrets: bool) -> Self {
        const NAME: &str = "yurt-manager-reader";
        let controllers = format!("--controllers={controllers}");
        let roles = Command::new(manager_binary()).args(["manifests", "--only=reader", &controllers]).output().unwrap();
        cluster.apply_yaml(&String::from_utf8(roles.stdout).unwrap());
        cluster.api("v1", "serviceaccounts").within("default").create(json!({"metadata": {"name": NAME}}));
        let rbac = |plural| cluster.api("rbac.authorization.k8s.io/v1", plural);
        let secrets = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list"]});
        rbac("clusterroles").create(json!({"metadata": {"name": "secrets"}, "rules": [secrets]}));
        for role in [NAME, "secrets"].into_iter().take(1 + usize::from(with_secrets)) {
            rbac("clusterrolebindings").create(json!({
                "metadata": {"name": unique("reader")},
                "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": NAME}],
                "roleRef": {"kind": "ClusterRole", "name": role},
            }));
        }
        let token = cluster.account_token("default", NAME);
        let may = |plural| cluster.with_token(&token).api("v1", plural).try_get("").is_ok();
        wait_until("the reader's rights", || may("nodes") && may("secrets") == with_secrets);
        // That part of the log has every account whose name extends the manager's.
        Self {
            kubeconfig: cluster.kubeconfig_with_token(&token),
            controllers,
            audit: cluster.audit().of_other_accounts(),
        }
    }

    fn run(&self, arguments: &[&str], input: &str) -> Run {
        let mut command = Command::new(manager_binary());
        command.arg("plan").arg("--kubeconfig").arg(&self.kubeconfig).arg(&self.controllers).args(arguments);
        let output = feed(&mut command, input);
        let [out, complaint] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code().unwrap(), out, complaint }
    }

    /// With `objects` as the file, unless there are none. Values are shown, so that they can be compared.
    fn plan(&self, objects: &[&Value]) -> Run {
        let input: Vec<_> = objects.iter().map(ToString::to_string).collect();
        let file: &[&str] = if objects.is_empty() { &[] } else { &["-f", "-"] };
        self.run(&[&["-o", "json", "--show-values"], file].concat(), &input.join("\n"))
    }

    #[track_caller]
    fn wait_until_nothing_is_due(&self) {
        eventually("`plan` to find nothing to do", || self.run(&[], ""), |run| run.code == 0);
    }

    /// Not even a dry run or a review.
    #[track_caller]
    fn assert_only_read(&self) {
        let (reads, others): (Vec<_>, Vec<_>) =
            self.audit.requests().into_iter().partition(|request| matches!(request.verb.as_str(), "get" | "list"));
        assert!(reads.iter().any(|request| request.resource == "nodes" || request.resource == "envbindings"));
        assert_eq!(others, []);
    }
}

#[derive(Debug)]
struct Run {
    code: i32,
    out: String,
    complaint: String,
}

impl Run {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn assert(&self, code: i32, parts: &[&str]) {
        let all = format!("{}{}", self.out, self.complaint);
        let missing: Vec<_> = parts.iter().filter(|part| !all.contains(**part)).collect();
        assert!(self.code == code && missing.is_empty(), "exit code {}, missing {missing:?} in:\n{all}", self.code);
    }
}

/// Through a file, because a program that refuses its flags never reads a pipe.
fn feed(command: &mut Command, input: &str) -> Output {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    command.stdin(Stdio::from(File::open(file.path()).unwrap())).output().unwrap()
}

/// The object as `kubectl apply` leaves it, or the refusal.
fn kubectl_apply(cluster: &Cluster, object: &Value) -> Result<Value, String> {
    let output =
        feed(cluster.kubectl().args(["apply", "--validate=false", "-o", "json", "-f", "-"]), &object.to_string());
    serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())
}

fn causes_of_gaps(report: &Value) -> Vec<&str> {
    items(&report["unforeseen"]).iter().map(|gap| text(&gap["cause"])).collect()
}
