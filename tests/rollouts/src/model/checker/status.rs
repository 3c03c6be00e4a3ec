//! Whether what the manager says is true.

use serde_json::Value;
use yurt_api::json::{items, text};

use super::{
    ReleaseImages, RolloutRule, RuleChecker,
    recall::says_recalled,
    tolerance::{blamed_site, names_as_failed},
};
use crate::{
    fleet::{ObservedSite, PodContent, SimulatedFleet, StatefulSetStrategy, TICK, WorkloadKind},
    kubernetes::{count, holds, pool_of},
};

pub(super) fn says_failed(rollout: &Value) -> bool {
    matches!(text(&rollout["reason"]), "Failed" | "RollingBack")
}

impl RuleChecker {
    /// Last good only ever becomes the spec, and only on evidence.
    pub(super) fn check_last_good(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], rollout: &Value) {
        // An overrider cannot name an image for no pool.
        let has_next = fleet.workload != WorkloadKind::AppDaemon || fleet.pools.values().any(|pool| pool.next);
        let next = fleet.spec.next_image.clone().filter(|_| has_next);
        let spec: ReleaseImages = next.into_iter().chain([fleet.spec.image.clone()]).collect();
        self.releases.entry(text(&rollout["revision"]).into()).or_insert_with(|| spec.clone());

        self.good_revisions.extend(rollout["lastGoodRevision"].as_str().filter(|it| !it.is_empty()).map(Into::into));
        let said = self.releases.get(text(&rollout["lastGoodRevision"])).cloned().unwrap_or_default();
        if said == self.last_good {
            return;
        }
        // A first install has no soak, and is last good where it is seen to be available. So is what the sites run when
        // nothing else is known of them.
        if self.last_good.is_empty() && (self.is_forgetting || said.contains(&self.history.first_install)) {
            self.history.proved.extend(said.intersection(&self.history.seen_available).cloned());
            if said.is_disjoint(&self.history.proved) {
                self.note_violation(
                    RolloutRule::LastGood,
                    format!("{said:?} is called last good, and has never been available"),
                );
            }
            self.last_good = said;
            return;
        }
        if said != spec {
            self.note_violation(RolloutRule::LastGood, format!("last good went from {:?} to {said:?}", self.last_good));
        }
        let takes_part =
            |site: &&ObservedSite| site.online && !names_as_failed(rollout, site.pool()) && !fleet.awaits_image(site);
        let is_given_out = |image: &str| sites.iter().filter(takes_part).any(|site| site.desires(image));
        let mut new_images = said.difference(&self.last_good);
        if let Some(image) = new_images.find(|image| is_given_out(image) && !self.history.proved.contains(*image)) {
            self.note_violation(
                RolloutRule::LastGood,
                format!("{image} is called last good, and nothing has proved it"),
            );
        }
        let before = std::mem::replace(&mut self.last_good, said);
        for (name, history) in &mut self.history.sites {
            history.good.take_if(|good| !self.last_good.contains(&good.image));
            history.trial.take_if(|trial| trial.failed_in.is_none());
            let is_pinned = sites.iter().all(|site| site.name != *name);
            // Its own last good stays while it lacks the images, or no other site has run just what it is to get.
            let is_unproved = |site: &ObservedSite| !sites.iter().any(|it| it.online && it.live == site.desired);
            let has_missed_it = sites.iter().filter(|site| site.name == *name).any(|site| {
                (self.setup.pulls_ahead && site.live != site.desired) || (!site.online && is_unproved(site))
            });
            if is_pinned || has_missed_it || names_as_failed(rollout, pool_of(name)) {
                history.older_good.extend(before.iter().chain(&self.good_beside_failure).cloned());
            }
        }
        self.good_beside_failure.clear();
    }

    /// Some site has missed its deadline or failed a check, on an image that is still asked for or run.
    pub(super) fn has_cause_to_fail(&self, fleet: &SimulatedFleet, sites: &[ObservedSite]) -> bool {
        self.history.may_have_failed.iter().any(|(_, PodContent { image, .. })| {
            *image == fleet.spec.image
                || fleet.spec.next_image.as_ref() == Some(image)
                || sites.iter().any(|site| site.has(image))
        })
    }

    /// A failure needs a cause that the manager saw, and a rollback is over only when the failed pods are gone.
    pub(super) fn check_failure(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], rollout: &Value) {
        if !says_failed(rollout) && !says_recalled(rollout) {
            return;
        }
        if says_failed(rollout) && !self.has_cause_to_fail(fleet, sites) {
            let what = "it is said to have failed, and no site was seen to miss the deadline or fail a check";
            self.note_violation(RolloutRule::LastGood, format!("{what}: {rollout}"));
        }
        let is_desired = |content: &PodContent| sites.iter().any(|site| site.desired.as_ref() == Some(content));
        let suspects = || self.history.may_have_failed.iter().filter(|(_, content)| is_desired(content));
        // What fails at a latecomer is last good, and is not held against it.
        if let Some((_, content @ PodContent { image, .. })) = suspects().next()
            && suspects().all(|(_, other)| other == content)
            && suspects().any(|(site, _)| blamed_site(rollout) == Some(site))
            && self.history.tried.contains(image)
            && (!self.last_good.contains(image)
                || !self.history.seen_available.contains(image) && *image != self.history.first_install)
        {
            self.failed.entry(content.clone()).or_insert_with(|| suspects().map(|(site, _)| site.clone()).collect());
        }

        for site in sites.iter().filter(|site| site.live == site.desired) {
            let is_unrelated =
                |image: &&str| self.failed.keys().chain(&self.recalled).all(|failed| failed.image != *image);
            let Some(image) = site.available_image().filter(is_unrelated) else { continue };
            self.good_beside_failure.insert(image.into());
            if let Some(history) = self.history.sites.get_mut(&site.name) {
                history.good.take_if(|good| Some(&*good) != site.live.as_ref());
            }
        }

        if rollout["state"] == "RolledBack" {
            let was_returned = |site: &ObservedSite| {
                let history = self.history.sites.get(&site.name);
                history.is_some_and(|it| it.good.is_some() && it.good == site.live && !it.is_edited_by_hand)
            };
            let runs_failed = |site: &ObservedSite| {
                let recalled = self.recalled.iter().filter(|it| !site.has(&it.image) && site.desires(&it.image));
                self.failed.keys().chain(recalled).any(|failed| site.pod_images.contains(&failed.image))
            };
            if let Some(site) =
                sites.iter().find(|site| site.online && site.replicas > 0 && was_returned(site) && runs_failed(site))
            {
                let kind = fleet.workload;
                let what = format!("{kind:?} is said to be rolled back, and {} runs {:?}", site.name, site.pod_images);
                self.note_violation(RolloutRule::GoingBack, what);
            }
        }
    }

    pub(super) fn check_status(
        &mut self,
        fleet: &SimulatedFleet,
        sites: &[ObservedSite],
        pinned: &[ObservedSite],
        rollout: &Value,
    ) {
        let lies = [
            self.lie_about_progress(fleet, sites, rollout),
            self.lie_of_policy(fleet, rollout),
            lie_in_counts(sites, pinned, rollout),
        ];
        let conditions = (fleet.workload != WorkloadKind::DaemonSet).then(|| lie_in_conditions(fleet, sites, rollout));
        for lie in lies.into_iter().chain(conditions).flatten() {
            self.note_violation(RolloutRule::Status, format!("{lie}: {rollout}"));
        }
    }

    fn lie_about_progress(&self, fleet: &SimulatedFleet, sites: &[ObservedSite], rollout: &Value) -> Option<String> {
        let pools_where = |test: &dyn Fn(&ObservedSite) -> bool| {
            sites.chunk_by(|a, b| a.pool() == b.pool()).filter(|pool| pool.iter().any(test)).count()
        };
        let up_to_date = pools_where(&|site| site.live.is_some() && site.live == site.desired);
        if count(&rollout["updated"]) > Some(up_to_date) {
            return Some(format!("only {up_to_date} pools have what the spec asks for"));
        }
        let is_stuck = |site: &&ObservedSite| {
            let history = self.history.sites.get(&site.name);
            let was_sent = history.is_some_and(|it| it.is_updating && it.given == site.live && !it.is_edited_by_hand);
            // A lost record or a retry starts the deadline again.
            let is_late = history
                .is_some_and(|it| it.unavailable_for.min(self.undisturbed) > self.setup.deadline_in(it.wave) + TICK);
            let is_broken = |it: &PodContent| {
                !fleet.kubernetes.kubelets.can_run(&site.name, &it.image)
                    && it.strategy == StatefulSetStrategy::RollingUpdate
            };
            // After a lost record, a daemon pod looks like one that was recreated early, and is timed only in its wave.
            let is_timed = fleet.workload != WorkloadKind::DaemonSet
                || history.is_some_and(|it| it.wave == 0 || it.trial.is_some());
            was_sent
                && is_timed
                && is_late
                && site.online
                && site.replicas > 0
                && site.live == site.desired
                && site.live.iter().any(is_broken)
        };
        let has_given_up = matches!(text(&rollout["state"]), "Halted" | "RolledBack" | "Blocked");
        let stuck = sites.iter().find(is_stuck).filter(|_| !has_given_up)?;
        Some(format!("{} is past its deadline", stuck.name))
    }

    fn lie_of_policy(&self, fleet: &SimulatedFleet, rollout: &Value) -> Option<String> {
        let is_unwell = matches!(text(&rollout["state"]), "Blocked" | "Halted" | "RolledBack");
        let is_healthy = holds(fleet.policy(), "Healthy");
        (!self.holds.policy_missing && is_healthy == is_unwell).then(|| format!("the policy's Healthy is {is_healthy}"))
    }
}

