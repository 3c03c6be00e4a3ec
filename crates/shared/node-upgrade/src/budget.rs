//! Which nodes may be disturbed now. It is worked out from the cluster each time, so no edit or restart can lose count.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use yurt_api::{Object, Reason, names, nodepool::NodePool, rolloutpolicy::State};
use yurt_kubernetes::cached::{
    node::{Node, pool_of},
    pod::Pod,
};
use yurt_rollout::{Content, Decision, Digest, Direction, Evidence, Given, Layout, Rollout, RolloutTarget, Workload};
use yurt_runtime::{Plan, View};

use crate::reasons;

/// What a node's pod does for the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    /// It is missing, broken or being replaced, so replacing it costs nothing more.
    Down,
    /// It may well be serving, but does not count as available yet.
    Unproven,
    Available,
}

impl Service {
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
pub struct Slot {
    pub node: Arc<Object<Node>>,
    /// `None` while it has no pod.
    pub revision: Option<String>,
    pub service: Service,
    /// Its upgrade is known to be under way, so it keeps its share of the budget even while it is offline.
    pub under_way: bool,
    /// Why its upgrade to the target failed.
    pub failure: Option<String>,
}

impl Slot {
    pub fn name(&self) -> &str {
        self.node.meta.name()
    }

    fn pool(&self) -> &str {
        pool_of(&self.node.meta).unwrap_or_default()
    }
}

/// One workload's upgrade.
pub struct Upgrade<'a> {
    pub slots: &'a [Slot],
    pub layout: Layout,
    /// The revision that the workload asks for, and the digest of its pod.
    pub desired: Content,
    /// The digest of another revision's pod, if that is known.
    pub digest_of: &'a dyn Fn(&str) -> Option<Digest>,
    /// How many nodes may be without an available pod.
    pub budget: usize,
    pub rollout: &'a Rollout<'a>,
    /// The desired revision has been reported Ready.
    pub was_ready: bool,
}

pub struct Choice {
    /// The nodes to act on now, each with the revision that it is to run.
    pub moves: BTreeMap<String, String>,
    pub decision: Decision,
    /// Why a node that is outdated does not move, if one does not.
    pub hindrance: Option<(Reason, String)>,
}

/// The nodes that count against the budget.
#[derive(Default)]
struct Spent<'a> {
    down: Vec<&'a str>,
    unproven: Vec<&'a str>,
    /// Offline since we touched them: the upgrade may be what silenced them.
    silent: Vec<&'a str>,
}

impl<'a> Upgrade<'a> {
    /// `may_start` has the last word on each node that the policy and the budget allow. Under a policy this adds the
    /// write of its record to `plan`, so add the moves afterwards.
    pub fn choose(&self, mut may_start: impl FnMut(&Slot) -> bool, view: &View<'_>, plan: &mut Plan) -> Choice {
        // Without a policy they go in this order: the nodes with the least to lose first.
        let mut slots: Vec<&Slot> = self.slots.iter().collect();
        slots.sort_by_key(|slot| slot.service);
        let mut spent = self.spent();
        let mut lacked_budget = false;
        let admit = |position: usize, direction: Direction| {
            let slot = slots[position];
            let fits = spent.used_beside(slot, direction).is_none_or(|used| used < self.budget);
            lacked_budget |= slot.node.is_ready() && !fits;
            let admitted = slot.node.is_ready() && fits && may_start(slot);
            if admitted && slot.service != Service::Down {
                spent.unproven.retain(|name| *name != slot.name());
                spent.down.push(slot.name());
            }
            admitted
        };
        let decision = self.decide(&slots, admit, view, plan);

        let moves = decision.moves.iter().map(|it| (slots[it.target].name().into(), it.content.revision.to_string()));
        let is_held = decision.retained.is_some() && decision.status.state != State::Complete;
        let hindrance = if is_held && !lacked_budget {
            Some((reasons::ROLLOUT_POLICY, decision.status.message.clone()))
        } else {
            self.hindrance(lacked_budget.then_some(&spent)).inspect(|(reason, message)| plan.wait(*reason, message))
        };
        Choice { moves: moves.collect(), decision, hindrance }
    }

