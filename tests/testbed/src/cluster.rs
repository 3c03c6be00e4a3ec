//! A test's handle on a cluster: the one that all tests share, or its own.

use std::{
    cell::RefCell,
    ops::Deref,
    panic,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Arc, LazyLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use parking_lot::{Condvar, Mutex};
use serde_json::json;

use crate::{
    Audit, Client, Manager, ManagerSetup, Node, NodeSetup, Process,
    control_plane::{API_SERVER, ControlPlane, EtcdBackup},
    kubelet::Kubelets,
    unique,
};

/// Acts as the administrator. When dropped, it fails the test if the manager was answered 403 in the meantime,
/// and prints the managers' logs if the test has failed.
pub struct Cluster {
    pub(crate) plane: Arc<ControlPlane>,
    pub(crate) kubelets: Arc<Kubelets>,
    pub(crate) own_nodes: Mutex<Vec<Node>>,
    audit: Audit,
    expects_forbidden: AtomicBool,
    /// The shared cluster has none.
    permit: Option<Arc<Permit>>,
}

/// etcd and an API server, and whatever else is asked for.
#[derive(Clone, Default)]
#[must_use]
pub struct ClusterSetup {
    pub(crate) version: Option<String>,
    pub(crate) address: Option<String>,
    pub(crate) api_server_flags: Vec<String>,
    pub(crate) controller_manager_flags: Option<Vec<String>>,
    pub(crate) scheduler: bool,
    pub(crate) service_account_admission: bool,
}

impl ClusterSetup {
    /// One of [`crate::programs::VERSIONS`].
    pub fn version(mut self, version: &str) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Serves on another address than loopback, for a test that has a network namespace of its own.
    pub fn address(mut self, address: &str) -> Self {
        self.address = Some(address.into());
        self
    }

    pub fn api_server_flags(mut self, flags: &[&str]) -> Self {
        self.api_server_flags.extend(flags.iter().map(ToString::to_string));
        self
    }

    /// Runs kube-controller-manager, with extra flags such as `--controllers=*,-nodelifecycle`.
    pub fn controller_manager(mut self, flags: &[&str]) -> Self {
        self.controller_manager_flags.get_or_insert_default().extend(flags.iter().map(ToString::to_string));
        self
    }

    pub fn scheduler(mut self) -> Self {
        self.scheduler = true;
        self
    }

    /// Makes pods need an account and mount its token. Off by default, so that pods need no controller manager.
    pub fn service_account_admission(mut self) -> Self {
        self.service_account_admission = true;
        self
    }

    pub fn start(self) -> Cluster {
        self.start_after(|_| {})
    }

    /// Runs `prepare` before Kubernetes' controllers start, so that they never see half of its objects.
    pub fn start_after(self, prepare: impl FnOnce(&Cluster)) -> Cluster {
        let cluster = self.boot(Some(Permit::acquire()));
        prepare(&cluster);
        cluster.plane.start_controllers();
        cluster
    }

    /// Starts the manager before Kubernetes' controllers, whose garbage collector then knows our kinds at once.
    pub fn start_with_manager(self, configure: impl FnOnce(ManagerSetup) -> ManagerSetup) -> (Cluster, Manager) {
        self.boot(Some(Permit::acquire())).and_manager(configure)
    }

    fn boot(self, permit: Option<Arc<Permit>>) -> Cluster {
        let plane = Arc::new(ControlPlane::boot(self));
        let kubelets = Kubelets::start(plane.admin.clone());
        Cluster::new(plane, kubelets, permit)
    }
}

static SHARED: LazyLock<Option<(Cluster, Manager)>> = LazyLock::new(|| {
    let setup = Cluster::private().controller_manager(&[]).scheduler();
    panic::catch_unwind(|| setup.boot(None).and_manager(|manager| manager)).ok()
});

fn shared() -> &'static (Cluster, Manager) {
    SHARED.as_ref().expect("the shared cluster did not start; the first test that failed says why")
}

