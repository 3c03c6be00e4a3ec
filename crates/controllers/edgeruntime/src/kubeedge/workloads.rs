//! The workloads and their Services. A null stands for a field that must not be there.

use serde_json::{Value, json};

use super::{
    CLOUDCORE,
    address::EDGE_ROLE,
    certificates::{AUTHORITY, CERTIFICATE, KEY},
    objects::{BROKER, EDGESERVICE, IPTABLES, LiveComponent, LiveObjects},
    resolve::ResolvedInstall,
    spec::{ContainerOverrides, IptablesMode, PORTS},
    version::KubeEdgeVersion,
};
use crate::overlay::overlaid;

const SOCKET_FOLDER: &str = "/var/lib/kubeedge";
const LOCAL_TIME: &str = "/etc/localtime";

/// They are also the selectors, which cannot change, so they are those of the Helm chart.
pub(super) fn labels(component: &LiveComponent<'_>) -> Value {
    match component.name {
        CLOUDCORE => json!({"k8s-app": "kubeedge", "kubeedge": CLOUDCORE}),
        IPTABLES => json!({"k8s-app": IPTABLES, "kubeedge": IPTABLES}),
        BROKER => json!({"k8s-app": "eclipse-mosquitto", "kubeedge": "eclipse-mosquitto"}),
        other => json!({"k8s-app": other}),
    }
}

fn protocol(port: &str) -> &'static str {
    if port == "cloudhub-quic" { "UDP" } else { "TCP" }
}

fn container(
    install: &ResolvedInstall,
    component: &LiveComponent<'_>,
    given: &ContainerOverrides,
    image: &str,
    more: &Value,
) -> Value {
    let (least, most) = match component.name {
        CLOUDCORE => ("512Mi", "1Gi"),
        BROKER => ("50Mi", "100Mi"),
        _ => ("25Mi", "50Mi"),
    };
    let usual = json!({"requests": {"cpu": "100m", "memory": least}, "limits": {"cpu": "200m", "memory": most}});
    let common = json!({
        "name": component.name,
        "image": install.image(component, given, image),
        "imagePullPolicy": "IfNotPresent",
        "resources": given.resources.as_ref().unwrap_or(&usual),
    });
    // In this order the nulls of `more` stay.
    overlaid(more, &common)
}

pub(super) fn affinity(node_terms: &[Value]) -> Value {
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": node_terms}}})
}

fn workload(component: &LiveComponent<'_>, pod: &Value, mut node_terms: Vec<Value>) -> Value {
    if node_terms.is_empty() {
        node_terms.push(json!({"matchExpressions": [{"key": EDGE_ROLE, "operator": "DoesNotExist"}]}));
    }
    let account = component.rbac.as_ref().map(|rbac| rbac.account.key.name());
    let common = json!({"serviceAccountName": account, "affinity": affinity(&node_terms)});
    let selector = component.workload.object["spec"].get("selector").cloned();
    json!({"spec": {
        "selector": selector.unwrap_or_else(|| json!({"matchLabels": labels(component)})),
        "template": {"metadata": {"labels": labels(component)}, "spec": overlaid(pod, &common)},
    }})
}

/// A Deployment that someone scaled up stays so.
fn replicas(component: &LiveComponent<'_>) -> u64 {
    component.workload.object["spec"]["replicas"].as_u64().unwrap_or(1).max(1)
}

fn host_time() -> (Value, Value) {
    let mount = json!({"name": "host-time", "mountPath": LOCAL_TIME, "readOnly": true});
    (json!({"name": "host-time", "hostPath": {"path": LOCAL_TIME}}), mount)
}

/// A change of `annotations` restarts the pod.
pub(super) fn cloudcore(install: &ResolvedInstall, live: &LiveObjects<'_>, annotations: &Value) -> Value {
    let (component, spec, on_host) = (&live.cloudcore, &install.spec, install.host_network);
    let port = |((name, _), port): (&(&str, &str), u16)| json!({"name": name, "containerPort": port, "protocol": protocol(name), "hostPort": on_host.then_some(port)});
    let (time_volume, time_mount) = host_time();
    let own = json!({
        "ports": PORTS.iter().zip(install.ports).map(port).collect::<Value>(),
        "securityContext": {"privileged": install.runs_iptables(IptablesMode::Internal)},
        "volumeMounts": [
            {"name": "conf", "mountPath": "/etc/kubeedge/config"},
            {"name": "certs", "mountPath": "/etc/kubeedge"},
            {"name": "sock", "mountPath": SOCKET_FOLDER},
            time_mount,
        ],
    });
    let files = [(CERTIFICATE, "certs"), (KEY, "certs"), (AUTHORITY, "ca")]
        .map(|(key, folder)| json!({"key": key, "path": format!("{folder}/{key}")}));
    let pod = json!({
        "containers": [container(install, component, &spec.cloudcore, &install.version.cloudcore_image(), &own)],
        "hostNetwork": on_host.then_some(true),
        "dnsPolicy": "ClusterFirstWithHostNet",
        "nodeSelector": (!spec.node_selector.is_empty()).then_some(&spec.node_selector),
        "tolerations": (!spec.tolerations.is_empty()).then_some(&spec.tolerations),
        "volumes": [
            {"name": "conf", "configMap": {"name": CLOUDCORE}},
            {"name": "certs", "secret": {"secretName": CLOUDCORE, "items": files}},
            {"name": "sock", "hostPath": {"path": SOCKET_FOLDER, "type": "DirectoryOrCreate"}},
            time_volume,
        ],
    });
    let mut deployment = workload(component, &pod, install.node_terms());
    deployment["spec"]["replicas"] = replicas(component).into();
    deployment["spec"]["template"]["metadata"]["annotations"] = annotations.clone();
    // A second pod could not bind the host's ports, so a rolling update would never end.
    deployment["spec"]["strategy"] =
        if on_host { json!({"type": "Recreate", "rollingUpdate": null}) } else { json!({"type": "RollingUpdate"}) };
    deployment
}

