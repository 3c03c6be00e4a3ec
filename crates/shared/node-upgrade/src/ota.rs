//! Where a node stands under OTA, which upgrades its pod only when its site asks.

use yurt_api::{
    Reason,
    rolloutpolicy::{SiteState, SiteStatus},
};
use yurt_kubernetes::cached::{
    node::{Node, pool_of},
    pod::Pod,
};
use yurt_rollout::reasons::{OFFLINE, UNAVAILABLE};
use yurt_runtime::View;

use crate::reasons;

/// A reason and its message.
pub const AWAITING_REQUESTS: (Reason, &str) =
    (reasons::AWAITING_REQUESTS, "each outdated pod is upgraded when its site asks yurthub");

/// `None` if the pod has no node.
pub fn ota_site_status(pod: &Pod, is_outdated: bool, view: &View<'_>) -> Option<SiteStatus> {
    let node = view.get::<Node>(pod.node()?)?;
    let (state, cause) = match (node.is_ready(), is_outdated) {
        (false, true) => (SiteState::Offline, Some((OFFLINE, "it is offline"))),
        (true, true) => (SiteState::Waiting, Some(AWAITING_REQUESTS)),
        (true, false) if !pod.is_ready() => (SiteState::Unready, Some((UNAVAILABLE, "its pod is not ready"))),
        (_, false) => (SiteState::Updated, None),
    };
    let (reason, message) = cause.unzip();
    let (pool, node) = (pool_of(&node.meta).unwrap_or_default().into(), Some(node.meta.name().into()));
    Some(SiteStatus { pool, node, state, reason, message: message.unwrap_or_default().into(), ..SiteStatus::default() })
}
