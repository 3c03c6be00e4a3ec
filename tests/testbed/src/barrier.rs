//! Waits until a manager has seen all that has happened so far, and has nothing left to do about it.
//!
//! One round follows a change on its way through the manager, by the page `/debug/controllers`:
//!
//! 1. It lists what each watch selects, as the API server has it now.
//! 2. It waits until each watch has got that far. By then the watch has queued its keys.
//! 3. It waits until each queue has been empty, with no key in a worker's hands.
//! 4. It waits until no Event is left to write.
//!
//! If the manager wrote anything during a round, that may cause more work, so another round follows.

use std::{
    collections::BTreeMap,
    sync::atomic::Ordering,
    thread,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::Value;

use crate::{ApiError, Client, Cluster, PATIENCE, http_get, items, resource::version_of, text};

const POLL: Duration = Duration::from_millis(25);
/// A key that has lost a race is tried again within milliseconds. One that waits longer than this has failed many
/// times in a row, and only waits for a later time.
const PROMPT_RETRY_SECONDS: f64 = 1.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Leader,
    /// Its queues never start, so only its watches and its webhook certificate count.
    Standby,
}

pub(crate) struct Barrier<'a> {
    pub(crate) admin: &'a Client,
    pub(crate) role: Role,
    /// Fetches a path from the manager's metrics port.
    pub(crate) fetch: &'a dyn Fn(&str) -> Result<String, String>,
    /// Counts the writes that call for another round. Without it, all do.
    pub(crate) count_writes: Option<&'a dyn Fn() -> usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Diagnostics {
    leading: bool,
    watches: Vec<WatchProgress>,
    queues: Vec<QueueProgress>,
    pending_events: usize,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct WatchProgress {
    api_versions: Vec<String>,
    resource: String,
    namespace: Option<String>,
    selectors: BTreeMap<String, String>,
    state: String,
    resource_version: u64,
    objects: usize,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct QueueProgress {
    name: String,
    state: String,
    queued: usize,
    active: usize,
    next_retry_seconds: Option<f64>,
}

/// What the API server had for one watch at one moment.
#[derive(Debug)]
struct ServerState {
    list_version: u64,
    newest_object_version: u64,
    objects: usize,
}

impl Barrier<'_> {
    /// The error says what the manager was still busy with.
    pub(crate) fn wait(&self, patience: Duration) -> Result<(), String> {
        let deadline = Instant::now() + patience;
        loop {
            match self.round(deadline) {
                Err(_) if Instant::now() < deadline => thread::sleep(POLL),
                outcome => return outcome,
            }
        }
    }

    fn round(&self, deadline: Instant) -> Result<(), String> {
        let (writes, first) = (self.writes()?, self.diagnostics()?);
        let server = self.list_all(&first.watches)?;
        self.until_each(deadline, server.len(), |page, index| {
            let (watch, server) = (&page.watches[index], server[index].as_ref());
            let is_behind = !watch.has_caught_up_with(server);
            is_behind.then(|| format!("the watch of {} is behind: {watch:?}, {server:?}", watch.resource))
        })?;
        self.until_each(deadline, first.queues.len(), |page, index| {
            let queue = &page.queues[index];
            (!queue.is_idle(self.role)).then(|| format!("the queue {} is busy: {queue:?}", queue.name))
        })?;
        self.until_each(deadline, 1, |page, _| (page.pending_events > 0).then(|| "an Event is not written".into()))?;
        let last = self.diagnostics()?;
        if (last.watches.len(), last.queues.len()) != (first.watches.len(), first.queues.len()) {
            return Err("it is still starting".into());
        }
        if self.writes()? == writes { Ok(()) } else { Err("it keeps writing".into()) }
    }

    /// Waits until each of `count` parts has once been without an objection. They need not be so at the same moment,
    /// which might never come on a cluster that other tests keep busy.
    fn until_each(
        &self,
        deadline: Instant,
        count: usize,
        objection: impl Fn(&Diagnostics, usize) -> Option<String>,
    ) -> Result<(), String> {
        let mut remaining: Vec<usize> = (0..count).collect();
        loop {
            let page = self.diagnostics()?;
            remaining.retain(|index| objection(&page, *index).is_some());
            match remaining.first().and_then(|index| objection(&page, *index)) {
                None => return Ok(()),
                Some(objection) if Instant::now() >= deadline => return Err(objection),
                Some(_) => thread::sleep(POLL),
            }
        }
    }

    fn diagnostics(&self) -> Result<Diagnostics, String> {
        let text = (self.fetch)("/debug/controllers")?;
        let page: Diagnostics = serde_json::from_str(&text).map_err(|error| format!("{error} in {text:?}"))?;
        match (self.role, page.leading) {
            (Role::Leader, false) => Err("it does not lead".into()),
            (Role::Standby, true) => Err("it leads".into()),
            _ => Ok(page),
        }
    }

    /// A write is counted before its key is put back, whether it succeeded or not.
    fn writes(&self) -> Result<usize, String> {
        if let Some(count_writes) = self.count_writes {
            return Ok(count_writes());
        }
        let metrics = (self.fetch)("/metrics")?;
        let series = metrics.lines().filter(|line| line.starts_with("yurt_manager_writes_total{"));
        Ok(series.filter_map(|line| line.rsplit(' ').next()?.parse::<usize>().ok()).sum())
    }

    /// All at once, because a server may take a tenth of a second to prove that its own cache is current.
    fn list_all(&self, watches: &[WatchProgress]) -> Result<Vec<Option<ServerState>>, String> {
        let admin = self.admin.metadata_only();
        thread::scope(|scope| {
            let lists: Vec<_> = watches.iter().map(|watch| scope.spawn(|| watch.list(&admin))).collect();
            lists.into_iter().map(|list| list.join().unwrap().map_err(|error| error.to_string())).collect()
        })
    }
}

