//! Whether each write to a site was justified, and whether one that may not wait is missing.

use serde_json::Value;

use super::{
    ReleaseImages, RolloutRule, RuleChecker, recall::says_recalled, status::says_failed, tolerance::names_as_failed,
};
use crate::{
    fleet::{ObservedSite, PodContent, SimulatedFleet, SiteWrite, StatefulSetStrategy, WorkloadKind},
    kubernetes::pool_of,
    model::{STORES, wave_of},
};

impl RuleChecker {
    pub(super) fn check_write(
        &mut self,
        fleet: &SimulatedFleet,
        sites: &[ObservedSite],
        write: &SiteWrite,
        good_before: &ReleaseImages,
        rollout: &Value,
    ) {
        let (name, content, is_new) = match write {
            SiteWrite::Create { site, content } => (site, content, true),
            SiteWrite::Update { site, content } => (site, content, false),
            SiteWrite::DeletePod { site, was_ready: true } => {
                return self.note_violation(RolloutRule::GoingBack, format!("a ready pod of {site} was deleted"));
            }
            SiteWrite::DeletePod { .. } | SiteWrite::Remove { .. } => return,
        };
        let site = sites.iter().find(|site| site.name == *name).expect("only a site that exists is written to");
        let image = &content.image;
        // A new pool whose own content is in doubt starts with the last good content of one that is to get the same.
        let is_good_at_its_like =
            || sites.iter().any(|other| other.desired == site.desired && self.is_good_at(&other.name, image));
        let is_last_good =
            good_before.contains(image) || self.is_good_at(name, image) || (is_new && is_good_at_its_like());
        // With no last good, a new site can only be given what the others started with.
        let is_first_install = is_new && self.last_good.is_empty() && *image == self.history.first_install;
        let keeps_its_image = self.history.sites.get(name).and_then(|it| it.given.as_ref()).map(|it| &it.image)
            == Some(image)
            && !fleet.workload.is_per_node();

        if is_first_install {
            return;
        }
        if self.has_failed(sites, content) {
            self.note_violation(RolloutRule::GoingBack, format!("{name} was given {image}, which has failed"));
        }
        // What is new to one site may be what another goes back to.
        let is_its_own = self.history.sites.get(name).is_some_and(|it| it.rested_on.contains(content));
        if self.recalled.contains(content)
            && !(is_last_good && (is_its_own || (is_new && self.history.proved.contains(image))))
        {
            self.note_violation(RolloutRule::Recall, format!("{name} was given {content:?}, which was called back"));
        }
        let history = self.history.sites.get(name);
        let trial = history.and_then(|it| it.trial.as_ref());
        let leaves_the_spec = history.is_some_and(|it| it.given == site.desired) && !site.desires(image);
        if trial.is_some_and(|it| it.failed_in.is_some() && it.content == *content) {
            self.note_violation(RolloutRule::Tolerance, format!("{name} was given {image}, which has failed there"));
        }
        if leaves_the_spec
            && !self.was_ever_recalled()
            && !(self.setup.rolls_back && self.has_cause_to_fail(fleet, sites))
        {
            self.note_violation(RolloutRule::GoingBack, format!("{name} was sent back to {image} for no cause"));
        }
        if self.is_forgetting && !is_new && !site.desires(image) {
            self.note_violation(
                RolloutRule::LastGood,
                format!("{name} was sent to {image} only because the manager forgot something"),
            );
        }
        if !site.desires(image) {
            self.check_fallback(name, image, is_last_good, is_new);
        } else if is_new && is_last_good {
            if self.history.tried.contains(image) && !self.history.proved.contains(image) && self.is_being_tested(image)
            {
                self.note_violation(
                    RolloutRule::Evidence,
                    format!("the new site {name} was given {image}, which is still being tested"),
                );
            }
        } else if !(keeps_its_image || is_last_good && self.history.proved.contains(image)) {
            self.check_evidence(fleet, sites, site, image);
        }
        if is_new {
            return;
        }
        // Only a person's call goes past a pause.
        let had = self.history.sites.get(name).and_then(|it| it.live.as_ref());
        if !(is_last_good && (says_recalled(rollout) || had.is_some_and(|had| self.recalled.contains(had)))) {
            self.check_holds(fleet, sites, site, content, is_last_good);
        }
        self.check_gates(fleet, site, content, is_last_good);
        if let Some(history) = self.history.sites.get_mut(name).filter(|_| !is_last_good && !keeps_its_image) {
            history.begin_trial(fleet, name, content);
        }
    }

    /// Whether the site may be leaving a change for its last good content.
    fn may_be_going_back(&self, site: &ObservedSite, is_last_good: bool) -> bool {
        is_last_good && self.history.sites.get(&site.name).is_none_or(|it| it.may_be_ahead || it.is_edited_by_hand)
    }

