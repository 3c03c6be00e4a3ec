use serde_json::{Value, json};
use yurt_api::{
    keys::{self, AUTONOMY_DURATION, AUTONOMY_THRESHOLD, POOL_AUTONOMY, RELEASED},
    kind::{NODE, POD},
    nodepool,
};
use yurt_runtime::GaugeSample;

use super::cluster::{GRACE, HELD, ORIGINAL, SiteCluster, annotation, pod_status};

const ALL: [&str; 5] = ["n0", "n1", "n2", "n3", "n4"];

impl SiteCluster {
    /// Lets time pass, and checks every second that all pods are held and in service.
    #[track_caller]
    fn run_unharmed(&mut self, seconds: u64) {
        for second in 0..seconds {
            self.step();
            assert_eq!((self.exposed(), self.in_service()), (vec![], ALL.map(String::from).into()), "at {second}s");
        }
    }

    pub(super) fn silence(&mut self, nodes: &[&str]) {
        for node in nodes {
            self.mark_silent(node);
        }
        self.sync_endpoints();
    }

    /// A live site that has given `n0` up.
    pub(super) fn with_dead_node() -> Self {
        let mut cluster = Self::site(5);
        cluster.silence(&["n0"]);
        cluster.run(GRACE + 1);
        assert_eq!(cluster.exposed(), ["n0"]);
        cluster
    }

    pub(super) fn is_marked(&self, node: &str) -> bool {
        !self.get(NODE, node).unwrap()["metadata"]["annotations"][RELEASED].is_null()
    }
}

#[test]
fn a_sites_pods_are_held_in_advance_and_heartbeats_cause_no_write() {
    let mut cluster = SiteCluster::site(5);
    assert_eq!((cluster.seconds("n0"), cluster.saved("n0")), (HELD, [Some("300"); 2]));
    assert_eq!(cluster.connected()["status"], "True");
    cluster.assert_restart_writes_nothing();
    assert!(cluster.events().is_empty());
}

#[test]
fn nodes_that_fall_silent_and_return_seconds_apart_lose_nothing() {
    let mut cluster = SiteCluster::site(5);
    for node in ALL {
        cluster.cut(node);
        cluster.run_unharmed(12);
    }
    cluster.run_unharmed(10 * GRACE);
    assert_eq!(cluster.connected()["reason"], "LinkDown");
    for node in ALL {
        cluster.link(node);
        cluster.run_unharmed(12);
    }
    cluster.run_unharmed(3 * GRACE);
    assert_eq!(cluster.event_reasons(), ["SiteDark", "SiteReturned"]);
}

#[test]
fn the_pool_says_since_when_it_is_dark_and_keeps_other_conditions() {
    let mut cluster = SiteCluster::site(5);
    let foreign = json!({"type": "LeaderReady", "status": "True", "reason": "Elected"});
    cluster.edit_pool(&json!({"status": {"conditions": [foreign]}}));
    let since = json!(cluster.now());
    cluster.silence(&ALL[..4]);
    cluster.run(5);
    cluster.silence(&ALL);
    cluster.assert_restart_writes_nothing();
    assert_eq!((&cluster.connected()["status"], &cluster.connected()["lastTransitionTime"]), (&json!("False"), &since));
    assert_eq!(cluster.measure("yurt_manager_site_dark"), [GaugeSample::new(&["site"], 1)]);
    let silent = [GaugeSample::new(&["site", "held"], 5), GaugeSample::new(&["site", "released"], 0)];
    assert_eq!(cluster.measure("yurt_manager_site_silent_nodes"), silent);

    cluster.edit_pool(&annotation(POOL_AUTONOMY, Value::Null));
    cluster.step();
    assert_eq!(cluster.get(nodepool::KIND, "site").unwrap()["status"]["conditions"], json!([foreign]));
    assert_eq!((cluster.exposed().len(), cluster.in_service().len()), (5, 0));
    assert_eq!(cluster.measure("yurt_manager_site_dark"), []);
}

