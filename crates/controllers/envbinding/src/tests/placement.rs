//! Environments that name a namespace, no cluster, or every cluster.

use std::time::Duration;

use yurt_api::kind::DEPLOYMENT;

use super::*;
use crate::engine::{karmada, single_cluster::Namespace};

fn placed(name: &str, placement: &Value) -> Value {
    json!({"name": name, "placement": placement})
}

fn fleet() -> Simulator {
    let mut hub = hub(&["--karmada-kubeconfig=unread", "--karmada-allow=user:admin=*"]);
    for name in ["default", "test", "stage"] {
        hub.put(Namespace::KIND, json!({"metadata": {"name": name}}));
    }
    add_cluster(&mut hub, "a", "prod");
    add_cluster(&mut hub, "b", "none");
    hub
}

#[test]
fn a_namespace_beside_a_cluster_is_where_the_objects_go() {
    let mut hub = fleet();
    hub.serve(&[karmada::CLUSTER, karmada::WORK]);
    hub.put(karmada::CLUSTER, json!({"metadata": {"name": "a"}}));
    let envs = [placed("prod", &json!({"clusterSelector": {"name": "a"}, "namespaceSelector": {"name": "shop"}}))];
    for (engine, kind) in [("ocm", WORK), ("karmada", karmada::WORK)] {
        submit(&mut hub, "admin", &binding(engine, &envs));
        hub.advance(Duration::from_secs(5)).unwrap();
        assert_eq!(hub.list(kind)[0]["spec"]["workload"]["manifests"][0]["metadata"]["namespace"], "shop");
        assert_eq!(status(&hub)["clusterDecisions"], json!([{"env": "prod", "cluster": "a", "namespace": "shop"}]));
    }
}

#[test]
fn an_environment_that_names_no_cluster_stays_in_this_one_beside_those_that_do() {
    let mut hub = fleet();
    let mut envs = vec![
        env("prod", &[]),
        json!({"name": "bare"}),
        placed("test", &json!({"namespaceSelector": {"name": "test"}})),
        placed("stage", &json!({"clusterSelector": {"name": "local"}, "namespaceSelector": {"name": "stage"}})),
    ];
    submit(&mut hub, "admin", &binding("ocm", &envs));
    assert_eq!(keys(&hub, DEPLOYMENT), ["default/web", "stage/web", "test/web"]);
    assert_eq!(keys(&hub, WORK), ["a/app-prod"]);
    assert_eq!(status(&hub)["engines"], json!(["ocm", "single-cluster"]));
    hub.delete(DEPLOYMENT, "test/web");
    hub.advance(Duration::from_mins(2)).unwrap();
    assert_eq!(keys(&hub, DEPLOYMENT).len(), 3);

    envs[2]["placement"]["clusterSelector"] = json!({"name": "b"});
    submit(&mut hub, "admin", &binding("ocm", &envs));
    assert_eq!(keys(&hub, DEPLOYMENT), ["default/web", "stage/web"]);
    assert_eq!(keys(&hub, WORK), ["a/app-prod", "b/app-test"]);
    hub.delete(KIND, BINDING);
    hub.advance(Duration::from_secs(5)).unwrap();
    assert!([DEPLOYMENT, WORK, KIND].iter().all(|kind| hub.list(kind).is_empty()));
}

#[test]
fn this_cluster_needs_the_authors_rights_and_no_other_engine() {
    let mut hub = hub(&[]);
    let envs = ["test", "stage"].map(|name| placed(name, &json!({"namespaceSelector": {"name": name}})));
    submit(&mut hub, "test", &binding("karmada", &envs));
    assert_reports(&hub, "environment stage: stage: test may not get Deployment");
    assert_eq!(keys(&hub, DEPLOYMENT), ["test/web"]);
    assert_eq!(status(&hub)["engines"], json!(["single-cluster"]));
}

#[test]
fn all_chooses_every_cluster_and_allow_empty_makes_no_match_no_failure() {
    let mut hub = fleet();
    submit(&mut hub, "admin", &binding("ocm", &[placed("all", &json!({"clusterSelector": {"all": true}}))]));
    add_cluster(&mut hub, "c", "none");
    hub.settle().unwrap();
    assert_eq!(keys(&hub, WORK), ["a/app-all", "b/app-all", "c/app-all"]);

    let mut canary = env("canary", &[]);
    canary["placement"]["clusterSelector"]["allowEmpty"] = json!(true);
    submit(&mut hub, "admin", &binding("ocm", &[canary]));
    assert_eq!((keys(&hub, WORK).len(), &condition(&hub, "Ready")["status"]), (0, &json!("True")));
    add_cluster(&mut hub, "b", "canary");
    hub.settle().unwrap();
    assert_eq!(keys(&hub, WORK), ["b/app-canary"]);
}
