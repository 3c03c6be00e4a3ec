//! Planning and applying until nothing changes.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet, VecDeque},
    rc::Rc,
    time::Duration,
};

use anyhow::{Result, bail};
use yurt_api::{Key, Kind};

use super::{
    AppliedWrite, Simulator, at_once,
    controller_client::{ControllerClient, SimulatedCluster},
};
use yurt_runtime::{
    Plan, Reconciler, WriteFailure,
    cache::SyncObstacle,
    client::ApiError,
    simulation::{CacheEvent, Decision, execute, plan_for},
};

/// This many plans for one key, at one instant, mean that two decisions undo each other.
const MAX_PLANS_PER_KEY: usize = 1000;

/// A key of one reconciler, by the positions of the controller and the reconciler.
pub(super) type ReconcileKey = (usize, usize, Key);

/// First in, first out, with each key at most once.
#[derive(Default)]
pub(super) struct ReconcileQueue {
    order: VecDeque<ReconcileKey>,
    members: HashSet<ReconcileKey>,
}

impl ReconcileQueue {
    pub(super) fn add(&mut self, item: ReconcileKey) {
        if self.members.insert(item.clone()) {
            self.order.push_back(item);
        }
    }

    fn take(&mut self) -> Option<ReconcileKey> {
        let item = self.order.pop_front()?;
        self.members.take(&item)
    }
}

/// What the last plan for a key left.
#[derive(Default)]
pub(super) struct SimulatedPlan {
    /// The plan, without the changes that were applied.
    pub(super) plan: Plan,
    failures: Vec<WriteFailure>,
    error: Option<String>,
}

impl SimulatedPlan {
    pub(super) fn failure(&self) -> Option<&String> {
        self.error.as_ref().or(self.failures.first().map(|failure| &failure.message))
    }
}

impl Simulator {
    /// Plans and applies until nothing changes, and returns the writes. A key that still fails then is an error.
    pub fn settle(&mut self) -> Result<Vec<AppliedWrite>> {
        let applied = self.settle_despite_failures()?;
        for ((.., key), last_plan) in &self.last_plans {
            if let Some(error) = last_plan.failure() {
                bail!("{key} fails: {error}");
            }
        }
        Ok(applied)
    }

    /// Like [`Self::settle`], but a failing key is left alone once it has failed the same way twice.
    pub fn settle_despite_failures(&mut self) -> Result<Vec<AppliedWrite>> {
        let mut applied = Vec::new();
        match at_once(self.drain_queue(|write| applied.push(write)))? {
            Some(unsettled) => bail!(unsettled),
            None => Ok(applied),
        }
    }

    /// Like [`Self::settle`], but the process dies before any write beyond the first `writes`, and a new one starts.
    pub fn crash_after(&mut self, writes: usize) -> Result<Vec<AppliedWrite>> {
        let tried = Rc::new(Cell::new(0));
        let count = tried.clone();
        let refuser = self.server.refuser.take();
        self.refuse(move |_| {
            (count.replace(count.get() + 1) >= writes).then(|| ApiError::new(ApiError::NO_ANSWER, "the process died"))
        });
        let mut applied = Vec::new();
        while let Some(item) = self.queue.take().filter(|_| tried.get() <= writes) {
            applied.append(&mut at_once(self.reconcile(&item))?);
        }
        self.server.refuser = refuser;
        self.restart();
        Ok(applied)
    }

    /// Moves the clock, settling at the start and at each time that a plan asked to be looked at again.
    pub fn advance(&mut self, by: Duration) -> Result<Vec<AppliedWrite>> {
        let end = self.now.checked_add(by)?;
        let mut applied = self.settle()?;
        loop {
            let timers =
                self.last_plans.iter().filter_map(|(item, last_plan)| Some((last_plan.plan.requeue_at?, item)));
            let Some((due, item)) = timers.min().filter(|(due, _)| *due <= end) else { break };
            self.now = self.now.max(due);
            let item = item.clone();
            if let Some(SimulatedPlan { plan: Plan { requeue_at, probe: Some(probe), .. }, .. }) =
                self.last_plans.get_mut(&item)
                && probe.0.runtime().block_on(probe.0.is_unchanged())
            {
                *requeue_at = Some(probe.0.next_after(self.now));
                continue;
            }
            self.queue.add(item);
            applied.append(&mut self.settle()?);
        }
        self.now = end;
        Ok(applied)
    }

