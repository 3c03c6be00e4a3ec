//! `spec.edgeruntime.kubeedge`, or the older `spec.kubeedge`, checked field by field.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{ResourceRequirements, Toleration},
    apimachinery::pkg::api::resource::Quantity,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::names;
use yurt_kubernetes::quantity;

use super::{address, version::KubeEdgeVersion};
use crate::input::{FieldResult, SpecField};

const MAX_ADDRESSES: usize = 64;
const CHINA_REGISTRY: &str = "registry.cn-beijing.aliyuncs.com";

/// CloudCore's ports: the name of each, and how its two fields begin.
pub(super) const PORTS: [(&str, &str); 5] = [
    ("cloudhub", "cloudhub"),
    ("cloudhub-quic", "cloudhubQuic"),
    ("cloudhub-https", "cloudhubHttps"),
    ("cloudstream", "cloudstream"),
    ("tunnelport", "tunnel"),
];

/// One value for each of [`PORTS`].
pub(super) type PerPort<T> = [T; 5];

/// A port as given, with its field's path.
pub(super) type GivenPort = (String, Option<u16>);

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum IptablesMode {
    Internal,
    External,
}

#[derive(Clone)]
pub(super) struct ContainerOverrides {
    pub(super) image: Option<String>,
    pub(super) resources: Option<ResourceRequirements>,
}

/// What the user wrote. `None` leaves the choice to us.
pub(super) struct Spec {
    /// Of the block itself.
    pub(super) path: String,
    pub(super) version: Option<KubeEdgeVersion>,
    registry: Option<String>,
    pub(super) hosts: Vec<String>,
    pub(super) ports: Vec<GivenPort>,
    pub(super) node_ports: Vec<GivenPort>,
    pub(super) host_network: Option<bool>,
    pub(super) node_limit: Option<u16>,
    pub(super) node_selector: BTreeMap<String, String>,
    pub(super) tolerations: Vec<Value>,
    pub(super) cloudcore: ContainerOverrides,
    pub(super) iptables: ContainerOverrides,
    pub(super) iptables_enabled: Option<bool>,
    pub(super) iptables_mode: Option<IptablesMode>,
    pub(super) edgeservice: ContainerOverrides,
    pub(super) edgeservice_enabled: bool,
    pub(super) broker: ContainerOverrides,
    pub(super) broker_enabled: Option<bool>,
}

impl Spec {
    /// `None` unless it is switched on.
    pub(super) fn read(spec: &Value) -> FieldResult<Option<Self>> {
        let root = SpecField::spec(spec);
        let runtime = root.at("edgeruntime")?;
        let block = if runtime.is_set() { &runtime } else { &root }.at("kubeedge")?;
        let is_on = |block: &SpecField<'_>| block.at("enabled")?.switch().map(|on| on == Some(true));
        if (runtime.is_set() && !is_on(&runtime)?) || !is_on(&block)? {
            return Ok(None);
        }
        let (core, edgeservice, broker) = (block.at("cloudCore")?, block.at("edgeService")?, block.at("mosquitto")?);
        let (hub, iptables) = (core.at("cloudHub")?, block.either("iptables-manager", "iptablesManager")?);
        // The shipped file has the first spelling, so a user who adds the second means it.
        let added = block.at("iptablesManager")?;
        let of_iptables = |name: &str, other: &str| {
            let field = added.either(name, other)?;
            if field.is_set() { Ok(field) } else { iptables.either(name, other) }
        };
        let mode = |text: &str| match text.to_ascii_lowercase().as_str() {
            "internal" => Some(IptablesMode::Internal),
            "external" => Some(IptablesMode::External),
            _ => None,
        };
        Ok(Some(Self {
            version: block.at("version")?.parse("a release such as v1.23.1", KubeEdgeVersion::parse_release)?,
            registry: registry(&root)?,
            hosts: hosts(&hub.at("advertiseAddress")?)?,
            ports: ports(&core, "Port")?,
            node_ports: ports(&core.at("service")?, "NodePort")?,
            host_network: core.at("hostNetWork")?.switch()?,
            node_limit: hub.at("nodeLimit")?.number(1..=u16::MAX)?,
            node_selector: node_selector(&core.at("nodeSelector")?)?,
            tolerations: core.at("tolerations")?.items().iter().map(toleration).collect::<FieldResult<_>>()?,
            cloudcore: container(&core.at("image")?, &core.at("resources")?)?,
            iptables: container(&of_iptables("image", "image")?, &of_iptables("resources", "resources")?)?,
            iptables_enabled: of_iptables("enabled", "enable")?.switch()?,
            iptables_mode: of_iptables("mode", "mode")?.parse("internal or external", mode)?,
            edgeservice: container(&edgeservice.at("image")?, &edgeservice.at("resources")?)?,
            edgeservice_enabled: edgeservice.either("enabled", "enable")?.switch()?.unwrap_or(true),
            broker: container(&broker.at("image")?, &broker.at("resources")?)?,
            broker_enabled: broker.either("enabled", "enable")?.switch()?,
            path: block.path,
        }))
    }

