//! What a check is given.

use jiff::Timestamp;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;
use yurt_api::{Kind, Meta, Object, json};

use super::{CannotCheck, CheckResult, ContainerFlags, SimulatedRun};
use crate::Selection;

/// Whose manager is installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ManagerOrigin {
    Ours,
    Upstream,
    Nothing,
}

/// Some objects of one kind that a check reads. Equal requests are sent once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListRequest {
    pub kind: &'static Kind,
    namespace: Option<&'static str>,
    name: Option<&'static str>,
    /// A label's key, and its value if that matters.
    label: Option<(&'static str, Option<&'static str>)>,
}

impl ListRequest {
    pub const fn all(kind: &'static Kind) -> Self {
        Self { kind, namespace: None, name: None, label: None }
    }

    pub const fn in_namespace(self, namespace: &'static str) -> Self {
        Self { namespace: Some(namespace), ..self }
    }

    pub const fn named(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }

    pub const fn with_label(self, key: &'static str) -> Self {
        Self { label: Some((key, None)), ..self }
    }

    pub const fn with_label_value(self, key: &'static str, value: &'static str) -> Self {
        Self { label: Some((key, Some(value))), ..self }
    }

    pub fn selection(&self) -> Selection {
        let mut selection = match self.label {
            Some((key, Some(value))) => Selection::all().with_label_value(key, value),
            Some((key, None)) => Selection::all().with_label(key),
            None => Selection::all(),
        };
        (selection.namespace, selection.name) = (self.namespace.map(Into::into), self.name.map(Into::into));
        selection
    }

    /// How a finding names one of its objects, such as `YurtAppSet shop/web`.
    pub fn title(&self, object: &Meta) -> String {
        format!("{} {}", self.kind, object.key)
    }
}

/// One look at a cluster.
pub struct ClusterSnapshot {
    pub origin: CheckResult<ManagerOrigin>,
    /// The flags in the manager's Deployment. `None` if it has none, or starts the manager through another program.
    pub deployed_flags: CheckResult<Option<ContainerFlags>>,
    /// The names of the controllers that this release runs under those flags and the operator's.
    pub controllers: Vec<&'static str>,
    pub rollback_planned: bool,
    /// A time just before the objects were read, so that a slow read makes nothing look late.
    pub now: Timestamp,
    /// Kubernetes' minor version, if the API server tells it.
    pub server_minor: Option<u32>,
    /// The answer to each request of the checks that apply.
    pub lists: Vec<(ListRequest, CheckResult<Vec<Value>>)>,
    pub simulated: SimulatedRun,
}

impl ClusterSnapshot {
    /// The objects that `request` found, with their bodies read as `B`. The check must have declared the request.
    pub fn list<B: DeserializeOwned>(&self, request: &ListRequest) -> CheckResult<Vec<Object<B>>> {
        self.answer(request)?.iter().map(decode).collect()
    }

    /// For a check that needs nothing else of the objects.
    pub fn metadata(&self, request: &ListRequest) -> CheckResult<Vec<Meta>> {
        Ok(self.list::<IgnoredAny>(request)?.into_iter().map(|object| object.meta).collect())
    }

    /// The titles of the objects that `request` found and `is_wanted` accepts.
    pub fn titles<B: DeserializeOwned>(
        &self,
        request: &ListRequest,
        is_wanted: impl Fn(&Object<B>) -> bool,
    ) -> CheckResult<Vec<String>> {
        let objects = self.list(request)?;
        Ok(objects.iter().filter(|object| is_wanted(object)).map(|object| request.title(&object.meta)).collect())
    }

    fn answer(&self, request: &ListRequest) -> CheckResult<&[Value]> {
        match self.lists.iter().find(|(sent, _)| sent == request) {
            Some((_, answer)) => answer.as_deref().map_err(Clone::clone),
            None => Err(CannotCheck(format!("the check does not declare that it reads {}", request.kind.plural))),
        }
    }
}

/// Reads the body of a listed object as `B`. The decoder's own error is dropped, because it may quote a value.
pub fn decode<B: DeserializeOwned>(object: &Value) -> CheckResult<Object<B>> {
    Object::deserialize(object).map_err(|_| unreadable(object))
}

fn unreadable(object: &Value) -> CannotCheck {
    let (kind, name) = (json::text(&object["kind"]), json::text(&object["metadata"]["name"]));
    CannotCheck(format!("{kind} {name} has a field of an unexpected type"))
}