    /// Empties the queue. If a key never settles, it is given up, and the result says so.
    pub(super) async fn drain_queue(&mut self, mut on_write: impl FnMut(AppliedWrite)) -> Option<String> {
        for (item, _) in self.last_plans.iter().filter(|(_, last_plan)| last_plan.failure().is_some()) {
            self.queue.add(item.clone());
        }
        let (mut rounds, mut unsettled) = (HashMap::<ReconcileKey, usize>::new(), None);
        while let Some(item) = self.queue.take() {
            let round = *rounds.entry(item.clone()).and_modify(|round| *round += 1).or_insert(1);
            let reconciler = &self.controllers[item.0].declaration.reconcilers[item.1];
            if round > MAX_PLANS_PER_KEY || self.obstacle(reconciler).is_some() {
                continue;
            }
            let applied = self.reconcile(&item).await;
            if round == MAX_PLANS_PER_KEY {
                let last = applied.last().map(|last| format!("{}, because {}", last.change, last.change.reason));
                unsettled.get_or_insert(format!("{} never settles; its last write: {last:?}", item.2));
            }
            applied.into_iter().for_each(&mut on_write);
        }
        unsettled
    }

    /// The first kind that `reconciler` must watch and cannot.
    pub(super) fn obstacle(&self, reconciler: &Reconciler) -> Option<(&'static Kind, SyncObstacle)> {
        reconciler.sources().find_map(|source| Some((source.kind, self.cache.obstacle_for(source)?)))
    }

    pub(super) fn cluster(&mut self) -> SimulatedCluster<'_> {
        SimulatedCluster {
            controllers: &self.controllers,
            cache: &self.cache,
            server: &self.server,
            live: self.live.as_ref(),
            objects: RefCell::new(&mut self.objects),
            now: self.now,
            applied: RefCell::default(),
        }
    }

    async fn reconcile(&mut self, item: &ReconcileKey) -> Vec<AppliedWrite> {
        let last = self.last_plans.remove(item).unwrap_or_default();
        let cluster = self.cluster();
        let client = ControllerClient { cluster: &cluster, controller: &cluster.controllers[item.0] };
        let reconciler = &client.controller.declaration.reconcilers[item.1];

        let (mut last_plan, mut events, mut again) = (SimulatedPlan::default(), Vec::new(), false);
        match plan_for(reconciler, &item.2, cluster.cache, &client, cluster.now, &last.failures).await {
            Ok(Decision { result: mut plan, gap }) => {
                let report = execute(&mut plan, gap.as_deref(), &client).await;
                events = report.announcements;
                events.extend(plan.notices.iter().filter(|notice| !last.plan.notices.contains(notice)).cloned());
                let reasons = |failures: &[WriteFailure]| {
                    failures.iter().map(|failure| failure.message.clone()).collect::<Vec<_>>()
                };
                again = report.stale
                    || (!report.failures.is_empty() && reasons(&report.failures) != reasons(&last.failures))
                    || plan.requeue_at.is_some_and(|time| time <= cluster.now);
                last_plan.plan = Plan { stages: Vec::new(), statuses: Vec::new(), confirmations: Vec::new(), ..plan };
                last_plan.failures = report.failures;
            }
            Err(error) => last_plan.error = Some(format!("{error:#}")),
        }
        let applied = cluster.applied.into_inner();
        self.events.append(&mut events);
        self.last_plans.insert(item.clone(), last_plan);
        self.publish();
        if again {
            self.queue.add(item.clone());
        }
        applied
    }

    /// Tells the cache about the objects that changed, and queues the keys that they enqueue.
    pub(super) fn publish(&mut self) {
        if self.watches_hang {
            return;
        }
        let queue = RefCell::new(&mut self.queue);
        let observe = |observation| {
            let CacheEvent::Changed(record, transition) = observation else { return };
            for (controller, enabled) in self.controllers.iter().enumerate() {
                for (position, reconciler) in enabled.declaration.reconcilers.iter().enumerate() {
                    for key in reconciler.keys_for(record, &transition, &self.cache, self.now) {
                        queue.borrow_mut().add((controller, position, key));
                    }
                }
            }
        };
        for id in std::mem::take(&mut self.objects.touched) {
            for informer in self.cache.informers().filter(|informer| informer.kind == id.0) {
                match self.objects.get(&id).filter(|object| informer.selection.selects(&object.meta)) {
                    Some(object) => drop(informer.store.put(&object.text, self.now, &observe)),
                    None => informer.store.remove(&id.1, self.now, &observe),
                }
            }
        }
    }
}
