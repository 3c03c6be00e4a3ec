//! The ports and Services of the built-in types, and the trait `expose`.

use k8s_openapi::{
    api::core::v1::{ContainerPort, Service, ServicePort, ServiceSpec},
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ComponentContext, Properties, ReleaseRules, params::Params, traits::TraitOutputs};

pub(super) const TYPES: [&str; 3] = ["ClusterIP", "NodePort", "LoadBalancer"];

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum PortProtocol {
    #[default]
    #[serde(alias = "tcp")]
    Tcp,
    #[serde(alias = "udp")]
    Udp,
    #[serde(alias = "sctp")]
    Sctp,
}

impl PortProtocol {
    fn name(self) -> &'static str {
        match self {
            Self::Tcp => "TCP",
            Self::Udp => "UDP",
            Self::Sctp => "SCTP",
        }
    }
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
    protocol: PortProtocol,
    #[serde(default)]
    pub(super) expose: bool,
}

impl PortParams {
    fn target(&self) -> u16 {
        self.in_container.unwrap_or(self.number)
    }

    fn name(&self) -> String {
        let suffix = match self.protocol {
            PortProtocol::Tcp => "",
            PortProtocol::Udp => "-udp",
            PortProtocol::Sctp => "-sctp",
        };
        self.name.clone().unwrap_or_else(|| format!("port-{}{suffix}", self.target()))
    }

    pub(super) fn of_container(&self) -> ContainerPort {
        ContainerPort {
            name: Some(self.name()),
            container_port: self.target().into(),
            protocol: Some(self.protocol.name().into()),
            ..Default::default()
        }
    }

    pub(super) fn of_service(&self, service_type: &str) -> ServicePort {
        ServicePort {
            name: Some(self.name()),
            port: self.number.into(),
            target_port: Some(IntOrString::Int(self.target().into())),
            protocol: Some(self.protocol.name().into()),
            node_port: self.on_node.filter(|_| service_type == "NodePort").map(Into::into),
            app_protocol: None,
        }
    }
}

/// A Service for the component's pods.
pub(super) fn new(
    context: &ComponentContext<'_>,
    name: &str,
    ports: Vec<ServicePort>,
    service_type: Option<&str>,
) -> Service {
    let spec = ServiceSpec {
        selector: Some(context.pod_selector()),
        ports: Some(ports),
        type_: service_type.map(Into::into),
        ..Default::default()
    };
    Service { metadata: ObjectMeta { name: Some(name.into()), ..Default::default() }, spec: Some(spec), status: None }
}

pub(super) fn expose(context: &ComponentContext<'_>, properties: &Properties) -> Result<TraitOutputs, String> {
    let mut params = Params::new(properties);
    let older =
        params.or_empty::<Vec<u16>>("port").into_iter().map(|number| PortParams { number, ..PortParams::default() });
    let ports: Vec<PortParams> = params.get("ports").unwrap_or_else(|| older.collect());
    if ports.is_empty() {
        params.refuse("ports", "is required");
    }
    let service_type = params.choice("type", &TYPES).unwrap_or("ClusterIP");
    let mut ports: Vec<ServicePort> = ports.iter().map(|port| port.of_service(service_type)).collect();
    if context.naming == ReleaseRules::Current && properties.get("ports").is_none_or(Value::is_null) {
        for port in &mut ports {
            port.protocol = None;
        }
    }
    let mut service = new(context, context.name, ports, Some(service_type));
    service.metadata.annotations = params.get("annotations");
    if let Some(selector) = params.get("matchLabels") {
        service.spec.get_or_insert_default().selector = Some(selector);
    }
    params.finish()?;
    Ok(vec![("service".into(), json!(service))])
}
