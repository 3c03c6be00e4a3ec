//! What differs between the three mirrored kinds.

/// The part of [`MirroredKind`] that reads the fields which every kind has.
macro_rules! common_fields {
    ($kind:ty) => {
        type Spec = Spec;

        fn by_edgex_name() -> &'static yurt_api::Index<Self> {
            static INDEX: yurt_api::Index<$kind> =
                yurt_api::Index::of_metadata(|object| vec![crate::names::edgex_name(object).into()]);
            &INDEX
        }

        fn spec_in(pool: &str) -> Spec {
            Spec { node_pool: pool.into(), ..Spec::default() }
        }

        fn with_spec(spec: Spec) -> Self {
            Self { spec, ..Self::default() }
        }

        fn spec(&self) -> &Spec {
            &self.spec
        }

        fn pool(&self) -> &str {
            &self.spec.node_pool
        }

        fn is_synced(&self) -> bool {
            self.status.synced
        }
    };
}

mod device;
mod entry_state;
mod profile;
mod service;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use smol_str::{SmolStr, format_smolstr};
use yurt_api::{Index, Object, Record, device::Device};
use yurt_runtime::{Plan, View};

pub(crate) use self::entry_state::EntryState;
use crate::{
    edgex::{EdgexApi, EntryClass, ReadingsDigest},
    names::edgex_name,
    planner::{
        properties::PropertyResults,
        sync_action::{self, SyncDirection},
    },
};

/// What one round found out about an object, for its status.
pub(crate) struct RoundResult<'a> {
    pub(crate) state: &'a EntryState,
    /// Empty for anything but a device that EdgeX has.
    pub(crate) properties: PropertyResults,
    pub(crate) now: Timestamp,
    /// The least time between two writes of a device's changing readings.
    pub(crate) readings_interval: Duration,
}

/// What an object needs in the next round.
#[derive(Default)]
pub(crate) enum NextRound {
    /// Another plan.
    #[default]
    Replan,
    /// Only a probe: the status is current, and no value had to be set. A device that was read comes with its readings.
    Probe(Option<ReadingsDigest>),
    /// Nothing for a few rounds, because the device let a read time out.
    AfterTimeout,
}

/// A kind whose objects stand for entries of EdgeX.
pub(crate) trait MirroredKind: Record {
    const CLASS: EntryClass;
    const FINALIZER: &'static str;
    type Spec: Serialize + PartialEq;

    fn by_edgex_name() -> &'static Index<Self>;

    /// An empty spec.
    fn spec_in(pool: &str) -> Self::Spec;

    fn with_spec(spec: Self::Spec) -> Self;

    fn spec(&self) -> &Self::Spec;

    fn pool(&self) -> &str;

    fn is_synced(&self) -> bool;

    /// The id that its entry had when it was last seen; empty if it never was.
    fn edgex_id(&self) -> &str;

    /// Whether the entry belongs to the object, and so is deleted with it.
    fn is_managed(object: &Object<Self>) -> bool;

    /// `spec` with the fields that EdgeX has taken from `entry`.
    fn import(spec: &Self::Spec, entry: &Value) -> Self::Spec;

    /// `entry` with the fields that the spec sets taken from it.
    fn export(&self, entry: &Value, api: EdgexApi) -> Value;

    /// The fields that [`Self::export`] could not take as they are written.
    fn field_warnings(&self, api: EdgexApi) -> Vec<String>;

    fn direction(object: &Object<Self>, entry: &Value) -> SyncDirection;

    /// For a kind that both sides may edit: a record of both as they are now, to tell later which one changed.
    fn agreement(_spec: &Self::Spec, _entry: &Value) -> Option<String> {
        None
    }

    /// Whether an EdgeX that has lost the entry gets it back.
    fn is_wanted(object: &Object<Self>, view: &View<'_>) -> bool {
        Self::is_managed(object) || is_needed_by_a_device(object, view)
    }

    /// Whether the status already says what `entry` does.
    fn reflects(&self, entry: &Value) -> bool;

    /// The object, if it is of the one kind that has values to read and set.
    fn as_device(_object: &Object<Self>) -> Option<&Object<Device>> {
        None
    }

    fn plan_status(object: &Arc<Object<Self>>, round: RoundResult<'_>, plan: &mut Plan) -> NextRound;
}

/// Files each device that EdgeX must have under its service and under its profile, which EdgeX must then have too.
pub(crate) static BY_NEED: Index<Device> = Index::new(|device| {
    let spec = &device.spec;
    if device.meta.terminating || (!spec.managed && sync_action::was_in_edgex(device)) {
        return Vec::new();
    }
    let needs = [(EntryClass::Service, &spec.service_name), (EntryClass::Profile, &spec.profile_name)];
    needs.map(|(class, name)| need(&spec.node_pool, class, name.trim())).into()
});

fn need(pool: &str, class: EntryClass, name: &str) -> SmolStr {
    format_smolstr!("{pool}/{}/{name}", class.route())
}

fn is_needed_by_a_device<R: MirroredKind>(object: &Object<R>, view: &View<'_>) -> bool {
    !view.find(&BY_NEED, need(object.pool(), R::CLASS, edgex_name(&object.meta))).is_empty()
}

fn direction_if_managed(managed: bool) -> SyncDirection {
    if managed { SyncDirection::ToEdgex } else { SyncDirection::FromEdgex }
}
