//! EnvBinding, in a schema that accepts both of KubeVela's forms.
//!
//! The schema keeps unknown fields, so that admission can refuse them. Were the server to drop a misspelt `placement`,
//! the environment would be delivered to this cluster. It has no defaults, which would change a signed spec.

mod application;
mod environment;
mod status;

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::{
    application::{AppTemplate, ApplicationComponent, ApplicationMeta, ApplicationSpec, ComponentTrait},
    environment::{
        ComponentPatch, ComponentSelector, DestinationSelector, Environment, EnvironmentPatch, EnvironmentPlacement,
        TraitPatch,
    },
    status::{
        AuthorStatus, BindingPhase, ClusterDecision, DestinationStatus, EnvironmentStatus, InventoryEntry, Status,
    },
};
use crate::{
    Key, Kind, Record,
    crd::{CustomKind, ServedVersion},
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

/// An EnvBinding delivers one application to many clusters or namespaces. It holds the application once, with a list of
/// environments. Each environment says where the application goes and what differs there.
#[derive(PartialEq, Deserialize, JsonSchema)]
pub struct EnvBinding {
    /// The application and its environments. The binding acts with the rights of whoever last edited this.
    pub spec: Spec,
    /// What has been delivered, and how it is doing. The manager writes this.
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
    /// How the objects reach their destinations. The value ocm, which is the default, sends them through Open Cluster
    /// Management, and karmada through Karmada. The value single-cluster creates them in this cluster.
    #[serde(default)]
    pub engine: String,
    /// The application, as a KubeVela Application (core.oam.dev/v1beta1) without policies or a workflow. Its
    /// metadata.name is required, and its metadata.namespace, which defaults to default, is where the objects go unless
    /// an environment chooses another. Its spec.components lists at most 100 components, each with a name, a type,
    /// properties and at most 32 traits.
    #[schemars(schema_with = "embedded_object")]
    pub app_template: AppTemplate,
    /// The environments, of which there can be at most 100. Each gets its own patched copy of the application.
    pub envs: Vec<Environment>,
    /// If this is set, nothing is delivered and earlier deliveries are withdrawn. The objects that each environment
    /// would get are written to this ConfigMap instead.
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

#[derive(PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct OutputConfigMap {
    /// The name of the ConfigMap, which the manager creates.
    pub name: String,
    /// The namespace of the ConfigMap, in which the binding's author must be allowed to create ConfigMaps. The default
    /// is the namespace named default.
    #[serde(default)]
    namespace: String,
}

impl OutputConfigMap {
    pub fn key(&self) -> Key {
        Key::new(or_default(&self.namespace), &self.name)
    }
}

fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

fn free_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

fn embedded_object(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = free_object(generator);
    schema.insert("x-kubernetes-embedded-resource".into(), true.into());
    schema
}
