//! Edits that take workloads out of pools.

use yurt_api::{Meta, keys::WORKLOAD_POOL, names::some_of, nodepool::NodePool, rolloutpolicy};
use yurt_runtime::{ObjectEdit, View};
use yurt_workloads::AppKind;

use crate::MAX_NAMED;

/// Counts the pools that a set or daemon chose, and no longer does. Each has one workload.
pub(crate) fn by_app_edit<A: AppKind>(ObjectEdit { new, old }: &ObjectEdit<A>, view: &View<'_>) -> Vec<String> {
    let Some(old) = old.as_ref().filter(|old| !old.meta.terminating) else { return Vec::new() };
    let pools = view.list::<NodePool>();
    let chosen: Vec<&Meta> = pools.iter().map(|pool| &pool.meta).filter(|pool| old.chooses(pool)).collect();
    let dropped: Vec<&str> = chosen.iter().filter(|pool| !new.chooses(pool)).map(|pool| pool.name()).collect();
    if dropped.is_empty() {
        return Vec::new();
    }
    let removal = format!("this edit removes {} of {} workloads", dropped.len(), chosen.len());
    let unless = rolloutpolicy::named_by(&new.meta).map(|name| format!(", unless RolloutPolicy {name:?} holds that"));
    let unless = unless.unwrap_or_default();
    vec![if view.may_name_others() {
        format!("{removal}, from {}{unless}", some_of(dropped, MAX_NAMED))
    } else {
        format!("{removal}{unless}; see kubectl get nodepools --show-labels")
    }]
}

/// Counts the sets or daemons that chose a pool by labels that it no longer has.
pub(crate) fn by_pool_edit<A: AppKind>(ObjectEdit { new, old }: &ObjectEdit<NodePool>, view: &View<'_>) -> Vec<String> {
    let Some(old) = old.as_ref().filter(|old| old.meta.labels != new.meta.labels) else { return Vec::new() };
    let mut apps = view.list::<A>();
    apps.retain(|app| app.chooses(&old.meta) && !app.chooses(&new.meta) && !app.meta.terminating);
    let (kind, names) = (A::KIND, some_of(apps.iter().map(|app| app.meta.key.as_str()), MAX_NAMED));
    let (removed, owners) = match apps.len() {
        0 => return Vec::new(),
        1 => ("1 workload".to_owned(), format!("that of {kind} {names}")),
        count => (format!("{count} workloads"), format!("those of {kind}s {names}")),
    };
    vec![if view.may_name_others() {
        format!("these labels remove {removed} from the pool, {owners}")
    } else {
        let listing = format!("kubectl get deployments,statefulsets -A -l {WORKLOAD_POOL}={}", new.meta.name());
        format!("these labels remove {removed} of {kind}s from the pool; see {listing}")
    }]
}
