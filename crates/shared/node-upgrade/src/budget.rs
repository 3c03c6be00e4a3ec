//! Which nodes may be disturbed now. It is worked out from the cluster each time, so no edit or restart can lose count.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use yurt_api::{Object, Reason, names, nodepool::NodePool, rolloutpolicy::RolloutState};
use yurt_kubernetes::cached::{
    node::{Node, pool_of},
    pod::Pod,
};
use yurt_pre_pull::{PullSite, PullTemplate, WorkloadPulls, is_pull_pod};
use yurt_rollout::{
    AppliedContent, Digest, Evidence, MoveDirection, ReadyPods, Rollout, RolloutDecision, RolloutTarget,
    RolloutWorkload, SiteContent, WorkloadLayout,
};
use yurt_runtime::{Plan, View};

use crate::reasons;

/// Whether a node's pod is serving, which decides what replacing it costs the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PodAvailability {
    /// It is missing, broken or being replaced, so replacing it costs nothing more.
    Down,
    /// It may well be serving, but does not count as available yet.
    Unproven,
    Available,
}

impl PodAvailability {
    pub fn of(pod: &Pod, node: &Node) -> Self {
        // A node controller marks the pods of a silent node unready. That says nothing once the node is back.
        let marked = pod.upgrade.as_ref().and_then(|upgrade| upgrade.ready_changed);
        let returned = node.condition("Ready").and_then(|ready| ready.last_transition_time);
        match (pod.is_ready(), pod.reported_ready && marked <= returned) {
            (true, _) => Self::Available,
            (false, true) => Self::Unproven,
            (false, false) => Self::Down,
        }
    }
}

/// One node that runs, or should run, the pod.
pub struct UpgradeTarget {
    pub node: Arc<Object<Node>>,
    /// `None` while it has no pod.
    pub revision: Option<String>,
    pub availability: PodAvailability,
    /// Its upgrade is known to be under way, so it keeps its share of the budget even while it is offline.
    pub under_way: bool,
    /// Why its upgrade to the target failed.
    pub failure: Option<String>,
}

impl UpgradeTarget {
    pub fn name(&self) -> &str {
        self.node.meta.name()
    }

    fn pool(&self) -> &str {
        pool_of(&self.node.meta).unwrap_or_default()
    }
}

/// One workload's upgrade.
pub struct NodeUpgrade<'a> {
    pub targets: &'a [UpgradeTarget],
    pub layout: WorkloadLayout,
    /// The revision that the workload asks for, and the digest of its pod.
    pub desired: SiteContent,
    /// The digest of another revision's pod, if that is known.
    pub digest_of: &'a dyn Fn(&str) -> Option<Digest>,
    /// Whether another revision is known to have the desired images, so that a node on it has nothing to pull.
    pub has_same_images: &'a dyn Fn(&str) -> bool,
    /// What pulls the desired images.
    pub pull_template: &'a dyn Fn() -> PullTemplate,
    pub pulls: &'a WorkloadPulls<'a>,
    /// How many nodes may be without an available pod.
    pub budget: usize,
    pub rollout: &'a Rollout<'a>,
    /// The desired revision has been reported Ready.
    pub was_ready: bool,
}

pub struct UpgradeDecision {
    /// The nodes to act on now, each with the revision that it is to run.
    pub moves: BTreeMap<String, String>,
    /// The nodes whose upgrade is under way, although it is to stop. See [`RolloutDecision::stopped`].
    pub stopped: HashSet<String>,
    pub decision: RolloutDecision,
    /// The nodes that are to have a pull pod. Hand them to [`WorkloadPulls::keep`] after all other writes.
    pub pull_sites: Vec<PullSite>,
    /// Why a node that is outdated does not move, if one does not.
    pub delay: Option<(Reason, String)>,
}

/// The nodes that count against the budget.
#[derive(Default)]
struct BudgetUse<'a> {
    down: Vec<&'a str>,
    unproven: Vec<&'a str>,
    /// The nodes that went offline after their upgrade began. They count, because the upgrade may be the cause.
    silent: Vec<&'a str>,
}

