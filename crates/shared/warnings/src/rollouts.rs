//! What would block a rollout.

use serde::de::IgnoredAny;
use yurt_api::{
    keys::TIME_ZONE,
    nodepool::NodePool,
    rolloutpolicy::{self, RolloutPolicy, Wave},
};
use yurt_rollout::ParsedPolicy;
use yurt_runtime::{ObjectEdit, View};

use crate::{MAX_WARNINGS, correction};

pub(crate) fn missing_policy(ObjectEdit { new, old }: &ObjectEdit<IgnoredAny>, view: &View<'_>) -> Vec<String> {
    let before = old.as_ref().and_then(|old| rolloutpolicy::named_by(&old.meta));
    let Some(name) = rolloutpolicy::named_by(&new.meta).filter(|name| before != Some(name)) else { return Vec::new() };
    let policies = view.list_in::<RolloutPolicy>(new.meta.namespace());
    let names = || policies.iter().map(|policy| policy.meta.name());
    if names().any(|existing| existing == name) {
        return Vec::new();
    }
    let meant = correction(name, names(), &format!("rolloutpolicies -n {}", new.meta.namespace()), view);
    vec![format!("this namespace has no RolloutPolicy {name:?}, and updates are blocked until it does{meant}")]
}

pub(crate) fn empty_waves(ObjectEdit { new, old }: &ObjectEdit<RolloutPolicy>, view: &View<'_>) -> Vec<String> {
    let Ok(policy) = ParsedPolicy::parse(&new.spec) else { return Vec::new() };
    let is_unchanged = |name: &str| old.as_deref().is_some_and(|old| choice_of(old, name) == choice_of(new, name));
    let pools = view.list::<NodePool>();
    let written = policy.empty_waves(&pools).filter(|name| !is_unchanged(name)).take(MAX_WARNINGS);
    let cure = "correct it, or give it optional: true";
    written
        .map(|name| format!("wave {name:?} matches no NodePool, and will block rollouts (EmptyWave); {cure}"))
        .collect()
}

/// The fields of a wave that decide whether it is empty, and may be.
fn choice_of<'p>(policy: &'p RolloutPolicy, wave: &str) -> Option<impl PartialEq + use<'p>> {
    let Wave { pools, nodepool_selector, optional, .. } = policy.spec.waves.iter().find(|it| it.name.trim() == wave)?;
    Some((pools, nodepool_selector, optional))
}

pub(crate) fn unknown_time_zone(ObjectEdit { new, old }: &ObjectEdit<IgnoredAny>) -> Vec<String> {
    let before = old.as_ref().and_then(|old| old.meta.annotations.get(TIME_ZONE));
    let written = new.meta.annotations.non_empty(TIME_ZONE).filter(|zone| before != Some(zone));
    let problem = written.and_then(|zone| yurt_rollout::time_zone(zone).err());
    problem.map(|problem| format!("annotation {TIME_ZONE}: {problem}")).into_iter().collect()
}
