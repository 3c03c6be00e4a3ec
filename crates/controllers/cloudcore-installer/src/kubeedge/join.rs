//! The command that joins an edge node, from what the cluster really runs.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use yurt_api::{
    Key, Kind, json,
    kind::{CONFIG_MAP, DEPLOYMENT, SECRET, SERVICE},
    names,
};
use yurt_runtime::client::ApiClient;

use super::{CLOUDCORE, NAMESPACE, certificates, config, version::Version};
use crate::converge::named;

/// keadm writes this port for the tunnel, whatever is exposed.
const KEADM_TUNNEL_PORT: u64 = 10004;

/// How to join a node. It has no `Debug`, because it holds the token.
pub struct Join {
    /// One line for a shell.
    pub command: String,
    /// What is left to do on the node afterwards.
    pub advice: Option<String>,
}

impl Join {
    pub async fn fetch(api: &ApiClient, node_name: Option<&str>) -> Result<Self> {
        ensure!(node_name.is_none_or(names::is_dns_subdomain), "a node's name has only a-z, 0-9, dashes and dots");
        let get = async |kind: &'static Kind, name: &str, cure: &str| -> Result<Value> {
            let key = Key::new(NAMESPACE, name);
            let found = api.get(kind, &key).await.with_context(|| format!("cannot read {kind} {key}"))?;
            found.with_context(|| format!("there is no {kind} {key}; {cure}"))
        };
        let switch_on = "switch on spec.edgeruntime in the ClusterConfiguration, and see its status.edgeruntime";
        let deployment = get(DEPLOYMENT, CLOUDCORE, switch_on).await?;
        let service = get(SERVICE, CLOUDCORE, switch_on).await?;
        let hosts = config::hosts(&config::parse(&get(CONFIG_MAP, CLOUDCORE, switch_on).await?));
        let secret = get(SECRET, "tokensecret", "CloudCore makes it once it has started").await?;

        let token = certificates::decoded(&secret, "tokendata");
        let token = token.trim();
        let is_token = !token.is_empty() && token.chars().all(|c| c.is_ascii_alphanumeric() || "._-=".contains(c));
        ensure!(is_token, "Secret {NAMESPACE}/tokensecret holds no token; restart CloudCore to get one");

        let pod = &deployment["spec"]["template"]["spec"];
        let host = hosts.first().context("CloudCore advertises no address")?;
        let field = if pod["hostNetwork"] == true { "targetPort" } else { "nodePort" };
        let port = |name: &str| {
            let port = named(json::items(&service["spec"]["ports"]), name)[field].as_u64();
            port.with_context(|| format!("Service {NAMESPACE}/{CLOUDCORE} does not expose port {name}"))
        };
        // Quoted, because a shell reads brackets as a pattern.
        let at = |port| if host.contains(':') { format!("'[{host}]:{port}'") } else { format!("{host}:{port}") };
        let mut words = vec![
            format!("keadm join --cloudcore-ipport={}", at(port("cloudhub")?)),
            format!("--certport={}", port("cloudhub-https")?),
            format!("--token={token}"),
        ];
        let version = Version::of_image(json::text(&named(json::items(&pod["containers"]), CLOUDCORE)["image"]));
        words.extend(version.map(|version| {
            // An older keadm adds the `v` itself.
            let text = version.to_string();
            format!("--kubeedge-version={}", if version.minor < 11 { text.trim_start_matches('v') } else { &text })
        }));
        words.extend(node_name.map(|name| format!("--edgenode-name={name}")));
        let advice = port("tunnelport").ok().filter(|port| *port != KEADM_TUNNEL_PORT).map(|port| {
            format!(
                "For kubectl logs and exec, set modules.edgeStream.server to {} in the node's edgecore.yaml.",
                at(port)
            )
        });
        Ok(Self { command: words.join(" "), advice })
    }
}
