//! What a rollout remembers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Target, Unit};

/// How many unfinished revisions are remembered. A unit that runs an older one counts as left behind.
const MAX_UNFINISHED: usize = 32;

/// The stored state of one workload's rollout. It names only the units that are being watched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    pub(crate) revision: String,
    content: String,
    attempt: String,
    /// The last revision that passed every wave, or that was there first.
    pub(crate) good: String,
    /// The revisions tried since then, oldest first.
    unfinished: Vec<String>,
    /// For a wave, the newest unfinished revision that passed it without a failure anywhere.
    pub(crate) cleared: BTreeMap<String, String>,
    pub(crate) passed: BTreeSet<String>,
    /// The wave that it has reached; `None` once it is complete.
    pub(crate) wave: Option<String>,
    /// A unit of that wave has passed its soak.
    pub(crate) proven: bool,
    /// Why the rollout stopped. Only a new revision or a retry clears it.
    pub(crate) failure: Option<String>,
    /// Pools in which some nodes have been started and others are still to come.
    pub(crate) open_pools: BTreeSet<String>,
    /// The units between the start of their update and the end of their soak.
    pub(crate) trials: BTreeMap<String, Trial>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Trial {
    pub(crate) revision: String,
    pub(crate) healthy: bool,
    /// When `healthy` last changed, in seconds since the epoch.
    pub(crate) since: i64,
    /// The seconds of earlier unhealthy spells. They count towards the deadline, or a flapping unit would never fail.
    pub(crate) spent: i64,
}

impl Progress {
    /// The progress that `stored` amounts to now that the spec asks for `target`.
    pub(crate) fn resume(stored: Option<&Self>, target: &Target<'_>, attempt: &str, units: &[Unit<'_>]) -> Self {
        let Some(stored) = stored.filter(|stored| !stored.good.is_empty()) else {
            let good = most_common_other(units, target.revision).unwrap_or(target.revision);
            let mut first = Self { good: good.into(), ..Self::default() }.afresh(target, attempt);
            first.wave.take_if(|_| good == target.revision);
            return first;
        };
        if stored.content == target.content && stored.attempt == attempt {
            stored.clone().renamed(target.revision)
        } else {
            stored.afresh(target, attempt)
        }
    }

    fn afresh(&self, target: &Target<'_>, attempt: &str) -> Self {
        let mut cleared = self.cleared.clone();
        if self.failure.is_none() && !self.is_complete() {
            cleared.extend(self.passed.iter().map(|wave| (wave.clone(), self.revision.clone())));
        }
        // A revision that comes round again must pass the waves again.
        cleared.retain(|_, revision| revision != target.revision && *revision != self.good);
        let mut unfinished = self.unfinished.clone();
        unfinished.retain(|revision| revision != target.revision);
        unfinished.push(target.revision.into());
        unfinished.drain(..unfinished.len().saturating_sub(MAX_UNFINISHED));
        Self {
            revision: target.revision.into(),
            content: target.content.into(),
            attempt: attempt.into(),
            good: self.good.clone(),
            unfinished,
            cleared,
            wave: Some(String::new()),
            ..Self::default()
        }
    }

    /// The same rollout under a revision that differs only in replicas.
    fn renamed(mut self, revision: &str) -> Self {
        let old = std::mem::replace(&mut self.revision, revision.into());
        let trials = self.trials.values_mut().map(|trial| &mut trial.revision);
        for name in trials.chain(&mut self.unfinished).chain([&mut self.good]).filter(|name| **name == old) {
            *name = revision.into();
        }
        self
    }

    pub(crate) fn complete(&mut self) {
        self.good.clone_from(&self.revision);
        self.wave = None;
        self.proven = false;
        self.unfinished.clear();
        self.cleared.clear();
        self.passed.clear();
    }

    /// Orders revisions by age. Those from before the last good one come first, as `None`.
    pub(crate) fn rank(&self, revision: &str) -> Option<usize> {
        std::iter::once(&self.good).chain(&self.unfinished).position(|known| known == revision)
    }

    /// Every wave has passed. Units that were offline may still have to catch up.
    pub fn is_complete(&self) -> bool {
        self.wave.is_none()
    }

    pub fn last_good(&self) -> &str {
        &self.good
    }

    /// The revisions that a unit may still be sent to, which must not be pruned.
    pub fn needed_revisions(&self) -> impl Iterator<Item = &str> {
        [&self.revision, &self.good].into_iter().chain(self.cleared.values()).map(String::as_str)
    }
}

fn most_common_other<'a>(units: &[Unit<'a>], target: &str) -> Option<&'a str> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for revision in units.iter().filter_map(|unit| unit.revision).filter(|name| !name.is_empty() && *name != target) {
        *counts.entry(revision).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(revision, _)| revision)
}
