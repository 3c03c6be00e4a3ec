//! Nodes that report that they are not Ready.

use serde_json::json;
use yurt_api::kind::LEASE;
use yurt_kubernetes::cached::lease;

use super::cluster::{GRACE, HELD, ORIGINAL, SiteCluster};

/// Time for the next heartbeat, and for a plan to see it.
const SLACK: u64 = 25;

fn with_faulty_node(nodes: usize) -> SiteCluster {
    let mut cluster = SiteCluster::site(nodes);
    cluster.set_ready("n0", "False");
    cluster
}

impl SiteCluster {
    #[track_caller]
    fn run_held(&mut self, seconds: u64) {
        for second in 0..seconds {
            self.step();
            assert_eq!(self.exposed(), [""; 0], "at {second}s");
        }
    }
}

#[test]
fn a_node_that_keeps_reporting_a_fault_is_released_after_a_grace_period_and_held_when_it_recovers() {
    for nodes in [1, 5] {
        let mut cluster = with_faulty_node(nodes);
        cluster.run_held(GRACE);
        cluster.run(SLACK);
        assert_eq!((cluster.exposed(), cluster.seconds("n0")), (vec!["n0".into()], ORIGINAL));
        assert_eq!(cluster.event_reasons(), ["ReleasedBySite"]);
        cluster.assert_restart_writes_nothing();

        cluster.set_ready("n0", "True");
        cluster.step();
        assert_eq!((cluster.seconds("n0"), cluster.is_marked("n0")), (HELD, false));
        cluster.set_ready("n0", "False");
        cluster.run_held(GRACE);
    }
}

#[test]
fn the_grace_period_goes_by_our_clock_and_not_the_nodes() {
    for time in ["2001-01-01T00:00:00Z", "2099-01-01T00:00:00Z"] {
        let mut cluster = SiteCluster::site(5);
        let ready = json!({"type": "Ready", "status": "False", "lastTransitionTime": time});
        cluster.edit_node("n0", &json!({"status": {"conditions": [ready]}}));
        cluster.run_held(GRACE);
        cluster.run(SLACK);
        assert_eq!(cluster.exposed(), ["n0"], "{time}");
    }
}

#[test]
fn a_fault_from_a_node_that_then_fell_silent_proves_nothing() {
    let mut cluster = with_faulty_node(5);
    cluster.node_controller_runs = false;
    cluster.run_held(GRACE - 1);
    cluster.cut("n0");
    cluster.run_held(3 * GRACE);
    // To a new process every Lease is new.
    cluster.restart();
    cluster.run_held(3 * GRACE);
}

#[test]
fn a_heartbeat_that_another_node_sends_does_not_confirm_a_fault() {
    let mut cluster = with_faulty_node(5);
    cluster.node_controller_runs = false;
    cluster.cut("n0");
    for _ in 0..GRACE {
        let annotations = json!({"openyurt.io/delegate-heartbeat": "true"});
        let renewal = json!({"metadata": {"annotations": annotations}, "spec": {"renewTime": cluster.now()}});
        cluster.patch(LEASE, &format!("{}/n0", lease::NAMESPACE), &renewal).unwrap();
        cluster.run_held(3);
    }
}

#[test]
fn a_faulty_node_is_not_released_while_the_rest_of_its_site_goes_dark() {
    let mut cluster = with_faulty_node(5);
    for node in ["n1", "n2", "n3", "n4"] {
        cluster.cut(node);
    }
    cluster.node_controller_runs = false;
    cluster.run_held(2 * GRACE);
    cluster.node_controller_runs = true;
    cluster.run_held(2 * GRACE);
}

#[test]
fn a_released_faulty_node_is_held_again_when_it_or_its_site_falls_silent() {
    for silent in [&["n0"][..], &["n1", "n2", "n3", "n4"]] {
        let mut cluster = with_faulty_node(5);
        cluster.run(GRACE + SLACK);
        assert_eq!(cluster.exposed(), ["n0"]);
        cluster.silence(silent);
        cluster.run_held(GRACE);
    }
}
