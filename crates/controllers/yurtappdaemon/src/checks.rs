//! What `yurt-manager doctor` checks for YurtAppDaemons and YurtAppOverriders.

use serde::Deserialize;
use yurt_api::{
    Object,
    condition::{self, Condition},
    yurtappdaemon, yurtappoverrider, yurtappset,
};
use yurt_runtime::checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest};
use yurt_workloads::checks::{ROLLBACK_RESTARTS, ROLLBACK_ROLLOUTS, rollback_restarts, rollback_rollouts};

use crate::{
    reasons::{DORMANT, MANAGED},
    status::OPT_IN,
};

const DAEMONS: ListRequest = ListRequest::all(yurtappdaemon::KIND);
const OVERRIDERS: ListRequest = ListRequest::all(yurtappoverrider::KIND);

pub(crate) const CHECKS: &[Check] = &[
    Check::new("dormant-daemons", 450, AppliesWhen::Always, dormant_daemons).reading(&[DAEMONS]),
    Check::new(ROLLBACK_RESTARTS, 611, AppliesWhen::RollbackPlanned, |cluster, found| {
        rollback_restarts(&DAEMONS, cluster, found)
    })
    .reading(&[DAEMONS]),
    Check::new(ROLLBACK_ROLLOUTS, 621, AppliesWhen::RollbackPlanned, |cluster, found| {
        rollback_rollouts(&DAEMONS, cluster, found)
    })
    .reading(&[DAEMONS]),
];

pub(crate) const OVERRIDER_CHECKS: &[Check] =
    &[Check::new("idle-overriders", 380, AppliesWhen::BeforeTakeover, idle_overriders).reading(&[OVERRIDERS])];

#[derive(Default, Deserialize)]
#[serde(default)]
struct CheckedDaemon {
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

fn dormant_daemons(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    // The planner warns only until it has recorded this in the condition.
    let is_recorded = |daemon: &Object<CheckedDaemon>| {
        let managed = condition::find(&daemon.status.conditions, MANAGED);
        managed.is_some_and(|managed| managed.status == "False") && !OPT_IN.is_given(&daemon.meta)
    };
    found.warn(
        "These YurtAppDaemons were out of step with their workloads before the takeover, and are left alone",
        [cluster.titles(&DAEMONS, is_recorded)?, cluster.simulated.warned(DORMANT)].concat(),
        "To have one acted on, edit its spec or annotate it with fleet.yurtmanager.io/managed=true.",
    );
    cluster.simulated.require_complete()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CheckedOverrider {
    subject: Subject,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Subject {
    kind: String,
}

fn idle_overriders(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let is_of_a_set = |overrider: &Object<CheckedOverrider>| overrider.subject.kind == yurtappset::KIND.name;
    found.warn(
        "OpenYurt has ignored overriders of YurtAppSets since v1.5. Here they apply when a pool's pods next change",
        cluster.titles(&OVERRIDERS, is_of_a_set)?,
        "Delete those that you no longer want.",
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_api::keys;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn a_dormant_daemon_is_reported_before_and_after_until_it_is_woken() {
        for start in [CheckFixture::upstream, CheckFixture::ours] {
            start(CHECKS).with_warning(DORMANT).finds("warning dormant-daemons", "home/x");
        }
        let mut recorded = json!({"status": {"conditions": [{"type": "Managed", "status": "False"}]}});
        CheckFixture::ours(CHECKS).with(&DAEMONS, "d", &recorded).finds("warning dormant-daemons", "home/d");
        recorded["metadata"] = json!({"annotations": {keys::MANAGED: " True"}});
        CheckFixture::ours(CHECKS).with(&DAEMONS, "d", &recorded).passes();
    }

    #[test]
    fn going_back_names_a_daemon_that_upstream_would_restart() {
        let revised = json!({"status": {"currentRevision": "d-x7k2pqrstv"}});
        CheckFixture::going_back(CHECKS).with(&DAEMONS, "d", &revised).finds("warning rollback-restarts", "home/d");
    }

    #[test]
    fn only_overriders_of_sets_have_been_idle() {
        let of =
            |kind| CheckFixture::upstream(OVERRIDER_CHECKS).with(&OVERRIDERS, "o", &json!({"subject": {"kind": kind}}));
        of("YurtAppSet").finds("warning idle-overriders", "home/o");
        of("YurtAppDaemon").passes();
    }
}
