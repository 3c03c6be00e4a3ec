//! Device: one sensor or actuator at a site.

mod sorted_map;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::sorted_map::SortedMap;
use crate::{
    Kind, NotCompared, Object, Record,
    condition::Condition,
    crd::{CustomKind, ServedVersion},
};

/// A site holds thousands of these objects, so their text carries no spare capacity.
pub type BoxedStr = Box<str>;

pub(crate) const GROUP: &str = "iot.openyurt.io";
pub(crate) const VERSION: &str = "v1alpha1";

pub const KIND: &Kind = &Kind::namespaced(GROUP, VERSION, "Device", "devices");

pub const DEFINITION: CustomKind =
    CustomKind { kind: KIND, short_names: &["dev"], reporter: None, versions, conversions: &[] };

fn versions() -> Vec<ServedVersion> {
    vec![with_common_columns(ServedVersion::of::<Device>(VERSION)).column("Managed", "boolean", ".spec.managed")]
}

/// A Device is a sensor or an actuator in the EdgeX of one node pool. The dock, a program that runs at the site,
/// creates a Device for each one that EdgeX has, shows its readings, and sets the values that you ask for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Device {
    /// How EdgeX reaches the device, and which values to set on it.
    pub spec: Spec,
    /// What the dock last found in EdgeX and read from the device.
    pub status: Status,
    /// When this process last saw the status change.
    #[serde(skip)]
    pub status_changed_at: NotCompared<Option<Timestamp>>,
}

impl Record for Device {
    const KIND: &'static Kind = KIND;

    fn compact(object: &mut Object<Self>, previous: Option<&Object<Self>>, now: Timestamp) {
        object.body.status.conditions.shrink_to_fit();
        object.body.status_changed_at.0 =
            previous.and_then(
                |previous| if previous.status == object.status { previous.status_changed_at.0 } else { Some(now) },
            );
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The name of the node pool whose EdgeX has this device. Only the dock of that pool acts on the object.
    pub node_pool: BoxedStr,
    /// If true, EdgeX follows this spec, and deleting the object deletes the device in EdgeX. If false, which is the
    /// default, the spec follows EdgeX.
    pub managed: bool,
    /// The name, in EdgeX, of the device service that talks to this device.
    pub service_name: BoxedStr,
    /// The name, in EdgeX, of the profile that lists what this device can read and set. Only EdgeX 4.0 takes a device
    /// without one.
    pub profile_name: BoxedStr,
    /// Free text about the device. If it is left out, EdgeX keeps the description that it has.
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<BoxedStr>,
    /// `LOCKED` takes the device out of use, and `UNLOCKED` allows it. If it is left out, EdgeX keeps its state, and a
    /// new device is `UNLOCKED`.
    #[serde(skip_serializing_if = "is_default")]
    pub admin_state: BoxedStr,
    /// Whether the device works: `UP`, `DOWN` or `UNKNOWN`. If it is left out, EdgeX keeps its state, and a new device
    /// is `UNKNOWN`.
    #[serde(skip_serializing_if = "is_default")]
    pub operating_state: BoxedStr,
    /// How to reach the device. Each key names a protocol, such as `modbus-tcp`, and holds its settings, such as an
    /// address and a port. Before 4.0, EdgeX needs at least one protocol.
    #[serde(skip_serializing_if = "is_default")]
    pub protocols: SortedMap<SortedMap<BoxedStr>>,
    /// The labels of the device in EdgeX, which are plain words and not Kubernetes labels. If it is left out, EdgeX
    /// keeps its labels.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Option<Vec<BoxedStr>>,
    /// Where the device is, as free text or as a JSON object. If it is left out, EdgeX keeps the location that it has.
    #[serde(skip_serializing_if = "is_default")]
    pub location: Option<BoxedStr>,
    /// This field is accepted so that objects written for OpenYurt stay valid. It has no effect.
    pub notify: bool,
    /// The values to keep set on the device, by the name of the command that sets each. They are set only while the
    /// device is managed, `UP` and `UNLOCKED`.
    #[serde(skip_serializing_if = "is_default")]
    pub device_properties: SortedMap<DesiredProperty>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DesiredProperty {
    /// The name of the command that sets the value. The default is the key of this entry.
    pub name: BoxedStr,
    /// The value to set, as text. For a command of several resources it is a JSON object with a field for each. Nothing
    /// is set while it is empty.
    pub desired_value: BoxedStr,
    /// The URL of another command through which to set the value. It must name a command of this device on the
    /// core-command that the dock is configured with.
    #[serde(rename = "putURL", skip_serializing_if = "is_default")]
    pub put_url: BoxedStr,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// True if EdgeX has this device. It keeps its value while EdgeX cannot be reached.
    pub synced: bool,
    /// The id that EdgeX gave the device.
    #[serde(skip_serializing_if = "is_default")]
    pub edge_id: BoxedStr,
    /// Whether the device is `LOCKED` or `UNLOCKED` in EdgeX.
    #[serde(skip_serializing_if = "is_default")]
    pub admin_state: BoxedStr,
    /// Whether the device is `UP`, `DOWN` or `UNKNOWN` in EdgeX.
    #[serde(skip_serializing_if = "is_default")]
    pub operating_state: BoxedStr,
    /// When the device last connected, in milliseconds since 1970. Only EdgeX 2 reports it, and it is updated only
    /// along with another change of this status.
    #[serde(skip_serializing_if = "is_default")]
    pub last_connected: i64,
    /// When the device last sent data, in milliseconds since 1970. Only EdgeX 2 reports it, and it is updated only
    /// along with another change of this status.
    #[serde(skip_serializing_if = "is_default")]
    pub last_reported: i64,
    /// The last reading of each command, by the name of the command.
    #[serde(skip_serializing_if = "is_default")]
    pub device_properties: SortedMap<ActualProperty>,
    /// Whether EdgeX has the device, whether it follows the spec, and whether the device can be read.
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ActualProperty {
    /// The name of the command that was read.
    pub name: BoxedStr,
    /// The value that was last read, as text of at most 1,024 bytes. For a command of several resources it is a JSON
    /// object, which may be longer.
    pub actual_value: BoxedStr,
    /// The URL on EdgeX's core-command at which the value was read.
    #[serde(rename = "getURL", skip_serializing_if = "is_default")]
    pub get_url: BoxedStr,
}

pub(crate) fn with_common_columns(version: ServedVersion) -> ServedVersion {
    version.column("NodePool", "string", ".spec.nodePool").column("Synced", "boolean", ".status.synced")
}

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
