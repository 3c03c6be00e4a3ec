//! Installs and runs the real binary, or upstream's.

use std::{
    collections::BTreeMap,
    ops::Deref,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use serde_json::Value;

use crate::{
    Audit, Cluster, PATIENCE, Process, Service, Signal,
    barrier::{Barrier, Role, assert_idle, fetch_from},
    control_plane::ControlPlane,
    documents, eventually, free_port, http_get, install, manager_binary, needed, wait_until,
};

#[derive(Clone, Copy)]
pub(crate) struct Ports {
    pub(crate) webhook: u16,
    pub(crate) metrics: u16,
    pub(crate) probes: u16,
}

impl Ports {
    fn free() -> Self {
        Self { webhook: free_port(), metrics: free_port(), probes: free_port() }
    }
}

type Edit = Arc<dyn Fn(&mut Vec<Value>) + Send + Sync>;

/// How to install and run a manager. A clone has the same ports, so it can take over from a stopped one.
#[derive(Clone)]
#[must_use]
pub struct ManagerSetup {
    plane: Arc<ControlPlane>,
    binary: Option<PathBuf>,
    upstream_source: Option<PathBuf>,
    namespace: String,
    flags: Vec<String>,
    environment: BTreeMap<String, String>,
    edits: Vec<Edit>,
    service: Option<Service>,
    server_url: String,
    server_ca: String,
    ports: Ports,
}

impl ManagerSetup {
    pub(crate) fn new(plane: Arc<ControlPlane>) -> Self {
        Self {
            server_url: plane.admin.url().into(),
            server_ca: plane.admin.ca().into(),
            plane,
            binary: None,
            upstream_source: None,
            namespace: "kube-system".into(),
            flags: Vec::new(),
            environment: BTreeMap::new(),
            edits: Vec::new(),
            service: None,
            ports: Ports::free(),
        }
    }

    /// Upstream's binary, `YURT_UPSTREAM`, installed from the chart in `YURT_UPSTREAM_SOURCE`.
    /// It runs no controller unless some are named.
    pub fn upstream(self) -> Self {
        self.upstream_from(&needed("YURT_UPSTREAM"), &needed("YURT_UPSTREAM_SOURCE"))
    }

    pub fn upstream_from(mut self, binary: &Path, checkout: &Path) -> Self {
        self.upstream_source = Some(checkout.into());
        self.binary(binary)
    }

    pub fn binary(mut self, binary: &Path) -> Self {
        self.binary = Some(binary.into());
        self
    }

    pub fn controllers(self, list: &str) -> Self {
        self.flags(&[&format!("--controllers={list}")])
    }

    /// The working namespace, which the install creates.
    pub fn namespace(mut self, namespace: &str) -> Self {
        self.namespace = namespace.into();
        self
    }

    /// A `--name=value` here replaces the testbed's own flag of that name.
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(ToString::to_string));
        self
    }

    pub fn env(mut self, variable: &str, value: &str) -> Self {
        self.environment.insert(variable.into(), value.into());
        self
    }

    /// Changes the manifests before they are applied.
    pub fn edit_manifests(mut self, edit: impl Fn(&mut Vec<Value>) + Send + Sync + 'static) -> Self {
        self.edits.push(Arc::new(edit));
        self
    }

    /// Leaves `WEBHOOK_HOST` unset, so the certificate lives in the Secret, and sends webhook calls to `service`.
    pub fn behind(mut self, service: &Service) -> Self {
        service.add(self.ports);
        self.service = Some(service.clone());
        self
    }

    /// Reaches the API server through a proxy at `url`, whose certificate the PEM in `ca` has signed.
    pub fn server(mut self, url: &str, ca: &str) -> Self {
        (self.server_url, self.server_ca) = (url.into(), ca.into());
        self
    }

    /// The same on other ports. Replicas that serve webhooks must be [behind](Self::behind) a Service.
    pub fn replica(&self) -> Self {
        let replica = Self { ports: Ports::free(), ..self.clone() };
        match &self.service {
            Some(service) => replica.behind(service),
            None => replica,
        }
    }

    /// What [`Self::install`] applies.
    #[track_caller]
    pub fn manifests(&self) -> Vec<Value> {
        let mut manifests = if let Some(checkout) = &self.upstream_source {
            install::upstream_manifests(checkout, &self.namespace)
        } else {
            let output = self.command(&["manifests"]).output().expect("cannot run the manager");
            assert!(output.status.success(), "manifests failed: {}", String::from_utf8_lossy(&output.stderr));
            documents(&String::from_utf8_lossy(&output.stdout))
        };
        let direct = || format!("https://127.0.0.1:{}", self.ports.webhook);
        let base = self.service.as_ref().map_or_else(direct, Service::url);
        for manifest in &mut manifests {
            install::point_at(&base, manifest);
        }
        self.edits.iter().for_each(|edit| edit(&mut manifests));
        manifests
    }

    #[track_caller]
    pub fn install(&self) {
        install::apply(&self.plane.admin, &self.namespace, &self.manifests());
    }

    /// Installs, starts, and waits until it is ready.
    #[track_caller]
    pub fn start(&self) -> Manager {
        self.install();
        let manager = self.spawn();
        manager.wait_ready();
        manager
    }

    /// Only starts the process.
    #[track_caller]
    pub fn spawn(&self) -> Manager {
        let account = if self.upstream_source.is_some() { install::UPSTREAM_ACCOUNT } else { "yurt-manager" };
        let run = crate::unique(account);
        let token = self.plane.account_token(&self.namespace, account);
        let kubeconfig = self.plane.write_kubeconfig_for(&self.server_url, &self.server_ca, &run, &token);
        self.spawn_with(&kubeconfig)
    }

    /// The same with other credentials, whose requests the audit may not record.
    #[track_caller]
    pub fn spawn_with(&self, kubeconfig: &Path) -> Manager {
        self.plane.latest_metrics_port.store(self.ports.metrics, Ordering::Relaxed);
        let mut command = self.command(&[]);
        let log = self.plane.folder().join(format!("{}.manager.out", crate::unique("run")));
        Manager { process: Process::spawn(command.arg("--kubeconfig").arg(kubeconfig), &log), setup: self.clone() }
    }

    /// `WEBHOOK_CERT_DIR`, unless the test sets its own.
    pub fn cert_dir(&self) -> PathBuf {
        self.plane.folder().join(format!("certs-{}", self.ports.webhook))
    }

    fn command(&self, subcommand: &[&str]) -> Command {
        let Ports { webhook, metrics, probes } = self.ports;
        let mut command = Command::new(self.binary.clone().unwrap_or_else(manager_binary));
        for inherited in ["WEBHOOK_HOST", "WEBHOOK_PORT", "WEBHOOK_CERT_WRITER", "SECRET_NAME", "SERVICE_NAME"] {
            command.env_remove(inherited);
        }
        let mut flags = vec![
            format!("--working-namespace={}", self.namespace),
            format!("--webhook-port={webhook}"),
            format!("--metrics-addr=127.0.0.1:{metrics}"),
            format!("--health-probe-addr=127.0.0.1:{probes}"),
        ];
        if self.upstream_source.is_some() {
            // A Go program's own name becomes its name in `managedFields`.
            command.arg0("yurt-manager").env("WEBHOOK_PORT", webhook.to_string());
        } else {
            flags.push("--webhook-bind-address=127.0.0.1".into());
        }
        if self.service.is_none() {
            command.env("WEBHOOK_HOST", "127.0.0.1");
        }
        flags.retain(|own| !self.flags.iter().any(|given| given.split('=').next() == own.split('=').next()));
        command.env("WEBHOOK_CERT_DIR", self.cert_dir()).envs(&self.environment);
        command.args(subcommand).args(flags).args(&self.flags);
        command
    }
}

