//! Kubernetes does not replace a StatefulSet's pod until that pod is ready. So one of a broken template would stay for
//! ever, after a rollback and after a fix. We delete it.

use anyhow::Result;
use jiff::SignedDuration;
use serde::Deserialize;
use yurt_api::{Index, Kind, Object, keys::WORKLOAD_POOL, kind::POD, nodepool::NodePool};
use yurt_kubernetes::container::ContainerState;
use yurt_runtime::{Change, Event, ObjectRef, Plan, Reconciler, Selection, View, Watch};

use crate::{
    evidence::CachedStatus,
    last_applied::RenderedLabel,
    reasons,
    site_workload::is_online,
    workload::{self, ChildWorkload, StatefulSet},
};

/// No watch tells us of these pods, whose labels are not cached.
const REQUEUE_AFTER: SignedDuration = SignedDuration::from_secs(30);
/// The pods of all the workloads that one namespace has in one pool.
const MAX_PODS: usize = 1000;

static BY_POOL: Index<StatefulSet> =
    Index::of_metadata(|set| set.labels.get(WORKLOAD_POOL).map(Into::into).into_iter().collect());

/// Its keys are the StatefulSets that apps of kind `owner` control.
pub(crate) fn reconciler(owner: &'static Kind) -> Reconciler {
    let key_of = move |set: &Object<StatefulSet>| {
        set.meta.controller().filter(|controller| controller.is_a(owner)).map(|_| set.meta.key.clone())
    };
    Reconciler::new("stuck-pods", move |key, view| match view.get::<StatefulSet>(key) {
        Some(set) if key_of(&set).is_some() => plan(&ChildWorkload::StatefulSet(set), view),
        _ => Ok(Plan::new()),
    })
    .watch(
        workload::watches()
            .1
            .index(&BY_POOL)
            .enqueues(move |delta, _, enqueue| enqueue.all(delta.new.and_then(key_of))),
    )
    .watch(Watch::<NodePool>::all().enqueues(move |delta, view, enqueue| {
        if let Some(pool) = delta.new.filter(|_| delta.changes(|pool| is_online(pool))) {
            enqueue.all(view.find(&BY_POOL, pool.meta.name()).iter().filter_map(|set| key_of(set)));
        }
    }))
}

fn plan(set: &ChildWorkload, view: &View<'_>) -> Result<Plan> {
    let mut plan = Plan::new();
    let may_be_stuck = |status: &&CachedStatus| status.ready_replicas.max(status.updated_replicas) < status.replicas;
    let Some((status, partition)) = set.status().filter(may_be_stuck).zip(set.spec().first_replaced()) else {
        return Ok(plan);
    };
    if !has_our_template(set) || !view.get::<NodePool>(set.pool()).is_some_and(|pool| is_online(&pool)) {
        return Ok(plan);
    }
    let selection = Selection::all().in_namespace(set.meta().namespace()).with_label_value(WORKLOAD_POOL, set.pool());
    let listed = view.fetch_some(POD, selection, MAX_PODS)?.iter().map(Object::from_value);
    let mut pods = listed.collect::<Result<Vec<Object<StatefulPod>>, _>>()?;
    pods.retain(|pod| pod.meta.is_owned_by(set.meta()));
    pods.sort_by_key(ordinal);
    if let Some(pod) = pods.iter().find(|pod| ordinal(pod) >= partition && is_abandoned(pod, &pods, status)) {
        let subject = ObjectRef::new(POD, &pod.meta);
        let reason = "it is not ready on an abandoned template, and Kubernetes would wait for it for ever";
        let event = Event::normal(
            set.subject(),
            reasons::STUCK_POD_DELETED,
            format!("deleted pod {}, because {reason}", pod.meta.name()),
        );
        // If it has changed, it may have turned ready.
        plan.then(Change::delete_if_unchanged(subject, reason).announce(event));
    }
    plan.requeue_at(view.now().checked_add(REQUEUE_AFTER)?);
    Ok(plan)
}

/// A workload that we only adopted, or that someone is working on by hand, is left to Kubernetes.
fn has_our_template(set: &ChildWorkload) -> bool {
    !set.meta().terminating
        && match set.label() {
            Some(RenderedLabel::Whole(applied)) => {
                set.baseline_digest(&applied.baseline).is_none_or(|it| it == set.template_digest())
            }
            Some(RenderedLabel::Rendered(_)) => true,
            None => false,
        }
}

fn is_abandoned(pod: &Object<StatefulPod>, all: &[Object<StatefulPod>], status: &CachedStatus) -> bool {
    if status.update_revision.is_empty() || revision(pod) == status.update_revision || !is_down(pod) {
        return false;
    }
    if revision(pod) != status.current_revision {
        return true;
    }
    // Every pod once had this template, so it may be the good one, and the new one the cause of the trouble.
    let with = |wanted: &'_ str| all.iter().filter(|other| revision(other) == wanted).collect::<Vec<_>>();
    let is_broken = pod.is_crash_looping() || with(&status.current_revision).into_iter().all(is_down);
    is_broken
        && with(&status.update_revision).iter().all(|other| other.holds("Ready"))
        && !all.iter().any(|other| other.meta.terminating)
}

fn ordinal(pod: &Object<StatefulPod>) -> i32 {
    pod.meta.name().rsplit('-').next().and_then(|ordinal| ordinal.parse().ok()).unwrap_or_default()
}

fn revision(pod: &Object<StatefulPod>) -> &str {
    pod.meta.labels.get("controller-revision-hash").unwrap_or_default()
}

/// Whether its kubelet says so. A node controller also marks the pods of a silent node unready, and those may well be
/// serving.
fn is_down(pod: &Object<StatefulPod>) -> bool {
    !(pod.meta.terminating || pod.holds("Ready") || pod.holds("ContainersReady"))
}

/// A pod of a StatefulSet.
#[derive(Deserialize)]
struct StatefulPod {
    #[serde(default)]
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodStatus {
    conditions: Vec<PodCondition>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodCondition {
    r#type: String,
    status: String,
}

#[derive(Deserialize)]
struct ContainerStatus {
    #[serde(default)]
    state: ContainerState,
}

impl StatefulPod {
    fn holds(&self, condition: &str) -> bool {
        self.status.conditions.iter().any(|it| it.r#type == condition && it.status == "True")
    }

    fn is_crash_looping(&self) -> bool {
        let mut waiting = self.status.container_statuses.iter().filter_map(|status| status.state.waiting.as_ref());
        waiting.any(|state| state.reason == "CrashLoopBackOff")
    }
}
