//! How long a node has been silent, going by its Lease and its status reports.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use yurt_api::{Key, Object, kind};
use yurt_kubernetes::cached::{
    lease::{Lease, NAMESPACE},
    node::Node,
};
use yurt_runtime::{FetchPending, Selection, View, Watch};

/// The Leases of all nodes.
pub fn watch() -> Watch<Lease> {
    Watch::only(Selection::all().in_namespace(NAMESPACE))
}

pub fn of_node(view: &View<'_>, node: &str) -> Option<Arc<Object<Lease>>> {
    view.get(Key::new(NAMESPACE, node))
}

/// How long a node may be silent: `--node-monitor-grace-period`, or else the default of the cluster's own release.
/// A server that does not tell its version gets the longer one.
pub fn grace_period(flag: Option<Duration>, view: &View<'_>) -> Duration {
    flag.unwrap_or_else(|| Duration::from_secs(if matches!(view.server_minor_version(), Some(..32)) { 40 } else { 50 }))
}

/// Since when every heartbeat would have reached us. `None` while none would.
pub fn listening_since(view: &View<'_>) -> Option<Timestamp> {
    Some(view.watched_since::<Lease>()?.max(view.watched_since::<Node>()?))
}

/// When the node's silence began: at its last heartbeat, or when we started listening, whichever is later. `None` while
/// we are not listening. No event says that listening has resumed, so the caller must requeue.
pub fn silent_since(view: &View<'_>, node: &Object<Node>) -> Option<Timestamp> {
    // A Lease that was deleted may have been fresh, and a live kubelet makes a new one.
    let renewed_at =
        of_node(view, node.meta.name()).map(|lease| lease.heard_at).or_else(|| view.last_deletion::<Lease>());
    renewed_at.into_iter().chain([node.heard_at.0, listening_since(view)?]).max()
}

/// Whether the API server holds a renewal that the cache lacks, as it does while a watch hangs. Ask before acting on
/// silence. It needs the right to get Leases in [`NAMESPACE`].
pub fn has_unseen_renewal(view: &View<'_>, node: &str) -> Result<bool, FetchPending> {
    let fresh = view.fetch(kind::LEASE, &Key::new(NAMESPACE, node))?.map(Object::<Lease>::from_value);
    Ok(match fresh {
        Some(Ok(fresh)) => of_node(view, node).is_none_or(|cached| !cached.is_same_renewal(&fresh)),
        Some(Err(_)) => true,
        None => false,
    })
}
