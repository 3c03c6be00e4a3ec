//! The two kinds that say which pods of a Service are ready.

use serde_json::{Map, Value};
use smol_str::SmolStr;
use yurt_api::{Index, Key, Object, Record, json, kind};
use yurt_kubernetes::cached::endpoints::{EndpointPod, EndpointSlice, Endpoints};

/// Whether a pod, by its name, should be ready. `None` leaves it alone.
pub(super) type WantedReadiness<'a> = &'a dyn Fn(&str) -> Option<bool>;

pub(super) trait EndpointListing: Record {
    fn entries(&self) -> &[EndpointPod];
    /// By the key of each pod whose readiness is in question.
    fn by_pod() -> &'static Index<Self>;
    fn set_readiness(object: &mut Value, wanted: WantedReadiness<'_>);
}

impl EndpointListing for Endpoints {
    fn entries(&self) -> &[EndpointPod] {
        &self.0
    }

    fn by_pod() -> &'static Index<Self> {
        static BY_POD: Index<Endpoints> = Index::new(pod_keys);
        &BY_POD
    }

    fn set_readiness(object: &mut Value, wanted: WantedReadiness<'_>) {
        for subset in items_mut(object, "subsets").filter_map(Value::as_object_mut) {
            transfer(subset, "notReadyAddresses", "addresses", |address| ask(address, wanted) == Some(true));
            transfer(subset, "addresses", "notReadyAddresses", |address| ask(address, wanted) == Some(false));
        }
    }
}

impl EndpointListing for EndpointSlice {
    fn entries(&self) -> &[EndpointPod] {
        &self.entries
    }

    fn by_pod() -> &'static Index<Self> {
        static BY_POD: Index<EndpointSlice> = Index::new(pod_keys);
        &BY_POD
    }

    fn set_readiness(object: &mut Value, wanted: WantedReadiness<'_>) {
        for endpoint in items_mut(object, "endpoints") {
            let Some(ready) = ask(endpoint, wanted) else { continue };
            // Older servers have no `serving`.
            for condition in ["/conditions/ready", "/conditions/serving"] {
                if let Some(Value::Bool(holds)) = endpoint.pointer_mut(condition) {
                    *holds = ready;
                }
            }
        }
    }
}

fn pod_keys<F: EndpointListing>(object: &Object<F>) -> Vec<SmolStr> {
    object.entries().iter().map(|entry| Key::new(object.meta.namespace(), &entry.pod).as_str().into()).collect()
}

fn ask(address: &Value, wanted: WantedReadiness<'_>) -> Option<bool> {
    let target = &address["targetRef"];
    wanted(json::text(&target["name"])).filter(|_| target["kind"] == kind::POD.name)
}

fn items_mut<'v>(object: &'v mut Value, field: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    object.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}

/// Moves the chosen addresses to the end of the other list.
fn transfer(subset: &mut Map<String, Value>, from: &str, to: &str, chosen: impl Fn(&Value) -> bool) {
    let Some(Value::Array(source)) = subset.get_mut(from) else { return };
    let mut moved: Vec<Value> = source.extract_if(.., |address| chosen(address)).collect();
    if moved.is_empty() {
        return;
    }
    if source.is_empty() {
        subset.remove(from);
    }
    match subset.entry(to).or_insert(Value::Null) {
        Value::Array(target) => target.append(&mut moved),
        absent => *absent = moved.into(),
    }
}
