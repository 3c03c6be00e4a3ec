//! AdvancedRollingUpdate: sends workers to outdated nodes, one batch at a time.

use std::collections::BTreeMap;

use yurt_api::{Object, kind::POD, yurtstaticset::Budget};
use yurt_kubernetes::cached::{
    node::Node,
    pod::{Pod, PodPhase},
};
use yurt_node_upgrade::{NodeUpgrade, PodAvailability, UpgradeDecision, UpgradeTarget};
use yurt_rollout::{Rollout, SiteContent, WorkloadLayout};
use yurt_runtime::{Change, FetchPending, Plan, View};

use crate::{
    node_pods::{NodePods, StaticSetPods, hash_of},
    revision::{ResolvedRevisions, UNKNOWN},
};

const MAX_CAUSE: usize = 300;
const TERMINATION_MESSAGE: &str = "/status/containerStatuses/0/state/terminated/message";

/// A worker that failed to install the wanted manifest. No other is started until it is gone.
pub(crate) struct FailedWorker<'f> {
    pub(crate) node: &'f str,
    pub(crate) worker: &'f Object<Pod>,
    pub(crate) cause: String,
}

impl<'f> FailedWorker<'f> {
    pub(crate) fn find(set_pods: &'f StaticSetPods, hash: &str, view: &View<'_>) -> Result<Option<Self>, FetchPending> {
        let failed = set_pods.by_node.iter().find_map(|(node, on_node)| Some((node, on_node.failed_worker(hash)?)));
        let Some((node, worker)) = failed else { return Ok(None) };
        // The cache keeps only the start of the termination message, and node-servant gives the cause at its end.
        let message = view
            .fetch(POD, &worker.meta.key)?
            .and_then(|pod| pod.pointer(TERMINATION_MESSAGE)?.as_str())
            .unwrap_or_default();
        let cause = match message.lines().map(str::trim).rfind(|line| !line.is_empty()).map(yurt_redact::message) {
            Some(line) => line[..line.floor_char_boundary(MAX_CAUSE)].to_owned(),
            None => trouble_of(worker).unwrap_or("it gave no reason").to_owned(),
        };
        Ok(Some(Self { node, worker, cause }))
    }
}

/// Why a worker failed or cannot start, as the kubelet puts it.
pub(crate) fn trouble_of(worker: &Pod) -> Option<&str> {
    worker.upgrade.as_ref()?.failure.as_deref()
}

pub(crate) struct StaticRollingUpdate<'a> {
    pub(crate) set_pods: &'a StaticSetPods,
    pub(crate) revisions: &'a ResolvedRevisions,
    pub(crate) failed_worker: Option<&'a FailedWorker<'a>>,
    pub(crate) rollout: &'a Rollout<'a>,
    pub(crate) was_ready: bool,
}

impl StaticRollingUpdate<'_> {
    /// The nodes that get a worker now, each with the hash to install.
    pub(crate) fn choose(&self, budget: Budget, view: &View<'_>, plan: &mut Plan) -> UpgradeDecision {
        let wanted = self.revisions.wanted.hash.as_str();
        let by_node = &self.set_pods.by_node;
        let targets: Vec<_> = by_node.iter().filter_map(|(node, on_node)| self.target(node, on_node, view)).collect();
        let is_working = |target: &UpgradeTarget| by_node[target.name()].unfinished().next().is_some();
        let batch_is_open = targets.iter().any(|target| target.node.is_ready() && is_working(target));
        let budget = budget.of(self.set_pods.total());
        let mut batch = 0..budget;

        let may_start = |target: &UpgradeTarget| {
            let halted = self.failed_worker.is_some() && target.revision.as_deref() != Some(wanted);
            // A node that still has a worker for another revision may always go on, and does not count towards the
            // batch.
            !halted && (is_working(target) || (!batch_is_open && batch.next().is_some()))
        };
        let upgrade = NodeUpgrade {
            targets: &targets,
            layout: WorkloadLayout::StaticPods,
            // A hash is made only for new content, so it serves as the digest.
            desired: SiteContent { digest: wanted.into(), revision: wanted.into(), ..SiteContent::default() },
            digest_of: &|hash| (hash != UNKNOWN).then(|| hash.into()),
            budget,
            rollout: self.rollout,
            was_ready: self.was_ready,
        };
        let mut choice = upgrade.choose(may_start, view, plan);
        choice.moves.retain(|node, hash| !by_node[node].has_worker_for(hash));
        choice
    }

    fn target(&self, node: &str, on_node: &NodePods, view: &View<'_>) -> Option<UpgradeTarget> {
        let (node, wanted) = (view.get::<Node>(node)?, self.revisions.wanted.hash.as_str());
        let mut at_work = on_node.unfinished().filter(|worker| !worker.meta.terminating).peekable();
        let under_way = at_work.peek().is_some();
        let running = on_node.pod.as_ref().map(|pod| self.revisions.run_by(pod));
        // After a quick revert the mirror pod may not show yet what a worker has already installed.
        let arriving = at_work.find(|worker| worker.phase == PodPhase::Running).and_then(|worker| hash_of(worker));
        let revision = running.map(|running| arriving.filter(|_| running == wanted).unwrap_or(running).to_owned());
        let availability = match &on_node.pod {
            Some(pod) if on_node.unfinished().next().is_none() => PodAvailability::of(pod, &node),
            _ => PodAvailability::Down,
        };
        let failure = on_node.failed_worker(wanted).map(|worker| match self.failed_worker {
            Some(failed_worker) if failed_worker.node == node.meta.name() => failed_worker.cause.clone(),
            _ => trouble_of(worker).unwrap_or("its worker failed").to_owned(),
        });
        Some(UpgradeTarget { node, revision, availability, under_way, failure })
    }
}

/// The workers to delete. `needed` are the hashes that a node may still get. A failed worker for one of those stays, so
/// that the failure remains visible.
pub(crate) fn worker_deletions(
    set_pods: &StaticSetPods,
    needed: &[&str],
    moves: &BTreeMap<String, String>,
    by_policy: bool,
) -> Vec<Change> {
    let why_deleted = |worker: &Object<Pod>| {
        let is_needed = hash_of(worker).is_some_and(|hash| needed.contains(&hash));
        let is_replaced = worker.node().is_some_and(|node| moves.contains_key(node));
        match worker.phase {
            PodPhase::Succeeded => Some("it has finished"),
            _ if is_replaced && !worker.is_finished() => Some("a worker for another revision takes its place"),
            // The policy lets no other worker onto its node yet, so it is left to finish or to restore the old file.
            PodPhase::Running if by_policy => None,
            _ => (!is_needed).then_some("it installs an outdated manifest"),
        }
    };
    let living = set_pods.workers().filter(|worker| !worker.meta.terminating);
    living.filter_map(|worker| Some(Change::delete(worker, why_deleted(worker)?))).collect()
}
