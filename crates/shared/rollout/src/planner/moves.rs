//! Where each site is due to go, and which go now.

use super::{BudgetCheck, NamedPolicy, RolloutPlanner, holds::UpdatesUnderWay, site::PlannedSite};
use crate::{
    MoveDirection, ReadyPods, SiteContent, TargetMove, WorkloadLayout,
    hold::Hold,
    progress::{ChangeState, SiteProgress, UpdatePurpose},
};

impl<'a> RolloutPlanner<'a> {
    /// Without a policy, in the controller's own order.
    pub(super) fn move_at_once(&mut self, admit: &mut BudgetCheck<'_>) {
        let is_due = |site: &PlannedSite<'_>| !site.is_held && !site.target.has_desired() && self.can_be_given_to(site);
        let mut due: Vec<usize> = (0..self.sites.len()).filter(|index| is_due(&self.sites[*index])).collect();
        due.sort_by_key(|index| self.sites[*index].position);
        for index in due {
            let target = self.sites[index].target;
            self.sites[index].hold = self.pause().filter(|_| target.applied.is_some());
            if self.sites[index].hold.is_none() {
                self.send(index, target.desired.clone(), MoveDirection::Forward, admit);
            }
        }
    }

    /// Without a policy nothing watches an update or advances last good, so neither may be left for a later policy.
    pub(super) fn forget_progress(&mut self) {
        let mut has_moved_on = false;
        for site in &mut self.sites {
            let SiteProgress { desired, rollout, last_good, .. } = &*site.progress;
            let last_good = last_good.clone().filter(|_| site.desires_last_good());
            has_moved_on |= last_good.is_none();
            let kept =
                SiteProgress { desired: desired.clone(), rollout: *rollout, last_good, ..SiteProgress::default() };
            if *site.progress != kept {
                *site.edit() = kept;
            }
        }
        if has_moved_on {
            self.progress.checkpoint.last_good = None;
            self.progress.checkpoint.good_contents.clear();
        }
    }

    pub(super) fn choose_moves(&mut self, admit: &mut BudgetCheck<'_>) {
        if matches!(self.named_policy, NamedPolicy::None) {
            self.move_at_once(admit);
        }
        let mut under_way = self.under_way();
        // Sites that go back come first, so that they get the workload's own budget before any update does.
        for index in 0..self.sites.len() {
            if self.sites[index].is_left_out() || self.sites[index].desires_last_good() {
                self.go_back(index, admit);
            }
        }
        for index in 0..self.sites.len() {
            let site = &self.sites[index];
            let is_free = site.is_held || !matches!(self.named_policy, NamedPolicy::None);
            if is_free && !site.moves_now && site.hold.is_none() && self.can_be_given_to(site) {
                let _ = self.install(index, admit)
                    || self.try_change(index, &mut under_way, admit)
                    || self.go_back(index, admit)
                    || self.catch_up(index, &mut under_way, admit);
            }
        }
        for site in &mut self.sites {
            let queued = site.hold == Some(Hold::OwnBudget) && site.update().is_none() && under_way.has_begun(site);
            if queued != site.progress.queued {
                site.edit().queued = queued;
            }
        }
    }

    pub(super) fn can_be_given_to(&self, site: &PlannedSite<'_>) -> bool {
        site.target.applied.is_some() || self.workload.layout == WorkloadLayout::Pools
    }

    /// Gives a pool without a workload its last good content. Nothing holds that back, because the pool has no pods to
    /// lose.
    fn install(&mut self, index: usize, admit: &mut BudgetCheck<'_>) -> bool {
        let site = &self.sites[index];
        if site.target.applied.is_some() || (site.change_under_test().is_some() && !site.is_held) {
            return false;
        }
        let Some(content) = self.settled_content(site).or(site.first_content.as_ref()).cloned() else { return false };
        self.watch_arrival(index, &content);
        self.send(index, content, MoveDirection::Forward, admit)
    }

    /// What the site may have without a rollout.
    fn settled_content<'s>(&self, site: &'s PlannedSite<'a>) -> Option<&'s SiteContent> {
        let content =
            if site.progress.change_state == ChangeState::Cleared { site.target.desired } else { site.last_good()? };
        Some(content)
            .filter(|it| self.workload.layout != WorkloadLayout::DaemonPods || it.digest == site.target.desired.digest)
    }

