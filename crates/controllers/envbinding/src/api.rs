//! EnvBinding, in a schema that accepts both of KubeVela's forms.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use yurt_api::{
    Key, Kind, Record,
    crd::{CustomKind, Version},
    json::null_as_default,
    names,
};

use crate::status::Status;

pub(crate) const KIND: &Kind = &Kind::namespaced("core.oam.dev", "v1alpha1", "EnvBinding", "envbindings");

pub(crate) const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["envbind"],
    reporter: Some("envbinding"),
    versions: || {
        let version = Version::of::<EnvBinding<Spec>>("v1alpha1")
            .column("Engine", "string", ".spec.engine")
            .column("Phase", "string", ".status.phase")
            .column("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#);
        vec![version]
    },
    conversions: &[],
};

pub(crate) type Properties = Map<String, Value>;
type Texts = BTreeMap<String, String>;

/// One application, patched for each environment and delivered there.
#[derive(PartialEq, Deserialize, JsonSchema)]
pub(crate) struct EnvBinding<S = DigestedSpec> {
    pub(crate) spec: S,
    #[serde(default)]
    pub(crate) status: Status,
}

impl Record for EnvBinding {
    const KIND: &'static Kind = KIND;
}

/// A spec, with a digest that also covers the fields that we do not read.
#[derive(PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct DigestedSpec {
    pub(crate) fields: Spec,
    pub(crate) digest: String,
}

pub(crate) fn digest(spec: &Value) -> String {
    names::digest(spec.to_string(), 32)
}

impl TryFrom<Value> for DigestedSpec {
    type Error = serde_json::Error;

    fn try_from(spec: Value) -> Result<Self, Self::Error> {
        Ok(Self { digest: digest(&spec), fields: serde_json::from_value(spec)? })
    }
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Spec {
    /// ocm (the default), single-cluster or karmada.
    #[serde(default)]
    pub(crate) engine: String,
    /// A core.oam.dev/v1beta1 Application.
    #[schemars(schema_with = "embedded_object")]
    pub(crate) app_template: AppTemplate,
    pub(crate) envs: Vec<Env>,
    /// Deliver nothing, and copy the record to this ConfigMap.
    pub(crate) output_resources_to: Option<Output>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum EngineName {
    Ocm,
    SingleCluster,
    Karmada,
}

impl EngineName {
    pub(crate) const ALL: [Self; 3] = [Self::Ocm, Self::SingleCluster, Self::Karmada];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Ocm => "ocm",
            Self::SingleCluster => "single-cluster",
            Self::Karmada => "karmada",
        }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        match text.trim() {
            "" => Some(Self::Ocm),
            text => Self::ALL.into_iter().find(|engine| engine.as_str().eq_ignore_ascii_case(text)),
        }
    }
}

#[derive(PartialEq, Deserialize)]
pub(crate) struct AppTemplate {
    #[serde(default)]
    pub(crate) metadata: AppMeta,
    pub(crate) spec: Components,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct AppMeta {
    pub(crate) name: String,
    namespace: String,
    #[serde(deserialize_with = "null_as_default")]
    pub(crate) labels: Texts,
    #[serde(deserialize_with = "null_as_default")]
    pub(crate) annotations: Texts,
}

impl AppMeta {
    pub(crate) fn namespace(&self) -> &str {
        or_default(&self.namespace)
    }
}

fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
pub(crate) struct Components {
    pub(crate) components: Vec<Component>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct Component {
    pub(crate) name: String,
    #[serde(rename = "type")]
    pub(crate) of_type: String,
    #[serde(default, deserialize_with = "null_as_default")]
    #[schemars(schema_with = "free_object")]
    pub(crate) properties: Properties,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(crate) traits: Vec<Trait>,
    /// Scopes, and the fields of KubeVela's workflow engine, are kept and not read.
    #[serde(flatten)]
    #[schemars(skip)]
    pub(crate) unread: Properties,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Trait {
    #[serde(rename = "type")]
    pub(crate) of_type: String,
    #[serde(default, deserialize_with = "null_as_default")]
    #[schemars(schema_with = "free_object")]
    pub(crate) properties: Properties,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
pub(crate) struct Env {
    pub(crate) name: String,
    /// What differs from the template.
    #[serde(default)]
    pub(crate) patch: Components,
    #[serde(default)]
    pub(crate) placement: Placement,
    pub(crate) selector: Option<Selector>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
pub(crate) struct Selector {
    /// Deliver only these components.
    pub(crate) components: Option<Vec<String>>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Placement {
    /// For ocm and karmada.
    pub(crate) cluster_selector: Option<Choice>,
    /// For single-cluster.
    pub(crate) namespace_selector: Option<Choice>,
    /// For ocm, in place of clusterSelector: an existing Placement in the binding's namespace.
    #[serde(rename = "placementName")]
    pub(crate) existing: Option<String>,
    /// Accepted and not read.
    pub(crate) distribution: Option<Distribution>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Choice {
    /// Wins over labels.
    pub(crate) name: String,
    /// Every match is chosen.
    pub(crate) labels: Texts,
    /// Choose at most this many matches.
    #[schemars(range(min = 1))]
    pub(crate) count: Option<i32>,
}

impl Choice {
    pub(crate) fn matches(&self, labels: &yurt_api::Labels) -> bool {
        !self.labels.is_empty() && self.labels.iter().all(|(key, value)| labels.get(key) == Some(value))
    }
}

#[derive(PartialEq, Deserialize, JsonSchema)]
pub(crate) struct Distribution {
    replicas: Option<i64>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
pub(crate) struct Output {
    pub(crate) name: String,
    /// By default, default.
    #[serde(default)]
    namespace: String,
}

impl Output {
    pub(crate) fn key(&self) -> Key {
        Key::new(or_default(&self.namespace), &self.name)
    }
}

fn free_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

fn embedded_object(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = free_object(generator);
    schema.insert("x-kubernetes-embedded-resource".into(), true.into());
    schema
}
