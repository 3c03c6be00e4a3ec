//! Hosts that are ports of one private sshd, and a checkout whose playbooks only record.

use std::{
    fmt::Write,
    fs,
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;
use yurt_testbed::{Process, free_port, manager_binary, programs, read, scratch_dir, text, wait_until};

pub(super) const PASSWORD: &str = "two words #{{ 6 * 7 }}";
/// The workers log in with the password. Nothing listens at `dead`.
const HOSTS: [&str; 6] = ["cpz", "cp2", "cp3", "w1", "w2", "dead"];

/// Gives sshd accounts, logs and a /run of its own.
const ISOLATE: &str = r#"set -e
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f key
printf 'root:x:0:0::%s:/bin/sh\nsshd:x:65534:65534::/run/sshd:/bin/false\n' "$PWD" >passwd
printf 'root:%s:::::::\n' "$(openssl passwd -6 "$PASSWORD")" >shadow
mount --bind passwd /etc/passwd
mount --bind shadow /etc/shadow
mount -t tmpfs tmpfs /var/log
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -m 755 /run/sshd
exec "$0" -D -e -f "$PWD/sshd_config""#;

pub(super) struct SshHosts {
    _sshd: Process,
    ports: [u16; 6],
    folder: TempDir,
}

impl SshHosts {
    pub(super) fn start() -> Self {
        let (folder, ports) = (scratch_dir(), HOSTS.map(|_| free_port()));
        let root = folder.path().display();
        let mut config = format!(
            "HostKey {root}/host_key\nAuthorizedKeysFile {root}/key.pub\nPermitRootLogin yes\nStrictModes no\n\
             PidFile none\nUsePAM no\nMaxStartups 100\nLoginGraceTime 0\n"
        );
        for port in &ports[..5] {
            writeln!(config, "ListenAddress 127.0.0.1:{port}").unwrap();
        }
        fs::write(folder.path().join("sshd_config"), config).unwrap();
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-c", ISOLATE]).arg(programs::on_path("sshd").unwrap());
        let sshd =
            Process::spawn(command.current_dir(&folder).env("PASSWORD", PASSWORD), &folder.path().join("sshd.log"));
        wait_until("sshd to listen", || {
            sshd.assert_running();
            ports[..5].iter().all(|&port| TcpStream::connect(("127.0.0.1", port)).is_ok())
        });

        let site = Self { _sshd: sshd, ports, folder };
        site.write("checkout/galaxy.yml", "version: 2.31.0\n");
        site.write("checkout/ansible.cfg", "[defaults]\nhost_key_checking = False\ntimeout = 120\n");
        site.write("checkout/ansible_version.yml", "minimal_ansible_version: 2.9.0\nmaximal_ansible_version: 9.0.0\n");
        for file in ["playbooks/facts", "cluster", "scale", "remove-node", "upgrade-cluster", "reset"] {
            let playbook = include_str!("recorder.yml").replace("PLAYBOOK", file.trim_start_matches("playbooks/"));
            site.write(&format!("checkout/{file}.yml"), &playbook);
        }
        for (program, script) in [
            (
                "kubectl",
                r#"case "$*" in *--raw*) cat version;; *daemonsets*) cat sets;; *kubeadm-config*) cat kubeadm;; *) cat nodes;; esac"#,
            ),
            ("etcdctl", r#"case "$*" in *health) ! echo "$*" | grep -qf sick;; *) cat members;; esac"#),
            ("crictl", r#"if [ "$1" = ps ]; then echo c0ffee; else echo "$*" >>stopped; fi"#),
        ] {
            let file = format!("bin/{program}");
            site.write(&file, &format!("#!/bin/sh\ncd {}\n{script}\n", site.folder.path().display()));
            fs::set_permissions(site.path(&file), fs::Permissions::from_mode(0o755)).unwrap();
        }
        site.write("sick", "");
        site
    }

    /// The line of a `known_hosts` file for a host.
    pub(super) fn known_host(&self, host: &str) -> String {
        format!("[127.0.0.1]:{} {}", self.port(host), read(self.path("host_key.pub")))
    }

    pub(super) fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub(super) fn write(&self, file: &str, content: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
    }

    pub(super) fn port(&self, host: &str) -> u16 {
        self.ports[HOSTS.iter().position(|it| *it == host).unwrap()]
    }

    /// Points everything that is read on a host into this site's folder.
    pub(super) fn vars(&self) -> String {
        let root = self.folder.path().display();
        format!(
            "vars:\n  site: {root}\n  bin_dir: {root}/bin\n  kube_config_dir: '{root}/{{{{ inventory_hostname }}}}'\n  \
             etcd_cert_dir: {root}/certs\n  ansible_ssh_common_args: -F none -o IdentityAgent=none\n"
        )
    }

    /// Writes the cluster file. If a host has a password, the user's own `known_hosts` gets every host's key.
    pub(super) fn describe(&self, hosts: &[&str]) {
        let mut file = format!("name: shop\n{}  kube_version: v1.34.3\n", self.vars());
        file.push_str("  kubelet_download_url: 'file:///v{{ kube_version }}/kubelet'\nhosts:\n");
        for name in hosts {
            let rest = if name.starts_with("cp") {
                "keyFile: key, roles: [control-plane, etcd]"
            } else {
                "passwordEnv: WORKER_PASSWORD, roles: [node], pool: store-1"
            };
            writeln!(file, "- {{name: {name}, address: 127.0.0.1, port: {}, user: root, {rest}}}", self.port(name))
                .unwrap();
        }
        self.write("cluster.yaml", &file);
        if file.contains("passwordEnv") {
            self.write(".ssh/known_hosts", &hosts.iter().map(|host| self.known_host(host)).collect::<String>());
        }
    }

    /// Makes the hosts answer as a running cluster.
    pub(super) fn pretend(&self, version: &str, hosts: &[&str]) {
        let (mut nodes, mut members) = (String::new(), String::new());
        for name in hosts {
            writeln!(nodes, "{name}   v{version}   containerd://2.1.5").unwrap();
            self.write(&format!("{name}/kubelet.conf"), "");
            if name.starts_with("cp") {
                writeln!(members, "1f, started, {name}, https://{name}:2380, https://{name}:2379, false").unwrap();
                self.write(&format!("{name}/admin.conf"), "");
                self.write(&format!("certs/admin-{name}.pem"), "");
            }
        }
        self.write("version", &format!("{{\n  \"gitVersion\": \"v{version}\",\n  \"major\": \"1\"\n}}"));
        self.write("nodes", &nodes);
        self.write("sets", "daemonset.apps/calico-node\ndaemonset.apps/kube-proxy\n");
        self.write("kubeadm", "etcd:\n  external:\n    caFile: ca.pem\nnetworking:\n  podSubnet: 10.233.64.0/18\n");
        self.write("members", &members);
    }

    pub(super) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(manager_binary());
        command.arg("cluster").args(arguments.split(' ')).current_dir(&self.folder);
        command.args(["-f", "cluster.yaml", "--kubespray", "checkout", "--state-dir", "state dir"]);
        command.env("WORKER_PASSWORD", PASSWORD).env("HOME", self.folder.path()).env("LC_ALL", "C.UTF-8");
        command
    }

    #[track_caller]
    pub(super) fn succeeds(&self, arguments: &str) -> String {
        finish(&mut self.command(arguments), 0)
    }

    #[track_caller]
    pub(super) fn fails(&self, arguments: &str, reason: &str) -> String {
        let output = finish(&mut self.command(arguments), 1);
        assert!(output.contains(reason), "no {reason:?} in:\n{output}");
        output
    }

    /// What the playbooks recorded since the last call, and the same as `playbook host host…` for each run.
    pub(super) fn take_record(&self) -> (Vec<Value>, Vec<String>) {
        let lines = fs::read_to_string(self.path("record")).unwrap_or_default();
        self.write("record", "");
        let record: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let runs = record.chunk_by(|a, b| a["playbook"] == b["playbook"]).map(|run| {
            let mut hosts: Vec<_> = run.iter().map(|entry| text(&entry["host"])).collect();
            hosts.sort_unstable();
            format!("{} {}", text(&run[0]["playbook"]), hosts.join(" "))
        });
        let runs = runs.collect();
        (record, runs)
    }
}

/// All that the command printed.
#[track_caller]
pub(super) fn finish(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    let printed = format!("{}{}", String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&output.stdout));
    assert_eq!(output.status.code(), Some(code), "{printed}");
    printed
}

/// The text of every file under a folder.
pub(super) fn contents(path: &Path) -> String {
    if path.is_dir() {
        fs::read_dir(path).unwrap().map(|entry| contents(&entry.unwrap().path())).collect()
    } else {
        read(path)
    }
}
