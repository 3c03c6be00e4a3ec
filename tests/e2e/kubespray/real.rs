//! Plans, held against real checkouts of Kubespray. Nothing listens at the hosts' ports, so no play can change one.

use std::{
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use yurt_cluster::{Cluster, ClusterOperation, ClusterPlan, KubesprayRelease, Playbook, PlaybookRun};
use yurt_testbed::{documents, free_port, items, needed, read, scratch_dir};

use super::site::finish;

struct Checkout {
    path: PathBuf,
    venv: PathBuf,
    release: KubesprayRelease,
    cluster: Cluster,
    scratch: TempDir,
}

impl Checkout {
    fn open(variable: &str) -> Self {
        let (path, venv) = (needed(variable), needed(&format!("{variable}_VENV")));
        let release = KubesprayRelease::detect(&path).unwrap();
        let version = release.kubernetes.iter().rfind(|version| version.minor == release.minor + 3).unwrap();
        let mut file = format!("name: shop\nvars: {{kube_version: {version}}}\nhosts:\n");
        for name in ["cpz", "cp2", "cp3", "w1", "w2"] {
            let (roles, port) = (if name.starts_with("cp") { "control-plane, etcd" } else { "node" }, free_port());
            writeln!(file, "- {{name: {name}, address: 127.0.0.1, port: {port}, user: nobody, roles: [{roles}]}}")
                .unwrap();
        }
        Self { path, venv, release, cluster: Cluster::parse(&file, Path::new("/")).unwrap(), scratch: scratch_dir() }
    }

    fn steps(&self, operation: ClusterOperation) -> Vec<PlaybookRun> {
        ClusterPlan::new(&self.cluster, &self.release, &operation.into()).unwrap().steps
    }

    /// The step's command, without its playbook.
    fn command(&self, step: &PlaybookRun) -> Command {
        let (scratch, inventory) = (self.scratch.path(), self.scratch.path().join("inventory.json"));
        fs::write(&inventory, step.inventory.to_json().unwrap()).unwrap();
        fs::write(scratch.join("vars.json"), json!(step.vars).to_string()).unwrap();
        let arguments = step.arguments(&self.release, &inventory, scratch, false);
        let mut command = Command::new(self.venv.join("bin/ansible-playbook"));
        command.args(arguments.split_last().unwrap().1).current_dir(&self.path).env("LC_ALL", "C.UTF-8");
        command.env("ANSIBLE_CONFIG", self.path.join("ansible.cfg")).env("ANSIBLE_CACHE_PLUGIN", "memory");
        command
    }

    /// Asserts that the plays which list a task of `role` have exactly these hosts.
    #[track_caller]
    fn selects(&self, step: &PlaybookRun, role: &str, expected: &[&str]) {
        let listing =
            finish(self.command(step).args(["--list-hosts", "--list-tasks", step.playbook.file(&self.release)]), 0);
        assert!(!listing.contains("ignoring: kube_") && !listing.contains("ignoring: k8s"), "{listing}");
        let plays = listing.split("\n  play #").filter(|play| play.contains(role));
        let words = plays.flat_map(|play| play.lines().map(str::trim));
        let mut hosts: Vec<_> = words.filter(|word| self.cluster.inventory.host(word).is_ok()).collect();
        hosts.sort_unstable();
        hosts.dedup();
        assert_eq!(hosts, expected, "{}: {role}", step.title);
    }

    fn check_operations(&self) {
        let (core, all) = (["cp2", "cp3", "cpz"], ["cp2", "cp3", "cpz", "w1", "w2"]);
        let (control_plane, names) = ("kubernetes/control-plane : ", |list: &str| vec![list.to_owned()]);
        self.selects(&self.steps(ClusterOperation::Create)[0], "kubernetes/node : ", &all);
        let scale = self.steps(ClusterOperation::Scale(names("cp2,cp3,w2")));
        self.selects(&scale[0], "Gather minimal facts", &all);
        self.selects(&scale[1], "kubernetes/node : ", &core);
        self.selects(&scale[2], control_plane, &core);
        self.selects(&scale[4], "Write nginx-proxy configuration", &["w1"]);
        assert_eq!(scale[6].playbook, Playbook::Scale);
        self.selects(&scale[6], "kubernetes/node : ", &["w2"]);
        let removal = self.steps(ClusterOperation::Remove { hosts: names("w1"), offline: false });
        self.selects(&removal[0], "reset : ", &["w1"]);
        self.selects(&self.steps(ClusterOperation::UpgradeConfig)[1], control_plane, &core);
        let upgrade = self.steps(ClusterOperation::Upgrade);
        self.selects(&upgrade[1], "upgrade/pre-upgrade : ", &core);
        self.selects(&upgrade[2], "upgrade/pre-upgrade : ", &["w1", "w2"]);
        self.selects(&self.steps(ClusterOperation::Reset)[0], "reset : ", &all);
    }

    /// `playbook` holds only assertions. It must pass the inventory, and must catch an even number of etcd hosts.
    fn check_validation(&self, playbook: &Path) {
        let output = finish(self.command(&self.steps(ClusterOperation::Create)[0]).arg(playbook), 0);
        assert!(output.contains("Stop if even number of etcd hosts"), "{output}");
        let mut even = self.steps(ClusterOperation::Remove { hosts: vec!["cp3".to_owned()], offline: false }).remove(1);
        finish(self.command(&even).arg(playbook), 0);
        even.vars.remove("ignore_assert_errors");
        assert!(finish(self.command(&even).arg(playbook), 2).contains("divisibleby 2"));
    }
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KUBESPRAY, YURT_UPSTREAM_KUBESPRAY_VENV"]
fn the_current_release_selects_the_intended_hosts_and_accepts_the_inventory() {
    let checkout = Checkout::open("YURT_UPSTREAM_KUBESPRAY");
    checkout.check_validation(Path::new("playbooks/boilerplate.yml"));
    checkout.check_operations();
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KUBESPRAY_V2_27, YURT_UPSTREAM_KUBESPRAY_V2_27_VENV"]
fn a_release_with_prefixed_versions_selects_the_intended_hosts_and_accepts_the_inventory() {
    let checkout = Checkout::open("YURT_UPSTREAM_KUBESPRAY_V2_27");
    // Here the assertions share a file with tasks that need facts or install packages.
    let tasks = documents(&read(checkout.path.join("roles/kubernetes/preinstall/tasks/0040-verify-settings.yml")));
    let is_about_inventory = |task: &&Value| {
        let condition = task["assert"]["that"].to_string();
        ["groups.", "kube_version", "inventory_hostname", "ipaddr"].iter().any(|word| condition.contains(word))
    };
    let play = json!([
        {"import_playbook": checkout.path.join("playbooks/boilerplate.yml")},
        {
            "hosts": "all", "gather_facts": false, "roles": [{"role": "kubespray-defaults", "when": false}],
            "tasks": items(&tasks[0]).iter().filter(is_about_inventory).collect::<Vec<_>>(),
        },
    ]);
    let playbook = checkout.scratch.path().join("assertions.yml");
    fs::write(&playbook, play.to_string()).unwrap();
    checkout.check_validation(&playbook);
    checkout.check_operations();
}
