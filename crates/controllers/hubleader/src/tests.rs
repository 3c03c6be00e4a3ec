use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use yurt_api::{
    json::{items, text},
    keys,
    kind::{CLUSTER_ROLE, CONFIG_MAP, NODE},
    nodepool::KIND as POOL,
};
use yurt_runtime::{ManagerSettings, Registration, flags};
use yurt_simulator::Simulator;

use crate::CONTROLLERS;

const MAP: &str = "kube-system/leader-hub-site";
const ROLE: &str = "yurt-hub-multiplexer";
const LABEL: &str = "openyurt.io/configmap-name";

fn put_node(cluster: &mut Simulator, number: u8, ready: bool) {
    let status = json!({
        "conditions": [{"type": "Ready", "status": if ready { "True" } else { "Unknown" }}],
        "addresses": [{"type": "InternalIP", "address": format!("192.0.2.{number}")}],
    });
    let metadata = json!({"name": format!("n{number}"), "labels": {keys::NODE_POOL: "site"}});
    cluster.put(NODE, json!({"metadata": metadata, "status": status}));
}

/// A pool of three Ready nodes, not yet settled.
fn site(spec: &Value) -> Simulator {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    cluster.put(POOL, json!({"metadata": {"name": "site"}, "spec": spec}));
    (1..=3).for_each(|number| put_node(&mut cluster, number, true));
    cluster
}

fn electing(replicas: i32) -> Value {
    json!({"enableLeaderElection": true, "leaderReplicas": replicas})
}

fn edit(cluster: &mut Simulator, kind: &'static yurt_api::Kind, key: &str, patch: &Value) -> usize {
    cluster.patch(kind, key, patch).unwrap();
    cluster.settle().unwrap().len()
}

fn status(cluster: &Simulator) -> &Value {
    &cluster.get(POOL, "site").unwrap()["status"]
}

fn data(cluster: &Simulator) -> &Value {
    &cluster.get(CONFIG_MAP, MAP).unwrap()["data"]
}

fn leaders(cluster: &Simulator) -> Vec<String> {
    items(&status(cluster)["leaderEndpoints"]).iter().map(|leader| text(&leader["nodeName"]).to_owned()).collect()
}

fn sharing(name: &str, resources: &[(&str, &str)]) -> Value {
    let scoped =
        resources.iter().map(|(group, resource)| json!({"group": group, "version": "v1", "resource": resource}));
    json!({"metadata": {"name": name}, "spec": {"poolScopeMetadata": scoped.collect::<Value>()}})
}

fn rule(group: &str, resources: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": ["list", "watch"]})
}

fn settled_rules(cluster: &mut Simulator) -> Value {
    cluster.settle().unwrap();
    cluster.get(CLUSTER_ROLE, ROLE).unwrap()["rules"].clone()
}

#[test]
fn only_the_leader_that_turns_unready_is_replaced() {
    let mut cluster = site(&electing(2));
    cluster.settle().unwrap();
    let [failing, staying] = leaders(&cluster).try_into().unwrap();
    edit(&mut cluster, NODE, &failing, &json!({"status": {"conditions": []}}));

    assert_eq!((&leaders(&cluster)[0], &status(&cluster)["leaderNum"]), (&staying, &json!(2)));
    let others = (1..=3).map(|n| format!("n{n}/192.0.2.{n}")).filter(|entry| !entry.starts_with(&failing));
    assert_eq!(data(&cluster)["leaders"], others.collect::<Vec<_>>().join(","));
}

#[test]
fn leaders_follow_marks_and_addresses() {
    let mut cluster = site(&electing(1));
    let mark = |value: Value| json!({"metadata": {"labels": {"leader": value}}});
    let address = |address: &str| json!({"status": {"addresses": [{"type": "InternalIP", "address": address}]}});
    let by_mark = json!({"leaderElectionStrategy": "mark", "leaderNodeLabelSelector": {"leader": "yes"}});
    edit(&mut cluster, POOL, "site", &json!({"spec": by_mark}));
    for (patch, expected, ready) in [
        (mark(json!("yes")), "n2/192.0.2.2", "True"),
        (address("192.0.2.2,n9/192.0.2.9"), "", "False"),
        (address("2001:db8::2"), "n2/2001:db8::2", "True"),
        (mark(Value::Null), "", "False"),
    ] {
        edit(&mut cluster, NODE, "n2", &patch);
        assert_eq!(
            (text(&data(&cluster)["leaders"]), text(&status(&cluster)["conditions"][0]["status"])),
            (expected, ready)
        );
    }
}

