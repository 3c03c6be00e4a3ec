//! Ports, Services and Ingresses, and the built-in traits that add them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    COMPONENT_LABEL, ComponentContext, Properties, ReleaseRules,
    params::{Params, listed, without_nulls},
};

pub(super) const SERVICE_TYPES: [&str; 3] = ["ClusterIP", "NodePort", "LoadBalancer"];
const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

type StringMap = BTreeMap<String, String>;
type TraitOutputs = Result<Vec<(String, Value)>, String>;
/// The port behind each path.
type Paths = BTreeMap<String, u16>;

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Protocol {
    #[default]
    #[serde(alias = "tcp")]
    Tcp,
    #[serde(alias = "udp")]
    Udp,
    #[serde(alias = "sctp")]
    Sctp,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct PortParams {
    #[serde(rename = "port")]
    number: u16,
    #[serde(rename = "containerPort")]
    in_container: Option<u16>,
    #[serde(rename = "nodePort")]
    on_node: Option<u16>,
    name: Option<String>,
    #[serde(default)]
    protocol: Protocol,
    #[serde(default)]
    pub(super) expose: bool,
}

impl PortParams {
    fn target(&self) -> u16 {
        self.in_container.unwrap_or(self.number)
    }

    fn name(&self) -> String {
        let suffix = match self.protocol {
            Protocol::Tcp => "",
            Protocol::Udp => "-udp",
            Protocol::Sctp => "-sctp",
        };
        self.name.clone().unwrap_or_else(|| format!("port-{}{suffix}", self.target()))
    }

    pub(super) fn of_container(&self) -> Value {
        json!({"name": self.name(), "containerPort": self.target(), "protocol": self.protocol})
    }

    pub(super) fn of_service(&self, service_type: &str) -> Value {
        json!({
            "name": self.name(),
            "port": self.number,
            "targetPort": self.target(),
            "protocol": self.protocol,
            "nodePort": self.on_node.filter(|_| service_type == "NodePort"),
        })
    }
}

pub(super) fn service(
    context: &ComponentContext<'_>,
    name: &str,
    ports: &[Value],
    service_type: Option<&str>,
) -> Value {
    let spec = json!({"selector": {COMPONENT_LABEL: context.name}, "ports": ports, "type": service_type});
    without_nulls(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}))
}

pub(super) fn expose(context: &ComponentContext<'_>, properties: &Properties) -> TraitOutputs {
    let mut params = Params::new(properties);
    let older =
        params.or_empty::<Vec<u16>>("port").into_iter().map(|number| PortParams { number, ..PortParams::default() });
    let ports: Vec<PortParams> = params.get("ports").unwrap_or_else(|| older.collect());
    if ports.is_empty() {
        params.refuse("ports", "is required");
    }
    let service_type = params.choice("type", &SERVICE_TYPES).unwrap_or("ClusterIP");
    let mut ports: Vec<Value> = ports.iter().map(|port| port.of_service(service_type)).collect();
    if context.naming == ReleaseRules::Current && properties.get("ports").is_none_or(Value::is_null) {
        for port in &mut ports {
            port["protocol"] = Value::Null;
        }
    }
    let mut service = service(context, context.name, &ports, Some(service_type));
    service["metadata"]["annotations"] = json!(params.get::<StringMap>("annotations"));
    if let Some(selector) = params.get::<StringMap>("matchLabels") {
        service["spec"]["selector"] = json!(selector);
    }
    params.finish()?;
    Ok(vec![("service".into(), without_nulls(service))])
}

