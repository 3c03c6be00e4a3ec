//! What `yurt-manager doctor` checks for DaemonSets and preheated images.

use serde_json::Value;
use yurt_api::{json, kind};
use yurt_kubernetes::cached::pod::NEED_UPGRADE;
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest};
use yurt_workloads::checks::{ROLLBACK_ROLLOUTS, rollback_rollouts};

use crate::updater::reasons::UPGRADE_NOT_STARTED;

const DAEMON_SETS: ListRequest = ListRequest::all(kind::DAEMON_SET);

pub(crate) const UPDATER_CHECKS: &[Check] = &[
    Check::new("dormant-upgrades", 460, AppliesWhen::Always, dormant_upgrades),
    Check::new(ROLLBACK_ROLLOUTS, 623, AppliesWhen::RollbackPlanned, |cluster, found| {
        rollback_rollouts(&DAEMON_SETS, cluster, found)
    })
    .reading(&[DAEMON_SETS]),
];

pub(crate) const PREHEAT_CHECKS: &[Check] = &[Check::new("preheats", 310, AppliesWhen::BeforeTakeover, preheats)];

fn dormant_upgrades(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "These DaemonSets had outdated pods under the strategy Auto before the takeover, and are not upgraded",
        cluster.simulated.warned(UPGRADE_NOT_STARTED),
        "To upgrade them, change the annotation apps.openyurt.io/update-strategy to AdvancedRollingUpdate.",
    );
    cluster.simulated.require_complete()
}

fn preheats(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let reoffered = cluster.simulated.edited("its offer changes", |_, before, after| {
        offered_version(before).zip(offered_version(after)).is_some_and(|(old, new)| old != new)
    });
    found.warn(
        "A takeover would offer these pods another version, which voids their preheated images",
        reoffered,
        "Have the sites upgrade first, or preheat again afterwards.",
    );
    cluster.simulated.require_complete()
}

/// The condition that offers a pod an upgrade names the version in its message.
fn offered_version(pod: &Value) -> Option<&str> {
    let offer = json::items(&pod["status"]["conditions"]).iter().find(|it| NEED_UPGRADE == json::text(&it["type"]))?;
    (offer["status"] == "True").then(|| json::text(&offer["message"]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_api::keys;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn an_upgrade_that_was_not_started_is_reported_before_and_after() {
        for start in [CheckFixture::upstream, CheckFixture::ours] {
            start(UPDATER_CHECKS).with_warning(UPGRADE_NOT_STARTED).finds("warning dormant-upgrades", "home/x");
        }
    }

    #[test]
    fn going_back_names_a_daemon_set_that_follows_a_policy() {
        let set = json!({"metadata": {"annotations": {keys::ROLLOUT_POLICY: "p"}}});
        let cluster = CheckFixture::going_back(UPDATER_CHECKS).with(&DAEMON_SETS, "d", &set);
        cluster.finds("warning rollback-rollouts", "home/d");
    }

    #[test]
    fn another_offer_is_reported_only_before_the_takeover() {
        let [old, new] = ["a", "b"].map(|version| {
            json!({"status": {"conditions": [{"type": "PodNeedUpgrade", "status": "True", "message": version}]}})
        });
        CheckFixture::upstream(PREHEAT_CHECKS).with_change(kind::POD, &old, &new).finds("warning preheats", "Pod x");
        CheckFixture::upstream(PREHEAT_CHECKS).with_change(kind::POD, &json!({}), &new).passes();
        CheckFixture::ours(PREHEAT_CHECKS).with_change(kind::POD, &old, &new).passes();
    }
}
