//! Fills in what the spec leaves open: from the install that we adopted, from earlier choices, or by default.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{Reason, field::FieldError, json};
use yurt_runtime::View;

use super::{
    CLOUDCORE, address,
    objects::{BROKER, LiveComponent, LiveObjects},
    record::{InstallRecord, SERVICE},
    spec::{ContainerOverrides, GivenPort, IptablesMode, PORTS, PerPort, Spec},
    version::KubeEdgeVersion,
    workloads,
};
use crate::{
    input::FieldResult,
    overlay::named,
    reasons::{INVALID_SPEC, NO_ADDRESS},
};

/// An install with nothing left open.
pub(super) struct ResolvedInstall {
    pub(super) spec: Spec,
    pub(super) record: InstallRecord,
    pub(super) version: KubeEdgeVersion,
    /// The version of an adopted CloudCore's own image, or else the same.
    pub(super) own_version: KubeEdgeVersion,
    pub(super) hosts: Vec<String>,
    pub(super) host_network: bool,
    pub(super) node_limit: u16,
    pub(super) ports: PerPort<u16>,
    pub(super) node_ports: PerPort<u16>,
    pub(super) iptables_enabled: bool,
    pub(super) iptables_mode: IptablesMode,
    pub(super) runs_broker: bool,
}

/// Why nothing is changed.
pub(super) struct SpecRefusal {
    pub(super) reason: Reason,
    pub(super) error: FieldError,
}

impl From<FieldError> for SpecRefusal {
    fn from(error: FieldError) -> Self {
        Self { reason: INVALID_SPEC, error }
    }
}

impl ResolvedInstall {
    pub(super) fn runs_iptables(&self, mode: IptablesMode) -> bool {
        self.iptables_enabled && self.iptables_mode == mode
    }

    /// The own settings of a workload that we adopted.
    pub(super) fn own(&self, component: &LiveComponent<'_>) -> Option<&Value> {
        self.record.own.get(component.name)
    }

    /// The port of this name, if an adopted CloudCore listened on another.
    pub(super) fn moved_port(&self, name: &str) -> Option<u16> {
        let index = PORTS.iter().position(|(known, _)| *known == name)?;
        (self.record.found.as_ref()?.ports[index] != self.ports[index]).then_some(self.ports[index])
    }

    /// CloudCore's node affinity, or none for the usual one. On the host's network it answers only on the node whose
    /// address was picked.
    pub(super) fn node_terms(&self) -> Vec<Value> {
        match self.record.node.as_deref().filter(|_| self.host_network) {
            Some(node) => vec![workloads::only_node(node)],
            None => self.record.adopted.node_terms.clone(),
        }
    }

    pub(super) fn image(&self, component: &LiveComponent<'_>, given: &ContainerOverrides, public: &str) -> String {
        let adopted = self.record.adopted.images.get(component.name);
        let adopted = adopted.filter(|image| KubeEdgeVersion::of_image(image) == Some(self.version));
        let chosen = given.image.clone().or_else(|| self.spec.mirrored(public)).or_else(|| adopted.cloned());
        chosen.unwrap_or_else(|| public.to_owned())
    }
}

