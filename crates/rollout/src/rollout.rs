//! Connects a workload's controller to the decision: the watches, the rights, the ledger and the Events.

use std::{collections::BTreeSet, sync::Arc};

use yurt_api::{
    Key, Kind, Meta, Object, kind,
    nodepool::NodePool,
    rolloutpolicy::{self, RETRY, RolloutPolicy, State, TIME_ZONE, WorkloadStatus},
};
use yurt_runtime::{Change, Declaration, Event, Grant, Plan, Reconciler, Subject, Verb, View, Watch};

use crate::{
    Decision, Policy, Progress, Target, Unit,
    decide::{Block, Situation, decide},
    ledger::{self, Entry, Ledger},
};

/// Adds the right to keep ledgers.
pub fn declare(declaration: Declaration) -> Declaration {
    declaration.may(Grant::new(&[Verb::Create, Verb::Patch, Verb::Delete], kind::CONFIG_MAP))
}

/// Adds the watches that a [`Rollout`] reads. The reconciler's keys must be those of its workloads, which are of `kind`.
pub fn watch(reconciler: Reconciler, kind: &'static Kind) -> Reconciler {
    let workloads = move |ledgers: Vec<Arc<Object<Ledger>>>| -> Vec<Key> {
        ledgers.iter().filter_map(|ledger| ledger::workload_of(ledger, kind)).collect()
    };
    reconciler
        .watch(ledger::watch().wakes(move |delta, _, wake| {
            wake.all(delta.both().filter_map(|ledger| ledger::workload_of(ledger, kind)));
        }))
        .watch(Watch::<RolloutPolicy>::all().optional().wakes(move |delta, view, wake| {
            if let Some(policy) = delta.both().next().filter(|_| delta.changes(|policy| &policy.spec)) {
                wake.all(workloads(view.find(&ledger::BY_POLICY, &policy.meta.key)));
            }
        }))
        .watch(Watch::<NodePool>::all().wakes(move |delta, view, wake| {
            let online = |pool: &NodePool| pool.status.ready_node_num > Some(0);
            if delta.changes(|pool| (&pool.meta.labels, pool.meta.annotations.get(TIME_ZONE), online(pool))) {
                wake.all(workloads(view.list()));
            }
        }))
}

/// The rollout of one workload that names a policy.
pub struct Rollout<'a> {
    view: &'a View<'a>,
    kind: &'static Kind,
    workload: &'a Meta,
    policy_name: &'a str,
    policy: Option<Arc<Object<RolloutPolicy>>>,
    ledger: Option<Arc<Object<Ledger>>>,
}

impl<'a> Rollout<'a> {
    /// `None` if the workload names no policy. The plan then deletes a ledger that is left from when it did.
    pub fn of(view: &'a View<'a>, kind: &'static Kind, workload: &'a Meta, plan: &mut Plan) -> Option<Self> {
        let ledger = view.get::<Ledger>(ledger::key(kind, workload));
        let Some(policy_name) = rolloutpolicy::named_by(workload) else {
            plan.then_all(ledger.map(|ledger| Change::delete(&ledger, "its workload names no policy any more")));
            return None;
        };
        let policy =
            view.is_synced::<RolloutPolicy>().then(|| view.get(Key::new(workload.namespace(), policy_name))).flatten();
        Some(Self { view, kind, workload, policy_name, policy, ledger })
    }

    /// The ledger's content, unless it was written for an earlier workload of the same name.
    fn stored(&self) -> Option<&Entry> {
        let ledger = self.ledger.as_ref()?;
        ledger.meta.is_owned_by(self.workload).then_some(&ledger.entry)
    }

    /// As it stood before this decision; `None` before the first.
    pub fn progress(&self) -> Option<&Progress> {
        self.stored()?.progress.as_ref()
    }

    /// Whether the unit's update to `revision` has begun and its soak has not ended. Such a unit is not excused by
    /// being offline, so it must keep its share of the workload's own budget too.
    pub fn is_trying(&self, unit: &str, revision: &str) -> bool {
        self.progress().and_then(|progress| progress.trials.get(unit)).is_some_and(|trial| trial.revision == revision)
    }

