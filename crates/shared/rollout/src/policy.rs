//! A RolloutPolicy's spec, checked and parsed.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

use jiff::{Timestamp, tz::TimeZone};
use yurt_api::{
    Meta, Object,
    field::FieldError,
    keys::TIME_ZONE,
    names,
    nodepool::NodePool,
    rolloutpolicy::{self, Spec},
    selector::LabelSelector,
    yurtstaticset::{Budget, MaxUnavailable},
};
use yurt_kubernetes::selector::Selector;

use crate::{
    check::ParsedCheck,
    clock::{Millis, SECOND},
    freeze::ParsedFreeze,
    window::{MaintenanceWindow, time_zone},
};

const MAX_WAVES: usize = 50;
const MAX_WINDOWS: usize = 20;
const MAX_FREEZES: usize = 50;
pub(crate) const MAX_CHECKS: usize = 10;
const DEFAULT_DEADLINE: Millis = 600 * SECOND;
const DEFAULT_PULL_DEADLINE: Millis = 6 * 3600 * SECOND;
const DEFAULT_PULLING_POOLS: Budget = Budget::Count(20);
/// A year, in seconds.
const MAX_DURATION: i64 = 365 * 24 * 3600;

/// The waves that follow the listed ones. No listed wave can have these names.
const OTHER_POOLS: &str = "(other pools)";
const NO_POOL: &str = "(no pool)";

#[derive(Debug)]
pub struct ParsedPolicy {
    /// The listed waves, then one for the other pools and one for nodes in no pool.
    pub(crate) waves: Vec<ParsedWave>,
    pub(crate) rolls_back: bool,
    pub(crate) paused: bool,
    pub checks: Vec<ParsedCheck>,
    pub(crate) pre_pull: Option<ParsedPrePull>,
    windows: Vec<MaintenanceWindow>,
    freezes: Vec<ParsedFreeze>,
    max_removed: Option<Budget>,
}

#[derive(Debug, Default)]
pub(crate) struct ParsedWave {
    pub(crate) name: String,
    pub(crate) soak: Millis,
    pub(crate) deadline: Millis,
    pub(crate) needs_approval: bool,
    optional: bool,
    pools: BTreeSet<String>,
    selector: Option<LabelSelector>,
    limit: Option<Budget>,
    pub(crate) max_failed: Option<Budget>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ParsedPrePull {
    pub(crate) limit: Budget,
    pub(crate) deadline: Millis,
}

/// The waves that every policy ends with.
fn last_waves(deadline: Millis) -> [ParsedWave; 2] {
    [OTHER_POOLS, NO_POOL].map(|name| ParsedWave { name: name.into(), deadline, ..ParsedWave::default() })
}

impl ParsedPolicy {
    /// Stands in where a workload has no policy to follow.
    pub(crate) fn unrestricted() -> &'static Self {
        static POLICY: LazyLock<ParsedPolicy> = LazyLock::new(|| ParsedPolicy {
            waves: last_waves(DEFAULT_DEADLINE).into(),
            rolls_back: false,
            paused: false,
            checks: Vec::new(),
            pre_pull: None,
            windows: Vec::new(),
            freezes: Vec::new(),
            max_removed: None,
        });
        &POLICY
    }

    /// Fails with the first fault of the spec.
    pub fn parse(spec: &Spec) -> Result<Self, FieldError> {
        for (field, count, most) in [
            ("waves", spec.waves.len(), MAX_WAVES),
            ("windows", spec.windows.len(), MAX_WINDOWS),
            ("freezes", spec.freezes.len(), MAX_FREEZES),
            ("checks", spec.checks.len(), MAX_CHECKS),
        ] {
            if count > most {
                return Err(FieldError::new(format!("spec.{field}"), format!("list at most {most}")));
            }
        }
        let deadline = positive_duration(&spec.progress_deadline, DEFAULT_DEADLINE, "spec.progressDeadline")?;
        let mut waves: Vec<ParsedWave> = Vec::new();
        for (index, wave) in spec.waves.iter().enumerate() {
            let path = format!("spec.waves[{index}]");
            let wave = ParsedWave::parse(wave, deadline, &path)?;
            if waves.iter().any(|earlier| earlier.name == wave.name) {
                return Err(FieldError::new(format!("{path}.name"), "an earlier wave has this name"));
            }
            waves.push(wave);
        }
        waves.extend(last_waves(deadline));
        let rolls_back = match spec.on_failure.trim().to_lowercase().as_str() {
            "" | "halt" => false,
            "rollback" => true,
            _ => return Err(FieldError::new("spec.onFailure", "use Halt or Rollback")),
        };
        let windows = spec.windows.iter().enumerate();
        let windows =
            windows.map(|(index, window)| MaintenanceWindow::parse(window, &format!("spec.windows[{index}]")));
        let windows = windows.collect::<Result<_, _>>()?;
        let freezes = spec.freezes.iter().enumerate();
        let freezes = freezes.map(|(index, freeze)| ParsedFreeze::parse(freeze, &format!("spec.freezes[{index}]")));
        Ok(Self {
            freezes: freezes.collect::<Result<_, _>>()?,
            max_removed: allowance(spec.max_removed_pools.as_ref(), "spec.maxRemovedPools")?,
            checks: ParsedCheck::parse_all(&spec.checks)?,
            pre_pull: spec.pre_pull.as_ref().map(ParsedPrePull::parse).transpose()?,
            paused: spec.paused,
            waves,
            rolls_back,
            windows,
        })
    }

