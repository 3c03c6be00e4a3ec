//! DeviceProfile: what one model of device can read and set.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    crd::{CustomKind, Version},
    device::{GROUP, Table, Text, VERSION, is_default, with_common_columns},
};

pub const KIND: &Kind = &Kind::namespaced(GROUP, VERSION, "DeviceProfile", "deviceprofiles");

/// The dock keeps it on a managed object, until the entry is deleted in EdgeX.
pub const FINALIZER: &str = "iot.openyurt.io/deviceprofile";

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["dp"],
    reporter: None,
    versions: || vec![with_common_columns(Version::of::<DeviceProfile>(VERSION))],
    conversions: &[],
};

/// A device profile in the EdgeX of one pool. An edit on either side reaches the other.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeviceProfile {
    pub spec: Spec,
    pub status: Status,
}

impl Record for DeviceProfile {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The pool whose EdgeX has this profile.
    pub node_pool: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub description: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub manufacturer: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Text,
    /// Labels in EdgeX.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Vec<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub device_resources: Vec<Resource>,
    #[serde(skip_serializing_if = "is_default")]
    pub device_commands: Vec<Command>,
}

/// One value of a device.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    pub name: Text,
    pub description: Text,
    /// A hidden resource has no command of its own.
    pub is_hidden: bool,
    /// Has no effect.
    #[serde(skip_serializing_if = "is_default")]
    pub tag: Text,
    pub properties: Properties,
    /// What the device service needs to find the value, such as a register.
    #[serde(skip_serializing_if = "is_default")]
    pub attributes: Table<Text>,
}

/// The type and range of a value. Numbers are written as text.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Properties {
    /// Such as Bool, String, Int32 or Float64.
    pub value_type: Text,
    /// R, W or RW.
    pub read_write: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub units: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub default_value: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub assertion: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub media_type: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub minimum: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub maximum: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub scale: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub offset: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub base: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub mask: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub shift: Text,
}

/// Reads or sets several resources at once.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Command {
    pub name: Text,
    pub is_hidden: bool,
    /// R, W or RW.
    pub read_write: Text,
    pub resource_operations: Vec<Operation>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Operation {
    /// The name of one of this profile's resources.
    pub device_resource: Text,
    pub default_value: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub mappings: Table<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Status {
    /// Whether EdgeX has this profile.
    pub synced: bool,
    /// Its id in EdgeX.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Text,
}
