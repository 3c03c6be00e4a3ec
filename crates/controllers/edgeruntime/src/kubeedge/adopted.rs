//! What the ClusterConfiguration changes in the objects that we adopted. The rest of them stays as it is.

use serde_json::{Value, json};
use yurt_api::json;
use yurt_runtime::Change;

use super::{
    CLOUDCORE,
    objects::{IPTABLES, LiveComponent, LiveObjects},
    own_settings,
    resolve::ResolvedInstall,
    spec::{ContainerOverrides, IptablesMode, PORTS},
    version::KubeEdgeVersion,
    workloads,
};
use crate::{
    live::LiveObject,
    overlay::{named, overlaid},
};

/// The live object, or `usual` if it has to be made again.
fn base(live_object: &LiveObject<'_>, usual: &Value) -> Value {
    if live_object.exists() { live_object.object.clone() } else { overlaid(&Value::Null, usual) }
}

fn repository(image: &str) -> &str {
    let image = image.split('@').next().unwrap_or(image);
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(repository, _)| repository)
}

/// Another version changes only the tag of an image that the user chose, such as a private or an nftables one.
fn image(install: &ResolvedInstall, own: &str, public: fn(KubeEdgeVersion) -> String) -> String {
    let (was, usual) = (public(install.own_version), public(install.version));
    let image = if was == usual {
        own.to_owned()
    } else if repository(own) == repository(&was) {
        usual
    } else {
        format!("{}{}", repository(own), &usual[repository(&usual).len()..])
    };
    // An image that names its registry is not a default one.
    let names_registry = image.split_once('/').is_some_and(|(first, _)| first.contains(['.', ':']));
    install.spec.mirrored(&image).filter(|_| !names_registry).unwrap_or(image)
}

/// `own` with the fields that every workload has.
fn with_container(
    install: &ResolvedInstall,
    own: &Value,
    given: &ContainerOverrides,
    public: fn(KubeEdgeVersion) -> String,
) -> Value {
    let mut wanted = own.clone();
    wanted["image"] = given.image.clone().unwrap_or_else(|| image(install, json::text(&own["image"]), public)).into();
    if let Some(resources) = &given.resources {
        wanted["resources"] = overlaid(&own["resources"], &json!(resources));
    }
    wanted
}

/// The ServiceAccount that an adopted workload runs as, if it has one.
pub(super) fn account<'i>(install: &'i ResolvedInstall, component: &LiveComponent<'_>) -> Option<&'i str> {
    install.own(component)?["serviceAccountName"].as_str().filter(|name| *name != "default")
}

/// `usual` is the workload as we would make it.
pub(super) fn helper(
    install: &ResolvedInstall,
    component: &LiveComponent<'_>,
    own: &Value,
    usual: &Value,
    (given, public): (&ContainerOverrides, fn(KubeEdgeVersion) -> String),
) -> Option<Change> {
    let mut wanted = with_container(install, own, given, public);
    if account(install, component).is_none() && component.rbac.is_some() {
        wanted["serviceAccountName"] = usual["spec"]["template"]["spec"]["serviceAccountName"].clone();
    }
    let mut object = base(&component.workload, usual);
    let names_port =
        json::text(&component.container()["command"][1]).to_ascii_lowercase().starts_with("--forwardport=");
    if component.name == IPTABLES && (names_port || install.moved_port("cloudstream").is_some()) {
        let container = json!({"name": IPTABLES, "command": workloads::iptables_command(install)});
        object = overlaid(&object, &json!({"spec": {"template": {"spec": {"containers": [container]}}}}));
    }
    own_settings::keep(&component.workload, component.name, object, own, &wanted)
}

