//! A DaemonSet on every node. The harness stands in for Kubernetes' DaemonSet controller and for the kubelets.

use std::thread;

use serde_json::{Value, json};
use yurt_testbed::{Resource, name, now, text};

use super::fleet::{POLICY, RolloutFleet};

/// Installs version 1, and releases version 2 while the policy is paused.
pub(super) fn hold_a_release(fleet: &RolloutFleet) {
    let (sets, pods) = (fleet.api("apps/v1", "daemonsets"), fleet.api("v1", "pods"));
    let annotations = json!({
        POLICY: "careful",
        "apps.openyurt.io/update-strategy": "AdvancedRollingUpdate",
        "apps.openyurt.io/max-unavailable": "100%",
    });
    let selector = json!({"matchLabels": template(1)["metadata"]["labels"]});
    let spec = json!({"selector": selector, "updateStrategy": {"type": "OnDelete"}, "template": template(1)});
    let metadata = json!({"name": "agent", "annotations": annotations});
    let first = sets.create(json!({"kind": "DaemonSet", "metadata": metadata, "spec": spec}));
    fleet.sites().for_each(|node| start_pod(&pods, &first, &node));
    observe(fleet, &first);
    fleet.wait_complete();

    fleet.edit_policy(&json!({"paused": true}));
    let second = sets.patch("agent", json!({"spec": {"template": template(2)}}));
    observe(fleet, &second);
    fleet.wait_for(|rollout| rollout["reason"] == "Paused");
    let deletions = pods.param("timeoutSeconds", "86400").watch().filter(|event| event["type"] == "DELETED");
    thread::spawn(move || {
        deletions.for_each(|event| start_pod(&pods, &second, text(&event["object"]["spec"]["nodeName"])));
    });
}

/// Without a grace period a deleted pod goes at once, though no kubelet confirms it.
fn template(version: u8) -> Value {
    let container = json!({"name": "agent", "image": format!("registry.example.com/agent:{version}")});
    let spec = json!({"containers": [container], "terminationGracePeriodSeconds": 0});
    json!({"metadata": {"labels": {"app": "agent"}}, "spec": spec})
}

/// The metadata of a revision or pod of the set's present template. The hash is as long as Kubernetes' own.
fn child_metadata(set: &Value, suffix: &str) -> Value {
    let hash = format!("{:0>10}", set["metadata"]["generation"].to_string());
    let uid = &set["metadata"]["uid"];
    let owner = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": uid, "controller": true});
    json!({
        "name": format!("agent-{hash}{suffix}"),
        "labels": {"app": "agent", "controller-revision-hash": hash},
        "ownerReferences": [owner],
    })
}

fn observe(fleet: &RolloutFleet, set: &Value) {
    let (generation, mut template) = (&set["metadata"]["generation"], set["spec"]["template"].clone());
    template["$patch"] = json!("replace");
    let data = json!({"spec": {"template": template}});
    let revision = json!({"metadata": child_metadata(set, ""), "revision": generation, "data": data});
    fleet.api("apps/v1", "controllerrevisions").create(revision);
    let status = json!({"observedGeneration": generation, "desiredNumberScheduled": fleet.pools});
    fleet.api("apps/v1", "daemonsets").patch_status("agent", status);
}

fn start_pod(pods: &Resource, set: &Value, node: &str) {
    let mut pod =
        json!({"metadata": child_metadata(set, &format!("-{node}")), "spec": set["spec"]["template"]["spec"]});
    pod["spec"]["nodeName"] = node.into();
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": now()});
    pods.patch_status(name(&pods.create(pod)), json!({"phase": "Running", "conditions": [ready]}));
}
