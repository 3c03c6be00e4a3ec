//! The connection to the API server. Every request has a deadline, and is sent again only if the server turned it away.

mod authentication;
mod connect;
mod connection;
mod credentials;
mod denial;
mod error;
mod http_client;
mod kubeconfig;
mod list_watch;
mod openapi;
mod plugin;
mod proxy;
mod retry;
mod session;
mod tls;
mod transport;
mod warnings;

use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Method, Request, Response, header};
use kube::client::Body;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::Value;
use yurt_api::{Key, Kind, Meta, Object, extent, json};

use connection::Connection;
pub use error::ApiError;
pub use http_client::HttpClient;
pub use list_watch::ListWatch;
pub(crate) use list_watch::{ListMeta, ListPortion, WatchEnd};
use retry::Retries;

use crate::{Change, ObjectRef, Patch, Selection, WriteAction, admission::UserInfo};

/// The server gives up on a request after a minute; this only covers one that it never answers.
const DEADLINE: Duration = Duration::from_secs(65);

const JSON: &str = "application/json";

/// Reads, and dry runs. Writes go through a [`crate::Writer`].
#[derive(Clone)]
pub struct ApiClient {
    connection: Arc<Connection>,
    /// How long one request may wait, in all, where the server asks for that.
    patience: Duration,
    /// What discovery found for the kinds that have more than one version.
    versions: Arc<Mutex<HashMap<&'static Kind, &'static str>>>,
    openapi: Arc<openapi::Documents>,
    /// Connections to other servers, by kubeconfig.
    others: Arc<Mutex<HashMap<Arc<Path>, ApiClient>>>,
    /// Whom to impersonate.
    user: Option<Arc<UserInfo>>,
}

impl ApiClient {
    /// `None` if there is no such object.
    pub async fn get(&self, kind: &'static Kind, key: &Key) -> Result<Option<Value>, ApiError> {
        let Some(path) = object_path(kind, self.version(kind).await?, key) else { return Ok(None) };
        match self.exchange(Method::GET, &path, None).await.and_then(|body| parse(&body)) {
            // A 404 that names no object means that the whole kind is missing, which is not "there is none".
            Err(error) if error.code == 404 && error.names_an_object => Ok(None),
            other => other.map(Some),
        }
    }

    /// At most `limit` objects.
    pub async fn list(&self, kind: &'static Kind, selection: &Selection, limit: usize) -> Result<Vec<Value>, ApiError> {
        let mut found = Vec::new();
        if selection.parameters().is_some() {
            // One object that nests too deeply must not hide the others.
            let keep = |json: &str| extent::fold(json).map(|object| found.push(object)).map_err(ApiError::garbled);
            ListWatch { api: self, kind, selection, protobuf: None }.pages(limit, limit, keep).await?;
        }
        Ok(found)
    }

    /// The metadata of the objects that are wanted. It reads in pages, so there may be any number of others.
    pub async fn list_metadata(
        &self,
        kind: &'static Kind,
        selection: &Selection,
        is_wanted: impl Fn(&Meta) -> bool,
    ) -> Result<Vec<Meta>, ApiError> {
        const PAGE_SIZE: usize = 500;
        let mut found = Vec::new();
        let keep = |json: &str| {
            let meta = Object::<IgnoredAny>::from_json(json).map_err(ApiError::garbled)?.meta;
            found.extend(Some(meta).filter(&is_wanted));
            Ok(())
        };
        ListWatch { api: self, kind, selection, protobuf: None }.pages(PAGE_SIZE, usize::MAX, keep).await?;
        Ok(found)
    }

    /// The `x` of Kubernetes 1.x. `None` if the server does not tell.
    pub async fn server_minor_version(&self) -> Result<Option<u32>, ApiError> {
        let version = match self.exchange(Method::GET, "/version", None).await {
            Err(error) if matches!(error.code, 403 | 404) => return Ok(None),
            other => parse(&other?)?,
        };
        // Hosted clusters answer with text such as "29+".
        Ok(json::text(&version["minor"]).trim_end_matches(|c: char| !c.is_ascii_digit()).parse().ok())
    }

