//! AdvancedRollingUpdate: sends workers to outdated nodes, one batch at a time.

use std::collections::BTreeMap;

use yurt_api::{Object, json, kind::POD, yurtstaticset::Budget};
use yurt_kubernetes::cached::{
    node::Node,
    pod::{Phase, Pod},
};
use yurt_node_upgrade::{Choice, Service, Slot, Upgrade};
use yurt_rollout::{Content, Layout, Rollout};
use yurt_runtime::{Change, FetchPending, Plan, View};

use crate::{
    fleet::{Fleet, Member, hash_of},
    revision::{Revisions, UNKNOWN},
};

const MAX_CAUSE: usize = 300;

/// A worker that failed to install the wanted manifest. No other is started until it is gone.
pub(crate) struct Halt<'f> {
    pub(crate) node: &'f str,
    pub(crate) worker: &'f Object<Pod>,
    pub(crate) cause: String,
}

impl<'f> Halt<'f> {
    pub(crate) fn find(fleet: &'f Fleet, hash: &str, view: &View<'_>) -> Result<Option<Self>, FetchPending> {
        let failed = fleet.members.iter().find_map(|(node, member)| Some((node, member.failed_worker(hash)?)));
        let Some((node, worker)) = failed else { return Ok(None) };
        // The cache has the start of the worker's last words, and node-servant gives the cause at their end.
        let end = view.fetch(POD, &worker.meta.key)?.map(|whole| &whole["status"]["containerStatuses"][0]["state"]);
        let last_words = end.map(|end| json::text(&end["terminated"]["message"])).unwrap_or_default();
        let cause = match last_words.lines().map(str::trim).rfind(|line| !line.is_empty()).map(yurt_redact::message) {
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

pub(crate) struct Rolling<'a> {
    pub(crate) fleet: &'a Fleet,
    pub(crate) revisions: &'a Revisions,
    pub(crate) halt: Option<&'a Halt<'a>>,
    pub(crate) rollout: &'a Rollout<'a>,
    pub(crate) was_ready: bool,
}

impl Rolling<'_> {
    /// The nodes that get a worker now, each with the hash to install.
    pub(crate) fn choose(&self, budget: Budget, view: &View<'_>, plan: &mut Plan) -> Choice {
        let wanted = self.revisions.wanted.hash.as_str();
        let members = &self.fleet.members;
        let slots: Vec<_> = members.iter().filter_map(|(node, member)| self.slot(node, member, view)).collect();
        let is_working = |slot: &Slot| members[slot.name()].unfinished().next().is_some();
        let batch_is_open = slots.iter().any(|slot| slot.node.is_ready() && is_working(slot));
        let budget = budget.of(self.fleet.total());
        let mut batch = 0..budget;

        let may_start = |slot: &Slot| {
            let halted = self.halt.is_some() && slot.revision.as_deref() != Some(wanted);
            // A node that another revision's worker has disturbed is finished first, and takes no further place.
            !halted && (is_working(slot) || (!batch_is_open && batch.next().is_some()))
        };
        let upgrade = Upgrade {
            slots: &slots,
            layout: Layout::StaticPods,
            // A hash is made only for new content, so it serves as the digest.
            desired: Content { digest: wanted.into(), revision: wanted.into(), ..Content::default() },
            digest_of: &|hash| (hash != UNKNOWN).then(|| hash.into()),
            budget,
            rollout: self.rollout,
            was_ready: self.was_ready,
        };
        let mut choice = upgrade.choose(may_start, view, plan);
        choice.moves.retain(|node, hash| !members[node].has_worker_for(hash));
        choice
    }

    fn slot(&self, node: &str, member: &Member, view: &View<'_>) -> Option<Slot> {
        let (node, wanted) = (view.get::<Node>(node)?, self.revisions.wanted.hash.as_str());
        let mut at_work = member.unfinished().filter(|worker| !worker.meta.terminating).peekable();
        let under_way = at_work.peek().is_some();
        let running = member.pod.as_ref().map(|pod| self.revisions.run_by(pod));
        // After a quick revert the mirror pod may not show yet what a worker has already installed.
        let arriving = at_work.find(|worker| worker.phase == Phase::Running).and_then(|worker| hash_of(worker));
        let revision = running.map(|running| arriving.filter(|_| running == wanted).unwrap_or(running).to_owned());
        let service = match &member.pod {
            Some(pod) if member.unfinished().next().is_none() => Service::of(pod, &node),
            _ => Service::Down,
        };
        let failure = member.failed_worker(wanted).map(|worker| match self.halt {
            Some(halt) if halt.node == node.meta.name() => halt.cause.clone(),
            _ => trouble_of(worker).unwrap_or("its worker failed").to_owned(),
        });
        Some(Slot { node, revision, service, under_way, failure })
    }
}

/// The workers to delete. `needed` are the hashes that a node may still be sent to; a failure of one stays on show.
pub(crate) fn retire(fleet: &Fleet, needed: &[&str], moves: &BTreeMap<String, String>, by_policy: bool) -> Vec<Change> {
    let verdict = |worker: &Object<Pod>| {
        let is_needed = hash_of(worker).is_some_and(|hash| needed.contains(&hash));
        let is_replaced = worker.node().is_some_and(|node| moves.contains_key(node));
        match worker.phase {
            Phase::Succeeded => Some("it has finished"),
            _ if is_replaced && !worker.is_finished() => Some("a worker for another revision takes its place"),
            // The policy lets no other worker onto its node yet, so it is left to finish or to restore the old file.
            Phase::Running if by_policy => None,
            _ => (!is_needed).then_some("it installs an outdated manifest"),
        }
    };
    let living = fleet.workers().filter(|worker| !worker.meta.terminating);
    living.filter_map(|worker| Some(Change::delete(worker, verdict(worker)?))).collect()
}
