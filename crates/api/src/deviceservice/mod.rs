//! DeviceService: the EdgeX program that speaks to some devices.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    condition::Condition,
    crd::{CustomKind, ServedVersion},
    device::{BoxedStr, GROUP, VERSION, is_default, with_common_columns},
};

pub const KIND: &Kind = &Kind::namespaced(GROUP, VERSION, "DeviceService", "deviceservices");

pub const DEFINITION: CustomKind =
    CustomKind { kind: KIND, short_names: &["dsvc"], reporter: None, versions, conversions: &[] };

fn versions() -> Vec<ServedVersion> {
    vec![with_common_columns(ServedVersion::of::<DeviceService>(VERSION)).column("Managed", "boolean", ".spec.managed")]
}

/// A DeviceService is a program in the EdgeX of one node pool that talks to devices in their own protocol, such as
/// Modbus. The object holds its registration in EdgeX, and does not run the program.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeviceService {
    /// How the service is registered in EdgeX.
    pub spec: Spec,
    /// What the dock, a program that runs at the site, last found in EdgeX.
    pub status: Status,
}

impl Record for DeviceService {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The name of the node pool whose EdgeX has this service. Only the dock of that pool acts on the object.
    pub node_pool: BoxedStr,
    /// If true, EdgeX follows this spec, and deleting the object deletes the service in EdgeX. If false, which is the
    /// default, the spec follows EdgeX.
    pub managed: bool,
    /// The URL at which EdgeX calls the service, such as `http://edgex-device-rest:59986`.
    pub base_address: BoxedStr,
    /// Free text about the service. If it is left out, EdgeX keeps the description that it has.
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<BoxedStr>,
    /// `LOCKED` takes the service out of use, and `UNLOCKED` allows it. If it is left out, EdgeX keeps its state, and a
    /// new service is `UNLOCKED`.
    #[serde(skip_serializing_if = "is_default")]
    pub admin_state: BoxedStr,
    /// The labels of the service in EdgeX, which are plain words and not Kubernetes labels. If it is left out, EdgeX
    /// keeps its labels.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Option<Vec<BoxedStr>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// True if EdgeX has this service. It keeps its value while EdgeX cannot be reached.
    pub synced: bool,
    /// The id that EdgeX gave the service.
    #[serde(skip_serializing_if = "is_default")]
    pub edge_id: BoxedStr,
    /// Whether the service is `LOCKED` or `UNLOCKED` in EdgeX.
    #[serde(skip_serializing_if = "is_default")]
    pub admin_state: BoxedStr,
    /// When the service last connected, in milliseconds since 1970. Only EdgeX 2 reports it, and it is updated only
    /// along with another change of this status.
    #[serde(skip_serializing_if = "is_default")]
    pub last_connected: i64,
    /// When the service last sent data, in milliseconds since 1970. Only EdgeX 2 reports it, and it is updated only
    /// along with another change of this status.
    #[serde(skip_serializing_if = "is_default")]
    pub last_reported: i64,
    /// Whether EdgeX has the service, and whether it follows the spec.
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
}
