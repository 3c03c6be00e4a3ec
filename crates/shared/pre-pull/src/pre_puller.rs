//! The watches and rights of a controller that pulls images ahead, and its memory of the pods that were lost.

use std::{collections::HashMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use yurt_api::{Key, Kind, Meta, Object, keys::PRE_PULL_OF, kind::POD};
use yurt_kubernetes::cached::node::{self, Node};
use yurt_runtime::{Declaration, Grant, Reconciler, Selection, Verb, View, Watch};

use crate::{
    HelperPodResources, WorkloadPulls,
    pod::{BY_POOL, BY_WORKLOAD, PullPod},
    site::has_disk_pressure,
};

/// The wait after a pod's second loss. It doubles with each further one.
const FIRST_WAIT: SignedDuration = SignedDuration::from_secs(10);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(5);
const FORGOTTEN_AFTER: SignedDuration = SignedDuration::from_mins(15);

/// One for each controller.
#[derive(Clone, Default)]
pub struct PrePuller {
    /// By the pod's key. A deleted pod leaves no trace in the cluster, and something that deletes every pod that has
    /// ended must not set off a race with us. Losing this in a restart only brings one try forward.
    losses: Arc<Mutex<HashMap<Key, PodLosses>>>,
}

#[derive(Clone, Copy)]
struct PodLosses {
    count: u32,
    latest: Timestamp,
}

impl PrePuller {
    /// Adds the rights to size, create and delete pull pods.
    pub fn declare(declaration: Declaration) -> Declaration {
        HelperPodResources::declare(declaration).may(Grant::new(&[Verb::Create, Verb::Delete], POD))
    }

    /// Adds the watches that pulls read. The reconciler's keys must be those of its workloads, which are of `kind`.
    pub fn watch(&self, reconciler: Reconciler, kind: &'static Kind) -> Reconciler {
        let workload_of = move |pod: &Object<PullPod>| {
            let owner = pod.meta.owners.iter().find(|owner| owner.is_a(kind))?;
            Some(Key::new(pod.meta.namespace(), &owner.name))
        };
        let pods = Watch::<PullPod>::only(Selection::all().with_label(PRE_PULL_OF)).index(&BY_WORKLOAD).index(&BY_POOL);
        let pre_puller = self.clone();
        reconciler
            .watch(pods.enqueues(move |delta, view, enqueue| {
                if let Some(lost) = delta.old.filter(|pod| delta.new.is_none() && workload_of(pod).is_some()) {
                    pre_puller.note_loss(&lost.meta.key, view.now());
                }
                enqueue.all(delta.both().filter_map(workload_of));
            }))
            .watch(Watch::<Node>::all().index(&node::BY_POOL).enqueues(move |delta, view, enqueue| {
                if delta.changes(|node| (node.is_ready(), has_disk_pressure(node), &node.meta.labels, &node.spec)) {
                    // The nodes in no pool may be thousands, and all appear at start. Their controllers watch for that.
                    let no_pool = delta.old.and(delta.new).map(|_| "");
                    let pools = delta.both().filter_map(|node| node::pool_of(&node.meta).or(no_pool));
                    enqueue.all(pools.flat_map(|pool| view.find(&BY_POOL, pool)).filter_map(|pod| workload_of(&pod)));
                }
            }))
    }

    /// The pulls of one workload, for the time of one plan.
    pub fn of<'a>(&'a self, view: &'a View<'a>, kind: &'static Kind, workload: &'a Meta) -> WorkloadPulls<'a> {
        WorkloadPulls::new(self, view, kind, workload)
    }

    fn note_loss(&self, pod: &Key, now: Timestamp) {
        let is_recent = |losses: &PodLosses| now.duration_since(losses.latest) < FORGOTTEN_AFTER;
        let mut all = self.losses.lock();
        let earlier = all.remove(pod).filter(is_recent).map_or(0, |losses| losses.count);
        if all.len().is_power_of_two() {
            all.retain(|_, losses| is_recent(losses));
        }
        all.insert(pod.clone(), PodLosses { count: earlier.saturating_add(1), latest: now });
    }

    /// Until when a pod that keeps being lost is not made again.
    pub(crate) fn backs_off_until(&self, pod: &Key, now: Timestamp) -> Option<Timestamp> {
        let PodLosses { count, latest } = *self.losses.lock().get(pod)?;
        let wait = FIRST_WAIT.saturating_mul(2_i32.saturating_pow(count.checked_sub(2)?)).min(LONGEST_WAIT);
        latest.checked_add(wait).ok().filter(|end| *end > now)
    }
}
