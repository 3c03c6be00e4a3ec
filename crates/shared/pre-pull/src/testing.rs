//! What a kubelet reports of a pull pod, for the tests of the controllers.

use serde_json::{Value, json};
use yurt_api::{json, keys::PRE_PULL_OF};

pub fn is_pull_pod(pod: &Value) -> bool {
    pod["metadata"]["labels"][PRE_PULL_OF].is_string()
}

/// A patch for a pod whose images have all arrived.
pub fn pulled(pod: &Value) -> Value {
    report(pod, "Failed", "sha256:0", &json!({"terminated": {"exitCode": 128, "reason": "StartError"}}))
}

/// A patch for a pod whose containers all wait.
pub fn waiting(pod: &Value, reason: &str, message: &str) -> Value {
    report(pod, "Pending", "", &json!({"waiting": {"reason": reason, "message": message}}))
}

fn report(pod: &Value, phase: &str, image_id: &str, state: &Value) -> Value {
    let status = |it: &Value| json!({"name": it["name"], "image": it["image"], "imageID": image_id, "state": state});
    let statuses: Value = json::items(&pod["spec"]["containers"]).iter().map(status).collect();
    json!({"status": {"phase": phase, "containerStatuses": statuses}})
}
