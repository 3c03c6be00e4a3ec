//! Abort, undo and pins: the verbs that say what a site runs.

use serde_json::Value;
use yurt_api::json::text;

use super::{RolloutRule, RuleChecker, status::says_failed};
use crate::fleet::{ObservedSite, PodContent, SimulatedFleet, SiteWrite, WorkloadKind};

pub(super) fn says_recalled(rollout: &Value) -> bool {
    matches!(text(&rollout["reason"]), "Aborted" | "Undone")
}

/// Whether the workload's own budget lets the site go back now. An offline pool is written to, and a node is not.
pub(super) fn can_go_back(fleet: &SimulatedFleet, sites: &[ObservedSite], site: &ObservedSite) -> bool {
    let has_room = || site.online && sites.iter().all(|it| it.name == site.name || it.available_image().is_some());
    fleet.workload != WorkloadKind::DaemonSet && (!fleet.workload.is_per_node() || has_room())
}

impl RuleChecker {
    /// Calls back all that the spec asks for and that is not known to be good.
    pub(super) fn note_recall(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], is_undo: bool) {
        let is_good_somewhere = |content| self.history.sites.values().any(|it| it.good.as_ref() == Some(content));
        let mut recalled = Vec::new();
        for (site, desired) in sites.iter().filter_map(|site| Some((site, site.desired.as_ref()?))) {
            let has_other_good = self.history.sites.get(&site.name).is_some_and(|it| it.good.is_some());
            let is_new_image = !self.is_good_at(&site.name, &desired.image)
                && (!self.last_good.is_empty() || desired.image != self.history.first_install);
            let is_for_the_site = site.live.is_some() || !fleet.workload.is_per_node();
            if is_for_the_site && (is_new_image || (has_other_good && !is_good_somewhere(desired))) {
                recalled.push(desired.clone());
            }
        }
        self.recalled.extend(recalled);
        self.actions.consents.is_urgent = false;
        for history in self.history.sites.values_mut() {
            history.has_a_way_back = is_undo || history.has_a_way_back || history.good.is_some();
        }
    }

    /// An undo makes an earlier good revision the last good one.
    pub(super) fn note_undo(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], named: &str) {
        let rollout = fleet.rollout();
        let revision = text(&rollout["lastGoodRevision"]);
        let is_meant = if named.is_empty() { self.rollout["lastGoodRevision"] != revision } else { named == revision };
        if !is_meant || !self.good_revisions.contains(revision) || fleet.workload == WorkloadKind::DaemonSet {
            self.note_violation(RolloutRule::LastGood, format!("an undo to {named:?} went to {revision:?}"));
        }
        self.last_good = self.releases.get(revision).cloned().unwrap_or_default();
        self.undone_to.extend(self.last_good.iter().cloned());
        self.good_beside_failure.clear();
        self.failed.retain(|content, _| !self.last_good.contains(&content.image));
        self.recalled.retain(|content| !self.last_good.contains(&content.image));
        self.history.forget_trials();
        for history in self.history.sites.values_mut() {
            (history.good, history.may_be_ahead) = (None, true);
            history.rested_on.clear();
            history.older_good.clear();
        }
        self.needs_new_id = true;
        self.note_recall(fleet, sites, true);
    }

    /// What was called back is reported as that, and leaves every site at once, past any pause, window or freeze.
    pub(super) fn check_recall(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], rollout: &Value) {
        let is_recalled = |content: &Option<PodContent>| content.as_ref().is_some_and(|it| self.recalled.contains(it));
        let is_free = |site: &&ObservedSite| self.actions.pin_of(site.pool()).is_none();
        let held = || sites.iter().filter(is_free).filter(|site| is_recalled(&site.desired) && site.live.is_some());
        let stays = |site: &&ObservedSite| {
            let history = self.history.sites.get(&site.name);
            history.is_some_and(|it| it.has_a_way_back && it.can_be_returned())
                && site.live == site.desired
                && can_go_back(fleet, sites, site)
        };
        let objection = match (held().next(), held().find(stays)) {
            (_, Some(site)) => format!("{} stays on {:?}, which was called back", site.name, site.live),
            (Some(site), _) if !says_recalled(rollout) && !says_failed(rollout) => {
                format!("{} is to get what was called back", site.name)
            }
            _ if says_recalled(rollout) && !self.was_ever_recalled() => "nobody has called it back".into(),
            _ => return,
        };
        self.note_violation(RolloutRule::Recall, format!("{objection}: {rollout}"));
    }

    /// A pinned site gets nothing but the good revision that its pin names, or a workload if it has none.
    pub(super) fn check_pinned_write(&mut self, write: &SiteWrite, revision: &str) {
        let name = write.site();
        let is_named = |image: &String| {
            self.releases.get(revision).is_some_and(|images| images.contains(image))
                && (self.good_revisions.contains(revision) || self.is_good_at(name, image))
        };
        let is_allowed = match write {
            SiteWrite::Update { content, .. } => is_named(&content.image),
            SiteWrite::Create { content, .. } => {
                is_named(&content.image)
                    || self.is_good_at(name, &content.image)
                    || content.image == self.history.first_install
            }
            SiteWrite::DeletePod { was_ready, .. } => !was_ready,
            SiteWrite::Remove { .. } => false,
        };
        if !is_allowed {
            self.note_violation(RolloutRule::Pin, format!("{name} is pinned to {revision:?}, and got {write:?}"));
        }
        if let (SiteWrite::Update { .. }, Some(history)) = (write, self.history.sites.get_mut(name)) {
            history.good = None;
            self.reached.insert("pin --to".into());
        }
    }

    /// A site goes at once to the revision that its pin names, if the manager says that it runs that.
    pub(super) fn check_pins(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite]) {
        let is_astray = |site: &&ObservedSite| {
            let pin =
                self.actions.pin_of(site.pool()).filter(|it| fleet.message_of(&it.name).contains("runs revision"));
            let wanted = pin.and_then(|pin| self.releases.get(&pin.revision));
            wanted.zip(site.live.as_ref()).is_some_and(|(images, live)| !images.contains(&live.image))
                && site.desired.is_some()
                && self.history.sites.get(&site.name).is_some_and(|it| !it.is_edited_by_hand)
                && can_go_back(fleet, sites, site)
        };
        if let Some(site) = sites.iter().find(is_astray) {
            self.note_violation(RolloutRule::Pin, format!("{} has {:?}, not what its pin names", site.name, site.live));
        }
    }
}
