//! What a dock is told, and what it finds out about where it runs.

use std::time::Duration;

use anyhow::{Context, Result};
use yurt_api::{
    Key, json, keys,
    kind::{NODE, POD},
    names,
};
use yurt_runtime::{client::ApiClient, flags};

use crate::edgex::{EdgexApi, ServiceAddress};

const SHORTEST_PERIOD: Duration = Duration::from_millis(100);
const LONGEST_PERIOD: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, clap::Args)]
#[group(id = "dock")]
pub struct Flags {
    /// The release of EdgeX: ireland, jakarta, kamakura, levski, minnesota, napa or odessa
    #[arg(long = "version", value_name = "RELEASE", value_parser = EdgexApi::of_release)]
    pub(crate) api: EdgexApi,

    /// The namespace of the mirrored objects
    #[arg(long, short, value_name = "NAME", default_value = "default", value_parser = namespace)]
    pub namespace: String,

    /// This site's pool; by default, that of the node that this pod runs on
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true, value_parser = pool)]
    pub nodepool: String,

    /// Where EdgeX's core-metadata listens
    #[arg(long, value_name = "HOST:PORT", default_value = "edgex-core-metadata:59881", value_parser = ServiceAddress::parse)]
    pub(crate) core_metadata_address: ServiceAddress,

    /// Where EdgeX's core-command listens
    #[arg(long, value_name = "HOST:PORT", default_value = "edgex-core-command:59882", value_parser = ServiceAddress::parse)]
    pub(crate) core_command_address: ServiceAddress,

    /// The time between two looks at EdgeX, in seconds or like 500ms
    #[arg(long, value_name = "DURATION", default_value = "5", value_parser = period)]
    pub(crate) edge_sync_period: Duration,

    /// The least time between two writes of one device's changing readings; 0 writes each change
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = interval)]
    pub(crate) readings_interval: Duration,

    /// How many devices are worked on at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub(crate) concurrent_device_workers: u16,
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    names::is_dns_label(text).then(|| text.to_owned()).ok_or("use lower-case letters, digits and '-'")
}

fn pool(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let is_usable = text.is_empty() || names::is_dns_subdomain(text);
    is_usable.then(|| text.to_owned()).ok_or("use lower-case letters, digits, '-' and '.'")
}

fn interval(text: &str) -> Result<Duration, String> {
    let interval = text.trim().parse().map(Duration::from_secs).or_else(|_| flags::duration(text))?;
    if interval <= LONGEST_PERIOD { Ok(interval) } else { Err("the most is 24h".into()) }
}

fn period(text: &str) -> Result<Duration, String> {
    interval(text)
        .and_then(|period| if period < SHORTEST_PERIOD { Err("the least is 100ms".into()) } else { Ok(period) })
}

/// The pool of the node that `pod` runs on.
pub async fn own_pool(api: &ApiClient, pod: &Key) -> Result<String> {
    let found = api.get(POD, pod).await?.with_context(|| format!("there is no pod {pod}"))?;
    let name = json::text(&found["spec"]["nodeName"]);
    let node = api.get(NODE, &Key::cluster(name)).await?.with_context(|| format!("the pod {pod} is on no node"))?;
    let pool = node["metadata"]["labels"][keys::NODE_POOL].as_str().filter(|pool| !pool.is_empty());
    Ok(pool.with_context(|| format!("the node {name} has no label {}", keys::NODE_POOL))?.to_owned())
}
