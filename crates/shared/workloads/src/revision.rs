//! ControllerRevisions, whoever made them.

use serde::Deserialize;
use serde_json::{Value, json};
use smol_str::SmolStr;
use yurt_api::{Index, Kind, Meta, Record, kind};

use yurt_kubernetes::content;

use crate::workload::images_in;

/// By the UID of their controller. Those without one are under `unclaimed`.
pub static BY_CONTROLLER: Index<CachedRevision> = Index::of_metadata(|revision| vec![claimant(revision)]);

/// The index value of the objects in a namespace that have no controller.
pub(crate) fn unclaimed(namespace: &str) -> SmolStr {
    format!("{namespace}/").into()
}

pub(crate) fn claimant(object: &Meta) -> SmolStr {
    object.controller().map_or_else(|| unclaimed(object.namespace()), |controller| controller.uid.clone())
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "WireRevision")]
pub struct CachedRevision {
    pub number: i64,
    /// The [`content::digest`] of what it records: a DaemonSet's or StatefulSet's pod template, or a set's workload.
    pub digest: SmolStr,
    /// A set's `spec.workload` as JSON; empty for a pod template. A YurtAppDaemon's template is put in the same form.
    pub workload: Box<str>,
    /// The images of a pod template, in order and with a space between them.
    pub images: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireRevision {
    revision: i64,
    data: Value,
}

impl From<WireRevision> for CachedRevision {
    fn from(wire: WireRevision) -> Self {
        let spec = &wire.data["spec"];
        let bare = spec.get("workloadTemplate").map(|template| json!({"workloadTemplate": template}));
        let workload = spec.get("workload").or(bare.as_ref());
        Self {
            number: wire.revision,
            digest: content::digest(workload.unwrap_or(&spec["template"])).into(),
            workload: workload.map(Value::to_string).unwrap_or_default().into(),
            images: images_in(&spec["template"]),
        }
    }
}

impl Record for CachedRevision {
    const KIND: &'static Kind = kind::CONTROLLER_REVISION;
}