    /// Where the cluster's own registry has a public image, if there is such a registry.
    pub(super) fn mirrored(&self, image: &str) -> Option<String> {
        Some(match self.registry.as_deref()? {
            CHINA_REGISTRY => format!("{CHINA_REGISTRY}/kubesphereio/{}", image.rsplit('/').next()?),
            registry => format!("{registry}/{image}"),
        })
    }
}

fn reference(text: &str) -> Option<String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c)) && !text.contains("//");
    is_plain.then(|| text.trim_end_matches('/').to_owned())
}

fn registry(root: &SpecField<'_>) -> FieldResult<Option<String>> {
    let in_china = root.at("zone")?.text()?.is_some_and(|zone| zone.eq_ignore_ascii_case("cn"));
    let given = root.at("local_registry")?.parse("a registry's host and path, without a scheme", reference)?;
    Ok(if in_china { Some(CHINA_REGISTRY.to_owned()) } else { given })
}

fn hosts(field: &SpecField<'_>) -> FieldResult<Vec<String>> {
    let mut hosts = Vec::new();
    for item in field.items() {
        let text = item.text()?.unwrap_or_default();
        for word in text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty()) {
            let cure = "give an IP address or host name that edge nodes can reach: not loopback, and without a port";
            let host = address::host(word).ok_or_else(|| item.error(format!("\"{word:.80}\" will not do; {cure}")))?;
            if !hosts.contains(&host) {
                hosts.push(host);
            }
            if hosts.len() > MAX_ADDRESSES {
                return Err(field.error(format!("may hold at most {MAX_ADDRESSES} addresses")));
            }
        }
    }
    Ok(hosts)
}

fn ports(block: &SpecField<'_>, suffix: &str) -> FieldResult<Vec<GivenPort>> {
    let read = |(_, stem): &(&str, &str)| {
        let field = block.at(&format!("{stem}{suffix}"))?;
        field.number(1..=u16::MAX).map(|port| (field.path, port))
    };
    PORTS.iter().map(read).collect()
}

fn node_selector(field: &SpecField<'_>) -> FieldResult<BTreeMap<String, String>> {
    let read = |(key, entry): (&str, SpecField<'_>)| {
        let value = entry.text()?.unwrap_or_default();
        names::check_key(key).and_then(|()| names::check_label_value(&value)).map_err(|cure| entry.error(cure))?;
        Ok((key.to_owned(), value))
    };
    field.entries()?.into_iter().map(read).collect()
}

/// In the form that the server stores: without blank or unknown fields.
fn toleration(field: &SpecField<'_>) -> FieldResult<Value> {
    let text = |name| field.at(name)?.text();
    Ok(json!(Toleration {
        key: text("key")?,
        operator: text("operator")?,
        value: text("value")?,
        effect: text("effect")?,
        toleration_seconds: field.at("tolerationSeconds")?.parse("a number", |text| text.parse().ok())?,
    }))
}

fn container(image: &SpecField<'_>, resources: &SpecField<'_>) -> FieldResult<ContainerOverrides> {
    let (requests, limits) = (quantities(&resources.at("requests")?)?, quantities(&resources.at("limits")?)?);
    Ok(ContainerOverrides {
        image: image.parse("an image such as example.com/cloudcore:v1.23.1", reference)?,
        resources: resources.is_set().then_some(ResourceRequirements { requests, limits, claims: None }),
    })
}

/// `None` if the block names no amount.
fn quantities(block: &SpecField<'_>) -> FieldResult<Option<BTreeMap<String, Quantity>>> {
    let mut amounts = BTreeMap::new();
    for (name, field) in block.entries()? {
        let parse = |text: &str| quantity::is_valid(text).then(|| Quantity(text.into()));
        amounts.extend(field.parse("a quantity such as 500m or 1Gi", parse)?.map(|amount| (name.to_owned(), amount)));
    }
    Ok((!amounts.is_empty()).then_some(amounts))
}
