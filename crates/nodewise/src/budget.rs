//! Which nodes may be disturbed now. It is worked out from the cluster each time, so no edit or restart can lose count.

use std::{collections::BTreeMap, sync::Arc};

use yurt_api::{Object, names};
use yurt_records::{
    node::{Node, pool_of},
    pod::Pod,
};
use yurt_rollout::{Health, Progress, Rollout, Target, Unit};
use yurt_runtime::Plan;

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

    fn unit(&self) -> Unit<'_> {
        let health = if self.service == Service::Available { Health::Ready } else { Health::NotReady };
        Unit {
            name: self.name(),
            pool: pool_of(&self.node.meta).unwrap_or_default(),
            online: self.node.is_ready(),
            revision: self.revision.as_deref(),
            health: self.failure.clone().map_or(health, Health::Failed),
            unaffected: false,
        }
    }
}

/// One workload's upgrade.
pub struct Upgrade<'a> {
    pub slots: &'a [Slot],
    pub target: Target<'a>,
    /// How many nodes may be without an available pod.
    pub budget: usize,
    pub rollout: Option<&'a Rollout<'a>>,
}

pub struct Choice {
    /// The nodes to act on now, each with the revision that it is to run.
    pub moves: BTreeMap<String, String>,
    /// Present under a policy.
    pub progress: Option<Progress>,
    /// Why a node that is outdated does not move, if one does not.
    pub hindrance: Option<(&'static str, String)>,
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
    /// write of its progress to `plan`, so add the moves afterwards.
    pub fn choose(&self, mut may_start: impl FnMut(&Slot) -> bool, plan: &mut Plan) -> Choice {
        let mut spent = self.spent();
        let mut lacked_budget = false;
        let mut admit = |slot: &'a Slot| {
            // Only a rollback moves a node off the target, and the harm that it undoes must not hold it up.
            let undoing = slot.revision.as_deref() == Some(self.target.revision);
            let fits = spent.used_beside(slot, undoing).is_none_or(|used| used < self.budget);
            lacked_budget |= slot.node.is_ready() && !fits;
            let admitted = slot.node.is_ready() && fits && may_start(slot);
            if admitted && slot.service != Service::Down {
                spent.unproven.retain(|name| *name != slot.name());
                spent.down.push(slot.name());
            }
            admitted
        };

        let mut choice = Choice { moves: BTreeMap::new(), progress: None, hindrance: None };
        if let Some(rollout) = self.rollout {
            let by_name: BTreeMap<_, _> = self.slots.iter().map(|slot| (slot.name(), slot)).collect();
            let units: Vec<_> = self.slots.iter().map(Slot::unit).collect();
            let admit = |unit: &Unit<'_>| by_name.get(unit.name).is_some_and(|slot| admit(slot));
            let decision = rollout.decide(&self.target, &units, admit, plan);
            choice.moves = decision.moves;
            // Kubernetes, or the manifest that is already on the node, fills an empty slot.
            choice.moves.retain(|name, _| by_name.get(name.as_str()).is_some_and(|slot| slot.revision.is_some()));
            choice.hindrance = (!decision.progress.is_complete()).then_some(("RolloutPolicy", decision.status.message));
            choice.progress = Some(decision.progress);
        } else {
            let mut outdated: Vec<_> = self.outdated().collect();
            outdated.sort_by_key(|slot| slot.service);
            let admitted = outdated.into_iter().filter(|slot| admit(slot));
            choice.moves = admitted.map(|slot| (slot.name().to_owned(), self.target.revision.to_owned())).collect();
        }
        if choice.hindrance.is_none() || lacked_budget {
            choice.hindrance = self.hindrance(lacked_budget.then_some(&spent));
            choice.hindrance.iter().for_each(|(_, message)| plan.wait(message));
        }
        choice
    }

    fn outdated(&self) -> impl Iterator<Item = &'a Slot> {
        self.slots.iter().filter(|slot| self.is_outdated(slot))
    }

    fn is_outdated(&self, slot: &Slot) -> bool {
        slot.revision.as_ref().is_some_and(|running| running != self.target.revision)
    }

    fn spent(&self) -> Spent<'a> {
        let is_on_trial = |slot: &Slot| {
            self.rollout.is_some_and(|rollout| {
                let mut revisions = rollout.progress().into_iter().flat_map(Progress::needed_revisions);
                revisions.any(|revision| rollout.is_trying(slot.name(), revision))
            })
        };
        let mut spent = Spent::default();
        for slot in self.slots {
            match (slot.node.is_ready(), slot.service) {
                (true, Service::Unproven) if self.is_outdated(slot) => spent.unproven.push(slot.name()),
                (true, Service::Down | Service::Unproven) => spent.down.push(slot.name()),
                (false, _) if slot.under_way || is_on_trial(slot) => spent.silent.push(slot.name()),
                _ => {}
            }
        }
        spent
    }

    fn hindrance(&self, exhausted: Option<&Spent<'_>>) -> Option<(&'static str, String)> {
        if let Some(Spent { down, unproven, silent }) = exhausted {
            let holders = some_of(silent.iter().chain(down).chain(unproven).copied())?;
            return Some(("BudgetUsed", format!("the budget of {} is used by {holders}", self.budget)));
        }
        let offline = some_of(self.outdated().filter(|slot| !slot.node.is_ready()).map(Slot::name))?;
        Some(("NodesOffline", format!("offline, and upgraded on return: {offline}")))
    }
}

impl Spent<'_> {
    /// How much of the budget stands in the way of `slot`; `None` if it needs none.
    fn used_beside(&self, slot: &Slot, undoing: bool) -> Option<usize> {
        let certain = self.down.len() + if undoing { 0 } else { self.silent.len() };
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
