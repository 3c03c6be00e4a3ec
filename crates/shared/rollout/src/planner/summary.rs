//! The status of a rollout: its state, and how many sites are where.

use yurt_api::{
    Reason,
    condition::Readiness,
    names,
    rolloutpolicy::{RolloutState, SiteState, WorkloadStatus},
};

use super::{NamedPolicy, RolloutPlanner, recall::pools_among, site::PlannedSite};
use crate::WorkloadLayout;

const MAX_NAMED: usize = 20;

fn count(number: usize) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

impl RolloutPlanner<'_> {
    pub(super) fn summarize(&self) -> (WorkloadStatus, Reason, Readiness) {
        let (state, reason, mut message) = self.state_and_cause();
        match self.left_out().filter(|_| !self.is_halted()) {
            Some(others) if state == RolloutState::Complete => {
                message = format!("every other pool that is online runs this revision{others}");
            }
            left_out => message.extend(left_out),
        }
        if let Some((.., approval)) = self.awaiting_approval().filter(|_| self.is_halted()) {
            message = format!("{message}. For the sites that are not held, {approval}");
        }
        let failed = pools_among(&self.sites, |site| self.cause_of_failure(site).is_some());
        let pinned_leaving = self.leaving.iter().filter(|pool| pool.pin.is_some()).count();
        // An abort or undo is no wave's doing.
        let failed_wave = || self.holding_failure().filter(|it| it.recall.is_none()).map(|it| it.wave.clone());
        let wave = self.current_wave.map(|(wave, _)| self.policy.waves[wave].name.clone()).or_else(failed_wave);
        let mut status = WorkloadStatus {
            revision: self.workload.revision.into(),
            last_good_revision: self.progress.checkpoint.last_good.as_deref().unwrap_or_default().into(),
            wave: wave.unwrap_or_default(),
            waiting: count(self.removal_holds.iter().flatten().count() - pinned_leaving),
            pinned: count(pools_among(&self.pinned, |_| true).len() + pinned_leaving),
            failed_pools: failed.into_iter().filter(|pool| !pool.is_empty()).take(MAX_NAMED).map(Into::into).collect(),
            paused: self.pause().is_some(),
            recreated_early: self.recreated_early(),
            reason: reason.to_string(),
            state,
            message,
            ..WorkloadStatus::default()
        };
        if !self.is_governed() {
            status.last_good_revision.clear();
        }
        let is_watched = matches!(self.named_policy, NamedPolicy::Policy(_));
        for pool in self.sites.chunk_by(|a, b| a.target.pool == b.target.pool) {
            *match pool.iter().map(|site| self.state_of(site)).min().unwrap_or_default() {
                SiteState::Failed => &mut status.failed,
                SiteState::Drifted => &mut status.drifted,
                // Only a policy remembers that the site had been ready on this content.
                SiteState::Unready if !is_watched => &mut status.updating,
                SiteState::Updating => &mut status.updating,
                SiteState::Waiting => &mut status.waiting,
                SiteState::Unready | SiteState::Soaking | SiteState::Updated => &mut status.updated,
                SiteState::Offline => &mut status.offline,
                SiteState::Pinned => &mut status.pinned,
            } += 1;
        }
        let readiness = self.readiness(&status, reason);
        (status, reason, readiness)
    }

    /// The end of a message, which names the sites that the rollout goes on without.
    fn left_out(&self) -> Option<String> {
        let lists = [
            ("failed", pools_among(&self.sites, |site| site.progress.tolerated.is_some())),
            ("unable to pull", pools_among(&self.sites, |site| site.pull_is_tolerated)),
            ("pinned", pools_among(&self.pinned, |_| true)),
        ];
        let parts = lists.into_iter().filter(|(_, pools)| !pools.is_empty()).map(|(cause, pools)| {
            let names = pools.into_iter().map(|pool| if pool.is_empty() { "nodes in no pool" } else { pool });
            format!("{} ({cause})", names::some_of(names, 3))
        });
        let parts: Vec<String> = parts.collect();
        (!parts.is_empty()).then(|| format!(". Left out: {}", parts.join("; ")))
    }

    /// A site, as a message names it.
    pub(super) fn title(&self, name: &str) -> String {
        format!("{} {name}", if self.workload.layout == WorkloadLayout::Pools { "pool" } else { "node" })
    }

    fn recreated_early(&self) -> Option<i32> {
        let is_early = |site: &&PlannedSite<'_>| {
            site.is_affected() && site.target.has_desired() && site.change_under_test().is_none()
        };
        (self.workload.layout == WorkloadLayout::DaemonPods && matches!(self.named_policy, NamedPolicy::Policy(_)))
            .then(|| count(self.sites.iter().filter(is_early).count()))
    }
}
