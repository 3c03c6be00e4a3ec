use proptest::prelude::*;
use yurt_api::kind::CONFIG_MAP;

use super::*;
use crate::engine::ocm::{PLACEMENT_LABEL, Placement, PlacementDecision};

fn fleet() -> Simulator {
    let mut hub = hub(&[]);
    for (name, tier) in [("a", "prod"), ("b", "prod"), ("c", "prod"), ("t", "test")] {
        add_cluster(&mut hub, name, tier);
    }
    hub
}

fn go_offline(hub: &mut Simulator, cluster: &str) {
    hub.patch(CLUSTER, cluster, &json!({"status": null})).unwrap();
}

fn placed(placement: &Value) -> Value {
    binding("ocm", &[json!({"name": "prod", "placement": placement})])
}

fn recorded<'h>(hub: &'h Simulator, key: &str) -> &'h Value {
    &hub.get(CONFIG_MAP, key).unwrap()["data"]
}

#[test]
fn labels_reach_every_match_and_only_unlabelling_withdraws() {
    let mut hub = fleet();
    submit(&mut hub, "admin", &binding("ocm", &[env("prod", &[])]));
    assert_eq!(keys(&hub, WORK), ["a/app-prod", "b/app-prod", "c/app-prod"]);
    let page: Value = serde_saphyr::from_str(json::text(&recorded(&hub, BINDING)["prod"])).unwrap();
    assert_eq!((&page["metadata"]["namespace"], &status(&hub)["phase"]), (&json!("a"), &json!("finished")));

    add_cluster(&mut hub, "b", "none");
    go_offline(&mut hub, "c");
    add_cluster(&mut hub, "d", "prod");
    let mut writes: Vec<String> = hub.settle().unwrap().iter().map(|write| write.change.to_string()).collect();
    writes.retain(|write| !write.ends_with("(status)"));
    assert_eq!(writes, ["create ManifestWork d/app-prod", "delete ManifestWork b/app-prod"]);
    assert_eq!(status(&hub)["environments"][0]["offline"], 1);
}

#[test]
fn a_name_chooses_one_cluster_and_a_count_keeps_its_choice() {
    let mut hub = fleet();
    submit(&mut hub, "admin", &placed(&json!({"clusterSelector": {"name": "t"}})));
    assert_eq!(keys(&hub, WORK), ["t/app-prod"]);
    go_offline(&mut hub, "a");
    submit(&mut hub, "admin", &placed(&json!({"clusterSelector": {"labels": {"tier": "prod"}, "count": 1}})));
    go_offline(&mut hub, "b");
    hub.settle().unwrap();
    assert_eq!(keys(&hub, WORK), ["b/app-prod"]);
}

#[test]
fn a_named_placement_is_followed_except_when_it_drops_an_offline_cluster() {
    let mut hub = fleet();
    let unsatisfied =
        json!([{"type": "PlacementSatisfied", "status": "False", "reason": "NoManagedClusterSetBindings"}]);
    hub.put(
        Placement::KIND,
        json!({"metadata": {"name": "p", "namespace": "default"}, "status": {"conditions": unsatisfied}}),
    );
    submit(&mut hub, "admin", &placed(&json!({"placementName": "p"})));
    assert_reports(&hub, "NoManagedClusterSetBindings");
    let decide = |hub: &mut Simulator, name: &str, clusters: &[&str]| {
        let decisions: Value = clusters.iter().map(|cluster| json!({"clusterName": cluster})).collect();
        let metadata = json!({"name": name, "namespace": "default", "labels": {PLACEMENT_LABEL: "p"}});
        hub.put(PlacementDecision::KIND, json!({"metadata": metadata, "status": {"decisions": decisions}}));
        hub.settle().unwrap();
    };
    decide(&mut hub, "p-1", &["a", "b"]);
    decide(&mut hub, "p-2", &["t"]);
    go_offline(&mut hub, "a");
    decide(&mut hub, "p-1", &[]);
    assert_eq!(keys(&hub, WORK), ["a/app-prod", "t/app-prod"]);
}

