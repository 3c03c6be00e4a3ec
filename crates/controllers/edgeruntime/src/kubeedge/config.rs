//! `cloudcore.yaml`. CloudCore writes its whole configuration back at start, so only our own keys are compared.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::json;

use super::{
    address,
    resolve::ResolvedInstall,
    spec::{IptablesMode, PerPort},
};
use crate::overlay::overlaid;

const FILE: &str = "cloudcore.yaml";

/// The file in a ConfigMap; null if it is missing or broken.
pub(super) fn parse(config_map: &Value) -> Value {
    serde_saphyr::from_str(json::text(&config_map["data"][FILE])).unwrap_or_default()
}

pub(super) fn hosts(file: &Value) -> Vec<String> {
    let lists = ["advertiseAddress", "dnsNames"].map(|list| json::items(&file["modules"]["cloudHub"][list]));
    lists.into_iter().flatten().filter_map(|entry| address::host(json::text(entry))).collect()
}

pub(super) fn requires_authorization(file: &Value) -> bool {
    file["featureGates"]["requireAuthorization"] == true
}

/// Where the file has each port, below `modules`.
const PORT_KEYS: PerPort<&[&str]> = [
    &["cloudHub", "websocket", "port"],
    &["cloudHub", "quic", "port"],
    &["cloudHub", "https", "port"],
    &["cloudStream", "streamPort"],
    &["cloudStream", "tunnelPort"],
];

/// The ports that CloudCore listens on.
pub(super) fn ports(file: &Value) -> PerPort<u16> {
    let given = |index: usize| u16::deserialize(file["modules"].pointer(&json::pointer(PORT_KEYS[index]))?).ok();
    [0, 1, 2, 3, 4].map(|offset| given(offset.into()).unwrap_or(10000 + offset))
}

/// All that the ClusterConfiguration can say about the file.
#[derive(Serialize)]
pub(super) struct ControlledConfig {
    /// IP addresses come first.
    hosts: Vec<String>,
    pub(super) node_limit: u16,
    pub(super) ports: PerPort<u16>,
    /// Whether the rules are written, and by whom.
    pub(super) iptables: (bool, IptablesMode),
}

impl ControlledConfig {
    pub(super) fn wanted(install: &ResolvedInstall) -> Self {
        let mut hosts = install.hosts.clone();
        hosts.sort_by_key(|host| !address::is_ip(host));
        let iptables = (install.iptables_enabled, install.iptables_mode);
        Self { hosts, node_limit: install.node_limit, ports: install.ports, iptables }
    }

    /// `mode` stands in where the file names none.
    pub(super) fn read(file: &Value, mode: IptablesMode) -> Self {
        let (modules, mut hosts) = (&file["modules"], hosts(file));
        hosts.sort_by_key(|host| !address::is_ip(host));
        let iptables = &modules["iptablesManager"];
        Self {
            hosts,
            node_limit: u16::deserialize(&modules["cloudHub"]["nodeLimit"]).unwrap_or(1000),
            ports: ports(file),
            iptables: (iptables["enable"] != false, IptablesMode::deserialize(&iptables["mode"]).unwrap_or(mode)),
        }
    }

    /// The keys that turn a file with the `present` values into one with these.
    fn changes(&self, present: &Self) -> Value {
        let mut modules = json!({});
        if self.hosts != present.hosts {
            let (ips, names): (Vec<_>, Vec<_>) = self.hosts.iter().partition(|host| address::is_ip(host));
            modules["cloudHub"] = json!({"advertiseAddress": ips, "dnsNames": names});
        }
        if self.node_limit != present.node_limit {
            modules["cloudHub"]["nodeLimit"] = self.node_limit.into();
        }
        for ((path, port), present) in PORT_KEYS.iter().zip(self.ports).zip(present.ports) {
            if let Some((key, block)) = path.split_last().filter(|_| port != present) {
                json::object_at(&mut modules, block).insert((*key).to_owned(), port.into());
            }
        }
        if self.iptables != present.iptables {
            modules["iptablesManager"] = json!({"enable": self.iptables.0, "mode": self.iptables.1});
        }
        json!({"modules": modules})
    }
}

/// The keys that we keep in a file of our own making.
pub(super) fn settings(install: &ResolvedInstall) -> Value {
    let (ips, mut names): (Vec<&str>, Vec<&str>) =
        install.hosts.iter().map(String::as_str).partition(|host| address::is_ip(host));
    if names.is_empty() {
        names.push("");
    }
    let [websocket, quic, https, stream, tunnel] = install.ports;
    let listener = |on: bool, port: u16| json!({"enable": on, "address": "0.0.0.0", "port": port});
    json!({
        "apiVersion": "cloudcore.config.kubeedge.io/v1alpha2",
        "kind": "CloudCore",
        "kubeAPIConfig": {"kubeConfig": "", "master": ""},
        "modules": {
            "cloudHub": {
                "advertiseAddress": ips,
                "dnsNames": names,
                "nodeLimit": install.node_limit,
                "tlsCAFile": "/etc/kubeedge/ca/rootCA.crt",
                "tlsCertFile": "/etc/kubeedge/certs/edge.crt",
                "tlsPrivateKeyFile": "/etc/kubeedge/certs/edge.key",
                "unixsocket": {"enable": true, "address": "unix:///var/lib/kubeedge/kubeedge.sock"},
                "websocket": listener(true, websocket),
                "quic": {"address": "0.0.0.0", "port": quic},
                "https": listener(true, https),
            },
            "cloudStream": {"enable": true, "streamPort": stream, "tunnelPort": tunnel},
            "iptablesManager": {"enable": install.iptables_enabled, "mode": install.iptables_mode},
        },
    })
}

/// Features that the ClusterConfiguration has no field for. They start off, and stay as a user sets them.
fn options(install: &ResolvedInstall) -> Value {
    let off = json!({"enable": false});
    let quic = json!({"enable": false, "maxIncomingStreams": 10000});
    let options = json!({"modules": {"cloudHub": {"quic": quic}, "dynamicController": off, "router": off}});
    let newest = json!({"featureGates": {"requireAuthorization": false}, "modules": {"taskManager": off}});
    if install.version.minor >= 23 { overlaid(&options, &newest) } else { options }
}

/// The ConfigMap's `data`.
pub(super) fn data(install: &ResolvedInstall, config_map: &Value) -> Result<Value> {
    let (mut current, settings) = (parse(config_map), settings(install));
    if let Some(found) = install.record.found.as_ref().filter(|_| current.is_object()) {
        let unnamed_mode =
            if install.version == install.own_version { found.iptables.1 } else { IptablesMode::Internal };
        let changes = ControlledConfig::wanted(install).changes(&ControlledConfig::read(&current, unnamed_mode));
        if changes["modules"] == json!({}) {
            return Ok(json!({}));
        }
        return Ok(json!({FILE: serde_saphyr::to_string(&overlaid(&current, &changes))?}));
    }
    let base = if current.is_object() { overlaid(&options(install), &current) } else { options(install) };
    // CloudCore leaves out an empty list.
    json::object_at(&mut current, &["modules", "cloudHub"]).entry("advertiseAddress").or_insert(json!([]));
    if overlaid(&current, &settings) == current {
        return Ok(json!({}));
    }
    Ok(json!({FILE: serde_saphyr::to_string(&overlaid(&base, &settings))?}))
}