    /// The names of the waves that would block a rollout, because none of `pools` matches them.
    pub fn empty_waves(&self, pools: &[Arc<Object<NodePool>>]) -> impl Iterator<Item = &str> {
        self.waves.iter().filter(|wave| wave.is_required() && !wave.matches_any(pools)).map(|wave| wave.name.as_str())
    }

    /// The waves whose `maxFailedPools` is a share that rounds down to none of their `pools`, each with that number.
    pub fn idle_tolerances(&self, pools: &[Arc<Object<NodePool>>]) -> impl Iterator<Item = (&str, usize)> {
        let mut sizes = vec![0; self.waves.len()];
        for pool in pools {
            sizes[self.wave_of(pool.meta.name(), Some(&pool.meta))] += 1;
        }
        let is_idle = |(wave, size): &(&ParsedWave, usize)| {
            matches!(wave.max_failed, Some(Budget::Percent(1..))) && *size > 0 && wave.tolerance(*size) == 0
        };
        self.waves.iter().zip(sizes).filter(is_idle).map(|(wave, size)| (wave.name.as_str(), size))
    }

    /// The checks whose interval is longer than every soak, so that one reading can pass a site.
    pub fn hasty_checks(&self) -> impl Iterator<Item = &str> {
        let longest = self.waves.iter().map(|wave| wave.soak.unsigned_abs()).max().unwrap_or_default();
        self.checks.iter().filter(move |check| check.interval.as_millis() > longest.into()).map(|it| it.name.as_str())
    }

    /// How many of a workload's `total` Deployments or StatefulSets may be due for removal at once.
    pub(crate) fn max_removals(&self, total: usize) -> usize {
        match self.max_removed.unwrap_or(Budget::DEFAULT) {
            Budget::Count(count) => count as usize,
            Budget::Percent(0) => 0,
            Budget::Percent(percent) => (total.saturating_mul(percent as usize) / 100).max(1),
        }
    }

    /// The position of a pool's wave. `object` is the NodePool, if it exists.
    pub(crate) fn wave_of(&self, pool: &str, object: Option<&Meta>) -> usize {
        let last = self.waves.len() - 1;
        let takes = |wave: &ParsedWave| wave.matches(pool, object);
        if pool.is_empty() { last } else { self.waves.iter().position(takes).unwrap_or(last - 1) }
    }

    /// The time zone that a pool's annotation names, if anything depends on it.
    pub(crate) fn zone(&self, name: Option<&str>) -> Result<Option<TimeZone>, String> {
        let name = name.filter(|_| !(self.windows.is_empty() && self.freezes.is_empty()));
        name.map(time_zone).transpose().map_err(|problem| format!("annotation {TIME_ZONE}: {problem}"))
    }

    pub(crate) fn has_windows(&self) -> bool {
        !self.windows.is_empty()
    }

    /// The freeze that covers this time in a pool of this zone, and when it ends.
    pub(crate) fn freeze_at(&self, zone: Option<&TimeZone>, time: Timestamp) -> Option<(&ParsedFreeze, Timestamp)> {
        let covering = self.freezes.iter().filter_map(|freeze| Some((freeze, freeze.end_after(time, zone)?)));
        covering.max_by_key(|(_, end)| *end)
    }

    /// `now` if a window is open in a pool of this zone, and otherwise when one next is.
    pub(crate) fn next_window(&self, zone: Option<&TimeZone>, now: Timestamp) -> Result<Timestamp, String> {
        let openings = self.windows.iter().filter_map(|window| window.opening(now, zone));
        if self.has_windows() { openings.min().ok_or_else(|| "no window opens within a week".into()) } else { Ok(now) }
    }

    /// `now` if an update may start in a pool of this zone, and otherwise when one next may.
    pub(crate) fn opening(&self, zone: Option<&TimeZone>, now: Timestamp) -> Result<Timestamp, String> {
        let mut time = now;
        // Each round leaves one freeze behind.
        loop {
            time = self.next_window(zone, time)?;
            match self.freeze_at(zone, time) {
                Some((_, end)) => time = end,
                None => return Ok(time),
            }
        }
    }
}

impl ParsedPrePull {
    fn parse(pre_pull: &rolloutpolicy::PrePull) -> Result<Self, FieldError> {
        let limit = concurrency(pre_pull.max_concurrent_pools.as_ref(), "spec.prePull.maxConcurrentPools")?;
        let deadline = positive_duration(&pre_pull.deadline, DEFAULT_PULL_DEADLINE, "spec.prePull.deadline")?;
        Ok(Self { limit: limit.unwrap_or(DEFAULT_PULLING_POOLS), deadline })
    }
}