impl Cluster {
    /// The newest Kubernetes with its controller manager and scheduler, and a manager with the default controllers.
    pub fn shared() -> Self {
        let (cluster, _) = shared();
        Self::new(cluster.plane.clone(), cluster.kubelets.clone(), None)
    }

    /// The manager of the shared cluster, for its log and metrics. Other tests need it running.
    pub fn shared_manager() -> &'static Manager {
        &shared().1
    }

    pub fn private() -> ClusterSetup {
        ClusterSetup::default()
    }

    fn new(plane: Arc<ControlPlane>, kubelets: Arc<Kubelets>, permit: Option<Arc<Permit>>) -> Self {
        let audit = plane.audit();
        Self { plane, kubelets, own_nodes: Mutex::default(), audit, expects_forbidden: false.into(), permit }
    }

    fn and_manager(self, configure: impl FnOnce(ManagerSetup) -> ManagerSetup) -> (Self, Manager) {
        let manager = configure(self.manager()).start();
        self.plane.start_controllers();
        (self, manager)
    }

    pub fn manager(&self) -> ManagerSetup {
        ManagerSetup::new(self.plane.clone())
    }

    /// A simulated node. On the shared cluster it is deleted when the test ends.
    pub fn node(&self, name: &str) -> NodeSetup<'_> {
        NodeSetup::new(self, name)
    }

    /// Starts the nodes `<pool>-0`, `<pool>-1` and so on in a pool.
    pub fn site(&self, pool: &str, nodes: usize) -> Vec<Node> {
        (0..nodes).map(|index| self.node(&format!("{pool}-{index}")).pool(pool).start()).collect()
    }

    /// Silences the simulated nodes that are in the pool now.
    pub fn silence_pool(&self, pool: &str) {
        self.kubelets.of_pool(pool).iter().for_each(Node::silence);
    }

    pub fn revive_pool(&self, pool: &str) {
        self.kubelets.of_pool(pool).iter().for_each(Node::revive);
    }

    /// The manager's requests from now on.
    pub fn audit(&self) -> Audit {
        self.plane.audit()
    }

    /// For a test that takes a right away on purpose.
    pub fn expect_forbidden(&self) {
        self.expects_forbidden.store(true, Ordering::Relaxed);
    }

    /// The 34 of Kubernetes 1.34.
    pub fn minor(&self) -> u32 {
        self.plane.minor
    }

    /// Holds `ca.crt`, `ca.key` and the logs, and goes with the cluster.
    pub fn folder(&self) -> &Path {
        self.plane.folder()
    }

    /// The folder with etcd, kubectl and the servers.
    pub fn programs(&self) -> &Path {
        &self.plane.programs
    }

    /// etcd's JSON gateway, for storing objects faster than the API server would.
    pub fn etcd(&self) -> Client {
        Client::open(self.plane.etcd_url.as_str().into(), self.ca().into(), &json!({}))
    }

    /// The administrator's.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("kubeconfig")
    }

    pub fn kubeconfig_with_token(&self, token: &str) -> PathBuf {
        self.plane.write_kubeconfig(&unique("kubeconfig"), token)
    }

    /// kubectl of the cluster's version, as the administrator.
    pub fn kubectl(&self) -> Command {
        let mut kubectl = Command::new(self.plane.programs.join("kubectl"));
        kubectl.arg("--kubeconfig").arg(self.kubeconfig()).arg("--cache-dir").arg(self.folder().join("kubectl"));
        kubectl
    }

    /// A token for a ServiceAccount that exists.
    pub fn account_token(&self, namespace: &str, account: &str) -> String {
        self.plane.account_token(namespace, account)
    }

    /// A working bootstrap token. Each extra group begins with `system:bootstrappers:`.
    pub fn bootstrap_token(&self, extra_groups: &[&str]) -> String {
        let [id, secret]: [String; 2] = [6, 16].map(|length| (0..length).map(|_| fastrand::lowercase()).collect());
        self.api("v1", "secrets").within("kube-system").create(json!({
            "metadata": {"name": format!("bootstrap-token-{id}")},
            "type": "bootstrap.kubernetes.io/token",
            "stringData": {
                "token-id": id,
                "token-secret": secret,
                "usage-bootstrap-authentication": "true",
                "usage-bootstrap-signing": "true",
                "auth-extra-groups": extra_groups.join(","),
            },
        }));
        let token = format!("{id}.{secret}");
        crate::wait_until("the bootstrap token to work", || self.with_token(&token).get_path("/api").is_ok());
        token
    }

    /// Kills the API server.
    pub fn stop_api_server(&self) {
        assert!(self.permit.is_some(), "other tests need the shared API server");
        self.plane.running.lock().remove(API_SERVER);
    }

    /// Starts it again on the same port, and waits until it is ready.
    pub fn start_api_server(&self) {
        self.plane.start_api_server();
    }

    pub fn restart_api_server(&self) {
        self.stop_api_server();
        self.start_api_server();
    }

    /// Kills etcd, starts it again on its data, and waits until the API server is ready.
    pub fn restart_etcd(&self) {
        assert!(self.permit.is_some(), "other tests need the shared etcd");
        self.plane.running.lock().remove("etcd");
        self.plane.start_etcd();
        self.plane.wait_ready();
    }

    pub fn back_up_etcd(&self) -> EtcdBackup {
        assert!(self.permit.is_some(), "other tests need the shared etcd");
        self.plane.back_up_etcd()
    }

    /// Starts etcd again on the backup's data, and the API server too if it was stopped. Waits until that is ready.
    pub fn restore_etcd(&self, backup: &EtcdBackup) {
        self.plane.restore_etcd(backup);
        let is_running = self.plane.running.lock().contains_key(API_SERVER);
        if is_running { self.plane.wait_ready() } else { self.start_api_server() }
    }

    /// Lends `etcd`, `kube-apiserver`, `kube-controller-manager` or `kube-scheduler`, to signal it or read its log.
    pub fn with_server<T>(&self, program: &str, action: impl FnOnce(&Process) -> T) -> T {
        action(&self.plane.running.lock()[program])
    }
}

