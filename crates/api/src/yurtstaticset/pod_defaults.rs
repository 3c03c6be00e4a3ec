//! The values that upstream's webhooks store in a pod template.
//!
//! They run on every update, so applying an unchanged file must give the template that upstream stored for it: one
//! default more or less would look like an edit, and restart the pod on every node.

use serde_json::{Value, json};

/// Fills in what `spec`, a pod's spec, leaves out. Fields of an unexpected type are left for validation to refuse.
pub fn default_pod_spec(spec: &mut Value) {
    fill(spec, "dnsPolicy", "ClusterFirst");
    fill(spec, "restartPolicy", "Always");
    fill(spec, "schedulerName", "default-scheduler");
    fill_absent(spec, "securityContext", json!({}));
    fill_absent(spec, "terminationGracePeriodSeconds", 30);
    each(spec, "volumes").for_each(default_volume);
    for container in each(spec, "containers") {
        fill(container, "imagePullPolicy", "Always");
        default_container(container);
    }
    for container in each(spec, "initContainers") {
        let policy = default_pull_policy(crate::json::text(&container["image"]));
        fill(container, "imagePullPolicy", policy);
        default_container(container);
    }
}

fn default_container(container: &mut Value) {
    fill(container, "terminationMessagePath", "/dev/termination-log");
    fill(container, "terminationMessagePolicy", "File");
    each(container, "ports").for_each(|port| fill(port, "protocol", "TCP"));
    each(container, "env").filter_map(|variable| variable.get_mut("valueFrom")).for_each(default_field_reference);
    // Upstream leaves the startup probe alone.
    for path in ["/livenessProbe", "/readinessProbe"] {
        let Some(probe) = container.pointer_mut(path) else { continue };
        for (field, value) in [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1)] {
            fill(probe, field, value);
        }
        fill(probe, "failureThreshold", 3);
    }
    for path in ["/livenessProbe", "/readinessProbe", "/lifecycle/postStart", "/lifecycle/preStop"] {
        let Some(request) = container.pointer_mut(path).and_then(|handler| handler.get_mut("httpGet")) else {
            continue;
        };
        fill(request, "path", "/");
        fill(request, "scheme", "HTTP");
    }
    for path in ["/resources/limits", "/resources/requests"] {
        let quantities = container.pointer_mut(path).and_then(Value::as_object_mut);
        quantities.into_iter().flat_map(serde_json::Map::values_mut).for_each(round_up_to_thousandths);
    }
}

fn default_volume(volume: &mut Value) {
    let Some(fields) = volume.as_object_mut() else { return };
    if fields.iter().all(|(field, value)| field == "name" || value.is_null()) {
        fields.insert("emptyDir".into(), json!({}));
    }
    for (kind, source) in fields {
        if matches!(kind.as_str(), "secret" | "configMap" | "downwardAPI" | "projected") {
            fill_absent(source, "defaultMode", 0o644);
        }
        match kind.as_str() {
            "hostPath" => fill_absent(source, "type", ""),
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
        fill_absent(token, "expirationSeconds", 3600);
    }
}

fn default_field_reference(holder: &mut Value) {
    if let Some(reference) = holder.get_mut("fieldRef") {
        fill(reference, "apiVersion", "v1");
    }
}

/// The policy that Kubernetes itself gives an image that has none.
pub fn default_pull_policy(image: &str) -> &'static str {
    if is_latest(image) { "Always" } else { "IfNotPresent" }
}

/// An image with neither tag nor digest means `latest`.
fn is_latest(image: &str) -> bool {
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let last_part = name.rsplit('/').next().unwrap_or(name);
    last_part.split_once(':').map_or(digest.is_none() && !name.is_empty(), |(_, tag)| tag == "latest")
}

/// Only a quantity finer than a thousandth is rewritten.
fn round_up_to_thousandths(quantity: &mut Value) {
    let text = quantity.as_str().map_or_else(|| quantity.to_string(), |text| text.trim().to_owned());
    let (number, exponent) = [("n", -9), ("u", -6), ("m", -3)]
        .into_iter()
        .find_map(|(suffix, exponent)| Some((text.strip_suffix(suffix)?, exponent)))
        .or_else(|| text.split_once(['e', 'E']).and_then(|(number, power)| Some((number, power.parse().ok()?))))
        .unwrap_or((&text, 0_i32));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let thousandths = || {
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let excess = i32::try_from(fraction.len()).ok()?.checked_sub(exponent)?.checked_sub(3)?;
        let divisor = 10_u128.checked_pow(excess.try_into().ok()?)?;
        (!digits.is_multiple_of(divisor)).then(|| digits.div_ceil(divisor))
    };
    if let Some(thousandths) = thousandths() {
        *quantity = format!("{thousandths}m").into();
    }
}

fn each<'v>(holder: &'v mut Value, field: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    holder.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}

/// For a field whose zero value means that it is not set.
fn fill(holder: &mut Value, field: &str, value: impl Into<Value>) {
    if let Some(zero) = holder.get_mut(field).filter(|present| **present == "" || **present == 0) {
        *zero = Value::Null;
    }
    fill_absent(holder, field, value);
}

fn fill_absent(holder: &mut Value, field: &str, value: impl Into<Value>) {
    if let Some(fields) = holder.as_object_mut().filter(|fields| fields.get(field).is_none_or(Value::is_null)) {
        fields.insert(field.into(), value.into());
    }
}
