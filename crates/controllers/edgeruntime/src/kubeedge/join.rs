//! The command that joins an edge node, from what the cluster really runs.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use yurt_api::{
    Key, Kind, json,
    kind::{CONFIG_MAP, DAEMON_SET, DEPLOYMENT, SECRET, SERVICE},
    names,
};
use yurt_runtime::client::ApiClient;

use super::{
    CLOUDCORE, NAMESPACE, address, certificates, config, objects::BROKER, own_settings, version::KubeEdgeVersion,
};

const EDGECORE_FILE: &str = "/etc/kubeedge/config/edgecore.yaml";

/// How to join a node. It has no `Debug`, because it holds the token.
pub struct JoinCommand {
    /// One line for a shell.
    pub command: String,
    /// What will not work on the node, and the cure.
    pub advice: Vec<String>,
}

/// The objects that say how to join.
pub(crate) struct JoinSources<'a> {
    pub(crate) deployment: &'a Value,
    pub(crate) service: &'a Value,
    pub(crate) config: &'a Value,
    pub(crate) token: &'a Value,
    pub(crate) has_broker: bool,
}

impl JoinCommand {
    pub async fn fetch(api: &ApiClient, node_name: Option<&str>) -> Result<Self> {
        ensure!(node_name.is_none_or(names::is_dns_subdomain), "a node's name has only a-z, 0-9, dashes and dots");
        let get = async |kind: &'static Kind, name: &str, cure: &str| -> Result<Value> {
            let key = Key::new(NAMESPACE, name);
            let found = api.get(kind, &key).await.with_context(|| format!("cannot read {kind} {key}"))?;
            found.with_context(|| format!("there is no {kind} {key}; {cure}"))
        };
        let switch_on = "switch on spec.edgeruntime in the ClusterConfiguration, and see its status.edgeruntime";
        let sources = JoinSources {
            deployment: &get(DEPLOYMENT, CLOUDCORE, switch_on).await?,
            service: &get(SERVICE, CLOUDCORE, switch_on).await?,
            config: &get(CONFIG_MAP, CLOUDCORE, switch_on).await?,
            token: &get(SECRET, "tokensecret", "CloudCore makes it once it has started").await?,
            // It decides only on advice, so a user who may not read it still gets the command.
            has_broker: !matches!(api.get(DAEMON_SET, &Key::new(NAMESPACE, BROKER)).await, Ok(None)),
        };
        Self::of(&sources, node_name)
    }

    pub(crate) fn of(sources: &JoinSources<'_>, node_name: Option<&str>) -> Result<Self> {
        let token = certificates::decoded(sources.token, "tokendata");
        let token = token.trim();
        let is_token = !token.is_empty() && token.chars().all(|c| c.is_ascii_alphanumeric() || "._-=".contains(c));
        ensure!(is_token, "Secret {NAMESPACE}/tokensecret holds no token; restart CloudCore to get one");

        let (file, pod) = (config::parse(sources.config), &sources.deployment["spec"]["template"]["spec"]);
        let image = &pod["containers"][own_settings::container_index(sources.deployment, CLOUDCORE)]["image"];
        let version = KubeEdgeVersion::of_image(json::text(image));
        let host = config::hosts(&file).into_iter().next().context("CloudCore advertises no address")?;
        let [websocket, quic, https, _, tunnel] =
            address::dialled_ports(config::ports(&file), pod["hostNetwork"] == true, sources.service);
        let exposed = |port: Option<u64>, name: &str| {
            port.with_context(|| format!("Service {NAMESPACE}/{CLOUDCORE} does not expose port {name}"))
        };
        let at = |port: u64| if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        // A shell reads brackets as a pattern.
        let quoted = |text: String| if host.contains(':') { format!("'{text}'") } else { text };

        let hub = &file["modules"]["cloudHub"];
        let only_quic = hub["websocket"]["enable"] == false && hub["quic"]["enable"] == true;
        let hub_port = if only_quic { exposed(quic, "cloudhub-quic") } else { exposed(websocket, "cloudhub") };
        let mut words = vec![
            format!("keadm join --cloudcore-ipport={}", quoted(at(hub_port?))),
            format!("--certport={}", exposed(https, "cloudhub-https")?),
            format!("--token={token}"),
        ];
        words.extend(version.map(|version| {
            // An older keadm adds the `v` itself.
            let text = version.to_string();
            format!("--kubeedge-version={}", if version.minor < 11 { text.trim_start_matches('v') } else { &text })
        }));
        words.extend(node_name.map(|name| format!("--edgenode-name={name}")));
        if only_quic {
            ensure!(
                version.is_none_or(|version| version.minor >= 16),
                "keadm joins over QUIC only from v1.16; switch on modules.cloudHub.websocket in ConfigMap {NAMESPACE}/{CLOUDCORE}"
            );
            words.push("--hub-protocol=quic".to_owned());
        }

        let mut advice = Vec::new();
        if file["modules"]["cloudStream"]["enable"] == true {
            // keadm leaves the stream off, and writes port 10004 for it whatever is exposed.
            let server = at(exposed(tunnel, "tunnelport")?);
            words.push(if version.is_some_and(|version| version.minor >= 18) {
                format!(
                    "--set={}",
                    quoted(format!("modules.edgeStream.enable=true,modules.edgeStream.server={server}"))
                )
            } else {
                stream_edit(&server)
            });
        } else {
            advice.push(format!(
                "kubectl logs and exec will not work: modules.cloudStream is off in ConfigMap {NAMESPACE}/{CLOUDCORE}."
            ));
        }
        if !sources.has_broker && version.is_some_and(KubeEdgeVersion::needs_broker) {
            advice.push(
                "EdgeCore expects an MQTT broker at 127.0.0.1:1883. Run one on the node, or set \
                 spec.edgeruntime.kubeedge.mosquitto.enabled in the ClusterConfiguration."
                    .to_owned(),
            );
        }
        Ok(Self { command: words.join(" "), advice })
    }
}

/// Switches the stream on after a keadm that has no `--set`.
fn stream_edit(server: &str) -> String {
    let edits = format!(r#"s/^    enable: .*/    enable: true/;s/^    server: .*/    server: "{server}"/"#);
    format!("&& sed -i '/^  edgeStream:/,/^  [a-z]/{{{edits}}}' {EDGECORE_FILE} && systemctl restart edgecore")
}