    fn try_change(&mut self, index: usize, under_way: &mut UpdatesUnderWay<'a>, admit: &mut BudgetCheck<'_>) -> bool {
        let site = &self.sites[index];
        if !site.is_affected() || site.target.has_desired() {
            return false;
        }
        let (desired, has_begun) = (site.target.desired, site.change_under_test().is_some());
        let purpose = (!has_begun).then(|| self.purpose_for(site, &under_way.proofs));
        self.sites[index].hold =
            if has_begun { self.hold_on_begun_update(site) } else { self.hold_on_change(site, under_way) };
        self.start(index, desired.clone(), purpose, under_way, admit) || has_begun
    }

    fn catch_up(&mut self, index: usize, under_way: &mut UpdatesUnderWay<'a>, admit: &mut BudgetCheck<'_>) -> bool {
        let site = &self.sites[index];
        if site.target.has_desired() || site.progress.ahead || site.hold == Some(Hold::OwnBudget) {
            return false;
        }
        let Some(content) = self.settled_content(site).filter(|it| !site.target.has(&it.digest)).cloned() else {
            return false;
        };
        // A site that has caught up, and has not been available since, is further than its own last good content.
        let has_caught_up = site.progress.cleared.as_ref().is_some_and(|cleared| site.target.has(cleared));
        if has_caught_up && content.digest != site.target.desired.digest {
            return false;
        }
        let has_begun = site.update().is_some_and(|update| update.content == content.digest);
        // Only the desired images are pulled, so the site waits for those instead of restarting on others that it lacks.
        if self.policy.pre_pull.is_some() && !has_begun && content.digest != site.target.desired.digest {
            return false;
        }
        self.sites[index].hold =
            if has_begun { self.hold_on_any_update(site) } else { self.hold_on_catch_up(site, under_way) };
        self.start(index, content, (!has_begun).then_some(UpdatePurpose::CatchUp), under_way, admit)
    }

    /// Moves the site unless it has a hold. `purpose` is `None` if its update has begun already.
    fn start(
        &mut self,
        index: usize,
        content: SiteContent,
        purpose: Option<UpdatePurpose>,
        under_way: &mut UpdatesUnderWay<'a>,
        admit: &mut BudgetCheck<'_>,
    ) -> bool {
        let digest = content.digest.clone();
        if self.sites[index].hold.is_some() || !self.send(index, content, MoveDirection::Forward, admit) {
            return false;
        }
        if let Some(purpose) = purpose {
            let before = if purpose.tries_a_change() { self.sites[index].ready_by_itself() } else { ReadyPods::All };
            self.begin_update_of(index, &digest, purpose, before);
            under_way.add(&self.sites[index], purpose);
        }
        true
    }

    /// Whether the site is to leave a change that was withdrawn, called back or has failed.
    fn is_due_back(&self, site: &PlannedSite<'_>) -> bool {
        site.progress.ahead && site.last_good().is_some() && (site.desires_last_good() || self.must_leave_failure(site))
    }

    /// Returns a site to its last good content, if it is due to. That waits for no window, wave or wave's budget, and
    /// an offline pool gets it too. A pause holds it, unless a person has called the change back.
    fn go_back(&mut self, index: usize, admit: &mut BudgetCheck<'_>) -> bool {
        let site = &self.sites[index];
        let is_due =
            site.target.applied.is_some() && !site.moves_now && self.is_due_back(site) && !site.has_last_good();
        let Some(good) = site.last_good().filter(|_| is_due).cloned() else { return false };
        self.sites[index].hold = self.pause().filter(|_| !site.is_recalled && !self.has_recalled_content(site));
        if self.sites[index].hold.is_none() && self.send(index, good.clone(), MoveDirection::Back, admit) {
            self.watch_arrival(index, &good);
        }
        true
    }

    fn watch_arrival(&mut self, index: usize, content: &SiteContent) {
        let site = &self.sites[index];
        if site.update().is_none_or(|update| update.content != content.digest) {
            self.begin_update(index, &content.digest, UpdatePurpose::Immediate);
        }
    }

    /// Moves the site if the workload's own budget allows it.
    fn send(
        &mut self,
        index: usize,
        content: SiteContent,
        direction: MoveDirection,
        admit: &mut BudgetCheck<'_>,
    ) -> bool {
        let site = &mut self.sites[index];
        site.moves_now = admit(site.position, direction);
        if site.moves_now {
            site.hold = None;
            self.moves.push(TargetMove { target: site.position, content });
        } else {
            site.hold = Some(if site.target.online { Hold::OwnBudget } else { Hold::Offline });
        }
        site.moves_now
    }
}
