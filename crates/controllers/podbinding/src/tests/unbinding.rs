//! The manager runs with `podbinding` switched off.

use serde_json::{Value, json};
use yurt_api::{keys::AUTONOMY_DURATION, kind::LEASE, nodepool};
use yurt_autonomy::reasons::SITE_CONNECTED;
use yurt_kubernetes::cached::pod::Outage;
use yurt_runtime::leader::PODBINDING_LEASE;

use super::fleet::{Fleet, GRACE, HELD, ORIGINAL, tolerations};

impl Fleet {
    fn announce(&mut self, namespace: &str, holder: &str) {
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 30, "renewTime": self.now()});
        self.put(LEASE, json!({"metadata": {"namespace": namespace, "name": PODBINDING_LEASE}, "spec": spec}));
    }

    fn taint(&mut self, node: &str, outage: Option<Outage>) {
        self.edit_node(node, &json!({"spec": {"taints": outage.map(|outage| [outage.taint()])}}));
    }
}

#[test]
fn pods_get_their_tolerations_back_and_the_site_its_condition_removed() {
    for (mut fleet, pod) in [(Fleet::site(2), "n0"), (Fleet::edge(AUTONOMY_DURATION, "1h"), "n")] {
        fleet.announce("kube-system", "own");
        fleet.switch_off();
        fleet.step();
        assert_eq!((fleet.seconds(pod), fleet.saved(pod)), (ORIGINAL, [None; 2]));
        assert!(fleet.list(nodepool::KIND).iter().all(|pool| pool["status"]["conditions"].is_null()));
        fleet.assert_restart_writes_nothing();
        assert!(fleet.events().is_empty());
    }
}

#[test]
fn a_silent_nodes_pods_stay_held_and_in_service_until_it_reports_and_has_lost_its_taint() {
    let mut fleet = Fleet::site(2);
    fleet.silence(&["n0"]);
    fleet.taint("n0", Some(Outage::Unreachable));
    fleet.switch_off();
    fleet.run(3 * GRACE);
    assert_eq!((fleet.exposed(), fleet.in_service()), (vec!["n1".into()], vec!["n0".into(), "n1".into()]));
    assert_eq!(fleet.warnings()[0].message, "these pods stay held while it is silent: app/n0");

    fleet.link("n0");
    fleet.step();
    assert_eq!(fleet.seconds("n0"), HELD);
    fleet.taint("n0", None);
    fleet.step();
    assert_eq!((fleet.seconds("n0"), fleet.warnings()), (ORIGINAL, vec![]));
}

#[test]
fn a_node_that_reports_a_fault_is_not_waited_for() {
    let mut fleet = Fleet::site(1);
    fleet.set_ready("n0", "False");
    fleet.taint("n0", Some(Outage::NotReady));
    fleet.switch_off();
    fleet.step();
    assert_eq!(fleet.seconds("n0"), ORIGINAL);
}

#[test]
fn a_pod_that_is_no_longer_held_leaves_service_with_its_node() {
    let mut fleet = Fleet::site(2);
    fleet.switch_off();
    fleet.step();
    fleet.silence(&["n0"]);
    fleet.step();
    assert_eq!(fleet.in_service(), ["n1"]);
}

#[test]
fn a_release_is_recorded_until_the_node_reports() {
    let mut fleet = Fleet::with_dead_node();
    fleet.switch_off();
    fleet.step();
    assert_eq!((fleet.is_marked("n0"), fleet.in_service().len()), (true, 4));
    fleet.link("n0");
    fleet.step();
    assert!(!fleet.is_marked("n0"));
}

#[test]
fn nothing_is_undone_until_the_record_of_another_manager_lapses_or_goes() {
    for (namespace, holder, is_deleted) in
        [("kube-system", "other", false), ("kube-system", "", true), ("a", "own", true)]
    {
        let mut fleet = Fleet::site(1);
        fleet.announce(namespace, holder);
        fleet.switch_off();
        for _ in 0..3 {
            fleet.announce(namespace, holder);
            assert!(fleet.run(20).is_empty());
        }
        if is_deleted {
            fleet.delete(LEASE, &format!("{namespace}/{PODBINDING_LEASE}"));
        }
        fleet.run(if is_deleted { 1 } else { 11 });
        assert_eq!((fleet.seconds("n0"), fleet.connected()), (ORIGINAL, &Value::Null));
    }
}

#[test]
fn what_an_unannounced_manager_puts_back_is_left_alone() {
    let mut fleet = Fleet::site(1);
    let annotations = fleet.pod("n0")["metadata"]["annotations"].clone();
    fleet.switch_off();
    fleet.run(2);
    assert_eq!(fleet.seconds("n0"), ORIGINAL);
    fleet
        .edit_pod("n0", &json!({"metadata": {"annotations": annotations}, "spec": {"tolerations": tolerations(HELD)}}));
    let connected = json!({"type": SITE_CONNECTED, "status": "True", "lastTransitionTime": fleet.now()});
    fleet.edit_pool(&json!({"status": {"conditions": [connected]}}));
    assert!(fleet.run(GRACE).is_empty());
}
