//! Evens out what the kubelet and the API server do to a manifest on its way to a mirror pod.

use serde_json::{Value, json};
use yurt_api::{Key, json};
use yurt_kubernetes::defaults::{default_pull_policy, drop_remaining_pod_defaults};

use crate::{
    admission::default_template,
    manifest::{self, StaticPodTemplate},
};

/// The server copies these from the node: under the first prefix from Kubernetes 1.34, under the second in 1.33.
const TOPOLOGY_LABELS: [&str; 4] =
    ["topology.kubernetes.io/zone", "topology.kubernetes.io/region", "topology.k8s.io/zone", "topology.k8s.io/region"];

/// `pod`, a template or a mirror pod, in the form that the two share. It is only fit for comparing.
pub(crate) fn normalize(pod: &Value, set: &Key) -> Value {
    let mut pod = StaticPodTemplate::new(pod, set).pod;
    let annotations = pod["metadata"]["annotations"].clone();
    undo_limit_range(&mut pod, json::text(&annotations["kubernetes.io/limit-ranger"]));
    // First, because the webhook's pull policy is not the kubelet's.
    manifest::containers(&mut pod).for_each(normalize_container);
    default_template(&mut pod, set);
    manifest::default_host_ports(&mut pod);
    copy_profiles(&mut pod, &annotations);

    json::object_at(&mut pod, &["metadata"]).retain(|field, _| matches!(field.as_str(), "labels" | "annotations"));
    json::object_at(&mut pod, &["metadata", "labels"]).retain(|key, _| !TOPOLOGY_LABELS.contains(&key.as_str()));
    json::object_at(&mut pod, &["metadata", "annotations"]).retain(|key, _| !key.starts_with("kubernetes.io/config."));
    normalize_spec(&mut pod["spec"]);
    pod
}

fn normalize_spec(spec: &mut Value) {
    for field in ["nodeName", "priority", "preemptionPolicy"] {
        json::take(spec, &[field]);
    }
    drop_remaining_pod_defaults(spec);
    if let Some(account) = json::take(spec, &["serviceAccount"]) {
        json::object_at(spec, &[]).entry("serviceAccountName").or_insert(account);
    }
    // The kubelet writes its own toleration of every NoExecute taint over the manifest's.
    retain(spec, "tolerations", |it| {
        !(json::text(&it["key"]).is_empty() && it["operator"] == "Exists" && it["effect"] == "NoExecute")
    });
    for field in ["affinity", "topologySpreadConstraints"] {
        spec.get_mut(field).into_iter().for_each(undo_label_keys);
    }
}

fn normalize_container(container: &mut Value) {
    if json::text(&container["imagePullPolicy"]).is_empty() {
        let policy = default_pull_policy(json::text(&container["image"]));
        json::object_at(container, &[]).insert("imagePullPolicy".into(), policy.into());
    }
    let limits = container["resources"]["limits"].as_object().cloned().unwrap_or_default();
    let requests = json::object_at(container, &["resources", "requests"]);
    for (resource, limit) in limits {
        requests.entry(resource).or_insert(limit);
    }
}

/// Takes out what a LimitRange put in. `note` is like `LimitRanger plugin set: cpu, memory limit for container a; …`.
fn undo_limit_range(pod: &mut Value, note: &str) {
    let clauses = note.strip_prefix("LimitRanger plugin set: ").into_iter().flat_map(|list| list.split("; "));
    for (what, holder) in clauses.filter_map(|clause| clause.split_once(" for ")) {
        let Some(((resources, bound), name)) = what.rsplit_once(' ').zip(holder.rsplit(' ').next()) else { continue };
        let Some(container) = manifest::containers(pod).find(|container| container["name"] == name) else { continue };
        for resource in resources.split(", ") {
            json::take(container, &["resources", &format!("{bound}s"), resource]);
        }
    }
}

/// Some releases copy a seccomp or AppArmor annotation to the field that replaced it.
fn copy_profiles(pod: &mut Value, annotations: &Value) {
    let copy = |holder: &mut Value, field: &str, key: &str, inherited: &Value| {
        let profile = match json::text(&annotations[key]) {
            "runtime/default" | "docker/default" => Some(json!({"type": "RuntimeDefault"})),
            "unconfined" => Some(json!({"type": "Unconfined"})),
            other => {
                other.strip_prefix("localhost/").map(|name| json!({"type": "Localhost", "localhostProfile": name}))
            }
        };
        if let Some(profile) = profile.filter(|profile| profile != inherited) {
            json::object_at(holder, &["securityContext"]).entry(field).or_insert(profile);
        }
    };
    copy(&mut pod["spec"], "seccompProfile", "seccomp.security.alpha.kubernetes.io/pod", &Value::Null);
    let inherited = pod["spec"]["securityContext"]["appArmorProfile"].clone();
    for container in manifest::containers(pod) {
        let name = json::text(&container["name"]).to_owned();
        copy(
            container,
            "seccompProfile",
            &format!("container.seccomp.security.alpha.kubernetes.io/{name}"),
            &Value::Null,
        );
        copy(
            container,
            "appArmorProfile",
            &format!("container.apparmor.security.beta.kubernetes.io/{name}"),
            &inherited,
        );
    }
}

/// The server adds a requirement to a term's selector for each of the term's label keys.
fn undo_label_keys(value: &mut Value) {
    let keys = [json::items(&value["matchLabelKeys"]), json::items(&value["mismatchLabelKeys"])].concat();
    if let Some(selector) = value.get_mut("labelSelector") {
        retain(selector, "matchExpressions", |requirement| !keys.contains(&requirement["key"]));
    } else if let Some(fields) = value.as_object_mut() {
        fields.values_mut().for_each(undo_label_keys);
    } else if let Some(items) = value.as_array_mut() {
        items.iter_mut().for_each(undo_label_keys);
    }
}

fn retain(holder: &mut Value, list: &str, keep: impl FnMut(&Value) -> bool) {
    if let Some(items) = holder.get_mut(list).and_then(Value::as_array_mut) {
        items.retain(keep);
    }
}