#[test]
fn a_node_that_its_pool_could_not_reach_is_told_so_and_never_leads() {
    let mut cluster = site(&electing(3));
    for (node, address) in [("n1", "127.0.0.1"), ("n2", "0.0.0.0")] {
        edit(&mut cluster, NODE, node, &json!({"status": {"addresses": [{"type": "InternalIP", "address": address}]}}));
    }
    assert_eq!(data(&cluster)["leaders"], "n3/192.0.2.3");
    let told: Vec<_> = cluster.events().iter().map(|event| (event.reason.name, event.subject.key.name())).collect();
    assert_eq!(told, [("UnusableAddress", "n1"), ("UnusableAddress", "n2")]);
}

#[test]
fn odd_settings_still_elect() {
    for (replicas, elected, reason) in [(-1, 1, "Elected"), (0, 1, "Elected"), (i32::MAX, 3, "TooFewCandidates")] {
        let mut cluster = site(&electing(replicas));
        edit(&mut cluster, POOL, "site", &json!({"spec": {"leaderElectionStrategy": "mark"}}));
        assert_eq!((leaders(&cluster).len(), text(&status(&cluster)["conditions"][0]["reason"])), (elected, reason));
    }
}

#[test]
fn switching_election_off_clears_the_leaders_and_no_other_status() {
    let mut cluster = site(&electing(2));
    let others = json!({"nodes": ["n1"], "conditions": [{"type": "Other", "status": "True"}]});
    edit(&mut cluster, POOL, "site", &json!({"status": others}));
    assert_eq!(items(&status(&cluster)["conditions"]).len(), 2);
    edit(&mut cluster, POOL, "site", &json!({"spec": {"enableLeaderElection": false}}));

    let mut expected = others;
    expected["leaderLastElectedTime"] = json!(cluster.now());
    assert_eq!(status(&cluster), &expected);
    assert_eq!((text(&data(&cluster)["leaders"]), text(&data(&cluster)["enable-leader-election"])), ("", "false"));
}

#[test]
fn the_config_map_is_restored_and_goes_with_its_pool() {
    let mut cluster = site(&electing(1));
    cluster.settle().unwrap();
    let essentials = |cluster: &Simulator| {
        let metadata = &cluster.get(CONFIG_MAP, MAP).unwrap()["metadata"];
        json!([metadata["labels"], metadata["ownerReferences"], data(cluster)])
    };
    let original = essentials(&cluster);
    assert_eq!(original[0], json!({LABEL: "leader-hub-site"}));
    for damage in [
        json!({"data": {"leaders": "x", "extra": "y"}}),
        json!({"metadata": {"labels": null}}),
        json!({"metadata": {"ownerReferences": null}}),
    ] {
        assert_eq!((edit(&mut cluster, CONFIG_MAP, MAP, &damage), essentials(&cluster)), (1, original.clone()));
    }
    cluster.delete(CONFIG_MAP, MAP);
    cluster.settle().unwrap();
    assert_eq!(essentials(&cluster), original);

    cluster.delete(POOL, "site");
    assert!(cluster.settle().unwrap().is_empty() && cluster.list(CONFIG_MAP).is_empty());
}

#[test]
fn under_another_working_namespace_the_config_maps_are_both_there_and_in_kube_system() {
    let command = flags::add(clap::Command::new("test"), CONTROLLERS.iter().flat_map(Registration::flags));
    let (matches, mut settings) = (command.get_matches_from(["test"]), ManagerSettings::default());
    settings.namespace = "fleet".into();
    let enabled = CONTROLLERS.iter().map(|controller| controller.enable(&matches, &settings).unwrap());
    let mut cluster = Simulator::new(enabled.collect(), "2030-01-01T00:00:00Z".parse().unwrap());
    let former = json!({"namespace": "kube-system", "name": "leader-hub-site", "labels": {LABEL: "leader-hub-site"}});
    cluster.put(CONFIG_MAP, json!({"metadata": former}));
    cluster.put(POOL, sharing("site", &[("", "services")]));
    cluster.put(POOL, sharing("new", &[]));
    cluster.settle().unwrap();

    assert_eq!(data(&cluster)["pool-scoped-metadata"], "/v1/services");
    assert_eq!(&cluster.get(CONFIG_MAP, "fleet/leader-hub-site").unwrap()["data"], data(&cluster));
    for key in ["kube-system/leader-hub-new", "fleet/leader-hub-new"] {
        assert_eq!(cluster.get(CONFIG_MAP, key).unwrap()["metadata"]["labels"][LABEL], "leader-hub-new");
    }
}

#[test]
fn a_pool_whose_name_is_too_long_for_the_label_is_told_so() {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    cluster.put(POOL, sharing(&"a".repeat(52), &[]));
    cluster.put(POOL, sharing(&"a".repeat(53), &[]));
    assert_eq!(cluster.settle().unwrap().len(), 1);
    assert_eq!(cluster.events().iter().map(|event| event.reason).collect::<Vec<_>>(), ["NameTooLong"]);
}