    /// Decides, and adds the ledger's write to `plan`. Add the moves in a later stage.
    ///
    /// `admit` is asked once about each running unit that the policy would move, in order, and says whether the
    /// workload's own budget allows it. Only a rollback offers it a unit that is offline.
    pub fn decide(
        &self,
        target: &Target<'_>,
        units: &[Unit<'_>],
        admit: impl FnMut(&Unit<'_>) -> bool,
        plan: &mut Plan,
    ) -> Decision {
        let policy = self.parse_policy();
        let names: BTreeSet<&str> = units.iter().map(|unit| unit.pool).collect();
        let objects: Vec<_> = names.into_iter().filter_map(|name| self.view.get::<NodePool>(name)).collect();
        let pools = objects.iter().map(|pool| (pool.meta.name(), &pool.meta)).collect();
        let attempt = self.workload.annotations.get(RETRY).unwrap_or_default();
        let progress = Progress::resume(self.progress(), target, attempt, units);
        let policy = policy.as_ref().map_err(Block::clone);
        let decision =
            decide(Situation { policy, target, units, pools: &pools, now: self.view.now() }, progress, admit);
        if let Some(time) = decision.again_at {
            plan.look_again_at(time);
        }
        self.record(decision.status.clone(), Some(decision.progress.clone()), plan);
        decision
    }

    /// Instead of deciding: reports that the workload cannot follow a policy, and how to cure that.
    pub fn report_conflict(&self, message: &str, plan: &mut Plan) {
        let (state, reason) = (State::Blocked, "Conflict".into());
        self.record(WorkloadStatus { state, reason, message: message.into(), ..WorkloadStatus::default() }, None, plan);
    }

    fn parse_policy(&self) -> Result<Policy, Block> {
        let name = self.policy_name;
        let policy = self.policy.as_ref().ok_or_else(|| Block {
            reason: "PolicyMissing",
            message: format!(
                "this namespace has no RolloutPolicy {name:?}; create it, or remove the annotation {}",
                rolloutpolicy::POLICY
            ),
        })?;
        Policy::parse(&policy.spec)
            .map_err(|fault| Block { reason: "PolicyInvalid", message: format!("RolloutPolicy {name}: {fault}") })
    }

    fn record(&self, status: WorkloadStatus, progress: Option<Progress>, plan: &mut Plan) {
        if status.state != State::Complete {
            plan.wait(format!("rollout: {}", status.message));
        }
        let status = WorkloadStatus { kind: self.kind.name.into(), name: self.workload.name().into(), ..status };
        let entry = Entry { policy: self.policy_name.into(), status, progress };
        if self.stored() == Some(&entry) {
            return;
        }
        let (object, reason) = (ledger::to_object(self.kind, self.workload, &entry), "the rollout has moved on");
        let mut change = match &self.ledger {
            Some(ledger) => Change::merge(ledger, object, reason),
            None => Change::create(kind::CONFIG_MAP, object, reason),
        };
        if let Some((reason, message)) = news(self.stored().map(|stored| &stored.status), &entry.status) {
            let event = if entry.status.state.needs_attention() { Event::warning } else { Event::normal };
            let about = format!("{} {}: {message}", self.kind, self.workload.name());
            change.events.push(event(Subject::new(self.kind, self.workload), reason, message));
            change.events.extend(self.policy.as_ref().map(|policy| event(policy.into(), reason, about)));
        }
        plan.then(change);
    }
}

/// The reason and message of the Event that a change of status deserves, if any.
fn news(before: Option<&WorkloadStatus>, now: &WorkloadStatus) -> Option<(&'static str, String)> {
    let WorkloadStatus { revision, wave, message, .. } = now;
    let same_cause = before.is_some_and(|before| (before.state, &before.reason) == (now.state, &now.reason));
    let same_wave = before.is_none_or(|before| before.wave == *wave);
    match now.state {
        State::Complete if same_wave => None,
        State::Complete => Some(("RolloutComplete", format!("revision {revision} has passed every wave"))),
        State::Progressing if wave.is_empty() || (same_wave && before.is_some()) => None,
        State::Progressing => Some(("WaveStarted", format!("revision {revision} has reached wave {wave}"))),
        _ if same_cause => None,
        State::Waiting => Some(("RolloutWaiting", message.clone())),
        State::Blocked => Some(("RolloutBlocked", message.clone())),
        State::Halted => Some(("RolloutHalted", message.clone())),
        State::RolledBack => Some(("RolledBack", message.clone())),
    }
}
