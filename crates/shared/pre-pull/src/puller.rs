//! What every pod that pulls another's images has in common. Admission must take it wherever it takes that other pod.

use k8s_openapi::api::core::v1::{PodSpec, Toleration};
use serde_json::{Value, json};
use yurt_api::json;

/// The fields that decide how images are pulled, and whether a node and a quota take the pod.
const COPIED: [&str; 6] =
    ["hostNetwork", "imagePullSecrets", "os", "priorityClassName", "serviceAccountName", "tolerations"];

/// The containers and then the init containers of a pod's spec, each with whether it is an init container.
pub fn containers_in(spec: &Value) -> impl Iterator<Item = (&Value, bool)> {
    let lists = [("containers", false), ("initContainers", true)].into_iter();
    lists.flat_map(|(list, is_init)| json::items(&spec[list]).iter().map(move |container| (container, is_init)))
}

/// The spec of a pod that pulls the images of the spec `next`, without a node. `copied` are further fields of `next` to
/// take over.
pub fn spec(next: &Value, containers: Vec<Value>, copied: &[&str], is_static: bool) -> Value {
    let mut spec = json!(PodSpec {
        // A pod that restarts would hold its address and its place on the node, and a Job would delete it.
        restart_policy: Some("Never".into()),
        automount_service_account_token: Some(false),
        ..PodSpec::default()
    });
    // The rest comes from the user's template, and stays as it was written.
    let fields = json::object_at(&mut spec, &[]);
    fields.insert("containers".into(), containers.into());
    fields.extend(COPIED.iter().chain(copied).filter_map(|field| Some(((*field).into(), next.get(field)?.clone()))));
    if is_static {
        // No taint keeps a static pod off its node.
        let any = Toleration { operator: Some("Exists".into()), ..Toleration::default() };
        fields.insert("tolerations".into(), json!([any]));
    }
    if json::text(&next["priorityClassName"]).starts_with("system-") {
        // The kubelet evicts other pods to make room for a critical one.
        fields.remove("priorityClassName");
    }
    spec
}
