//! One target, with what is remembered of it and what this decision has found.

use std::borrow::Cow;

use crate::{
    ReadyPods, RolloutTarget, SiteContent,
    hold::Hold,
    progress::{ChangeState, SiteProgress, TargetUpdate, UpdatePhase, UpdatePurpose},
};

#[expect(clippy::struct_excessive_bools, reason = "each is found by another step, and any may hold with any other")]
pub(super) struct PlannedSite<'a> {
    /// In the workload's targets.
    pub(super) position: usize,
    pub(super) target: &'a RolloutTarget<'a>,
    pub(super) wave: usize,
    pub(super) progress: Cow<'a, SiteProgress>,
    pub(super) stored_last_good: Option<&'a SiteContent>,
    /// A failure keeps it from its desired content.
    pub(super) is_held: bool,
    /// That failure is an abort or an undo.
    pub(super) is_recalled: bool,
    /// Why its update has failed.
    pub(super) failure: Option<&'a str>,
    /// Why it does not move, if it is due to.
    pub(super) hold: Option<Hold<'a>>,
    /// Why it must wait for its images.
    pub(super) pull_hold: Option<Hold<'a>>,
    /// It cannot pull them, and its wave goes on without it.
    pub(super) pull_is_tolerated: bool,
    /// Its wave has been promoted, alone or with all others.
    pub(super) is_hurried: bool,
    pub(super) moves_now: bool,
    /// For a new pool: what the last good revision gives it, where no site has shown that to be good yet.
    pub(super) first_content: Option<SiteContent>,
}

impl<'a> PlannedSite<'a> {
    pub(super) fn new(
        position: usize,
        target: &'a RolloutTarget<'a>,
        wave: usize,
        stored: Option<&'a SiteProgress>,
        rollout: u64,
    ) -> Self {
        let first = || SiteProgress { desired: target.desired.digest.clone(), rollout, ..SiteProgress::default() };
        let progress = stored.map_or_else(|| Cow::Owned(first()), Cow::Borrowed);
        Self {
            position,
            target,
            wave,
            progress,
            stored_last_good: stored.and_then(|stored| stored.last_good.as_ref()),
            is_held: false,
            is_recalled: false,
            failure: None,
            hold: None,
            pull_hold: None,
            pull_is_tolerated: false,
            is_hurried: false,
            moves_now: false,
            first_content: None,
        }
    }

    /// This makes the site's shard due for a write, so call it only when something will change.
    pub(super) fn edit(&mut self) -> &mut SiteProgress {
        self.progress.to_mut()
    }

    pub(super) fn last_good(&self) -> Option<&SiteContent> {
        self.progress.last_good.as_ref()
    }

    pub(super) fn desires_last_good(&self) -> bool {
        self.last_good().is_some_and(|good| good.digest == self.target.desired.digest)
    }

    pub(super) fn has_last_good(&self) -> bool {
        self.last_good().is_some_and(|good| self.target.has(&good.digest))
    }

    /// Its desired content is a change that has yet to pass every wave.
    pub(super) fn is_affected(&self) -> bool {
        self.progress.change_state != ChangeState::Cleared && !self.desires_last_good()
    }

    pub(super) fn update(&self) -> Option<&TargetUpdate> {
        self.progress.update.as_ref()
    }

    /// Its update, if that tests a new change and is not a catch-up, an install or a rollback.
    pub(super) fn change_under_test(&self) -> Option<&TargetUpdate> {
        self.update().filter(|update| update.purpose.tries_a_change())
    }

    pub(super) fn has_soaked(&self) -> bool {
        self.change_under_test().is_some_and(|update| update.soaked)
    }

    /// How many of its pods are ready, as far as that is the site's own doing. A site that an unfinished change broke, or
    /// that never ran a good version, is what a fix is for, and so can prove or fail one.
    pub(super) fn ready_by_itself(&self) -> ReadyPods {
        let is_arriving = self.update().is_some() && self.failure.is_none();
        let has_unfinished_change = self.progress.ahead && !self.has_last_good();
        let has_run = self.target.applied.is_some() && self.last_good().is_some();
        if has_run && !(is_arriving || has_unfinished_change) { self.target.ready_pods } else { self.still_unready() }
    }

    /// The same, as far as is known from before its earlier updates.
    pub(super) fn still_unready(&self) -> ReadyPods {
        self.progress.unready.min(self.target.ready_pods)
    }

    /// The same, before the update that it is trying.
    pub(super) fn ready_before(&self) -> ReadyPods {
        self.change_under_test().map_or(ReadyPods::All, |update| update.ready_before)
    }

    pub(super) fn was_down(&self) -> bool {
        self.ready_before() == ReadyPods::None
    }

    /// A failure, the change's or its own, keeps it from its desired content.
    pub(super) fn is_left_out(&self) -> bool {
        self.is_held || self.progress.tolerated.is_some()
    }

    /// The rollout has completed without it.
    pub(super) fn is_left_behind(&self) -> bool {
        self.progress.tolerated.as_ref().is_some_and(|failure| failure.settled)
    }

    /// It takes a share of its wave's `maxFailedPools`.
    pub(super) fn counts_as_failed(&self) -> bool {
        self.progress.tolerated.as_ref().is_some_and(|failure| failure.ready_before == ReadyPods::All)
    }

    pub(super) fn has_failed_to_catch_up(&self) -> bool {
        self.failure.is_some() && self.update().is_some_and(|update| update.purpose == UpdatePurpose::CatchUp)
    }

    pub(super) fn cannot_pull(&self) -> bool {
        matches!(self.pull_hold, Some(Hold::PullFailed(_)))
    }

    /// No pod tries the change there, and nothing waits for one to.
    pub(super) fn is_passed_over(&self) -> bool {
        let has_no_evidence = || self.change_under_test().is_some_and(|it| it.phase == UpdatePhase::NoEvidence);
        self.target.is_idle() || (self.is_hurried && has_no_evidence())
    }

    /// It takes a share of its wave's budget.
    pub(super) fn is_busy(&self) -> bool {
        let is_updating = |update: &TargetUpdate| match update.phase {
            UpdatePhase::Unavailable => true,
            UpdatePhase::NoEvidence => !self.is_passed_over(),
            UpdatePhase::Available => false,
        };
        self.update().is_some_and(|update| update.purpose != UpdatePurpose::Immediate && is_updating(update))
            || (self.progress.queued && self.target.online)
    }
}