    fn check_gates(&mut self, fleet: &SimulatedFleet, site: &ObservedSite, content: &PodContent, is_last_good: bool) {
        let (name, image, consents) = (&site.name, &content.image, &self.actions.consents);
        let history = self.history.sites.get(name);
        let is_change =
            !is_last_good || history.is_some_and(|it| !it.may_be_ahead && it.good.is_some() && !it.is_edited_by_hand);
        let is_approved = !self.setup.needs_approval || consents.is_urgent || consents.approved.contains(&STORES);
        let has_image = history.is_some_and(|it| it.live.iter().any(|live| live.image == *image));
        let needs_pull = self.setup.pulls_ahead && !has_image && site.replicas > 0 && site.desires(image);
        if is_change && !is_approved && wave_of(fleet, site.pool()) == STORES {
            self.note_violation(RolloutRule::Gate, format!("{name} was given {content:?} without an approval"));
        } else if needs_pull && !self.may_be_going_back(site, is_last_good) && !fleet.has_pulled(site, image) {
            self.note_violation(RolloutRule::Gate, format!("{name} was given {image} before it had pulled that"));
        }
    }

    /// It is what failed, or has the image of a failure about which nothing has been done.
    fn has_failed(&self, sites: &[ObservedSite], content: &PodContent) -> bool {
        self.failed.iter().any(|(failed, places)| {
            let still_desires =
                |name: &String| sites.iter().any(|it| it.name == *name && it.desired.as_ref() == Some(failed));
            failed == content || (failed.image == content.image && places.iter().all(still_desires))
        })
    }

    /// Some site was updated to the image, and still has it.
    fn is_being_tested(&self, image: &str) -> bool {
        let free = self.history.sites.iter().filter(|(name, _)| self.actions.pin_of(pool_of(name)).is_none());
        let updated = free.map(|(_, site)| site).filter(|site| site.first_image.is_none());
        updated.filter_map(|site| site.given.as_ref()).any(|given| given.image == image)
    }

    /// An image that the spec does not ask for there can only be last good. A new pool gets that revision's tweak for
    /// its labels, which no site may have run.
    fn check_fallback(&mut self, name: &str, image: &str, is_last_good: bool, is_new: bool) {
        if !is_last_good {
            let what = format!("{name} was given {image}, which is neither desired nor last good");
            self.note_violation(RolloutRule::GoingBack, format!("{what} ({:?})", self.last_good));
        } else if !is_new && !self.history.seen_available.contains(image) && !self.undone_to.contains(image) {
            self.note_violation(
                RolloutRule::LastGood,
                format!("{name} was set back to {image}, which has never been available"),
            );
        }
    }

