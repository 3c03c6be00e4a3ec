//! Each wave's sites, gates and earliest start, for a person who looks ahead.

use jiff::{SignedDuration, Timestamp};
use yurt_api::{
    keys::TIME_ZONE,
    names,
    rolloutpolicy::{WaveGate, WaveSchedule, WaveStart},
};

use super::{NamedPolicy, RolloutPlanner, recall::pools_among, site::PlannedSite};
use crate::{clock::Millis, progress::UpdatePhase, reasons};

impl RolloutPlanner<'_> {
    pub(super) fn schedule(&self) -> Vec<WaveSchedule> {
        if !matches!(self.named_policy, NamedPolicy::Policy(_)) {
            return Vec::new();
        }
        // When the waves so far can all have passed.
        let mut clear = Some(self.now);
        let mut schedule = Vec::new();
        for (position, wave) in self.policy.waves.iter().enumerate() {
            let sites = &self.sites[self.range_of(position)];
            let members: Vec<&PlannedSite<'_>> = sites.iter().filter(|site| self.takes_part(site)).collect();
            if members.is_empty() {
                continue;
            }
            let (mut gates, mut start) = (Vec::new(), WaveStart::Passed);
            if !self.progress.passed.contains(&wave.name) {
                gates = self.gates(position, &members, clear);
                let has_online = members.iter().any(|site| site.target.online);
                let awaited = || members.iter().filter(|site| site.target.online || !has_online);
                let first = awaited().filter_map(|site| self.earliest_start(site, clear?)).min();
                let has_begun = members.iter().any(|site| site.change_under_test().is_some() && !site.moves_now);
                start =
                    if has_begun { WaveStart::Begun } else { first.map_or(WaveStart::Unknown, WaveStart::NotBefore) };
                clear = awaited().try_fold(self.now, |end, site| Some(end.max(self.earliest_end(site, clear?)?)));
            }
            let pools = pools_among(sites, |site| self.takes_part(site)).into_iter().filter(|pool| !pool.is_empty());
            schedule.push(WaveSchedule {
                name: wave.name.clone(),
                pools: pools.map(Into::into).collect(),
                gates,
                start,
            });
        }
        schedule
    }

    fn earliest_start(&self, site: &PlannedSite<'_>, not_before: Timestamp) -> Option<Timestamp> {
        if self.progress.consents.urgent || site.change_under_test().is_some() {
            return Some(not_before);
        }
        self.policy.opening(self.zone_of(site)?.as_ref(), not_before).ok()
    }

    fn earliest_end(&self, site: &PlannedSite<'_>, not_before: Timestamp) -> Option<Timestamp> {
        let soaking = site.change_under_test().filter(|update| update.phase == UpdatePhase::Available);
        let done = soaking.map_or(0, |update| self.progress.clock.reading.saturating_sub(update.since));
        let left = SignedDuration::from_millis(self.soak_for(site, site.wave).saturating_sub(done).max(0));
        self.earliest_start(site, not_before)?.checked_add(left).ok()
    }

    /// The outer `None` is for a pool whose annotation names no zone that exists.
    #[expect(clippy::option_option, reason = "a pool may also name no zone at all")]
    fn zone_of(&self, site: &PlannedSite<'_>) -> Option<Option<jiff::tz::TimeZone>> {
        self.policy.zone(site.target.pool_meta.and_then(|pool| pool.annotations.non_empty(TIME_ZONE))).ok()
    }

    fn gates(&self, wave: usize, members: &[&PlannedSite<'_>], clear: Option<Timestamp>) -> Vec<WaveGate> {
        let unstarted = || members.iter().filter(|site| site.change_under_test().is_none());
        let is_timed = !self.progress.consents.urgent && unstarted().next().is_some();
        let freeze = unstarted().filter(|_| is_timed).find_map(|site| {
            let zone = self.zone_of(site)?;
            self.policy.freeze_at(zone.as_ref(), self.policy.next_window(zone.as_ref(), clear?).ok()?)
        });
        let freeze = freeze.map(|(freeze, ends)| match freeze.reason.as_str() {
            "" => format!("a freeze until {ends}"),
            reason => format!("a freeze until {ends} ({reason})"),
        });
        let soak = self.soak_for(members[0], wave);
        let checks = names::some_of(self.policy.checks.iter().map(|check| check.name.as_str()), 10);
        let has_checks = !(checks.is_empty() || self.is_promoted(wave));
        let gates = [
            (reasons::PAUSED, self.pause().map(|_| "a pause".into())),
            (reasons::PULLING, unstarted().any(|site| site.pull_hold.is_some()).then(|| "pre-pull".into())),
            (reasons::AWAITING_APPROVAL, self.awaited_approval(wave).map(|_| "approval".into())),
            (reasons::FROZEN, freeze),
            (reasons::OUTSIDE_WINDOW, (is_timed && self.policy.has_windows()).then(|| "a window".into())),
            (reasons::SOAKING, (soak > 0).then(|| format!("a soak of {}", in_words(soak)))),
            (reasons::CHECKING, has_checks.then(|| format!("a passing reading of {checks}"))),
        ];
        gates.into_iter().filter_map(|(reason, summary)| Some(WaveGate { reason, summary: summary? })).collect()
    }
}

/// As a policy spells it, such as `1h30m`.
fn in_words(length: Millis) -> String {
    format!("{:#}", SignedDuration::from_millis(length)).replace(' ', "")
}
