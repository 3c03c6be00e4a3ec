//! Holds the variables that hosts get through us against those that they get from Ansible alone.
//!
//! The playbooks only make groups and read variables, over the local connection, so no host is contacted.

use std::{
    collections::BTreeMap,
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Map, Value, json};
use tempfile::TempDir;
use yurt_testbed::{manager_binary, read, scratch_dir};

/// The variables of each host.
pub(super) type Dump = BTreeMap<String, Map<String, Value>>;

pub(super) struct Comparison {
    folder: TempDir,
    programs: PathBuf,
    pub(super) environment: Vec<(&'static str, String)>,
}

impl Comparison {
    /// `programs` holds Ansible's, and `grouping` is the plays that make groups at run time.
    pub(super) fn new(programs: &Path, minor: u16, configuration: &str, grouping: &[Value]) -> Self {
        let this = Self { folder: scratch_dir(), programs: programs.to_owned(), environment: Vec::new() };
        let play =
            |arguments| json!({"hosts": "k8s_cluster:etcd", "gather_facts": false, "tasks": [{"dump": arguments}]});
        this.write("checkout/galaxy.yml", &format!("version: 2.{minor}.0\n"));
        this.write("checkout/ansible.cfg", configuration);
        this.write("checkout/ansible_version.yml", "minimal_ansible_version: 2.9.0\nmaximal_ansible_version: 9.0.0\n");
        this.write("checkout/action_plugins/dump.py", include_str!("dump.py"));
        this.write("checkout/cluster.yml", &json!([grouping, &[play(json!({}))]].concat()).to_string());
        this.write("checkout/blank-hosts.yml", &json!([play(json!({"answer": "end"}))]).to_string());
        let wrapper = format!(
            "#!/usr/bin/env bash\ncase ${{!#}} in */inspect.yml) set -- \"${{@:1:$#-1}}\" blank-hosts.yml;; esac\n\
             exec '{}/ansible-playbook' \"$@\" --extra-vars ansible_connection=local\n",
            programs.display()
        );
        this.write("bin/ansible-playbook", &wrapper);
        fs::set_permissions(this.path("bin/ansible-playbook"), fs::Permissions::from_mode(0o755)).unwrap();
        this
    }

    pub(super) fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub(super) fn write(&self, file: &str, content: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
    }

    pub(super) fn by_ansible(&self, inventory: &Path, extra: &Value) -> Result<Dump, String> {
        let mut command = Command::new(self.path("bin/ansible-playbook"));
        command.current_dir(self.path("checkout")).env("ANSIBLE_CONFIG", self.path("checkout/ansible.cfg"));
        command.arg("--inventory").arg(inventory).args(["--extra-vars", &extra.to_string()]);
        self.dump(command.args(["--become", "--become-user", "root", "cluster.yml"]))
    }

    /// The error is what the command printed.
    pub(super) fn by_us(&self, cluster_file: &str) -> Result<Dump, String> {
        self.write("cluster.yaml", cluster_file);
        self.dump(&mut self.command("create"))
    }

    pub(super) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(manager_binary());
        command.arg("cluster").args(arguments.split(' ')).current_dir(&self.folder);
        command.args(["-f", "cluster.yaml", "--kubespray", "checkout", "--state-dir", "state"]);
        self.isolate(&mut command);
        command
    }

    fn isolate(&self, command: &mut Command) {
        let path = format!("{}:{}:{}", self.path("bin").display(), self.programs.display(), env::var("PATH").unwrap());
        command.env("PATH", path).env("HOME", self.folder.path()).env("LC_ALL", "C.UTF-8");
        command.env("ANSIBLE_CACHE_PLUGIN", "memory").env("DUMP_INTO", self.path("dump"));
        command.envs(self.environment.iter().cloned());
    }

    fn dump(&self, command: &mut Command) -> Result<Dump, String> {
        fs::remove_dir_all(self.path("dump")).ok();
        fs::create_dir(self.path("dump")).unwrap();
        self.isolate(command);
        let output = command.output().unwrap();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned());
        }
        let files = fs::read_dir(self.path("dump")).unwrap().map(Result::unwrap);
        Ok(files
            .map(|it| (it.file_name().into_string().unwrap(), serde_json::from_str(&read(it.path())).unwrap()))
            .collect())
    }
}

/// For each variable that differs, a host and its two values.
pub(super) fn differences(expected: &Dump, found: &Dump) -> BTreeMap<String, String> {
    let (mut differences, nothing) = (BTreeMap::new(), Map::new());
    for host in expected.keys().chain(found.keys()) {
        let [expected, found] = [expected, found].map(|dump| dump.get(host).unwrap_or(&nothing));
        // `create` asks for the kubeconfig where the user has not decided on it.
        let is_ours = |name: &str| {
            ["kubeconfig_localhost", "artifacts_dir"].contains(&name)
                && !expected.contains_key(name)
                && !expected.contains_key("kubeconfig_localhost")
        };
        for name in expected.keys().chain(found.keys()).filter(|&it| expected.get(it) != found.get(it) && !is_ours(it))
        {
            let [expected, found] =
                [expected, found].map(|vars| vars.get(name).map_or("unset".into(), Value::to_string));
            differences.insert(name.clone(), format!("{host}: {expected} became {found}"));
        }
    }
    differences
}