/// A running manager, killed when dropped. It is also a [`Process`].
#[must_use = "the manager is killed when this is dropped"]
pub struct Manager {
    process: Process,
    setup: ManagerSetup,
}

impl Manager {
    pub fn setup(&self) -> ManagerSetup {
        self.setup.clone()
    }

    pub fn webhook_port(&self) -> u16 {
        self.setup.ports.webhook
    }

    pub fn metrics_port(&self) -> u16 {
        self.setup.ports.metrics
    }

    /// The code and body of a probe such as `/readyz`. The code is 0 if nothing answers.
    pub fn probe(&self, path: &str) -> (u16, String) {
        http_get(self.setup.ports.probes, path).unwrap_or_else(|error| (0, error.to_string()))
    }

    #[track_caller]
    pub fn wait_ready(&self) {
        let look = || {
            self.assert_running();
            self.probe("/readyz")
        };
        eventually("the manager to be ready", look, |(code, _)| *code == 200);
    }

    pub fn is_leader(&self) -> bool {
        self.metric("leader_election_master_status", &[]) > 0.0
    }

    #[track_caller]
    pub fn wait_leading(&self) {
        wait_until("the manager to lead", || self.is_leader());
    }

    #[track_caller]
    pub fn wait_for_log(&self, part: &str) {
        wait_until(&format!("the manager to log {part:?}"), || self.log().contains(part));
    }