impl Deref for Cluster {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.plane.admin
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if self.permit.is_none() {
            self.own_nodes.get_mut().iter().for_each(Node::remove);
        }
        let forbidden = if *self.expects_forbidden.get_mut() { Vec::new() } else { self.audit.forbidden() };
        let forbidden = &forbidden[..forbidden.len().min(5)];
        if thread::panicking() {
            eprintln!("{}requests of the manager that were forbidden: {forbidden:#?}", self.plane.post_mortem());
        } else {
            assert!(forbidden.is_empty(), "the manager lacks a right: {forbidden:#?}");
        }
    }
}

/// The right to run private clusters. A test holds one for all of its clusters, so it never waits for itself.
struct Permit;

static PERMITS_OUT: Mutex<usize> = Mutex::new(0);
static PERMIT_RETURNED: Condvar = Condvar::new();

impl Permit {
    fn acquire() -> Arc<Self> {
        thread_local!(static HELD: RefCell<Weak<Permit>> = const { RefCell::new(Weak::new()) });
        HELD.with_borrow(Weak::upgrade).unwrap_or_else(|| {
            let chosen = std::env::var("YURT_TEST_CLUSTERS").ok().and_then(|count| count.trim().parse().ok());
            let most =
                chosen.unwrap_or_else(|| thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 6)));
            let mut out = PERMITS_OUT.lock();
            PERMIT_RETURNED.wait_while(&mut out, |out| *out >= most.max(1));
            *out += 1;
            let permit = Arc::new(Self);
            HELD.set(Arc::downgrade(&permit));
            permit
        })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        *PERMITS_OUT.lock() -= 1;
        PERMIT_RETURNED.notify_one();
    }
}
