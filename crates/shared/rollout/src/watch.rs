//! The watches and rights of a controller that uses a [`crate::Rollout`].

use std::sync::Arc;

use yurt_api::{
    Key, Kind, Object, keys::TIME_ZONE, kind, nodepool::NodePool, rolloutaction, rolloutpolicy::RolloutPolicy,
};
use yurt_runtime::{Declaration, Grant, Reconciler, Verb, Watch};

use crate::{RolloutRecord, action, record};

/// Adds the right to keep records, and to answer actions.
pub fn declare(declaration: Declaration) -> Declaration {
    declaration
        .may(Grant::new(&[Verb::Get, Verb::Create, Verb::Patch, Verb::Delete], kind::CONFIG_MAP))
        .may(Grant::status(rolloutaction::KIND))
}

/// Adds the watches that a rollout reads. The reconciler's keys must be those of its workloads, which are of `kind`.
pub fn watch(reconciler: Reconciler, kind: &'static Kind) -> Reconciler {
    let workloads = move |records: Vec<Arc<Object<RolloutRecord>>>| -> Vec<Key> {
        records.iter().filter_map(|record| record::workload_of(record, kind)).collect()
    };
    reconciler
        .watch(record::watch().enqueues(move |delta, _, enqueue| {
            enqueue.all(delta.both().filter_map(|record| record::workload_of(record, kind)));
        }))
        .watch(Watch::<RolloutPolicy>::all().optional().enqueues(move |delta, view, enqueue| {
            if let Some(policy) = delta.both().next().filter(|_| delta.changes(|policy| &policy.spec)) {
                // It may now be paused or frozen.
                for key in workloads(view.find(&record::BY_POLICY, &policy.meta.key)) {
                    enqueue.urgently(key);
                }
            }
        }))
        .watch(action::watch().optional().enqueues(move |delta, _, enqueue| {
            let open = delta.both().filter(|action| !action.status.is_final());
            let named = open.filter_map(action::workload_of).filter(|(named, _)| *named == kind);
            // It may forbid the rest of a wave that is being written.
            let is_new = delta.new.is_some() && delta.changes(|action| &action.spec);
            named.for_each(|(_, key)| if is_new { enqueue.urgently(key) } else { enqueue.key(key) });
        }))
        // Any pool may be the one that fills a wave or leaves it empty.
        .watch(Watch::<NodePool>::all().enqueues(move |delta, view, enqueue| {
            if delta.changes(|pool| (&pool.meta.labels, pool.meta.annotations.get(TIME_ZONE))) {
                enqueue.all(workloads(view.list()));
            }
        }))
}
