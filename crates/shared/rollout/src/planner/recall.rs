//! Abort and undo. Both make the desired content a change that has failed, so all that holds a failure holds them too.
//! An undo also sets each site's last good content back first.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use smol_str::SmolStr;
use yurt_api::names;

use super::{
    RolloutPlanner,
    actions::{ActionResult, count_of_pools},
    failures::MAX_RECALLED,
    site::PlannedSite,
};
use crate::{
    AppliedContent, SiteContent, WorkloadLayout,
    action::{ActionRequest, revert_daemon_set},
    progress::{ChangeFailure, ChangeState, Recall},
};

impl RolloutPlanner<'_> {
    pub(super) fn abort(&mut self, action: &ActionRequest) -> ActionResult {
        let revision = self.workload.revision;
        // A later edit may have given some sites a change that the first abort does not hold.
        if self.is_recalled && self.sites.iter().all(|site| site.is_recalled || !self.is_concerned(site)) {
            return Ok(format!("revision {revision} had already been called back"));
        }
        if !self.sites.iter().any(|site| self.is_concerned(site)) {
            return Err("no rollout is under way; to leave a revision that has completed, run `rollout undo`".into());
        }
        self.recall(Recall::Abort, &format!("it was aborted by {}", action.signature()));
        let has_change = |site: &PlannedSite<'_>| {
            let was_spared = site.target.is_untouched && site.has_last_good();
            site.is_held && !was_spared && (site.progress.ahead || site.target.has_desired())
        };
        let returning = pools_among(&self.sites, |site| has_change(site) && site.last_good().is_some());
        let stranded = pools_among(&self.sites, |site| has_change(site) && site.last_good().is_none());
        let way_back = match self.workload.layout {
            WorkloadLayout::DaemonPods => revert_daemon_set(&self.meta.key),
            _ if !stranded.is_empty() => format!(
                "No earlier content is known to be good for {}, so revert the spec",
                names::some_of(stranded, 3)
            ),
            _ => format!("Going back to the last good content: {}", count_of_pools(returning.len())),
        };
        let elsewhere = if self.revision_has_passed() {
            ". The other sites had completed this revision; to take it from them too, run `rollout undo --to`"
        } else {
            ""
        };
        Ok(format!("revision {revision} goes nowhere until a retry. {way_back}{}{elsewhere}", self.pins_aside()))
    }

    pub(super) fn undo(&mut self, named: Option<&str>, action: &ActionRequest) -> ActionResult {
        let revision = self.revision_to_undo_to(named)?;
        let contents: Vec<_> = self.all_sites().map(|site| self.good_content(site, &revision)).collect();
        if contents.iter().all(Option::is_none) {
            return Err(format!("revision {revision} is no longer stored; put its content into the spec instead"));
        }
        let is_desired = |(site, content): (&PlannedSite<'_>, &Option<SiteContent>)| {
            content.as_ref().is_none_or(|content| content.digest == site.target.desired.digest)
        };
        if self.all_sites().zip(&contents).all(is_desired) {
            return Err(format!("revision {revision} gives every site what the spec does, so nothing would change"));
        }

        let ways: Vec<_> =
            self.all_sites().zip(contents).map(|(site, it)| self.way_back(site, &revision, it)).collect();
        for (site, (last_good, ahead)) in self.sites.iter_mut().chain(&mut self.pinned).zip(ways) {
            let progress = site.edit();
            (progress.last_good, progress.ahead, progress.change_state) = (last_good, ahead, ChangeState::Untried);
            (progress.update, progress.tolerated, progress.cleared) = (None, None, None);
        }
        // If such a pool is chosen again, its last good content is worked out anew.
        for pool in self.leaving.iter_mut().map(Cow::to_mut) {
            (pool.last_good, pool.cleared) = (None, None);
        }
        // The revisions that are left behind no longer count as good, or the next undo would go forward to one.
        let checkpoint = &mut self.progress.checkpoint;
        let older = checkpoint.earlier_good.iter().take_while(|good| **good != revision).count();
        checkpoint.earlier_good.truncate(older);
        (checkpoint.last_good, checkpoint.changed_pool) = (Some(revision.clone()), None);
        checkpoint.sequence = checkpoint.sequence.saturating_add(1);
        self.stored_last_good = Some(revision.clone());
        self.recall(Recall::Undo, &format!("it was undone to revision {revision} by {}", action.signature()));

        let returning = pools_among(&self.sites, |site| site.progress.ahead && !site.has_last_good());
        Ok(format!(
            "going back to revision {revision}: {}. The sites stay on it until the spec changes or you retry{}",
            count_of_pools(returning.len()),
            self.pins_aside()
        ))
    }

    /// A site's last good content after an undo to `revision`, which gives it `content`, and whether it is ahead of that.
    /// An undo takes no site forward, because a site that never got that revision may have failed on it.
    fn way_back(
        &self,
        site: &PlannedSite<'_>,
        revision: &str,
        content: Option<SiteContent>,
    ) -> (Option<SiteContent>, bool) {
        if site.progress.pin.is_some() && site.target.applied.is_none() && site.last_good().is_none() {
            // It has never run anything, and starts with whatever is last good when its pin ends.
            return (None, false);
        }
        let later = || self.progress.checkpoint.good_revisions().skip_while(|good| *good != revision).skip(1);
        let is_later = |digest: &str, name: &str| {
            let gives_it =
                |good: &str| (self.workload.content_at)(good, site.position).is_some_and(|it| it.digest == digest);
            digest == site.target.desired.digest || later().any(|good| good == name || gives_it(good))
        };
        let older = site.last_good().filter(|own| site.progress.outdated && !is_later(&own.digest, &own.revision));
        let last_good = older.cloned().or(content);
        let must_leave = |(applied, good): (AppliedContent<'_>, &SiteContent)| {
            let has_replaced_content = older.is_none() && site.has_last_good();
            site.progress.ahead
                || (applied.digest != good.digest
                    && (has_replaced_content || is_later(applied.digest, applied.revision)))
        };
        let ahead = site.target.applied.zip(last_good.as_ref()).is_some_and(must_leave);
        (last_good, ahead)
    }

    fn revision_to_undo_to(&self, named: Option<&str>) -> Result<SmolStr, String> {
        let checkpoint = &self.progress.checkpoint;
        let choices = || match names::some_of(checkpoint.good_revisions().rev().map(SmolStr::as_str), 5) {
            none if none.is_empty() => "no revision has been".into(),
            some => format!("these were: {some}"),
        };
        let is_under_way = || self.sites.iter().any(|site| self.is_concerned(site)) && !self.revision_has_passed();
        match named {
            _ if self.workload.layout == WorkloadLayout::DaemonPods => Err(revert_daemon_set(&self.meta.key)),
            Some(named) => (checkpoint.good_revisions().find(|good| *good == named).cloned())
                .ok_or_else(|| format!("revision {named} was not seen to be good; {}", choices())),
            // A second undo by a hurried hand must not go back twice.
            None if self.is_recalled => Err("the spec has already been called back; to go further, give --to".into()),
            None if is_under_way() => {
                Err("this rollout has not completed; to call it back, run `rollout abort`".into())
            }
            None => match (checkpoint.earlier_good.last(), &checkpoint.changed_pool) {
                (None, _) => Err("no earlier revision was seen to be good; revert the spec instead".into()),
                // Whoever means that one pool's change must not send the whole fleet back.
                (Some(earlier), Some(pool)) => Err(format!(
                    "the last change was not of the spec, but of the labels or taints of a pool, such as {pool}. To \
                     take that back, restore them. To send every site back to the previous revision, give --to {earlier}"
                )),
                (Some(earlier), None) => Ok(earlier.clone()),
            },
        }
    }

    /// Holds every site that is to get a change.
    fn recall(&mut self, recall: Recall, cause: &str) {
        let mut contents = BTreeMap::new();
        for site in self.all_sites().filter(|site| site.is_affected()) {
            contents.entry(&site.target.desired.digest).or_insert((site, 0_usize)).1 += 1;
        }
        // One content of each set of images comes first, and then the commonest. So no one site's tweak ends the recall.
        let mut examples: Vec<_> = contents.into_values().collect();
        examples.sort_by_key(|(site, count)| (Reverse(*count), site.position));
        let mut images = BTreeSet::new();
        let (first, others): (Vec<_>, Vec<_>) =
            examples.into_iter().map(|(site, _)| site).partition(|site| images.insert(site.target.images));
        let examples = first.into_iter().chain(others);
        let failure = |site| ChangeFailure { recall: Some(recall), ..self.failure_of(site, cause) };
        let failures: Vec<ChangeFailure> = examples.take(MAX_RECALLED).map(failure).collect();
        for site in self.sites.iter_mut().chain(&mut self.pinned).filter(|site| site.is_affected()) {
            site.edit().change_state = ChangeState::Failed;
        }
        self.add_failures(failures);
    }

    fn pins_aside(&self) -> String {
        let pools = pools_among(&self.pinned, |site| site.is_affected() && site.target.has_desired());
        if pools.is_empty() {
            return String::new();
        }
        format!(". A pin keeps this revision at {}; run `rollout unpin`", names::some_of(pools, 3))
    }
}

pub(super) fn pools_among<'a>(
    sites: &[PlannedSite<'a>],
    is_chosen: impl Fn(&PlannedSite<'a>) -> bool,
) -> BTreeSet<&'a str> {
    sites.iter().filter(|site| is_chosen(site)).map(|site| site.target.pool).collect()
}