impl ParsedWave {
    fn parse(wave: &rolloutpolicy::Wave, deadline: Millis, path: &str) -> Result<Self, FieldError> {
        let fault = |field: &str, problem: &str| FieldError::new(format!("{path}.{field}"), problem);
        let name = wave.name.trim();
        if name.is_empty() {
            return Err(fault("name", "give the wave a name"));
        }
        names::check_label_value(name).map_err(|problem| fault("name", problem))?;
        let pools = wave.pools.iter().map(|pool| pool.trim().to_lowercase());
        let pools: BTreeSet<String> = pools.filter(|pool| !pool.is_empty()).collect();
        match &wave.nodepool_selector {
            Some(selector) => selector.check(&format!("{path}.nodepoolSelector"))?,
            None if pools.is_empty() => return Err(fault("pools", "name some pools, or give a nodepoolSelector")),
            None => {}
        }
        let needs_approval = match wave.approval.trim().to_lowercase().as_str() {
            "" | "automatic" => false,
            "manual" => true,
            _ => return Err(fault("approval", "use Manual or Automatic")),
        };
        let soak = seconds(&wave.soak, 0).map_err(|problem| fault("soak", &problem))? * SECOND;
        Ok(Self {
            name: name.into(),
            soak,
            optional: wave.optional,
            pools,
            selector: wave.nodepool_selector.clone(),
            limit: concurrency(wave.max_concurrent_pools.as_ref(), &format!("{path}.maxConcurrentPools"))?,
            max_failed: allowance(wave.max_failed_pools.as_ref(), &format!("{path}.maxFailedPools"))?,
            deadline: positive_duration(&wave.progress_deadline, deadline, &format!("{path}.progressDeadline"))?,
            needs_approval,
        })
    }

    /// Whether it names or selects the pool, though an earlier wave may take that.
    fn matches(&self, pool: &str, object: Option<&Meta>) -> bool {
        self.pools.contains(pool)
            || self.selector.as_ref().zip(object).is_some_and(|(selector, meta)| selector.matches(&meta.labels))
    }

    pub(crate) fn matches_any(&self, pools: &[Arc<Object<NodePool>>]) -> bool {
        pools.iter().any(|pool| self.matches(pool.meta.name(), Some(&pool.meta)))
    }

    /// It is in the spec, and not one of those that every policy ends with.
    pub(crate) fn is_listed(&self) -> bool {
        self.selector.is_some() || !self.pools.is_empty()
    }

    /// It blocks a rollout if it matches no pool.
    pub(crate) fn is_required(&self) -> bool {
        self.is_listed() && !self.optional
    }

    /// How many of its `pools` may be updating at once.
    pub(crate) fn budget(&self, pools: usize) -> usize {
        self.limit.map_or(pools, |limit| limit.of(pools))
    }

    /// How many of its `pools` may fail. A share is rounded down, so that it never allows more than it says.
    pub(crate) fn tolerance(&self, pools: usize) -> usize {
        match self.max_failed {
            None => 0,
            Some(Budget::Count(count)) => count as usize,
            Some(Budget::Percent(percent)) => pools.saturating_mul(percent as usize) / 100,
        }
    }
}

/// A number or share of pools that may be zero.
fn allowance(written: Option<&MaxUnavailable>, field: &str) -> Result<Option<Budget>, FieldError> {
    match written.map(MaxUnavailable::budget) {
        None => Ok(None),
        Some(Ok(limit @ (Budget::Count(_) | Budget::Percent(..=100)))) => Ok(Some(limit)),
        Some(_) => Err(FieldError::new(field, "use a whole number, or 0% to 100%")),
    }
}

/// A number or share of pools that may not.
fn concurrency(written: Option<&MaxUnavailable>, field: &str) -> Result<Option<Budget>, FieldError> {
    match written.map(MaxUnavailable::budget) {
        None => Ok(None),
        Some(Ok(limit @ (Budget::Count(1..) | Budget::Percent(1..=100)))) => Ok(Some(limit)),
        Some(_) => Err(FieldError::new(field, "use a number from 1, or 1% to 100%; to start nothing, set spec.paused")),
    }
}

pub(crate) fn positive_duration(text: &str, default: Millis, field: &str) -> Result<Millis, FieldError> {
    let length = seconds(text, default / SECOND).map_err(|problem| FieldError::new(field, problem))?;
    if length > 0 { Ok(length * SECOND) } else { Err(FieldError::new(field, "give at least 1s")) }
}

/// A duration in Go's syntax, as whole seconds.
pub(crate) fn seconds(text: &str, default: i64) -> Result<i64, String> {
    if text.trim().is_empty() {
        return Ok(default);
    }
    let seconds = i64::try_from(yurt_runtime::flags::duration(text)?.as_secs()).ok();
    seconds.filter(|seconds| *seconds <= MAX_DURATION).ok_or_else(|| "give at most 8760h".into())
}
