//! The workloads that name a policy, and where each one's rollout stands.
//!
//! The rollout records say that. A workload's own status is used only while it has no record, or while its record
//! cannot be written.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use yurt_api::{
    Key, Kind, Object, Record,
    keys::{ROLLOUT_POLICY, ROLLOUT_REFUSAL},
    kind,
    rolloutpolicy::{RolloutState, WorkloadStatus, named_by},
    yurtappdaemon::YurtAppDaemon,
    yurtappset::YurtAppSet,
    yurtstaticset::YurtStaticSet,
};
use yurt_rollout::{RolloutRecord, reasons::RECORD_REFUSED, record, refusal};
use yurt_runtime::{Enqueue, Reconciler, View, Watch};

use crate::reasons;

/// A kind that can follow a policy.
trait PolicyFollower: Record {
    /// What the workload itself says of its rollout, if that is blocked.
    fn blocked(workload: &Object<Self>) -> Option<WorkloadStatus>;
}

fn if_blocked(status: Option<&WorkloadStatus>) -> Option<WorkloadStatus> {
    status.filter(|status| status.state == RolloutState::Blocked).cloned()
}

impl PolicyFollower for YurtAppSet {
    fn blocked(set: &Object<Self>) -> Option<WorkloadStatus> {
        if_blocked(set.status.common.rollout.rollout.as_ref())
    }
}

impl PolicyFollower for YurtAppDaemon {
    fn blocked(daemon: &Object<Self>) -> Option<WorkloadStatus> {
        if_blocked(daemon.status.common.rollout.rollout.as_ref())
    }
}

impl PolicyFollower for YurtStaticSet {
    fn blocked(set: &Object<Self>) -> Option<WorkloadStatus> {
        if_blocked(set.status.rollout.rollout.as_ref())
    }
}

/// Two of its annotations, and nothing else.
#[derive(Debug, PartialEq, Deserialize)]
struct DaemonSet {}

impl Record for DaemonSet {
    const KIND: &'static Kind = kind::DAEMON_SET;

    fn compact(set: &mut Object<Self>, _: Option<&Object<Self>>, _: Timestamp) {
        set.meta.annotations.retain(|key| [ROLLOUT_POLICY, ROLLOUT_REFUSAL].contains(&key));
        set.meta.labels.retain(|_| false);
    }
}

impl PolicyFollower for DaemonSet {
    fn blocked(set: &Object<Self>) -> Option<WorkloadStatus> {
        Some(refusal::status(set.meta.annotations.get(ROLLOUT_REFUSAL)?, WorkloadStatus::default()))
    }
}

/// Adds the watches that [`by_policy`] reads. The reconciler's keys must be those of policies.
pub(crate) fn watch(reconciler: Reconciler) -> Reconciler {
    reconciler
        .watch(record::watch().enqueues(|delta, _, enqueue| {
            if delta.changes(|record| record.summary()) {
                enqueue.all(delta.both().filter_map(record::policy_of));
            }
        }))
        .watch(watch_kind::<YurtAppSet>())
        .watch(watch_kind::<YurtAppDaemon>())
        .watch(watch_kind::<YurtStaticSet>())
        .watch(watch_kind::<DaemonSet>())
}

fn watch_kind<F: PolicyFollower>() -> Watch<F> {
    Watch::all().optional().enqueues(|delta, _, enqueue| {
        if delta.changes(|workload| (policy_of(workload), F::blocked(workload))) {
            enqueue.all(delta.both().filter_map(policy_of));
        }
    })
}

/// Whether the workload is known not to exist.
pub(crate) fn is_missing(kind: &Kind, workload: &Key, view: &View<'_>) -> bool {
    fn lacks<F: PolicyFollower>(kind: &Kind, workload: &Key, view: &View<'_>) -> bool {
        kind == F::KIND && view.is_synced::<F>() && view.get::<F>(workload).is_none()
    }
    let kinds = [lacks::<YurtAppSet>, lacks::<YurtAppDaemon>, lacks::<YurtStaticSet>, lacks::<DaemonSet>];
    kinds.iter().any(|lacks| lacks(kind, workload, view))
}

type WorkloadMapper = fn(&Kind, &Key, &View<'_>, &mut Enqueue);

/// Adds the watches that [`is_missing`] reads. `mapper` gets each workload that appears or vanishes.
pub(crate) fn watch_existence(reconciler: Reconciler, mapper: WorkloadMapper) -> Reconciler {
    fn of<F: PolicyFollower>(mapper: WorkloadMapper) -> Watch<F> {
        Watch::all().optional().enqueues(move |delta, view, enqueue| {
            if let Some(workload) = delta.both().next().filter(|_| delta.changes(|_| ())) {
                mapper(F::KIND, &workload.meta.key, view, enqueue);
            }
        })
    }
    reconciler
        .watch(of::<YurtAppSet>(mapper))
        .watch(of::<YurtAppDaemon>(mapper))
        .watch(of::<YurtStaticSet>(mapper))
        .watch(of::<DaemonSet>(mapper))
}

fn policy_of<F>(workload: &Object<F>) -> Option<Key> {
    named_by(&workload.meta)
        .filter(|_| !workload.meta.terminating)
        .map(|name| Key::new(workload.meta.namespace(), name))
}

/// By the key of the policy, and then by the workload's kind and name.
type StatusesByPolicy = BTreeMap<Key, BTreeMap<(String, String), WorkloadStatus>>;

/// In one namespace, or in all.
pub(crate) fn by_policy(view: &View<'_>, namespace: Option<&str>) -> StatusesByPolicy {
    let mut statuses = StatusesByPolicy::new();
    for record in namespace.map_or_else(|| view.list::<RolloutRecord>(), |namespace| view.list_in(namespace)) {
        if let Some((policy, summary)) = record::policy_of(&record).zip(record.summary()) {
            let status = summary.status.clone();
            statuses.entry(policy).or_default().insert((status.kind.clone(), status.name.clone()), status);
        }
    }
    for add in [add::<YurtAppSet>, add::<YurtAppDaemon>, add::<YurtStaticSet>, add::<DaemonSet>] {
        add(view, namespace, &mut statuses);
    }
    statuses
}

fn add<F: PolicyFollower>(view: &View<'_>, namespace: Option<&str>, statuses: &mut StatusesByPolicy) {
    if !view.is_synced::<F>() {
        return;
    }
    for workload in namespace.map_or_else(|| view.list::<F>(), |namespace| view.list_in(namespace)) {
        let Some(policy) = policy_of(&workload) else { continue };
        let (kind, name) = (F::KIND.name.to_owned(), workload.meta.name().to_owned());
        let (recorded, key) = (statuses.entry(policy).or_default(), (kind.clone(), name.clone()));
        let own = F::blocked(&workload);
        if !recorded.contains_key(&key) || own.as_ref().is_some_and(|own| own.reason == RECORD_REFUSED) {
            recorded.insert(key, WorkloadStatus { kind, name, ..own.unwrap_or_else(not_started) });
        }
    }
}

fn not_started() -> WorkloadStatus {
    let (reason, message) = (reasons::NOT_STARTED.to_string(), "its controller has not started a rollout".into());
    WorkloadStatus { state: RolloutState::Waiting, reason, message, ..WorkloadStatus::default() }
}
