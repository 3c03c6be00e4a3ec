//! The pod that pulls the images. Admission must take it wherever it takes the pod whose images they are.

use k8s_openapi::api::core::v1::Container;
use serde_json::{Value, json};
use yurt_api::{json, names};
use yurt_kubernetes::cached::pod::Pod;
use yurt_pre_pull::{HelperPodResources, puller};

/// Its containers do start, so they need the runtime of the pod, and the fields by which Pod Security judges that.
const ALSO_COPIED: [&str; 3] = ["hostUsers", "runtimeClassName", "securityContext"];

/// The spec of the pod that pulls the images of `next`, the spec that will replace that of `pod`.
pub(super) fn spec(pod: &Pod, next: &Value, resources: HelperPodResources) -> Value {
    let containers = containers(next).into_iter().map(|(mut puller, original)| {
        puller["resources"] = resources.beside(original);
        puller["securityContext"] = without_privileges(&original["securityContext"]);
        puller
    });
    let is_static = pod.upgrade.as_ref().is_some_and(|upgrade| upgrade.is_static);
    let mut spec = puller::spec(next, containers.collect(), &ALSO_COPIED, is_static);
    json::object_at(&mut spec, &[]).extend(pod.node().map(|node| ("nodeName".into(), node.into())));
    json::take(&mut spec, &["securityContext", "sysctls"]);
    spec
}

/// Stands for the images of `spec`, a pod's spec. It is part of a Job's name, so it may never change.
pub(super) fn digest(spec: &Value) -> String {
    names::digest(containers(spec).into_iter().map(|(puller, _)| puller).collect::<Value>().to_string(), 10)
}

/// One bare container for each of those in `spec`, with its original.
fn containers(spec: &Value) -> Vec<(Value, &Value)> {
    let mut pullers: Vec<(Value, &Value)> = Vec::new();
    for (container, is_init) in puller::containers_in(spec) {
        let prefix = if is_init { "prepull-init-" } else { "prepull-" };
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
