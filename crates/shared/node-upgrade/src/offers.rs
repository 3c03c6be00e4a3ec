//! Where a node stands under OTA, which upgrades its pod only when its site asks.

use yurt_api::rolloutpolicy::{SiteState, SiteStatus};
use yurt_kubernetes::cached::{
    node::{Node, pool_of},
    pod::Pod,
};
use yurt_runtime::View;

/// A reason and its message.
pub const AWAITING_REQUESTS: (&str, &str) =
    ("AwaitingRequests", "each outdated pod is upgraded when its site asks yurthub");

/// `None` if the pod has no node.
pub fn offered_site(pod: &Pod, is_outdated: bool, view: &View<'_>) -> Option<SiteStatus> {
    let node = view.get::<Node>(pod.node()?)?;
    let (state, (reason, message)) = match (node.is_ready(), is_outdated) {
        (false, true) => (SiteState::Offline, ("Offline", "it is offline")),
        (true, true) => (SiteState::Waiting, AWAITING_REQUESTS),
        (true, false) if !pod.is_ready() => (SiteState::Unready, ("Unavailable", "its pod is not ready")),
        (_, false) => (SiteState::Updated, ("", "")),
    };
    let (pool, node) = (pool_of(&node.meta).unwrap_or_default().into(), Some(node.meta.name().into()));
    Some(SiteStatus { pool, node, state, reason, message: message.into(), ..SiteStatus::default() })
}
