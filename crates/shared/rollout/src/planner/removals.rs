//! Holds back the removal of workloads from pools that still exist, so that a typo in a selector cannot shut every site
//! down.

use super::{NamedPolicy, RolloutPlanner};
use crate::{
    hold::Hold,
    progress::{SiteProgress, UpdateWrite},
};

impl<'a> RolloutPlanner<'a> {
    /// Nothing watches a pool that is leaving. If it is chosen again, no deadline or soak must have run meanwhile, its values must
    /// not have judged a wave, and its pull waits for its turn again.
    pub(super) fn set_leaving_pools_aside(&mut self) {
        for pool in &mut self.leaving {
            let mut aside = SiteProgress { pull: None, ..pool.clone().into_owned() };
            if let Some(update) = &mut aside.update {
                update.checks.iter_mut().for_each(|checks| checks.ready_at = None);
                if !update.soaked {
                    update.write = UpdateWrite::Pending;
                }
            }
            if aside != **pool {
                *pool.to_mut() = aside;
            }
        }
    }

    pub(super) fn hold_removals(&mut self) {
        let too_many = self.too_many_removals();
        let holds = self.workload.leaving.iter().zip(&self.leaving).map(|(pool, progress)| {
            (progress.pin.as_ref().map(|pin| Hold::Pinned(pin.summary.clone())))
                .or_else(|| self.unusable_policy())
                .or_else(|| too_many.clone().filter(|_| !progress.removal_approved))
                .or_else(|| self.pause())
                .or_else(|| self.window(Some(pool)))
        });
        self.removal_holds = holds.collect();
    }

    fn too_many_removals(&self) -> Option<Hold<'a>> {
        let due = self.leaving.iter().filter(|pool| !pool.removal_approved && pool.pin.is_none()).count();
        if due == 0 || matches!(self.named_policy, NamedPolicy::None) {
            return None;
        }
        let staying = self.all_sites().filter(|site| site.target.applied.is_some()).count();
        let allowed = self.policy.max_removals(self.leaving.len() + staying);
        (due > allowed).then_some(Hold::TooManyRemovals { due, allowed })
    }
}
