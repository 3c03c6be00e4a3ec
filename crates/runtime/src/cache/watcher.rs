//! Lists and then watches one selection, for ever.
//!
//! Objects are decoded one by one straight into the store, so a bad one fails alone and a relist needs no second copy.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::TryStreamExt;
use http_body_util::BodyExt;
use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::{
    io::AsyncBufReadExt,
    time::{Instant, sleep, timeout},
};
use tokio_util::io::StreamReader;
use yurt_api::Object;

use super::{Observation, Obstacle, Shard};
use crate::client::{ApiClient, ApiError};

/// A page is held whole, and a pod is several kilobytes.
const PAGE_SIZE: usize = 250;
/// The server sends a bookmark about once a minute. A watch that is quiet for longer may be dead, and is reopened.
const SILENCE_LIMIT: Duration = Duration::from_secs(90);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(5);

type Observer = dyn Fn(Observation) + Send + Sync;

pub(super) async fn follow(shard: Arc<Shard>, api: ApiClient, observe: Arc<Observer>) {
    let mut watcher = Watcher { shard: &shard, api: &api, observe: &*observe, must_list: true, complaint: None };
    let mut delay = FIRST_RETRY;
    loop {
        let began = Instant::now();
        if let Err(error) = watcher.list_and_watch().await {
            watcher.stumble(&error);
        }
        // Only a round that lasted shows that the trouble is over.
        delay = if began.elapsed() > SLOWEST_RETRY * 2 { FIRST_RETRY } else { (delay * 2).min(SLOWEST_RETRY) };
        sleep(delay.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
    }
}

struct Watcher<'a> {
    shard: &'a Shard,
    api: &'a ApiClient,
    observe: &'a Observer,
    must_list: bool,
    /// The status code last logged, so that a lasting fault is logged once.
    complaint: Option<u16>,
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: SmolStr,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Watcher<'_> {
    async fn list_and_watch(&mut self) -> Result<(), ApiError> {
        if self.must_list {
            self.list().await?;
            self.must_list = false;
        }
        self.watch().await
    }

    async fn list(&self) -> Result<(), ApiError> {
        let Self { shard, api, observe, .. } = *self;
        let listed_at = Instant::now();
        let server_minor = api.server_minor_version().await?;
        let mut survivors = HashSet::new();
        let (mut next_page, mut buffer) = (String::new(), Vec::new());
        let position = loop {
            let page = api.list_page(shard.kind, &shard.selection, PAGE_SIZE, &next_page, &mut buffer).await?;
            let now = Timestamp::now();
            for item in page.items {
                survivors.insert(shard.store.put(item.get(), now, observe).map_err(ApiError::garbled)?.0);
            }
            next_page = page.metadata.r#continue;
            if next_page.is_empty() {
                break page.metadata.resource_version.parse().map_err(ApiError::garbled)?;
            }
        };
        shard.store.sweep(&survivors, Timestamp::now(), observe);
        shard.progress.send_modify(|progress| {
            (progress.obstacle, progress.position, progress.listed_at) = (None, position, Some(listed_at));
            progress.server_minor = server_minor;
        });
        observe(Observation::Progressed);
        Ok(())
    }

    async fn watch(&mut self) -> Result<(), ApiError> {
        let position = self.shard.progress.borrow().position;
        let body = self.api.watch(self.shard.kind, &self.shard.selection, position).await?;
        if self.complaint.take().is_some() {
            tracing::info!(resource = self.shard.kind.resource(), "the watch is running again");
        }
        self.shard.progress.send_modify(|progress| {
            progress.connected_since.get_or_insert_with(Timestamp::now);
        });
        let mut lines = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other)).lines();
        while let Ok(line) = timeout(SILENCE_LIMIT, lines.next_line()).await {
            let Some(line) = line.map_err(|error| ApiError::no_answer(&error))? else { break };
            let position = self.apply(&serde_json::from_str(&line).map_err(ApiError::garbled)?)?;
            self.shard.progress.send_modify(|progress| progress.position = position);
        }
        Ok(())
    }

    fn apply(&mut self, event: &WatchEvent<'_>) -> Result<u64, ApiError> {
        let (store, json) = (&self.shard.store, event.object.get());
        let meta = || Object::<IgnoredAny>::from_json(json).map(|object| object.meta).map_err(ApiError::garbled);
        match event.r#type.as_str() {
            "ADDED" | "MODIFIED" => Ok(store.put(json, Timestamp::now(), self.observe).map_err(ApiError::garbled)?.1),
            "DELETED" => meta().map(|meta| {
                store.remove(&meta.key, Timestamp::now(), self.observe);
                meta.version
            }),
            "BOOKMARK" => Ok(meta()?.version),
            _ => {
                // Whatever ends a watch from inside, our position can no longer be trusted.
                self.must_list = true;
                Err(ApiError::from_status(500, json.as_bytes()))
            }
        }
    }

    fn stumble(&mut self, error: &ApiError) {
        let Self { shard, observe, .. } = *self;
        let obstacle = match error.code {
            404 => Some(Obstacle::NotServed),
            403 => Some(Obstacle::Forbidden),
            _ => None,
        };
        // After no answer or a busy server the watch resumes where it was, which spares a large list.
        self.must_list |= !matches!(error.code, ApiError::NO_ANSWER | 429 | 503);
        shard.progress.send_modify(|progress| {
            progress.connected_since = None;
            progress.obstacle = obstacle.or(progress.obstacle);
        });
        if obstacle == Some(Obstacle::NotServed) {
            self.api.forget_version(shard.kind);
            shard.store.sweep(&HashSet::new(), Timestamp::now(), observe);
        }
        if obstacle.is_some() {
            observe(Observation::Progressed);
        }
        let resource = shard.kind.resource();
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