    fn check_evidence(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], site: &ObservedSite, image: &str) {
        let (name, wave, history) = (&site.name, wave_of(fleet, site.pool()), &self.history);
        let was_skipped = |name: &str| {
            history
                .sites
                .get(name)
                .is_some_and(|it| it.skipped_for.as_deref() == Some(image) || it.older_good.contains(image))
        };
        let due = history.due.get(image).into_iter().flatten();
        let waves_due = due.filter(|(name, _)| !was_skipped(name)).map(|(_, wave)| *wave);
        let skipped =
            waves_due.filter(|due| *due < wave).find(|due| !history.proved_in.contains(&(*due, image.into())));
        if let Some(skipped) = skipped {
            return self.note_violation(
                RolloutRule::Evidence,
                format!("{name} was given {image} before wave {skipped} proved it"),
            );
        }
        if wave == 0 || history.proved.contains(image) {
            return;
        }

        // With no canary to try it, one pool goes first.
        let was_updated_to_it = |other: &&ObservedSite| {
            let given = history.sites.get(&other.name).filter(|it| it.first_image.is_none() && !it.may_prove_nothing());
            // A promotion ends the wait for a site whose pods Kubernetes does not replace.
            let consents = &self.actions.consents;
            let is_hurried = consents.is_urgent || consents.promoted.contains(&wave_of(fleet, other.pool()));
            given.and_then(|it| it.given.as_ref()).is_some_and(|given| {
                given.image == image
                    && (!is_hurried || (given.strategy == StatefulSetStrategy::RollingUpdate && other.has(image)))
            })
        };
        let is_canary = |other: &&ObservedSite| wave_of(fleet, other.pool()) == 0;
        let desiring = || sites.iter().filter(|other| other.desires(image) && other.pool() != site.pool());
        let started_with_it = |other: &ObservedSite| {
            history.sites.get(&other.name).is_none_or(|it| it.came_late || it.first_image.as_deref() == Some(image))
        };
        let objection = if !fleet.pools.keys().any(|pool| wave_of(fleet, pool) == 0) {
            Some("no pool is in the first wave".into())
        } else if let Some(canary) =
            desiring().filter(is_canary).find(|it| !started_with_it(it) && !was_skipped(&it.name))
        {
            Some(format!("{} could try it", canary.name))
        } else {
            desiring()
                .filter(|other| !is_canary(other) && !names_as_failed(&fleet.rollout(), other.pool()))
                .find(was_updated_to_it)
                .map(|first| format!("{} is still trying it", first.name))
        };
        if let Some(objection) = objection {
            self.note_violation(
                RolloutRule::Evidence,
                format!("{name} was given {image}, which nothing has proved, and {objection}"),
            );
        }
    }

    fn check_holds(
        &mut self,
        fleet: &SimulatedFleet,
        sites: &[ObservedSite],
        site: &ObservedSite,
        content: &PodContent,
        is_last_good: bool,
    ) {
        let history = |site: &ObservedSite| self.history.sites.get(&site.name);
        let is_urgent = self.actions.consents.is_urgent;
        let takes_the_budget = |other: &&ObservedSite| {
            let is_updating =
                history(other).is_some_and(|it| it.is_updating && it.given == other.live && !it.is_edited_by_hand);
            // One that is going back takes none, and one that cannot roll has no end to wait for.
            let is_trying = other.live == other.desired && other.has(&content.image) && !is_last_good;
            let can_roll = other.replicas > 0 && content.strategy == StatefulSetStrategy::RollingUpdate;
            let is_beside = other.pool() != site.pool() && [other, site].map(|it| wave_of(fleet, it.pool())) == [1; 2];
            is_updating && is_trying && can_roll && is_beside && other.online
        };
        let hold = match () {
            () if self.is_paused() => "it is paused".into(),
            () if self.may_be_going_back(site, is_last_good) => return,
            () if self.holds.policy_missing => "its policy is missing".into(),
            () if self.holds.window_closed && !is_urgent => "the window is closed".into(),
            () if fleet.is_frozen() && !is_urgent => "a freeze is in force".into(),
            () if !site.online => "it is offline".into(),
            () => match sites.iter().find(takes_the_budget) {
                Some(other) => format!("{} has the wave's budget", other.name),
                None => return,
            },
        };
        self.note_violation(RolloutRule::Change, format!("{} was given {content:?}, although {hold}", site.name));
    }

    /// Taking a workload out of a pool that still exists.
    pub(super) fn check_removals(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], writes: &[SiteWrite]) {
        let is_removed = |site: &&ObservedSite| writes.contains(&SiteWrite::Remove { site: site.name.clone() });
        let Some(removed) = sites.iter().find(is_removed) else { return };
        let due = sites.iter().filter(|site| site.desired.is_none() && (site.live.is_some() || is_removed(site)));
        let is_approved = |site: &ObservedSite| self.actions.approved_removals.contains(&site.name);
        let due = due.filter(|site| !is_approved(site));
        // A tenth of so few workloads is less than the minimum of one.
        let objection = match due.count() {
            _ if removed.desired.is_some() => "it is selected",
            _ if self.holds.policy_missing => "its policy is missing",
            _ if self.is_paused() => "it is paused",
            _ if self.holds.window_closed => "the window is closed",
            _ if fleet.is_frozen() => "a freeze is in force",
            2.. if !sites.iter().filter(is_removed).all(is_approved) => "too many removals are due",
            _ => return,
        };
        let kind = fleet.workload;
        self.note_violation(RolloutRule::Change, format!("{} lost its {kind:?}, although {objection}", removed.name));
    }

    /// Replicas and going back wait for nothing, and a new pool waits only for a last good to exist.
    pub(super) fn check_nothing_is_overdue(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], rollout: &Value) {
        let per_node = fleet.workload.is_per_node();

        let is_safe = |image: &String| self.history.proved.contains(image) || !self.history.tried.contains(image);
        let has_last_good = !self.last_good.is_empty() && self.last_good.iter().all(is_safe) && self.failed.is_empty();
        let has_last_good = has_last_good && !says_recalled(rollout) && !says_failed(rollout);

        let pinned = self.actions.pinned_pools();
        for site in sites.iter().filter(|site| site.desired.is_some() && !pinned.contains(&site.pool())) {
            let (name, replicas) = (&site.name, fleet.desired_replicas(site.pool()));
            if site.live.is_none() {
                // What the last good revision gives such a pool may be a change that has yet to pass.
                let is_tainted = fleet.workload == WorkloadKind::AppDaemon && site.desired.iter().any(|it| it.tolerant);
                let is_tweaked = fleet.pools[site.pool()].next || is_tainted;
                if has_last_good && !per_node && !is_tweaked {
                    self.note_violation(RolloutRule::Change, format!("the new pool {name} was not given last good"));
                }
                continue;
            }
            if !per_node && replicas != Some(site.replicas) {
                self.note_violation(
                    RolloutRule::Change,
                    format!("{name} has {} replicas, not {replicas:?}", site.replicas),
                );
            }
            let Some(history) = self.history.sites.get(name) else { continue };
            let is_withdrawn = history.good == site.desired && site.live != site.desired && history.can_be_returned();
            // Nodes go back within the workload's own budget.
            let has_room = !per_node || sites.iter().all(|it| it.name == *name || it.available_image().is_some());
            if is_withdrawn && site.online && has_room && !self.is_paused() && !self.holds.policy_missing {
                self.note_violation(
                    RolloutRule::GoingBack,
                    format!("{name} stays on {:?}, which was withdrawn", site.live),
                );
            }
        }
    }
}
