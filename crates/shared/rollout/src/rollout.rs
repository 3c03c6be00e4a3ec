//! Connects a workload's controller to the decision: its policy, its record and its Events.

use std::{borrow::Cow, cell::LazyCell, collections::HashSet, sync::Arc};

use yurt_api::{
    Key, Kind, Meta, Object,
    condition::Readiness,
    keys::ROLLOUT_RETRY,
    kind,
    nodepool::NodePool,
    rolloutpolicy::{self, RolloutFields, RolloutPolicy, RolloutState, WorkloadStatus},
};
use yurt_runtime::{Event, ObjectRef, Plan, Verb, View};

use crate::{
    MoveDirection, ParsedPolicy, RolloutDecision, RolloutSummary, RolloutWorkload,
    clock::RolloutClock,
    events::event_for_change,
    hold::Hold,
    planner::{self, NamedPolicy, PlannerInput, PlannerOutput},
    policy::ParsedWave,
    progress::{SiteProgress, UpdatePurpose},
    reasons,
    record::{RecordSnapshot, RecordStore, SiteSnapshot, StoredProgress, StoredSite},
    refusal,
};

/// The rollout of one workload, with or without a policy.
pub struct Rollout<'a> {
    view: &'a View<'a>,
    kind: &'static Kind,
    workload: &'a Meta,
    policy_name: Option<&'a str>,
    policy: Option<Arc<Object<RolloutPolicy>>>,
    store: RecordStore<'a>,
}

impl<'a> Rollout<'a> {
    /// `checkpoint` is what the last [`RolloutDecision`] asked to have stored on the workload.
    pub fn of(view: &'a View<'a>, kind: &'static Kind, workload: &'a Meta, checkpoint: Option<&str>) -> Self {
        let policy_name = rolloutpolicy::named_by(workload);
        let policy = policy_name.filter(|_| view.is_synced::<RolloutPolicy>());
        let policy = policy.and_then(|name| view.get(Key::new(workload.namespace(), name)));
        Self { view, kind, workload, policy_name, policy, store: RecordStore::read(view, kind, workload, checkpoint) }
    }

    /// The workload names a policy, or something is left from when it did.
    pub fn is_in_use(&self) -> bool {
        self.policy_name.is_some() || self.store.is_in_use()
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
        let inputs = PlannerInput {
            named_policy,
            workload,
            progress: stored_progress.progress.clone(),
            sites: stored.iter().map(|stored| stored.map(|site| site.progress)).collect(),
            attempt: self.workload.annotations.get(ROLLOUT_RETRY).unwrap_or_default(),
            matches_a_pool: &|wave: &ParsedWave| wave.matches_any(&pools),
            now: self.view.now(),
            explains: self.view.is_explaining(),
        };
        let mut output = planner::decide(inputs, &mut admit);
        output.status = self.named(output.status);
        plan.sites = std::mem::take(&mut output.site_statuses);

        let checkpoint = if output.retained.is_some() {
            let sites = sites_to_remember(workload, &output, &stored_progress, &stored);
            self.remember(workload, &output, sites, stored_progress.progress.clock, plan);
            self.store.checkpoint()
        } else {
            self.store.forget(plan)
        };
        let PlannerOutput { moves, removals, retained, mut status, mut readiness, .. } = output;
        if let Some(message) = self.refusal() {
            (status, readiness) =
                (refusal::status(&message, status), Readiness::stalled(reasons::RECORD_REFUSED, &message));
        }
        RolloutDecision { moves, removals, retained, status, readiness, checkpoint }
    }

    /// Why the last plan could not write the record, if the API server refused. No site moves until it can.
    pub fn refusal(&self) -> Option<String> {
        let mut refusals = self.view.failures().iter().filter(|failure| failure.is_refusal());
        let failure = refusals.find(|failure| failure.verb != Verb::Delete && self.store.includes(&failure.subject))?;
        Some(format!("its progress cannot be recorded: {}", failure.message))
    }

    /// Instead of deciding, for a workload whose pods we do not replace. `conflict` says how to make it follow a policy.
    pub fn decline(&self, conflict: &str, plan: &mut Plan) -> RolloutFields {
        if self.policy_name.is_none() {
            return RolloutFields { rollout: None, rollout_checkpoint: self.store.forget(plan) };
        }
        let (state, reason, message) = (RolloutState::Blocked, reasons::CONFLICT.to_string(), conflict.into());
        let status = self.named(WorkloadStatus { state, reason, message, ..WorkloadStatus::default() });
        plan.wait(reasons::CONFLICT, format!("rollout: {conflict}"));
        self.store.save_summary(self.summary(&status), self.events(&status), plan);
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
        if self.policy_name.is_none() {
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
        let is_stored = self.store.save(snapshot, self.events(status), plan);
        let stored_clock = if is_stored { progress.clock } else { before };
        let next_timer = timers.next(progress.clock, stored_clock, workload.watched_since.is_some());
        for time in [next_timer, output.next_window].into_iter().flatten() {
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
    fn events(&self, status: &WorkloadStatus) -> Vec<Event> {
        let Some((reason, message)) = event_for_change(self.store.summary().map(|before| &before.status), status)
        else {
            return Vec::new();
        };
        let event = if status.state.needs_attention() { Event::warning } else { Event::normal };
        let about = format!("{} {}: {message}", self.kind, self.workload.name());
        let on_policy = self.policy.as_ref().map(|policy| event(policy.into(), reason, about));
        [event(ObjectRef::new(self.kind, self.workload), reason, message)].into_iter().chain(on_policy).collect()
    }
}

/// `stored` is what was recalled of each target.
fn sites_to_remember<'s>(
    workload: &RolloutWorkload<'s>,
    output: &'s PlannerOutput<'_>,
    stored_progress: &'s StoredProgress<'_>,
    stored: &[Option<StoredSite<'_>>],
) -> Vec<SiteSnapshot<'s>> {
    let staying = workload.targets.iter().zip(&output.sites).zip(stored).map(|((target, progress), stored)| {
        let has_changed = matches!(progress, Cow::Owned(now) if stored.is_none_or(|before| before.progress != now));
        SiteSnapshot { name: target.name, progress, shard: stored.and_then(|stored| stored.shard), has_changed }
    });
    // A pool that is leaving keeps its progress, because it may be chosen again before its workload is removed.
    let leaving = workload.leaving.iter().filter_map(|pool| {
        let StoredSite { shard, progress } = stored_progress.site(pool.name())?;
        Some(SiteSnapshot { name: pool.name(), progress, shard, has_changed: false })
    });
    staying.chain(leaving).collect()
}
