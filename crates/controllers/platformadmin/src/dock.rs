//! The component that runs `yurt-manager iot-dock` at a site.

use serde_json::{Value, json};
use yurt_api::{json, keys::WORKLOAD_POOL};

use crate::{framework::ComponentEntry, release::EdgexRelease};

/// Of the component, and of its ServiceAccount, Role and RoleBinding.
pub(crate) const NAME: &str = "yurt-iot-dock";
pub(crate) const DEFAULT_IMAGE: &str = concat!("yurt-manager:v", env!("CARGO_PKG_VERSION"));

const SUBCOMMAND: &str = "iot-dock";
const PROBE_PORT: u16 = 8081;

pub(crate) fn parse_image(text: &str) -> Result<String, &'static str> {
    let image = text.trim();
    if image.is_empty() || image.contains(char::is_whitespace) {
        return Err("name an image, such as registry.example.com/yurt-manager:v1.0.0");
    }
    Ok(image.into())
}

/// `None` for a release whose API the dock does not speak.
pub(crate) fn entry(
    namespace: &str,
    release: EdgexRelease,
    image: &str,
    server_minor: Option<u32>,
) -> Option<ComponentEntry> {
    let labels = json!({"app": NAME, "control-plane": "platformadmin-controller"});
    let probe = |path: &str, delay: u16, period: u16| {
        let request = json!({"path": path, "port": PROBE_PORT});
        json!({"httpGet": request, "initialDelaySeconds": delay, "periodSeconds": period})
    };
    let pool = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{WORKLOAD_POOL}']")}});
    let container = json!({
        "name": NAME,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        // Told its pool, it needs no right to read pods or nodes.
        "command": ["/usr/local/bin/yurt-manager", SUBCOMMAND, "--nodepool=$(NODE_POOL)"],
        "env": [{"name": "NODE_POOL", "valueFrom": pool}],
        "args": [
            format!("--health-probe-bind-address=:{PROBE_PORT}"),
            "--metrics-bind-address=127.0.0.1:8080",
            "--leader-elect=false",
            format!("--namespace={namespace}"),
            format!("--version={release}"),
        ],
        "livenessProbe": probe("/healthz", 15, 20),
        "readinessProbe": probe("/readyz", 5, 10),
        "resources": {"requests": {"cpu": "512m", "memory": "256Mi"}, "limits": {"cpu": "1024m", "memory": "512Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
    });
    let mut security = json!({"runAsUser": 65532, "runAsNonRoot": true});
    // Admission would refuse the field where Kubernetes lacks it.
    if server_minor.is_none_or(|minor| minor >= 19) {
        security["seccompProfile"] = json!({"type": "RuntimeDefault"});
    }
    let pod = json!({
        "serviceAccountName": NAME,
        "securityContext": security,
        "terminationGracePeriodSeconds": 10,
        "containers": [container],
    });
    let deployment = json!({
        "selector": {"matchLabels": labels},
        // It elects no leader, so the old pod goes before the new one comes.
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0}},
        "template": {"metadata": {"labels": labels, "namespace": namespace}, "spec": pod},
    });
    (release > EdgexRelease::Hanoi).then(|| ComponentEntry::new(NAME, None, Some(deployment)))
}

/// Whether this Deployment spec runs under the account that we keep. Upstream's dock runs under the default one.
pub(crate) fn uses_account(deployment: &Value) -> bool {
    let pod = &deployment["template"]["spec"];
    let is_ours = |container: &Value| {
        ["command", "args"].iter().flat_map(|list| json::items(&container[*list])).any(|word| word == SUBCOMMAND)
    };
    pod["serviceAccountName"] == NAME && json::items(&pod["containers"]).iter().any(is_ours)
}
