//! Connects a workload's controller to the decision: its policy, its actions, its record and its Events.

use std::{borrow::Cow, cell::LazyCell, collections::HashSet, sync::Arc};

use yurt_api::{
    Key, Kind, Meta, Object, Reason, Severity,
    condition::Readiness,
    keys::ROLLOUT_RETRY,
    kind,
    nodepool::NodePool,
    rolloutpolicy::{self, RolloutFields, RolloutPolicy, RolloutState, WorkloadStatus},
};
use yurt_runtime::{Event, ObjectRef, Plan, Verb, View};

use crate::{
    MoveDirection, ParsedPolicy, RolloutDecision, RolloutSummary, RolloutWorkload,
    action::{ActionVerb, OpenActions},
    clock::RolloutClock,
    events::event_for_change,
    hold::Hold,
    planner::{self, NamedPolicy, PlannerInput, PlannerOutput},
    policy::ParsedWave,
    progress::{SiteProgress, UpdatePurpose, is_default},
    reasons,
    record::{self, RecordSnapshot, RecordStore, RolloutRecord, SiteSnapshot, StoredSite},
    refusal,
};

/// For how many actions and failed sites one decision records an Event. The history and the status have the rest.
const MAX_NEWS: usize = 10;

/// The rollout of one workload, with or without a policy.
pub struct Rollout<'a> {
    view: &'a View<'a>,
    kind: &'static Kind,
    workload: &'a Meta,
    policy_name: Option<&'a str>,
    policy: Option<Arc<Object<RolloutPolicy>>>,
    actions: OpenActions,
    store: RecordStore<'a>,
}

impl<'a> Rollout<'a> {
    /// `checkpoint` is what the last [`RolloutDecision`] asked to have stored on the workload.
    pub fn of(view: &'a View<'a>, kind: &'static Kind, workload: &'a Meta, checkpoint: Option<&str>) -> Self {
        let policy_name = rolloutpolicy::named_by(workload);
        let policy = policy_name.filter(|_| view.is_synced::<RolloutPolicy>());
        let policy = policy.and_then(|name| view.get(Key::new(workload.namespace(), name)));
        let (actions, store) =
            (OpenActions::read(view, kind, workload), RecordStore::read(view, kind, workload, checkpoint));
        Self { view, kind, workload, policy_name, policy, actions, store }
    }

    /// The workload names a policy, has an action to answer, or something is left from when it did.
    pub fn is_in_use(&self) -> bool {
        self.policy_name.is_some() || !self.actions.is_empty() || self.store.is_in_use()
    }

    pub fn names_a_policy(&self) -> bool {
        self.policy_name.is_some()
    }