impl<'a> NodeUpgrade<'a> {
    /// Chooses the nodes to upgrade now. `may_start` can still refuse a node that the policy and the budget allow.
    /// Under a policy this adds the write of the record to `plan`, so add the moves afterwards.
    pub fn choose(
        &self,
        mut may_start: impl FnMut(&UpgradeTarget, MoveDirection) -> bool,
        view: &View<'_>,
        plan: &mut Plan,
    ) -> UpgradeDecision {
        // Without a policy they go in this order: the nodes with the least to lose first.
        let mut targets: Vec<&UpgradeTarget> = self.targets.iter().collect();
        targets.sort_by_key(|target| target.availability);
        let mut budget_use = self.budget_use();
        let mut lacked_budget = false;
        let admit = |position: usize, direction: MoveDirection| {
            let target = targets[position];
            let fits = budget_use.used_beside(target, direction).is_none_or(|used| used < self.budget);
            lacked_budget |= target.node.is_ready() && !fits;
            let admitted = target.node.is_ready() && fits && may_start(target, direction);
            if admitted && target.availability != PodAvailability::Down {
                budget_use.unproven.retain(|name| *name != target.name());
                budget_use.down.push(target.name());
            }
            admitted
        };
        let template = LazyCell::new(self.pull_template);
        let pull_site = |position: usize| PullSite::of_node(targets[position].node.clone(), template.clone());
        let decision = self.decide(&targets, admit, &pull_site, view, plan);
        let pull_sites = decision.pulls.iter().copied().map(pull_site).collect();

        let moves = decision.moves.iter().map(|it| (targets[it.target].name().into(), it.content.revision.to_string()));
        let status = &decision.status;
        let is_held = match status.state {
            RolloutState::Complete => status.pinned > 0 || status.failed > 0,
            RolloutState::Halted | RolloutState::RolledBack => decision.retained.is_some(),
            _ => self.rollout.names_a_policy() || status.paused,
        };
        let delay = if is_held && !lacked_budget {
            Some((reasons::ROLLOUT_POLICY, status.message.clone()))
        } else {
            self.delay(lacked_budget.then_some(&budget_use)).inspect(|(reason, message)| plan.wait(*reason, message))
        };
        let stopped = decision.stopped.iter().map(|position| targets[*position]).filter(|target| target.under_way);
        let stopped = stopped.map(|target| target.name().into()).collect();
        UpgradeDecision { moves: moves.collect(), stopped, decision, pull_sites, delay }
    }

    fn decide(
        &self,
        targets: &[&UpgradeTarget],
        admit: impl FnMut(usize, MoveDirection) -> bool,
        pull_site: &dyn Fn(usize) -> PullSite,
        view: &View<'_>,
        plan: &mut Plan,
    ) -> RolloutDecision {
        let content_at = |revision: &str| {
            let known = if revision == self.desired.revision {
                Some(self.desired.digest.clone())
            } else {
                (self.digest_of)(revision)
            };
            Some(SiteContent { digest: known?, revision: revision.into(), ..SiteContent::default() })
        };
        let (mut pools, mut contents) = (BTreeMap::new(), BTreeMap::new());
        for target in targets {
            pools.entry(target.pool()).or_insert_with(|| {
                (self.rollout.is_in_use() && !target.pool().is_empty())
                    .then(|| view.get::<NodePool>(target.pool()))
                    .flatten()
            });
            if let Some(revision) = target.revision.as_deref() {
                contents.entry(revision).or_insert_with(|| content_at(revision));
            }
        }
        let has_images = |revision: &&str| {
            *revision == self.desired.revision || (self.rollout.pulls_ahead() && (self.has_same_images)(revision))
        };
        let with_images: HashSet<&str> = contents.keys().copied().filter(has_images).collect();
        let is_refused =
            view.failures().iter().any(|it| it.subject.kind == yurt_api::kind::POD && !is_pull_pod(&it.subject));
        let rollout_targets = targets.iter().map(|target| RolloutTarget {
            name: target.name(),
            pool: target.pool(),
            pool_meta: pools[target.pool()].as_ref().map(|pool| &pool.meta),
            online: target.node.is_ready(),
            desired: &self.desired,
            // Every node gets the same pod, so only that pod is proof.
            images: &self.desired.digest,
            images_change: target.revision.as_deref().is_none_or(|revision| !with_images.contains(revision)),
            applied: target.revision.as_deref().map(|revision| AppliedContent {
                digest: contents[revision].as_ref().map_or(revision, |content| &content.digest),
                revision,
            }),
            evidence: if target.availability == PodAvailability::Available {
                Evidence::Available
            } else {
                Evidence::UNAVAILABLE
            },
            ready_pods: match target.availability {
                PodAvailability::Down if !target.under_way => ReadyPods::None,
                _ => ReadyPods::All,
            },
            // A worker that has come and gone may be why its node is silent.
            is_untouched: target.revision.is_some()
                && !(target.under_way || target.failure.is_some() || is_refused)
                && (self.layout == WorkloadLayout::DaemonPods || target.node.is_ready()),
            fault: target.failure.as_deref(),
        });
        let watches = view.watched_since::<Pod>().zip(view.watched_since::<Node>());
        let workload = RolloutWorkload {
            layout: self.layout,
            revision: &self.desired.revision,
            spec_digest: &self.desired.digest,
            targets: &rollout_targets.collect::<Vec<_>>(),
            leaving: &[],
            content_at: &|revision, _| content_at(revision),
            // Every revision that a rollout remembers is kept.
            is_stored: &|_| true,
            images: &|| (self.pull_template)().images().map(Into::into).collect(),
            pulled: &|position| self.pulls.evidence(&pull_site(position)),
            watched_since: watches.map(|(pods, nodes)| pods.max(nodes)),
            was_ready: &|| self.was_ready,
        };
        self.rollout.decide(&workload, admit, plan)
    }

