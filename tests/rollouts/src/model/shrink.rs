//! Finds fewer steps that break the same rule.

use super::{ModelRunResult, checker::RolloutRule, replay};
use crate::fleet::WorkloadKind;

/// Leaves out ever shorter stretches of steps, and keeps each omission that still breaks `rule`.
pub(super) fn shrink(workload: WorkloadKind, found: &ModelRunResult, rule: RolloutRule) -> ModelRunResult {
    let is_final = found.violations[&rule].step > found.steps.len();
    let mut best = found.clone();
    let mut length = found.steps.len().div_ceil(2);
    while length > 0 {
        let mut start = 0;
        // The steps after a breach play no part in it.
        while start < best.steps.len().min(best.violations[&rule].step) {
            let mut steps = best.steps.clone();
            steps.truncate(best.violations[&rule].step);
            steps.drain(start..steps.len().min(start + length));
            match replay(workload, found.setup, &steps, is_final) {
                result if result.violations.contains_key(&rule) => best = result,
                _ => start += length,
            }
        }
        length /= 2;
    }
    best
}
