//! What `yurt-manager doctor` checks for the pods that stay on a silent node.

use yurt_kubernetes::disruption::{self, Disruption};
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot};

use crate::{NAME, reasons::PODS_STAY_HELD};

pub(crate) const CHECKS: &[Check] = &[
    Check::new("held-pods", 185, AppliesWhen::AfterTakeover, held_pods),
    Check::new("tolerations", 330, AppliesWhen::BeforeTakeover, tolerations),
];

/// While this controller is off, the simulated run includes its stand-ins, whose writes show what is left to undo.
fn held_pods(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    if cluster.controllers.contains(&NAME) {
        return Ok(());
    }
    found.warn(
        "These pods are still held although podbinding is off, so they would never leave a dead node",
        changed_tolerations(cluster),
        "Add -podbinding to --controllers, and run `helm upgrade`, or apply `yurt-manager manifests` and restart. The \
         manager then has the right to give them their tolerations back.",
    );
    found.warn(
        "These nodes keep their pods held although podbinding is off, because a limit could evict pods that still run",
        cluster.simulated.warned_with_message(|reason| reason == PODS_STAY_HELD),
        "Wait until the node reports again. If it is dead, delete the Node, and Kubernetes replaces its pods.",
    );
    cluster.simulated.require_complete()
}

fn tolerations(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "A takeover would change how long these pods stay on a lost node",
        changed_tolerations(cluster),
        "Check that their nodes have the autonomy annotation and the edge label that you intend.",
    );
    cluster.simulated.require_complete()
}

fn changed_tolerations(cluster: &ClusterSnapshot) -> Vec<String> {
    cluster.simulated.edited("its tolerations change", |kind, before, after| {
        disruption::classify(kind, Some(before), Some(after)).contains(&Disruption::NewTolerations)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_api::kind;
    use yurt_simulator::CheckFixture;

    use super::*;

    fn changing_tolerations(fixture: CheckFixture) -> CheckFixture {
        let [before, after] = [1, 2].map(|tolerations| json!({"spec": {"tolerations": tolerations}}));
        fixture.with_change(kind::POD, &before, &after)
    }

    #[test]
    fn a_change_of_tolerations_is_reported_only_before_the_takeover() {
        changing_tolerations(CheckFixture::upstream(CHECKS)).finds("warning tolerations", "Pod x");
        let mut running = changing_tolerations(CheckFixture::ours(CHECKS));
        running.cluster.controllers.push(NAME);
        running.passes();
    }

    #[test]
    fn holds_that_outlive_podbinding_are_named() {
        changing_tolerations(CheckFixture::ours(CHECKS)).finds("warning held-pods", "Pod x");
        CheckFixture::ours(CHECKS).with_warning(PODS_STAY_HELD).finds("warning held-pods", "home/x");
    }
}
