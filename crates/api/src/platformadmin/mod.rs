//! The PlatformAdmin resource.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Kind, Record,
    condition::Condition,
    conversion::{Conversion, Marked},
    crd::{CustomKind, Version},
    json,
};

pub const KIND: &Kind = &Kind::namespaced("iot.openyurt.io", "v1beta1", "PlatformAdmin", "platformadmins");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["pa"],
    reporter: Some("platform-admin-controller"),
    versions,
    conversions: &[
        Conversion { version: "v1alpha2", to_hub, from_hub, hub_only: &[], old_only: OLD_ONLY },
        // Upstream's CRD lists it and never serves it. Older API servers fill a cache for it all the same.
        Conversion { version: "v1alpha1", to_hub, from_hub, hub_only: &[], old_only: &[] },
    ],
};

/// The only value of `spec.platform`.
pub const EDGEX: &str = "edgex";

/// In v1alpha2: the pools after the first, as a JSON list.
const MORE_POOLS: &str = "AdditionalNodepools";
const OLD_ONLY: &[Marked] =
    &[Marked::field(&["metadata", "annotations", MORE_POOLS]).implied_by(&["spec", "poolName"])];

fn versions() -> Vec<Version> {
    let with_columns = |version: Version| {
        version
            .column("Ready", "boolean", ".status.ready")
            .column("ReadyComponentNum", "integer", ".status.readyComponentNum")
            .column("UnreadyComponentNum", "integer", ".status.unreadyComponentNum")
    };
    [Version::of::<V1alpha2>("v1alpha2").deprecated(), Version::of::<PlatformAdmin>("v1beta1")].map(with_columns).into()
}

/// Runs EdgeX Foundry in some pools.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PlatformAdmin {
    pub spec: Spec,
    pub status: Status,
}

impl Record for PlatformAdmin {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The EdgeX release: napa, the default, or minnesota. An older one keeps running where it is installed.
    pub version: String,
    /// edgex.
    pub platform: String,
    /// Each pool gets an EdgeX of its own. A pool can be in one PlatformAdmin only.
    pub nodepools: Vec<String>,
    /// What to run beside the release's required components.
    pub components: Vec<Component>,
    /// EdgeX's secure mode. It keeps running where it is installed, and cannot be installed anew.
    pub security: bool,
    /// Replaces openyurt in the images of the components that are added from now on.
    pub image_registry: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct Component {
    /// A name from the catalogue, or of an entry in the ConfigMap platformadmin-framework.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub initialized: bool,
    /// Every component is ready in every pool.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ready: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_component_num: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unready_component_num: Option<i32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// Runs EdgeX Foundry in a pool.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives the version its schema")]
struct V1alpha2 {
    spec: Option<V1alpha2Spec>,
    status: Option<Status>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only gives the version its schema")]
struct V1alpha2Spec {
    version: Option<String>,
    platform: Option<String>,
    /// The first pool. Any others are in the annotation AdditionalNodepools, as a JSON list.
    pool_name: Option<String>,
    components: Option<Vec<Component>>,
    security: Option<bool>,
    image_registry: Option<String>,
}

fn to_hub(platform: &mut Value) {
    let first = json::take(platform, &["spec", "poolName"]).filter(|pool| !json::text(pool).is_empty());
    // Users can edit the annotation. A broken one must not make the object unreadable.
    let more: Vec<String> = serde_json::from_str(json::text(&take_more_pools(platform))).unwrap_or_default();
    let pools: Vec<Value> = first.into_iter().chain(more.into_iter().map(Value::from)).collect();
    if !pools.is_empty() {
        json::object_at(platform, &["spec"]).insert("nodepools".into(), pools.into());
    }
}

fn from_hub(platform: &mut Value) {
    take_more_pools(platform);
    let pools = json::take(platform, &["spec", "nodepools"]).unwrap_or_default();
    let Some((first, more)) = json::items(&pools).split_first() else { return };
    json::object_at(platform, &["spec"]).insert("poolName".into(), first.clone());
    if !more.is_empty() {
        json::object_at(platform, &["metadata", "annotations"])
            .insert(MORE_POOLS.into(), json!(more).to_string().into());
    }
}

fn take_more_pools(platform: &mut Value) -> Value {
    let taken = json::take(platform, &["metadata", "annotations", MORE_POOLS]);
    if platform["metadata"]["annotations"] == json!({}) {
        json::take(platform, &["metadata", "annotations"]);
    }
    taken.unwrap_or_default()
}
