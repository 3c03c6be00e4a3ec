//! What runs beside CloudCore: iptables-manager, the edge nodes' MQTT broker, and KubeSphere's Edgeservice.

use k8s_openapi::api::core::v1::{Capabilities, Container, EnvVar, PodSpec, SecurityContext, Toleration};
use serde_json::Value;

use super::parts::{self, container_port, edge_role_affinity, host_time, service_port};
use crate::kubeedge::{
    objects::{EDGESERVICE, IPTABLES, LiveComponent},
    resolve::ResolvedInstall,
    version::KubeEdgeVersion,
};

const EDGESERVICE_PORT: u16 = 8081;

/// It forwards to CloudCore's usual stream port unless it is told another.
pub(in crate::kubeedge) fn iptables_command(install: &ResolvedInstall) -> Vec<String> {
    let [.., stream, _] = install.ports;
    let flag = if install.version.minor <= 9 { "ForwardPort" } else { "forwardport" };
    // The one for v1.8 is KubeSphere's, whose flags are not known.
    let port = (stream != 10003 && install.version.minor != 8).then(|| format!("--{flag}={stream}"));
    [IPTABLES.to_owned()].into_iter().chain(port).collect()
}

pub(in crate::kubeedge) fn iptables(install: &ResolvedInstall, component: &LiveComponent<'_>) -> Value {
    let capabilities = Capabilities { add: Some(vec!["NET_ADMIN".into(), "NET_RAW".into()]), drop: None };
    let container = Container {
        command: Some(iptables_command(install)),
        security_context: Some(SecurityContext { capabilities: Some(capabilities), ..SecurityContext::default() }),
        ..parts::container(
            install,
            component,
            &install.spec.iptables,
            &install.version.iptables_image(),
            ["25Mi", "50Mi"],
        )
    };
    // The rules are needed on the API server's host.
    let tolerations = ["control-plane", "master"].map(|role| Toleration {
        key: Some(format!("node-role.kubernetes.io/{role}")),
        effect: Some("NoSchedule".into()),
        ..any_taint()
    });
    let pod =
        PodSpec { host_network: Some(true), tolerations: Some(tolerations.into()), ..parts::pod(component, container) };
    parts::daemon_set(component, pod)
}

/// With the configuration in this image, Mosquitto 2 listens on loopback alone, which is where EdgeCore dials it.
pub(in crate::kubeedge) fn broker_image(_: KubeEdgeVersion) -> String {
    "eclipse-mosquitto:2.0.22".to_owned()
}

/// The MQTT broker of each edge node.
pub(in crate::kubeedge) fn broker(install: &ResolvedInstall, component: &LiveComponent<'_>) -> Value {
    let container =
        parts::container(install, component, &install.spec.broker, &broker_image(install.version), ["50Mi", "100Mi"]);
    let pod = PodSpec {
        host_network: Some(true),
        automount_service_account_token: Some(false),
        tolerations: Some(vec![any_taint()]),
        affinity: Some(edge_role_affinity("Exists")),
        ..parts::pod(component, container)
    };
    parts::daemon_set(component, pod)
}

pub(in crate::kubeedge) fn edgeservice(install: &ResolvedInstall, component: &LiveComponent<'_>) -> Value {
    let (time_volume, time_mount) = host_time();
    let variable = |name: &str, value: String| EnvVar { name: name.into(), value: Some(value), value_from: None };
    let container = Container {
        command: Some(vec![EDGESERVICE.into()]),
        ports: Some(vec![container_port("http", "TCP", EDGESERVICE_PORT)]),
        env: Some(vec![variable("REGION", "zh".into()), variable("VERSION", install.version.to_string())]),
        volume_mounts: Some(vec![time_mount]),
        ..parts::container(
            install,
            component,
            &install.spec.edgeservice,
            &install.version.edgeservice_image(),
            ["25Mi", "50Mi"],
        )
    };
    parts::deployment(component, PodSpec { volumes: Some(vec![time_volume]), ..parts::pod(component, container) }, None)
}

pub(in crate::kubeedge) fn edgeservice_service(component: &LiveComponent<'_>) -> Value {
    parts::service(component, "ClusterIP", vec![service_port("http", "TCP", 80, EDGESERVICE_PORT)])
}

fn any_taint() -> Toleration {
    Toleration { operator: Some("Exists".into()), ..Toleration::default() }
}
