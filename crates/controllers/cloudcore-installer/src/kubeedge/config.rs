//! `cloudcore.yaml`. CloudCore writes its whole configuration back at start, so only our own keys are compared.

use anyhow::Result;
use serde_json::{Value, json};
use yurt_api::json;

use super::{address, settle::Install, spec::Mode};
use crate::converge::overlaid;

const FILE: &str = "cloudcore.yaml";

/// The file in a ConfigMap; null if it is missing or broken.
pub(super) fn parse(config_map: &Value) -> Value {
    serde_saphyr::from_str(json::text(&config_map["data"][FILE])).unwrap_or_default()
}

pub(super) fn hosts(file: &Value) -> Vec<String> {
    let lists = ["advertiseAddress", "dnsNames"].map(|list| json::items(&file["modules"]["cloudHub"][list]));
    lists.into_iter().flatten().filter_map(|entry| address::host(json::text(entry))).collect()
}

/// The keys that we keep.
pub(super) fn settings(install: &Install) -> Value {
    let (ips, mut names): (Vec<&str>, Vec<&str>) =
        install.hosts.iter().map(String::as_str).partition(|host| address::is_ip(host));
    if names.is_empty() {
        names.push("");
    }
    let [websocket, quic, https, stream, tunnel] = install.ports;
    let listener = |on: bool, port: u16| json!({"enable": on, "address": "0.0.0.0", "port": port});
    let mode = if install.iptables_mode == Mode::Internal { "internal" } else { "external" };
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
            "iptablesManager": {"enable": install.spec.iptables_enabled, "mode": mode},
        },
    })
}

/// Features that the ClusterConfiguration has no field for. They start off, and stay as a user sets them.
fn options(install: &Install) -> Value {
    let off = json!({"enable": false});
    let quic = json!({"enable": false, "maxIncomingStreams": 10000});
    let options = json!({"modules": {"cloudHub": {"quic": quic}, "dynamicController": off, "router": off}});
    let newest = json!({"featureGates": {"requireAuthorization": false}, "modules": {"taskManager": off}});
    if install.version.minor >= 23 { overlaid(&options, &newest) } else { options }
}

/// The ConfigMap's `data`.
pub(super) fn data(install: &Install, config_map: &Value) -> Result<Value> {
    let (mut current, settings) = (parse(config_map), settings(install));
    let base = if current.is_object() { overlaid(&options(install), &current) } else { options(install) };
    // CloudCore leaves out an empty list.
    json::object_at(&mut current, &["modules", "cloudHub"]).entry("advertiseAddress").or_insert(json!([]));
    if overlaid(&current, &settings) == current {
        return Ok(json!({}));
    }
    Ok(json!({FILE: serde_saphyr::to_string(&overlaid(&base, &settings))?}))
}