#[test]
fn a_bad_environment_fails_alone_and_keeps_its_last_delivery() {
    let mut hub = fleet();
    let with = |image: Value| binding("ocm", &[env("test", &[web(&json!({"image": image}))]), env("prod", &[])]);
    submit(&mut hub, "admin", &with(json!("web:2")));
    let mut broken = with(Value::Null);
    broken["spec"]["appTemplate"]["spec"]["components"][0]["properties"]["image"] = json!("web:3");
    submit(&mut hub, "admin", &broken);
    assert_reports(&hub, "environment test: component web: properties.image: is required");
    assert_eq!(status(&hub)["phase"], "rendering");
    assert_eq!(containers(&manifests(&hub, "t/app-test")[0])[0]["image"], "web:2");
    assert_eq!(containers(&manifests(&hub, "a/app-prod")[0])[0]["image"], "web:3");
    assert!(json::text(&recorded(&hub, BINDING)["test"]).contains("web:2"));
    submit(&mut hub, "admin", &with(json!("web:4")));
    assert_eq!(condition(&hub, "Synced")["status"], "True");
}

#[test]
fn output_resources_to_delivers_nothing_and_spares_a_foreign_config_map() {
    let mut hub = fleet();
    let mut binding = binding("ocm", &[env("test", &[])]);
    submit(&mut hub, "admin", &binding);
    hub.put(CONFIG_MAP, json!({"metadata": {"name": "taken", "namespace": "default"}, "data": {"a": "b"}}));
    binding["spec"]["outputResourcesTo"] = json!({"name": "taken"});
    submit(&mut hub, "admin", &binding);
    assert_reports(&hub, "ConfigMap default/taken exists and is not this binding's");
    assert_eq!((keys(&hub, WORK).len(), recorded(&hub, "default/taken")), (0, &json!({"a": "b"})));
    binding["spec"]["outputResourcesTo"] = json!({"name": "out", "namespace": "other"});
    submit(&mut hub, "ann", &binding);
    assert_reports(&hub, "ann may not create configmaps in namespace other");
    binding["spec"]["outputResourcesTo"]["name"] = json!("copy");
    submit(&mut hub, "admin", &binding);
    assert_eq!(recorded(&hub, "other/copy"), recorded(&hub, BINDING));
}

#[test]
fn what_is_too_large_is_explained_and_secrets_are_not_recorded() {
    let mut hub = fleet();
    let raw = |kind: &str, text: String| json!({"name": "raw", "type": "raw", "properties": {"apiVersion": "v1", "kind": kind, "data": {"a": text}}});
    let envs =
        [env("prod", &[raw("ConfigMap", "x".repeat(1 << 20))]), env("test", &[raw("Secret", "aHVudGVy".into())])];
    submit(&mut hub, "admin", &binding("ocm", &envs));
    assert_reports(&hub, "a work holds 512000");
    assert_reports(&hub, "environment prod is not recorded");
    assert_eq!(keys(&hub, WORK), ["t/app-test"]);
    assert_eq!(manifests(&hub, "t/app-test")[1]["data"]["a"], "aHVudGVy");
    let page = json::text(&recorded(&hub, BINDING)["test"]);
    assert!(page.contains("Secret") && !page.contains("aHVudGVy"), "{page}");
}

#[test]
fn a_cluster_whose_old_pod_is_ready_beside_an_unready_one_is_not_ready() {
    let mut hub = fleet();
    submit(&mut hub, "admin", &binding("ocm", &[env("prod", &[])]));
    let facts = ["Applied", "Available"].map(|name| json!({"type": name, "status": "True", "observedGeneration": 1}));
    for (pods, ready_clusters) in [(2, 0), (1, 1)] {
        let values = [("Replicas", pods), ("ReadyReplicas", 1)]
            .map(|(name, count)| json!({"name": name, "fieldValue": {"integer": count}}));
        let reports = json!([{"resourceMeta": {"ordinal": 0}, "statusFeedback": {"values": values}}]);
        let reported = json!({"conditions": facts, "resourceStatus": {"manifests": reports}});
        hub.patch(WORK, "a/app-prod", &json!({"status": reported})).unwrap();
        hub.settle().unwrap();
        assert_eq!(status(&hub)["environments"][0]["ready"], ready_clusters);
    }
}

