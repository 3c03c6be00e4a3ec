//! KubeSphere's ClusterConfiguration. Other components keep their own keys in it, so it has no schema.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Key, Kind, Record,
    crd::{CustomKind, ServedVersion},
};

pub const KIND: &Kind =
    &Kind::namespaced("installer.kubesphere.io", "v1alpha1", "ClusterConfiguration", "clusterconfigurations");
pub const NAMESPACE: &str = "kubesphere-system";
pub const NAME: &str = "ks-installer";

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["cc"],
    reporter: None,
    versions: || vec![ServedVersion::of::<ClusterConfiguration>("v1alpha1")],
    conversions: &[],
};

/// The one object that counts.
pub fn key() -> Key {
    Key::new(NAMESPACE, NAME)
}

/// A ClusterConfiguration switches KubeEdge's CloudCore on and configures it. The kind comes from KubeSphere, which
/// need not be installed. Only the one named `ks-installer` in the namespace `kubesphere-system` is acted on.
#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClusterConfiguration {
    /// The settings of the cluster's components. The manager reads `edgeruntime`, or else the older `kubeedge`, and
    /// also `local_registry` and `zone`. Other programs keep their own keys here, so it has no schema.
    #[schemars(schema_with = "open_object")]
    pub spec: Value,
    /// What each component reports. The manager writes only `edgeruntime`, which holds CloudCore's state, version,
    /// addresses, ports, warnings and conditions.
    #[schemars(schema_with = "open_object")]
    pub status: Value,
}

impl Record for ClusterConfiguration {
    const KIND: &'static Kind = KIND;
}

fn open_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
