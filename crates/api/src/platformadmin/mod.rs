//! The PlatformAdmin resource.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Kind, Record,
    condition::Condition,
    conversion::{Conversion, MarkedField},
    crd::{CustomKind, ServedVersion},
    json, keys,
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

const OLD_ONLY: &[MarkedField] =
    &[MarkedField::field(&["metadata", "annotations", keys::ADDITIONAL_NODEPOOLS]).implied_by(&["spec", "poolName"])];

fn versions() -> Vec<ServedVersion> {
    let with_columns = |version: ServedVersion| {
        version
            .column("Ready", "boolean", ".status.ready")
            .column("ReadyComponentNum", "integer", ".status.readyComponentNum")
            .column("UnreadyComponentNum", "integer", ".status.unreadyComponentNum")
    };
    [ServedVersion::of::<V1alpha2>("v1alpha2").deprecated(), ServedVersion::of::<PlatformAdmin>("v1beta1")]
        .map(with_columns)
        .into()
}

/// A PlatformAdmin installs EdgeX Foundry, a platform that talks to sensors and other devices, in each of the node
/// pools that it lists. Every pool gets an EdgeX of its own.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PlatformAdmin {
    /// Which EdgeX to run, and where.
    pub spec: Spec,
    /// How far the components have come. The manager writes it.
    pub status: Status,
}

impl Record for PlatformAdmin {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The EdgeX release to install, in lower case: `napa` (3.1), which is the default, or `minnesota` (3.0). The older
    /// releases `hanoi` to `levski` keep running where they are installed already. Changing this field does not upgrade
    /// an EdgeX that runs.
    pub version: String,
    /// The IoT platform to run. The only value is `edgex`, which is the default.
    pub platform: String,
    /// The names of the node pools that each get an EdgeX, at most 5,000. Each pool must exist and be in no other
    /// PlatformAdmin. While the list is empty, nothing is started or stopped.
    pub nodepools: Vec<String>,
    /// The components to run beside those that the release requires, at most 200. Add `yurt-iot-dock` to manage the
    /// site's devices as Kubernetes objects.
    pub components: Vec<PlatformComponent>,
    /// Whether EdgeX runs in its secure mode. The default is false. It can be true only in a namespace that runs the
    /// secure mode already, because that mode cannot be installed anew.
    pub security: bool,
    /// The registry and path that replace `openyurt` in the images of EdgeX components that are added from now on.
    /// Components that run already keep their images.
    pub image_registry: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct PlatformComponent {
    /// The name of a component that the manager knows, such as `edgex-core-data`, or of an entry that you wrote in the
    /// ConfigMap `platformadmin-framework`.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The `metadata.generation` that this status describes. It is -1 until the manager has seen the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// True once the manager has looked at this PlatformAdmin.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub initialized: bool,
    /// True when every component is ready in every listed pool that exists. Unlike the condition `Ready`, this also
    /// waits for sites that are offline.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ready: bool,
    /// How many components are ready in every pool. It is left out when there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_component_num: Option<i32>,
    /// How many components are not ready in at least one pool. It is left out when there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unready_component_num: Option<i32>,
    /// Whether the components and their ConfigMaps are available, and whether anything runs otherwise than the spec
    /// says.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// A PlatformAdmin installs EdgeX Foundry, a platform that talks to sensors and other devices, in a node pool. This
/// version is deprecated. Use v1beta1, which takes a list of pools.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only gives the version its schema")]
struct V1alpha2 {
    /// Which EdgeX to run, and where.
    spec: Option<V1alpha2Spec>,
    /// How far the components have come. The manager writes it.
    status: Option<Status>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only gives the version its schema")]
struct V1alpha2Spec {
    /// The EdgeX release to install, in lower case: `napa` (3.1), which is the default, or `minnesota` (3.0). The older
    /// releases `hanoi` to `levski` keep running where they are installed already. Changing this field does not upgrade
    /// an EdgeX that runs.
    version: Option<String>,
    /// The IoT platform to run. The only value is `edgex`, which is the default.
    platform: Option<String>,
    /// The name of the first node pool that gets an EdgeX. Any further pools are in the annotation
    /// `AdditionalNodepools`, as a JSON list.
    pool_name: Option<String>,
    /// The components to run beside those that the release requires, at most 200. Add `yurt-iot-dock` to manage the
    /// site's devices as Kubernetes objects.
    components: Option<Vec<PlatformComponent>>,
    /// Whether EdgeX runs in its secure mode. The default is false. It can be true only in a namespace that runs the
    /// secure mode already, because that mode cannot be installed anew.
    security: Option<bool>,
    /// The registry and path that replace `openyurt` in the images of EdgeX components that are added from now on.
    /// Components that run already keep their images.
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
            .insert(keys::ADDITIONAL_NODEPOOLS.into(), json!(more).to_string().into());
    }
}

fn take_more_pools(platform: &mut Value) -> Value {
    let taken = json::take(platform, &["metadata", "annotations", keys::ADDITIONAL_NODEPOOLS]);
    if platform["metadata"]["annotations"] == json!({}) {
        json::take(platform, &["metadata", "annotations"]);
    }
    taken.unwrap_or_default()
}
