//! The parameters that the pod-running types and the sidecar trait share.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::json;

use super::params::{Int32, Params, Quantity, listed};

/// Declares a strict parameter block.
macro_rules! param_struct {
    ($name:ident { $($(#[$note:meta])* $field:ident: $type:ty),* $(,)? }) => {
        #[derive(Deserialize, Serialize)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        #[allow(clippy::struct_field_names, reason = "the names are KubeVela's")]
        struct $name { $($(#[$note])* $field: $type),* }
    };
}
pub(super) use param_struct;

param_struct!(Variable { name: String, value: Option<String>, value_from: Option<VariableSource> });
param_struct!(VariableSource { secret_key_ref: Option<KeyRef>, config_map_key_ref: Option<KeyRef>, field_ref: Option<FieldRef> });
param_struct!(KeyRef { name: String, key: String });
param_struct!(FieldRef { field_path: String });

param_struct!(ProbeParams {
    exec: Option<Exec>,
    http_get: Option<HttpGet>,
    tcp_socket: Option<TcpSocket>,
    initial_delay_seconds: Option<Int32>,
    period_seconds: Option<Int32>,
    timeout_seconds: Option<Int32>,
    success_threshold: Option<Int32>,
    failure_threshold: Option<Int32>,
});
param_struct!(Exec { command: Vec<String> });
param_struct!(HttpGet { path: String, port: u16, host: Option<String>, scheme: Option<String>, http_headers: Option<Vec<Header>> });
param_struct!(Header { name: String, value: String });
param_struct!(TcpSocket { port: u16 });
param_struct!(HostAlias { ip: String, hostnames: Vec<String> });

param_struct!(MountsByType {
    pvc: Option<Vec<MountParams>>,
    config_map: Option<Vec<MountParams>>,
    secret: Option<Vec<MountParams>>,
    empty_dir: Option<Vec<MountParams>>,
    host_path: Option<Vec<MountParams>>,
});
param_struct!(MountParams {
    name: String,
    mount_path: String,
    sub_path: Option<String>,
    read_only: Option<bool>,
    mount_propagation: Option<String>,
    r#type: Option<String>,
    claim_name: Option<String>,
    cm_name: Option<String>,
    secret_name: Option<String>,
    default_mode: Option<Int32>,
    items: Option<Vec<KeyToPath>>,
    medium: Option<String>,
    path: Option<String>,
});
param_struct!(KeyToPath { key: String, path: String, mode: Option<Int32> });

/// What every container has.
pub(super) fn container(name: &str, params: &mut Params<'_>) -> Value {
    json!({
        "name": name,
        "image": params.require::<String>("image"),
        "command": params.get::<Vec<String>>("cmd"),
        "env": params.get::<Vec<Variable>>("env"),
        "livenessProbe": params.get("livenessProbe").map(probe),
        "readinessProbe": params.get("readinessProbe").map(probe),
    })
}

fn probe(given: ProbeParams) -> ProbeParams {
    ProbeParams {
        initial_delay_seconds: given.initial_delay_seconds.or(Some(Int32(0))),
        period_seconds: given.period_seconds.or(Some(Int32(10))),
        timeout_seconds: given.timeout_seconds.or(Some(Int32(1))),
        success_threshold: given.success_threshold.or(Some(Int32(1))),
        failure_threshold: given.failure_threshold.or(Some(Int32(3))),
        ..given
    }
}

pub(super) fn host_aliases(params: &mut Params<'_>) -> Value {
    json!(params.get::<Vec<HostAlias>>("hostAliases"))
}

/// A pod's `spec`, with one container.
pub(super) fn spec(name: &str, params: &mut Params<'_>) -> Value {
    let mut container = container(name, params);
    container["imagePullPolicy"] = json!(params.choice("imagePullPolicy", &["Always", "Never", "IfNotPresent"]));
    for resource in ["cpu", "memory"] {
        if let Some(Quantity(amount)) = params.get(resource) {
            for bound in ["requests", "limits"] {
                json::object_at(&mut container, &["resources", bound]).insert(resource.into(), json!(amount));
            }
        }
    }
    let (mut mounts, mut volumes) = (Vec::new(), Vec::<Value>::new());
    for (path, kind, mount) in mounted(params) {
        mounts.push(json!({
            "name": mount.name,
            "mountPath": mount.mount_path,
            "subPath": mount.sub_path,
            "readOnly": mount.read_only,
            "mountPropagation": mount.mount_propagation,
        }));
        match volume(&kind, &mount) {
            Ok(volume) if volumes.iter().all(|known| known["name"] != volume["name"]) => volumes.push(volume),
            Ok(_) => {}
            Err((field, problem)) => params.refuse(&format!("{path}.{field}"), problem),
        }
    }
    container["volumeMounts"] = listed(mounts);
    let secrets = params.or_empty::<Vec<String>>("imagePullSecrets").into_iter().map(|name| json!({"name": name}));
    json!({"containers": [container], "volumes": listed(volumes), "imagePullSecrets": listed(secrets)})
}

/// Each mount with its path among the parameters and its kind.
fn mounted(params: &mut Params<'_>) -> Vec<(String, String, MountParams)> {
    let older = params.or_empty::<Vec<MountParams>>("volumes").into_iter().enumerate();
    let Some(MountsByType { pvc, config_map, secret, empty_dir, host_path }) = params.get("volumeMounts") else {
        let kind = |mount: &MountParams| mount.r#type.clone().unwrap_or_else(|| "emptyDir".into());
        return older.map(|(index, mount)| (format!("volumes[{index}]"), kind(&mount), mount)).collect();
    };
    let kinds =
        [("pvc", pvc), ("configMap", config_map), ("secret", secret), ("emptyDir", empty_dir), ("hostPath", host_path)];
    let of_kind = |(kind, mounts): (&'static str, Option<Vec<MountParams>>)| {
        let numbered = mounts.into_iter().flatten().enumerate();
        numbered.map(move |(index, mount)| (format!("volumeMounts.{kind}[{index}]"), kind.to_owned(), mount))
    };
    kinds.into_iter().flat_map(of_kind).collect()
}

fn volume(kind: &str, mount: &MountParams) -> Result<Value, (&'static str, &'static str)> {
    let needed = |field, value: &Option<String>| value.clone().ok_or((field, "is required"));
    let item =
        |item: &KeyToPath| json!({"key": item.key, "path": item.path, "mode": item.mode.unwrap_or(Int32(0o777))});
    let (mode, items) = (mount.default_mode.unwrap_or(Int32(0o644)), listed(mount.items.iter().flatten().map(item)));
    let mut volume = match kind {
        "pvc" => json!({"persistentVolumeClaim": {"claimName": needed("claimName", &mount.claim_name)?}}),
        "configMap" => json!({kind: {"name": needed("cmName", &mount.cm_name)?, "defaultMode": mode, "items": items}}),
        "secret" => {
            json!({kind: {"secretName": needed("secretName", &mount.secret_name)?, "defaultMode": mode, "items": items}})
        }
        "emptyDir" => match mount.medium.as_deref().unwrap_or_default() {
            medium @ ("" | "Memory") => json!({kind: {"medium": medium}}),
            _ => return Err(("medium", "use Memory, or leave it out")),
        },
        "hostPath" => json!({kind: {"path": needed("path", &mount.path)?}}),
        _ => return Err(("type", "use emptyDir, pvc, configMap or secret")),
    };
    volume["name"] = json!(mount.name);
    Ok(volume)
}
