//! The page `/debug/controllers`: how far each watch has got, and what each queue still has to do.
//!
//! It shows counts and versions, and the selectors that the controllers declare, but nothing of any object. It is put
//! together only when someone asks for it.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use serde::Serialize;

use crate::{
    cache::{Cache, Informer, SyncObstacle},
    leader::Leadership,
    reconcile::{Recorder, Worker},
};

/// What the process is doing now.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostics {
    leading: bool,
    watches: Vec<WatchDiagnostics>,
    queues: Vec<QueueDiagnostics>,
    /// Events that have been raised and are not yet written.
    pending_events: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WatchDiagnostics {
    /// The preferred version first.
    api_versions: Vec<String>,
    resource: &'static str,
    namespace: Option<String>,
    selectors: BTreeMap<&'static str, String>,
    /// `Running`, `Interrupted`, `Dormant`, or the reason of an [`SyncObstacle`].
    state: &'static str,
    /// Every change up to this version has reached the queues.
    resource_version: u64,
    /// How many objects the watch had at that version.
    objects: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct QueueDiagnostics {
    pub(crate) controller: &'static str,
    pub(crate) name: &'static str,
    /// `Running`, `Starting`, or the reason of the [`SyncObstacle`] that holds it up.
    pub(crate) state: &'static str,
    #[serde(flatten)]
    pub(crate) keys: KeyCounts,
}

/// The keys of one queue, by what they wait for.
#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct KeyCounts {
    /// They wait for a worker.
    pub(crate) queued: usize,
    /// They are being planned or written for, or wait to see their writes, or wait out the pause after those.
    pub(crate) active: usize,
    /// Their plan asked for another at a later time.
    pub(crate) scheduled: usize,
    /// Their plan failed or lost a race, and is tried again at a later time.
    pub(crate) retrying: usize,
    pub(crate) next_retry_seconds: Option<f64>,
}

impl Diagnostics {
    /// The parts are read in the order in which work passes through them, so that none slips between two readings.
    pub(crate) fn gather(leadership: &Leadership, cache: &Cache, workers: &[Arc<Worker>], recorder: &Recorder) -> Self {
        let leading = leadership.is_held();
        let loops: Vec<_> = LOOPS.lock().iter().filter_map(Weak::upgrade).collect();
        let caches = [cache].into_iter().chain(loops.iter().map(|tracker| &*tracker.cache));
        let watches = caches.flat_map(|cache| cache.informers().map(|informer| watch(cache, informer))).collect();
        let queues = workers.iter().map(|worker| worker.diagnostics());
        let queues = queues.chain(loops.iter().map(|tracker| tracker.diagnostics(leading))).collect();
        Self { leading, watches, queues, pending_events: recorder.pending() }
    }
}

fn watch(cache: &Cache, informer: &Informer) -> WatchDiagnostics {
    let (kind, progress) = (informer.kind, *informer.progress.borrow());
    let versions = [kind.version].into_iter().chain(kind.fallback_version);
    WatchDiagnostics {
        api_versions: versions.map(|version| kind.api_version_at(version)).collect(),
        resource: kind.plural,
        namespace: informer.selection.namespace.clone(),
        selectors: informer.selection.parameters().into_iter().flatten().collect(),
        state: match progress.obstacle {
            _ if cache.is_dormant(informer) => "Dormant",
            Some(obstacle) => obstacle.reason(),
            None if progress.unbroken_since.is_none() => "Interrupted",
            None => "Running",
        },
        resource_version: progress.position,
        objects: progress.objects + informer.store.unreadable().len(),
    }
}

static LOOPS: Mutex<Vec<Weak<LoopTracker>>> = Mutex::new(Vec::new());

/// Shows work that keeps its own cache and loop on the page, as a queue with one key.
pub struct LoopTracker {
    name: &'static str,
    cache: Arc<Cache>,
    changes: AtomicU64,
    settled_on: Mutex<Option<LoopInput>>,
}

/// What one round of a loop began from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LoopInput {
    changes: u64,
    is_leading: bool,
    is_listing: bool,
}

impl LoopTracker {
    pub fn register(name: &'static str, cache: Arc<Cache>) -> Arc<Self> {
        let tracker = Arc::new(Self { name, cache, changes: AtomicU64::new(0), settled_on: Mutex::default() });
        LOOPS.lock().push(Arc::downgrade(&tracker));
        tracker
    }

    /// Call it for everything that the cache observes.
    pub fn note_change(&self) {
        self.changes.fetch_add(1, Ordering::SeqCst);
    }

    /// Call it before a round.
    pub fn input(&self, is_leading: bool) -> LoopInput {
        let is_listing = matches!(self.cache.obstacle(), Some((_, SyncObstacle::Listing)));
        LoopInput { changes: self.changes.load(Ordering::SeqCst), is_leading, is_listing }
    }

    /// Notes that the round which began from `input` left nothing to do at once.
    pub fn settle(&self, input: LoopInput) {
        *self.settled_on.lock() = Some(input);
    }

    fn diagnostics(&self, is_leading: bool) -> QueueDiagnostics {
        let is_settled = *self.settled_on.lock() == Some(self.input(is_leading));
        let keys = KeyCounts { active: usize::from(!is_settled), ..KeyCounts::default() };
        QueueDiagnostics { controller: self.name, name: self.name, state: "Running", keys }
    }
}