    /// The text of `/metrics`, empty if nothing answers.
    pub fn metrics(&self) -> String {
        http_get(self.metrics_port(), "/metrics").map(|(_, body)| body).unwrap_or_default()
    }

    /// The sum of the series that have this name and these labels, 0 if there is none.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let value = |line: &str| {
            let (series, value) = line.rsplit_once(' ')?;
            let (family, own) = series.split_once('{').unwrap_or((series, ""));
            let has = |(key, value): &(&str, &str)| format!(",{own}").contains(&format!(",{key}=\"{value}\""));
            (family == name && labels.iter().all(has)).then(|| value.parse::<f64>().ok())?
        };
        self.metrics().lines().filter_map(value).sum()
    }

    /// Sends SIGTERM and returns the exit code.
    #[track_caller]
    pub fn stop(&self) -> Option<i32> {
        self.signal(Signal::TERM);
        self.wait_exit()
    }

    /// Stops it if it runs, starts it again with an empty log, and waits until it is ready.
    #[track_caller]
    pub fn restart(&mut self) {
        self.stop();
        *self = self.setup.spawn();
        self.wait_ready();
    }

    /// Whether a controller has planned for any key since the process started.
    pub fn has_planned(&self, controller: &str) -> bool {
        self.metric("controller_runtime_reconcile_total", &[("controller", controller)]) > 0.0
    }

    /// Waits until it leads, has seen everything that has happened so far, and has nothing left to do about that or
    /// about its own writes. A key that only waits for a later time counts as idle.
    #[track_caller]
    pub fn wait_idle(&self) {
        assert_idle(self.try_wait_idle(PATIENCE));
    }

    /// The error says what it was still busy with.
    pub fn try_wait_idle(&self, patience: Duration) -> Result<(), String> {
        self.pass_barrier(Role::Leader, patience)
    }

    /// The same for a replica that does not lead.
    #[track_caller]
    pub fn wait_idle_as_standby(&self) {
        assert_idle(self.pass_barrier(Role::Standby, PATIENCE));
    }

    fn pass_barrier(&self, role: Role, patience: Duration) -> Result<(), String> {
        let fetch = |path: &str| {
            self.assert_running();
            fetch_from(self.metrics_port(), path)
        };
        Barrier { admin: &self.setup.plane.admin, role, fetch: &fetch, count_writes: None }.wait(patience)
    }

    /// Waits until it is idle, and restarts. The new process may write nothing before it is idle too. So that this
    /// proves something, `has_looked` must come to hold for the new process and its requests.
    #[track_caller]
    pub fn assert_restart_writes_nothing(&mut self, cluster: &Cluster, has_looked: impl Fn(&Self, &Audit) -> bool) {
        self.wait_idle();
        self.stop();
        let audit = cluster.audit();
        self.restart();
        wait_until("the new process to look at the cluster", || has_looked(self, &audit));
        self.wait_idle();
        assert_eq!(audit.writes(), []);
    }
}

impl Deref for Manager {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}
