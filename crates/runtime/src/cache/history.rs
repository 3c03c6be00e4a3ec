//! Whether the cluster still has the history that the cache has followed. Restoring etcd from a backup takes it back.
//!
//! Revisions cannot tell, because they soon grow past the lost ones. The election's Lease can: it is renewed every few
//! seconds, so any backup holds an older version than the last that was seen, and a `get` of it is answered from etcd.

use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::{sync::watch, time::Instant};
use yurt_api::{Key, Object, kind::LEASE};

use crate::{
    ObjectRef, Selection,
    client::{ApiClient, ApiError, ListPortion, ListWatch},
};

const STALE_SERVER: &str = "etcd went back in time, and the API server's cache did not; restart every kube-apiserver. Nothing is written until then";

pub(crate) struct ClusterHistory {
    /// Lists that began before this may hold what never happened. `None` while the API server's own cache does.
    trusted_since: watch::Sender<Option<Instant>>,
    /// The Lease, and the latest version that it was seen to have.
    last_seen_lease: Mutex<Option<(Key, u64)>>,
}

impl ClusterHistory {
    pub(super) fn new() -> Self {
        Self { trusted_since: watch::Sender::new(Some(Instant::now())), last_seen_lease: Mutex::default() }
    }

    pub(super) fn trusted_since(&self) -> Option<Instant> {
        *self.trusted_since.borrow()
    }

    /// Resolves once a list that began at `listed_at` must be made again.
    pub(super) async fn outdates(&self, listed_at: Instant) {
        // The sender is part of `self`, so this cannot fail.
        drop(self.trusted_since.subscribe().wait_for(|since| since.is_some_and(|since| since > listed_at)).await);
    }

    /// Has every watch list again, unless they must all wait for the API server anyway.
    pub(super) fn went_back(&self) {
        if self.trusted_since().is_some() {
            self.start_over();
        }
    }

    fn start_over(&self) {
        tracing::warn!("the cluster's history went back, as after a restore of etcd; listing everything again");
        self.trusted_since.send_replace(Some(Instant::now()));
    }

    /// Notes the Lease as a server that can be trusted has just returned it.
    pub(crate) fn note_lease(&self, lease: &Key, found: Option<&Value>) {
        *self.last_seen_lease.lock() = Some((lease.clone(), version_of(found)));
        if self.trusted_since().is_none() {
            self.start_over();
        }
    }

    /// Reads the Lease, and has every watch list again if it has gone back.
    ///
    /// This fails while the API server serves the lost history. Nobody renews the Lease then, so the proof lasts.
    pub(crate) async fn read_lease(&self, api: &ApiClient, lease: &Key) -> Result<Option<Value>, ApiError> {
        let known = self.last_seen_lease.lock().as_ref().map(|(_, version)| *version);
        let mut found = api.get(LEASE, lease).await?;
        if known.is_some_and(|known| version_of(found.as_ref()) < known) {
            self.trusted_since.send_replace(None);
        }
        // A new process may have been started against such a server, too.
        if known.is_none() || self.trusted_since().is_none() {
            let cached = cached_version(api, lease).await?;
            found = api.get(LEASE, lease).await?;
            if cached > version_of(found.as_ref()) {
                self.trusted_since.send_replace(None);
                return Err(ApiError::new(503, STALE_SERVER));
            }
            self.note_lease(lease, found.as_ref());
        } else if let Some((_, latest)) = &mut *self.last_seen_lease.lock() {
            *latest = version_of(found.as_ref()).max(*latest);
        }
        Ok(found)
    }

    /// Looks now, where the next renewal would be too late. Without an election there is nothing to look at.
    pub(crate) async fn verify(&self, api: &ApiClient) -> Result<(), ApiError> {
        let Some((lease, _)) = self.last_seen_lease.lock().clone() else { return Ok(()) };
        self.read_lease(api, &lease).await.map(drop)
    }
}

/// 0 if there is none.
fn version_of(lease: Option<&Value>) -> u64 {
    lease.and_then(|lease| ObjectRef::of_json(LEASE, lease).version).unwrap_or_default()
}

/// The Lease's version in the cache that the API server feeds watches from. 0 if it has none, or will not tell us.
async fn cached_version(api: &ApiClient, lease: &Key) -> Result<u64, ApiError> {
    let (selection, mut version) = (Selection::all().in_namespace(lease.namespace()).named(lease.name()), 0);
    let note = |json: &str| {
        version = Object::<IgnoredAny>::from_json(json).map_err(ApiError::garbled)?.meta.version;
        Ok(())
    };
    let list_watch = ListWatch { api, kind: LEASE, selection: &selection, protobuf: None };
    match list_watch.list(ListPortion::Whole { not_older_than: "0" }, &mut Vec::new(), note).await {
        Err(error) if error.code != 403 => Err(error),
        _ => Ok(version),
    }
}
