//! Replaces the one pod that each node runs of a DaemonSet or a YurtStaticSet.
//!
//! Under AdvancedRollingUpdate, `budget` chooses the nodes that may be disturbed now, within `maxUnavailable` and the
//! rollout's waves. Under OTA the site decides, so `conditions` only tells yurthub which pods are outdated, and `ota` says
//! where each node stands.

mod budget;
mod conditions;
mod ota;
pub mod reasons;
#[cfg(feature = "testing")]
pub mod testing;

use yurt_api::{Index, Key, Object};
use yurt_kubernetes::cached::pod::Pod;

pub use budget::{NodeUpgrade, PodAvailability, UpgradeDecision, UpgradeTarget};
pub use conditions::ConditionEdit;
pub use ota::{AWAITING_REQUESTS, ota_site_status};

/// Daemon pods and upgrade workers, by the UID of their controller.
pub static PODS_BY_CONTROLLER: Index<Pod> =
    Index::of_metadata(|pod| pod.controller().map(|owner| owner.uid.clone()).into_iter().collect());

/// Why a workload that upgrades over the air cannot follow a RolloutPolicy.
pub const OTA_CONFLICT: &str =
    "under OTA each site decides when to upgrade; use AdvancedRollingUpdate, or remove the rollout policy's annotation";

/// The YurtStaticSet that a mirror pod belongs to, if there is one of that name.
pub fn static_set_of(pod: &Object<Pod>) -> Option<Key> {
    let is_mirror =
        pod.upgrade.as_ref()?.is_static && pod.tied_to_node && pod.meta.owners.iter().all(|owner| owner.kind == "Node");
    let name = pod.meta.name().strip_suffix(pod.node()?)?.strip_suffix('-')?;
    is_mirror.then(|| Key::new(pod.meta.namespace(), name))
}