    /// Asks whether the server would create `object`, and returns it as it would be stored.
    pub async fn dry_run(&self, kind: &'static Kind, object: Value) -> Result<Value, ApiError> {
        self.dry_run_change(&Change::create(kind, object, "")).await
    }

    pub(crate) async fn dry_run_change(&self, change: &Change) -> Result<Value, ApiError> {
        parse(&self.submit(change, "?dryRun=All").await?)
    }

    /// What discovery lists for `api_version`, which may come from a user's field.
    pub async fn resources(&self, api_version: &str) -> Result<Vec<Value>, ApiError> {
        let path = match api_version.split_once('/') {
            Some((group, version)) => segment(group).zip(segment(version)).map(|(a, b)| format!("/apis/{a}/{b}")),
            None => segment(api_version).map(|version| format!("/api/{version}")),
        };
        let Some(path) = path else { return Ok(Vec::new()) };
        match self.exchange(Method::GET, &path, None).await {
            Err(error) if error.code == 404 => Ok(Vec::new()),
            other => Ok(json::items(&parse(&other?)?["resources"]).to_vec()),
        }
    }

    /// Returns the server's answer, which is the object or a Status.
    pub(crate) async fn write(&self, change: &Change) -> Result<Bytes, ApiError> {
        let api = self.via(&change.route).await?;
        match api.submit(change, "").await {
            // Older servers create a Service by apply only without the guard. This answer shows that there is none.
            Err(error) if change.creates() && error.message.contains("resourceVersion should not be set") => {
                let subject = ObjectRef { version: None, ..change.subject.clone() };
                api.submit(&Change { subject, ..change.clone() }, "").await
            }
            answer => answer,
        }
    }

    async fn submit(&self, change: &Change, query: &str) -> Result<Bytes, ApiError> {
        let (kind, key) = (change.subject.kind, &change.subject.key);
        let version = self.version(kind).await?;
        let (method, path) = match change.action {
            WriteAction::Create(_) => (Method::POST, collection_path(kind, version, key.namespace())),
            WriteAction::Patch(_) => (Method::PATCH, object_path(kind, version, key)),
            WriteAction::Replace(_) => (Method::PUT, object_path(kind, version, key)),
            WriteAction::Delete => (Method::DELETE, object_path(kind, version, key)),
        };
        let path = path.ok_or_else(|| ApiError::new(400, format!("{key:?} cannot name an object")))?;
        let subresource = change.subresource.map(|part| format!("/{part}")).unwrap_or_default();
        let body = change.body(&kind.api_version_at(version));
        let mut uri = format!("{path}{subresource}{query}");
        if matches!(change.action, WriteAction::Patch(Patch::Apply(_))) {
            uri.push(if query.is_empty() { '?' } else { '&' });
            uri.push_str("fieldManager=yurt-manager&force=true");
        }
        match self.exchange(method, &uri, Some(body)).await {
            Err(error) => Err(Box::pin(self.redact_denial(error, change)).await),
            answer => answer,
        }
    }

