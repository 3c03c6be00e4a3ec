//! CloudCore's Deployment and Service.

use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, Container, ContainerPort, KeyToPath, PodSpec, SecretVolumeSource, SecurityContext,
    ServicePort, Volume,
};
use serde_json::{Value, json};
use yurt_api::json::object_at;

use super::{
    affinity,
    parts::{self, container_port, host_path, host_time, mount, service_port, volume},
};
use crate::kubeedge::{
    CLOUDCORE,
    certificates::{AUTHORITY, CERTIFICATE, KEY},
    objects::LiveObjects,
    resolve::ResolvedInstall,
    spec::{IptablesMode, PORTS},
};

const SOCKET_FOLDER: &str = "/var/lib/kubeedge";

/// A change of `annotations` restarts the pod.
pub(in crate::kubeedge) fn cloudcore(install: &ResolvedInstall, live: &LiveObjects<'_>, annotations: &Value) -> Value {
    let (spec, on_host) = (&install.spec, install.host_network);
    // A second pod could not bind the host's ports, so a rolling update would never end.
    let strategy = if on_host { "Recreate" } else { "RollingUpdate" };
    let mut deployment = parts::deployment(&live.cloudcore, pod(install, live), Some(strategy));
    if on_host {
        remove_unless_set(&mut deployment["spec"]["strategy"], "rollingUpdate");
    }
    let template = &mut deployment["spec"]["template"];
    template["metadata"]["annotations"] = annotations.clone();

    // These two may come from an install that we adopted, so they stay as a user wrote them.
    let pod = &mut template["spec"];
    if !spec.tolerations.is_empty() {
        pod["tolerations"] = json!(spec.tolerations);
    }
    if let terms @ [_, ..] = install.node_terms().as_slice() {
        pod["affinity"] = affinity(terms);
    }
    for field in ["hostNetwork", "nodeSelector", "tolerations"] {
        remove_unless_set(pod, field);
    }
    for port in pod["containers"][0]["ports"].as_array_mut().into_iter().flatten() {
        remove_unless_set(port, "hostPort");
    }
    deployment
}

fn pod(install: &ResolvedInstall, live: &LiveObjects<'_>) -> PodSpec {
    let (component, spec, on_host) = (&live.cloudcore, &install.spec, install.host_network);
    let ports = PORTS.iter().zip(install.ports).map(|((name, _), port)| ContainerPort {
        host_port: on_host.then_some(port.into()),
        ..container_port(name, protocol(name), port)
    });
    let (time_volume, time_mount) = host_time();
    let privileged = Some(install.runs_iptables(IptablesMode::Internal));
    let container = Container {
        ports: Some(ports.collect()),
        security_context: Some(SecurityContext { privileged, ..SecurityContext::default() }),
        volume_mounts: Some(vec![
            mount("conf", "/etc/kubeedge/config"),
            mount("certs", "/etc/kubeedge"),
            mount("sock", SOCKET_FOLDER),
            time_mount,
        ]),
        ..parts::container(install, component, &spec.cloudcore, &install.version.cloudcore_image(), ["512Mi", "1Gi"])
    };
    let files = [(CERTIFICATE, "certs"), (KEY, "certs"), (AUTHORITY, "ca")].map(|(key, folder)| KeyToPath {
        key: key.into(),
        path: format!("{folder}/{key}"),
        mode: None,
    });
    let config = ConfigMapVolumeSource { name: CLOUDCORE.into(), ..ConfigMapVolumeSource::default() };
    let certificates = SecretVolumeSource {
        secret_name: Some(CLOUDCORE.into()),
        items: Some(files.into()),
        ..SecretVolumeSource::default()
    };
    PodSpec {
        host_network: on_host.then_some(true),
        dns_policy: Some("ClusterFirstWithHostNet".into()),
        node_selector: (!spec.node_selector.is_empty()).then(|| spec.node_selector.clone()),
        volumes: Some(vec![
            Volume { config_map: Some(config), ..volume("conf") },
            Volume { secret: Some(certificates), ..volume("certs") },
            host_path("sock", SOCKET_FOLDER, Some("DirectoryOrCreate")),
            time_volume,
        ]),
        ..parts::pod(component, container)
    }
}

/// On the host's network edge nodes dial the pod itself, so the Service needs no node ports.
pub(in crate::kubeedge) fn cloudcore_service(install: &ResolvedInstall, live: &LiveObjects<'_>) -> Value {
    let is_exposed = !install.host_network;
    let ports =
        PORTS.iter().zip(install.ports).zip(install.node_ports).map(|(((name, _), port), node_port)| ServicePort {
            node_port: is_exposed.then_some(node_port.into()),
            ..service_port(name, protocol(name), port, port)
        });
    let mut service =
        parts::service(&live.cloudcore, if is_exposed { "NodePort" } else { "ClusterIP" }, ports.collect());
    if !is_exposed {
        remove_unless_set(&mut service["spec"], "externalTrafficPolicy");
        for port in service["spec"]["ports"].as_array_mut().into_iter().flatten() {
            remove_unless_set(port, "nodePort");
        }
    }
    service
}

fn protocol(port: &str) -> &'static str {
    if port == "cloudhub-quic" { "UDP" } else { "TCP" }
}

/// A typed object leaves out a field that is `None`, and the live object would then keep it. A null takes it away.
fn remove_unless_set(block: &mut Value, field: &str) {
    object_at(block, &[]).entry(field).or_insert(Value::Null);
}