#[test]
fn a_dead_node_at_a_live_site_is_released_after_one_more_grace_period() {
    let mut cluster = SiteCluster::site(5);
    cluster.silence(&["n0"]);
    cluster.run_unharmed(GRACE);
    assert!(cluster.waits().any(|(_, wait)| wait.starts_with("node n0 is silent")));
    cluster.step();
    assert_eq!((cluster.seconds("n0"), cluster.saved("n0")), (ORIGINAL, [None; 2]));
    assert_eq!(cluster.in_service(), ALL[1..]);
    assert_eq!(cluster.event_reasons(), ["ReleasedBySite"]);
    cluster.assert_restart_writes_nothing();
}

#[test]
fn a_released_node_that_returns_is_held_again_and_its_next_silence_starts_afresh() {
    let mut cluster = SiteCluster::with_dead_node();
    cluster.link("n0");
    cluster.run(11);
    assert!(!cluster.is_marked("n0"));
    cluster.silence(&["n0"]);
    cluster.run_unharmed(GRACE);
}

#[test]
fn a_returning_site_gives_its_nodes_one_grace_period_to_report() {
    let mut cluster = SiteCluster::site(5);
    cluster.silence(&ALL);
    cluster.link("n0");
    cluster.run_unharmed(5 * GRACE);
    cluster.link("n1");
    cluster.run_unharmed(GRACE - 1);
    cluster.link("n2");
    cluster.run(2);
    assert_eq!(cluster.exposed(), ["n3", "n4"]);
}

#[test]
fn a_site_that_returns_only_briefly_releases_nothing() {
    let mut cluster = SiteCluster::site(5);
    cluster.silence(&ALL);
    cluster.run_unharmed(2 * GRACE);
    for node in ["n0", "n1"] {
        cluster.link(node);
        cluster.cut(node);
    }
    cluster.run_unharmed(3 * GRACE);
}

#[test]
fn nothing_is_released_on_the_word_of_stale_ready_conditions() {
    let mut cluster = SiteCluster::site(5);
    cluster.node_controller_runs = false;
    for node in ALL {
        cluster.cut(node);
    }
    cluster.silence(&["n0"]);
    cluster.run_unharmed(3 * GRACE);
    // To a new process every Lease is new.
    cluster.restart();
    cluster.run_unharmed(3 * GRACE);
}

#[test]
fn a_manager_that_starts_in_the_dark_holds_everything() {
    let mut cluster = SiteCluster::site(5);
    cluster.webhooks_answer = false;
    cluster.silence(&ALL);
    cluster.restart();
    cluster.webhooks_answer = true;
    cluster.run_unharmed(3 * GRACE);
    assert_eq!(cluster.connected()["status"], "False");
}

#[test]
fn a_manager_that_lost_the_api_server_waits_a_whole_grace_period_once_it_is_back() {
    let mut cluster = SiteCluster::site(5);
    cluster.silence(&["n0"]);
    cluster.set_connected(false);
    cluster.run_unharmed(3 * GRACE);
    cluster.set_connected(true);
    cluster.run_unharmed(GRACE - 1);
    cluster.step();
    assert_eq!(cluster.exposed(), ["n0"]);
}

#[test]
fn a_manager_whose_watches_hang_releases_nothing() {
    let mut cluster = SiteCluster::site(5);
    cluster.silence(&["n0"]);
    cluster.run_unharmed(5);
    cluster.hang_watches(true);
    cluster.run_unharmed(3 * GRACE);
}

#[test]
fn when_the_site_goes_dark_a_released_node_is_held_again_if_it_still_has_pods() {
    for has_pods in [true, false] {
        let mut cluster = SiteCluster::with_dead_node();
        if !has_pods {
            cluster.delete(POD, "app/n0");
        }
        cluster.silence(&ALL);
        cluster.step();
        assert_eq!((cluster.exposed().len(), cluster.is_marked("n0")), (0, !has_pods));
    }
}

