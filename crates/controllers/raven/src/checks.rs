//! What `yurt-manager doctor` checks for Gateways.

use std::collections::BTreeSet;

use serde_json::Value;
use yurt_api::{gateway, json};
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot};

pub(crate) const CHECKS: &[Check] = &[Check::new("gateway-seats", 350, AppliesWhen::BeforeTakeover, lost_endpoints)];

fn lost_endpoints(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let losing = cluster.simulated.edited("an endpoint loses its seat", |kind, before, after| {
        kind == gateway::KIND && !active_endpoints(before).is_subset(&active_endpoints(after))
    });
    found.error(
        "A takeover would unseat active gateway endpoints, which drops their tunnels",
        losing,
        "Check that their nodes are Ready members, and that ConfigMap raven-cfg switches their type on.",
    );
    cluster.simulated.require_complete()
}

/// The node and type of each.
fn active_endpoints(gateway: &Value) -> BTreeSet<[&str; 2]> {
    let endpoints = json::items(&gateway["status"]["activeEndpoints"]).iter();
    endpoints.map(|endpoint| ["nodeName", "type"].map(|field| json::text(&endpoint[field]))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn only_a_takeover_that_loses_an_active_endpoint_is_reported() {
        let (active, idle) = (json!({"status": {"activeEndpoints": [{"nodeName": "a"}]}}), json!({}));
        let takeover = |before, after| CheckFixture::upstream(CHECKS).with_change(gateway::KIND, before, after);
        takeover(&active, &idle).finds("error gateway-seats", "Gateway x");
        takeover(&idle, &active).passes();
        CheckFixture::ours(CHECKS).with_change(gateway::KIND, &active, &idle).passes();
    }
}
