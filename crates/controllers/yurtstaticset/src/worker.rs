//! The pod that swaps the manifest on one node.

use serde_json::{Value, json};
use yurt_api::{
    Object, Owner,
    keys::STATIC_POD_HASH,
    names,
    yurtstaticset::{KIND, Strategy, YurtStaticSet},
};
use yurt_node_upgrade::HelperPodResources;

const MANIFESTS: &str = "/etc/kubernetes/manifests/";

pub(crate) fn name(set: &str, node: &str, hash: &str) -> String {
    names::shorten(&format!("yss-upgrade-worker-{set}-{node}-{hash}"), names::MAX_SUBDOMAIN)
}

/// A worker that installs the manifest in `config_map`, whose hash is `hash`. No shell sees its arguments.
pub(crate) fn render(
    set: &Object<YurtStaticSet>,
    node: &str,
    hash: &str,
    config_map: &str,
    image: &str,
    resources: HelperPodResources,
) -> Value {
    json!({
        "metadata": {
            "name": name(set.meta.name(), node, hash),
            "namespace": set.meta.namespace(),
            "annotations": {STATIC_POD_HASH: hash},
            "ownerReferences": [Owner::controlling(KIND, &set.meta)],
        },
        "spec": {
            "nodeName": node,
            "hostPID": true,
            "hostNetwork": true,
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            // No taint keeps the static pod off the node, so none may keep its upgrade off.
            "tolerations": [{"operator": "Exists"}],
            "containers": [{
                "name": "upgrade-worker",
                "image": image,
                "imagePullPolicy": "IfNotPresent",
                "command": ["/usr/local/bin/node-servant"],
                "args": [
                    "static-pod-upgrade",
                    format!("--name={}-{node}", set.meta.name()),
                    format!("--namespace={}", set.meta.namespace()),
                    format!("--manifest={}", set.spec.static_pod_manifest),
                    format!("--hash={hash}"),
                    format!("--mode={}", Strategy::AdvancedRollingUpdate.name()),
                ],
                "resources": resources.beside(&set.spec.template["spec"]["containers"][0]),
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {"privileged": true},
                "volumeMounts": [
                    {"name": "hostpath", "mountPath": MANIFESTS},
                    {"name": "configmap", "mountPath": "/data"},
                ],
            }],
            "volumes": [
                {"name": "hostpath", "hostPath": {"path": MANIFESTS}},
                {"name": "configmap", "configMap": {"name": config_map}},
            ],
        },
    })
}
