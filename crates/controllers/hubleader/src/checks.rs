//! What `yurt-manager doctor` checks for hub leaders.

use std::collections::BTreeSet;

use serde_json::Value;
use yurt_api::{json, nodebucket, nodepool};
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot};

pub(crate) const CHECKS: &[Check] = &[Check::new("hub-leaders", 340, AppliesWhen::BeforeTakeover, hub_leaders)];

fn hub_leaders(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let losing = cluster.simulated.edited("a leader loses its seat", |kind, before, after| {
        kind == nodepool::KIND && !leaders(before).is_subset(&leaders(after))
    });
    found.warn(
        "A takeover would unseat hub leaders or delete node buckets, which the sites' hubs follow",
        [losing, cluster.simulated.deleted(nodebucket::KIND)].concat(),
        "Let OpenYurt finish what it is doing. If this stays, `yurt-manager plan` shows each write.",
    );
    cluster.simulated.require_complete()
}

fn leaders(pool: &Value) -> BTreeSet<&str> {
    json::items(&pool["status"]["leaderEndpoints"]).iter().map(|leader| json::text(&leader["nodeName"])).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn a_lost_leader_or_bucket_is_reported_only_before_the_takeover() {
        let led_by = |node: &str| json!({"status": {"leaderEndpoints": [{"nodeName": node}]}});
        for (kind, before, after) in
            [(nodepool::KIND, led_by("a"), led_by("b")), (nodebucket::KIND, json!({}), Value::Null)]
        {
            let takeover = CheckFixture::upstream(CHECKS).with_change(kind, &before, &after);
            takeover.finds("warning hub-leaders", &format!("{kind} x"));
            CheckFixture::ours(CHECKS).with_change(kind, &before, &after).passes();
        }
    }
}
