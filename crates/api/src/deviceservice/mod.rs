//! DeviceService: the EdgeX program that speaks to some devices.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    condition::Condition,
    crd::{CustomKind, Version},
    device::{GROUP, Text, VERSION, is_default, with_common_columns},
};

pub const KIND: &Kind = &Kind::namespaced(GROUP, VERSION, "DeviceService", "deviceservices");

/// The dock keeps it on a managed object, until the entry is deleted in EdgeX.
pub const FINALIZER: &str = "iot.openyurt.io/deviceservice";

pub const DEFINITION: CustomKind =
    CustomKind { kind: KIND, short_names: &["dsvc"], reporter: None, versions, conversions: &[] };

fn versions() -> Vec<Version> {
    vec![with_common_columns(Version::of::<DeviceService>(VERSION)).column("Managed", "boolean", ".spec.managed")]
}

/// A device service in the EdgeX of one pool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeviceService {
    pub spec: Spec,
    pub status: Status,
}

impl Record for DeviceService {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The pool whose EdgeX has this service.
    pub node_pool: Text,
    /// Whether EdgeX follows this spec. Otherwise the spec follows EdgeX.
    pub managed: bool,
    /// The URL at which EdgeX calls the service.
    pub base_address: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<Text>,
    /// LOCKED or UNLOCKED.
    #[serde(skip_serializing_if = "is_default")]
    pub admin_state: Text,
    /// Labels in EdgeX.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Option<Vec<Text>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// Whether EdgeX has this service.
    pub synced: bool,
    /// Its id in EdgeX.
    #[serde(skip_serializing_if = "is_default")]
    pub edge_id: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub admin_state: Text,
    /// Milliseconds since 1970, as of the last change to this status. EdgeX 2 only.
    #[serde(skip_serializing_if = "is_default")]
    pub last_connected: i64,
    /// Milliseconds since 1970, as of the last change to this status. EdgeX 2 only.
    #[serde(skip_serializing_if = "is_default")]
    pub last_reported: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
}
