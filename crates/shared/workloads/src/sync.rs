//! The plan for one app: claim, record the revision, ask the rollout, then write each pool's workload.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::Result;
use jiff::SignedDuration;
use yurt_api::{Kind, condition::Readiness, nodepool::NodePool, rolloutpolicy::SiteStatus};
use yurt_pre_pull::is_pull_pod;
use yurt_rollout::{PullEvidence, Rollout, RolloutDecision, RolloutWorkload, SiteContent, WorkloadLayout};
use yurt_runtime::{Change, Plan, Verb, View};

use crate::{
    App, AppCaches, AppState, WorkloadState,
    assign::{PoolAssignment, assign, not_chosen},
    claim::claim,
    deferral::{self, FieldDeferral},
    history::RevisionHistory,
    inspect::WorkloadInspector,
    leftovers::StatefulSetLeftovers,
    overrider,
    pulls::PoolPulls,
    reasons,
    renderer::WorkloadRenderer,
    revision_writes,
    site_workload::{LastAppliedSource, SiteWorkload},
    workload::ChildWorkload,
    write,
};

const RETRY_DRY_RUNS_AFTER: SignedDuration = SignedDuration::from_secs(30);
/// A plan looks at every pool, so the more there are, the more of their reports each plan takes in at once.
const PAUSE_PER_POOL: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Everything but the app's status, which its controller makes from the report.
pub fn sync(app: &App<'_>, view: &View<'_>, caches: &AppCaches) -> Result<(Plan, AppState)> {
    let (mut plan, mut state) = (Plan::new(), AppState::new(app, view));
    let kind = match app.check().and_then(|()| app.template()) {
        Ok((kind, ..)) => kind,
        Err(fault) => {
            plan.warn(app.subject(), reasons::INVALID_SPEC, format!("{fault}. Its workloads stay as they are"));
            state.invalid = Some(fault);
            return Ok((plan, state));
        }
    };
    let claim = claim(app, kind, view)?;
    let overrider = overrider::of(app, view);
    state.overrider = overrider.as_ref().map(|overrider| overrider.meta.name().to_owned());
    let entries = overrider.map(|overrider| overrider.entries.clone());
    let entries = entries.or_else(|| overrider::are_readable(app, view).then(Vec::new));
    let history = RevisionHistory::new(app, claim.revisions, entries, view)?;
    let pools = app.chosen_pools(view);
    let assignment = assign(app, &claim.children, &pools, view);

    let renderer = WorkloadRenderer::new(&history, &caches.renderings, &app.meta.key);
    let (mut inspector, mut deferral) = (WorkloadInspector::new(app, &renderer, view), FieldDeferral::new(&renderer));
    let open = pools.iter().zip(&assignment.kept).filter(|(pool, _)| !assignment.covered.contains(pool.meta.name()));
    let sites: Vec<SiteWorkload<'_>> = open
        .map(|(pool, child)| {
            let running = child.map(|child| inspector.inspect(child, pool));
            let (desired, is_deferred) = deferral.desired(pool, running.as_ref());
            SiteWorkload { pool, running, desired, is_deferred }
        })
        .collect();
    plan.pause_after_writing = PAUSE_PER_POOL.saturating_mul(sites.len().try_into()?).min(LONGEST_PAUSE);
    if inspector.is_unsure {
        plan.requeue_at(view.now().checked_add(RETRY_DRY_RUNS_AFTER)?);
    }

    revision_writes::add_stage(claim.changes, view, &mut plan)?;
    revision_writes::add_stage(history.store(adoptions(&sites, &history)), view, &mut plan)?;
    let (pulls, pools_pulling) = (caches.pre_puller.of(view, app.kind, app.meta), PoolPulls::new(&history.current));
    let pull_site = |position: usize| pools_pulling.site(&sites[position], view);
    let pulled = |position| pulls.evidence(&pull_site(position));
    let decision = decide(app, kind, (&sites, &assignment), (&renderer, &pulled), view, &mut plan);
    let changes = carry_out(app, &history, (&sites, &assignment), &decision, view, &mut state);
    state.under_way = changes.iter().filter(|change| !change.events.is_empty()).map(Change::verb).collect();
    plan.then_all(changes);
    plan.then_all(history.prune(&needed_revisions(&claim.children, &sites, &decision)));
    pulls.keep(decision.pulls.iter().copied().map(pull_site), &mut plan)?;

    state.pools = pools.iter().map(|pool| pool.meta.key.clone()).collect();
    state.missing = sites.iter().filter(|site| site.running.is_none()).count();
    state.leaving = assignment.leaving.len();
    state.is_in_step =
        assignment.unwanted.is_empty() && state.leaving == 0 && sites.iter().all(SiteWorkload::is_settled);
    (state.revision, state.collisions) = (Some(history.current.revision.clone()), history.collisions);
    state.rollout = Some((decision.fields(), decision.readiness));
    state.warn(app, &mut plan);
    warn_of_strays(app, &assignment, &mut plan);
    deferral::warn(app, &sites, &mut plan);
    name_workloads(&mut plan.sites, &claim.children);
    renderer.keep(&caches.renderings, &app.meta.key);
    Ok((plan, state))
}