pub(super) fn gateway(context: &ComponentContext<'_>, properties: &Properties) -> TraitOutputs {
    let mut params = Params::new(properties);
    let (paths, domain) = (params.require::<Paths>("http"), params.get::<String>("domain"));
    let suffix = params.get::<String>("name").map(|name| format!("-{name}")).unwrap_or_default();
    let (name, existing) = (format!("{}{suffix}", context.name), params.get::<String>("existingServiceName"));
    let path_types = ["ImplementationSpecific", "Prefix", "Exact"];
    let path_type = params.choice("pathType", &path_types).unwrap_or(path_types[0]);
    let service = existing.as_ref().unwrap_or(&name);
    let rule = IngressRoute { paths: &paths, domain: domain.as_deref(), service, path_type: Some(path_type) };
    let mut ingress = rule.ingress(&name, context.render_target.is_before(19));

    let class = params.get("class").unwrap_or_else(|| "nginx".to_owned());
    let mut annotations: StringMap = params.or_empty("annotations");
    if params.or_empty("classInSpec") {
        ingress["spec"]["ingressClassName"] = json!(class);
    } else {
        annotations.insert(CLASS_ANNOTATION.into(), class);
    }
    annotations.extend(params.get("gatewayHost").map(|host| ("ingress.controller/host".to_owned(), host)));
    ingress["metadata"]["annotations"] = json!(annotations);
    ingress["metadata"]["labels"] = json!(params.get::<StringMap>("labels"));
    let tls = |secret: String| json!({"hosts": domain.as_ref().map(|domain| [domain]), "secretName": secret});
    ingress["spec"]["tls"] = listed(params.get("secretName").map(tls));
    params.finish()?;

    let service = existing.is_none().then(|| (format!("service{suffix}"), backend(context, &name, &paths, true)));
    Ok(service.into_iter().chain([(format!("ingress{suffix}"), without_nulls(ingress))]).collect())
}

/// The deprecated traits: `ingress` if `beta`, else `ingress-1-20`.
pub(super) fn ingress(context: &ComponentContext<'_>, properties: &Properties, beta: bool) -> TraitOutputs {
    let mut params = Params::new(properties);
    let (paths, domain) = (params.require::<Paths>("http"), params.require::<String>("domain"));
    let path_type = (!beta || context.naming == ReleaseRules::Earlier).then_some("ImplementationSpecific");
    let rule = IngressRoute { paths: &paths, domain: Some(&domain), service: context.name, path_type };
    let mut ingress = rule.ingress(context.name, beta);
    if !beta {
        let class = params.get("class").unwrap_or_else(|| "nginx".to_owned());
        ingress["metadata"]["annotations"] = json!({CLASS_ANNOTATION: class});
    }
    params.finish()?;
    Ok(vec![
        ("service".into(), backend(context, context.name, &paths, false)),
        ("ingress".into(), without_nulls(ingress)),
    ])
}

fn backend(context: &ComponentContext<'_>, name: &str, paths: &Paths, name_ports: bool) -> Value {
    let mut seen = BTreeSet::new();
    let mut distinct: Vec<u16> = paths.values().copied().filter(|port| seen.insert(*port)).collect();
    if context.naming == ReleaseRules::Earlier {
        distinct.sort_unstable();
    }
    // Kubernetes refuses several ports without names.
    let named = name_ports || distinct.len() > 1;
    let port = |port: &u16| json!({"name": named.then(|| format!("port-{port}")), "port": port, "targetPort": port});
    service(context, name, &distinct.iter().map(port).collect::<Vec<_>>(), None)
}

struct IngressRoute<'a> {
    paths: &'a Paths,
    domain: Option<&'a str>,
    service: &'a str,
    path_type: Option<&'a str>,
}

impl IngressRoute<'_> {
    fn ingress(&self, name: &str, beta: bool) -> Value {
        let path = |(path, port): (&String, &u16)| {
            let backend = if beta {
                json!({"serviceName": self.service, "servicePort": port})
            } else {
                json!({"service": {"name": self.service, "port": {"number": port}}})
            };
            json!({"path": path, "pathType": self.path_type, "backend": backend})
        };
        json!({
            "apiVersion": if beta { "networking.k8s.io/v1beta1" } else { "networking.k8s.io/v1" },
            "kind": "Ingress",
            "metadata": {"name": name},
            "spec": {"rules": [{"host": self.domain, "http": {"paths": listed(self.paths.iter().map(path))}}]},
        })
    }
}
