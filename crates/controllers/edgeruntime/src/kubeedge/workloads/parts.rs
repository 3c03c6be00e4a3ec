//! What the workloads have in common.

use k8s_openapi::{
    api::{
        apps::v1::{DaemonSetSpec, DeploymentSpec, DeploymentStrategy},
        core::v1::{
            Affinity, Container, ContainerPort, HostPathVolumeSource, NodeAffinity, NodeSelector,
            NodeSelectorRequirement, NodeSelectorTerm, PodSpec, PodTemplateSpec, ResourceRequirements, ServicePort,
            ServiceSpec, Volume, VolumeMount,
        },
    },
    apimachinery::pkg::{
        api::resource::Quantity,
        apis::meta::v1::{LabelSelector, ObjectMeta},
        util::intstr::IntOrString,
    },
};
use serde::Serialize;
use serde_json::{Value, json};

use super::labels;
use crate::kubeedge::{address::EDGE_ROLE, objects::LiveComponent, resolve::ResolvedInstall, spec::ContainerOverrides};

const LOCAL_TIME: &str = "/etc/localtime";

/// The component's one container. `image` and the request and limit of `memory` count unless others are `given`.
pub(super) fn container(
    install: &ResolvedInstall,
    component: &LiveComponent<'_>,
    given: &ContainerOverrides,
    image: &str,
    memory: [&str; 2],
) -> Container {
    let amounts = |cpu: &str, memory: &str| {
        Some([("cpu".into(), Quantity(cpu.into())), ("memory".into(), Quantity(memory.into()))].into())
    };
    let usual =
        ResourceRequirements { requests: amounts("100m", memory[0]), limits: amounts("200m", memory[1]), claims: None };
    Container {
        name: component.name.into(),
        image: Some(install.image(component, given, image)),
        image_pull_policy: Some("IfNotPresent".into()),
        resources: Some(given.resources.clone().unwrap_or(usual)),
        ..Container::default()
    }
}

/// A pod of one container that runs under the component's account, on nodes that are not edge nodes.
pub(super) fn pod(component: &LiveComponent<'_>, container: Container) -> PodSpec {
    PodSpec {
        containers: vec![container],
        service_account_name: component.rbac.as_ref().map(|rbac| rbac.account.key.name().into()),
        affinity: Some(edge_role_affinity("DoesNotExist")),
        ..PodSpec::default()
    }
}

/// Requires that the label of edge nodes `Exists`, or `DoesNotExist`.
pub(super) fn edge_role_affinity(operator: &str) -> Affinity {
    let requirement = NodeSelectorRequirement { key: EDGE_ROLE.into(), operator: operator.into(), values: None };
    let term = NodeSelectorTerm { match_expressions: Some(vec![requirement]), match_fields: None };
    let node_affinity = NodeAffinity {
        required_during_scheduling_ignored_during_execution: Some(NodeSelector { node_selector_terms: vec![term] }),
        preferred_during_scheduling_ignored_during_execution: None,
    };
    Affinity { node_affinity: Some(node_affinity), ..Affinity::default() }
}

pub(super) fn deployment(component: &LiveComponent<'_>, pod: PodSpec, strategy: Option<&str>) -> Value {
    let (selector, template) = selected_template(component, pod);
    // A Deployment that someone scaled up stays so.
    let replicas = component.workload.object["spec"]["replicas"].as_u64().and_then(|count| i32::try_from(count).ok());
    let spec = DeploymentSpec {
        selector,
        template,
        replicas: Some(replicas.unwrap_or(1).max(1)),
        strategy: strategy.map(|name| DeploymentStrategy { type_: Some(name.into()), rolling_update: None }),
        ..DeploymentSpec::default()
    };
    with_live_selector(component, &spec)
}

pub(super) fn daemon_set(component: &LiveComponent<'_>, pod: PodSpec) -> Value {
    let (selector, template) = selected_template(component, pod);
    with_live_selector(component, &DaemonSetSpec { selector, template, ..DaemonSetSpec::default() })
}

fn selected_template(component: &LiveComponent<'_>, pod: PodSpec) -> (LabelSelector, PodTemplateSpec) {
    let selector = LabelSelector { match_labels: Some(labels(component)), match_expressions: None };
    let metadata = ObjectMeta { labels: Some(labels(component)), ..ObjectMeta::default() };
    (selector, PodTemplateSpec { metadata: Some(metadata), spec: Some(pod) })
}

/// The server refuses to change the selector of a workload that exists.
fn with_live_selector(component: &LiveComponent<'_>, spec: &impl Serialize) -> Value {
    let mut workload = json!({"spec": spec});
    if let Some(selector) = component.workload.object["spec"].get("selector") {
        workload["spec"]["selector"] = selector.clone();
    }
    workload
}

pub(super) fn service(component: &LiveComponent<'_>, service_type: &str, ports: Vec<ServicePort>) -> Value {
    let spec = ServiceSpec {
        type_: Some(service_type.into()),
        selector: Some(labels(component)),
        ports: Some(ports),
        ..ServiceSpec::default()
    };
    json!({"spec": spec})
}

pub(super) fn service_port(name: &str, protocol: &str, port: u16, target: u16) -> ServicePort {
    ServicePort {
        name: Some(name.into()),
        protocol: Some(protocol.into()),
        port: port.into(),
        target_port: Some(IntOrString::Int(target.into())),
        ..ServicePort::default()
    }
}

pub(super) fn container_port(name: &str, protocol: &str, port: u16) -> ContainerPort {
    ContainerPort {
        name: Some(name.into()),
        protocol: Some(protocol.into()),
        container_port: port.into(),
        ..ContainerPort::default()
    }
}

/// A volume that has no source yet.
pub(super) fn volume(name: &str) -> Volume {
    Volume { name: name.into(), ..Volume::default() }
}

pub(super) fn host_path(name: &str, path: &str, path_type: Option<&str>) -> Volume {
    Volume {
        host_path: Some(HostPathVolumeSource { path: path.into(), type_: path_type.map(Into::into) }),
        ..volume(name)
    }
}

pub(super) fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount { name: name.into(), mount_path: path.into(), ..VolumeMount::default() }
}

/// Gives a container its node's time zone.
pub(super) fn host_time() -> (Volume, VolumeMount) {
    (host_path("host-time", LOCAL_TIME, None), VolumeMount { read_only: Some(true), ..mount("host-time", LOCAL_TIME) })
}
