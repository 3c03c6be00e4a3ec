use std::time::Duration;

use yurt_api::kind::{CLUSTER_ROLE, DEPLOYMENT};

use super::*;
use crate::engine::single_cluster::Namespace;

fn cluster() -> Simulator {
    let mut hub = hub(&[]);
    for name in ["prod", "test"] {
        hub.put(Namespace::KIND, json!({"metadata": {"name": name, "labels": {"tier": name}}}));
    }
    hub
}

fn image<'h>(hub: &'h Simulator, key: &str) -> &'h Value {
    &containers(hub.get(DEPLOYMENT, key).unwrap())[0]["image"]
}

#[test]
fn each_namespace_gets_its_own_patch_and_drift_is_undone() {
    let mut hub = cluster();
    let envs = [env("prod", &[]), env("test", &[web(&json!({"image": "web:2"}))]), env("nowhere", &[])];
    submit(&mut hub, "admin", &binding("single-cluster", &envs));
    assert_reports(&hub, "environment nowhere: placement: no namespace matches");
    hub.patch(DEPLOYMENT, "prod/web", &json!({"spec": {"template": null}})).unwrap();
    hub.advance(Duration::from_mins(2)).unwrap();
    assert_eq!([image(&hub, "prod/web"), image(&hub, "test/web")], ["web:1", "web:2"]);
    hub.restart();
    assert!(hub.advance(Duration::from_mins(2)).unwrap().is_empty());
}

#[test]
fn nothing_is_made_that_the_author_may_not_make_or_that_is_taken() {
    let mut hub = cluster();
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"});
    let raw = json!({"name": "all", "type": "raw", "properties": role});
    submit(&mut hub, "test", &binding("single-cluster", &[env("prod", &[]), env("test", &[raw])]));
    assert_reports(&hub, "test may not get ClusterRole all");
    assert!(hub.list(DEPLOYMENT).is_empty() && hub.list(CLUSTER_ROLE).is_empty());
    hub.put(DEPLOYMENT, json!({"metadata": {"name": "web", "namespace": "prod"}}));
    submit(&mut hub, "admin", &binding("single-cluster", &[env("prod", &[])]));
    assert_reports(&hub, "not this binding's");
    assert!(image(&hub, "prod/web").is_null());
}

#[test]
fn changing_the_engine_withdraws_what_the_last_one_made() {
    let mut hub = cluster();
    add_cluster(&mut hub, "a", "prod");
    submit(&mut hub, "admin", &binding("single-cluster", &[env("prod", &[])]));
    assert_eq!(keys(&hub, DEPLOYMENT), ["prod/web"]);
    submit(&mut hub, "admin", &binding("ocm", &[env("prod", &[])]));
    hub.advance(Duration::from_secs(5)).unwrap();
    assert_eq!(
        (keys(&hub, DEPLOYMENT).len(), keys(&hub, WORK).len(), &status(&hub)["engines"]),
        (0, 1, &json!(["ocm"]))
    );
}

#[test]
fn a_binding_is_ready_only_once_its_new_pods_have_replaced_the_old_ones() {
    let mut hub = cluster();
    let summary =
        |hub: &Simulator| ["Ready", "Reconciling", "Stalled"].map(|name| condition(hub, name)["status"] == "True");
    submit(&mut hub, "admin", &binding("single-cluster", &[env("prod", &[])]));
    for (pods, updated, is_ready) in [(1, 0, false), (2, 1, false), (1, 1, true)] {
        let counts = json!({"replicas": pods, "updatedReplicas": updated, "readyReplicas": 1});
        hub.patch(DEPLOYMENT, "prod/web", &json!({"status": counts})).unwrap();
        hub.advance(Duration::from_mins(2)).unwrap();
        assert_eq!(summary(&hub), [is_ready, !is_ready, false], "{counts}");
    }
    submit(&mut hub, "admin", &binding("single-cluster", &[env("nowhere", &[])]));
    assert_eq!(summary(&hub), [false, false, true]);
}
