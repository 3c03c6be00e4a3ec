//! Node Leases.

use jiff::Timestamp;
use serde::Deserialize;
use yurt_api::{Kind, Meta, Object, Record, keys, kind};

/// Where kubelets keep their Leases, each under its node's name.
pub const NAMESPACE: &str = "kube-node-lease";

/// A node's heartbeat. Every renewal is a change, so a watch must choose what it enqueues.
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

    pub fn is_same_renewal(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}

impl Record for Lease {
    const KIND: &'static Kind = kind::LEASE;
    const PROTOBUF: Option<yurt_api::protobuf::Message> = Some(crate::cached::field_numbers::LEASE);

    fn compact(lease: &mut Object<Self>, previous: Option<&Object<Self>>, now: Timestamp) {
        // Any other time counts, not only a later one: a node whose clock was set back is still alive.
        let unrenewed = previous.filter(|previous| previous.spec == lease.spec);
        lease.body.heard_at = unrenewed.map_or(now, |previous| previous.heard_at);
        if lease.meta.annotations.get(keys::DELEGATE_HEARTBEAT) == Some("true") {
            let earlier = previous.map_or(0, |previous| previous.delegated_renewals);
            lease.body.delegated_renewals = earlier.saturating_add(unrenewed.is_none().into()).max(1);
        }
        let Meta { key, uid, version, .. } = std::mem::take(&mut lease.meta);
        lease.meta = Meta { key, uid, version, ..Meta::default() };
    }
}
