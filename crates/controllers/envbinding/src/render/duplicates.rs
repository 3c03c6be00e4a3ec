//! Makes one object of two that have the same name, where that loses nothing of either.

use serde_json::{Value, json};
use yurt_api::json;

use super::{COMPONENT_LABEL, identity};

/// The labels that say which part of the application made an object.
const ORIGIN: [&str; 5] = [
    COMPONENT_LABEL,
    "app.oam.dev/resourceType",
    "trait.oam.dev/resource",
    "trait.oam.dev/type",
    "workload.oam.dev/type",
];

/// KubeVela applies both objects, so the later one wins. The result is therefore the later one, with what only the
/// earlier one has added to it.
pub(super) fn join(earlier: &Value, mut later: Value) -> Result<Value, String> {
    let twice = |why: &str| format!("{} is made twice{why}; name one differently", identity(earlier));
    let mut rest = earlier.clone();
    for label in ORIGIN {
        json::take(&mut rest, &["metadata", "labels", label]);
    }
    if later["apiVersion"] == "v1" && later["kind"] == "Service" {
        let ports = json::take(&mut rest, &["spec", "ports"]).unwrap_or_default();
        if rest["spec"]["selector"] != later["spec"]["selector"] {
            return Err(twice(", for different pods"));
        }
        let joined = join_ports(json::items(&ports), json::items(&later["spec"]["ports"]));
        let joined = joined.map_err(|port| twice(&format!(", and the two disagree on port {port}")))?;
        json::object_at(&mut later, &["spec"]).extend((!joined.is_empty()).then(|| ("ports".into(), joined.into())));
        // Every type of Service that has ports is also reached at its cluster IP.
        if rest["spec"]["type"] == "ClusterIP" {
            json::take(&mut rest, &["spec", "type"]);
        } else if rest["spec"]["type"].is_string() && later["spec"]["type"] == "ClusterIP" {
            json::take(&mut later, &["spec", "type"]);
        }
        fill(&mut later, &rest).ok_or_else(|| twice(""))?;
        return Ok(later);
    }
    let mut filled = later.clone();
    fill(&mut filled, &rest).filter(|()| filled == later).map(|()| later).ok_or_else(|| twice(""))
}

/// Fails with the number of a port on which the two disagree.
fn join_ports(earlier: &[Value], later: &[Value]) -> Result<Vec<Value>, Value> {
    let protocol = |port: &Value| port.get("protocol").map_or("TCP", json::text).to_owned();
    let target = |port: &Value| port.get("targetPort").unwrap_or(&port["port"]).clone();
    let mut joined = later.to_vec();
    for port in earlier {
        match joined.iter_mut().find(|known| known["port"] == port["port"] && protocol(known) == protocol(port)) {
            Some(known) if target(known) != target(port) => return Err(port["port"].clone()),
            Some(_) if port["nodePort"].is_null() => {}
            Some(known) => fill(known, &json!({"nodePort": port["nodePort"]})).ok_or_else(|| port["port"].clone())?,
            None => joined.push(port.clone()),
        }
    }
    // Kubernetes refuses several ports without names.
    let several = joined.len() > 1;
    for port in joined.iter_mut().filter(|port| several && port["name"].is_null()) {
        let name = format!("port-{}", port["port"]);
        json::object_at(port, &[]).insert("name".into(), name.into());
    }
    Ok(joined)
}

/// Adds what only `other` has. `None` if the two conflict.
fn fill(object: &mut Value, other: &Value) -> Option<()> {
    match (object, other) {
        (Value::Object(fields), Value::Object(others)) => {
            others.iter().try_for_each(|(name, other)| fill(fields.entry(name).or_insert_with(|| other.clone()), other))
        }
        (object, other) => (object == other).then_some(()),
    }
}
