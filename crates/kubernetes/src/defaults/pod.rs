//! The defaults of a pod's spec.

use serde_json::{Map, Value, json};
use yurt_api::json;

use super::table::{self, fill_absent, fill_zero, remove_at};
use crate::quantity::Quantity;

/// Fills in the defaults that OpenYurt's webhooks store in a pod template's `spec`.
///
/// Those webhooks run on every update, so an unchanged file must give the template that OpenYurt stored for it. One
/// default more or less would look like an edit, and restart the pod on every node. They differ from the API server in
/// that a container always pulls its image, and in leaving out what [`drop_remaining_pod_defaults`] lists.
pub fn default_pod_spec(spec: &mut Value) {
    fill_zero(spec, table::POD_SPEC);
    fill_absent(spec, table::POD_SECURITY);
    fill_absent(spec, table::POD_TERMINATION);
    each(spec, "volumes").for_each(default_volume);
    for container in each(spec, "containers") {
        default_container(container, "Always");
    }
    for container in each(spec, "initContainers") {
        let pull_policy = default_pull_policy(json::text(&container["image"]));
        default_container(container, pull_policy);
    }
}

/// Removes from a pod's `spec` the defaults that the API server fills in and [`default_pod_spec`] does not.
pub fn drop_remaining_pod_defaults(spec: &mut Value) {
    remove_at(spec, "", table::POD_SERVICE_LINKS);
    for list in ["containers", "initContainers"] {
        for container in each(spec, list) {
            remove_at(container, "/startupProbe", table::PROBE);
            remove_at(container, "/startupProbe/httpGet", table::HTTP_GET);
            each(container, "env").for_each(|item| remove_at(item, "/valueFrom/fileKeyRef", table::FILE_KEY_REF));
            if let Some(policies) = container.get_mut("resizePolicy").and_then(Value::as_array_mut) {
                policies.retain(|policy| policy["restartPolicy"] != "NotRequired");
            }
        }
    }
    for volume in each(spec, "volumes") {
        for (pointer, defaults) in table::STORAGE_VOLUMES {
            remove_at(volume, pointer, defaults);
        }
        if volume["image"]["pullPolicy"] == default_pull_policy(json::text(&volume["image"]["reference"])) {
            json::take(volume, &["image", "pullPolicy"]);
        }
    }
}

/// The pull policy that Kubernetes gives an image that has none.
pub fn default_pull_policy(image: &str) -> &'static str {
    if is_latest(image) { "Always" } else { "IfNotPresent" }
}

/// An image with neither tag nor digest means `latest`.
fn is_latest(image: &str) -> bool {
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let last_part = name.rsplit('/').next().unwrap_or(name);
    last_part.split_once(':').map_or(digest.is_none() && !name.is_empty(), |(_, tag)| tag == "latest")
}

fn default_container(container: &mut Value, pull_policy: &'static str) {
    fill_zero(container, &[("imagePullPolicy", table::Literal::Text(pull_policy))]);
    fill_zero(container, table::CONTAINER);
    each(container, "ports").for_each(|port| fill_zero(port, table::PORT));
    each(container, "env").filter_map(|variable| variable.get_mut("valueFrom")).for_each(default_field_reference);
    for path in ["/livenessProbe", "/readinessProbe"] {
        container.pointer_mut(path).into_iter().for_each(|probe| fill_zero(probe, table::PROBE));
    }
    for path in ["/livenessProbe", "/readinessProbe", "/lifecycle/postStart", "/lifecycle/preStop"] {
        if let Some(request) = container.pointer_mut(path).and_then(|handler| handler.get_mut("httpGet")) {
            fill_zero(request, table::HTTP_GET);
        }
    }
    for path in ["/resources/limits", "/resources/requests"] {
        let amounts = container.pointer_mut(path).and_then(Value::as_object_mut);
        for amount in amounts.into_iter().flat_map(Map::values_mut) {
            if let Some(millis) = Quantity::from_json(amount).and_then(Quantity::rounded_up_to_millis) {
                *amount = format!("{millis}m").into();
            }
        }
    }
}

fn default_volume(volume: &mut Value) {
    let Some(fields) = volume.as_object_mut() else { return };
    if fields.iter().all(|(field, value)| field == "name" || value.is_null()) {
        fields.insert("emptyDir".into(), json!({}));
    }
    for (kind, source) in fields {
        if matches!(kind.as_str(), "secret" | "configMap" | "downwardAPI" | "projected") {
            fill_absent(source, table::FILES_VOLUME);
        }
        match kind.as_str() {
            "hostPath" => fill_absent(source, table::HOST_PATH_VOLUME),
            "downwardAPI" => each(source, "items").for_each(default_field_reference),
            "projected" => each(source, "sources").for_each(default_projection),
            _ => {}
        }
    }
}

fn default_projection(projection: &mut Value) {
    if let Some(fields) = projection.get_mut("downwardAPI") {
        each(fields, "items").for_each(default_field_reference);
    }
    if let Some(token) = projection.get_mut("serviceAccountToken") {
        fill_absent(token, table::SERVICE_ACCOUNT_TOKEN);
    }
}

fn default_field_reference(holder: &mut Value) {
    if let Some(reference) = holder.get_mut("fieldRef") {
        fill_zero(reference, table::FIELD_REF);
    }
}

fn each<'v>(holder: &'v mut Value, list: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    holder.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}
