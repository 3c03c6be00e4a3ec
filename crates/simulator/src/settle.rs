//! Planning and applying until nothing changes.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet, VecDeque},
    time::Duration,
};

use anyhow::{Result, bail};
use yurt_api::{Key, Kind};

use super::{
    Applied, Simulator, at_once,
    session::{Session, World},
};
use yurt_runtime::{
    Plan, Reconciler, WriteFailure,
    cache::{CacheEvent, SyncObstacle},
    drive::{Decision, execute, plan_for},
};

/// This many plans for one key, at one instant, mean that two decisions undo each other.
const MAX_PLANS_PER_KEY: usize = 1000;

/// A key of one reconciler, by the positions of the controller and the reconciler.
pub(super) type Job = (usize, usize, Key);

/// First in, first out, with each job at most once.
#[derive(Default)]
pub(super) struct Queue {
    order: VecDeque<Job>,
    members: HashSet<Job>,
}

impl Queue {
    pub(super) fn add(&mut self, job: Job) {
        if self.members.insert(job.clone()) {
            self.order.push_back(job);
        }
    }

    fn take(&mut self) -> Option<Job> {
        let job = self.order.pop_front()?;
        self.members.take(&job)
    }
}

/// What the last plan for a key left.
#[derive(Default)]
pub(super) struct Outcome {
    /// Without its changes.
    pub(super) plan: Plan,
    failures: Vec<WriteFailure>,
    error: Option<String>,
}

impl Outcome {
    pub(super) fn trouble(&self) -> Option<&String> {
        self.error.as_ref().or(self.failures.first().map(|failure| &failure.message))
    }
}

impl Simulator {
    /// Plans and applies until nothing changes, and returns the writes. A key that still fails then is an error.
    pub fn settle(&mut self) -> Result<Vec<Applied>> {
        let applied = self.settle_despite_failures()?;
        for ((.., key), outcome) in &self.outcomes {
            if let Some(error) = outcome.trouble() {
                bail!("{key} fails: {error}");
            }
        }
        Ok(applied)
    }

    /// The same, but a failing key is left alone once it has failed the same way twice.
    pub fn settle_despite_failures(&mut self) -> Result<Vec<Applied>> {
        let mut applied = Vec::new();
        match at_once(self.work_off(|write| applied.push(write)))? {
            Some(restless) => bail!(restless),
            None => Ok(applied),
        }
    }

    /// Moves the clock, settling at the start and at each time that a plan asked to be looked at again.
    pub fn advance(&mut self, by: Duration) -> Result<Vec<Applied>> {
        let end = self.now.checked_add(by)?;
        let mut applied = self.settle()?;
        loop {
            let timers = self.outcomes.iter().filter_map(|(job, outcome)| Some((outcome.plan.requeue_at?, job)));
            let Some((due, job)) = timers.min().filter(|(due, _)| *due <= end) else { break };
            self.now = self.now.max(due);
            let job = job.clone();
            if let Some(Outcome { plan: Plan { requeue_at, probe: Some(probe), .. }, .. }) = self.outcomes.get_mut(&job)
                && probe.0.runtime().block_on(probe.0.is_unchanged())
            {
                *requeue_at = Some(probe.0.next_after(self.now));
                continue;
            }
            self.queue.add(job);
            applied.append(&mut self.settle()?);
        }
        self.now = end;
        Ok(applied)
    }

    /// Empties the queue. If a key never settles, it is given up, and the result says so.
    pub(super) async fn work_off(&mut self, mut on_write: impl FnMut(Applied)) -> Option<String> {
        for (job, _) in self.outcomes.iter().filter(|(_, outcome)| outcome.trouble().is_some()) {
            self.queue.add(job.clone());
        }
        let (mut rounds, mut restless) = (HashMap::<Job, usize>::new(), None);
        while let Some(job) = self.queue.take() {
            let round = *rounds.entry(job.clone()).and_modify(|round| *round += 1).or_insert(1);
            let reconciler = &self.controllers[job.0].declaration.reconcilers[job.1];
            if round > MAX_PLANS_PER_KEY || self.obstacle(reconciler).is_some() {
                continue;
            }
            let applied = self.work_on(&job).await;
            if round == MAX_PLANS_PER_KEY {
                let last = applied.last().map(|last| format!("{}, because {}", last.change, last.change.reason));
                restless.get_or_insert(format!("{} never settles; its last write: {last:?}", job.2));
            }
            applied.into_iter().for_each(&mut on_write);
        }
        restless
    }

    /// The first kind that `reconciler` must watch and cannot.
    pub(super) fn obstacle(&self, reconciler: &Reconciler) -> Option<(&'static Kind, SyncObstacle)> {
        reconciler.sources().find_map(|source| Some((source.kind, self.cache.obstacle_for(source)?)))
    }

    pub(super) fn world(&mut self) -> World<'_> {
        World {
            controllers: &self.controllers,
            cache: &self.cache,
            server: &self.server,
            live: self.live.as_ref(),
            objects: RefCell::new(&mut self.objects),
            now: self.now,
            applied: RefCell::default(),
        }
    }

    async fn work_on(&mut self, job: &Job) -> Vec<Applied> {
        let last = self.outcomes.remove(job).unwrap_or_default();
        let world = self.world();
        let session = Session { world: &world, controller: &world.controllers[job.0] };
        let reconciler = &session.controller.declaration.reconcilers[job.1];

        let (mut outcome, mut events, mut again) = (Outcome::default(), Vec::new(), false);
        match plan_for(reconciler, &job.2, world.cache, &session, world.now, &last.failures).await {
            Ok(Decision { result: mut plan, gap }) => {
                let report = execute(&mut plan, gap.as_deref(), &session).await;
                events = report.announcements;
                events.extend(plan.notices.iter().filter(|notice| !last.plan.notices.contains(notice)).cloned());
                let reasons = |failures: &[WriteFailure]| {
                    failures.iter().map(|failure| failure.message.clone()).collect::<Vec<_>>()
                };
                again = report.stale
                    || (!report.failures.is_empty() && reasons(&report.failures) != reasons(&last.failures))
                    || plan.requeue_at.is_some_and(|time| time <= world.now);
                outcome.plan = Plan { stages: Vec::new(), statuses: Vec::new(), ..plan };
                outcome.failures = report.failures;
            }
            Err(error) => outcome.error = Some(format!("{error:#}")),
        }
        let applied = world.applied.into_inner();
        self.events.append(&mut events);
        self.outcomes.insert(job.clone(), outcome);
        self.publish();
        if again {
            self.queue.add(job.clone());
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
