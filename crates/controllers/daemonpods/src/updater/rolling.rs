//! AdvancedRollingUpdate: deletes outdated pods within the budget, and Kubernetes makes the new ones.

use std::{collections::HashMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use yurt_api::{Object, yurtstaticset::Budget};
use yurt_kubernetes::cached::{node::Node, pod::Pod};
use yurt_node_upgrade::{Service, Slot, Upgrade};
use yurt_rollout::{Content, Layout, Rollout};
use yurt_runtime::{Change, Event, Plan, Verb, View};

use super::{daemon_set::DaemonSet, present::Present, reasons};

/// The next plan follows as soon as these have been seen.
const MAX_DELETIONS: usize = 250;

/// One DaemonSet and its pods.
pub(super) struct Rolling<'a> {
    set: &'a Object<DaemonSet>,
    present: &'a Present,
    /// The pods that are not terminating, by node.
    live: HashMap<&'a str, Vec<&'a Object<Pod>>>,
}

impl<'a> Rolling<'a> {
    pub(super) fn new(set: &'a Object<DaemonSet>, present: &'a Present, pods: &'a [Arc<Object<Pod>>]) -> Self {
        let mut live = HashMap::<_, Vec<_>>::new();
        for pod in pods.iter().filter(|pod| !pod.meta.terminating) {
            if let Some(upgrade) = &pod.upgrade {
                live.entry(upgrade.node.as_str()).or_default().push(pod.as_ref());
            }
        }
        Self { set, present, live }
    }

    /// The nodes that have an outdated pod.
    pub(super) fn outdated_nodes(&self) -> impl Iterator<Item = &str> {
        let outdated = self.live.iter().filter(|(_, pods)| pods.iter().any(|pod| !self.present.is_run_by(pod)));
        outdated.map(|(node, _)| *node)
    }

    /// Returns the rollout's checkpoint.
    pub(super) fn plan(
        &self,
        budget: Budget,
        rollout: &Rollout<'_>,
        view: &View<'_>,
        plan: &mut Plan,
    ) -> Option<String> {
        // A node that is left out would get no new pod, so its old one stays.
        let nodes = view.list_where::<Node>(|node| self.set.placement.may_include(node));
        let nodes = nodes.into_iter().filter(|node| self.set.placement.includes(node));
        let slots: Vec<_> = nodes.map(|node| self.slot(node, view.now(), plan)).collect();
        let (digest, revision) = (self.set.template_digest.as_str().into(), self.present.hash.as_str().into());
        let upgrade = Upgrade {
            slots: &slots,
            layout: Layout::DaemonPods,
            desired: Content { digest, revision, ..Content::default() },
            digest_of: &|hash| self.present.digest_of(self.set, hash),
            budget: budget.of(slots.len()),
            rollout,
            was_ready: false,
        };
        let mut deletions = 0..MAX_DELETIONS;
        let choice = upgrade.choose(|_| deletions.next().is_some(), view, plan);

        plan.then_all(choice.moves.keys().filter_map(|node| self.only_pod(node)).map(|pod| {
            let event =
                Event::normal(self.set, reasons::SUCCESSFUL_DELETE, format!("Deleted pod: {}", pod.meta.name()));
            Change::delete(pod, format!("it does not run revision {}", self.present.hash)).announce(event)
        }));
        for failure in view.failures().iter().filter(|failure| failure.verb == Verb::Delete).take(1) {
            plan.warn(
                self.set,
                reasons::FAILED_DELETE,
                format!("cannot delete {}: {}", failure.subject, failure.message),
            );
        }
        choice.decision.checkpoint
    }

    /// Of several pods on a node, Kubernetes is about to delete all but one.
    fn only_pod(&self, node: &str) -> Option<&'a Object<Pod>> {
        self.live.get(node).filter(|pods| pods.len() == 1).map(|pods| pods[0])
    }

    fn slot(&self, node: Arc<Object<Node>>, now: Timestamp, plan: &mut Plan) -> Slot {
        let pod = self.only_pod(node.meta.name());
        let revision = pod.map(|pod| match pod.upgrade.as_ref().and_then(|upgrade| upgrade.revision.as_deref()) {
            _ if self.present.is_run_by(pod) => self.present.hash.clone(),
            hash => hash.unwrap_or("unknown").to_owned(),
        });
        let mut service = pod.map_or(Service::Down, |pod| Service::of(pod, &node));
        let ready_since = pod.and_then(|pod| pod.upgrade.as_ref()?.ready_changed);
        let proven_at = ready_since.and_then(|since| since.checked_add(self.min_ready()).ok());
        if let Some(time) =
            proven_at.filter(|time| service == Service::Available && !self.min_ready().is_zero() && *time > now)
        {
            plan.requeue_at(time);
            service = Service::Unproven;
        }
        Slot { node, revision, service, under_way: false, failure: None }
    }

    fn min_ready(&self) -> SignedDuration {
        SignedDuration::from_secs(self.set.min_ready_seconds)
    }
}
