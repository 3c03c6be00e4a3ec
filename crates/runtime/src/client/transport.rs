//! The HTTP client for one server and one set of credentials.

use std::time::Duration;

use anyhow::{Context, Result};
use http::{HeaderValue, Uri, header};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{
        Client,
        connect::{
            Connection, HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::{Config, client::ConfigExt};
use rustls::ClientConfig;
use tower::{BoxError, Service, ServiceBuilder};

use super::{
    credentials::Credentials,
    kubeconfig::ConnectionConfig,
    proxy::{Protocol, Proxy},
    tls,
};

pub(super) fn build(settings: &ConnectionConfig, credentials: &Credentials) -> Result<kube::Client> {
    let mut config = settings.config.clone();
    config.headers.push((header::USER_AGENT, HeaderValue::from_static("yurt-manager")));
    // kube is left the headers for a token, a password, an `auth-provider` and impersonation.
    let user = &mut config.auth_info;
    (user.token, user.token_file, user.exec) = (credentials.token.clone().map(Into::into), None, None);
    user.username.take_if(|name| name.is_empty());

    let tls = tls::client_config(&config, credentials.certificate.as_ref())?;
    match settings.proxy.clone() {
        None => over(tcp(), tls, &config),
        Some(Proxy { address, protocol: Protocol::Connect { authorization } }) => {
            let mut tunnel = Tunnel::new(address, HttpsConnector::from((tcp(), tls.clone())));
            if let Some(authorization) = authorization {
                tunnel = tunnel.with_auth(authorization);
            }
            over(tunnel, tls, &config)
        }
        Some(Proxy { address, protocol: Protocol::Socks5 { login } }) => {
            let mut socks = SocksV5::new(address, tcp());
            if let Some((user, password)) = login {
                socks = socks.with_auth(user, password);
            }
            over(socks, tls, &config)
        }
    }
}

/// With keepalive, so that a watch over a dead link fails instead of hanging.
pub(super) fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(10)));
    tcp.set_keepalive(Some(Duration::from_secs(10)));
    tcp.set_keepalive_interval(Some(Duration::from_secs(5)));
    tcp.set_keepalive_retries(Some(3));
    tcp
}

pub(super) fn over<C>(connector: C, tls: ClientConfig, config: &Config) -> Result<kube::Client>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: hyper::rt::Read + hyper::rt::Write + Connection + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name.try_into().context("its tls-server-name is not a name")?;
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let http = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(16)
        .http1_max_buf_size(64 * 1024)
        .build(https.enable_http1().wrap_connector(connector));
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, &config.default_namespace))
}
