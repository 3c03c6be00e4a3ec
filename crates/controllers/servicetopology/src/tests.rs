use std::time::Duration;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use yurt_api::{
    Kind,
    keys::{DELIVERED_TOPOLOGY, TOPOLOGY_KEYS, UPDATE_TRIGGER},
    kind::{CONFIG_MAP, ENDPOINT_SLICE, ENDPOINTS, SERVICE},
};
use yurt_simulator::Simulator;

use crate::CONTROLLERS;

const POOL: &str = "openyurt.io/nodepool";
const HOST: &str = "kubernetes.io/hostname";
const TARGETS: [(&Kind, &str); 3] =
    [(ENDPOINTS, "shop/web"), (ENDPOINT_SLICE, "shop/web-1"), (ENDPOINT_SLICE, "shop/web-2")];

fn add_slice(cluster: &mut Simulator, namespace: &str, name: &str, service: &str) {
    let labels = json!({"kubernetes.io/service-name": service});
    cluster.put(ENDPOINT_SLICE, json!({"metadata": {"namespace": namespace, "name": name, "labels": labels}}));
}

/// The Service `shop/web` with its targets and two slices of other Services, before the controllers first run.
fn cluster(topology: Option<&str>) -> Simulator {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    let annotations: Value = topology.map(|topology| (TOPOLOGY_KEYS, topology)).into_iter().collect();
    cluster.put(SERVICE, json!({"metadata": {"namespace": "shop", "name": "web", "annotations": annotations}}));
    cluster.put(ENDPOINTS, json!({"metadata": {"namespace": "shop", "name": "web"}}));
    for (namespace, name, service) in
        [("shop", "web-1", "web"), ("shop", "web-2", "web"), ("shop", "db-1", "db"), ("other", "web-1", "web")]
    {
        add_slice(&mut cluster, namespace, name, service);
    }
    cluster
}

fn settled(topology: Option<&str>) -> Simulator {
    let mut cluster = cluster(topology);
    cluster.advance(Duration::from_secs(10)).unwrap();
    cluster
}

fn set_topology(cluster: &mut Simulator, topology: Option<&str>) {
    cluster.patch(SERVICE, "shop/web", &json!({"metadata": {"annotations": {TOPOLOGY_KEYS: topology}}})).unwrap();
}

/// The keys of the Endpoints and slices that are written until the cluster settles.
fn resent(cluster: &mut Simulator) -> Vec<String> {
    let subjects = cluster.settle().unwrap().into_iter().map(|write| write.change.subject);
    let mut keys: Vec<_> = subjects.filter(|it| it.kind != CONFIG_MAP).map(|it| it.key.to_string()).collect();
    keys.sort();
    keys
}

fn annotations(cluster: &Simulator, key: &str) -> [Value; 3] {
    TARGETS.map(|(kind, name)| cluster.get(kind, name).unwrap()["metadata"]["annotations"][key].clone())
}

fn all() -> [&'static str; 3] {
    TARGETS.map(|(_, key)| key)
}

#[test]
fn a_new_topology_resends_the_endpoints_and_every_slice() {
    let mut cluster = settled(None);
    set_topology(&mut cluster, Some(POOL));
    assert_eq!(resent(&mut cluster), all());
    assert_eq!(annotations(&cluster, UPDATE_TRIGGER), [cluster.now().as_second().to_string().as_str(); 3]);
}

#[test]
fn other_edits_write_nothing_and_absent_equals_empty() {
    let mut cluster = settled(None);
    cluster.patch(SERVICE, "shop/web", &json!({"metadata": {"annotations": {"openyurt.io/x": "y"}}})).unwrap();
    set_topology(&mut cluster, Some(""));
    add_slice(&mut cluster, "shop", "web-3", "web");
    assert!(cluster.settle().unwrap().is_empty());
}

#[test]
fn a_second_change_in_the_same_second_changes_the_trigger_again() {
    let mut cluster = settled(None);
    let triggers = [POOL, HOST].map(|topology| {
        set_topology(&mut cluster, Some(topology));
        cluster.settle().unwrap();
        annotations(&cluster, UPDATE_TRIGGER)
    });
    assert!(triggers[0].iter().zip(&triggers[1]).all(|(first, second)| first != second), "{triggers:?}");
}