/// Each pool is in exactly one count.
fn lie_in_counts(free: &[ObservedSite], pinned: &[ObservedSite], rollout: &Value) -> Option<String> {
    let [free, pinned] = [free, pinned].map(|sites| {
        let pools = sites.chunk_by(|a, b| a.pool() == b.pool());
        pools.filter(|pool| pool[0].desired.is_some() || pool[0].live.is_some()).count()
    });
    let counts = ["updated", "updating", "waiting", "offline", "failed", "drifted"];
    let sum: usize = counts.into_iter().filter_map(|name| count(&rollout[name])).sum();
    let is_true = (sum, count(&rollout["pinned"])) == (free, Some(pinned))
        && count(&rollout["failed"]) == Some(items(&rollout["failedPools"]).len());
    (!is_true).then(|| format!("the counts do not add up to {free} pools and {pinned} that are pinned"))
}

fn lie_in_conditions(fleet: &SimulatedFleet, sites: &[ObservedSite], rollout: &Value) -> Option<String> {
    let (object, readiness) = (fleet.object(), fleet.readiness());
    let is_left_out = |site: &ObservedSite| {
        (names_as_failed(rollout, site.pool()) || fleet.awaits_image(site))
            && text(&rollout["message"]).contains("Left out")
    };
    let online = || sites.iter().filter(|site| site.online && site.desired.is_some() && !is_left_out(site));
    let runs_the_spec = |site: &ObservedSite| {
        site.live == site.desired && (site.replicas == 0 || site.pod_images.iter().all(|image| site.desires(image)))
    };
    let behind = online().find(|site| !runs_the_spec(site)).map(|site| &site.name);
    if let Some(name) = behind.filter(|_| holds(object, "AppReady")) {
        return Some(format!("AppReady is True, and {name} does not run the spec"));
    }
    if object["status"]["observedGeneration"] != object["metadata"]["generation"] {
        return Some("observedGeneration is behind".into());
    }
    let expected = match (text(&rollout["state"]), text(&rollout["reason"])) {
        // A missing policy is no failure while there is nothing for it to do.
        (_, "PolicyMissing") => &["Ready", "Reconciling", "Stalled"][..],
        ("Halted" | "RolledBack" | "Blocked", _) => &["Stalled"],
        (_, "Soaking" | "AwaitingApproval" | "Checking" | "NoData" | "Pulling") => &["Reconciling"],
        // These may hold only sites that are offline.
        (_, "Paused" | "OutsideWindow" | "Frozen") => &["Ready", "Reconciling"],
        _ => &["Ready", "Reconciling", "Stalled"],
    };
    if !expected.contains(&readiness.as_str()) {
        return Some(format!("the conditions that hold are {readiness:?}, not one of {expected:?}"));
    }
    if object["status"]["rollout"] != *rollout {
        return Some(format!("status.rollout is {}", object["status"]["rollout"]));
    }
    if readiness != "Ready" {
        return None;
    }
    let has_evidence = sites.iter().any(|site| site.live == site.desired && site.rolled_out && site.replicas > 0);
    match behind {
        Some(name) => Some(format!("it is Ready, and {name} does not run the spec")),
        None => (!has_evidence && online().next().is_some()).then(|| "it is Ready, and no site is available".into()),
    }
}
