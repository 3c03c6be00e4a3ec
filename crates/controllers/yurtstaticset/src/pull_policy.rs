//! Tells a pull policy of `Always` that an author wrote from one that the webhook filled in.
//!
//! The webhook's default is upstream's, and differs from the kubelet's. So a file without a policy runs with one value
//! on a node, and is stored with another as a template. The two are still the same pod.

use serde_json::Value;
use yurt_api::{Meta, Object, json, keys::ALWAYS_PULLED, yurtstaticset::YurtStaticSet};
use yurt_kubernetes::defaults::default_pod_spec;

const POLICY: &str = "imagePullPolicy";

/// Brings the annotation of `object` up to date. `written` is that object before its defaults.
pub(crate) fn record(object: &mut Value, written: &Object<YurtStaticSet>, old: Option<&Object<YurtStaticSet>>) {
    // An update repeats the defaults of the stored set, and so does a copy from a backup.
    let earlier = old.or_else(|| has_every_default(&written.spec.template["spec"]).then_some(written));
    let was_filled_in = |name: &str| {
        earlier.is_some_and(|set| always_pulled(set).any(|known| known == name) && !is_stated(&set.meta, name))
    };
    let stated: Vec<&str> = always_pulled(written).filter(|name| !was_filled_in(name)).collect();
    if stated.is_empty() {
        json::take(object, &["metadata", "annotations", ALWAYS_PULLED]);
    } else {
        json::object_at(object, &["metadata", "annotations"]).insert(ALWAYS_PULLED.into(), stated.join(",").into());
    }
}

/// `template` without the policies that the webhook may have filled in.
pub(crate) fn as_written(template: &Value, set: &Meta) -> Value {
    let mut template = template.clone();
    for container in template.pointer_mut("/spec/containers").and_then(Value::as_array_mut).into_iter().flatten() {
        if container[POLICY] == "Always" && !is_stated(set, json::text(&container["name"])) {
            json::take(container, &[POLICY]);
        }
    }
    template
}

fn always_pulled(set: &YurtStaticSet) -> impl Iterator<Item = &str> {
    let containers = json::items(&set.spec.template["spec"]["containers"]).iter();
    containers.filter(|container| container[POLICY] == "Always").map(|container| json::text(&container["name"]))
}

fn is_stated(set: &Meta, container: &str) -> bool {
    set.annotations.get(ALWAYS_PULLED).is_some_and(|names| names.split(',').any(|name| name == container))
}

fn has_every_default(spec: &Value) -> bool {
    let mut defaulted = spec.clone();
    default_pod_spec(&mut defaulted);
    defaulted == *spec
}
