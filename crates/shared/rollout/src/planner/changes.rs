//! When a rollout begins: a site is to get other content, for whatever cause, or someone asks for a retry.

use std::borrow::Cow;

use super::{RolloutPlanner, site::PlannedSite};
use crate::{
    action::{ActionRequest, ActionVerb},
    progress::{ChangeState, RolloutConsents},
};

impl RolloutPlanner<'_> {
    pub(super) fn note_changes(&mut self, is_retry: bool) {
        if is_retry {
            self.forget_failures();
        }
        // After a crash the sites' shards may be newer than the head, so the highest number counts.
        let latest = self.all_sites().map(|site| site.progress.rollout).max().unwrap_or_default();
        let next = latest.max(self.progress.rollout).saturating_add(1);
        let mut begun = (latest > self.progress.rollout).then_some(latest);
        // A retry that was interrupted in this way keeps its ID, so that it is applied again.
        let is_pending_retry =
            |action: &ActionRequest| matches!(action.verb, ActionVerb::Retry { .. }) && action.rollout == self.id();
        let keeps_id = !is_retry && begun.is_some() && self.actions.unwrap_or_default().iter().any(is_pending_retry);
        // If every site is new, what was passed or allowed was for other sites, and perhaps for other content.
        let is_new = |site: &PlannedSite<'_>| matches!(site.progress, Cow::Owned(_));
        let has_gone_on = !self.progress.passed.is_empty() || self.progress.consents != RolloutConsents::default();
        if has_gone_on && !self.sites.is_empty() && self.all_sites().all(is_new) {
            begun = Some(self.progress.rollout);
        }

        for site in self.sites.iter_mut().chain(&mut self.pinned) {
            if site.progress.removal_approved {
                // It has been chosen again, and the approval must not cover a later removal.
                site.edit().removal_approved = false;
            }
            let desired = &site.target.desired.digest;
            if site.progress.desired == *desired && !(is_retry && site.is_affected()) {
                continue;
            }
            // The spec has come back to what the site missed, which must not need that site as its proof.
            let is_cleared = site.progress.cleared.as_ref() == Some(desired)
                && !self.progress.checkpoint.failures.iter().any(|failure| failure.content == *desired);
            let progress = site.edit();
            (progress.desired, progress.rollout) = (desired.clone(), next);
            progress.change_state = if is_cleared { ChangeState::Cleared } else { ChangeState::Untried };
            progress.tolerated = None;
            // Its update tested other content, and says nothing about the new. Only a catch-up to its last good content
            // goes on.
            let good = progress.last_good.as_ref().map(|good| &good.digest);
            progress.update.take_if(|update| update.purpose.tries_a_change() || Some(&update.content) != good);
            begun = Some(next);
        }
        if let Some(rollout) = begun {
            (self.progress.rollout, self.progress.started) = (rollout, Some(self.now));
            self.progress.passed.clear();
            self.progress.consents = RolloutConsents::default();
            let is_same_spec = self.progress.history.last().is_some_and(|last| last.revision == self.workload.revision);
            if !is_retry && is_same_spec && self.revision_has_passed() {
                self.note_changed_pool();
            }
            self.begin_entry();
        }
        if is_retry || (begun.is_some() && !(keeps_id && begun == Some(latest))) {
            self.progress.checkpoint.sequence = self.progress.checkpoint.sequence.saturating_add(1);
        }
    }

    fn note_changed_pool(&mut self) {
        let is_changed = |site: &&PlannedSite<'_>| {
            site.progress.rollout == self.progress.rollout && site.last_good().is_some() && site.is_affected()
        };
        let pool = self.all_sites().find(is_changed).map(|site| site.target.pool);
        if let Some(pool) = pool {
            self.progress.checkpoint.changed_pool = Some(pool.into());
        }
    }
}
