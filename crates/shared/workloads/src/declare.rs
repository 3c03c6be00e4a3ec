//! The watches and rights of a controller that calls [`crate::sync`].

use std::time::Duration;

use anyhow::Result;
use yurt_api::{Key, Object, kind, kind::PERSISTENT_VOLUME_CLAIM, nodepool::NodePool, yurtappdaemon};
use yurt_kubernetes::selector::Selector;
use yurt_pre_pull::PrePuller;
use yurt_runtime::{Declaration, Delta, Enqueue, Grant, Plan, Reconciler, Verb, View, Watch, status_rows::Explains};

use crate::{
    AppKind, overrider,
    renderer::RenderCache,
    revision::{BY_CONTROLLER, CachedRevision},
    revision_writes::release_if_orphaned,
    site_workload::is_online,
    stuck_pods, workload,
};

/// While a fleet's pods start, every pool reports at once. Their reports share a few writes of the app's status.
const PAUSE_AFTER_WRITING: Duration = Duration::from_millis(100);

/// What a controller keeps from one plan to the next.
#[derive(Default)]
pub struct AppCaches {
    pub(crate) renderings: RenderCache,
    pub(crate) pre_puller: PrePuller,
}

/// Plans for an app that is not being deleted. It hands the caches on to [`crate::sync`].
type AppPlanner<A> = fn(&Object<A>, &View<'_>, &AppCaches) -> Result<Plan>;

pub fn declare<A: AppKind>(name: &'static str, planner: AppPlanner<A>) -> Declaration {
    let caches = AppCaches::default();
    let pre_puller = caches.pre_puller.clone();
    let plan = move |key: &Key, view: &View<'_>| match view.get::<A>(key) {
        Some(app) if !app.meta.terminating => planner(&app, view, &caches),
        leaving => {
            caches.renderings.forget(key);
            leaving.map_or_else(|| Ok(Plan::new()), |app| Ok(release_if_orphaned(&app.meta, view)?))
        }
    };
    let (deployments, stateful_sets) = workload::watches();
    let reconciler = Reconciler::new(name, plan)
        .explains(Explains::Object(A::KIND))
        .coalesce(PAUSE_AFTER_WRITING)
        .watch(Watch::<A>::all().enqueues_itself())
        .watch(deployments.enqueues(enqueue_claimants::<A, _>))
        .watch(stateful_sets.enqueues(enqueue_claimants::<A, _>))
        .watch(Watch::<CachedRevision>::all().index(&BY_CONTROLLER).enqueues(enqueue_claimants::<A, _>))
        .watch(Watch::<NodePool>::all().enqueues(enqueue_choosers::<A>))
        .watch(overrider::watch().enqueues(|delta, _, enqueue| {
            let ours = delta.both().filter(|overrider| overrider.subject.kind == A::KIND.name);
            enqueue.all(ours.map(|overrider| Key::new(overrider.meta.namespace(), &overrider.subject.name)));
        }));
    let writes = [Verb::Create, Verb::Patch, Verb::Delete];
    yurt_rollout::declare(PrePuller::declare(Declaration::new()))
        .reconciler(yurt_rollout::watch(pre_puller.watch(reconciler, A::KIND), A::KIND))
        .reconciler(stuck_pods::reconciler(A::KIND))
        .may(Grant::new(&[Verb::List, Verb::Delete], kind::POD))
        .may(Grant::new(&[Verb::List], PERSISTENT_VOLUME_CLAIM))
        .may(Grant::new(&[Verb::Get], kind::CONTROLLER_REVISION))
        .may(Grant::new(&[Verb::Get], A::KIND))
        .may(Grant::status(A::KIND))
        .may(Grant::owner(A::KIND))
        .may(Grant::new(&writes, kind::DEPLOYMENT))
        .may(Grant::new(&writes, kind::STATEFUL_SET))
        .may(Grant::new(&writes, kind::CONTROLLER_REVISION))
}

#[expect(clippy::needless_pass_by_value, reason = "the signature is that of a mapper")]
fn enqueue_claimants<A: AppKind, Child>(delta: Delta<'_, Child>, view: &View<'_>, enqueue: &mut Enqueue) {
    delta.both().for_each(|child| enqueue.controller_of(&child.meta, A::KIND));
    let orphan = delta.new.filter(|child| child.meta.controller().is_none());
    if let Some(orphan) = orphan.filter(|_| delta.changes(|child| (&child.meta.labels, &child.meta.owners))) {
        let mut apps = view.list_in::<A>(orphan.meta.namespace());
        apps.retain(|app| A::app(app).selector.matches(&orphan.meta.labels));
        enqueue.all(apps.iter().map(|app| app.meta.key.clone()));
    }
}

#[expect(clippy::needless_pass_by_value, reason = "the signature is that of a mapper")]
fn enqueue_choosers<A: AppKind>(delta: Delta<'_, NodePool>, view: &View<'_>, enqueue: &mut Enqueue) {
    let reads_taints = A::KIND == yurtappdaemon::KIND;
    if delta.changes(|pool| (&pool.meta.labels, is_online(pool), reads_taints.then_some(&pool.spec.attributes.taints)))
    {
        let apps = view.list::<A>().into_iter().filter(|app| delta.both().any(|pool| app.chooses(&pool.meta)));
        enqueue.all(apps.map(|app| app.meta.key.clone()));
    }
}
