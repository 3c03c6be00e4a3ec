//! A Service for each component that has one. yurthub keeps its traffic inside the caller's pool.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use yurt_api::{Kind, Object, Record, json, keys::TOPOLOGY_KEYS, kind::SERVICE};
use yurt_kubernetes::{content::normal_form, defaults};

use super::{Child, ChildPlanner};
use crate::framework::Framework;

const WITHIN_POOL: &str = "openyurt.io/nodepool";

/// The fields that follow the framework. Any other, such as `clusterIP`, belongs to the server once the Service exists.
const FOLLOWED: &[&str] = &[
    "externalIPs",
    "externalName",
    "externalTrafficPolicy",
    "internalTrafficPolicy",
    "loadBalancerIP",
    "loadBalancerSourceRanges",
    "ports",
    "publishNotReadyAddresses",
    "selector",
    "sessionAffinity",
    "type",
];

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Service {
    spec: Value,
}

impl Record for Service {
    const KIND: &'static Kind = SERVICE;
}

impl Child for Service {
    const LABEL_VALUE: &'static str = "Service";
    const IS_WATCHED_BY_LABEL: bool = true;
}

impl Service {
    /// Its spec as a framework would state it.
    pub(crate) fn stated_spec(&self) -> Value {
        followed_fields(&self.spec).into()
    }
}

pub(crate) fn sync(planner: &mut ChildPlanner<'_>, framework: &Framework) {
    let platforms = planner.platforms;
    for entry in &framework.components {
        let users = platforms.users_of(&entry.name);
        if let Some(spec) = entry.service.as_ref().filter(|_| !users.is_empty()) {
            let fresh = || json!({"metadata": {"annotations": {TOPOLOGY_KEYS: WITHIN_POOL}}, "spec": spec});
            planner.keep::<Service>(&entry.name, &users, fresh, |found| patch_for(found, spec));
        }
    }
    planner.release_others::<Service>(|found| !platforms.users_of(found.meta.name()).is_empty());
}

fn patch_for(found: &Object<Service>, spec: &Value) -> Value {
    let (mut current, wanted) = (followed_fields(&found.spec), followed_fields(spec));
    // A node port that the server chose is no difference, as long as the type still has node ports.
    if current.get("type") == wanted.get("type") {
        let ports = current.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten();
        for (port, stated) in ports.zip(wanted.get("ports").map_or(&[][..], json::items)) {
            if stated.get("nodePort").is_none() {
                json::take(port, &["nodePort"]);
            }
        }
    }
    let mut patch = json::merge_diff(&json!({"spec": current}), &json!({"spec": wanted}));
    if !found.meta.annotations.contains(TOPOLOGY_KEYS) {
        json::object_at(&mut patch, &["metadata", "annotations"]).insert(TOPOLOGY_KEYS.into(), WITHIN_POOL.into());
    }
    patch
}

/// The followed fields, spelled the same whether or not the server has filled in its defaults.
fn followed_fields(spec: &Value) -> Map<String, Value> {
    let normal = normal_form(spec);
    let followed = FOLLOWED.iter().filter_map(|field| {
        let value = match *field {
            // A label may be empty, which the normal form would drop.
            "selector" => spec.get(field).filter(|selector| selector.as_object().is_some_and(|map| !map.is_empty()))?,
            _ => normal.get(field)?,
        };
        let is_default = *value == false || defaults::is_service_default(field, value);
        (!is_default).then(|| ((*field).to_owned(), value.clone()))
    });
    let mut followed_fields: Map<String, Value> = followed.collect();
    for port in followed_fields.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
        json::object_at(port, &[]).retain(|_, value| *value != 0);
        defaults::default_service_port(port);
    }
    followed_fields
}
