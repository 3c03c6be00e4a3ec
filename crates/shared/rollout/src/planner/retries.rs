//! Trying again, at every site or at one.

use yurt_api::{names, spelling};

use super::{RolloutPlanner, actions::ActionResult, recall::pools_among, site::PlannedSite};
use crate::{Digest, clock::Millis};

impl RolloutPlanner<'_> {
    /// Whether the retry annotation has a new value. Taking it away is no retry, or removing a workload's annotations
    /// would release a failed change.
    pub(super) fn note_attempt(&mut self, attempt: &str) -> bool {
        let checkpoint = &mut self.progress.checkpoint;
        let attempt = attempt_digest(attempt).filter(|attempt| *attempt != checkpoint.attempt);
        attempt.map(|attempt| checkpoint.attempt = attempt).is_some()
    }

    /// Forgets every failure, so that the change starts again at the first wave.
    pub(super) fn forget_failures(&mut self) {
        self.progress.checkpoint.failures.clear();
        let now = self.progress.clock.reading;
        self.sites.iter_mut().filter(|site| site.progress.is_behind()).for_each(|site| give_another_chance(site, now));
    }

    pub(super) fn retry(&mut self, pool: Option<&str>) -> ActionResult {
        if let Some(pool) = pool {
            self.check_site(pool)?;
        }
        if self.is_halted() {
            if pool.is_some() {
                return Err("the change is held at every site; to release it, retry without --pool".into());
            }
            self.note_changes(true);
            self.hold_failed_changes();
            return Ok(format!("revision {} starts again at the first wave", self.workload.revision));
        }

        let is_meant = |site: &PlannedSite<'_>| pool.is_none_or(|pool| site.target.pool == pool);
        let pools = pools_among(&self.sites, |site| is_meant(site) && site.progress.is_behind());
        if pools.is_empty() {
            return Err(pool.map_or_else(|| "nothing has failed".into(), |pool| format!("pool {pool} has not failed")));
        }
        let now = self.progress.clock.reading;
        for site in self.sites.iter_mut().filter(|site| is_meant(site) && site.progress.is_behind()) {
            give_another_chance(site, now);
        }
        self.end_urgency_if_complete();
        self.progress.checkpoint.sequence = self.progress.checkpoint.sequence.saturating_add(1);
        Ok(format!("revision {} is tried again at {}", self.workload.revision, names::some_of(pools, 5)))
    }

    fn check_site(&self, pool: &str) -> Result<(), String> {
        if self.pinned.iter().any(|site| site.target.pool == pool) {
            Err(format!("pool {pool} is pinned; run `rollout unpin --pool {pool}`"))
        } else if self.sites.iter().any(|site| site.target.pool == pool) {
            Ok(())
        } else {
            let meant = spelling::nearest(pool, self.all_sites().map(|site| site.target.pool));
            Err(format!("pool {pool} is not one of the workload's sites{}", spelling::suggestion(meant)))
        }
    }
}

fn give_another_chance(site: &mut PlannedSite<'_>, now: Millis) {
    let progress = site.edit();
    progress.tolerated = None;
    if let Some(update) = progress.update.as_mut().filter(|update| !update.purpose.tries_a_change()) {
        (update.since, update.spent) = (now, 0);
    }
    if let Some(since) = progress.pull.as_mut().and_then(|pull| pull.since.as_mut()) {
        *since = now;
    }
}

/// What is stored of a value of the retry annotation, which may be of any length.
pub(crate) fn attempt_digest(attempt: &str) -> Option<Digest> {
    Some(attempt.trim()).filter(|attempt| !attempt.is_empty()).map(|attempt| names::digest(attempt, 10).into())
}
