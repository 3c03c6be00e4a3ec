//! Admission warnings about what is allowed, and is probably a mistake.
//!
//! Each function here adds the checks for one kind to that kind's validating hook, and each module finds one kind of
//! mistake. A check looks only at what the request changes, so applying the same file again gives no warning. It reads
//! only the cache, and [`Hook::warns`] drops its warnings if the cache could not answer. It names another object only
//! if [`View::may_name_others`].

mod fleet_keys;
mod placeholders;
mod policy_gates;
mod pool_references;
mod removals;
mod rollouts;
#[cfg(test)]
mod tests;

use yurt_api::{nodepool::NodePool, spelling, yurtappdaemon::YurtAppDaemon, yurtappset::YurtAppSet};
use yurt_runtime::{Hook, View, Watch};

/// One kind of mistake draws at most this many warnings, which leaves room for the other kinds.
const MAX_WARNINGS: usize = 10;
/// How many pools or workloads one warning names.
const MAX_NAMED: usize = 3;

/// The end of a warning about a name that does not exist. It suggests a similar name only to a caller who may list
/// them, since even a hint would help others to guess it.
fn correction<'n>(typed: &str, existing: impl Iterator<Item = &'n str>, listing: &str, view: &View<'_>) -> String {
    if view.may_name_others() {
        spelling::suggestion(spelling::nearest(typed, existing))
    } else {
        format!("; see kubectl get {listing}")
    }
}

/// Says so, if there is no NodePool of this name.
pub fn missing_pool(name: &str, view: &View<'_>) -> Option<String> {
    view.get::<NodePool>(name).is_none().then(|| {
        let pools = view.list::<NodePool>();
        let meant = correction(name, pools.iter().map(|pool| pool.meta.name()), "nodepools", view);
        format!("there is no NodePool {name:?}{meant}")
    })
}

/// For any kind: labels and annotations under our prefix that will have no effect.
pub fn for_any_kind(hook: Hook) -> Hook {
    let kind = hook.kind;
    hook.warns(move |edit, _| fleet_keys::in_metadata(kind, edit))
}

/// For any kind that can follow a RolloutPolicy. Its controller watches the policies.
pub fn for_workload(hook: Hook) -> Hook {
    for_any_kind(hook).warns(rollouts::missing_policy)
}

pub fn for_set(hook: Hook) -> Hook {
    for_workload(hook)
        .reads(Watch::<NodePool>::all())
        .warns(removals::by_app_edit::<YurtAppSet>)
        .warns(|edit, view| pool_references::unmatched(edit, view, pool_references::of_set))
        .warns(|edit, _| placeholders::unfilled(edit, placeholders::in_set))
}

pub fn for_daemon(hook: Hook) -> Hook {
    for_workload(hook)
        .reads(Watch::<NodePool>::all())
        .warns(removals::by_app_edit::<YurtAppDaemon>)
        .warns(|edit, view| pool_references::unmatched(edit, view, pool_references::of_daemon))
        .warns(|edit, _| placeholders::unfilled(edit, placeholders::in_daemon))
}

pub fn for_overrider(hook: Hook) -> Hook {
    for_any_kind(hook)
        .reads(Watch::<NodePool>::all())
        .warns(|edit, view| pool_references::unmatched(edit, view, pool_references::of_overrider))
        .warns(|edit, _| placeholders::unfilled(edit, placeholders::in_overrider))
}

pub fn for_static_set(hook: Hook) -> Hook {
    for_workload(hook).warns(|edit, _| placeholders::unfilled(edit, placeholders::in_static_set))
}

pub fn for_policy(hook: Hook) -> Hook {
    for_any_kind(hook)
        .reads(Watch::<NodePool>::all())
        .warns(|edit, view| pool_references::unmatched(edit, view, pool_references::of_policy))
        .warns(rollouts::empty_waves)
        .warns(policy_gates::past_freezes)
        .warns(policy_gates::idle_tolerances)
        .warns(|edit, _| policy_gates::weak_checks(edit))
}

/// Sets and daemons are read only if their own controllers cache them. Otherwise nothing would remove a workload.
pub fn for_pool(hook: Hook) -> Hook {
    for_any_kind(hook)
        .warns(|edit, _| fleet_keys::in_pool_attributes(edit))
        .warns(|edit, _| rollouts::unknown_time_zone(edit))
        .warns(removals::by_pool_edit::<YurtAppSet>)
        .warns(removals::by_pool_edit::<YurtAppDaemon>)
}
