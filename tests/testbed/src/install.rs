//! Puts into a cluster what a manager needs before it starts.

use std::path::Path;

use serde_json::{Value, json};

use crate::{Client, documents, items, name, read, text, wait_until};

/// Upstream's own requests run under this account, so that the audit log tells the two managers apart.
pub(crate) const UPSTREAM_ACCOUNT: &str = "yurt-manager-upstream";

/// The CRDs, accounts, roles and webhook configurations of the chart in an OpenYurt checkout.
pub(crate) fn upstream_manifests(checkout: &Path, namespace: &str) -> Vec<Value> {
    let chart = checkout.join("charts/yurt-manager");
    let crds = chart.join("crds").read_dir().unwrap_or_else(|_| panic!("{} has no CRDs", chart.display()));
    let mut manifests: Vec<_> = crds.flatten().flat_map(|file| documents(&read(file.path()))).collect();
    let generated = read(chart.join("templates/yurt-manager-auto-generated.yaml"));
    manifests.extend(documents(&generated.replace("{{ .Release.Namespace }}", namespace)));
    // Upstream's roles assume that the admission plugin OwnerReferencesPermissionEnforcement is off.
    for rules in manifests.iter_mut().filter_map(|manifest| manifest.get_mut("rules")?.as_array_mut()) {
        rules.push(json!({"apiGroups": ["*"], "resources": ["*/finalizers"], "verbs": ["update"]}));
    }
    let object =
        |kind, name| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}});
    manifests.extend([
        object("Secret", "yurt-manager-webhook-certs"),
        object("ServiceAccount", UPSTREAM_ACCOUNT),
        json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": UPSTREAM_ACCOUNT},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": UPSTREAM_ACCOUNT, "namespace": namespace}],
        }),
    ]);
    manifests
}

/// Turns each Service reference of a webhook configuration or CRD into a URL under `base`.
pub(crate) fn point_at(base: &str, manifest: &mut Value) {
    let redirect = |hook: &mut Value| {
        if let Some(path) = hook["clientConfig"]["service"]["path"].as_str() {
            hook["clientConfig"] = json!({"url": format!("{base}{path}")});
        }
    };
    manifest.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten().for_each(redirect);
    manifest.pointer_mut("/spec/conversion/webhook").map(redirect);
}

pub(crate) fn apply(admin: &Client, namespace: &str, manifests: &[Value]) {
    if admin.api("v1", "namespaces").get(namespace).is_null() {
        admin.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
    }
    for manifest in manifests {
        admin.apply(manifest);
    }
    for binding in manifests.iter().filter(|manifest| text(&manifest["kind"]).ends_with("RoleBinding")) {
        let is_bound = |role: &&Value| {
            let is_in_reach =
                role["kind"] == "ClusterRole" || role["metadata"]["namespace"] == binding["metadata"]["namespace"];
            is_in_reach && role["kind"] == binding["roleRef"]["kind"] && name(role) == binding["roleRef"]["name"]
        };
        if let Some(role) = manifests.iter().find(is_bound) {
            wait_in_force(admin, binding, role);
        }
    }
}

/// The authorizer learns of a binding a moment after it is stored, and an early 403 would fail the test.
pub fn wait_in_force(admin: &Client, binding: &Value, role: &Value) {
    let (subject, grant) = (&binding["subjects"][0], items(&role["rules"]).last().unwrap_or(&Value::Null));
    let Some(resource) = grant["resources"][0].as_str().filter(|_| subject["kind"] == "ServiceAccount") else { return };
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let review = json!({"spec": {
        "user": format!("system:serviceaccount:{}:{}", text(&subject["namespace"]), text(&subject["name"])),
        "resourceAttributes": {
            "namespace": binding["metadata"]["namespace"],
            "group": grant["apiGroups"][0],
            "resource": resource,
            "subresource": subresource,
            "name": grant["resourceNames"][0],
            "verb": grant["verbs"][0],
        },
    }});
    let reviews = admin.api("authorization.k8s.io/v1", "subjectaccessreviews");
    let what = format!("the binding {} to take effect", name(binding));
    wait_until(&what, || reviews.create(review.clone())["status"]["allowed"] == true);
}
