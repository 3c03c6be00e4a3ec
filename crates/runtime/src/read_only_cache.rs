//! Follows a live cluster and asks planners what they make of it, without writing.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::Value;
use tokio::{sync::Notify, time::sleep};
use tokio_util::task::AbortOnDropHandle;
use yurt_api::{Key, Kind};

use crate::{
    Plan, Reconciler, View,
    cache::{Cache, Informer, SyncObstacle, UnreadableObject, WatchSource},
    client::{ApiClient, ApiError},
    fetch::ApiQuery,
    reconcile::{QueryReader, decide},
};

/// How often a list that has not finished is checked for being stuck on an error.
const PROBE_EVERY: Duration = Duration::from_secs(2);
const LONGEST_LIST: Duration = Duration::from_mins(5);

/// Why a [`ReadOnlyCache`] cannot vouch for a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CacheOutage {
    NotServed,
    Forbidden,
    /// It was never listed, for this cause.
    Failed(String),
    /// Its watch is down. The cache holds what was last seen.
    Stale,
}

/// A cache of its own, kept current until it is dropped.
pub struct ReadOnlyCache {
    cache: Arc<Cache>,
    api: ApiClient,
    changed: Arc<Notify>,
    faults: Vec<(&'static Kind, String)>,
    _watches: AbortOnDropHandle<()>,
}

impl ReadOnlyCache {
    /// Returns once each source is watched or is known to be out of reach. `namespace` narrows the sources that would
    /// span all namespaces.
    pub async fn start(api: &ApiClient, sources: Vec<WatchSource>, namespace: Option<&str>) -> Self {
        let sources: Vec<WatchSource> = sources.into_iter().map(|source| source.within(namespace)).collect();
        let (cache, changed) = (Arc::new(Cache::new(&sources)), Arc::new(Notify::new()));
        let watches = AbortOnDropHandle::new(tokio::spawn({
            let (cache, api, changed) = (cache.clone(), api.clone(), changed.clone());
            async move { cache.follow(&api, move |_| changed.notify_one()).await }
        }));
        let faults = join_all(cache.informers().map(|informer| first_fault(informer, api))).await;
        let faults = faults.into_iter().flatten().collect();
        Self { cache, api: api.clone(), changed, faults, _watches: watches }
    }

    /// Resolves when anything has changed since it last did.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    pub fn view(&self, now: Timestamp) -> View<'_> {
        View::new(&self.cache, now)
    }

    pub fn blind_spot(&self, source: &WatchSource) -> Option<CacheOutage> {
        let mut obstacles = self.cache.informers_of(source.record).filter_map(Informer::obstacle);
        match obstacles.find(|obstacle| !(source.optional && *obstacle == SyncObstacle::NotServed)) {
            Some(SyncObstacle::NotServed) => Some(CacheOutage::NotServed),
            Some(SyncObstacle::Forbidden) => Some(CacheOutage::Forbidden),
            Some(SyncObstacle::Listing) => {
                let fault = self.faults.iter().find(|(kind, _)| *kind == source.kind);
                Some(CacheOutage::Failed(fault.map_or("the list has not finished", |(_, cause)| cause).into()))
            }
            None => {
                let is_down = |informer: &Informer| informer.obstacle().is_none() && !is_connected(informer);
                self.cache.informers_of(source.record).any(is_down).then_some(CacheOutage::Stale)
            }
        }
    }

    /// The objects that do not fit the source's record.
    pub fn unreadable(&self, source: &WatchSource) -> Vec<UnreadableObject> {
        self.cache.informers_of(source.record).flat_map(|informer| informer.store.unreadable()).collect()
    }

    /// What `reconciler` would plan for `key` now. Its sources must be among those that were started.
    pub async fn consult(&self, reconciler: &Reconciler, key: &Key, now: Timestamp) -> Result<Plan> {
        // The watches may be narrower than the reconciler's own, so it is shown them all.
        Ok(decide(&self.cache, self, now, &[], |view| (reconciler.planner)(key, view)).await?.result)
    }
}

impl QueryReader for ReadOnlyCache {
    const EXPLAINS: bool = true;

    async fn read(&self, query: &ApiQuery) -> Result<Vec<Value>, ApiError> {
        match query {
            ApiQuery::Get(..) | ApiQuery::List(..) | ApiQuery::Discover(_) => self.api.read(query).await,
            _ => Err(ApiError::new(400, "the planner needs more than plain reads")),
        }
    }
}

fn is_connected(informer: &Informer) -> bool {
    informer.progress.borrow().connected_since.is_some()
}

/// Waits for a watch to open or be turned away. It retries any other error in silence, so that is asked for anew.
async fn first_fault(informer: &Informer, api: &ApiClient) -> Option<(&'static Kind, String)> {
    let mut progress = informer.progress.subscribe();
    let has_answer = async {
        while !is_connected(informer) && matches!(informer.obstacle(), None | Some(SyncObstacle::Listing)) {
            progress.changed().await.ok();
        }
    };
    let probe = async {
        loop {
            sleep(PROBE_EVERY).await;
            match api.list(informer.kind, &informer.selection, 1).await {
                Err(error) if !matches!(error.code, 403 | 404 | 429) => break error.message,
                _ => {}
            }
        }
    };
    tokio::select! {
        () = has_answer => None,
        cause = probe => Some((informer.kind, cause)),
        () = sleep(LONGEST_LIST) => None,
    }
}
