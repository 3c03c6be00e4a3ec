//! Updates that are in the record, and have not been written to their site. No site may fail for want of our own write.

use super::{RolloutPlanner, site::PlannedSite};
use crate::{
    WorkloadLayout,
    progress::{TargetUpdate, UpdatePhase, UpdatePurpose, UpdateWrite},
};

/// Later moves of a decision wait for the rate limit. Noting that of every move would cost each batch another write.
const PROMPT_MOVES: usize = 50;

impl<'a> RolloutPlanner<'a> {
    /// Whether the update counts as never begun, because a pause, an outage of its site or the end of its window came
    /// before the write. It then passes the windows and budgets again.
    pub(super) fn is_taken_back(&self, site: &PlannedSite<'a>, update: &TargetUpdate) -> bool {
        // Only a static pod can have been given content that does not show yet.
        let shows_all = self.workload.layout != WorkloadLayout::StaticPods && site.target.applied.is_some();
        update.purpose != UpdatePurpose::Immediate
            && has_not_arrived(site, update)
            && (shows_all || is_unsent(site, update))
            && self.hold_on_any_update(site).or_else(|| self.update_time(site)).is_some()
    }

    /// Starts the deadline of an update that had to wait when its write is first seen.
    pub(super) fn follow_write(&self, site: &PlannedSite<'_>, update: &mut TargetUpdate) {
        let (target, now) = (site.target, self.progress.clock.reading);
        if is_unsent(site, update) {
            if update.since < now || self.moves.len() > PROMPT_MOVES {
                update.write = UpdateWrite::Pending;
            }
        } else if update.write == UpdateWrite::Pending {
            (update.write, update.since) = (UpdateWrite::Sent, now);
        } else if !target.has(&update.content) && (target.applied.is_some() || target.is_untouched) {
            // The site will not show for long that it was tried.
            update.write = UpdateWrite::Sent;
        }
    }
}

fn has_not_arrived(site: &PlannedSite<'_>, update: &TargetUpdate) -> bool {
    !site.target.has(&update.content) && update.phase == UpdatePhase::Unavailable && update.spent == 0
}

fn is_unsent(site: &PlannedSite<'_>, update: &TargetUpdate) -> bool {
    site.target.is_untouched && update.write != UpdateWrite::Sent && has_not_arrived(site, update)
}