    fn outdated(&self) -> impl Iterator<Item = &'a UpgradeTarget> {
        self.targets.iter().filter(|target| self.is_outdated(target))
    }

    fn is_outdated(&self, target: &UpgradeTarget) -> bool {
        target.revision.as_ref().is_some_and(|running| *running != self.desired.revision)
    }

    fn budget_use(&self) -> BudgetUse<'a> {
        let under_way: HashSet<&str> = self.rollout.targets_under_way(&self.desired.digest);
        let mut budget_use = BudgetUse::default();
        for target in self.targets {
            match (target.node.is_ready(), target.availability) {
                (true, PodAvailability::Unproven) if self.is_outdated(target) => {
                    budget_use.unproven.push(target.name());
                }
                (true, PodAvailability::Down | PodAvailability::Unproven) => budget_use.down.push(target.name()),
                (false, _) if target.under_way || under_way.contains(target.name()) => {
                    budget_use.silent.push(target.name());
                }
                _ => {}
            }
        }
        budget_use
    }

    fn delay(&self, exhausted: Option<&BudgetUse<'_>>) -> Option<(Reason, String)> {
        if let Some(BudgetUse { down, unproven, silent }) = exhausted {
            let holders = some_of(silent.iter().chain(down).chain(unproven).copied())?;
            return Some((reasons::BUDGET_USED, format!("the budget of {} is used by {holders}", self.budget)));
        }
        let offline = some_of(self.outdated().filter(|target| !target.node.is_ready()).map(UpgradeTarget::name))?;
        Some((reasons::NODES_OFFLINE, format!("offline, and upgraded on return: {offline}")))
    }
}

impl BudgetUse<'_> {
    /// How much of the budget stands in the way of `target`; `None` if it needs none.
    fn used_beside(&self, target: &UpgradeTarget, direction: MoveDirection) -> Option<usize> {
        let certain = self.down.len() + if direction == MoveDirection::Back { 0 } else { self.silent.len() };
        match target.availability {
            PodAvailability::Down => None,
            // Other unproven pods do not count against it. Otherwise the nodes of a site that has just returned would
            // block each other.
            PodAvailability::Unproven => Some(certain),
            PodAvailability::Available => Some(certain + self.unproven.len()),
        }
    }
}

/// `None` if there are none.
fn some_of<'n>(nodes: impl Iterator<Item = &'n str>) -> Option<String> {
    Some(names::some_of(nodes, 3)).filter(|named| !named.is_empty())
}
