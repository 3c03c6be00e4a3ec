//! HTTP to a server that is not Kubernetes', over the same transport.

use std::error::Error as StdError;

use anyhow::Result;
use http::{HeaderValue, Request, Response, Uri, header};
use kube::{
    Config,
    client::{Body, ConfigExt},
};

use super::{tls, transport};

/// It uses no proxy, follows no redirect and repeats no request. The caller bounds the time and the size of a reply.
pub struct HttpClient(kube::Client);

impl HttpClient {
    /// A request's path is added to that of `server`. `authorities` are DER, and replace the system's.
    pub fn new(server: &Uri, authorities: Option<Vec<Vec<u8>>>) -> Result<Self> {
        let mut config = Config::new(server.clone());
        config.headers.push((header::USER_AGENT, HeaderValue::from_static("yurt-manager")));
        let tls = if server.scheme_str() == Some("https") {
            config.root_cert = authorities;
            tls::client_config(&config, None)?
        } else {
            // The image has no authorities of its own, and looking for them would fail.
            config.root_cert = Some(Vec::new());
            config.rustls_client_config()?
        };
        transport::over(transport::tcp(), tls, &config).map(Self)
    }

    pub async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Body>> {
        Ok(self.0.send(request.map(Body::from)).await?)
    }

    /// Whether a request failed because of the server's certificate.
    pub fn is_untrusted(error: &(dyn StdError + 'static)) -> bool {
        matches!(tls::cause(error), Some(rustls::Error::InvalidCertificate(_)))
    }
}
