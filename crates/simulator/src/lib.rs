//! Runs the real planners and admission hooks over a cluster that is held in memory, on a clock that moves only when
//! it is told to. Tests start with an empty cluster. `plan` and `doctor` lay the simulator over a live one.
//!
//! `object_store` plays the API server's storage, and `admit` its admission. `settle` plans and applies until nothing
//! changes, and each controller reads and writes through a `controller_client` that plays RBAC. `forecast` loads a live
//! cluster, which `live_cluster` reads on demand, and reports what could not be foreseen. `explain` asks a planner about
//! one object.

mod admit;
mod check_fixture;
mod controller_client;
mod explain;
mod forecast;
mod live_cluster;
mod object_store;
mod settle;
mod stored_object;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use jiff::Timestamp;
use serde_json::Value;
use yurt_api::{Key, Kind};

pub use self::{
    check_fixture::CheckFixture,
    forecast::{ForecastGap, GapCause},
};
use self::{
    controller_client::SimulatedServer,
    live_cluster::LiveCluster,
    object_store::ObjectStore,
    settle::{ReconcileKey, ReconcileQueue, SimulatedPlan},
    stored_object::StoredObject,
};
use yurt_runtime::{
    Change, EnabledController, Event, GaugeSample, ManagerSettings, Registration, Selection, Verb, View, Wait,
    admission::UserInfo, cache::Cache, client::ApiError, flags,
};

type WriteRefuser = Box<dyn Fn(&Change) -> Option<ApiError>>;

/// A write that a controller made.
#[derive(Clone, Debug)]
pub struct AppliedWrite {
    pub controller: &'static str,
    pub change: Change,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// Applies each plan in memory until nothing changes. Like RBAC, it refuses what a controller did not declare.
pub struct Simulator {
    controllers: Vec<EnabledController>,
    objects: ObjectStore,
    cache: Cache,
    now: Timestamp,
    queue: ReconcileQueue,
    last_plans: BTreeMap<ReconcileKey, SimulatedPlan>,
    events: Vec<Event>,
    live: Option<LiveCluster>,
    server: SimulatedServer,
    server_minor: Option<u32>,
    watches_hang: bool,
}

impl Simulator {
    /// An empty cluster at `now`.
    pub fn new(controllers: Vec<EnabledController>, now: Timestamp) -> Self {
        let mut simulator = Self {
            controllers,
            objects: ObjectStore::default(),
            cache: Cache::new([]),
            now,
            queue: ReconcileQueue::default(),
            last_plans: BTreeMap::new(),
            events: Vec::new(),
            live: None,
            server: SimulatedServer::default(),
            server_minor: Some(34),
            watches_hang: false,
        };
        simulator.restart();
        simulator
    }

