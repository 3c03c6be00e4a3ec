//! DeviceProfile: what one model of device can read and set.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Kind, Record,
    crd::{CustomKind, ServedVersion},
    device::{BoxedStr, GROUP, SortedMap, VERSION, is_default, with_common_columns},
};

pub const KIND: &Kind = &Kind::namespaced(GROUP, VERSION, "DeviceProfile", "deviceprofiles");

pub const DEFINITION: CustomKind = CustomKind {
    kind: KIND,
    short_names: &["dp"],
    reporter: None,
    versions: || vec![with_common_columns(ServedVersion::of::<DeviceProfile>(VERSION))],
    conversions: &[],
};

/// A DeviceProfile lists what one model of device can read and set, in the EdgeX of one node pool. An edit in
/// Kubernetes or in EdgeX reaches the other side. If both changed, Kubernetes wins.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeviceProfile {
    /// The values and commands of this model of device.
    pub spec: Spec,
    /// What the dock, a program that runs at the site, last found in EdgeX.
    pub status: Status,
}

impl Record for DeviceProfile {
    const KIND: &'static Kind = KIND;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The name of the node pool whose EdgeX has this profile. Only the dock of that pool acts on the object.
    pub node_pool: BoxedStr,
    /// Free text about the profile.
    #[serde(skip_serializing_if = "is_default")]
    pub description: BoxedStr,
    /// Who makes the devices.
    #[serde(skip_serializing_if = "is_default")]
    pub manufacturer: BoxedStr,
    /// The maker's name for this model of device.
    #[serde(skip_serializing_if = "is_default")]
    pub model: BoxedStr,
    /// The labels of the profile in EdgeX, which are plain words and not Kubernetes labels.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Vec<BoxedStr>,
    /// The single values that a device has, such as a temperature. Each one that is not hidden is also a command.
    #[serde(skip_serializing_if = "is_default")]
    pub device_resources: Vec<DeviceResource>,
    /// Further commands, each of which reads or sets several resources at once.
    #[serde(skip_serializing_if = "is_default")]
    pub device_commands: Vec<DeviceCommand>,
}

/// One value of a device.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceResource {
    /// The name of the resource, which is unique within the profile.
    pub name: BoxedStr,
    /// Free text about the resource.
    pub description: BoxedStr,
    /// If true, the resource has no command of its own and is reached only through `deviceCommands`. The default is
    /// false.
    pub is_hidden: bool,
    /// This field is accepted so that objects written for OpenYurt stay valid. It has no effect.
    #[serde(skip_serializing_if = "is_default")]
    pub tag: BoxedStr,
    /// The type and range of the value, and how it is converted. Numbers are written as text.
    pub properties: ResourceProperties,
    /// What the device service needs to find the value on the device, such as the number of a register.
    #[serde(skip_serializing_if = "is_default")]
    pub attributes: SortedMap<BoxedStr>,
}

/// The type and range of a value. Numbers are written as text.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceProperties {
    /// EdgeX's type for the value, such as `Bool`, `String`, `Int32` or `Float64`.
    pub value_type: BoxedStr,
    /// Whether the value can be read (`R`), set (`W`) or both (`RW`).
    pub read_write: BoxedStr,
    /// The unit of the value, such as `Celsius`.
    #[serde(skip_serializing_if = "is_default")]
    pub units: BoxedStr,
    /// The value that the device service writes when a request names none.
    #[serde(skip_serializing_if = "is_default")]
    pub default_value: BoxedStr,
    /// The value that every reading should have. The device service treats any other as a fault of the device.
    #[serde(skip_serializing_if = "is_default")]
    pub assertion: BoxedStr,
    /// The media type of a binary value, such as `image/png`.
    #[serde(skip_serializing_if = "is_default")]
    pub media_type: BoxedStr,
    /// The lowest value that may be set, as a number in quotes.
    #[serde(skip_serializing_if = "is_default")]
    pub minimum: BoxedStr,
    /// The highest value that may be set, as a number in quotes.
    #[serde(skip_serializing_if = "is_default")]
    pub maximum: BoxedStr,
    /// A number by which each raw reading is multiplied.
    #[serde(skip_serializing_if = "is_default")]
    pub scale: BoxedStr,
    /// A number that is added to each reading after it is scaled.
    #[serde(skip_serializing_if = "is_default")]
    pub offset: BoxedStr,
    /// A number that is raised to the power of each raw reading.
    #[serde(skip_serializing_if = "is_default")]
    pub base: BoxedStr,
    /// A bit mask that is applied to each raw reading, as a whole number. From EdgeX 3 it may also be written like
    /// `0xFF`.
    #[serde(skip_serializing_if = "is_default")]
    pub mask: BoxedStr,
    /// The number of bits by which each raw reading is shifted.
    #[serde(skip_serializing_if = "is_default")]
    pub shift: BoxedStr,
}

/// Reads or sets several resources at once.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceCommand {
    /// The name of the command. A Device uses it as a key of `deviceProperties`.
    pub name: BoxedStr,
    /// If true, EdgeX does not offer the command, so the dock neither reads nor sets it. The default is false.
    pub is_hidden: bool,
    /// Whether the command can be read (`R`), set (`W`) or both (`RW`).
    pub read_write: BoxedStr,
    /// The resources that the command reads or sets.
    pub resource_operations: Vec<ResourceOperation>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceOperation {
    /// The name of one of this profile's `deviceResources`.
    pub device_resource: BoxedStr,
    /// The value that the device service writes to this resource when a request leaves it out.
    pub default_value: BoxedStr,
    /// Translates the values of a text resource. Each key is a value on the device, and its value is what EdgeX shows
    /// in its place.
    #[serde(skip_serializing_if = "is_default")]
    pub mappings: SortedMap<BoxedStr>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Status {
    /// True if EdgeX has this profile. It keeps its value while EdgeX cannot be reached.
    pub synced: bool,
    /// The id that EdgeX gave the profile.
    #[serde(skip_serializing_if = "is_default")]
    pub id: BoxedStr,
}
