//! Node Leases, and the one definition of how long a node has been silent.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::Deserialize;
use yurt_api::{Key, Kind, Meta, Object, Record, kind};
use yurt_runtime::{Pending, Selection, View, Watch};

use crate::node::Node;

/// Where kubelets keep their Leases, each under its node's name.
pub const NAMESPACE: &str = "kube-node-lease";

/// On a Lease: `true` while another node of the site renews it for a node that cannot reach the cloud.
const DELEGATED: &str = "openyurt.io/delegate-heartbeat";

/// A node's heartbeat. Every renewal is a change, so a watch must choose what it wakes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Lease {
    spec: Spec,
    /// When we last saw it renewed, or first saw it. By our own clock, because a node's may be wrong.
    #[serde(skip)]
    pub heard_at: Timestamp,
    /// How many delegated renewals in a row we have seen; 0 while the node renews it itself.
    #[serde(skip)]
    pub delegated_renewals: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    renew_time: Option<Timestamp>,
}

impl Lease {
    pub fn is_delegated(&self) -> bool {
        self.delegated_renewals > 0
    }
}

impl Record for Lease {
    const KIND: &'static Kind = kind::LEASE;
    const PROTOBUF: Option<yurt_protobuf::Message> = Some(crate::protobuf::LEASE);

    fn compact(lease: &mut Object<Self>, previous: Option<&Object<Self>>, now: Timestamp) {
        // Any other time counts, not only a later one: a node whose clock was set back is still alive.
        let unrenewed = previous.filter(|previous| previous.spec == lease.spec);
        lease.body.heard_at = unrenewed.map_or(now, |previous| previous.heard_at);
        if lease.meta.annotations.get(DELEGATED) == Some("true") {
            let earlier = previous.map_or(0, |previous| previous.delegated_renewals);
            lease.body.delegated_renewals = earlier.saturating_add(unrenewed.is_none().into()).max(1);
        }
        let Meta { key, uid, version, .. } = std::mem::take(&mut lease.meta);
        lease.meta = Meta { key, uid, version, ..Meta::default() };
    }
}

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

/// The start of the silence that we can vouch for: the node's last heartbeat, or the time since which we would have
/// seen one, whichever is later. `None` while we are not listening. Nothing wakes a plan when that ends.
pub fn silent_since(view: &View<'_>, node: &Object<Node>) -> Option<Timestamp> {
    // A Lease that was deleted may have been fresh, and a live kubelet makes a new one.
    let renewed_at =
        of_node(view, node.meta.name()).map(|lease| lease.heard_at).or_else(|| view.last_deletion::<Lease>());
    renewed_at.into_iter().chain([node.heard_at.0, listening_since(view)?]).max()
}

/// Whether the API server holds a renewal that the cache lacks, as it does while a watch hangs. Ask before acting on
/// silence. It needs the right to get Leases in [`NAMESPACE`].
pub fn has_unseen_renewal(view: &View<'_>, node: &str) -> Result<bool, Pending> {
    let fresh = view.fetch(kind::LEASE, &Key::new(NAMESPACE, node))?.map(Object::<Lease>::from_value);
    Ok(match fresh {
        Some(Ok(fresh)) => of_node(view, node).is_none_or(|cached| cached.spec != fresh.spec),
        Some(Err(_)) => true,
        None => false,
    })
}