    /// An empty cluster at a fixed time, with these controllers under these command-line flags.
    pub fn with_flags(registrations: &[Registration], arguments: &[&str]) -> Result<Self> {
        let command = clap::Command::new("simulator").no_binary_name(true);
        let command = flags::add(command, registrations.iter().flat_map(Registration::flags));
        let matches = command.try_get_matches_from(arguments)?;
        let names = registrations.iter().map(|registration| registration.name).collect();
        let settings = ManagerSettings { controllers: names, ..ManagerSettings::default() };
        let controllers = registrations.iter().map(|registration| registration.enable(&matches, &settings));
        Ok(Self::new(controllers.collect::<Result<_>>()?, "2030-01-01T00:00:00Z".parse()?))
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Creates or replaces an object, status included, without admission.
    pub fn put(&mut self, kind: &'static Kind, object: Value) {
        self.objects.put(kind, object, self.now);
        self.publish();
    }

    /// Applies a JSON merge patch, status included, without admission.
    pub fn patch(&mut self, kind: &'static Kind, key: &str, patch: &Value) -> Result<()> {
        self.put(kind, self.patched(kind, key, patch)?);
        Ok(())
    }

    /// Deletes an object without admission. Finalizers hold it back, and its dependents go with it.
    pub fn delete(&mut self, kind: &'static Kind, key: &str) {
        self.objects.delete(&(kind, Key::cluster(key)), self.now);
        self.publish();
    }

    /// `key` is `name` or `namespace/name`.
    pub fn get(&self, kind: &'static Kind, key: &str) -> Option<&Value> {
        self.objects.get(&(kind, Key::cluster(key))).map(StoredObject::tree)
    }

    /// An object as a JSON merge patch would leave it.
    pub fn patched(&self, kind: &'static Kind, key: &str, patch: &Value) -> Result<Value> {
        let mut object = self.get(kind, key).with_context(|| format!("there is no {kind} {key}"))?.clone();
        json_patch::merge(&mut object, patch);
        Ok(object)
    }

    /// In key order.
    pub fn list(&self, kind: &'static Kind) -> Vec<&Value> {
        self.objects.select(kind, &Selection::all()).map(StoredObject::tree).collect()
    }

    /// Every Event so far.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// What each key says that it is waiting for.
    pub fn waits(&self) -> impl Iterator<Item = (&Key, &str)> {
        self.waits_by_controller().map(|(_, key, wait)| (key, wait.message.as_str()))
    }

    pub fn waits_by_controller(&self) -> impl Iterator<Item = (&'static str, &Key, &Wait)> {
        self.last_plans.iter().flat_map(|((controller, _, key), last_plan)| {
            let controller = self.controllers[*controller].name;
            last_plan.plan.waits.iter().map(move |wait| (controller, key, wait))
        })
    }

    /// The present series of a declared gauge.
    pub fn measure(&self, name: &str) -> Vec<GaugeSample> {
        let gauges = self.controllers.iter().flat_map(|enabled| &enabled.declaration.gauges);
        let view = View::new(&self.cache, self.now);
        gauges.filter(|gauge| gauge.name == name).flat_map(|gauge| (gauge.measure)(&view)).collect()
    }

    /// From now on, refuses each write for which `refuser` gives an error.
    pub fn refuse(&mut self, refuser: impl Fn(&Change) -> Option<ApiError> + 'static) {
        self.server.refuser = Some(Box::new(refuser));
    }

    /// Lists these kinds for [`View::discover`].
    pub fn serve(&mut self, kinds: &[&'static Kind]) {
        self.server.kinds.extend(kinds);
    }

    /// Says what users may do in a namespace, for access reviews and impersonation. Until then they may do nothing.
    pub fn set_rights(&mut self, rights: impl Fn(&UserInfo, Verb, &Kind, &str) -> bool + 'static) {
        self.server.rights = Some(Box::new(rights));
    }

    /// Restarts as if against Kubernetes 1.`minor`.
    pub fn set_server_minor_version(&mut self, minor: u32) {
        self.server_minor = Some(minor);
        self.restart();
    }

    /// Sets what [`View::watched_since`] answers: from now, or not at all.
    pub fn set_connected(&mut self, connected: bool) {
        for informer in self.cache.informers() {
            informer.progress.send_modify(|progress| progress.connected_since = connected.then_some(self.now));
        }
    }

    /// While watches hang, the cache learns nothing; fetches and guards still see every change.
    pub fn hang_watches(&mut self, hang: bool) {
        self.watches_hang = hang;
        self.publish();
    }

    /// Forgets everything but the stored objects, as a new process would.
    pub fn restart(&mut self) {
        self.cache = Cache::new(self.controllers.iter().flat_map(|enabled| enabled.declaration.sources()));
        for informer in self.cache.informers() {
            for object in self.objects.select(informer.kind, &informer.selection) {
                drop(informer.store.put(&object.text, self.now, &|_| {}));
            }
            informer
                .progress
                .send_modify(|progress| (progress.obstacle, progress.server_minor) = (None, self.server_minor));
        }
        self.set_connected(true);
        self.objects.touched.clear();
        self.watches_hang = false;
        self.last_plans.clear();
        self.queue = ReconcileQueue::default();
        for (controller, enabled) in self.controllers.iter().enumerate() {
            for (position, reconciler) in enabled.declaration.reconcilers.iter().enumerate() {
                for key in reconciler.replay(&self.cache, self.now).flatten() {
                    self.queue.add((controller, position, key));
                }
            }
        }
    }
}

/// Runs a future that must be ready at once. Nothing in memory waits, so the code that is shared with the real writer
/// finishes in one poll.
fn at_once<T>(work: impl Future<Output = T>) -> Result<T> {
    work.now_or_never().context("work in the simulator had to wait")
}