pub(crate) fn fetch_from(metrics_port: u16, path: &str) -> Result<String, String> {
    http_get(metrics_port, path).map(|(_, body)| body).map_err(|error| error.to_string())
}

#[track_caller]
pub(crate) fn assert_idle(outcome: Result<(), String>) {
    if let Err(obstacle) = outcome {
        panic!("waited {PATIENCE:?} for the manager to be idle, but {obstacle}");
    }
}

impl Cluster {
    /// [`crate::Manager::wait_idle`] for the manager that was started last, on a cluster that other tests may keep
    /// busy: only its writes in `namespace` call for another round.
    #[track_caller]
    pub fn wait_idle_in(&self, namespace: &str) {
        let (port, audit) = (self.plane.latest_metrics_port.load(Ordering::Relaxed), self.audit().with_unfinished());
        let fetch = |path: &str| fetch_from(port, path);
        // The server logs a request before it ends the answer.
        let count_writes = || audit.writes().iter().filter(|write| write.namespace == namespace).count();
        let barrier = Barrier { admin: self, role: Role::Leader, fetch: &fetch, count_writes: Some(&count_writes) };
        assert_idle(barrier.wait(PATIENCE));
    }

    /// [`crate::Manager::wait_idle`] for the chart's pod in `namespace` that holds the Lease.
    #[track_caller]
    pub fn wait_chart_idle(&self, namespace: &str) {
        let fetch = |path: &str| {
            let lease = self.api("coordination.k8s.io/v1", "leases").within(namespace).get("cloud-yurt-manager");
            let pod = text(&lease["spec"]["holderIdentity"]).split('_').next().unwrap_or_default();
            match self.get_path(&format!("/api/v1/namespaces/{namespace}/pods/{pod}:10271/proxy{path}")) {
                Ok(reply) => Ok(reply.body.as_str().map_or_else(|| reply.body.to_string(), Into::into)),
                Err(error) => Err(error.to_string()),
            }
        };
        assert_idle(Barrier { admin: self, role: Role::Leader, fetch: &fetch, count_writes: None }.wait(PATIENCE));
    }
}

impl WatchProgress {
    /// `None` if the cluster does not serve the kind.
    fn list(&self, admin: &Client) -> Result<Option<ServerState>, ApiError> {
        for api_version in &self.api_versions {
            let all = admin.api(api_version, &self.resource);
            let scoped = self.namespace.iter().fold(all, |all, namespace| all.within(namespace));
            let selected = self.selectors.iter().fold(scoped, |scoped, (key, value)| scoped.param(key, value));
            match selected.try_get("") {
                Err(error) if error.code == 404 => {}
                listed => return Ok(Some(ServerState::of(&listed?.body))),
            }
        }
        Ok(None)
    }

    /// A watch learns of a new version only from an event or a rare bookmark, so it may be current at a version below
    /// the list's. If it has reached the newest object it has every object of the list, and if it has no others, it
    /// has also seen every deletion.
    fn has_caught_up_with(&self, server: Option<&ServerState>) -> bool {
        match (self.state.as_str(), server) {
            ("Dormant" | "Forbidden", _) | ("MissingCRD", None) => true,
            ("Running", Some(server)) => {
                self.resource_version >= server.list_version
                    || (self.resource_version >= server.newest_object_version && self.objects == server.objects)
            }
            // The CRD has arrived since the list.
            ("Running", None) => self.objects == 0,
            _ => false,
        }
    }
}

impl ServerState {
    fn of(list: &Value) -> Self {
        let objects = items(&list["items"]);
        let newest_object_version = objects.iter().map(version_of).max().unwrap_or_default();
        Self { list_version: version_of(list), newest_object_version, objects: objects.len() }
    }
}

impl QueueProgress {
    fn is_idle(&self, role: Role) -> bool {
        let has_work =
            self.queued + self.active > 0 || self.next_retry_seconds.is_some_and(|wait| wait < PROMPT_RETRY_SECONDS);
        match self.state.as_str() {
            "Running" => !has_work,
            // It can do nothing until a person acts.
            "MissingCRD" | "Forbidden" => true,
            _ => role == Role::Standby,
        }
    }
}
