//! Device: one sensor or actuator at a site.

mod table;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::table::Table;
use crate::{
    Kind, Object, Quiet, Record,
    condition::Condition,
    crd::{CustomKind, Version},
};

/// A site holds thousands of these objects, so their text carries no spare capacity.
pub type Text = Box<str>;

pub(crate) const GROUP: &str = "iot.openyurt.io";
pub(crate) const VERSION: &str = "v1alpha1";

pub const KIND: &Kind = &Kind::namespaced(GROUP, VERSION, "Device", "devices");

/// The dock keeps it on a managed object, until the entry is deleted in EdgeX.
pub const FINALIZER: &str = "iot.openyurt.io/device";

pub const DEFINITION: CustomKind =
    CustomKind { kind: KIND, short_names: &["dev"], reporter: None, versions, conversions: &[] };

fn versions() -> Vec<Version> {
    vec![with_common_columns(Version::of::<Device>(VERSION)).column("Managed", "boolean", ".spec.managed")]
}

/// A device in the EdgeX of one pool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Device {
    pub spec: Spec,
    pub status: Status,
    /// When this process last saw the status change.
    #[serde(skip)]
    pub status_changed_at: Quiet<Option<Timestamp>>,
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
    /// The pool whose EdgeX has this device.
    pub node_pool: Text,
    /// Whether EdgeX follows this spec. Otherwise the spec follows EdgeX.
    pub managed: bool,
    /// The device service's name in EdgeX.
    pub service_name: Text,
    /// The device profile's name in EdgeX.
    pub profile_name: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<Text>,
    /// LOCKED or UNLOCKED.
    #[serde(skip_serializing_if = "is_default")]
    pub admin_state: Text,
    /// UP, DOWN or UNKNOWN.
    #[serde(skip_serializing_if = "is_default")]
    pub operating_state: Text,
    /// How to reach the device: the properties of each protocol. EdgeX needs at least one protocol.
    #[serde(skip_serializing_if = "is_default")]
    pub protocols: Table<Table<Text>>,
    /// Labels in EdgeX.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Option<Vec<Text>>,
    #[serde(skip_serializing_if = "is_default")]
    pub location: Option<Text>,
    /// Has no effect.
    pub notify: bool,
    /// Values to keep set while the device is managed, UP and UNLOCKED.
    #[serde(skip_serializing_if = "is_default")]
    pub device_properties: Table<DesiredProperty>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DesiredProperty {
    /// The command that sets it; the entry's key if empty.
    pub name: Text,
    /// Nothing is set while this is empty.
    pub desired_value: Text,
    /// Another command of this device to set it through, as a URL on the dock's core-command.
    #[serde(rename = "putURL", skip_serializing_if = "is_default")]
    pub put_url: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// Whether EdgeX has this device.
    pub synced: bool,
    /// Its id in EdgeX.
    #[serde(skip_serializing_if = "is_default")]
    pub edge_id: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub admin_state: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub operating_state: Text,
    /// Milliseconds since 1970, as of the last change to this status. EdgeX 2 only.
    #[serde(skip_serializing_if = "is_default")]
    pub last_connected: i64,
    /// Milliseconds since 1970, as of the last change to this status. EdgeX 2 only.
    #[serde(skip_serializing_if = "is_default")]
    pub last_reported: i64,
    /// The last reading of each command.
    #[serde(skip_serializing_if = "is_default")]
    pub device_properties: Table<ActualProperty>,
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ActualProperty {
    pub name: Text,
    pub actual_value: Text,
    /// Where it was read.
    #[serde(rename = "getURL", skip_serializing_if = "is_default")]
    pub get_url: Text,
}

pub(crate) fn with_common_columns(version: Version) -> Version {
    version.column("NodePool", "string", ".spec.nodePool").column("Synced", "boolean", ".status.synced")
}

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