/// `annotations`, if any, restart the pod when they change.
pub(super) fn cloudcore(
    install: &ResolvedInstall,
    live: &LiveObjects<'_>,
    own: &Value,
    annotations: &Value,
) -> Option<Change> {
    let (component, spec, on_host) = (&live.cloudcore, &install.spec, install.host_network);
    let mut wanted = with_container(install, own, &spec.cloudcore, KubeEdgeVersion::cloudcore_image);
    if account(install, component).is_none() {
        wanted["serviceAccountName"] = CLOUDCORE.into();
    }
    if !spec.node_selector.is_empty() {
        wanted["nodeSelector"] = json!(spec.node_selector);
    }
    if !spec.tolerations.is_empty() {
        wanted["tolerations"] = json!(spec.tolerations);
    }
    if let terms @ [_, ..] = install.node_terms().as_slice() {
        wanted["affinity"] = overlaid(&own["affinity"], &workloads::affinity(terms));
    }
    let was_internal =
        install.record.found.as_ref().is_some_and(|found| found.iptables == (true, IptablesMode::Internal));
    if install.runs_iptables(IptablesMode::Internal) && !was_internal {
        wanted["securityContext"] = overlaid(&own["securityContext"], &json!({"privileged": true}));
    }
    let changes_network = on_host != (own["hostNetwork"] == true);
    if changes_network {
        wanted["hostNetwork"] = json!(on_host.then_some(true));
    }
    if changes_network && on_host {
        wanted["dnsPolicy"] = "ClusterFirstWithHostNet".into();
    }
    for port in wanted["ports"].as_array_mut().into_iter().flatten() {
        let moved = install.moved_port(json::text(&port["name"]));
        if moved.is_some() || changes_network {
            let number = moved.map_or_else(|| port["containerPort"].clone(), Value::from);
            *port = overlaid(port, &json!({"hostPort": on_host.then_some(&number), "containerPort": number}));
        }
    }

    let usual = workloads::cloudcore(install, live, &json!({}));
    let mut object = base(&component.workload, &usual);
    let volumes = json::items(&object["spec"]["template"]["spec"]["volumes"]);
    if !volumes.iter().any(|volume| volume["configMap"]["name"] == CLOUDCORE) {
        // Without our files, no field that goes into the configuration would have any effect.
        let (pod, name) = (&usual["spec"]["template"]["spec"], &component.container()["name"]);
        let container = json!({"name": name, "volumeMounts": pod["containers"][0]["volumeMounts"]});
        let files = json!({"volumes": pod["volumes"], "containers": [container]});
        object = overlaid(&object, &json!({"spec": {"template": {"spec": files}}}));
    }
    if annotations.is_object() {
        object = overlaid(&object, &json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}));
    }
    // On the host's network a second pod cannot bind the ports, so an update that starts one first would never end.
    let is_changed = annotations.is_object()
        || overlaid(&Value::Null, &wanted) != *own
        || object["spec"]["strategy"]["type"] == "Recreate";
    let stops_first = [json!(0), json!("0%")].contains(&own["strategy"]["rollingUpdate"]["maxSurge"]);
    if on_host && is_changed && !stops_first && own["replicas"].as_u64() <= Some(1) {
        wanted["strategy"] = json!({"type": "Recreate"});
    }
    own_settings::keep(&component.workload, component.name, object, own, &wanted)
}

fn service_settings(install: &ResolvedInstall, live: &LiveObjects<'_>, own: &Value) -> Value {
    let was_on_host = install.own(&live.cloudcore).is_some_and(|own| own["hostNetwork"] == true);
    let has_node_ports = install.spec.node_ports.iter().any(|(_, port)| port.is_some());
    let service_type = match own["type"].as_str().unwrap_or("ClusterIP") {
        "NodePort" if install.host_network && !was_on_host => "ClusterIP",
        "ClusterIP" if !install.host_network && (was_on_host || has_node_ports) => "NodePort",
        other => other,
    };
    let usual = workloads::cloudcore_service(install, live);
    let mut ports = json::items(&own["ports"]).to_vec();
    for port in json::items(&usual["spec"]["ports"]) {
        if !ports.iter().any(|had| had["name"] == port["name"] || had["port"] == port["port"]) {
            ports.push(port.clone());
        }
    }
    for port in &mut ports {
        let name = json::text(&port["name"]);
        let index = PORTS.iter().position(|(known, _)| *known == name);
        let allocated = named(json::items(&live.service.object["spec"]["ports"]), name)["nodePort"].as_u64();
        let node_port = match index {
            _ if service_type == "ClusterIP" => None,
            // A load balancer may do without node ports.
            Some(index) if service_type == "NodePort" || install.spec.node_ports[index].1.is_some() => {
                Some(install.node_ports[index].into())
            }
            _ => port["nodePort"].as_u64().or(allocated),
        };
        let mut fields = install.moved_port(name).map_or(json!({}), |to| json!({"port": to, "targetPort": to}));
        fields["nodePort"] = json!(node_port);
        *port = overlaid(port, &fields);
    }
    json!({"type": service_type, "ports": ports, "selector": own["selector"]})
}

pub(super) fn service(install: &ResolvedInstall, live: &LiveObjects<'_>, own: &Value) -> Option<Change> {
    let wanted = service_settings(install, live, own);
    let mut object = base(&live.service, &workloads::cloudcore_service(install, live));
    if wanted["type"] == "ClusterIP" && object["spec"]["type"] != "ClusterIP" {
        json::take(&mut object, &["spec", "externalTrafficPolicy"]);
    }
    own_settings::keep(&live.service, CLOUDCORE, object, own, &wanted)
}
