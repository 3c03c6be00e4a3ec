//! The real planners and hooks over a cluster held in memory, on a clock that moves only when told to.

mod admit;
mod objects;
mod session;
#[cfg(test)]
mod tests;

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::FutureExt;
use jiff::Timestamp;
use serde_json::Value;
use yurt_api::{Key, Kind};

use self::{
    objects::{Objects, meta_of},
    session::{Server, Session},
};
use crate::{
    Change, Enabled, Event, Failure, Plan, Registration, Sample, Settings, Verb, View,
    admission::User,
    cache::{Cache, Observation},
    client::ApiError,
    drive::{Decision, decide, execute},
    flags,
};

/// More plans than this for one key, at one instant, means that two decisions undo each other.
const MAX_PLANS_PER_KEY: usize = 1000;

type Refuser = Box<dyn Fn(&Change) -> Option<ApiError>>;

/// A key of one reconciler, by the positions of the controller and the reconciler.
type Job = (usize, usize, Key);

/// A write that a controller made.
#[derive(Clone, Debug)]
pub struct Applied {
    pub controller: &'static str,
    pub change: Change,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// What the last plan for a key left.
#[derive(Default)]
struct Outcome {
    plan: Plan,
    failures: Vec<Failure>,
    error: Option<String>,
}

/// Applies each plan in memory until nothing changes. Like RBAC, it refuses what a controller did not declare.
pub struct Overlay {
    controllers: Vec<Enabled>,
    objects: Objects,
    cache: Cache,
    now: Timestamp,
    queue: VecDeque<Job>,
    outcomes: BTreeMap<Job, Outcome>,
    events: Vec<Event>,
    refuser: Option<Refuser>,
    server: Server,
    server_minor: u32,
    watches_hang: bool,
}

impl Overlay {
    /// An empty cluster at `now`.
    pub fn new(controllers: Vec<Enabled>, now: Timestamp) -> Self {
        let mut overlay = Self {
            controllers,
            objects: Objects::default(),
            cache: Cache::new([]),
            now,
            queue: VecDeque::new(),
            outcomes: BTreeMap::new(),
            events: Vec::new(),
            refuser: None,
            server: Server::default(),
            server_minor: 34,
            watches_hang: false,
        };
        overlay.restart();
        overlay
    }

    /// An empty cluster at a fixed time, with these controllers under these command-line flags.
    pub fn with_flags(registrations: &[Registration], arguments: &[&str]) -> Result<Self> {
        let command = clap::Command::new("overlay").no_binary_name(true);
        let command = flags::add(command, registrations.iter().flat_map(Registration::flags));
        let matches = command.try_get_matches_from(arguments)?;
        let names = registrations.iter().map(|registration| registration.name).collect();
        let settings = Settings { controllers: names, ..Settings::default() };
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
        self.objects.stored.get(&(kind, Key::cluster(key)))
    }

    /// An object as a JSON merge patch would leave it.
    pub fn patched(&self, kind: &'static Kind, key: &str, patch: &Value) -> Result<Value> {
        let mut object = self.get(kind, key).with_context(|| format!("there is no {kind} {key}"))?.clone();
        json_patch::merge(&mut object, patch);
        Ok(object)
    }

    /// In key order.
    pub fn list(&self, kind: &'static Kind) -> Vec<&Value> {
        let onwards = self.objects.stored.range((kind, Key::default())..);
        onwards.take_while(|((of, _), _)| *of == kind).map(|(_, object)| object).collect()
    }

    /// Every Event so far.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// What each key says that it is waiting for.
    pub fn waits(&self) -> impl Iterator<Item = (&Key, &str)> {
        let per_key = self.outcomes.iter().map(|((.., key), outcome)| (key, &outcome.plan.waits));
        per_key.flat_map(|(key, waits)| waits.iter().map(move |wait| (key, wait.as_str())))
    }

    /// The present series of a declared gauge.
    pub fn measure(&self, name: &str) -> Vec<Sample> {
        let gauges = self.controllers.iter().flat_map(|enabled| &enabled.declaration.gauges);
        let view = View::new(&self.cache, self.now);
        gauges.filter(|gauge| gauge.name == name).flat_map(|gauge| (gauge.measure)(&view)).collect()
    }

    /// From now on, refuses each write for which `refuser` gives an error.
    pub fn refuse(&mut self, refuser: impl Fn(&Change) -> Option<ApiError> + 'static) {
        self.refuser = Some(Box::new(refuser));
    }

