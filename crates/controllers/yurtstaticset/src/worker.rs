//! The pod that swaps the manifest on one node.

use k8s_openapi::{
    api::core::v1::{
        ConfigMapVolumeSource, Container, HostPathVolumeSource, Pod, PodSpec, SecurityContext, Toleration, Volume,
        VolumeMount,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::{Value, json};
use yurt_api::{
    Object, Owner,
    keys::STATIC_POD_HASH,
    names,
    yurtstaticset::{KIND, Strategy, YurtStaticSet},
};
use yurt_pre_pull::HelperPodResources;

const MANIFESTS: &str = "/etc/kubernetes/manifests/";
const HOST_VOLUME: &str = "hostpath";
const MANIFEST_VOLUME: &str = "configmap";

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
    let metadata = ObjectMeta {
        name: Some(name(set.meta.name(), node, hash)),
        namespace: Some(set.meta.namespace().into()),
        annotations: Some([(STATIC_POD_HASH.into(), hash.into())].into()),
        owner_references: Some(vec![Owner::controlling(KIND, &set.meta).into()]),
        ..ObjectMeta::default()
    };
    let spec = PodSpec {
        node_name: Some(node.into()),
        host_pid: Some(true),
        host_network: Some(true),
        restart_policy: Some("Never".into()),
        automount_service_account_token: Some(false),
        // No taint keeps the static pod off the node, so none may keep its upgrade off.
        tolerations: Some(vec![Toleration { operator: Some("Exists".into()), ..Toleration::default() }]),
        containers: vec![container(set, node, hash, image)],
        volumes: Some(volumes(config_map)),
        ..PodSpec::default()
    };
    let mut worker = json!(Pod { metadata, spec: Some(spec), status: None });
    // These may be copied from the user's template, so they stay as they were written.
    worker["spec"]["containers"][0]["resources"] = resources.beside(&set.spec.template["spec"]["containers"][0]);
    worker
}

fn container(set: &Object<YurtStaticSet>, node: &str, hash: &str, image: &str) -> Container {
    let mount =
        |name: &str, path: &str| VolumeMount { name: name.into(), mount_path: path.into(), ..VolumeMount::default() };
    Container {
        name: "upgrade-worker".into(),
        image: Some(image.into()),
        image_pull_policy: Some("IfNotPresent".into()),
        command: Some(vec!["/usr/local/bin/node-servant".into()]),
        args: Some(vec![
            "static-pod-upgrade".into(),
            format!("--name={}-{node}", set.meta.name()),
            format!("--namespace={}", set.meta.namespace()),
            format!("--manifest={}", set.spec.static_pod_manifest),
            format!("--hash={hash}"),
            format!("--mode={}", Strategy::AdvancedRollingUpdate.name()),
        ]),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        security_context: Some(SecurityContext { privileged: Some(true), ..SecurityContext::default() }),
        volume_mounts: Some(vec![mount(HOST_VOLUME, MANIFESTS), mount(MANIFEST_VOLUME, "/data")]),
        ..Container::default()
    }
}

fn volumes(config_map: &str) -> Vec<Volume> {
    let host_path = HostPathVolumeSource { path: MANIFESTS.into(), type_: None };
    let config_map = ConfigMapVolumeSource { name: config_map.into(), ..ConfigMapVolumeSource::default() };
    vec![
        Volume { name: HOST_VOLUME.into(), host_path: Some(host_path), ..Volume::default() },
        Volume { name: MANIFEST_VOLUME.into(), config_map: Some(config_map), ..Volume::default() },
    ]
}