    pub fn pulls_ahead(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.spec.pre_pull.is_some())
    }

    /// The targets that the last decision found to be pinned.
    pub fn pinned_targets(&self) -> HashSet<&str> {
        self.store.sites().filter(|(_, site)| site.pin.is_some()).map(|(name, _)| name).collect()
    }

    /// The targets that a retry of their pool alone is for.
    pub fn targets_behind(&self) -> HashSet<&str> {
        self.store.sites().filter(|(_, site)| site.is_behind()).map(|(name, _)| name).collect()
    }

    /// The retries that the next decision is to apply, each with its pool unless it is for all. What is left of a
    /// failed try must be cleared away first, or it would fail the new one.
    pub fn pending_retries(&self) -> Vec<Option<&str>> {
        let Some((progress, summary)) = self.store.progress().zip(self.store.summary()) else { return Vec::new() };
        let is_governed = self.names_a_policy() || !progress.checkpoint.failures.is_empty();
        let attempt = self.workload.annotations.get(ROLLOUT_RETRY).and_then(planner::attempt_digest);
        let by_annotation = attempt.filter(|attempt| *attempt != progress.checkpoint.attempt).map(|_| None);
        // A retry changes the ID, so one that has been applied does not name it.
        let current = self.actions.requests.iter().flatten().filter(|action| action.rollout == summary.status.id);
        let by_action = current.filter_map(|action| match &action.verb {
            ActionVerb::Retry { pool } => Some(pool.as_deref()),
            _ => None,
        });
        by_action.chain(by_annotation).filter(|_| is_governed).collect()
    }

    /// The targets whose update has begun and whose soak has not ended. They keep their share of the workload's own
    /// budget even while they are offline.
    pub fn targets_under_way(&self, desired: &str) -> HashSet<&str> {
        let is_under_way = |site: &SiteProgress| {
            site.update.as_ref().is_some_and(|update| {
                !update.soaked && (update.content == desired || update.purpose == UpdatePurpose::CatchUp)
            })
        };
        self.store.sites().filter(|(_, site)| is_under_way(site)).map(|(name, _)| name).collect()
    }

    /// Decides, and adds the record's writes to `plan`. Add the moves and removals in a later stage.
    ///
    /// `admit` is asked about each target that is to move, by its position, and says whether the workload's own budget
    /// allows it. Under a policy, only going back offers it a target that is offline.
    pub fn decide(
        &self,
        workload: &RolloutWorkload<'_>,
        mut admit: impl FnMut(usize, MoveDirection) -> bool,
        plan: &mut Plan,
    ) -> RolloutDecision {
        let parsed = self.policy.as_ref().map(|policy| {
            ParsedPolicy::parse(&policy.spec).map_err(|fault| format!("RolloutPolicy {}: {fault}", policy.meta.name()))
        });
        let named_policy = match (self.policy_name, &parsed) {
            (None, _) => NamedPolicy::None,
            (Some(name), None) => NamedPolicy::Blocked(Hold::PolicyMissing(name)),
            (_, Some(Err(fault))) => NamedPolicy::Blocked(Hold::PolicyInvalid(fault)),
            (_, Some(Ok(policy))) => NamedPolicy::Policy(policy),
        };
        let stored_progress = self.store.load(workload);
        let stored: Vec<_> = workload.targets.iter().map(|target| stored_progress.site(target.name)).collect();
        let pools = LazyCell::new(|| self.view.list_readable::<NodePool>());
        let leaving: Vec<_> = workload.leaving.iter().map(|pool| stored_progress.site(pool.name())).collect();
        let readings = self.view.get::<RolloutRecord>(record::readings_key(self.kind, &self.workload.key));
        let inputs = PlannerInput {
            named_policy,
            workload,
            progress: stored_progress.progress.clone(),
            sites: stored.iter().map(|stored| stored.map(|site| site.progress)).collect(),
            leaving: leaving.iter().map(|stored| stored.map(|site| site.progress)).collect(),
            was_interrupted: self.store.was_interrupted(),
            meta: self.workload,
            actions: self.actions.requests.as_deref(),
            readings: readings.as_ref().and_then(|record| record.readings()),
            reported: self.store.summary().map(|summary| &summary.status),
            matches_a_pool: &|wave: &ParsedWave| wave.matches_any(&pools),
            now: self.view.now(),
            explains: self.view.is_explaining(),
        };
        let mut output = planner::decide(inputs, &mut admit);
        output.status = self.named(output.status);
        plan.sites = std::mem::take(&mut output.site_statuses);
        plan.waves = std::mem::take(&mut output.schedule);
        self.actions.answer(&output.answers, plan);

        let checkpoint = if output.retained.is_some() {
            // Whoever wants to stop a large wave needs the rollout's ID before that has been written.
            plan.reports_early = true;
            let sites = sites_to_remember(workload, &output, &stored, &leaving);
            self.remember(workload, &output, sites, stored_progress.progress.clock, plan);
            self.store.checkpoint()
        } else {
            self.store.forget(plan)
        };
        let PlannerOutput { moves, removals, pulls, stopped, retained, mut status, mut readiness, .. } = output;
        if let Some(message) = self.refusal() {
            (status, readiness) =
                (refusal::status(&message, status), Readiness::stalled(reasons::RECORD_REFUSED, &message));
        }
        RolloutDecision { moves, removals, pulls, stopped, retained, status, readiness, checkpoint }
    }

    /// Why the last plan could not write the record, if the API server refused. No site moves until it can.
    pub fn refusal(&self) -> Option<String> {
        let mut refusals = self.view.failures().iter().filter(|failure| failure.is_refusal());
        let failure = refusals.find(|failure| failure.verb != Verb::Delete && self.store.includes(&failure.subject))?;
        Some(format!("its progress cannot be recorded: {}", failure.message))
    }

    /// Instead of deciding, for a workload whose pods we do not replace. `conflict` says how to make it follow a policy.
    pub fn decline(&self, conflict: &str, plan: &mut Plan) -> RolloutFields {
        self.actions.refuse(&format!("the manager does not replace this workload's pods; {conflict}"), plan);
        if self.policy_name.is_none() {
            return RolloutFields { rollout: None, rollout_checkpoint: self.store.forget(plan) };
        }
        let (state, reason, message) = (RolloutState::Blocked, reasons::CONFLICT.to_string(), conflict.into());
        let status = self.named(WorkloadStatus { state, reason, message, ..WorkloadStatus::default() });
        plan.wait(reasons::CONFLICT, format!("rollout: {conflict}"));
        self.store.save_summary(self.summary(&status), self.events(&status, &[]), plan);
        RolloutFields { rollout: Some(status), rollout_checkpoint: self.store.checkpoint() }
    }

    fn remember(
        &self,
        workload: &RolloutWorkload<'_>,
        output: &PlannerOutput<'_>,
        sites: Vec<SiteSnapshot<'_>>,
        before: RolloutClock,
        plan: &mut Plan,
    ) {
        let PlannerOutput { status, reason, timers, progress, .. } = output;
        if status.state != RolloutState::Complete {
            plan.wait(*reason, format!("rollout: {}", status.message));
        }
        if self.policy_name.is_none() && output.is_halted {
            plan.warn(ObjectRef::new(self.kind, self.workload), reasons::FAILED_REVISION_HELD, &status.message);
        }
        if timers.need_confirmation(progress.clock) && !self.view.is_explaining() {
            // The answer is not needed. If it is slow to come, the watches count as broken for that time, which stops
            // the clock.
            self.view.fetch(kind::CONFIG_MAP, &self.store.head_key()).ok();
        }

        let clock_is_due = timers.store_at(before).is_some_and(|due| due <= progress.clock.reading);
        let snapshot =
            RecordSnapshot { summary: self.summary(status), progress: progress.clone(), sites, clock_is_due };
        let is_stored = self.store.save(snapshot, self.events(status, &output.news), plan);
        let stored_clock = if is_stored { progress.clock } else { before };
        let next_timer = timers.next(progress.clock, stored_clock, workload.watched_since.is_some());
        for time in [next_timer, output.next_opening].into_iter().flatten() {
            plan.requeue_at(time);
        }
    }

    fn named(&self, status: WorkloadStatus) -> WorkloadStatus {
        WorkloadStatus { kind: self.kind.name.into(), name: self.workload.name().into(), ..status }
    }

    fn summary(&self, status: &WorkloadStatus) -> RolloutSummary {
        RolloutSummary { policy: self.policy_name.unwrap_or_default().into(), status: status.clone() }
    }

    /// For the workload and its policy.
    fn events(&self, status: &WorkloadStatus, news: &[(Reason, String)]) -> Vec<Event> {
        let change = event_for_change(self.store.summary().map(|before| &before.status), status);
        let events = news.iter().take(MAX_NEWS).chain(&change).flat_map(|(reason, message)| {
            let event = if reason.severity == Severity::Failing { Event::warning } else { Event::normal };
            let about = format!("{} {}: {message}", self.kind, self.workload.name());
            let on_policy = self.policy.as_ref().map(|policy| event(policy.into(), *reason, about));
            [event(ObjectRef::new(self.kind, self.workload), *reason, message.clone())].into_iter().chain(on_policy)
        });
        events.collect()
    }
}

/// `stored` is what was read of each target, and `leaving` of each pool that is leaving.
fn sites_to_remember<'s>(
    workload: &RolloutWorkload<'s>,
    output: &'s PlannerOutput<'_>,
    stored: &[Option<StoredSite<'_>>],
    leaving: &[Option<StoredSite<'_>>],
) -> Vec<SiteSnapshot<'s>> {
    // A pool that is leaving keeps its progress, because it may be chosen again before its workload is removed.
    let names =
        workload.targets.iter().map(|target| target.name).chain(workload.leaving.iter().map(|pool| pool.name()));
    let sites = names.zip(output.sites.iter().chain(&output.leaving)).zip(stored.iter().chain(leaving));
    let known = sites.filter(|((_, progress), stored)| stored.is_some() || !is_default(&***progress));
    known
        .map(|((name, progress), stored)| {
            let has_changed = matches!(progress, Cow::Owned(now) if stored.is_none_or(|before| before.progress != now));
            SiteSnapshot { name, progress, shard: stored.and_then(|stored| stored.shard), has_changed }
        })
        .collect()
}