#[test]
fn the_role_is_the_union_of_the_pools_and_shrinks_with_them() {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    cluster.put(POOL, sharing("a", &[("discovery.k8s.io", "endpointslices"), ("", "services")]));
    cluster.put(POOL, sharing("b", &[("", "endpoints")]));
    let union = json!([rule("", &["endpoints", "services"]), rule("discovery.k8s.io", &["endpointslices"])]);
    assert_eq!(settled_rules(&mut cluster), union);
    edit(&mut cluster, CLUSTER_ROLE, ROLE, &json!({"rules": [rule("", &["secrets"])]}));
    assert_eq!(settled_rules(&mut cluster), union);
    cluster.delete(POOL, "a");
    assert_eq!(settled_rules(&mut cluster), json!([rule("", &["endpoints"])]));
}

#[test]
fn whatever_a_pool_stores_only_allowed_resources_are_granted() {
    let refused = [("", "secrets"), ("", "*"), ("*", "services"), ("", "nodes/proxy"), ("", "a,/v1/secrets")];
    let pool = sharing("site", &[&refused[..], &[("", "configmaps"), ("", "services")]].concat());
    for (flags, granted) in [
        (&[][..], &["services"][..]),
        (&["--allowed-pool-scope-resources= ConfigMaps,,services"], &["configmaps", "services"]),
    ] {
        let mut cluster = Simulator::with_flags(CONTROLLERS, flags).unwrap();
        cluster.put(POOL, pool.clone());
        assert_eq!(settled_rules(&mut cluster), json!([rule("", granted)]));
        assert_eq!(data(&cluster)["pool-scoped-metadata"], "/v1/configmaps,/v1/services");
        assert_eq!(cluster.events().len(), refused.len() + 2 - granted.len());
    }
    for entry in ["Secrets", "secrets.", "*", "pods/exec"] {
        let error = Simulator::with_flags(CONTROLLERS, &["--allowed-pool-scope-resources", entry]).err().unwrap();
        assert!(format!("{error:#}").contains("--allowed-pool-scope-resources cannot have"), "{entry}");
    }
}

#[test]
fn taking_over_writes_only_the_condition() {
    let mut cluster = site(&electing(2));
    let sitting = json!([{"nodeName": "n3", "address": "192.0.2.3"}, {"nodeName": "n1", "address": "192.0.2.1"}]);
    let mut pool = sharing("site", &[("discovery.k8s.io", "endpointslices"), ("", "services")]);
    pool["status"] =
        json!({"leaderEndpoints": sitting, "leaderNum": 2, "leaderLastElectedTime": "2026-01-01T00:00:00Z"});
    cluster.patch(POOL, "site", &pool).unwrap();
    let uid = &cluster.get(POOL, "site").unwrap()["metadata"]["uid"];
    let metadata = json!({
        "namespace": "kube-system",
        "name": "leader-hub-site",
        "labels": {LABEL: "leader-hub-site"},
        "ownerReferences": [{"apiVersion": "apps.openyurt.io/v1beta2", "kind": "NodePool", "name": "site", "uid": uid}],
    });
    let data = json!({
        "leaders": "n1/192.0.2.1,n3/192.0.2.3",
        "pool-scoped-metadata": "/v1/services,discovery.k8s.io/v1/endpointslices",
        "interconnectivity": "false",
        "enable-leader-election": "true",
    });
    cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": data}));
    let rules = [rule("discovery.k8s.io", &["endpointslices"]), rule("", &["services"])];
    cluster.put(CLUSTER_ROLE, json!({"metadata": {"name": ROLE}, "rules": rules}));

    assert_eq!(cluster.settle().unwrap().len(), 1);
    pool["status"]["conditions"] = status(&cluster)["conditions"].clone();
    assert_eq!(status(&cluster), &pool["status"]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(40) })]

    #[test]
    fn seats_stay_filled_and_no_healthy_leader_is_unseated(steps in prop::collection::vec((1..6u8, any::<bool>()), 1..12)) {
        let mut cluster = site(&electing(2));
        cluster.settle().unwrap();
        let mut ready = std::collections::BTreeSet::from(["n1", "n2", "n3"].map(String::from));
        for (number, is_ready) in steps {
            let before = leaders(&cluster);
            put_node(&mut cluster, number, is_ready);
            if is_ready { ready.insert(format!("n{number}")) } else { ready.remove(&format!("n{number}")) };
            cluster.settle().unwrap();
            let after = leaders(&cluster);
            prop_assert_eq!(after.len(), ready.len().min(2));
            prop_assert!(after.iter().all(|name| ready.contains(name)));
            prop_assert!(before.iter().all(|name| after.contains(name) || !ready.contains(name)));
        }
        cluster.restart();
        prop_assert!(cluster.settle().unwrap().is_empty());
    }
}
