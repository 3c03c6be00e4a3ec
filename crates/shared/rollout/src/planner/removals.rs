//! Holds back the removal of workloads from pools that still exist, so that a typo in a selector cannot shut every site
//! down.

use super::{NamedPolicy, RolloutPlanner, holds::WindowOpenings};
use crate::hold::Hold;

impl<'a> RolloutPlanner<'a> {
    pub(super) fn hold_removals(&mut self) {
        let mut windows = WindowOpenings::new();
        let for_all = self.unusable_policy().or_else(|| self.too_many_removals()).or_else(|| self.pause());
        let holds = self.workload.leaving.iter();
        let holds = holds.map(|pool| for_all.clone().or_else(|| self.window(Some(pool), &mut windows)));
        self.removal_holds = holds.collect();
    }

    fn too_many_removals(&self) -> Option<Hold<'a>> {
        let due = self.workload.leaving.len();
        if due == 0 || matches!(self.named_policy, NamedPolicy::None) {
            return None;
        }
        let staying = self.sites.iter().filter(|site| site.target.applied.is_some()).count();
        let allowed = self.policy.max_removals(due + staying);
        (due > allowed).then_some(Hold::TooManyRemovals { due, allowed })
    }
}
