//! Settles what the spec leaves open: from the install that we adopted, from earlier choices, or by default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::{field::FieldError, json};
use yurt_runtime::View;

use super::{
    INVALID, address, config,
    objects::{Family, Objects},
    spec::{Container, GivenPort, Mode, PORTS, PerPort, Spec},
    version::Version,
};
use crate::{converge::named, input::Read};

/// On the namespace, which outlives a disabled install.
pub(super) const MEMORY: &str = "fleet.yurtmanager.io/edgeruntime-choices";

/// Choices that must not change by themselves.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Memory {
    version: String,
    /// In use while the spec names no address.
    addresses: Vec<String>,
    /// The node whose address was picked.
    node: Option<String>,
    adopted: Adopted,
}

/// How an install ran before it became ours.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Adopted {
    host_network: bool,
    node_limit: Option<u16>,
    ports: PerPort<Option<u16>>,
    node_ports: PerPort<Option<u16>>,
    images: BTreeMap<String, String>,
    node_selector: BTreeMap<String, String>,
    tolerations: Vec<Value>,
    node_terms: Vec<Value>,
}

/// An install with nothing left open.
pub(super) struct Install {
    pub(super) spec: Spec,
    pub(super) memory: Memory,
    pub(super) version: Version,
    pub(super) hosts: Vec<String>,
    pub(super) host_network: bool,
    pub(super) node_limit: u16,
    pub(super) ports: PerPort<u16>,
    pub(super) node_ports: PerPort<u16>,
    pub(super) iptables_mode: Mode,
}

/// Why nothing is changed.
pub(super) struct Refusal {
    pub(super) reason: &'static str,
    pub(super) error: FieldError,
}

impl From<FieldError> for Refusal {
    fn from(error: FieldError) -> Self {
        Self { reason: INVALID, error }
    }
}

impl Install {
    pub(super) fn runs_iptables(&self, mode: Mode) -> bool {
        self.spec.iptables_enabled && self.iptables_mode == mode
    }

    /// CloudCore's node affinity, or none for the usual one. On the host's network it answers only on the node whose
    /// address was picked.
    pub(super) fn node_terms(&self) -> Vec<Value> {
        match self.memory.node.as_deref().filter(|_| self.host_network) {
            Some(node) => vec![json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]})],
            None => self.memory.adopted.node_terms.clone(),
        }
    }

    pub(super) fn image(&self, family: &Family<'_>, given: &Container, public: &str) -> String {
        let adopted = self.memory.adopted.images.get(family.name);
        let adopted = adopted.filter(|image| Version::of_image(image) == Some(self.version));
        let chosen = given.image.clone().or_else(|| self.spec.mirrored(public)).or_else(|| adopted.cloned());
        chosen.unwrap_or_else(|| public.to_owned())
    }
}

