//! Keeps the replicas of topology entries and of tweaks in step.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::TopologyPool;
use crate::json;

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CarriedTweaks {
    /// The pools that the topology showed. Any other was added since.
    pools: BTreeSet<String>,
    tweaks: Vec<Value>,
    /// A pool whose entry has lost its replicas loses them in the tweaks too. Earlier builds kept them, and a set that
    /// they stored so must not be scaled by an upgrade.
    #[serde(default)]
    follows_removals: bool,
}

impl CarriedTweaks {
    pub(super) fn new(pools: &[&str], tweaks: &[Value]) -> Self {
        let pools = pools.iter().map(|pool| (*pool).to_owned()).collect();
        Self { pools, tweaks: tweaks.to_vec(), follows_removals: true }
    }
}

/// The positions of the last tweaks that give replicas. A set may have a tweak for each of thousands of pools.
#[derive(Default)]
struct LastTweaks {
    naming: HashMap<String, usize>,
    with_selector: Option<usize>,
}

impl LastTweaks {
    fn of(tweaks: &[Value]) -> Self {
        let mut last = Self::default();
        for (position, tweak) in tweaks.iter().enumerate() {
            last.note(position, tweak);
        }
        last
    }

    fn note(&mut self, position: usize, tweak: &Value) {
        if tweak["tweaks"]["replicas"].is_i64() {
            let named = json::items(&tweak["pools"]).iter().filter_map(Value::as_str);
            self.naming.extend(named.map(|pool| (pool.to_owned(), position)));
            self.with_selector = tweak["nodepoolSelector"].is_object().then_some(position).or(self.with_selector);
        }
    }

    fn replicas_of(&self, pool: &str, tweaks: &[Value], default: i64) -> i64 {
        self.naming.get(pool).and_then(|position| tweaks[*position]["tweaks"]["replicas"].as_i64()).unwrap_or(default)
    }
}

/// The carried tweaks, changed just enough to give each pool the replicas of its entry.
pub(super) fn tweaks_for(entries: &[TopologyPool], carried: CarriedTweaks, default: i64) -> Vec<Value> {
    let CarriedTweaks { pools: shown, mut tweaks, follows_removals } = carried;
    if follows_removals {
        let counted: BTreeSet<&String> =
            entries.iter().filter(|entry| entry.replicas.is_some()).flat_map(TopologyPool::pools).collect();
        let is_released = |pool: &Value| {
            let pool = json::text(pool).to_owned();
            shown.contains(&pool) && !counted.contains(&pool)
        };
        tweaks.retain_mut(|tweak| release(tweak, is_released));
    }
    let mut last = LastTweaks::of(&tweaks);
    for (entry, replicas) in entries.iter().filter_map(|entry| Some((entry, entry.replicas?))) {
        let differs = |pool: &&String| !shown.contains(*pool) || last.replicas_of(pool, &tweaks, default) != replicas;
        let edited: Vec<&String> = entry.pools().iter().filter(differs).collect();
        let Some(first) = edited.first() else { continue };
        let may_decide = last.naming.get(*first).copied().max(last.with_selector);
        match may_decide.map(|position| &mut tweaks[position]) {
            Some(own) if edited.len() == 1 && own["pools"] == json!(edited) && own["nodepoolSelector"].is_null() => {
                json::object_at(own, &["tweaks"]).insert("replicas".into(), replicas.into());
            }
            _ => {
                let tweak = json!({"pools": edited, "tweaks": {"replicas": replicas}});
                last.note(tweaks.len(), &tweak);
                tweaks.push(tweak);
            }
        }
    }
    tweaks
}

/// Stops `tweak` from giving replicas to the pools that have lost theirs, if that changes nothing else. `false` if
/// nothing is left of it.
fn release(tweak: &mut Value, is_released: impl Fn(&Value) -> bool) -> bool {
    let named = json::items(&tweak["pools"]);
    let kept: Vec<Value> = named.iter().filter(|pool| !is_released(pool)).cloned().collect();
    if kept.len() == named.len() || !tweak["tweaks"]["replicas"].is_i64() || !tweak["nodepoolSelector"].is_null() {
        return true;
    }
    let sets_more = tweak["tweaks"].as_object().is_some_and(|fields| fields.len() > 1);
    match (sets_more, kept.is_empty()) {
        (false, true) => return false,
        (false, false) => drop(json::object_at(tweak, &[]).insert("pools".into(), kept.into())),
        (true, true) => drop(json::take(tweak, &["tweaks", "replicas"])),
        (true, false) => {}
    }
    true
}

/// The carried entries whose pools are all still listed, then a plain entry for each other pool.
pub(super) fn entries_for(
    pools: &[&str],
    tweaks: &[Value],
    mut entries: Vec<TopologyPool>,
    default: i64,
) -> Vec<TopologyPool> {
    let (last, listed) = (LastTweaks::of(tweaks), pools.iter().copied().collect::<BTreeSet<_>>());
    let replicas_of = |pool: &String| last.replicas_of(pool, tweaks, default);
    entries.retain(|entry| {
        let replicas: BTreeSet<i64> = entry.pools().iter().map(replicas_of).collect();
        replicas.len() <= 1 && entry.pools().iter().all(|pool| listed.contains(pool.as_str()))
    });
    let mut covered: BTreeSet<String> = entries.iter().flat_map(TopologyPool::pools).cloned().collect();
    entries.extend(
        pools.iter().filter(|pool| covered.insert((**pool).to_owned())).map(|pool| TopologyPool::of_pool(pool)),
    );
    for entry in &mut entries {
        entry.replicas = entry.pools().first().map(replicas_of).or(entry.replicas);
    }
    entries
}