    /// Lists these kinds for [`View::discover`].
    pub fn serve(&mut self, kinds: &[&'static Kind]) {
        self.server.kinds.extend(kinds);
    }

    /// Says what users may do in a namespace, for access reviews and impersonation. Until then they may do nothing.
    pub fn set_rights(&mut self, rights: impl Fn(&User, Verb, &Kind, &str) -> bool + 'static) {
        self.server.rights = Some(Box::new(rights));
    }

    /// Restarts as if against Kubernetes 1.`minor`.
    pub fn set_server_minor_version(&mut self, minor: u32) {
        self.server_minor = minor;
        self.restart();
    }

    /// Sets what [`View::watched_since`] answers: from now, or not at all.
    pub fn set_connected(&mut self, connected: bool) {
        for shard in self.cache.shards() {
            shard.progress.send_modify(|progress| progress.connected_since = connected.then_some(self.now));
        }
    }

    /// While watches hang, the cache learns nothing; fetches and guards still see every change.
    pub fn hang_watches(&mut self, hang: bool) {
        self.watches_hang = hang;
        self.publish();
    }

    /// Forgets all but the stored objects, as a new process would.
    pub fn restart(&mut self) {
        self.cache = Cache::new(self.controllers.iter().flat_map(|enabled| enabled.declaration.sources()));
        for shard in self.cache.shards() {
            shard.progress.send_modify(|progress| {
                (progress.obstacle, progress.server_minor) = (None, Some(self.server_minor));
            });
        }
        self.set_connected(true);
        self.objects.touched = self.objects.stored.keys().cloned().collect();
        self.hang_watches(false);
        self.outcomes.clear();
        self.queue.clear();
        for (controller, enabled) in self.controllers.iter().enumerate() {
            for (position, reconciler) in enabled.declaration.reconcilers.iter().enumerate() {
                reconciler.replay(&self.cache, self.now, |key| enqueue(&mut self.queue, (controller, position, key)));
            }
        }
    }

    /// Plans and applies until nothing changes, and returns the writes. A key that still fails then is an error.
    pub fn settle(&mut self) -> Result<Vec<Applied>> {
        let applied = self.settle_despite_failures()?;
        for ((.., key), outcome) in &self.outcomes {
            if let Some(error) = outcome.error.as_ref().or(outcome.failures.first().map(|failure| &failure.message)) {
                bail!("{key} fails: {error}");
            }
        }
        Ok(applied)
    }

    /// The same, but a failing key is left alone once it has failed the same way twice.
    pub fn settle_despite_failures(&mut self) -> Result<Vec<Applied>> {
        for (job, outcome) in &self.outcomes {
            if outcome.error.is_some() || !outcome.failures.is_empty() {
                enqueue(&mut self.queue, job.clone());
            }
        }
        let (mut applied, mut rounds) = (Vec::new(), BTreeMap::<Job, usize>::new());
        while let Some(job) = self.queue.pop_front() {
            let round = rounds.entry(job.clone()).or_default();
            *round += 1;
            let last = applied.last().map(|last: &Applied| format!("{}, because {}", last.change, last.change.reason));
            ensure!(*round <= MAX_PLANS_PER_KEY, "{} never settles; the last write: {last:?}", job.2);
            applied.append(&mut self.work_on(job)?);
        }
        Ok(applied)
    }

    /// Moves the clock, settling at the start and at each time that a plan asked to be looked at again.
    pub fn advance(&mut self, by: Duration) -> Result<Vec<Applied>> {
        let end = self.now.checked_add(by)?;
        let mut applied = self.settle()?;
        loop {
            let timers = self.outcomes.iter().filter_map(|(job, outcome)| Some((outcome.plan.again_at?, job)));
            let Some((due, job)) = timers.min().filter(|(due, _)| *due <= end) else { break };
            self.now = self.now.max(due);
            self.queue.push_back(job.clone());
            applied.append(&mut self.settle()?);
        }
        self.now = end;
        Ok(applied)
    }

    fn work_on(&mut self, job: Job) -> Result<Vec<Applied>> {
        let last = self.outcomes.remove(&job).unwrap_or_default();
        let (controller, key) = (&self.controllers[job.0], &job.2);
        let planner = &controller.declaration.reconcilers[job.1].planner;
        let objects = RefCell::new(&mut self.objects);
        let refuser = self.refuser.as_ref();
        let session =
            Session { server: &self.server, controller, objects, refuser, now: self.now, applied: RefCell::default() };

        let mut outcome = Outcome::default();
        let mut again = false;
        match at_once(decide(&self.cache, &session, self.now, &last.failures, |view| planner(key, view)))? {
            Ok(Decision { result: mut plan, gap }) => {
                let report = at_once(execute(&mut plan, gap.as_deref(), &session))?;
                self.events.extend(report.announcements);
                self.events.extend(plan.notices.iter().filter(|notice| !last.plan.notices.contains(notice)).cloned());
                let reasons =
                    |failures: &[Failure]| failures.iter().map(|failure| failure.message.clone()).collect::<Vec<_>>();
                again = report.stale
                    || (!report.failures.is_empty() && reasons(&report.failures) != reasons(&last.failures))
                    || plan.again_at.is_some_and(|time| time <= self.now);
                (outcome.plan, outcome.failures) = (plan, report.failures);
            }
            Err(error) => outcome.error = Some(format!("{error:#}")),
        }
        let applied = session.applied.into_inner();
        self.outcomes.insert(job.clone(), outcome);
        self.publish();
        if again {
            enqueue(&mut self.queue, job);
        }
        Ok(applied)
    }

    /// Tells the cache about the objects that changed, and queues the keys that they wake.
    fn publish(&mut self) {
        if self.watches_hang {
            return;
        }
        let queue = RefCell::new(&mut self.queue);
        let observe = |observation| {
            let Observation::Changed(record, transition) = observation else { return };
            for (controller, enabled) in self.controllers.iter().enumerate() {
                for (position, reconciler) in enabled.declaration.reconcilers.iter().enumerate() {
                    for key in reconciler.keys_for(record, &transition, &self.cache, self.now) {
                        enqueue(&mut queue.borrow_mut(), (controller, position, key));
                    }
                }
            }
        };
        for id in std::mem::take(&mut self.objects.touched) {
            for shard in self.cache.shards().filter(|shard| shard.kind == id.0) {
                match self.objects.stored.get(&id).filter(|object| shard.selection.selects(&meta_of(object))) {
                    Some(object) => drop(shard.store.put(&object.to_string(), self.now, &observe)),
                    None => shard.store.remove(&id.1, self.now, &observe),
                }
            }
        }
    }
}

fn enqueue(queue: &mut VecDeque<Job>, job: Job) {
    if !queue.contains(&job) {
        queue.push_back(job);
    }
}

/// Nothing in memory waits, so the code shared with the real writer finishes in one poll.
fn at_once<T>(work: impl Future<Output = T>) -> Result<T> {
    work.now_or_never().context("work in the overlay had to wait")
}
