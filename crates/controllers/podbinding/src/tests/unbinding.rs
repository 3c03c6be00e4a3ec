//! The manager runs with `podbinding` switched off.

use serde_json::{Value, json};
use yurt_api::{keys::AUTONOMY_DURATION, kind::LEASE, nodepool};
use yurt_autonomy::reasons::SITE_CONNECTED;
use yurt_kubernetes::cached::pod::Outage;
use yurt_runtime::leader::PODBINDING_LEASE;

use super::cluster::{GRACE, HELD, ORIGINAL, SiteCluster, tolerations};

impl SiteCluster {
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
    for (mut cluster, pod) in [(SiteCluster::site(2), "n0"), (SiteCluster::edge(AUTONOMY_DURATION, "1h"), "n")] {
        cluster.announce("kube-system", "own");
        cluster.switch_off();
        cluster.step();
        assert_eq!((cluster.seconds(pod), cluster.saved(pod)), (ORIGINAL, [None; 2]));
        assert!(cluster.list(nodepool::KIND).iter().all(|pool| pool["status"]["conditions"].is_null()));
        cluster.assert_restart_writes_nothing();
        assert!(cluster.events().is_empty());
    }
}

#[test]
fn a_silent_nodes_pods_stay_held_and_in_service_until_it_reports_and_has_lost_its_taint() {
    let mut cluster = SiteCluster::site(2);
    cluster.silence(&["n0"]);
    cluster.taint("n0", Some(Outage::Unreachable));
    cluster.switch_off();
    cluster.run(3 * GRACE);
    assert_eq!((cluster.exposed(), cluster.in_service()), (vec!["n1".into()], vec!["n0".into(), "n1".into()]));
    assert_eq!(cluster.warnings()[0].message, "these pods stay held while it is silent: app/n0");

    cluster.link("n0");
    cluster.step();
    assert_eq!(cluster.seconds("n0"), HELD);
    cluster.taint("n0", None);
    cluster.step();
    assert_eq!((cluster.seconds("n0"), cluster.warnings()), (ORIGINAL, vec![]));
}

#[test]
fn a_node_that_reports_a_fault_is_not_waited_for() {
    let mut cluster = SiteCluster::site(1);
    cluster.set_ready("n0", "False");
    cluster.taint("n0", Some(Outage::NotReady));
    cluster.switch_off();
    cluster.step();
    assert_eq!(cluster.seconds("n0"), ORIGINAL);
}

#[test]
fn a_pod_that_is_no_longer_held_leaves_service_with_its_node() {
    let mut cluster = SiteCluster::site(2);
    cluster.switch_off();
    cluster.step();
    cluster.silence(&["n0"]);
    cluster.step();
    assert_eq!(cluster.in_service(), ["n1"]);
}

#[test]
fn a_release_is_recorded_until_the_node_reports() {
    let mut cluster = SiteCluster::with_dead_node();
    cluster.switch_off();
    cluster.step();
    assert_eq!((cluster.is_marked("n0"), cluster.in_service().len()), (true, 4));
    cluster.link("n0");
    cluster.step();
    assert!(!cluster.is_marked("n0"));
}

#[test]
fn nothing_is_undone_until_the_record_of_another_manager_lapses_or_goes() {
    for (namespace, holder, is_deleted) in
        [("kube-system", "other", false), ("kube-system", "", true), ("a", "own", true)]
    {
        let mut cluster = SiteCluster::site(1);
        cluster.announce(namespace, holder);
        cluster.switch_off();
        for _ in 0..3 {
            cluster.announce(namespace, holder);
            assert!(cluster.run(20).is_empty());
        }
        if is_deleted {
            cluster.delete(LEASE, &format!("{namespace}/{PODBINDING_LEASE}"));
        }
        cluster.run(if is_deleted { 1 } else { 11 });
        assert_eq!((cluster.seconds("n0"), cluster.connected()), (ORIGINAL, &Value::Null));
    }
}

#[test]
fn what_an_unannounced_manager_puts_back_is_left_alone() {
    let mut cluster = SiteCluster::site(1);
    let annotations = cluster.pod("n0")["metadata"]["annotations"].clone();
    cluster.switch_off();
    cluster.run(2);
    assert_eq!(cluster.seconds("n0"), ORIGINAL);
    cluster
        .edit_pod("n0", &json!({"metadata": {"annotations": annotations}, "spec": {"tolerations": tolerations(HELD)}}));
    let connected = json!({"type": SITE_CONNECTED, "status": "True", "lastTransitionTime": cluster.now()});
    cluster.edit_pool(&json!({"status": {"conditions": [connected]}}));
    assert!(cluster.run(GRACE).is_empty());
}