#[test]
fn a_takeover_writes_the_baseline_and_no_endpoints() {
    let mut cluster = cluster(Some(POOL));
    assert!(resent(&mut cluster).is_empty());
    let baseline = cluster.get(CONFIG_MAP, "kube-system/yurt-manager-topology-endpoints").unwrap();
    assert_eq!(baseline["data"], json!({"shop.web": POOL}));
    cluster.restart();
    assert!(cluster.settle().unwrap().is_empty());
}

#[test]
fn a_change_seen_before_the_first_plan_is_not_taken_for_the_baseline() {
    for (before, after) in [(None, Some(POOL)), (Some(POOL), None)] {
        let mut cluster = cluster(before);
        set_topology(&mut cluster, after);
        assert_eq!(resent(&mut cluster), all());
    }
}

#[test]
fn a_change_made_while_no_leader_ran_is_delivered() {
    for (before, after) in [(None, Some(POOL)), (Some(POOL), Some(HOST)), (Some(POOL), None)] {
        let mut cluster = settled(before);
        set_topology(&mut cluster, after);
        cluster.restart();
        assert_eq!(resent(&mut cluster), all(), "{before:?} to {after:?}");
    }
}

#[test]
fn a_slice_that_appeared_under_a_topology_that_is_gone_again_is_resent_too() {
    let mut cluster = settled(Some(POOL));
    add_slice(&mut cluster, "shop", "web-3", "web");
    set_topology(&mut cluster, None);
    cluster.restart();
    assert_eq!(resent(&mut cluster), ["shop/web", "shop/web-1", "shop/web-2", "shop/web-3"]);
}

#[test]
fn missing_and_terminating_targets_are_skipped() {
    let mut cluster = settled(None);
    cluster.delete(ENDPOINTS, "shop/web");
    cluster.patch(ENDPOINT_SLICE, "shop/web-1", &json!({"metadata": {"finalizers": ["example.com/hold"]}})).unwrap();
    cluster.delete(ENDPOINT_SLICE, "shop/web-1");
    set_topology(&mut cluster, Some(POOL));
    assert_eq!(resent(&mut cluster), ["shop/web-2"]);
}

#[test]
fn before_kubernetes_1_21_a_slice_is_left_alone_while_it_is_empty() {
    let mut cluster = settled(None);
    cluster.set_server_minor_version(20);
    set_topology(&mut cluster, Some(POOL));
    assert_eq!(resent(&mut cluster), ["shop/web"]);
    cluster.patch(ENDPOINT_SLICE, "shop/web-1", &json!({"endpoints": [{"addresses": ["192.0.2.1"]}]})).unwrap();
    assert_eq!(resent(&mut cluster), ["shop/web-1"]);
}

#[test]
fn a_huge_topology_and_a_strange_trigger_still_fit() {
    let mut cluster = settled(None);
    let strange = json!({"metadata": {"annotations": {UPDATE_TRIGGER: i64::MAX.to_string()}}});
    cluster.patch(ENDPOINTS, "shop/web", &strange).unwrap();
    set_topology(&mut cluster, Some(&"é".repeat(100_000)));
    assert_eq!(resent(&mut cluster), all());
    assert!(annotations(&cluster, DELIVERED_TOPOLOGY).iter().all(|record| record.as_str().unwrap().len() <= 63));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(100) })]

    #[test]
    fn targets_are_resent_exactly_when_the_topology_changes(
        first in prop::sample::select(&["", POOL, HOST]),
        steps in prop::collection::vec((prop::sample::select(&["", POOL, HOST]), any::<bool>()), 1..6),
    ) {
        let (mut cluster, mut last) = (settled(Some(first)), first);
        for (topology, while_down) in steps {
            set_topology(&mut cluster, Some(topology));
            if while_down {
                cluster.restart();
            }
            prop_assert_eq!(resent(&mut cluster), if topology == last { Vec::new() } else { all().to_vec() });
            last = topology;
        }
        cluster.restart();
        prop_assert!(cluster.settle().unwrap().is_empty());
    }
}
