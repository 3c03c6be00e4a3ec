//! A RolloutPolicy's spec, checked and parsed.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

use jiff::Timestamp;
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
    clock::{Millis, SECOND},
    window::{MaintenanceWindow, time_zone},
};

const MAX_WAVES: usize = 50;
const MAX_WINDOWS: usize = 20;
const DEFAULT_DEADLINE: i64 = 600;
/// A year, in seconds.
const MAX_DURATION: i64 = 365 * 24 * 3600;

/// The waves that follow the listed ones. No listed wave can have these names.
const OTHER_POOLS: &str = "(other pools)";
const NO_POOL: &str = "(no pool)";

#[derive(Debug)]
pub struct ParsedPolicy {
    /// The listed waves, then one for the other pools and one for nodes in no pool.
    pub(crate) waves: Vec<ParsedWave>,
    pub(crate) deadline: Millis,
    pub(crate) rolls_back: bool,
    pub(crate) paused: bool,
    windows: Vec<MaintenanceWindow>,
    max_removed: Option<Budget>,
}

#[derive(Debug, Default)]
pub(crate) struct ParsedWave {
    pub(crate) name: String,
    pub(crate) soak: Millis,
    optional: bool,
    pools: BTreeSet<String>,
    selector: Option<LabelSelector>,
    limit: Option<Budget>,
}

/// The waves that every policy ends with.
fn last_waves() -> [ParsedWave; 2] {
    [OTHER_POOLS, NO_POOL].map(|name| ParsedWave { name: name.into(), ..ParsedWave::default() })
}

impl ParsedPolicy {
    /// Stands in where a workload has no policy to follow.
    pub(crate) fn unrestricted() -> &'static Self {
        static POLICY: LazyLock<ParsedPolicy> = LazyLock::new(|| ParsedPolicy {
            waves: last_waves().into(),
            deadline: DEFAULT_DEADLINE * SECOND,
            rolls_back: false,
            paused: false,
            windows: Vec::new(),
            max_removed: None,
        });
        &POLICY
    }

    /// Fails with the first fault of the spec.
    pub fn parse(spec: &Spec) -> Result<Self, FieldError> {
        for (field, count, most) in
            [("waves", spec.waves.len(), MAX_WAVES), ("windows", spec.windows.len(), MAX_WINDOWS)]
        {
            if count > most {
                return Err(FieldError::new(format!("spec.{field}"), format!("list at most {most}")));
            }
        }
        let mut waves: Vec<ParsedWave> = Vec::new();
        for (index, wave) in spec.waves.iter().enumerate() {
            let path = format!("spec.waves[{index}]");
            let wave = ParsedWave::parse(wave, &path)?;
            if waves.iter().any(|earlier| earlier.name == wave.name) {
                return Err(FieldError::new(format!("{path}.name"), "an earlier wave has this name"));
            }
            waves.push(wave);
        }
        waves.extend(last_waves());
        let deadline = seconds(&spec.progress_deadline, DEFAULT_DEADLINE)
            .and_then(|deadline| if deadline > 0 { Ok(deadline * SECOND) } else { Err("give at least 1s".into()) })
            .map_err(|problem| FieldError::new("spec.progressDeadline", problem))?;
        let rolls_back = match spec.on_failure.trim().to_lowercase().as_str() {
            "" | "halt" => false,
            "rollback" => true,
            _ => return Err(FieldError::new("spec.onFailure", "use Halt or Rollback")),
        };
        let windows = spec.windows.iter().enumerate();
        let windows =
            windows.map(|(index, window)| MaintenanceWindow::parse(window, &format!("spec.windows[{index}]")));
        let windows = windows.collect::<Result<_, _>>()?;
        let max_removed = match spec.max_removed_pools.as_ref().map(MaxUnavailable::budget) {
            None => None,
            Some(Ok(limit @ (Budget::Count(_) | Budget::Percent(..=100)))) => Some(limit),
            Some(_) => return Err(FieldError::new("spec.maxRemovedPools", "use a whole number, or 0% to 100%")),
        };
        Ok(Self { waves, deadline, rolls_back, paused: spec.paused, windows, max_removed })
    }

    /// The names of the waves that would block a rollout, because none of `pools` matches them.
    pub fn empty_waves(&self, pools: &[Arc<Object<NodePool>>]) -> impl Iterator<Item = &str> {
        self.waves.iter().filter(|wave| wave.is_required() && !wave.matches_any(pools)).map(|wave| wave.name.as_str())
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

    /// `now` if an update may start in a pool that names this time zone, and otherwise when one next may.
    pub(crate) fn opening(&self, zone: Option<&str>, now: Timestamp) -> Result<Timestamp, String> {
        if self.windows.is_empty() {
            return Ok(now);
        }
        let zone = zone.map(time_zone).transpose();
        let zone = zone.map_err(|problem| format!("annotation {TIME_ZONE}: {problem}"))?;
        let openings = self.windows.iter().filter_map(|window| window.opening(now, zone.as_ref()));
        openings.min().ok_or_else(|| "no window opens within a week".into())
    }
}

impl ParsedWave {
    fn parse(wave: &rolloutpolicy::Wave, path: &str) -> Result<Self, FieldError> {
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
        let limit = match wave.max_concurrent_pools.as_ref().map(MaxUnavailable::budget) {
            None => None,
            Some(Ok(limit @ (Budget::Count(1..) | Budget::Percent(1..=100)))) => Some(limit),
            Some(_) => {
                let cure = "use a number from 1, or 1% to 100%; to start nothing, set spec.paused";
                return Err(fault("maxConcurrentPools", cure));
            }
        };
        let soak = seconds(&wave.soak, 0).map_err(|problem| fault("soak", &problem))? * SECOND;
        Ok(Self {
            name: name.into(),
            soak,
            optional: wave.optional,
            pools,
            selector: wave.nodepool_selector.clone(),
            limit,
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
}

/// A duration in Go's syntax, as whole seconds.
pub(crate) fn seconds(text: &str, default: i64) -> Result<i64, String> {
    if text.trim().is_empty() {
        return Ok(default);
    }
    let seconds = i64::try_from(yurt_runtime::flags::duration(text)?.as_secs()).ok();
    seconds.filter(|seconds| *seconds <= MAX_DURATION).ok_or_else(|| "give at most 8760h".into())
}
