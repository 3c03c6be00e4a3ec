//! One node's conversion or revert, from the moment that the queue lets it start.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use yurt_api::{Key, Object, json::object_at, keys, kind::JOB, time};
use yurt_kubernetes::cached::node::{Node, pool_of};
use yurt_runtime::{Change, Plan, Verb, View};

use crate::{
    ConversionSettings, cordon, dry_run,
    job::{self, Job, JobResult},
    last_pool,
    phase::{ConversionDirection, ConversionPhase},
    queue::is_offline,
    queue_state::{ConversionQueueState, is_possible},
    reasons, render,
    takeover::{OPT_IN, UnconvertedNodes},
};

/// Nothing that we watch says when a quota or a policy has changed.
const AFTER_REFUSAL: Duration = Duration::from_secs(30);

pub(crate) fn plan(settings: &ConversionSettings, key: &Key, view: &View<'_>) -> Result<Plan> {
    let job = job::find(settings, key.name(), view);
    let Some(node) = view.get::<Node>(key).filter(|node| !node.meta.terminating) else {
        return Ok(job.and_then(|job| job::release(&job)).map(Plan::of).unwrap_or_default());
    };
    let mut planner = NodePlanner { settings, view, node: &node, phase: ConversionPhase::of(&node), plan: Plan::new() };
    match job {
        Some(job) => planner.follow(&job)?,
        None => planner.without_job()?,
    }
    planner.explain_waiting();
    Ok(planner.plan)
}

struct NodePlanner<'a> {
    settings: &'a ConversionSettings,
    view: &'a View<'a>,
    node: &'a Object<Node>,
    phase: Option<ConversionPhase>,
    plan: Plan,
}

