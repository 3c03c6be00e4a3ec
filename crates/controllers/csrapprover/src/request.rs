//! What the cache keeps of a CertificateSigningRequest, in either API version.

use serde::Deserialize;
use yurt_api::{Kind, Record, json::null_as_default, kind};

use crate::{
    pkcs10::Identity,
    shape::{CLIENT_SIGNER, SERVING_SIGNER, Shape},
};

#[derive(Debug, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub(crate) struct SigningRequest {
    /// `None` once it is decided, and for one that is unreadable or another approver's business.
    pub(crate) open: Option<Box<Open>>,
}

impl Record for SigningRequest {
    const KIND: &'static Kind = kind::CERTIFICATE_SIGNING_REQUEST;
}

#[derive(Debug, PartialEq)]
pub(crate) struct Open {
    pub(crate) requester: Requester,
    pub(crate) identity: Identity,
    pub(crate) shape: Option<Shape>,
}

/// Who sent it, as the API server authenticated them.
#[derive(Debug, PartialEq)]
pub(crate) struct Requester {
    pub(crate) name: String,
    pub(crate) is_bootstrapping: bool,
    pub(crate) is_node: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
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

impl From<Wire> for SigningRequest {
    fn from(Wire { spec, status }: Wire) -> Self {
        let decided = status.conditions.iter().any(|found| matches!(found.r#type.as_str(), "Approved" | "Denied"));
        Self { open: if decided { None } else { spec.into_open().map(Box::new) } }
    }
}

impl Spec {
    fn into_open(self) -> Option<Open> {
        let identity = Identity::read(&self.request)?;
        let shape = Shape::of(&self.signer_name, &self.usages, &identity);
        let is_in = |group: &str| self.groups.iter().any(|found| found == group);
        let (is_bootstrapping, is_node) = (is_in("system:bootstrappers"), is_in("system:nodes"));
        // Near misses are kept so that they can be explained. Kubelets' and people's requests are left in silence.
        let concerns_us = shape.is_some()
            || identity.organizations.iter().any(|organization| organization.starts_with("openyurt:"))
            || (is_bootstrapping && [CLIENT_SIGNER, SERVING_SIGNER].contains(&self.signer_name.as_str()));
        let requester = Requester { name: self.username, is_bootstrapping, is_node };
        concerns_us.then_some(Open { requester, identity, shape })
    }
}
