//! When a rollout begins: a site is to get other content, for whatever cause, or someone asks for a retry.

use yurt_api::names;

use super::RolloutPlanner;
use crate::progress::ChangeState;

impl RolloutPlanner<'_> {
    pub(super) fn note_changes(&mut self, attempt: &str) {
        let is_retry = self.note_retry(attempt);
        // After a crash the sites' shards may be newer than the head, so the highest number counts.
        let latest = self.sites.iter().map(|site| site.progress.rollout).max().unwrap_or_default();
        let next = latest.max(self.progress.rollout).saturating_add(1);
        let mut begun = (latest > self.progress.rollout).then_some(latest);

        for site in &mut self.sites {
            let desired = &site.target.desired.digest;
            if site.progress.desired == *desired && !(is_retry && site.is_affected()) {
                continue;
            }
            let progress = site.edit();
            (progress.desired, progress.rollout, progress.change_state) = (desired.clone(), next, ChangeState::Untried);
            // Its update tested other content, and says nothing about the new. Only a catch-up to its last good content
            // goes on.
            let good = progress.last_good.as_ref().map(|good| &good.digest);
            progress.update.take_if(|update| update.purpose.tries_a_change() || Some(&update.content) != good);
            begun = Some(next);
        }
        if let Some(rollout) = begun {
            (self.progress.rollout, self.progress.started) = (rollout, Some(self.now));
            self.progress.passed.clear();
        }
    }

    /// Taking the annotation away is no retry, or removing a workload's annotations would release a failed change.
    fn note_retry(&mut self, attempt: &str) -> bool {
        let checkpoint = &mut self.progress.checkpoint;
        let Some(attempt) = attempt_digest(attempt).filter(|attempt| *attempt != checkpoint.attempt) else {
            return false;
        };
        checkpoint.attempt = attempt;
        checkpoint.failures.clear();
        for site in self.sites.iter_mut().filter(|site| site.update().is_some_and(|it| !it.purpose.tries_a_change())) {
            // Each gets its whole deadline again.
            let reading = self.progress.clock.reading;
            site.edit().update.iter_mut().for_each(|update| (update.since, update.spent) = (reading, 0));
        }
        true
    }
}

/// What is stored of a value of the retry annotation, which may be of any length.
pub(crate) fn attempt_digest(attempt: &str) -> Option<crate::Digest> {
    Some(attempt.trim()).filter(|attempt| !attempt.is_empty()).map(|attempt| names::digest(attempt, 10).into())
}
