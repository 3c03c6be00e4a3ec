//! The ways in which users write an object, through any version.

use serde_json::{Value, json};
use yurt_api::{json, keys::LAST_APPLIED};
use yurt_testbed::{ApiError, Cluster, Reply, Resource, name, text};

/// Applies `file` server-side. `query` follows the field manager's name.
fn send_apply(cluster: &Cluster, file: &Value, subresource: &str, query: &str) -> Result<Reply, ApiError> {
    let namespace = file["metadata"]["namespace"].as_str().map(|it| format!("/namespaces/{it}")).unwrap_or_default();
    let (api_version, plural) = (text(&file["apiVersion"]), plural(file));
    let path = format!("/apis/{api_version}{namespace}/{plural}/{}{subresource}?fieldManager={query}", name(file));
    cluster.send("PATCH", &path, "application/apply-patch+yaml", file.to_string().into())
}

pub(super) fn apply(cluster: &Cluster, manager: &str, file: &Value) -> Result<Reply, ApiError> {
    send_apply(cluster, file, "", manager)
}

pub(super) fn force_apply(cluster: &Cluster, manager: &str, file: &Value) -> Result<Reply, ApiError> {
    send_apply(cluster, file, "", &format!("{manager}&force=true"))
}

pub(super) fn apply_status(cluster: &Cluster, manager: &str, file: &Value) -> Result<Reply, ApiError> {
    send_apply(cluster, file, "/status", manager)
}

/// The patch of `kubectl apply`: the whole file, and a null for what only the previous one had.
pub(super) fn apply_client_side(cluster: &Cluster, file: &Value) -> Result<Reply, ApiError> {
    let (resource, mut patch) = (resource(cluster, file).param("fieldManager", "client-side"), file.clone());
    json::object_at(&mut patch, &["metadata", "annotations"]).insert(LAST_APPLIED.into(), file.to_string().into());
    let live = resource.get(name(file));
    if live.is_null() {
        return resource.try_create(patch);
    }
    let last = serde_json::from_str(text(&live["metadata"]["annotations"][LAST_APPLIED])).unwrap_or(json!({}));
    null_what_is_gone(&last, &mut patch);
    resource.try_patch(name(file), patch)
}

fn null_what_is_gone(last: &Value, patch: &mut Value) {
    let Some((last, patch)) = last.as_object().zip(patch.as_object_mut()) else { return };
    for (field, earlier) in last {
        null_what_is_gone(earlier, patch.entry(field).or_insert(Value::Null));
    }
}

/// As `kubectl replace` does, and again if a controller wrote meanwhile.
pub(super) fn replace(cluster: &Cluster, file: &Value) -> Result<Reply, ApiError> {
    let (resource, mut file) = (resource(cluster, file), file.clone());
    loop {
        file["metadata"]["resourceVersion"] = resource.get(name(&file))["metadata"]["resourceVersion"].take();
        match resource.try_replace(file.clone()) {
            Err(error) if error.code == 409 => {}
            done => return done,
        }
    }
}

fn plural(file: &Value) -> String {
    format!("{}s", text(&file["kind"]).to_lowercase())
}

pub(super) fn resource(cluster: &Cluster, file: &Value) -> Resource {
    let resource = cluster.api(text(&file["apiVersion"]), &plural(file));
    file["metadata"]["namespace"].as_str().map_or_else(|| resource.clone(), |namespace| resource.within(namespace))
}

/// Where the object of `file` is served in another `version` of its group.
pub(super) fn through(cluster: &Cluster, file: &Value, version: &str) -> Resource {
    let (group, _) = text(&file["apiVersion"]).split_once('/').unwrap();
    let mut file = file.clone();
    file["apiVersion"] = format!("{group}/{version}").into();
    resource(cluster, &file)
}
