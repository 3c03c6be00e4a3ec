//! Whether the API server itself keeps nodes from changing their own pool.

use yurt_api::{
    json,
    kind::{ADMISSION_POLICY, ADMISSION_POLICY_BINDING},
};
use yurt_kubernetes::cached::node::SELF_EDIT_POLICY;

use super::Findings;
use crate::{Facts, facts::Seen};

/// The first Kubernetes minor version that serves admission policies.
const SERVED_SINCE: u32 = 30;

pub(super) fn in_force(facts: &Facts, found: &mut Findings) -> Seen<()> {
    if facts.server_minor.is_some_and(|minor| minor < SERVED_SINCE) {
        return Ok(());
    }
    let stored = facts.node_policy.all()?;
    let is_stored = |kind: &&str| stored.iter().any(|object| json::text(&object["kind"]) == *kind);
    let kinds = [ADMISSION_POLICY.name, ADMISSION_POLICY_BINDING.name].into_iter();
    let named = |kind| format!("{kind} {SELF_EDIT_POLICY}");
    if facts.needs.grants.iter().any(|grant| grant.kind == ADMISSION_POLICY) {
        found.warn(
            "The nodes' admission policy is missing, so a node can change its own pool while the manager is down",
            kinds.filter(|kind| !is_stored(kind)).map(named),
            "The leader creates it. Run `helm upgrade` or apply `yurt-manager manifests` for the rights, or see its log.",
        );
    } else {
        found.warn(
            "The webhook `node` is switched off, but its admission policy still applies and no longer follows the pools",
            kinds.filter(is_stored).map(named),
            "Delete these objects.",
        );
    }
    Ok(())
}
