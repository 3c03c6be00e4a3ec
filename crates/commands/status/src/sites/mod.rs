//! Where each site of one workload stands: what its planner says, and what only its pods know.

pub(crate) mod health;
pub(crate) mod pods;
pub(crate) mod refusals;

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use serde::Serialize;
use yurt_api::{
    Object, condition,
    rolloutpolicy::{SiteState, SiteStatus},
};
use yurt_runtime::{
    View,
    cache::WatchSource,
    status_rows::{SiteKind, StatusRow},
};

use self::{
    pods::{PodProblem, SitePod},
    refusals::CreationEvent,
};

/// One watch of pods and one of Events, however many sites there are.
pub(crate) fn sources(kind: SiteKind) -> [WatchSource; 2] {
    [pods::source(kind), refusals::source()]
}

/// A pool's workload, or a node's pod.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SiteRow {
    pub(crate) pool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) node: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) workload: Option<String>,
    pub(crate) wave: String,
    pub(crate) images: Vec<String>,
    pub(crate) state: SiteState,
    pub(crate) since: Option<Timestamp>,
    /// Why the rollout holds the site, if it does.
    pub(crate) reason: &'static str,
    pub(crate) message: String,
    pub(crate) pod_problem: Option<PodProblem>,
}

/// Completes the planner's `statuses`, and puts trouble first. What cannot be read adds nothing.
pub(crate) fn list(kind: SiteKind, subject: &StatusRow, statuses: Vec<SiteStatus>, view: &View<'_>) -> Vec<SiteRow> {
    combine(kind, subject, statuses, &view.list_in(subject.key.namespace()), &view.list_in(subject.key.namespace()))
}

pub(crate) fn combine(
    kind: SiteKind,
    subject: &StatusRow,
    statuses: Vec<SiteStatus>,
    pods: &[Arc<Object<SitePod>>],
    events: &[Arc<Object<CreationEvent>>],
) -> Vec<SiteRow> {
    let mut by_site = HashMap::<&str, Vec<&Object<SitePod>>>::new();
    for pod in pods.iter().filter(|pod| !pod.meta.terminating) {
        if let Some(site) = pods::site_of(pod, kind, subject.key.name()) {
            by_site.entry(site).or_default().push(pod);
        }
    }
    let refusals = refusals::latest(events, kind);
    let behind_since = condition::find(&subject.conditions, condition::READY)
        .filter(|ready| !ready.holds())
        .and_then(|ready| ready.last_transition_time);

    let complete = |status: SiteStatus| {
        let SiteStatus { pool, node, wave, state, since, reason, message, workload, mut images } = status;
        let name = node.as_deref().or(workload.as_deref());
        let pods = name.and_then(|name| by_site.get(name)).map_or(&[][..], Vec::as_slice);
        if node.is_some() && images.is_empty() {
            images = pods::images(pods, kind);
        }
        // A DaemonSet's refusals name no node, and cannot concern one that has its pod.
        let creator = if kind == SiteKind::DaemonPod { pods.is_empty().then_some(subject.key.name()) } else { name };
        let refusal = creator.and_then(|creator| refusals.get(creator)).and_then(|refusal| refusal.problem_for(pods));
        let since = since.map(condition::whole_seconds).or_else(|| estimate_since(state, pods, behind_since));
        let pod_problem = main_problem(state, pods, refusal);
        let message = yurt_redact::message(&message);
        let reason = reason.map_or("", |reason| reason.name);
        SiteRow { pool, node, workload, wave, images, state, since, reason, message, pod_problem }
    };
    let mut sites: Vec<SiteRow> = statuses.into_iter().map(complete).collect();
    sites.sort_by(|a, b| (a.state, &a.pool, &a.node).cmp(&(b.state, &b.pool, &b.node)));
    sites
}

fn main_problem(state: SiteState, pods: &[&Object<SitePod>], refusal: Option<PodProblem>) -> Option<PodProblem> {
    let own = pods.iter().filter_map(|pod| pods::problem(pod));
    let problems: Vec<PodProblem> = match state {
        // Its pods are available, or their last word is out of date.
        SiteState::Updated | SiteState::Soaking | SiteState::Offline => return None,
        // It may be perfectly well, so a refusal or a pod that has ended may be left over from long ago.
        SiteState::Waiting | SiteState::Drifted | SiteState::Pinned => own.filter(PodProblem::is_current).collect(),
        SiteState::Failed | SiteState::Updating | SiteState::Unready => own.chain(refusal).collect(),
    };
    problems.into_iter().min_by_key(|problem| problem.kind)
}

/// For a site whose rollout keeps no time. `behind_since` is when its workload stopped being Ready.
fn estimate_since(state: SiteState, pods: &[&Object<SitePod>], behind_since: Option<Timestamp>) -> Option<Timestamp> {
    let changes = pods.iter().map(|pod| pod.ready_changed.unwrap_or(pod.meta.created));
    let losses = pods.iter().filter(|pod| !pod.is_ready && !pod.has_ended).filter_map(|pod| pod.ready_changed);
    match state {
        SiteState::Unready => losses.min().or(behind_since),
        SiteState::Offline => losses.min(),
        SiteState::Waiting => behind_since,
        SiteState::Pinned => None,
        SiteState::Failed | SiteState::Drifted | SiteState::Updating | SiteState::Soaking | SiteState::Updated => {
            changes.max()
        }
    }
}
