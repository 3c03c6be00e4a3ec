//! The pod that pulls the images. Admission must take it wherever it takes the pod whose images they are.

use k8s_openapi::api::core::v1::{Container, PodSpec, Toleration};
use serde_json::{Value, json};
use yurt_api::{json, names};
use yurt_kubernetes::cached::pod::Pod;
use yurt_node_upgrade::HelperPodResources;

/// The fields that decide how images are pulled, and those by which Pod Security and quotas judge a pod.
const COPIED: [&str; 9] = [
    "hostNetwork",
    "hostUsers",
    "imagePullSecrets",
    "os",
    "priorityClassName",
    "runtimeClassName",
    "securityContext",
    "serviceAccountName",
    "tolerations",
];

/// The spec of the pod that pulls the images of `next`, the spec that will replace that of `pod`.
pub(super) fn spec(pod: &Pod, next: &Value, resources: HelperPodResources) -> Value {
    let containers = containers(next).into_iter().map(|(mut puller, original)| {
        puller["resources"] = resources.beside(original);
        puller["securityContext"] = without_privileges(&original["securityContext"]);
        puller
    });
    let mut spec = json!(PodSpec {
        node_name: pod.node().map(Into::into),
        // A pod that restarts is deleted when its Job fails, and with it the proof that the images arrived.
        restart_policy: Some("Never".into()),
        automount_service_account_token: Some(false),
        ..PodSpec::default()
    });
    // The rest comes from the user's template, and stays as it was written.
    let fields = json::object_at(&mut spec, &[]);
    fields.insert("containers".into(), containers.collect());
    fields.extend(COPIED.into_iter().filter_map(|field| Some((field.to_owned(), next.get(field)?.clone()))));
    if pod.upgrade.as_ref().is_some_and(|upgrade| upgrade.is_static) {
        // No taint keeps a static pod off its node.
        fields.insert(
            "tolerations".into(),
            json!([Toleration { operator: Some("Exists".into()), ..Toleration::default() }]),
        );
    }
    if json::text(&next["priorityClassName"]).starts_with("system-") {
        // The kubelet evicts other pods to make room for a critical one.
        fields.remove("priorityClassName");
    }
    json::take(&mut spec, &["securityContext", "sysctls"]);
    spec
}

/// Stands for the images of `spec`, a pod's spec. It is part of a Job's name, so it may never change.
pub(super) fn digest(spec: &Value) -> String {
    names::digest(containers(spec).into_iter().map(|(puller, _)| puller).collect::<Value>().to_string(), 10)
}

/// One bare container for each of those in `spec`, with its original.
fn containers(spec: &Value) -> Vec<(Value, &Value)> {
    let lists = [("containers", "prepull-"), ("initContainers", "prepull-init-")];
    let mut pullers: Vec<(Value, &Value)> = Vec::new();
    for (list, prefix) in lists {
        for container in json::items(&spec[list]) {
            let mut name = format!("{prefix}{}", json::text(&container["name"]));
            // A container called init-x and an init container called x would get the same name.
            if pullers.iter().any(|(puller, _)| puller["name"] == name) {
                name = format!("{name}-{}", pullers.len());
            }
            let mut puller = json!(Container {
                name: names::shorten(&name, names::MAX_LABEL),
                command: Some(vec!["true".into()]),
                image_pull_policy: Some("Always".into()),
                ..Container::default()
            });
            puller["image"] = container["image"].clone();
            pullers.push((puller, container));
        }
    }
    pullers
}

/// A container's restrictions, without what it is granted.
fn without_privileges(context: &Value) -> Value {
    let mut context = Value::Object(context.as_object().cloned().unwrap_or_default());
    for path in [&["privileged"][..], &["procMount"], &["capabilities", "add"]] {
        json::take(&mut context, path);
    }
    context
}
