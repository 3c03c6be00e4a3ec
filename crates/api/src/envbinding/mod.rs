//! EnvBinding, in a schema that accepts both of KubeVela's forms.
//!
//! The schema keeps unknown fields, so that admission can refuse them. Were the server to drop a misspelt `placement`,
//! the environment would be delivered to this cluster. It has no defaults, which would change a signed spec.

mod status;

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::status::{
    AuthorStatus, BindingPhase, ClusterDecision, DestinationStatus, EnvironmentStatus, InventoryEntry, Status,
};
use crate::{
    Key, Kind, Labels, Record,
    crd::{CustomKind, ServedVersion},
    json::null_as_default,
};

pub const KIND: &Kind = &Kind::namespaced("core.oam.dev", "v1alpha1", "EnvBinding", "envbindings");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["envbind"],
    reporter: Some("envbinding"),
    versions: || {
        let version = ServedVersion::of::<EnvBinding>("v1alpha1")
            .column("Engine", "string", ".spec.engine")
            .column("Phase", "string", ".status.phase")
            .column("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#);
        vec![version]
    },
    conversions: &[],
};

/// What KubeVela calls the cluster that holds the binding.
pub const LOCAL_CLUSTER: &str = "local";

pub type Properties = Map<String, Value>;
pub type StringMap = BTreeMap<String, String>;

/// One application, patched for each environment and delivered there.
#[derive(PartialEq, Deserialize, JsonSchema)]
pub struct EnvBinding {
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

impl Record for EnvBinding {
    const KIND: &'static Kind = KIND;
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct Spec {
    /// ocm (the default), single-cluster or karmada.
    #[serde(default)]
    pub engine: String,
    /// A core.oam.dev/v1beta1 Application, without policies or a workflow.
    #[schemars(schema_with = "embedded_object")]
    pub app_template: AppTemplate,
    pub envs: Vec<Environment>,
    /// Deliver nothing, and copy the record to this ConfigMap.
    pub output_resources_to: Option<OutputConfigMap>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EngineName {
    Ocm,
    SingleCluster,
    Karmada,
}

impl EngineName {
    pub const ALL: [Self; 3] = [Self::Ocm, Self::SingleCluster, Self::Karmada];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ocm => "ocm",
            Self::SingleCluster => "single-cluster",
            Self::Karmada => "karmada",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        match text.trim() {
            "" => Some(Self::Ocm),
            text => Self::ALL.into_iter().find(|engine| engine.as_str().eq_ignore_ascii_case(text)),
        }
    }
}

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

fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

#[derive(PartialEq, Deserialize)]
pub struct ApplicationSpec {
    pub components: Vec<ApplicationComponent>,
}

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

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct ComponentTrait {
    #[serde(rename = "type")]
    pub of_type: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub properties: Properties,
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct Environment {
    pub name: String,
    /// Where it is delivered. By default, to the template's namespace in this cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub placement: EnvironmentPlacement,
    /// What differs from the template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patch: EnvironmentPatch,
    #[serde(skip_serializing_if = "is_default")]
    pub selector: Option<ComponentSelector>,
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct EnvironmentPatch {
    /// Applied in order.
    #[serde(default, deserialize_with = "null_as_default")]
    pub components: Vec<ComponentPatch>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct ComponentPatch {
    /// The components to patch; * stands for any run of characters. By default, all.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Patch only components of this type. With a whole name, it adds the component or replaces one of another type.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub of_type: String,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    #[schemars(schema_with = "free_object")]
    pub properties: Properties,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub traits: Vec<TraitPatch>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown_fields: Properties,
}

impl ComponentPatch {
    pub fn adding(component: &ApplicationComponent) -> Self {
        Self {
            name: component.name.clone(),
            of_type: component.of_type.clone(),
            properties: component.properties.clone(),
            traits: component.traits.iter().map(TraitPatch::adding).collect(),
            unknown_fields: Properties::new(),
        }
    }

    /// Whether it names one component and its type, and so can add or replace it.
    pub fn is_complete(&self) -> bool {
        !self.name.is_empty() && !self.name.contains('*') && !self.of_type.is_empty()
    }

    pub fn to_component(&self) -> ApplicationComponent {
        ApplicationComponent {
            name: self.name.clone(),
            of_type: self.of_type.clone(),
            properties: self.properties.clone(),
            traits: self.traits.iter().filter(|patch| !patch.disable).map(TraitPatch::to_trait).collect(),
            unknown_fields: self.unknown_fields.clone(),
        }
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct TraitPatch {
    #[serde(rename = "type")]
    pub of_type: String,
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    #[schemars(schema_with = "free_object")]
    pub properties: Properties,
    /// Remove the component's traits of this type.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub disable: bool,
}

impl TraitPatch {
    pub fn adding(added: &ComponentTrait) -> Self {
        Self { of_type: added.of_type.clone(), properties: added.properties.clone(), disable: false }
    }

    pub fn to_trait(&self) -> ComponentTrait {
        ComponentTrait { of_type: self.of_type.clone(), properties: self.properties.clone() }
    }
}

#[derive(PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct ComponentSelector {
    /// Deliver only these components.
    pub components: Option<Vec<String>>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct EnvironmentPlacement {
    /// The clusters, for ocm and karmada. By default this cluster, whose name is local.
    #[serde(skip_serializing_if = "is_default")]
    pub cluster_selector: Option<DestinationSelector>,
    /// The namespace, by default the template's. Labels choose namespaces in this cluster only.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace_selector: Option<DestinationSelector>,
    /// For ocm, in place of clusterSelector: an existing Placement in the binding's namespace.
    #[serde(skip_serializing_if = "is_default")]
    pub placement_name: Option<String>,
}

impl EnvironmentPlacement {
    /// Whether it names no cluster, or this one.
    pub fn is_local(&self) -> bool {
        self.placement_name.is_none()
            && self.cluster_selector.as_ref().is_none_or(|choice| choice.name == LOCAL_CLUSTER)
    }

    /// The namespace that it names.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace_selector.as_ref().map(|choice| &*choice.name).filter(|name| !name.is_empty())
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct DestinationSelector {
    /// Choose the one of this name.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Choose each that has these labels.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: StringMap,
    /// Choose every managed cluster. Namespaces cannot be chosen this way.
    #[serde(skip_serializing_if = "is_default")]
    pub all: bool,
    /// Choose at most this many matches.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "is_default")]
    pub count: Option<i32>,
    /// It is no failure if nothing matches.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_empty: bool,
}

impl DestinationSelector {
    pub fn is_empty(&self) -> bool {
        self.name.is_empty() && self.labels.is_empty() && !self.all
    }

    pub fn selects(&self, name: &str, labels: &Labels) -> bool {
        if self.name.is_empty() { self.matches(labels) } else { self.name == name }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.all || (!self.labels.is_empty() && self.labels.iter().all(|(key, value)| labels.get(key) == Some(value)))
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct OutputConfigMap {
    pub name: String,
    /// By default, default.
    #[serde(default)]
    namespace: String,
}

impl OutputConfigMap {
    pub fn key(&self) -> Key {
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
