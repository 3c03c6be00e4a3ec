//! The server's own description of the built-in kinds. Every user may read it.

use std::{collections::HashMap, time::Duration};

use http::Method;
use http_body_util::{BodyExt, Limited};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};
use yurt_api::{Kind, openapi::OpenApi};

use super::{ApiClient, ApiError, JSON, group_path, within_deadline};

/// Describes all groups at once. Before Kubernetes 1.24 there is no other.
const VERSION_2: &str = "/openapi/v2";
/// Serves a burst of edits, and lets an upgraded cluster's new fields be used soon.
const KEPT_FOR: Duration = Duration::from_mins(1);
const MAX_BYTES: usize = 64 << 20;

/// By path, each with the time when it was read. The lock is held while reading, so that callers share one request.
pub(super) type Documents = Mutex<HashMap<String, (Instant, OpenApi)>>;

impl ApiClient {
    /// See [`OpenApi::field_names`].
    pub async fn field_names(&self, kind: &Kind) -> Result<Value, ApiError> {
        let version_3 = format!("/openapi/v3{}", group_path(kind, kind.version));
        let mut documents = self.openapi.lock().await;
        documents.retain(|_, (read_at, _)| read_at.elapsed() < KEPT_FOR);
        if let Some((_, document)) = documents.get(&version_3).or(documents.get(VERSION_2)) {
            return Ok(document.field_names(kind));
        }
        let (path, document) = match self.read_openapi(&version_3).await {
            Err(error) if error.code == 404 => (VERSION_2.to_owned(), self.read_openapi(VERSION_2).await?),
            other => (version_3, other?),
        };
        let names = document.field_names(kind);
        documents.insert(path, (Instant::now(), document));
        Ok(names)
    }

    async fn read_openapi(&self, path: &str) -> Result<OpenApi, ApiError> {
        let read = async {
            let body = self.open(Method::GET, path, JSON, None).await?.into_body();
            Limited::new(body, MAX_BYTES).collect().await.map_err(ApiError::garbled)
        };
        OpenApi::parse(&within_deadline(read).await?.to_bytes()).map_err(ApiError::garbled)
    }
}
