//! What `yurt-manager doctor` checks for pools, and for the admission policy that keeps nodes in theirs.

use serde::{Deserialize, de::IgnoredAny};
use yurt_api::{Object, kind, nodepool};
use yurt_kubernetes::cached::node::SELF_EDIT_POLICY;
use yurt_runtime::{
    Controller,
    checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest},
};

use crate::{NodeWebhooks, reasons::POOL_DRIFT_KEPT};

/// The first minor version of Kubernetes that serves admission policies.
const POLICIES_SERVED_SINCE: u32 = 30;

const POOLS: ListRequest = ListRequest::all(nodepool::KIND);
const POLICY: ListRequest = ListRequest::all(kind::ADMISSION_POLICY).named(SELF_EDIT_POLICY);
const BINDING: ListRequest = ListRequest::all(kind::ADMISSION_POLICY_BINDING).named(SELF_EDIT_POLICY);

pub(crate) const POOL_CHECKS: &[Check] = &[
    Check::new("pool-drift", 400, AppliesWhen::Always, pool_drift),
    Check::new("pool-defaults", 410, AppliesWhen::Always, pool_defaults).reading(&[POOLS]),
];

pub(crate) const NODE_CHECKS: &[Check] =
    &[Check::new("node-policy", 170, AppliesWhen::AfterTakeover, node_policy).reading(&[POLICY, BINDING])];

#[derive(Default, Deserialize)]
#[serde(default)]
struct CheckedPool {
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    enable_leader_election: bool,
    pool_scope_metadata: Vec<IgnoredAny>,
}

fn pool_drift(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "These nodes lack something that their pool gave them, or kept it after leaving. A takeover leaves them so",
        cluster.simulated.warned_with_message(|reason| reason == POOL_DRIFT_KEPT),
        "Put the nodes right, or after the takeover remove their keys from ConfigMap yurt-manager-nodepool-takeover. \
         A NoExecute taint that comes back evicts pods.",
    );
    cluster.simulated.require_complete()
}

fn pool_defaults(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let shares_nothing =
        |pool: &Object<CheckedPool>| pool.spec.enable_leader_election && pool.spec.pool_scope_metadata.is_empty();
    found.warn(
        "These pools elect hub leaders that share nothing, because defaults are not filled in on existing pools",
        cluster.titles(&POOLS, shares_nothing)?,
        "Set spec.poolScopeMetadata, which switches on multiplexing at the site.",
    );
    Ok(())
}

fn node_policy(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    if cluster.server_minor.is_some_and(|minor| minor < POLICIES_SERVED_SINCE) {
        return Ok(());
    }
    let (mut stored, mut missing) = (Vec::new(), Vec::new());
    for request in [POLICY, BINDING] {
        let list = if cluster.metadata(&request)?.is_empty() { &mut missing } else { &mut stored };
        list.push(format!("{} {SELF_EDIT_POLICY}", request.kind));
    }
    if cluster.controllers.contains(&NodeWebhooks::NAME) {
        found.warn(
            "The nodes' admission policy is missing, so a node can change its own pool while the manager is down",
            missing,
            "The leader creates it. Run `helm upgrade` or apply `yurt-manager manifests` for the rights, or see its log.",
        );
    } else {
        found.warn(
            "The webhook `node` is switched off, but its admission policy still applies and no longer follows the pools",
            stored,
            "Delete these objects.",
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn drift_that_is_kept_is_reported_before_and_after() {
        for start in [CheckFixture::upstream, CheckFixture::ours] {
            start(POOL_CHECKS).with_warning(POOL_DRIFT_KEPT).finds("warning pool-drift", "home/x");
        }
    }

    #[test]
    fn a_pool_that_elects_leaders_with_nothing_to_share_is_named() {
        let with = |spec| CheckFixture::ours(POOL_CHECKS).with(&POOLS, "p", &json!({"spec": spec}));
        with(json!({"enableLeaderElection": true})).finds("warning pool-defaults", "poolScopeMetadata");
        with(json!({})).passes();
    }

    #[test]
    fn the_node_policy_must_exist_exactly_where_it_is_served_and_kept() {
        let (check, off) = ("warning node-policy", || CheckFixture::ours(NODE_CHECKS));
        let on = || {
            let mut fixture = off();
            fixture.cluster.controllers.push(NodeWebhooks::NAME);
            fixture
        };
        off().passes();
        on().finds(check, "ValidatingAdmissionPolicy yurt-manager-node-self-edits");
        off().with(&POLICY, "p", &json!({})).finds(check, "switched off");
        on().with(&POLICY, "p", &json!({})).finds(check, "ValidatingAdmissionPolicyBinding");
        on().with(&POLICY, "p", &json!({})).with(&BINDING, "p", &json!({})).passes();
        let mut old_server = on();
        old_server.cluster.server_minor = Some(29);
        old_server.passes();
    }
}
