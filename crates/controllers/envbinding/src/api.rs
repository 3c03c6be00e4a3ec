//! EnvBinding, in a schema that accepts both of KubeVela's forms.
//!
//! The schema keeps unknown fields, so that admission can refuse them. Were the server to drop a misspelt `placement`,
//! the environment would be delivered to this cluster. It has no defaults, which would change a signed spec.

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

use crate::{ignored, status::Status};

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

/// What KubeVela calls the cluster that holds the binding.
pub(crate) const LOCAL_CLUSTER: &str = "local";
const MAX_IGNORED_WARNINGS: usize = 5;

pub(crate) type Properties = Map<String, Value>;
pub(crate) type Texts = BTreeMap<String, String>;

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
    /// A warning for each of the first few fields that have no effect.
    pub(crate) ignored: Vec<String>,
}

pub(crate) fn digest(spec: &Value) -> String {
    names::digest(spec.to_string(), 32)
}

impl TryFrom<Value> for DigestedSpec {
    type Error = serde_json::Error;

    fn try_from(spec: Value) -> Result<Self, Self::Error> {
        let fields = Spec::deserialize(&spec)?;
        let ignored = ignored::find(&spec, &fields).into_iter().take(MAX_IGNORED_WARNINGS);
        Ok(Self { digest: digest(&spec), ignored: ignored.map(|field| field.warning()).collect(), fields })
    }
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct Spec {
    /// ocm (the default), single-cluster or karmada.
    #[serde(default)]
    pub(crate) engine: String,
    /// A core.oam.dev/v1beta1 Application, without policies or a workflow.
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

#[derive(PartialEq, Deserialize)]
pub(crate) struct Components {
    pub(crate) components: Vec<Component>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Component {
    pub(crate) name: String,
    #[serde(rename = "type")]
    pub(crate) of_type: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(crate) properties: Properties,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(crate) traits: Vec<Trait>,
    /// Admission refuses these, but a stored binding may have some, and a definition sees them in its context.
    #[serde(flatten)]
    pub(crate) unread: Properties,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(crate) struct Trait {
    #[serde(rename = "type")]
    pub(crate) of_type: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(crate) properties: Properties,
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct Env {
    pub(crate) name: String,
    /// Where it is delivered. By default, to the template's namespace in this cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) placement: Placement,
    /// What differs from the template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) patch: Patch,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) selector: Option<Selector>,
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct Patch {
    /// Applied in order.
    #[serde(default, deserialize_with = "null_as_default")]
    pub(crate) components: Vec<ComponentPatch>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct ComponentPatch {
    /// The components to patch; * stands for any run of characters. By default, all.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) name: String,
    /// Patch only components of this type. With a whole name, it adds the component or replaces one of another type.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub(crate) of_type: String,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    #[schemars(schema_with = "free_object")]
    pub(crate) properties: Properties,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub(crate) traits: Vec<TraitPatch>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub(crate) unread: Properties,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct TraitPatch {
    #[serde(rename = "type")]
    pub(crate) of_type: String,
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    #[schemars(schema_with = "free_object")]
    pub(crate) properties: Properties,
    /// Remove the component's traits of this type.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub(crate) disable: bool,
}

#[derive(PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct Selector {
    /// Deliver only these components.
    pub(crate) components: Option<Vec<String>>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct Placement {
    /// The clusters, for ocm and karmada. By default this cluster, whose name is local.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) cluster_selector: Option<Choice>,
    /// The namespace, by default the template's. Labels choose namespaces in this cluster only.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) namespace_selector: Option<Choice>,
    /// For ocm, in place of clusterSelector: an existing Placement in the binding's namespace.
    #[serde(rename = "placementName", skip_serializing_if = "is_default")]
    pub(crate) existing: Option<String>,
}

impl Placement {
    /// Whether it names no cluster, or this one.
    pub(crate) fn is_local(&self) -> bool {
        self.existing.is_none() && self.cluster_selector.as_ref().is_none_or(|choice| choice.name == LOCAL_CLUSTER)
    }

    /// The namespace that it names.
    pub(crate) fn namespace(&self) -> Option<&str> {
        self.namespace_selector.as_ref().map(|choice| &*choice.name).filter(|name| !name.is_empty())
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct Choice {
    /// Choose the one of this name.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) name: String,
    /// Choose each that has these labels.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) labels: Texts,
    /// Choose every managed cluster. Namespaces cannot be chosen this way.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) all: bool,
    /// Choose at most this many matches.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) count: Option<i32>,
    /// It is no failure if nothing matches.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) allow_empty: bool,
}

impl Choice {
    pub(crate) fn is_empty(&self) -> bool {
        self.name.is_empty() && self.labels.is_empty() && !self.all
    }

    pub(crate) fn matches(&self, labels: &yurt_api::Labels) -> bool {
        self.all || (!self.labels.is_empty() && self.labels.iter().all(|(key, value)| labels.get(key) == Some(value)))
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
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
