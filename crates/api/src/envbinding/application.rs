//! The application that a binding delivers.

use serde::{Deserialize, Serialize};

use super::{Properties, StringMap, or_default};
use crate::json::null_as_default;

/// The part of a KubeVela Application that a binding reads.
#[derive(PartialEq, Deserialize)]
pub struct AppTemplate {
    #[serde(default)]
    pub metadata: ApplicationMeta,
    pub spec: ApplicationSpec,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct ApplicationMeta {
    pub name: String,
    namespace: String,
    #[serde(deserialize_with = "null_as_default")]
    pub labels: StringMap,
    #[serde(deserialize_with = "null_as_default")]
    pub annotations: StringMap,
}

impl ApplicationMeta {
    pub fn namespace(&self) -> &str {
        or_default(&self.namespace)
    }
}

#[derive(PartialEq, Deserialize)]
pub struct ApplicationSpec {
    pub components: Vec<ApplicationComponent>,
}

/// One part of an application, whose type turns its properties into Kubernetes objects.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationComponent {
    pub name: String,
    #[serde(rename = "type")]
    pub of_type: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub properties: Properties,
    #[serde(default, deserialize_with = "null_as_default")]
    pub traits: Vec<ComponentTrait>,
    /// Admission refuses these, but a stored binding may have some, and a definition sees them in its context.
    #[serde(flatten)]
    pub unknown_fields: Properties,
}

/// A change or an addition to a component's objects.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct ComponentTrait {
    #[serde(rename = "type")]
    pub of_type: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub properties: Properties,
}
