//! The topologies that Services had when the controller first ran in this cluster.
//!
//! Nodes already have those. Noting them once, in one ConfigMap, spares a takeover from sending every endpoint to every
//! node, and lets each later start tell a new topology from an old one.

use anyhow::Result;
use yurt_api::{Key, Meta, Object};
use yurt_kubernetes::cached::{config_map::ConfigMap, service::Service};
use yurt_runtime::{Plan, View};
use yurt_takeover::{ConfigMapRecord, RecordEntries};

use crate::recorded_form;

/// What fits in a ConfigMap with room to spare. The targets of any further Service are sent again once.
const MAX_BYTES: usize = 512 * 1024;

/// The key under which the baseline itself is planned. No Service has it, as it names no namespace.
pub(crate) fn work_key() -> Key {
    Key::cluster("baseline")
}

pub(crate) fn plan(baseline: &ConfigMapRecord, view: &View<'_>) -> Result<Plan> {
    if baseline.read(view).is_some() {
        return Ok(Plan::new());
    }
    let (mut data, mut bytes) = (RecordEntries::new(), 0);
    // A change that this process saw while it waited to lead is still to be delivered.
    for service in view.list::<Service>().iter().filter(|service| !service.first_topology.is_empty()) {
        let (entry, topology) = (entry(&service.meta.key), recorded_form(&service.first_topology));
        bytes += entry.len() + topology.len();
        if bytes > MAX_BYTES {
            break;
        }
        data.insert(entry, topology);
    }
    baseline.create(data, "it records the topologies that nodes already have", view).map(Plan::of)
}

/// The topology that nodes have for `target`, if the baseline knows it.
pub(crate) fn topology<'b>(baseline: &'b Object<ConfigMap>, service: &Key, target: &Meta) -> Option<&'b str> {
    baseline.data.get(&entry(service)).filter(|_| target.created <= baseline.meta.created).map(String::as_str)
}

/// Neither part can hold a dot, and a ConfigMap's key cannot hold a slash.
fn entry(service: &Key) -> String {
    format!("{}.{}", service.namespace(), service.name())
}
