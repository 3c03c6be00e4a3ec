//! The parameter `volumeMounts` of a built-in component type, and the older `volumes`.

use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, EmptyDirVolumeSource, HostPathVolumeSource, KeyToPath, PersistentVolumeClaimVolumeSource,
    SecretVolumeSource, Volume, VolumeMount,
};

use super::params::{Int32, Params, non_empty, param_struct};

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
    items: Option<Vec<KeyToPathParams>>,
    medium: Option<String>,
    path: Option<String>,
});
param_struct!(KeyToPathParams { key: String, path: String, mode: Option<Int32> });

/// The container's mounts and the pod's volumes. Mounts of one name share the volume of the first.
pub(super) fn read(params: &mut Params<'_>) -> (Vec<VolumeMount>, Vec<Volume>) {
    let (mut mounts, mut volumes) = (Vec::new(), Vec::<Volume>::new());
    for (path, kind, mount) in mounted(params) {
        match volume(&kind, &mount) {
            Ok(volume) if volumes.iter().all(|known| known.name != volume.name) => volumes.push(volume),
            Ok(_) => {}
            Err((field, problem)) => params.refuse(&format!("{path}.{field}"), problem),
        }
        let MountParams { name, mount_path, sub_path, read_only, mount_propagation, .. } = mount;
        mounts.push(VolumeMount { name, mount_path, sub_path, read_only, mount_propagation, ..Default::default() });
    }
    (mounts, volumes)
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

/// Fails with a field of the mount and its problem.
fn volume(kind: &str, mount: &MountParams) -> Result<Volume, (&'static str, &'static str)> {
    let needed = |field, value: &Option<String>| value.clone().ok_or((field, "is required"));
    let item = |item: &KeyToPathParams| KeyToPath {
        key: item.key.clone(),
        path: item.path.clone(),
        mode: Some(item.mode.map_or(0o777, |mode| mode.0)),
    };
    let default_mode = Some(mount.default_mode.map_or(0o644, |mode| mode.0));
    let items = non_empty(mount.items.iter().flatten().map(item));
    let mut volume = Volume { name: mount.name.clone(), ..Default::default() };
    match kind {
        "pvc" => {
            let claim_name = needed("claimName", &mount.claim_name)?;
            volume.persistent_volume_claim = Some(PersistentVolumeClaimVolumeSource { claim_name, read_only: None });
        }
        "configMap" => {
            let name = needed("cmName", &mount.cm_name)?;
            volume.config_map = Some(ConfigMapVolumeSource { name, default_mode, items, optional: None });
        }
        "secret" => {
            let secret_name = Some(needed("secretName", &mount.secret_name)?);
            volume.secret = Some(SecretVolumeSource { secret_name, default_mode, items, optional: None });
        }
        "emptyDir" => match mount.medium.as_deref().unwrap_or_default() {
            medium @ ("" | "Memory") => {
                volume.empty_dir = Some(EmptyDirVolumeSource { medium: Some(medium.into()), size_limit: None });
            }
            _ => return Err(("medium", "use Memory, or leave it out")),
        },
        "hostPath" => volume.host_path = Some(HostPathVolumeSource { path: needed("path", &mount.path)?, type_: None }),
        _ => return Err(("type", "use emptyDir, pvc, configMap or secret")),
    }
    Ok(volume)
}