pub(super) fn resolve(view: &View<'_>, mut spec: Spec, live: &LiveObjects<'_>) -> Result<ResolvedInstall, SpecRefusal> {
    let mut record = InstallRecord::read(live);
    let own = |name: &str| record.own.get(name).cloned().unwrap_or_default();
    let (own_pod, own_service) = (own(CLOUDCORE), own(SERVICE));
    // Moving an adopted CloudCore to another node could take its address away.
    if spec.node_selector.is_empty() {
        spec.node_selector.clone_from(&record.adopted.node_selector);
    }
    if spec.tolerations.is_empty() {
        spec.tolerations.clone_from(&record.adopted.tolerations);
    }
    let running = KubeEdgeVersion::of_image(json::text(&live.cloudcore.container()["image"]));
    let version = version(view, &spec, running.or(KubeEdgeVersion::parse(&record.version)), &live.cloudcore)?;
    if record.version.is_empty() && !live.cloudcore.workload.exists() {
        record.broker = version.needs_broker();
    }
    record.version = running.unwrap_or(version).to_string();
    let first_version = record.found.as_mut().map(|found| found.version.get_or_insert(record.version.clone()));
    let own_version = KubeEdgeVersion::of_image(json::text(&own_pod["image"]))
        .or_else(|| KubeEdgeVersion::parse(first_version?))
        .unwrap_or(version);
    let found = record.found.as_ref();
    let ports = distinct(&spec.ports, &found.map_or(record.adopted.ports, |found| found.ports.map(Some)), 10000)?;
    let own_node_ports =
        PORTS.map(|(name, _)| u16::deserialize(&named(json::items(&own_service["ports"]), name)["nodePort"]).ok());
    let node_ports =
        distinct(&spec.node_ports, if found.is_some() { &own_node_ports } else { &record.adopted.node_ports }, 30000)?;
    let node_limit = spec.node_limit.or(found.map(|found| found.node_limit)).or(record.adopted.node_limit);
    // CloudCore v1.8 writes the rules itself whatever it is told.
    let usual_mode = if version.has_iptables_modes() { IptablesMode::External } else { IptablesMode::Internal };
    let (iptables_enabled, iptables_mode) = found.map_or((true, usual_mode), |found| found.iptables);
    let runs_broker = runs_broker(&spec, &record, version)?;

    if !spec.hosts.is_empty() {
        (record.addresses, record.node) = (Vec::new(), None);
    } else if record.addresses.is_empty() {
        let own_selector = BTreeMap::deserialize(&own_pod["nodeSelector"]).unwrap_or_default();
        let selector = if spec.node_selector.is_empty() { &own_selector } else { &spec.node_selector };
        let found = address::discover(view, |node| {
            selector.iter().all(|(key, value)| node.meta.labels.get(key) == Some(value.as_str()))
        });
        let (node, address) = found.ok_or_else(|| {
            let cure =
                "is empty, and no ready node that may run CloudCore has an address; give one, or add such a node";
            let error = FieldError::new(format!("{}.cloudCore.cloudHub.advertiseAddress", spec.path), cure);
            SpecRefusal { reason: NO_ADDRESS, error }
        })?;
        (record.addresses, record.node) = (vec![address], Some(node));
    }
    Ok(ResolvedInstall {
        version,
        own_version,
        hosts: if spec.hosts.is_empty() { record.addresses.clone() } else { spec.hosts.clone() },
        host_network: spec.host_network.unwrap_or(record.adopted.host_network || own_pod["hostNetwork"] == true),
        node_limit: node_limit.unwrap_or(1000),
        ports,
        node_ports,
        iptables_enabled: spec.iptables_enabled.unwrap_or(iptables_enabled),
        iptables_mode: spec.iptables_mode.unwrap_or(iptables_mode),
        runs_broker,
        spec,
        record,
    })
}

fn runs_broker(spec: &Spec, record: &InstallRecord, version: KubeEdgeVersion) -> FieldResult<bool> {
    let is_adopted = record.own.contains_key(BROKER);
    if spec.broker_enabled == Some(true) && !version.needs_broker() && !is_adopted {
        let problem = format!("needs v1.16 or later; with {version}, keadm starts a broker on each node");
        return Err(FieldError::new(format!("{}.mosquitto.enabled", spec.path), problem));
    }
    Ok(spec.broker_enabled.unwrap_or(is_adopted || (record.broker && version.needs_broker())))
}

fn version(
    view: &View<'_>,
    spec: &Spec,
    present: Option<KubeEdgeVersion>,
    cloudcore: &LiveComponent<'_>,
) -> FieldResult<KubeEdgeVersion> {
    let refuse = |problem: &str| {
        let (oldest, newest) = (KubeEdgeVersion::OLDEST.minor, KubeEdgeVersion::NEWEST.minor);
        let cure = format!("give a release of v1.{oldest} to v1.{newest}, such as {}", KubeEdgeVersion::NEWEST);
        FieldError::new(format!("{}.version", spec.path), format!("{problem}; {cure}"))
    };
    match (spec.version, spec.cloudcore.image.as_deref().and_then(KubeEdgeVersion::of_image).or(present)) {
        (Some(asked), found) if asked.is_supported() || found == Some(asked) => Ok(asked),
        (Some(asked), _) => Err(refuse(&format!("{asked} is not supported"))),
        (None, Some(found)) => Ok(found),
        (None, None) if cloudcore.workload.exists() => Err(refuse("the running image does not tell its version")),
        (None, None) => Ok(KubeEdgeVersion::for_kubernetes(view.server_minor_version())),
    }
}

fn distinct(given: &[GivenPort], adopted: &PerPort<Option<u16>>, first: u16) -> FieldResult<PerPort<u16>> {
    let mut ports = [0, 1, 2, 3, 4].map(|offset| first + offset);
    for (index, ((path, port), adopted)) in given.iter().zip(adopted).enumerate() {
        ports[index] = port.or(*adopted).unwrap_or(ports[index]);
        if let Some(twin) = ports[..index].iter().position(|other| *other == ports[index]) {
            return Err(FieldError::new(path, format!("{} is also the port of {}", ports[index], given[twin].0)));
        }
    }
    Ok(ports)
}
