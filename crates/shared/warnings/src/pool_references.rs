//! Pool names and selectors that match no NodePool.

use std::collections::BTreeSet;

use serde_json::json;
use yurt_api::{
    nodepool::NodePool, rolloutpolicy::RolloutPolicy, selector::LabelSelector, yurtappdaemon::YurtAppDaemon,
    yurtappoverrider::YurtAppOverrider, yurtappset::YurtAppSet,
};
use yurt_kubernetes::selector::Selector;
use yurt_runtime::{ObjectEdit, View};

use crate::{MAX_WARNINGS, correction};

/// Each selector is tried on every pool, so the work must not grow with the request as well.
const MAX_SELECTORS: usize = 500;

/// The pools that one part of an object names or selects. The names are in the form in which they are compared.
pub(crate) struct PoolChoice<'a> {
    /// The parent of the fields `pools` and `nodepoolSelector`.
    path: String,
    names: Vec<String>,
    selector: Option<&'a LabelSelector>,
}

pub(crate) fn of_set(set: &YurtAppSet) -> Vec<PoolChoice<'_>> {
    let spec = &set.spec;
    let own = PoolChoice { path: "spec".into(), names: spec.pools.clone(), selector: spec.nodepool_selector.as_ref() };
    let tweaks = spec.workload.workload_tweaks.iter().enumerate().map(|(index, tweak)| PoolChoice {
        path: format!("spec.workload.workloadTweaks[{index}]"),
        names: tweak.pools.clone(),
        selector: tweak.nodepool_selector.as_ref(),
    });
    [own].into_iter().chain(tweaks).collect()
}

pub(crate) fn of_daemon(daemon: &YurtAppDaemon) -> Vec<PoolChoice<'_>> {
    vec![PoolChoice { path: "spec".into(), names: Vec::new(), selector: daemon.spec.nodepool_selector.as_ref() }]
}

pub(crate) fn of_overrider(overrider: &YurtAppOverrider) -> Vec<PoolChoice<'_>> {
    let entries = overrider.entries.iter().enumerate().map(|(index, entry)| {
        let names = entry.pools.iter().map(|name| name.trim()).filter(|name| *name != "*");
        let names = names.map(|name| name.strip_prefix('-').unwrap_or(name).to_owned());
        PoolChoice { path: format!("entries[{index}]"), names: names.collect(), selector: None }
    });
    entries.collect()
}

pub(crate) fn of_policy(policy: &RolloutPolicy) -> Vec<PoolChoice<'_>> {
    let waves = policy.spec.waves.iter().enumerate().map(|(index, wave)| PoolChoice {
        path: format!("spec.waves[{index}]"),
        names: wave.pools.iter().map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()).collect(),
        selector: wave.nodepool_selector.as_ref(),
    });
    waves.collect()
}

/// Warns once of each name and selector that the stored object does not have.
pub(crate) fn unmatched<B>(
    edit: &ObjectEdit<B>,
    view: &View<'_>,
    choices: fn(&B) -> Vec<PoolChoice<'_>>,
) -> Vec<String> {
    let (new, old) = (choices(&edit.new), edit.old.as_deref().map(choices).unwrap_or_default());
    let pools = view.list::<NodePool>();
    let existing: BTreeSet<&str> = pools.iter().map(|pool| pool.meta.name()).collect();

    let mut seen: BTreeSet<&str> = names(&old).map(|(_, name)| name).collect();
    let absent = names(&new).filter(|(_, name)| !existing.contains(name) && seen.insert(name)).map(|(path, name)| {
        let meant = correction(name, existing.iter().copied(), "nodepools", view);
        format!("{path}.pools: there is no NodePool {name:?}{meant}")
    });

    let text = |selector: &LabelSelector| json!(selector).to_string();
    let mut seen: BTreeSet<String> = selectors(&old).map(|(_, selector)| text(selector)).collect();
    let written = selectors(&new).filter(|(_, selector)| seen.insert(text(selector))).take(MAX_SELECTORS);
    let empty = written.filter(|(_, selector)| !pools.iter().any(|pool| selector.matches(&pool.meta.labels)));
    let empty = empty.map(|(path, _)| format!("{path}.nodepoolSelector matches no NodePool"));

    absent.take(MAX_WARNINGS).chain(empty.take(MAX_WARNINGS)).collect()
}

fn names<'c>(choices: &'c [PoolChoice<'_>]) -> impl Iterator<Item = (&'c str, &'c str)> {
    choices.iter().flat_map(|choice| choice.names.iter().map(|name| (choice.path.as_str(), name.as_str())))
}

fn selectors<'c>(choices: &'c [PoolChoice<'_>]) -> impl Iterator<Item = (&'c str, &'c LabelSelector)> {
    choices.iter().filter_map(|choice| Some((choice.path.as_str(), choice.selector?)))
}
