//! What a request asks of the API server.

use std::collections::BTreeMap;

use anyhow::Result;
use bytes::Bytes;
use http::{Method, Request, header, request::Parts};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use kube::client::Body;

/// Hides objects from the lists and watches of one resource, so that several managers can share a server.
#[derive(Clone, Debug)]
pub struct Narrowing {
    /// The plural.
    pub resource: String,
    /// `labelSelector` or `fieldSelector`.
    pub parameter: &'static str,
    pub selector: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    List,
    Watch,
    Write,
    Event,
    /// A get, a dry run, a review, or the manager's care for its own Lease and webhooks.
    Other,
}

pub(crate) struct Call {
    head: Parts,
    body: Bytes,
    pub(crate) query: BTreeMap<String, String>,
    pub(crate) resource: String,
    pub(crate) purpose: Purpose,
}

impl Call {
    pub(crate) async fn read(request: Request<Incoming>) -> Result<Self> {
        let (head, body) = request.into_parts();
        let query: BTreeMap<_, _> =
            form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let segments: Vec<&str> = head.uri.path().split('/').skip(1).collect();
        let (resource, is_collection) = match segments[..] {
            ["api", _, ref rest @ ..] | ["apis", _, _, ref rest @ ..] => match rest {
                ["namespaces", _, resource, more @ ..] | [resource, more @ ..] => (*resource, more.is_empty()),
                [] => ("", false),
            },
            _ => ("", false),
        };
        let is_housekeeping = ["reviews", "leases", "webhookconfigurations"].iter().any(|end| resource.ends_with(end));
        let purpose = match head.method {
            Method::GET if query.contains_key("watch") => Purpose::Watch,
            Method::GET if is_collection => Purpose::List,
            Method::GET => Purpose::Other,
            _ if is_housekeeping || query.contains_key("dryRun") => Purpose::Other,
            _ if resource == "events" => Purpose::Event,
            _ => Purpose::Write,
        };
        Ok(Self { resource: resource.into(), body: body.collect().await?.to_bytes(), head, query, purpose })
    }

    pub(crate) fn method(&self) -> &Method {
        &self.head.method
    }

    pub(crate) fn path(&self) -> &str {
        self.head.uri.path()
    }

    pub(crate) fn narrow(&mut self, narrowings: &[Narrowing]) {
        for narrowing in narrowings.iter().filter(|narrowing| narrowing.resource == self.resource) {
            let selector = self.query.entry(narrowing.parameter.into()).or_default();
            selector.extend((!selector.is_empty()).then_some(','));
            selector.push_str(&narrowing.selector);
        }
    }

    pub(crate) fn to_request(&self) -> Result<Request<Body>> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        let request = Request::builder().method(self.method()).uri(format!("{}?{query}", self.path()));
        let mut request = request.body(Body::from(self.body.to_vec()))?;
        request.headers_mut().clone_from(&self.head.headers);
        request.headers_mut().remove(header::HOST);
        Ok(request)
    }
}