    /// The version in which this cluster serves `kind`.
    async fn version(&self, kind: &'static Kind) -> Result<&'static str, ApiError> {
        let Some(fallback) = kind.fallback_version else { return Ok(kind.version) };
        if let Some(known) = self.versions.lock().get(kind) {
            return Ok(known);
        }
        let resources = self.resources(&kind.api_version()).await?;
        let served = resources.iter().any(|resource| resource["name"] == kind.plural);
        let version = if served { kind.version } else { fallback };
        self.versions.lock().insert(kind, version);
        Ok(version)
    }

    /// Makes the next request ask discovery again: the cluster may have been upgraded.
    pub(crate) fn forget_version(&self, kind: &Kind) {
        self.versions.lock().remove(kind);
    }

    async fn exchange(&self, method: Method, path: &str, body: Option<(&str, Value)>) -> Result<Bytes, ApiError> {
        within_deadline(async { read(self.open(method, path, JSON, body).await?).await }).await
    }

    async fn open(
        &self,
        method: Method,
        path: &str,
        accept: &str,
        body: Option<(&str, Value)>,
    ) -> Result<Response<Body>, ApiError> {
        let mut request = Request::builder().method(method).uri(path).header(header::ACCEPT, accept);
        if let Some(user) = &self.user {
            // The server reads an empty name as "do not impersonate".
            if user.username.trim().is_empty() {
                return Err(ApiError::new(400, "cannot act as a user who has no name"));
            }
            request = request.header("Impersonate-User", user.username.as_bytes());
            for group in &user.groups {
                request = request.header("Impersonate-Group", group.as_bytes());
            }
        }
        let request = match body {
            Some((content_type, body)) => {
                request.header(header::CONTENT_TYPE, content_type).body(json::to_go_text(&body).into())
            }
            None => request.body(Bytes::new()),
        };
        let response = self.send(&request.map_err(|error| ApiError::new(400, error.to_string()))?).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (code, is_protobuf) = (response.status().as_u16(), list_watch::is_protobuf(&response));
        let (body, mut json) = (read(response).await?, Vec::new());
        let status = if is_protobuf {
            yurt_kubernetes::protobuf::status_to_json(&body, &mut json).unwrap_or_default().as_bytes()
        } else {
            &body
        };
        Err(ApiError::from_status(code, status))
    }

    async fn send(&self, request: &Request<Bytes>) -> Result<Response<Body>, ApiError> {
        let mut retries = Retries::within(self.patience);
        loop {
            let response = Box::pin(self.connection.send(request)).await?;
            let Some(pause) = retries.pause(request, &response) else { return Ok(response) };
            tracing::debug!(path = request.uri().path(), code = response.status().as_u16(), ?pause, "asked to wait");
            // Reading to the end frees the connection, and a new one would add to the server's load.
            drop(read(response).await);
            tokio::time::sleep(pause).await;
        }
    }
}

async fn within_deadline<T>(request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    tokio::time::timeout(DEADLINE, request).await.map_err(|elapsed| ApiError::no_answer(&elapsed))?
}

async fn read(response: Response<Body>) -> Result<Bytes, ApiError> {
    response.into_body().collect_bytes().await.map_err(|error| ApiError::no_answer(&error))
}

fn parse(body: &[u8]) -> Result<Value, ApiError> {
    serde_json::from_slice(body).map_err(ApiError::garbled)
}

fn group_path(kind: &Kind, version: &str) -> String {
    if kind.group.is_empty() { format!("/api/{version}") } else { format!("/apis/{}/{version}", kind.group) }
}

fn collection_path(kind: &Kind, version: &str, namespace: &str) -> Option<String> {
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", segment(namespace)?) };
    (kind.namespaced || scope.is_empty()).then(|| format!("{}{scope}/{}", group_path(kind, version), kind.plural))
}

fn object_path(kind: &Kind, version: &str, key: &Key) -> Option<String> {
    Some(format!("{}/{}", collection_path(kind, version, key.namespace())?, segment(key.name())?))
}

/// Names can come from users' fields. One that would change the path's meaning names nothing.
fn segment(name: &str) -> Option<String> {
    let usable = !matches!(name, "" | "." | "..") && !name.contains(['/', '%']);
    usable.then(|| form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20"))
}

#[cfg(test)]
mod tests {
    use yurt_api::kind::{NODE, POD};

    use super::*;

    #[test]
    fn a_name_cannot_leave_its_place_in_the_path() {
        let path = |kind, namespace, name| object_path(kind, "v1", &Key::new(namespace, name));
        assert_eq!(path(POD, "ns", "a?watch=1").as_deref(), Some("/api/v1/namespaces/ns/pods/a%3Fwatch%3D1"));
        for (kind, namespace, name) in [(NODE, "", ""), (NODE, "", ".."), (NODE, "", "a/proxy"), (POD, "ns", "a/log")] {
            assert_eq!(path(kind, namespace, name), None, "{name}");
        }
    }
}
