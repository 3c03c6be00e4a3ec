use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use http::{HeaderValue, header};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Config,
    client::ConfigExt,
    config::{KubeConfigOptions, Kubeconfig},
};
use tower::{BoxError, ServiceBuilder};

use super::{ApiClient, ApiError};
use crate::Route;

impl ApiClient {
    /// Takes credentials from the first of `kubeconfig`, `$KUBECONFIG`, the pod's account and `~/.kube/config`.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self> {
        let mut config = load(kubeconfig, context).await?;
        config.default_retry = false;
        config.headers.push((header::USER_AGENT, HeaderValue::from_static("yurt-manager")));
        let host = config.cluster_url.authority().map(ToString::to_string).unwrap_or_default();
        let client = if config.proxy_url.is_some() { kube::Client::try_from(config)? } else { direct(&config)? };
        Ok(Self { client, host: host.into(), versions: Arc::default(), others: Arc::default(), user: None })
    }

    /// The namespace of the kubeconfig's context.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// The client for requests along `route`.
    pub(crate) async fn via(&self, route: &Route) -> Result<Self, ApiError> {
        let user = route.user.clone();
        let Some(path) = &route.kubeconfig else { return Ok(Self { user, ..self.clone() }) };
        let known = self.others.lock().get(path).cloned();
        if let Some(known) = known {
            return Ok(Self { user, ..known });
        }
        let unusable = |error| ApiError::new(ApiError::NO_ANSWER, format!("{error}"));
        let other = Self::connect(Some(path), None).await.map_err(unusable)?;
        self.others.lock().insert(path.clone(), other.clone());
        Ok(Self { user, ..other })
    }
}

async fn load(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Config> {
    let options = KubeConfigOptions { context: context.map(Into::into), ..KubeConfigOptions::default() };
    if let Some(path) = kubeconfig {
        let failed = || format!("cannot use the kubeconfig {}", path.display());
        let file = Kubeconfig::read_from(path).with_context(failed)?;
        return Config::from_custom_kubeconfig(file, &options).await.with_context(failed);
    }
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if !is_set("KUBECONFIG") && is_set("KUBERNETES_SERVICE_HOST") {
        return Config::incluster().context("cannot use the pod's service account");
    }
    Config::from_kubeconfig(&options).await.context("found no credentials; pass --kubeconfig")
}

/// kube's own stack, plus TCP keepalive, so that a watch over a dead link fails instead of hanging.
fn direct(config: &Config) -> Result<kube::Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(10)));
    tcp.set_keepalive(Some(Duration::from_secs(10)));
    tcp.set_keepalive_interval(Some(Duration::from_secs(5)));
    tcp.set_keepalive_retries(Some(3));
    let http = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(16)
        .http1_max_buf_size(64 * 1024)
        .build(config.rustls_https_connector_with_connector(tcp)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, &config.default_namespace))
}
