//! Lists and then watches one selection, for ever.
//!
//! Objects are decoded one by one straight into the store, so a bad one fails alone and a relist needs no second copy.

use std::{collections::HashSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep};
use yurt_api::{Key, Object};

use super::{CacheEvent, ClusterHistory, Informer, SyncObstacle};
use crate::client::{ApiClient, ApiError, ListMeta, ListPortion, ListWatch, WatchEnd};

/// A page of JSON is held whole, and an object can be several kilobytes.
const PAGE_SIZE: usize = 250;
/// Each page costs the server a pass over all the objects after it, so more than this many are asked for at once.
const LONG_LIST: usize = 4 * PAGE_SIZE;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(5);

type Observer = dyn Fn(CacheEvent) + Send + Sync;

pub(super) async fn follow(
    informer: Arc<Informer>,
    history: Arc<ClusterHistory>,
    api: ApiClient,
    observe: Arc<Observer>,
) {
    loop {
        let began = Instant::now();
        let watcher = Watcher {
            informer: &informer,
            history: &history,
            api: &api,
            observe: &*observe,
            must_list: true,
            complaint: None,
        };
        tokio::select! {
            biased;
            () = history.outdates(began) => {}
            () = keep_following(watcher) => {}
        }
        informer.progress.send_modify(|progress| {
            (progress.position, progress.unbroken_since, progress.connected_since) = (0, None, None);
        });
    }
}

async fn keep_following(mut watcher: Watcher<'_>) {
    let mut delay = FIRST_RETRY;
    loop {
        let began = Instant::now();
        if let Err(error) = watcher.list_and_watch().await {
            watcher.note_error(&error);
        }
        // Only a round that lasted shows that the trouble is over.
        delay = if began.elapsed() > SLOWEST_RETRY * 2 { FIRST_RETRY } else { (delay * 2).min(SLOWEST_RETRY) };
        sleep(delay.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
    }
}

struct Watcher<'a> {
    informer: &'a Informer,
    history: &'a ClusterHistory,
    api: &'a ApiClient,
    observe: &'a Observer,
    must_list: bool,
    /// The status code last logged, so that a lasting fault is logged once.
    complaint: Option<u16>,
}

