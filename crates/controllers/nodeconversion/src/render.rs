//! Builds the Job that converts or reverts one node.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use k8s_openapi::{
    api::{
        batch::v1::{Job, JobSpec},
        core::v1::{
            Container, EnvVar, EnvVarSource, HostPathVolumeSource, ObjectFieldSelector, PodSpec, PodTemplateSpec,
            SecurityContext, Toleration, Volume, VolumeMount,
        },
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use yurt_api::{
    Object,
    keys::{CONVERSION_FINALIZER, CONVERSION_NODE},
    names,
    taint::{NO_EXECUTE, NO_SCHEDULE},
};
use yurt_kubernetes::cached::node::{Node, pool_of};

use crate::{
    ConversionSettings,
    job::{CONVERT, REVERT, name_for},
    phase::ConversionDirection,
};

const HOST_ROOT: &str = "host-root";

pub(crate) fn job(settings: &ConversionSettings, node: &Object<Node>, direction: ConversionDirection) -> Result<Job> {
    let (name, pool) = (node.meta.name(), pool_of(&node.meta));
    // Both go into a shell command that runs as root on the node. The API server lets no other names through.
    ensure!(
        names::is_dns_subdomain(name) && pool.is_none_or(names::is_dns_subdomain),
        "its name or pool is no DNS name"
    );
    let command = match direction {
        ConversionDirection::Convert => {
            format!("{CONVERT} --node-name={name} --nodepool-name={}", pool.unwrap_or_default())
        }
        ConversionDirection::Revert => format!("{REVERT} --node-name={name}"),
    };
    let labels = BTreeMap::from([(CONVERSION_NODE.to_owned(), names::shorten(name, names::MAX_LABEL))]);
    let template = PodTemplateSpec {
        metadata: Some(ObjectMeta { labels: Some(labels.clone()), ..ObjectMeta::default() }),
        spec: Some(pod_spec(name, container(&settings.image, command))),
    };
    let metadata = ObjectMeta {
        namespace: Some(settings.namespace.clone()),
        name: Some(name_for(name)),
        labels: Some(labels),
        // It keeps a finished Job until its result is on the node.
        finalizers: Some(vec![CONVERSION_FINALIZER.into()]),
        ..ObjectMeta::default()
    };
    let spec = JobSpec {
        active_deadline_seconds: Some(settings.deadline.as_secs().try_into()?),
        backoff_limit: Some(3),
        ttl_seconds_after_finished: Some(7200),
        template,
        ..JobSpec::default()
    };
    Ok(Job { metadata, spec: Some(spec), status: None })
}

fn pod_spec(node: &str, container: Container) -> PodSpec {
    let tolerate = |effect: &str| Toleration {
        operator: Some("Exists".into()),
        effect: Some(effect.into()),
        ..Toleration::default()
    };
    let host_path = HostPathVolumeSource { path: "/".into(), type_: Some("Directory".into()) };
    PodSpec {
        node_name: Some(node.into()),
        host_pid: Some(true),
        host_network: Some(true),
        restart_policy: Some("Never".into()),
        tolerations: Some([NO_SCHEDULE, NO_EXECUTE].map(tolerate).into()),
        volumes: Some(vec![Volume { name: HOST_ROOT.into(), host_path: Some(host_path), ..Volume::default() }]),
        containers: vec![container],
        ..PodSpec::default()
    }
}

fn container(image: &str, command: String) -> Container {
    let field_ref = ObjectFieldSelector { field_path: "spec.nodeName".into(), api_version: None };
    let node_name = EnvVarSource { field_ref: Some(field_ref), ..EnvVarSource::default() };
    let mount = VolumeMount { name: HOST_ROOT.into(), mount_path: "/openyurt".into(), ..VolumeMount::default() };
    Container {
        name: "node-servant".into(),
        image: Some(image.into()),
        image_pull_policy: Some("IfNotPresent".into()),
        command: Some(vec!["/bin/sh".into(), "-c".into()]),
        args: Some(vec![command]),
        env: Some(vec![EnvVar { name: "NODE_NAME".into(), value: None, value_from: Some(node_name) }]),
        security_context: Some(SecurityContext { privileged: Some(true), ..SecurityContext::default() }),
        volume_mounts: Some(vec![mount]),
        ..Container::default()
    }
}