impl NodePlanner<'_> {
    fn without_job(&mut self) -> Result<()> {
        let is_wanted =
            |direction| ConversionDirection::wanted(self.node) == Some(direction) && is_possible(self.node, self.view);
        match self.phase {
            Some(ConversionPhase::Running(direction)) if direction.is_reached_by(self.node) => self.finish(direction),
            // Deleting a failed Job is how a person asks for another try.
            Some(ConversionPhase::Running(direction) | ConversionPhase::Failed(direction)) if is_wanted(direction) => {
                self.start(direction)
            }
            Some(ConversionPhase::Running(direction)) => self.call_off(direction),
            _ => Ok(()),
        }
    }

    fn follow(&mut self, job: &Object<Job>) -> Result<()> {
        let Some(direction) = job.direction().filter(|_| job.node() == self.node.meta.name()) else {
            let message = format!("Job {} neither converts nor reverts this node; delete it", job.meta.key);
            self.plan.warn(self.node, reasons::UNKNOWN_CONVERSION_JOB, message);
            return Ok(());
        };
        // It ran on an earlier node of this name, or the node has since turned the other way.
        let is_outdated =
            job.meta.created < self.node.meta.created || self.phase.is_some_and(|phase| phase.direction() != direction);
        match job.result() {
            None if job.meta.terminating => {}
            None if is_outdated => {
                self.plan
                    .wait(reasons::CONVERSION_QUEUED, format!("the earlier Job {} is still running", job.meta.key));
                job::enforce_deadline(self.settings, job, self.view, &mut self.plan);
                return Ok(());
            }
            None => {
                self.hold(ConversionPhase::Running(direction), None);
                job::enforce_deadline(self.settings, job, self.view, &mut self.plan);
                return Ok(());
            }
            Some(_) if is_outdated => {}
            // A result is recorded only once, so that later edits by an administrator are not undone.
            Some(_) if matches!(self.phase, Some(ConversionPhase::Done(_))) => {}
            Some(JobResult::Failed(_)) if self.phase == Some(ConversionPhase::Failed(direction)) => {}
            Some(JobResult::Failed(message)) => self.hold(ConversionPhase::Failed(direction), message),
            // The node webhook may let our user change the label only while the condition says why.
            Some(JobResult::Succeeded)
                if self.phase != Some(ConversionPhase::Running(direction)) && !direction.is_reached_by(self.node) =>
            {
                self.plan.then_all(ConversionPhase::Running(direction).enter(self.node, None, self.view));
                return Ok(());
            }
            Some(JobResult::Succeeded) => self.finish(direction)?,
        }
        self.plan.then_all(job::release(job));
        if is_outdated && !job.meta.terminating && matches!(self.phase, Some(ConversionPhase::Running(_))) {
            self.plan.then(Change::delete(job, "the next Job needs its name"));
        }
        Ok(())
    }

    fn start(&mut self, direction: ConversionDirection) -> Result<()> {
        let job = render::job(self.settings, self.node, direction)?;
        if let Some(refusal) = dry_run::refusal(&job, self.view)? {
            self.plan.then_all(ConversionPhase::Failed(direction).enter(self.node, Some(&refusal), self.view));
            self.plan.warn(self.node, reasons::CONVERSION_JOB_REFUSED, refusal);
            self.plan.requeue_at(time::after(self.view.now(), AFTER_REFUSAL));
            return Ok(());
        }
        self.plan.then_all(last_pool::record(self.node));
        self.hold(ConversionPhase::Running(direction), None);
        let reason = format!("node {} awaits its {}", self.node.meta.name(), direction.noun());
        self.plan.then(Change::create(JOB, json!(job), reason));
        for refusal in self.view.failures().iter().filter(|it| it.subject.kind == JOB && it.verb == Verb::Create) {
            self.plan.warn(
                self.node,
                reasons::CONVERSION_JOB_REFUSED,
                format!("cannot create its Job: {}", refusal.message),
            );
        }
        Ok(())
    }

    fn hold(&mut self, phase: ConversionPhase, message: Option<&str>) {
        self.plan.then_all(cordon::impose(self.node));
        self.plan.then_all(phase.enter(self.node, message, self.view));
    }

    /// The condition goes last, so that a crash before it only repeats this.
    fn finish(&mut self, direction: ConversionDirection) -> Result<()> {
        let mut patch = cordon::lifted(self.node, self.view)?;
        if !direction.is_reached_by(self.node) {
            let label = (direction == ConversionDirection::Convert).then_some("true");
            object_at(&mut patch, &["metadata", "labels"]).insert(keys::EDGE_WORKER.into(), label.into());
        }
        if direction == ConversionDirection::Revert {
            last_pool::forget(self.node, &mut patch);
        }
        self.plan.then(Change::merge(self.node, patch, format!("its {} succeeded", direction.noun())));
        self.plan.then_all(ConversionPhase::Done(direction).enter(self.node, None, self.view));
        Ok(())
    }

    fn call_off(&mut self, direction: ConversionDirection) -> Result<()> {
        let reason = format!("its {} was called off", direction.noun());
        let mut patch = cordon::lifted(self.node, self.view)?;
        if direction == ConversionDirection::Convert {
            last_pool::forget(self.node, &mut patch);
        }
        self.plan.then(Change::merge(self.node, patch, reason));
        self.plan.then_all(match direction {
            ConversionDirection::Convert => ConversionPhase::forget(self.node),
            ConversionDirection::Revert => {
                ConversionPhase::Done(ConversionDirection::Convert).enter(self.node, None, self.view)
            }
        });
        Ok(())
    }

    fn explain_waiting(&mut self) {
        let Self { settings, view, node, .. } = *self;
        let pool = pool_of(&node.meta).unwrap_or_default();
        match ConversionQueueState::of(node) {
            None if ConversionDirection::wanted(node) == Some(ConversionDirection::Revert) => {
                self.plan.wait(
                    reasons::CONVERSION_HELD,
                    "it is in no pool, but keeps its yurthub, which no conversion installed",
                );
            }
            Some(ConversionQueueState::Waiting) if !is_possible(node, view) => {}
            Some(ConversionQueueState::Waiting)
                if UnconvertedNodes::read(settings, view).is_some_and(|found| found.holds(node, view)) =>
            {
                let message = format!(
                    "it was in Edge pool {pool} without yurthub before this manager took over; \
                     to convert it, annotate it or the pool with {OPT_IN}"
                );
                self.plan.wait(reasons::CONVERSION_HELD, &message);
                self.plan.warn(node, reasons::CONVERSION_HELD, message);
            }
            Some(ConversionQueueState::Waiting) if is_offline(node) => {
                self.plan.wait(reasons::NODE_OFFLINE, "it is offline, and starts when it is back");
            }
            _ => {}
        }
    }
}
