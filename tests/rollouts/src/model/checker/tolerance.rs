//! Which failures stop a rollout, and which it goes on without.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use yurt_api::json::{items, text};

use super::{
    RolloutRule, RuleChecker,
    history::{ReadinessBefore, SiteTrial},
    recall::{can_go_back, says_recalled},
    status::says_failed,
};
use crate::{
    fleet::{ObservedSite, Reading, SimulatedFleet},
    kubernetes::pool_of,
    model::wave_of,
};

pub(super) fn names_as_failed(rollout: &Value, pool: &str) -> bool {
    items(&rollout["failedPools"]).iter().any(|failed| failed == pool)
}

/// The site that the message of a halted rollout begins with.
pub(super) fn blamed_site(rollout: &Value) -> Option<&str> {
    let (title, _) = text(&rollout["message"]).split_once(" failed: ")?;
    title.split(' ').nth(1)
}

impl RuleChecker {
    /// Takes note of readings that are about to be stored. They are sure to count for the pools that were `due` before.
    pub(in crate::model) fn note_readings(&mut self, readings: &BTreeMap<String, Reading>, due: &BTreeSet<String>) {
        let limit = self.setup.check.map_or(0, |check| check.failure_limit);
        for (name, site) in &mut self.history.sites {
            let (Some(reading), Some(live)) = (readings.get(pool_of(name)), &site.live) else { continue };
            site.has_passed_check |= *reading == Reading::Passed;
            if *reading != Reading::Failed {
                continue;
            }
            site.failed_readings += 1;
            if site.failed_readings > limit {
                self.history.may_have_failed.insert((name.clone(), live.clone()));
                self.reached.insert("a failed check".into());
            }
            if let Some(trial) = site.trial.as_mut().filter(|_| site.is_available && due.contains(pool_of(name))) {
                trial.failed_readings += 1;
            }
        }
    }

    /// No more pools fail than their wave allows, unless the rollout stops, and it does not stop for fewer.
    pub(super) fn check_tolerance(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], rollout: &Value) {
        let is_halted = says_failed(rollout) || says_recalled(rollout) || self.holds.policy_missing;
        let mut newly_failed = Vec::new();
        for site in sites {
            let Some(history) = self.history.sites.get_mut(&site.name) else { continue };
            let (is_named, is_on_it) = (names_as_failed(rollout, site.pool()), history.live == site.desired);
            history.is_updating &= !is_named;
            let Some(trial) = &mut history.trial else { continue };
            let has_cause = self.history.may_have_failed.contains(&(site.name.clone(), trial.content.clone()));
            if is_named && has_cause && trial.failed_in.is_none() {
                trial.failed_in = Some(history.wave);
                newly_failed.push((site, trial.before));
            } else if !is_named && is_on_it {
                trial.failed_in = None;
            }
        }
        for (site, before) in newly_failed {
            let wave = wave_of(fleet, site.pool());
            let counts = |other: &&ObservedSite| {
                let trial = self.trial_at(other).filter(|_| wave_of(fleet, other.pool()) == wave);
                trial.is_some_and(|it| it.failed_in == Some(wave) && it.before == ReadinessBefore::Ready)
            };
            let failed: BTreeSet<&str> = sites.iter().filter(counts).map(ObservedSite::pool).collect();
            if !is_halted {
                self.reached.insert("a tolerated failure".into());
            }
            if !is_halted && failed.len() > self.setup.tolerance_in(wave) && before == ReadinessBefore::Ready {
                self.note_violation(
                    RolloutRule::Tolerance,
                    format!("{failed:?} have failed, and it goes on: {rollout}"),
                );
            }
            let is_blamed = blamed_site(rollout) == Some(&site.name) && !says_failed(&self.rollout);
            if says_failed(rollout) && is_blamed && self.must_be_tolerated(fleet, sites, site, before) {
                self.note_violation(RolloutRule::Tolerance, format!("it stops for one site's failure: {rollout}"));
            }
        }
    }

    fn trial_at(&self, site: &ObservedSite) -> Option<&SiteTrial> {
        self.history.sites.get(&site.name)?.trial.as_ref()
    }

    fn must_be_tolerated(
        &self,
        fleet: &SimulatedFleet,
        sites: &[ObservedSite],
        site: &ObservedSite,
        before: ReadinessBefore,
    ) -> bool {
        let wave = wave_of(fleet, site.pool());
        let others = || sites.iter().filter(|it| it.pool() != site.pool() && wave_of(fleet, it.pool()) == wave);
        let may_have_failed =
            |other: &ObservedSite| self.history.may_have_failed.iter().any(|(it, _)| *it == other.name);
        let may_prove =
            |other: &ObservedSite| self.trial_at(other).is_some_and(|it| it.before == ReadinessBefore::Ready);
        // A worker's failure shows that the manifest is at fault, and one value for the wave blames no single site.
        let is_its_own =
            !(fleet.workload.is_per_node() && site.desired.iter().any(|it| it.image.starts_with("broken")));
        let is_judged_alone = self.setup.check.is_none_or(|check| check.by_pool);
        let has_room = self.setup.tolerance_in(wave) > 0 && !others().any(may_have_failed);
        (before == ReadinessBefore::Unready && is_its_own) || (is_judged_alone && has_room && others().any(may_prove))
    }

    /// A site that has failed is named, and under `Rollback` it is put back.
    pub(super) fn check_failed_sites(&mut self, fleet: &SimulatedFleet, all: &[ObservedSite], rollout: &Value) {
        let is_stopped = says_failed(rollout) || says_recalled(rollout);
        let goes_back = self.setup.rolls_back && !self.is_paused() && !self.holds.policy_missing;
        let objection = all.iter().filter(|site| site.desired.is_some()).find_map(|site| {
            let (history, trial) = (self.history.sites.get(&site.name)?, self.trial_at(site)?);
            let has_failed_check = self.setup.check.is_some_and(|check| trial.failed_readings > check.failure_limit);
            let must_leave = goes_back && history.good.is_some() && history.can_be_returned();
            if has_failed_check && !is_stopped && trial.failed_in.is_none() && !self.holds.policy_missing {
                Some(format!("{} has failed {} readings", site.name, trial.failed_readings))
            } else if trial.failed_in.is_some() && must_leave && site.live == site.desired {
                can_go_back(fleet, all, site).then(|| format!("{} stays on what failed there", site.name))
            } else {
                None
            }
        });
        if let Some(objection) = objection {
            self.note_violation(RolloutRule::Tolerance, format!("{objection}: {rollout}"));
        }
    }

    /// Some site of the wave was ready before its update, and has not failed.
    pub(in crate::model) fn can_prove(&self, wave: usize) -> bool {
        let trials =
            self.history.sites.values().filter(|site| site.wave == wave).filter_map(|site| site.trial.as_ref());
        trials.into_iter().any(|trial| trial.before == ReadinessBefore::Ready && trial.failed_in.is_none())
    }
}
