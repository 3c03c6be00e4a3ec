//! The topologies that Services had when the controller first ran in this cluster.
//!
//! Nodes already have those. Noting them once, in one ConfigMap, spares a takeover from sending every endpoint to every
//! node, and lets each later start tell a new topology from an old one.

use std::collections::BTreeMap;

use serde_json::json;
use yurt_api::{Key, Meta, Object, kind::CONFIG_MAP};
use yurt_kubernetes::cached::{config_map::ConfigMap, service::Service};
use yurt_runtime::{Change, Plan, View};

use crate::recorded_form;

/// What fits in a ConfigMap with room to spare. The targets of any further Service are sent again once.
const MAX_BYTES: usize = 512 * 1024;

/// The key under which the baseline itself is planned. No Service has it, as it names no namespace.
pub(crate) fn work_key() -> Key {
    Key::cluster("baseline")
}

pub(crate) fn plan(baseline: &Key, view: &View<'_>) -> Plan {
    if view.get::<ConfigMap>(baseline).is_some() {
        return Plan::new();
    }
    let (mut data, mut bytes) = (BTreeMap::new(), 0);
    // A change that this process saw while it waited to lead is still to be delivered.
    for service in view.list::<Service>().iter().filter(|service| !service.first_topology.is_empty()) {
        let (entry, topology) = (entry(&service.meta.key), recorded_form(&service.first_topology));
        bytes += entry.len() + topology.len();
        if bytes > MAX_BYTES {
            break;
        }
        data.insert(entry, topology);
    }
    let map = json!({"metadata": {"namespace": baseline.namespace(), "name": baseline.name()}, "data": data});
    Plan::of(Change::create_by_name(CONFIG_MAP, map, "it records the topologies that nodes already have"))
}

/// The topology that nodes have for `target`, if the baseline knows it.
pub(crate) fn topology<'b>(baseline: &'b Object<ConfigMap>, service: &Key, target: &Meta) -> Option<&'b str> {
    baseline.data.get(&entry(service)).filter(|_| target.created <= baseline.meta.created).map(String::as_str)
}

/// Neither part can hold a dot, and a ConfigMap's key cannot hold a slash.
fn entry(service: &Key) -> String {
    format!("{}.{}", service.namespace(), service.name())
}
