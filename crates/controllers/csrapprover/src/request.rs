//! What the cache keeps of a CertificateSigningRequest, in either API version.

use serde::Deserialize;
use smol_str::SmolStr;
use yurt_api::{Kind, Record, json::null_as_default, kind};

use crate::{
    pkcs10::RequestedIdentity,
    shape::{CLIENT_SIGNER, NODE_PREFIX, RequestShape, SERVING_SIGNER},
};

pub(crate) const BOOTSTRAPPERS: &str = "system:bootstrappers";
/// Tunnel and Raven servers ask for serving certificates as nodes of these names.
const TUNNEL_SERVERS: [&str; 2] = ["tunnel-server", "tunnel-proxy-server"];

#[derive(Debug, PartialEq, Deserialize)]
#[serde(from = "StoredRequest")]
pub(crate) struct CertificateSigningRequest {
    /// `None` once it is decided, and for one that is unreadable or another approver's business.
    pub(crate) pending: Option<Box<PendingRequest>>,
}

impl Record for CertificateSigningRequest {
    const KIND: &'static Kind = kind::CERTIFICATE_SIGNING_REQUEST;
}

#[derive(Debug, PartialEq)]
pub(crate) struct PendingRequest {
    pub(crate) requester: Requester,
    pub(crate) identity: RequestedIdentity,
    pub(crate) shape: Option<RequestShape>,
}

impl PendingRequest {
    /// The node that its common name stands for.
    pub(crate) fn node_name(&self) -> Option<&str> {
        self.identity.common_name.strip_prefix(NODE_PREFIX)
    }

    pub(crate) fn is_for_requester(&self) -> bool {
        self.requester.name == self.identity.common_name
    }

    /// A real node that happens to have a tunnel server's name is a node like any other.
    pub(crate) fn is_for_tunnel_server(&self) -> bool {
        let has_servers_name = self.node_name().is_some_and(|name| TUNNEL_SERVERS.contains(&name));
        self.shape == Some(RequestShape::TunnelProxyClient)
            || (self.shape == Some(RequestShape::Serving) && has_servers_name && !self.is_for_requester())
    }
}

/// Who sent it, as the API server authenticated them.
#[derive(Debug, PartialEq)]
pub(crate) struct Requester {
    pub(crate) name: String,
    groups: Vec<String>,
    /// For a pod's token, since Kubernetes 1.30: the node that the pod runs on.
    pub(crate) node: Option<SmolStr>,
}

impl Requester {
    pub(crate) fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|found| found == group)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredRequest {
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    request: String,
    /// Optional in v1beta1.
    #[serde(deserialize_with = "null_as_default")]
    signer_name: String,
    #[serde(deserialize_with = "null_as_default")]
    usages: Vec<String>,
    username: String,
    #[serde(deserialize_with = "null_as_default")]
    groups: Vec<String>,
    #[serde(deserialize_with = "null_as_default")]
    extra: Extra,
}

/// The API server fills this in from the credentials, whatever the requester sent.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Extra {
    #[serde(rename = "authentication.kubernetes.io/node-name", deserialize_with = "null_as_default")]
    node_name: Vec<SmolStr>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    #[serde(deserialize_with = "null_as_default")]
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
}

impl From<StoredRequest> for CertificateSigningRequest {
    fn from(StoredRequest { spec, status }: StoredRequest) -> Self {
        let decided = status.conditions.iter().any(|found| matches!(found.r#type.as_str(), "Approved" | "Denied"));
        Self { pending: if decided { None } else { spec.into_pending().map(Box::new) } }
    }
}

impl Spec {
    fn into_pending(self) -> Option<PendingRequest> {
        let identity = RequestedIdentity::read(&self.request)?;
        let shape = RequestShape::of(&self.signer_name, &self.usages, &identity);
        let requester =
            Requester { name: self.username, groups: self.groups, node: self.extra.node_name.into_iter().next() };
        // Near misses are kept so that they can be explained. Kubelets' and people's requests are left in silence.
        let concerns_us = shape.is_some()
            || identity.organizations.iter().any(|organization| organization.starts_with("openyurt:"))
            || (requester.is_in(BOOTSTRAPPERS) && [CLIENT_SIGNER, SERVING_SIGNER].contains(&self.signer_name.as_str()));
        concerns_us.then_some(PendingRequest { requester, identity, shape })
    }
}
