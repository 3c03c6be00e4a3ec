//! etcd and the Kubernetes servers, on loopback.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::AtomicU16,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

use crate::{
    Audit, Client, ClusterSetup, PATIENCE, Process, Signal,
    audit::{self, Startups},
    credentials::{Credentials, kubeconfig},
    eventually_within, free_port,
    process::tail,
    programs, scratch_dir, text,
};

pub(crate) const API_SERVER: &str = "kube-apiserver";

pub(crate) struct ControlPlane {
    pub(crate) admin: Client,
    pub(crate) programs: PathBuf,
    pub(crate) minor: u32,
    pub(crate) running: Mutex<BTreeMap<&'static str, Process>>,
    /// The metrics port of the manager that was started last.
    pub(crate) latest_metrics_port: AtomicU16,
    setup: ClusterSetup,
    api_port: u16,
    pub(crate) etcd_url: String,
    startups: Startups,
    folder: TempDir,
}

/// A copy of etcd's data.
pub struct EtcdBackup(TempDir);

fn copy_folder(from: &Path, to: &Path) {
    let status = Command::new("cp").arg("-R").args([from, to]).status();
    assert!(status.is_ok_and(|status| status.success()), "cannot copy {}", from.display());
}

impl ControlPlane {
    /// Starts etcd and the API server.
    pub(crate) fn boot(setup: ClusterSetup) -> Self {
        let programs = programs::kubernetes(setup.version.as_deref()).unwrap_or_else(|error| panic!("{error:#}"));
        let version = Command::new(programs.join(API_SERVER)).arg("--version").output().expect("no API server");
        let minor = programs::minor(&String::from_utf8_lossy(&version.stdout));
        let (folder, api_port) = (scratch_dir(), free_port());
        let address = setup.address.as_deref().unwrap_or("127.0.0.1");
        let Credentials { ca, admin_token } = Credentials::write(folder.path(), address).expect("cannot make keys");
        let admin = Client::connect(&format!("https://{address}:{api_port}"), &ca, &admin_token);
        let etcd_url = format!("http://127.0.0.1:{}", free_port());
        let (running, latest_metrics_port, startups) = Default::default();
        let plane =
            Self { admin, programs, minor, running, latest_metrics_port, setup, api_port, etcd_url, startups, folder };
        plane.write_kubeconfig("kubeconfig", &admin_token);
        fs::write(plane.folder().join("audit.yaml"), audit::POLICY).expect("cannot write the audit policy");
        plane.start_etcd();
        plane.start_api_server();
        plane
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn audit(&self) -> Audit {
        Audit::from_now(&self.folder().join("audit.jsonl"), self.startups.clone())
    }

    pub(crate) fn write_kubeconfig(&self, file: &str, token: &str) -> PathBuf {
        self.write_kubeconfig_for(self.admin.url(), self.admin.ca(), file, token)
    }

    pub(crate) fn write_kubeconfig_for(&self, url: &str, ca: &str, file: &str, token: &str) -> PathBuf {
        let path = self.folder().join(file);
        let content = kubeconfig(url, ca, &json!({"token": token}));
        fs::write(&path, content.to_string()).expect("cannot write a kubeconfig");
        path
    }

    pub(crate) fn start_etcd(&self) {
        let (url, peer) = (&self.etcd_url, format!("http://127.0.0.1:{}", free_port()));
        let flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --quota-backend-bytes=8000000000
             --listen-client-urls={url} --advertise-client-urls={url} --heartbeat-interval=20 --election-timeout=200
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        self.run("etcd", &flags, &[]);
    }

    /// etcd stands still meanwhile, so the copy is what a crash would leave.
    pub(crate) fn back_up_etcd(&self) -> EtcdBackup {
        let (backup, running) = (scratch_dir(), self.running.lock());
        running["etcd"].signal(Signal::STOP);
        copy_folder(&self.folder().join("etcd"), backup.path());
        running["etcd"].signal(Signal::CONT);
        EtcdBackup(backup)
    }

    pub(crate) fn restore_etcd(&self, backup: &EtcdBackup) {
        self.running.lock().remove("etcd");
        fs::remove_dir_all(self.folder().join("etcd")).expect("cannot remove etcd's data");
        copy_folder(&backup.0.path().join("etcd"), self.folder());
        self.start_etcd();
    }

    pub(crate) fn start_api_server(&self) {
        let Self { etcd_url, api_port, .. } = self;
        let address = self.setup.address.as_deref().unwrap_or("127.0.0.1");
        let accounts =
            if self.setup.service_account_admission { "" } else { "--disable-admission-plugins=ServiceAccount" };
        let insecure = if self.minor < 22 { "--insecure-port=0" } else { "" };
        // With aggregator routing, a webhook's Service reference never makes the server dial a cluster IP.
        let flags = format!(
            "--etcd-servers={etcd_url} --bind-address={address} --advertise-address={address} --secure-port={api_port}
             --endpoint-reconciler-type=none --enable-aggregator-routing=true --service-cluster-ip-range=10.96.0.0/16
             --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt
             --token-auth-file=tokens.csv --enable-bootstrap-token-auth --authorization-mode=Node,RBAC
             --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=accounts.pub
             --service-account-signing-key-file=accounts.key --allow-privileged
             --enable-admission-plugins=OwnerReferencesPermissionEnforcement {accounts} {insecure}
             --audit-policy-file=audit.yaml --audit-log-path=audit.jsonl --audit-log-maxsize=100000"
        );
        let launched = Timestamp::now();
        self.run(API_SERVER, &flags, &self.setup.api_server_flags);
        self.wait_ready();
        self.startups.lock().push(launched..Timestamp::now());
    }

    pub(crate) fn wait_ready(&self) {
        let paths = ["/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-node-lease"];
        let look = || {
            self.running.lock().values().for_each(Process::assert_running);
            paths.iter().try_for_each(|path| self.admin.get_path(path).map(drop))
        };
        eventually_within(PATIENCE * 2, "the API server to be ready", look, Result::is_ok).ok();
    }

    /// Starts the controller manager and the scheduler, if they were asked for.
    pub(crate) fn start_controllers(&self) {
        let insecure = if self.minor < 22 { "--port=0" } else { "" };
        let common = format!(
            "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 {insecure}
             --kube-api-qps=200 --kube-api-burst=400"
        );
        if let Some(extra) = &self.setup.controller_manager_flags {
            let flags = format!(
                "{common} --cluster-signing-cert-file=ca.crt --cluster-signing-key-file=ca.key --root-ca-file=ca.crt
                 --service-account-private-key-file=accounts.key --flex-volume-plugin-dir=volume-plugins
                 --node-monitor-period=1s"
            );
            self.run("kube-controller-manager", &flags, extra);
        }
        if self.setup.scheduler {
            self.run("kube-scheduler", &common, &[]);
        }
    }

    fn run(&self, program: &'static str, flags: &str, extra: &[String]) {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(self.folder()).args(flags.split_whitespace()).args(extra);
        self.running.lock().insert(program, Process::spawn(&mut command, &self.log_of(program)));
    }

    fn log_of(&self, program: &str) -> PathBuf {
        self.folder().join(format!("{program}.log"))
    }

    pub(crate) fn account_token(&self, namespace: &str, account: &str) -> String {
        let tokens = self.admin.api("v1", "serviceaccounts").within(namespace).subresource("token");
        let spec = json!({"expirationSeconds": 30 * 24 * 3600});
        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec});
        let reply = tokens.try_post(account, request).unwrap_or_else(|error| panic!("no token for {account}: {error}"));
        text(&reply.body["status"]["token"]).into()
    }

    /// The end of the last three managers' logs, and of the log of any server that has died.
    pub(crate) fn post_mortem(&self) -> String {
        let files = fs::read_dir(self.folder()).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut logs: Vec<_> = files.filter(|path| path.to_string_lossy().ends_with("manager.out")).collect();
        logs.sort_by_key(|log| log.metadata().and_then(|file| file.modified()).ok());
        logs.drain(..logs.len().saturating_sub(3));
        let running = self.running.lock();
        let dead = running.iter().filter(|(_, process)| process.exit_status().is_some());
        logs.extend(dead.map(|(program, _)| self.log_of(program)));
        logs.iter().map(|log| tail(log) + "\n").collect()
    }
}
