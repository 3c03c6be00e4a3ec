//! What `yurt-manager doctor` checks for load balancers.

use yurt_api::{kind, poolservice};
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot};

pub(crate) const CHECKS: &[Check] = &[Check::new("load-balancers", 360, AppliesWhen::BeforeTakeover, lost_addresses)];

fn lost_addresses(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.error(
        "A takeover would delete Services or PoolServices, and their addresses with them",
        [kind::SERVICE, poolservice::KIND].map(|kind| cluster.simulated.deleted(kind)).concat(),
        "If they are twins or orphans that nothing uses, delete them yourself. `yurt-manager plan` shows the rest.",
    );
    cluster.simulated.require_complete()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn a_deletion_is_reported_only_before_the_takeover() {
        let terminating = json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}});
        for (kind, after) in [(kind::SERVICE, Value::Null), (poolservice::KIND, terminating)] {
            let takeover = CheckFixture::upstream(CHECKS).with_change(kind, &json!({}), &after);
            takeover.finds("error load-balancers", &format!("{kind} x"));
            CheckFixture::ours(CHECKS).with_change(kind, &json!({}), &after).passes();
        }
    }
}
