//! Sends requests to one server, with credentials that are renewed when they expire or are refused.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use bytes::Bytes;
use http::{Request, Response, StatusCode, Uri};
use kube::client::Body;
use tokio::sync::Mutex;

use super::{ApiError, authentication::Authentication, kubeconfig::ConfigSource, session::Session, tls};
use crate::metrics;

const REFUSED: &str = "the API server refuses the credentials";

pub(super) struct Connection {
    pub(super) default_namespace: String,
    pub(super) authentication: Authentication,
    host: String,
    proxy: Option<Uri>,
    session: Arc<Mutex<Session>>,
}

impl Connection {
    pub(super) async fn open(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self> {
        let (source, settings) = ConfigSource::find(kubeconfig, context)?;
        let host = settings.config.cluster_url.authority().map(ToString::to_string).unwrap_or_default();
        let default_namespace = settings.config.default_namespace.clone();
        let proxy = settings.proxy.as_ref().map(|proxy| proxy.address.clone());
        let session = Arc::new(Mutex::new(Session::begin(source, settings).await?));
        Ok(Self { default_namespace, authentication: Authentication::new(&host), host, proxy, session })
    }

    /// A request that is answered 401 was not carried out, so it is sent once more if there are new credentials.
    pub(super) async fn send(&self, request: &Request<Bytes>) -> Result<Response<Body>, ApiError> {
        let client = self.client(None).await?;
        let mut response = self.send_with(&client, request).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let renewed = self.client(Some(&client)).await?;
            if !Arc::ptr_eq(&renewed, &client) {
                response = self.send_with(&renewed, request).await?;
            }
        }
        match response.status() {
            StatusCode::UNAUTHORIZED => self.authentication.failed(REFUSED),
            // A load balancer may have sent it without a look at the credentials.
            status if status.is_server_error() => {}
            _ => self.authentication.succeeded(),
        }
        Ok(response)
    }

    /// The client with the best credentials there are. Requests that were `refused` together share one renewal.
    async fn client(&self, refused: Option<&Arc<kube::Client>>) -> Result<Arc<kube::Client>, ApiError> {
        let mut session = self.session.clone().lock_owned().await;
        let is_spent = session.has_expired() || refused.is_some_and(|refused| Arc::ptr_eq(refused, &session.client));
        if session.is_due(is_spent) {
            // In a task of its own, so that a caller with a short deadline cannot keep a slow plugin from ending.
            let renewal = tokio::spawn(async move {
                session.renew(is_spent).await;
                session
            });
            session = renewal.await.map_err(|error| ApiError::no_answer(&error))?;
        }
        let Some(failure) = session.failure.as_ref().filter(|_| is_spent) else { return Ok(session.client.clone()) };
        let message = format!("cannot renew the credentials: {failure}");
        self.authentication.failed(&message);
        Err(ApiError::new(ApiError::NO_ANSWER, message))
    }

    async fn send_with(&self, client: &kube::Client, request: &Request<Bytes>) -> Result<Response<Body>, ApiError> {
        let response = client.send(request.clone().map(Body::from)).await;
        let status = response.as_ref().ok().map(Response::status);
        let code = status.as_ref().map_or("<error>", StatusCode::as_str);
        metrics::API_REQUESTS.with_label_values(&[code, request.method().as_str(), &self.host]).inc();
        response.map_err(|cause| {
            let mut error = ApiError::no_answer(&cause);
            error.message.extend(self.proxy.as_ref().map(|proxy| format!(" (through the proxy {proxy})")));
            error.message.extend(tls::cure(&cause).map(|cure| format!("; {cure}")));
            error
        })
    }
}