#[test]
fn the_threshold_is_the_pools_to_set() {
    let cases =
        [("", 2, false), ("", 1, true), ("40", 2, false), (" 41 % ", 2, true), ("100%", 4, true), ("1", 0, true)];
    for (threshold, alive, dark) in cases {
        let mut cluster = SiteCluster::site(5);
        cluster.edit_pool(&annotation(AUTONOMY_THRESHOLD, threshold));
        cluster.silence(&ALL[alive..]);
        cluster.run(GRACE + 1);
        assert_eq!(
            (cluster.connected()["status"] == "False", cluster.exposed().is_empty()),
            (dark, dark),
            "{threshold}"
        );
    }
}

#[test]
fn a_bad_setting_is_reported() {
    for threshold in ["0.5", "0", "101%", "half"] {
        let mut cluster = SiteCluster::site(1);
        cluster.edit_pool(&annotation(AUTONOMY_THRESHOLD, threshold));
        assert!(cluster.step().is_empty());
        assert_eq!(cluster.event_reasons(), ["InvalidAutonomyThreshold"]);
    }
    let mut cluster = SiteCluster::site(1);
    cluster.edit_pool(&annotation(POOL_AUTONOMY, " site\n"));
    assert!(cluster.step().is_empty());
    cluster.edit_pool(&annotation(POOL_AUTONOMY, "true"));
    cluster.step();
    assert_eq!(cluster.event_reasons(), ["InvalidAutonomy"]);
}

#[test]
fn a_node_that_leaves_the_pool_takes_nothing_of_the_site_with_it() {
    let mut cluster = SiteCluster::with_dead_node();
    for node in ["n0", "n1"] {
        cluster.edit_node(node, &json!({"metadata": {"labels": {keys::NODE_POOL: null}}}));
    }
    cluster.step();
    assert_eq!((cluster.seconds("n1"), cluster.saved("n1"), cluster.is_marked("n0")), (ORIGINAL, [None; 2], false));
    cluster.delete(nodepool::KIND, "site");
    cluster.step();
    assert_eq!(cluster.exposed(), ALL);
}

#[test]
fn a_pod_that_lacks_the_tolerations_is_given_them_and_later_tolerates_what_it_did() {
    let mut cluster = SiteCluster::site(5);
    let any_taint = json!({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 20});
    cluster.add_pod("bare", "n0", &json!({"spec": {"tolerations": null}}));
    cluster.add_pod("limited", "n0", &json!({"spec": {"tolerations": [any_taint]}}));
    cluster.add_pod("unlimited", "n0", &json!({"spec": {"tolerations": [{"operator": "Exists"}]}}));
    assert_eq!(cluster.step().len(), 2);
    assert_eq!((cluster.seconds("bare"), cluster.seconds("limited")), (HELD, HELD));
    assert_eq!(cluster.pod("limited")["spec"]["tolerations"][2], any_taint);
    cluster.silence(&["n0"]);
    cluster.run(GRACE + 1);
    assert_eq!((cluster.seconds("bare"), cluster.seconds("limited")), ([Some(0); 2], [Some(20); 2]));
}

#[test]
fn a_released_node_falls_back_on_its_own_autonomy() {
    let mut cluster = SiteCluster::site(5);
    cluster.edit_node("n0", &json!({"metadata": {"labels": {keys::EDGE_WORKER: "true"}}}));
    cluster.edit_node("n0", &annotation(AUTONOMY_DURATION, "1h"));
    cluster.silence(&["n0"]);
    cluster.run_unharmed(GRACE);
    cluster.step();
    assert_eq!((cluster.seconds("n0"), cluster.in_service().len()), ([Some(3600); 2], 5));
}

#[test]
fn a_node_that_reports_a_fault_counts_as_alive_and_its_pods_leave_service() {
    let mut cluster = SiteCluster::site(1);
    cluster.set_ready("n0", "False");
    cluster.edit_pod("n0", &pod_status(true, false));
    cluster.sync_endpoints();
    cluster.settle().unwrap();
    assert_eq!((&cluster.connected()["status"], cluster.in_service().len()), (&json!("True"), 0));
}
