//! `--watch`.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Process, eventually, items, name, scratch_dir};

use super::{User, add_node, install_crds, ready, rows};

const POOLS: &str = "nodepools.apps.openyurt.io";

/// Waits for the newest whole report to be acceptable, and returns all so far, the newest first.
#[track_caller]
fn wait_for(watcher: &Process, what: &str, accept: impl Fn(&Value) -> bool) -> Vec<Value> {
    let reports = || {
        watcher.assert_running();
        let mut reports: Vec<Value> =
            serde_json::Deserializer::from_str(&watcher.log()).into_iter().map_while(Result::ok).collect();
        reports.reverse();
        reports
    };
    eventually(what, reports, |reports| reports.first().is_some_and(&accept))
}

#[test]
fn follows_the_fleet_by_watches_and_says_when_it_has_lost_them() {
    let cluster = Cluster::private().start();
    let (reader, folder) = (User::reader(&cluster), scratch_dir());
    add_node(&cluster, "lab-0", "lab", "True");
    let audit = cluster.audit();
    let watcher = Process::spawn(&mut reader.command(&["--watch", "-o", "json"]), &folder.path().join("output"));
    let has_gap = |report: &Value, resource: &str, reason: &str| {
        items(&report["gaps"]).iter().any(|gap| gap["resource"] == resource && gap["reason"] == reason)
    };
    wait_for(&watcher, "the missing CRD", |report| has_gap(report, POOLS, "NotServed"));

    // An older OpenYurt's CRD comes, and is upgraded while nobody serves conversions.
    let mut old = cluster.manager().manifests().into_iter().find(|manifest| name(manifest) == POOLS).unwrap();
    let versions = old["spec"]["versions"].as_array_mut().unwrap();
    versions.retain(|version| version["name"] == "v1beta1");
    versions[0]["storage"] = true.into();
    cluster.apply(&old);
    wait_for(&watcher, "the old version", |report| items(&report["gaps"]).iter().all(|gap| gap["resource"] != POOLS));
    install_crds(&cluster);
    let create = || cluster.pools().try_create(json!({"kind": "NodePool", "metadata": {"name": "lab"}})).map(drop);
    eventually("the new version to be stored", create, Result::is_ok).ok();
    wait_for(&watcher, "the new pool", |report| rows(report) == ["NodePool lab Healthy"]);
    // A probe of a slow list asks for one object.
    let node_lists = || {
        let lists =
            audit.requests().into_iter().filter(|request| request.verb == "list" && request.resource == "nodes");
        lists.filter(|request| !request.uri.ends_with("limit=1")).count()
    };
    let lists_at_first = node_lists();
    for (status, row) in [("Unknown", "NodePool lab Offline"), ("True", "NodePool lab Healthy")] {
        cluster.nodes().patch_status("lab-0", json!({"conditions": ready(status)}));
        let reports = wait_for(&watcher, row, |report| rows(report) == [row]);
        assert!(reports.windows(2).all(|pair| pair[0] != pair[1]), "{reports:?}");
    }
    assert!(lists_at_first > 0 && node_lists() == lists_at_first, "{:?}", audit.requests());
    assert_eq!(audit.writes(), []);

    cluster.stop_api_server();
    wait_for(&watcher, "a warning", |report| {
        has_gap(report, "nodes", "Stale") && rows(report) == ["NodePool lab Healthy"]
    });
}
