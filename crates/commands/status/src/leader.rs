//! Whether any manager is keeping the statuses that the report repeats.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yurt_api::{Key, Kind, Record, kind};
use yurt_runtime::{Selection, View, Watch, cache::WatchSource, leader::CHART_LEASE};

/// This machine's clock may differ from the leader's.
const CLOCK_MARGIN: i64 = 60;

/// The states are ordered from best to worst, so that the better of two Leases is the lesser.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "state")]
pub(crate) enum LeaderState {
    Leading { holder: String },
    Lapsed { holder: String, since: Timestamp },
    Vacant,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct ElectionLease {
    spec: Spec,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    holder_identity: Option<String>,
    renew_time: Option<Timestamp>,
    lease_duration_seconds: Option<i32>,
}

impl Record for ElectionLease {
    const KIND: &'static Kind = kind::LEASE;
}

impl LeaderState {
    pub(crate) fn source(lease: &Key) -> WatchSource {
        Watch::<ElectionLease>::only(Selection::all().in_namespace(lease.namespace())).into()
    }

    /// It looks at the charts' Lease too, so that a user need not know the name.
    pub(crate) fn find(lease: &Key, view: &View<'_>) -> Self {
        let candidates =
            [lease.name(), CHART_LEASE].map(|name| view.get::<ElectionLease>(Key::new(lease.namespace(), name)));
        candidates.iter().flatten().map(|lease| Self::of(lease, view.now())).min().unwrap_or(Self::Vacant)
    }

    pub(crate) fn of(ElectionLease { spec }: &ElectionLease, now: Timestamp) -> Self {
        let Some(holder) = spec.holder_identity.clone().filter(|holder| !holder.is_empty()) else {
            return Self::Vacant;
        };
        let (since, lasts) = (spec.renew_time.unwrap_or_default(), spec.lease_duration_seconds.unwrap_or_default());
        if now.as_second() - since.as_second() > i64::from(lasts) + CLOCK_MARGIN {
            Self::Lapsed { holder, since }
        } else {
            Self::Leading { holder }
        }
    }
}
