//! StatefulSets: the fields that cannot change, and the name that their claims depend on.

use serde_json::json;
use yurt_api::kind::PERSISTENT_VOLUME_CLAIM;

use super::*;

fn database() -> Value {
    let mut stateful = template("db:1");
    stateful["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}}]);
    let mut set = set("");
    set["spec"]["workload"]["workloadTemplate"] = json!({"statefulSetTemplate": stateful});
    set
}

#[test]
fn a_change_of_an_immutable_field_draws_a_warning_wherever_it_is_made() {
    let in_template = |spec: Value| json!({"workloadTemplate": {"statefulSetTemplate": {"spec": spec}}});
    let by_tweak = |pool: &str, field: &str, value: &str| {
        let patch = json!({"operation": "add", "path": format!("/spec/{field}"), "value": value});
        json!({"workloadTweaks": [{"pools": [pool], "tweaks": {"patches": [patch]}}]})
    };
    for (workload, is_warned) in [
        (in_template(json!({"serviceName": "db"})), true),
        (by_tweak("b", "podManagementPolicy", "Parallel"), true),
        (by_tweak("b", "podManagementPolicy", "OrderedReady"), false),
        (by_tweak("other", "serviceName", "db"), false),
        (in_template(json!({"replicas": 3})), false),
    ] {
        let mut cluster = running(database());
        let edited = cluster.patched(SET, WEB, &json!({"spec": {"workload": workload}})).unwrap();
        let warnings = cluster.submit("me", SET, edited).unwrap().warnings;
        assert_eq!(warnings.concat().contains("--cascade=orphan"), is_warned, "{workload}: {warnings:?}");
    }
}

#[test]
fn a_new_stateful_set_takes_the_name_that_the_apps_newest_claims_in_its_pool_bear() {
    let mut cluster = cluster();
    for (name, pool, year) in [
        ("data-web-a-older-0", "a", 2020),
        ("data-web-a-x7k2p-0", "a", 2021),
        ("data-till-a-x7k2p-0", "a", 2022),
        ("data-web-b-b-x7k2p-0", "b", 2022),
    ] {
        let (labels, created) = (json!({WORKLOAD_POOL: pool}), format!("{year}-01-01T00:00:00Z"));
        let metadata = json!({"name": name, "namespace": "shop", "labels": labels, "creationTimestamp": created});
        cluster.put(PERSISTENT_VOLUME_CLAIM, json!({"metadata": metadata}));
    }
    cluster.put(SET, database());
    cluster.settle().unwrap();
    let made = workloads(&cluster);
    assert_eq!(key_of(&made["a"]), "shop/web-a-x7k2p");
    assert_eq!(key_of(&made["b"]), key_of(&workloads(&running(database()))["b"]), "that claim is another set's");
}