#[test]
fn current_conditions_and_feedback_reach_the_status() {
    let mut hub = fleet();
    submit(&mut hub, "admin", &binding("ocm", &[env("prod", &[])]));
    let report = |hub: &mut Simulator, cluster: &str, applied: &str, generation: i64| {
        let fact =
            |name| json!({"type": name, "status": applied, "observedGeneration": generation, "message": "quota"});
        let values = json!([{"name": "ReadyReplicas", "fieldValue": {"integer": 1}}]);
        let reports = json!([{"resourceMeta": {"ordinal": 0}, "statusFeedback": {"values": values}}]);
        let reported =
            json!({"conditions": [fact("Applied"), fact("Available")], "resourceStatus": {"manifests": reports}});
        hub.patch(WORK, &format!("{cluster}/app-prod"), &json!({"status": reported})).unwrap();
        hub.settle().unwrap();
    };
    report(&mut hub, "a", "True", 1);
    report(&mut hub, "b", "False", 1);
    report(&mut hub, "c", "True", 0);
    let env = &status(&hub)["environments"][0];
    assert_eq!(["clusters", "applied", "ready", "failed"].map(|count| env[count].as_i64().unwrap()), [3, 1, 1, 1]);
    assert_eq!(env["details"][2], json!({"name": "a", "state": "Ready", "replicas": 1, "readyReplicas": 1}));
    assert_reports(&hub, "b: Applied is False: quota");
    go_offline(&mut hub, "c");
    report(&mut hub, "b", "True", 1);
    assert_eq!(condition(&hub, "Ready")["status"], "True");
}

#[test]
fn a_work_is_made_only_where_the_author_may_and_never_over_a_foreign_one() {
    let mut hub = fleet();
    hub.put(WORK, json!({"metadata": {"name": "app-prod", "namespace": "c"}, "spec": {"theirs": true}}));
    submit(&mut hub, "a", &binding("ocm", &[env("prod", &[])]));
    assert_reports(&hub, "a may not create manifestworks in namespace b");
    assert!(json::text(&status(&hub)["environments"][0]["details"][1]["message"]).contains("not this binding's"));
    hub.delete(KIND, BINDING);
    hub.settle().unwrap();
    assert_eq!(keys(&hub, WORK), ["c/app-prod"]);
    assert_eq!(hub.get(WORK, "c/app-prod").unwrap()["spec"], json!({"theirs": true}));
}

#[test]
fn drift_is_undone_and_removal_takes_only_its_own() {
    let mut hub = fleet();
    submit(&mut hub, "admin", &binding("ocm", &[env("prod", &[]), env("test", &[])]));
    hub.patch(WORK, "t/app-test", &json!({"spec": {"workload": {"manifests": []}}})).unwrap();
    submit(&mut hub, "admin", &binding("ocm", &[env("test", &[])]));
    assert_eq!((keys(&hub, WORK).len(), manifests(&hub, "t/app-test").len()), (1, 1));
    assert!(recorded(&hub, BINDING)["prod"].is_null());
    hub.delete(KIND, BINDING);
    hub.settle().unwrap();
    assert!([WORK, CONFIG_MAP, KIND].iter().all(|kind| hub.list(kind).is_empty()));
}

#[test]
fn two_environments_that_put_one_object_on_one_cluster_are_warned_of() {
    let mut hub = fleet();
    let mut second = env("test", &[]);
    second["name"] = json!("again");
    submit(&mut hub, "admin", &binding("ocm", &[env("test", &[]), second]));
    assert_eq!(
        condition(&hub, "Warning")["message"],
        "environments test and again both put Deployment.apps default/web on t"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn works_follow_the_labels_and_a_restart_writes_nothing(moves in prop::collection::vec((0..4, 0..3_usize), 1..8)) {
        let mut hub = hub(&[]);
        submit(&mut hub, "admin", &binding("ocm", &[env("prod", &[]), env("test", &[])]));
        let mut tiers = std::collections::BTreeMap::new();
        for (cluster, tier) in moves {
            let (name, tier) = (format!("c{cluster}"), ["prod", "test", "none"][tier]);
            add_cluster(&mut hub, &name, tier);
            tiers.insert(name, tier);
            hub.settle().unwrap();
        }
        let wanted = tiers.iter().filter(|(_, tier)| **tier != "none").map(|(name, tier)| format!("{name}/app-{tier}"));
        prop_assert_eq!(keys(&hub, WORK), wanted.collect::<Vec<_>>());
        hub.restart();
        prop_assert!(hub.settle().unwrap().is_empty());
    }
}