pub(super) fn cloudcore_service(install: &ResolvedInstall, live: &LiveObjects<'_>) -> Value {
    let exposed = !install.host_network;
    let ports = PORTS.iter().zip(install.ports).zip(install.node_ports).map(|(((name, _), port), node_port)| {
        let node_port = exposed.then_some(node_port);
        json!({"name": name, "port": port, "targetPort": port, "protocol": protocol(name), "nodePort": node_port})
    });
    let mut spec = json!({"type": "NodePort", "selector": labels(&live.cloudcore), "ports": ports.collect::<Value>()});
    if !exposed {
        spec["type"] = "ClusterIP".into();
        spec["externalTrafficPolicy"] = Value::Null;
    }
    json!({"spec": spec})
}

/// It forwards to CloudCore's usual stream port unless it is told another.
pub(super) fn iptables_command(install: &ResolvedInstall) -> Vec<String> {
    let [.., stream, _] = install.ports;
    let flag = if install.version.minor <= 9 { "ForwardPort" } else { "forwardport" };
    // The one for v1.8 is KubeSphere's, whose flags are not known.
    let port = (stream != 10003 && install.version.minor != 8).then(|| format!("--{flag}={stream}"));
    [IPTABLES.to_owned()].into_iter().chain(port).collect()
}

pub(super) fn iptables(install: &ResolvedInstall, component: &LiveComponent<'_>) -> Value {
    let own = json!({"command": iptables_command(install), "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}}});
    // The rules are needed on the API server's host.
    let tolerations = ["control-plane", "master"].map(
        |role| json!({"key": format!("node-role.kubernetes.io/{role}"), "operator": "Exists", "effect": "NoSchedule"}),
    );
    let container = container(install, component, &install.spec.iptables, &install.version.iptables_image(), &own);
    workload(
        component,
        &json!({"containers": [container], "hostNetwork": true, "tolerations": tolerations}),
        Vec::new(),
    )
}

/// With the configuration in this image, Mosquitto 2 listens on loopback alone, which is where EdgeCore dials it.
pub(super) fn broker_image(_: KubeEdgeVersion) -> String {
    "eclipse-mosquitto:2.0.22".to_owned()
}

/// The MQTT broker of each edge node.
pub(super) fn broker(install: &ResolvedInstall, component: &LiveComponent<'_>) -> Value {
    let pod = json!({
        "containers": [container(install, component, &install.spec.broker, &broker_image(install.version), &json!({}))],
        "hostNetwork": true,
        "automountServiceAccountToken": false,
        "tolerations": [{"operator": "Exists"}],
    });
    workload(component, &pod, vec![json!({"matchExpressions": [{"key": EDGE_ROLE, "operator": "Exists"}]})])
}

pub(super) fn edgeservice(install: &ResolvedInstall, component: &LiveComponent<'_>) -> Value {
    let (time_volume, time_mount) = host_time();
    let own = json!({
        "command": [EDGESERVICE],
        "ports": [{"name": "http", "containerPort": 8081, "protocol": "TCP"}],
        "env": [{"name": "REGION", "value": "zh"}, {"name": "VERSION", "value": install.version.to_string()}],
        "volumeMounts": [time_mount],
    });
    let container =
        container(install, component, &install.spec.edgeservice, &install.version.edgeservice_image(), &own);
    let mut deployment = workload(component, &json!({"containers": [container], "volumes": [time_volume]}), Vec::new());
    deployment["spec"]["replicas"] = replicas(component).into();
    deployment
}

pub(super) fn edgeservice_service(component: &LiveComponent<'_>) -> Value {
    let port = json!({"name": "http", "port": 80, "targetPort": 8081, "protocol": "TCP"});
    json!({"spec": {"type": "ClusterIP", "selector": labels(component), "ports": [port]}})
}
