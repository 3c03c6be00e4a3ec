//! What `yurt-manager doctor` checks for service topology. Both controllers declare the same check, which is
//! reported once.

use serde_json::Value;
use yurt_api::{json, keys};
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot};

pub(crate) const CHECKS: &[Check] = &[Check::new("topology", 370, AppliesWhen::BeforeTakeover, resent_endpoints)];

fn resent_endpoints(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "A takeover would send these endpoints to every node again",
        cluster.simulated.edited("its topology is delivered", |_, before, after| trigger(before) != trigger(after)),
        "Take over when the sites' links can bear it. It happens once.",
    );
    cluster.simulated.require_complete()
}

fn trigger(endpoints: &Value) -> &str {
    json::text(&endpoints["metadata"]["annotations"][keys::UPDATE_TRIGGER])
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_api::kind::ENDPOINTS;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn a_new_trigger_is_reported_only_before_the_takeover() {
        let (before, after) = (json!({}), json!({"metadata": {"annotations": {keys::UPDATE_TRIGGER: "1"}}}));
        CheckFixture::upstream(CHECKS).with_change(ENDPOINTS, &before, &after).finds("warning topology", "Endpoints x");
        CheckFixture::ours(CHECKS).with_change(ENDPOINTS, &before, &after).passes();
    }
}