impl<'a> Watcher<'a> {
    fn list_watch(&self) -> ListWatch<'a> {
        let Self { informer, api, .. } = *self;
        ListWatch { api, kind: informer.kind, selection: &informer.selection, protobuf: informer.protobuf }
    }

    async fn list_and_watch(&mut self) -> Result<(), ApiError> {
        if self.must_list {
            self.list().await?;
            self.must_list = false;
        }
        self.watch().await
    }

    async fn list(&self) -> Result<(), ApiError> {
        let Self { informer, api, observe, .. } = *self;
        let listed_at = Instant::now();
        let server_minor = api.server_minor_version().await?;
        let (mut listed, mut buffer) = (HashSet::new(), Vec::new());
        let first_page = ListPortion::Page { size: PAGE_SIZE, after: "" };
        let mut last = self.read(first_page, &mut buffer, &mut listed).await?;
        if last.was_streamed && last.remaining_item_count > LONG_LIST {
            let whole = ListPortion::Whole { not_older_than: &last.resource_version };
            last = match self.read(whole, &mut buffer, &mut listed).await {
                Ok(whole) => whole,
                // The server's cache may be behind, or the list too long for one request. The store may by now be
                // ahead of the first page, so the pages start afresh.
                Err(error) => {
                    tracing::debug!(resource = informer.kind.resource(), %error, "listing in pages");
                    self.read(first_page, &mut buffer, &mut listed).await?
                }
            };
        }
        while !last.r#continue.is_empty() {
            last = self
                .read(ListPortion::Page { size: PAGE_SIZE, after: &last.r#continue }, &mut buffer, &mut listed)
                .await?;
        }
        let position = last.resource_version.parse().map_err(ApiError::garbled)?;
        informer.store.sweep(&listed, Timestamp::now(), observe);
        let objects = informer.store.count();
        informer.progress.send_modify(|progress| {
            progress.objects = objects;
            (progress.obstacle, progress.position, progress.listed_at) = (None, position, Some(listed_at));
            (progress.server_minor, progress.unbroken_since) = (server_minor, Some(Instant::now()));
        });
        observe(CacheEvent::Progressed);
        Ok(())
    }

    /// Stores a portion of a list, and keeps in `listed` the keys of that list alone.
    async fn read(
        &self,
        portion: ListPortion<'_>,
        buffer: &mut Vec<u8>,
        listed: &mut HashSet<Key>,
    ) -> Result<ListMeta, ApiError> {
        if matches!(portion, ListPortion::Page { after: "", .. } | ListPortion::Whole { .. }) {
            listed.clear();
        }
        let (position, mut has_missed) = (self.informer.progress.borrow().position, false);
        let keep = |json: &str| {
            let arrival = self.informer.store.put(json, Timestamp::now(), self.observe).map_err(ApiError::garbled)?;
            has_missed |= arrival.is_news && (1..=position).contains(&arrival.version);
            listed.insert(arrival.key);
            Ok(())
        };
        let meta = self.list_watch().list(portion, buffer, keep).await;
        let is_behind = |meta: &ListMeta| meta.resource_version.parse().is_ok_and(|revision: u64| revision < position);
        // In the history that we followed, neither can be: the store has every change up to its position.
        if has_missed || meta.as_ref().is_ok_and(is_behind) {
            self.history.went_back();
        }
        meta
    }

    async fn watch(&mut self) -> Result<(), ApiError> {
        let position = self.informer.progress.borrow().position;
        let events = self.list_watch().watch(position).await?;
        if self.complaint.take().is_some() {
            tracing::info!(resource = self.informer.kind.resource(), "the watch is running again");
        }
        self.informer.progress.send_modify(|progress| {
            progress.connected_since.get_or_insert_with(Timestamp::now);
        });
        if self.informer.progress.borrow().unbroken_since.is_none() {
            self.informer.progress.send_modify(|progress| progress.unbroken_since = Some(Instant::now()));
            (self.observe)(CacheEvent::Progressed);
        }
        let apply = |verb: &str, json: &str| {
            let position = self.apply(verb, json)?;
            let objects = self.informer.store.count();
            self.informer.progress.send_modify(|progress| (progress.position, progress.objects) = (position, objects));
            Ok(())
        };
        let end = events.follow(apply).await?;
        if end != WatchEnd::Due {
            // After a restore of etcd, a server resumes a watch even from a revision that it has lost, so a watch that
            // ended early lists again. A long list is skipped, because the short lists would reveal a restore too.
            self.must_list = self.informer.store.count() <= LONG_LIST;
            self.informer.progress.send_modify(|progress| {
                progress.unbroken_since = None;
                progress.connected_since.take_if(|_| end == WatchEnd::Broken);
            });
        }
        Ok(())
    }

    fn apply(&self, verb: &str, json: &str) -> Result<u64, ApiError> {
        let store = &self.informer.store;
        let meta = || Object::<IgnoredAny>::from_json(json).map(|object| object.meta).map_err(ApiError::garbled);
        match verb {
            "ADDED" | "MODIFIED" => {
                Ok(store.put(json, Timestamp::now(), self.observe).map_err(ApiError::garbled)?.version)
            }
            "DELETED" => meta().map(|meta| {
                store.remove(&meta.key, Timestamp::now(), self.observe);
                meta.version
            }),
            "BOOKMARK" => Ok(meta()?.version),
            _ => Err(ApiError::from_status(500, json.as_bytes())),
        }
    }

    fn note_error(&mut self, error: &ApiError) {
        let Self { informer, observe, .. } = *self;
        let obstacle = match error.code {
            404 => Some(SyncObstacle::NotServed),
            403 => Some(SyncObstacle::Forbidden),
            _ => None,
        };
        // A server that was away may be back with another history. One that is only busy is spared the list.
        self.must_list |= error.code != 429 || informer.store.count() <= LONG_LIST;
        informer.progress.send_modify(|progress| {
            (progress.connected_since, progress.unbroken_since) = (None, None);
            progress.obstacle = obstacle.or(progress.obstacle);
        });
        if error.code != ApiError::NO_ANSWER {
            // The cluster may by now serve a better version than the one that fails.
            self.api.forget_version(informer.kind);
        }
        if obstacle == Some(SyncObstacle::NotServed) {
            informer.store.sweep(&HashSet::new(), Timestamp::now(), observe);
            informer.progress.send_modify(|progress| progress.position = 0);
        }
        if obstacle.is_some() {
            observe(CacheEvent::Progressed);
        }
        let resource = informer.kind.resource();
        if error.code == 410 {
            tracing::debug!(resource, "the watch expired; listing again");
        } else if self.complaint.replace(error.code) != Some(error.code) {
            // A kind may be optional, and a controller that needs it warns by itself. A server that starts answers 429.
            if matches!(error.code, 404 | 429) {
                tracing::info!(resource, %error, "cannot watch yet; retrying");
            } else {
                tracing::warn!(resource, %error, "cannot watch; retrying");
            }
        }
    }
}
