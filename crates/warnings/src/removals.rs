//! Edits that take workloads out of pools.

use yurt_api::{Meta, names::some_of, nodepool::NodePool, rolloutpolicy};
use yurt_runtime::{Edit, View};
use yurt_workloads::Application;

use crate::MAX_NAMED;

/// Counts the pools that a set or daemon chose, and no longer does. Each has one workload.
pub(crate) fn by_app_edit<A: Application>(Edit { new, old }: &Edit<A>, view: &View<'_>) -> Vec<String> {
    let Some(old) = old.as_ref().filter(|old| !old.meta.terminating) else { return Vec::new() };
    let pools = view.list::<NodePool>();
    let chosen: Vec<&Meta> = pools.iter().map(|pool| &pool.meta).filter(|pool| old.chooses(pool)).collect();
    let dropped: Vec<&str> = chosen.iter().filter(|pool| !new.chooses(pool)).map(|pool| pool.name()).collect();
    if dropped.is_empty() {
        return Vec::new();
    }
    let (count, total, pools) = (dropped.len(), chosen.len(), some_of(dropped, MAX_NAMED));
    let unless = rolloutpolicy::named_by(&new.meta).map(|name| format!(", unless RolloutPolicy {name:?} holds that"));
    vec![format!("this edit removes {count} of {total} workloads, from {pools}{}", unless.unwrap_or_default())]
}

/// Counts the sets or daemons that chose a pool by labels that it no longer has.
pub(crate) fn by_pool_edit<A: Application>(Edit { new, old }: &Edit<NodePool>, view: &View<'_>) -> Vec<String> {
    let Some(old) = old.as_ref().filter(|old| old.meta.labels != new.meta.labels) else { return Vec::new() };
    let mut apps = view.list::<A>();
    apps.retain(|app| app.chooses(&old.meta) && !app.chooses(&new.meta) && !app.meta.terminating);
    let (kind, names) = (A::KIND, some_of(apps.iter().map(|app| app.meta.key.as_str()), MAX_NAMED));
    match apps.len() {
        0 => Vec::new(),
        1 => vec![format!("these labels remove 1 workload from the pool, that of {kind} {names}")],
        count => vec![format!("these labels remove {count} workloads from the pool, those of {kind}s {names}")],
    }
}
