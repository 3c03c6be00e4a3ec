//! Kubernetes Events.

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1 as corev1,
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use serde_json::{Value, json};
use yurt_api::{Key, Reason, names};

use crate::ObjectRef;

/// The server refuses longer messages from newer clients, and nobody reads one.
const MAX_MESSAGE: usize = 1024;

/// Something to tell the owner of an object, shown by `kubectl describe`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub subject: ObjectRef,
    pub warning: bool,
    pub reason: Reason,
    pub message: String,
}

impl Event {
    pub fn normal(subject: impl Into<ObjectRef>, reason: Reason, message: impl Into<String>) -> Self {
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        Self { subject: ObjectRef { version: None, ..subject.into() }, warning: false, reason, message }
    }

    pub fn warning(subject: impl Into<ObjectRef>, reason: Reason, message: impl Into<String>) -> Self {
        Self { warning: true, ..Self::normal(subject, reason, message) }
    }

    pub(crate) fn severity(&self) -> &'static str {
        if self.warning { "Warning" } else { "Normal" }
    }

    /// Where it is stored. Equal events with equal `occasion`s share a name.
    pub(crate) fn key(&self, occasion: &str) -> Key {
        let Self { subject, reason, message, .. } = self;
        let digest = names::digest(format!("{}\n{reason}\n{message}\n{occasion}", subject.uid), 16);
        let stem = if names::is_dns_subdomain(subject.key.name()) { subject.key.name() } else { subject.kind.plural };
        let namespace = if subject.kind.namespaced { subject.key.namespace() } else { "default" };
        Key::new(namespace, &names::with_suffix(stem, &digest, names::MAX_SUBDOMAIN))
    }

    /// As a core/v1 Event, which every supported server has.
    pub(crate) fn to_object(&self, key: &Key, source: &str, now: Timestamp) -> Value {
        let subject = &self.subject;
        let metadata =
            ObjectMeta { name: Some(key.name().into()), namespace: Some(key.namespace().into()), ..Default::default() };
        json!(corev1::Event {
            metadata,
            involved_object: corev1::ObjectReference {
                api_version: Some(subject.kind.api_version()),
                kind: Some(subject.kind.name.into()),
                namespace: Some(subject.key.namespace().into()),
                name: Some(subject.key.name().into()),
                uid: Some(subject.uid.to_string()),
                ..Default::default()
            },
            type_: Some(self.severity().into()),
            reason: Some(self.reason.name.into()),
            message: Some(self.message.clone()),
            source: Some(corev1::EventSource { component: Some(source.into()), host: None }),
            count: Some(1),
            first_timestamp: Some(Time(now)),
            last_timestamp: Some(Time(now)),
            ..Default::default()
        })
    }
}