/// What the current revision's record of adoptions is to hold, if that has grown.
fn adoptions(sites: &[SiteWorkload<'_>], history: &RevisionHistory<'_>) -> Option<BTreeMap<String, String>> {
    let running = || sites.iter().filter_map(|site| site.running.as_ref());
    running().find(|running| running.source == LastAppliedSource::FirstSight)?;
    let sources = [LastAppliedSource::FirstSight, LastAppliedSource::Adoptions(&history.current.revision)];
    let adopted = running().filter(|running| sources.contains(&running.source));
    Some(adopted.map(|it| (it.child.meta().name().to_owned(), it.applied.to_text(it.child.revision()))).collect())
}

fn decide(
    app: &App<'_>,
    kind: &Kind,
    (sites, assignment): (&[SiteWorkload<'_>], &PoolAssignment<'_>),
    (renderer, pulled): (&WorkloadRenderer<'_>, &dyn Fn(usize) -> PullEvidence),
    view: &View<'_>,
    plan: &mut Plan,
) -> RolloutDecision {
    let history = renderer.history;
    let spec_digest = history.current.digest_without_replicas();
    let was_ready = || {
        let reported = app.status.current_revision.as_deref().and_then(|revision| history.template(revision));
        Readiness::of(&app.status.conditions) == Some(Readiness::Ready)
            && reported.is_some_and(|reported| reported.digest_without_replicas() == spec_digest)
    };
    let watches = [ChildWorkload::watched_since(view, kind), view.watched_since::<NodePool>()];
    let failed = view.failures().iter().filter(|it| !is_pull_pod(&it.subject)).map(|it| it.subject.uid).collect();
    let workload = RolloutWorkload {
        layout: WorkloadLayout::Pools,
        revision: &history.current.revision,
        spec_digest: &spec_digest,
        targets: &sites.iter().map(|site| site.as_target(&failed)).collect::<Vec<_>>(),
        leaving: &assignment.leaving.iter().map(|(pool, _)| &pool.meta).collect::<Vec<_>>(),
        content_at: &|revision, position| renderer.content_at(revision, &sites[position]),
        is_stored: &|revision| history.has(revision),
        images: &|| {
            let images: BTreeSet<&str> = sites.iter().flat_map(|site| site.desired.images.split_whitespace()).collect();
            images.into_iter().map(Into::into).collect()
        },
        pulled,
        watched_since: watches[0].zip(watches[1]).map(|(workloads, pools)| workloads.max(pools)),
        was_ready: &was_ready,
    };
    let checkpoint = app.status.rollout.rollout_checkpoint.as_deref();
    Rollout::of(view, app.kind, app.meta, checkpoint).decide(&workload, |_, _| true, plan)
}

/// The writes to workloads. It notes each workload, and what cannot be done to it, in the report.
fn carry_out(
    app: &App<'_>,
    history: &RevisionHistory<'_>,
    (sites, assignment): (&[SiteWorkload<'_>], &PoolAssignment<'_>),
    decision: &RolloutDecision,
    view: &View<'_>,
    state: &mut AppState,
) -> Vec<Change> {
    let moves: BTreeMap<usize, &SiteContent> = decision.moves.iter().map(|it| (it.target, &it.content)).collect();
    let (mut changes, leftovers) = (Vec::new(), StatefulSetLeftovers::new(app, history, view));
    for (position, site) in sites.iter().enumerate() {
        let content = moves.get(&position).copied();
        match write::change_for(app, history, site, content, &leftovers, view) {
            Ok(change) => changes.extend(change),
            Err(fault) => {
                state.refuse(if site.running.is_some() { Verb::Patch } else { Verb::Create }, fault.to_string());
            }
        }
        state.workloads.extend(WorkloadState::of_site(site, content.is_some()));
    }
    state.workloads.extend(assignment.strays.iter().map(|stray| WorkloadState::of_stray(stray)));
    let removed = decision.removals.iter().flat_map(|position| &assignment.leaving[*position].1);
    changes.extend(removed.map(|child| write::delete(app, child, &not_chosen(child.pool()))));
    changes.extend(assignment.unwanted.iter().map(|(child, reason)| write::delete(app, child, reason)));
    changes
}

fn needed_revisions<'a>(
    children: &'a [ChildWorkload],
    sites: &[SiteWorkload<'a>],
    decision: &'a RolloutDecision,
) -> BTreeSet<&'a str> {
    // A revision that a workload was made from says which keys to take back at its next update.
    let mut needed: Vec<&str> = children.iter().map(ChildWorkload::revision).collect();
    needed.extend(sites.iter().filter_map(|site| match site.running.as_ref()?.source {
        LastAppliedSource::Adoptions(revision) => Some(revision),
        _ => None,
    }));
    needed.extend(decision.retained.iter().flat_map(|retained| &retained.revisions).map(AsRef::<str>::as_ref));
    needed.dedup();
    needed.into_iter().collect()
}

fn warn_of_strays(app: &App<'_>, assignment: &PoolAssignment<'_>, plan: &mut Plan) {
    if let Some(stray) = assignment.strays.first() {
        let fact = "was made for a v1alpha1 topology entry that is not one existing pool, and is left alone";
        let message = format!("{} {fact}. Delete it to have one made for each listed pool", stray.subject());
        plan.warn(app.subject(), reasons::WORKLOAD_LEFT_ALONE, message);
    }
}

fn name_workloads(sites: &mut [SiteStatus], children: &[ChildWorkload]) {
    if sites.is_empty() {
        return;
    }
    let by_pool: BTreeMap<&str, &ChildWorkload> = children.iter().map(|child| (child.pool(), child)).collect();
    for site in sites {
        if let Some(child) = by_pool.get(site.pool.as_str()) {
            site.workload = Some(child.meta().name().into());
            site.images = child.images().split_whitespace().map(Into::into).collect();
        }
    }
}
