//! Time in which the manager could not see the cluster.

use std::time::Duration;

use serde_json::json;
use yurt_testbed::{Signal, outlast, wait_until};

use super::canary::{Canary, own_cluster};
use crate::workloads::workload;

/// The canary is seen unready for a few seconds. The rest is room for a slow machine.
const DEADLINE: Duration = Duration::from_secs(30);

#[test]
fn an_api_server_that_is_frozen_past_the_deadline_fails_no_revision() {
    // Without a Lease to lose, the process lives through the freeze, and its timers run out during it.
    let (cluster, manager) = own_cluster().start_with_manager(|manager| manager.flags(&["--leader-elect=false"]));
    let canary = Canary::new(&cluster, &workload("web:1"));
    canary.edit_policy(&json!({"progressDeadline": format!("{}s", DEADLINE.as_secs()), "onFailure": "Rollback"}));

    // The new pod starts only after the thaw, as its node could not have reported it any sooner.
    cluster.silence_pool(&canary.lab);
    canary.app.edit_workload(&workload("web:2"));
    canary.wait_observed(&canary.lab, "web:2");
    canary.wait_for("Progressing", "Updating");
    cluster.with_server("kube-apiserver", |server| server.signal(Signal::STOP));
    outlast(DEADLINE + Duration::from_secs(3));
    cluster.with_server("kube-apiserver", |server| server.signal(Signal::CONT));

    wait_until("the API server to answer", || cluster.get_path("/readyz").is_ok());
    canary.assert_stays("Progressing", "Updating", ["web:2", "web:1"]);
    cluster.revive_pool(&canary.lab);
    canary.wait_complete();
    assert_eq!(canary.images(), ["web:2", "web:2"]);
    manager.assert_running();
}