pub(super) fn settle(view: &View<'_>, mut spec: Spec, live: &Objects<'_>) -> Result<Install, Refusal> {
    let recorded = json::text(&live.namespace.object["metadata"]["annotations"][MEMORY]);
    let mut memory: Memory = serde_json::from_str(recorded).unwrap_or_default();
    // Only at first sight: by the time that the Deployment is adopted, the Service and ConfigMap already are.
    if live.cloudcore.workload.exists() && !live.cloudcore.workload.is_ours() && !live.namespace.is_ours() {
        memory = adopt(live);
    }
    // Moving an adopted CloudCore to another node could take its address away.
    if spec.node_selector.is_empty() {
        spec.node_selector.clone_from(&memory.adopted.node_selector);
    }
    if spec.tolerations.is_empty() {
        spec.tolerations.clone_from(&memory.adopted.tolerations);
    }
    let running = Version::of_image(json::text(&live.cloudcore.container()["image"]));
    let version = version(&spec, running.or(Version::parse(&memory.version)), &live.cloudcore)?;
    memory.version = running.unwrap_or(version).to_string();
    let ports = distinct(&spec.ports, &memory.adopted.ports, 10000)?;
    let node_ports = distinct(&spec.node_ports, &memory.adopted.node_ports, 30000)?;

    if !spec.hosts.is_empty() {
        (memory.addresses, memory.node) = (Vec::new(), None);
    } else if memory.addresses.is_empty() {
        let selector = &spec.node_selector;
        let found = address::discover(view, |node| {
            selector.iter().all(|(key, value)| node.meta.labels.get(key) == Some(value.as_str()))
        });
        let (node, address) = found.ok_or_else(|| {
            let cure =
                "is empty, and no ready node that may run CloudCore has an address; give one, or add such a node";
            let error = FieldError::new(format!("{}.cloudCore.cloudHub.advertiseAddress", spec.path), cure);
            Refusal { reason: "NoAddress", error }
        })?;
        (memory.addresses, memory.node) = (vec![address], Some(node));
    }
    // CloudCore v1.8 writes the rules itself whatever it is told.
    let usual_mode = if version.minor <= 8 { Mode::Internal } else { Mode::External };
    Ok(Install {
        version,
        hosts: if spec.hosts.is_empty() { memory.addresses.clone() } else { spec.hosts.clone() },
        host_network: spec.host_network.unwrap_or(memory.adopted.host_network),
        node_limit: spec.node_limit.or(memory.adopted.node_limit).unwrap_or(1000),
        ports,
        node_ports,
        iptables_mode: spec.iptables_mode.unwrap_or(usual_mode),
        spec,
        memory,
    })
}

fn adopt(live: &Objects<'_>) -> Memory {
    let number = |value: &Value| u16::deserialize(value).ok();
    let ports = |of: &Value, field| PORTS.map(|(name, _)| number(&named(json::items(&of["ports"]), name)[field]));
    let image = |family: &Family<'_>| Some((family.name.to_owned(), family.container()["image"].as_str()?.to_owned()));
    let file = config::parse(live.config.object);
    let pod = live.cloudcore.pod();
    let required = &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let adopted = Adopted {
        host_network: pod["hostNetwork"] == true,
        node_limit: number(&file["modules"]["cloudHub"]["nodeLimit"]),
        ports: ports(live.cloudcore.container(), "containerPort"),
        node_ports: ports(&live.service.object["spec"], "nodePort"),
        node_selector: BTreeMap::deserialize(&pod["nodeSelector"]).unwrap_or_default(),
        tolerations: json::items(&pod["tolerations"]).to_vec(),
        node_terms: json::items(&required["nodeSelectorTerms"]).to_vec(),
        images: [&live.cloudcore, &live.iptables].into_iter().filter_map(image).collect(),
    };
    Memory { addresses: config::hosts(&file), adopted, ..Memory::default() }
}

fn version(spec: &Spec, present: Option<Version>, cloudcore: &Family<'_>) -> Read<Version> {
    let refuse = |problem: &str| {
        let supported = Version::SUPPORTED.map(|version| version.to_string()).join(", ");
        FieldError::new(format!("{}.version", spec.path), format!("{problem}; give one of {supported}"))
    };
    match (spec.version, spec.cloudcore.image.as_deref().and_then(Version::of_image).or(present)) {
        (Some(asked), found) if Version::SUPPORTED.contains(&asked) || found == Some(asked) => Ok(asked),
        (Some(asked), _) => Err(refuse(&format!("{asked} is not supported"))),
        (None, Some(found)) => Ok(found),
        (None, None) if cloudcore.workload.exists() => Err(refuse("the running image does not tell its version")),
        (None, None) => Ok(Version::NEWEST),
    }
}

fn distinct(given: &[GivenPort], adopted: &PerPort<Option<u16>>, first: u16) -> Read<PerPort<u16>> {
    let mut ports = [0, 1, 2, 3, 4].map(|offset| first + offset);
    for (index, ((path, port), adopted)) in given.iter().zip(adopted).enumerate() {
        ports[index] = port.or(*adopted).unwrap_or(ports[index]);
        if let Some(twin) = ports[..index].iter().position(|other| *other == ports[index]) {
            return Err(FieldError::new(path, format!("{} is also the port of {}", ports[index], given[twin].0)));
        }
    }
    Ok(ports)
}