    fn decide(
        &self,
        slots: &[&Slot],
        admit: impl FnMut(usize, Direction) -> bool,
        view: &View<'_>,
        plan: &mut Plan,
    ) -> Decision {
        let content_at = |revision: &str| {
            let known = if revision == self.desired.revision {
                Some(self.desired.digest.clone())
            } else {
                (self.digest_of)(revision)
            };
            Some(Content { digest: known?, revision: revision.into(), ..Content::default() })
        };
        let (mut pools, mut contents) = (BTreeMap::new(), BTreeMap::new());
        for slot in slots {
            pools.entry(slot.pool()).or_insert_with(|| {
                (self.rollout.is_in_use() && !slot.pool().is_empty())
                    .then(|| view.get::<NodePool>(slot.pool()))
                    .flatten()
            });
            if let Some(revision) = slot.revision.as_deref() {
                contents.entry(revision).or_insert_with(|| content_at(revision));
            }
        }
        let targets = slots.iter().map(|slot| RolloutTarget {
            name: slot.name(),
            pool: slot.pool(),
            pool_meta: pools[slot.pool()].as_ref().map(|pool| &pool.meta),
            online: slot.node.is_ready(),
            desired: &self.desired,
            // Every node gets the same pod, so only that pod is proof.
            images: &self.desired.digest,
            images_change: true,
            given: slot.revision.as_deref().map(|revision| Given {
                digest: contents[revision].as_ref().map_or(revision, |content| &content.digest),
                revision,
            }),
            evidence: if slot.service == Service::Available { Evidence::Available } else { Evidence::UNAVAILABLE },
            fault: slot.failure.as_deref(),
        });
        let watches = view.watched_since::<Pod>().zip(view.watched_since::<Node>());
        let workload = Workload {
            layout: self.layout,
            revision: &self.desired.revision,
            spec_digest: &self.desired.digest,
            targets: &targets.collect::<Vec<_>>(),
            leaving: &[],
            content_at: &|revision, _| content_at(revision),
            watched_since: watches.map(|(pods, nodes)| pods.max(nodes)),
            was_ready: &|| self.was_ready,
        };
        self.rollout.decide(&workload, admit, plan)
    }

    fn outdated(&self) -> impl Iterator<Item = &'a Slot> {
        self.slots.iter().filter(|slot| self.is_outdated(slot))
    }

    fn is_outdated(&self, slot: &Slot) -> bool {
        slot.revision.as_ref().is_some_and(|running| *running != self.desired.revision)
    }

    fn spent(&self) -> Spent<'a> {
        let under_way: HashSet<&str> = self.rollout.targets_under_way(&self.desired.digest);
        let mut spent = Spent::default();
        for slot in self.slots {
            match (slot.node.is_ready(), slot.service) {
                (true, Service::Unproven) if self.is_outdated(slot) => spent.unproven.push(slot.name()),
                (true, Service::Down | Service::Unproven) => spent.down.push(slot.name()),
                (false, _) if slot.under_way || under_way.contains(slot.name()) => spent.silent.push(slot.name()),
                _ => {}
            }
        }
        spent
    }

    fn hindrance(&self, exhausted: Option<&Spent<'_>>) -> Option<(Reason, String)> {
        if let Some(Spent { down, unproven, silent }) = exhausted {
            let holders = some_of(silent.iter().chain(down).chain(unproven).copied())?;
            return Some((reasons::BUDGET_USED, format!("the budget of {} is used by {holders}", self.budget)));
        }
        let offline = some_of(self.outdated().filter(|slot| !slot.node.is_ready()).map(Slot::name))?;
        Some((reasons::NODES_OFFLINE, format!("offline, and upgraded on return: {offline}")))
    }
}

impl Spent<'_> {
    /// How much of the budget stands in the way of `slot`; `None` if it needs none.
    fn used_beside(&self, slot: &Slot, direction: Direction) -> Option<usize> {
        let certain = self.down.len() + if direction == Direction::Back { 0 } else { self.silent.len() };
        match slot.service {
            Service::Down => None,
            // Among themselves they take turns, or a site that has just returned would hold itself up.
            Service::Unproven => Some(certain),
            Service::Available => Some(certain + self.unproven.len()),
        }
    }
}

/// `None` if there are none.
fn some_of<'n>(nodes: impl Iterator<Item = &'n str>) -> Option<String> {
    Some(names::some_of(nodes, 3)).filter(|named| !named.is_empty())
}
