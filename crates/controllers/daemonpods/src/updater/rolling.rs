//! AdvancedRollingUpdate: deletes outdated pods within the budget, and Kubernetes makes the new ones.

use std::{collections::HashMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use yurt_api::{Object, yurtstaticset::Budget};
use yurt_kubernetes::cached::{node::Node, pod::Pod};
use yurt_node_upgrade::{NodeUpgrade, PodAvailability, UpgradeDecision, UpgradeTarget};
use yurt_pre_pull::{WorkloadPulls, is_pull_pod};
use yurt_rollout::{Rollout, SiteContent, WorkloadLayout};
use yurt_runtime::{Change, Event, Plan, Verb, View};

use super::{current_revision::CurrentRevision, daemon_set::DaemonSet, reasons};

/// The next plan follows as soon as these have been seen.
const MAX_DELETIONS: usize = 250;

/// One DaemonSet and its pods.
pub(super) struct DaemonRollingUpdate<'a> {
    set: &'a Object<DaemonSet>,
    current: &'a CurrentRevision,
    /// The pods that are not terminating, by node.
    live: HashMap<&'a str, Vec<&'a Object<Pod>>>,
}

impl<'a> DaemonRollingUpdate<'a> {
    pub(super) fn new(set: &'a Object<DaemonSet>, current: &'a CurrentRevision, pods: &'a [Arc<Object<Pod>>]) -> Self {
        let mut live = HashMap::<_, Vec<_>>::new();
        for pod in pods.iter().filter(|pod| !pod.meta.terminating) {
            if let Some(upgrade) = &pod.upgrade {
                live.entry(upgrade.node.as_str()).or_default().push(pod.as_ref());
            }
        }
        Self { set, current, live }
    }

    /// The nodes that have an outdated pod.
    pub(super) fn outdated_nodes(&self) -> impl Iterator<Item = &str> {
        let outdated = self.live.iter().filter(|(_, pods)| pods.iter().any(|pod| !self.current.is_run_by(pod)));
        outdated.map(|(node, _)| *node)
    }

    pub(super) fn plan(
        &self,
        budget: Budget,
        rollout: &Rollout<'_>,
        pulls: &WorkloadPulls<'_>,
        view: &View<'_>,
        plan: &mut Plan,
    ) -> UpgradeDecision {
        // A node that is left out would get no new pod, so its old one stays.
        let nodes = view.list_where::<Node>(|node| self.set.placement.may_include(node));
        let nodes = nodes.into_iter().filter(|node| self.set.placement.includes(node));
        let targets: Vec<_> = nodes.map(|node| self.target(node, view.now(), plan)).collect();
        let (digest, revision) = (self.set.template_digest.as_str().into(), self.current.hash.as_str().into());
        let upgrade = NodeUpgrade {
            targets: &targets,
            layout: WorkloadLayout::DaemonPods,
            desired: SiteContent { digest, revision, ..SiteContent::default() },
            digest_of: &|hash| self.current.digest_of(self.set, hash),
            has_same_images: &|hash| self.current.shares_images_with(hash),
            pull_template: &|| self.set.pull_template.clone(),
            pulls,
            budget: budget.of(targets.len()),
            rollout,
            was_ready: false,
        };
        let mut deletions = 0..MAX_DELETIONS;
        let choice = upgrade.choose(|_, _| deletions.next().is_some(), view, plan);

        plan.then_all(choice.moves.keys().filter_map(|node| self.only_pod(node)).map(|pod| {
            let event =
                Event::normal(self.set, reasons::SUCCESSFUL_DELETE, format!("Deleted pod: {}", pod.meta.name()));
            Change::delete(pod, format!("it does not run revision {}", self.current.hash)).announce(event)
        }));
        for failure in view.failures().iter().filter(|it| it.verb == Verb::Delete && !is_pull_pod(&it.subject)).take(1)
        {
            plan.warn(
                self.set,
                reasons::FAILED_DELETE,
                format!("cannot delete {}: {}", failure.subject, failure.message),
            );
        }
        choice
    }

    /// Of several pods on a node, Kubernetes is about to delete all but one.
    fn only_pod(&self, node: &str) -> Option<&'a Object<Pod>> {
        self.live.get(node).filter(|pods| pods.len() == 1).map(|pods| pods[0])
    }

    fn target(&self, node: Arc<Object<Node>>, now: Timestamp, plan: &mut Plan) -> UpgradeTarget {
        let pod = self.only_pod(node.meta.name());
        let revision = pod.map(|pod| match pod.upgrade.as_ref().and_then(|upgrade| upgrade.revision.as_deref()) {
            _ if self.current.is_run_by(pod) => self.current.hash.clone(),
            hash => hash.unwrap_or("unknown").to_owned(),
        });
        let mut availability = pod.map_or(PodAvailability::Down, |pod| PodAvailability::of(pod, &node));
        let ready_since = pod.and_then(|pod| pod.upgrade.as_ref()?.ready_changed);
        let proven_at = ready_since.and_then(|since| since.checked_add(self.min_ready()).ok());
        if let Some(time) = proven_at
            .filter(|time| availability == PodAvailability::Available && !self.min_ready().is_zero() && *time > now)
        {
            plan.requeue_at(time);
            availability = PodAvailability::Unproven;
        }
        UpgradeTarget { node, revision, availability, under_way: false, failure: None }
    }

    fn min_ready(&self) -> SignedDuration {
        SignedDuration::from_secs(self.set.min_ready_seconds)
    }
}
