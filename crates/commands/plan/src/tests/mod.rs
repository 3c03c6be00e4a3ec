mod diff;
mod files;
mod pods;
mod text;

use serde_json::{Value, json};
use yurt_api::Kind;
use yurt_kubernetes::defaults;
use yurt_runtime::{ObjectRef, simulation::ObjectChange};

fn merged(mut object: Value, patch: &Value) -> Value {
    json_patch::merge(&mut object, patch);
    object
}

fn difference(kind: &'static Kind, before: Option<&Value>, mut after: Option<Value>) -> ObjectChange {
    let key = ObjectRef::of_json(kind, before.or(after.as_ref()).unwrap()).key;
    if let Some(after) = &mut after {
        defaults::restore(kind, before.unwrap_or(&Value::Null), after);
    }
    ObjectChange { kind, key, before: before.cloned(), after }
}

fn workload(name: &str, spec: &Value) -> Value {
    let template = json!({"spec": {"containers": [{"name": "main", "image": "app:1"}]}});
    json!({"metadata": {"namespace": "ns", "name": name, "uid": "1"}, "spec": merged(json!({"template": template}), spec)})
}

fn node(name: &str) -> Value {
    json!({"metadata": {"name": name, "labels": {"apps.openyurt.io/nodepool": name}}})
}
