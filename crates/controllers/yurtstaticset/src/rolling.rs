//! AdvancedRollingUpdate: sends workers to outdated nodes, one batch at a time.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use yurt_api::{Object, json, yurtstaticset::Budget};
use yurt_kubernetes::cached::{
    node::Node,
    pod::{Pod, PodPhase},
};
use yurt_node_upgrade::{NodeUpgrade, PodAvailability, UpgradeDecision, UpgradeTarget};
use yurt_pre_pull::{PullTemplate, WorkloadPulls, puller::containers_in};
use yurt_rollout::{MoveDirection, Rollout, SiteContent, WorkloadLayout};
use yurt_runtime::{Change, Plan, View};

use crate::{
    config_map::ManifestConfigMaps,
    failed_workers::{FailedWorker, trouble_of},
    node_pods::{NodePods, StaticSetPods, hash_of},
    revision::{ResolvedRevisions, UNKNOWN},
};

pub(crate) struct StaticRollingUpdate<'a> {
    pub(crate) set_pods: &'a StaticSetPods,
    pub(crate) revisions: &'a ResolvedRevisions,
    pub(crate) config_maps: &'a ManifestConfigMaps<'a>,
    pub(crate) pulls: &'a WorkloadPulls<'a>,
    pub(crate) failed_worker: Option<&'a FailedWorker<'a>>,
    pub(crate) rollout: &'a Rollout<'a>,
    pub(crate) was_ready: bool,
}

impl StaticRollingUpdate<'_> {
    /// The nodes that are to have a worker now, each with the hash to install. Some may have it already.
    pub(crate) fn choose(&self, budget: Budget, view: &View<'_>, plan: &mut Plan) -> UpgradeDecision {
        let wanted = self.revisions.wanted.hash.as_str();
        let by_node = &self.set_pods.by_node;
        let targets: Vec<_> = by_node.iter().filter_map(|(node, on_node)| self.target(node, on_node, view)).collect();
        let is_working = |target: &UpgradeTarget| by_node[target.name()].unfinished().next().is_some();
        let batch_is_open = targets.iter().any(|target| target.node.is_ready() && is_working(target));
        let budget = budget.of(self.set_pods.total());
        let mut batch = 0..budget;

        // Under a policy, the rollout decides what a failure stops.
        let is_halted = self.failed_worker.is_some() && !self.rollout.names_a_policy();
        let may_start = |target: &UpgradeTarget, direction| {
            // Going back waits only for the budget. A node that still has a worker for another revision may always go
            // on, and does not count towards the batch.
            direction == MoveDirection::Back
                || (!is_halted && (is_working(target) || (!batch_is_open && batch.next().is_some())))
        };
        let spec = &self.revisions.wanted.template.pod["spec"];
        let upgrade = NodeUpgrade {
            targets: &targets,
            layout: WorkloadLayout::StaticPods,
            // A hash is made only for new content, so it serves as the digest.
            desired: SiteContent { digest: wanted.into(), revision: wanted.into(), ..SiteContent::default() },
            digest_of: &|hash| (hash != UNKNOWN).then(|| hash.into()),
            has_same_images: &|hash| {
                self.config_maps
                    .find(hash)
                    .is_some_and(|old| images_in(spec).is_subset(&images_in(&old.template.pod["spec"])))
            },
            pull_template: &|| PullTemplate::for_static_pod(spec),
            pulls: self.pulls,
            budget,
            rollout: self.rollout,
            was_ready: self.was_ready,
        };
        upgrade.choose(may_start, view, plan)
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

fn images_in(spec: &Value) -> BTreeSet<&str> {
    containers_in(spec).map(|(container, _)| json::text(&container["image"])).collect()
}

/// Which of a set's workers are still of use.
pub(crate) struct WorkerCleanup<'a> {
    /// The hashes that a node may still get. A failed worker for one of those stays, so that the failure remains visible.
    pub(crate) needed: &'a [&'a str],
    /// The hash that each node is to get now.
    pub(crate) moves: &'a BTreeMap<String, String>,
    /// Whether a failure, an abort, an undo or a pin keeps this node from this hash, or no longer sends it there.
    pub(crate) is_called_off: &'a dyn Fn(&str, &str) -> bool,
    /// A policy, a pause or a pin may keep a node from its next worker.
    pub(crate) is_governed: bool,
}

impl WorkerCleanup<'_> {
    pub(crate) fn deletions(&self, set_pods: &StaticSetPods) -> Vec<Change> {
        let living = set_pods.workers().filter(|worker| !worker.meta.terminating);
        living.filter_map(|worker| Some(Change::delete(worker, self.why_deleted(worker)?))).collect()
    }

    fn why_deleted(&self, worker: &Object<Pod>) -> Option<&'static str> {
        let (node, hash) = (worker.node().unwrap_or_default(), hash_of(worker).unwrap_or_default());
        let next = self.moves.get(node);
        match worker.phase {
            PodPhase::Succeeded => Some("it has finished"),
            _ if next.is_some_and(|next| next != hash) && !worker.is_finished() => {
                Some("a worker for another revision takes its place")
            }
            // No other worker is let onto its node yet, so it is left to finish or to restore the old file.
            PodPhase::Running if self.is_governed => None,
            PodPhase::Pending if next.is_none() && (self.is_called_off)(node, hash) => {
                Some("its node is no longer to get that revision")
            }
            _ => (!self.needed.contains(&hash)).then_some("it installs an outdated manifest"),
        }
    }
}
