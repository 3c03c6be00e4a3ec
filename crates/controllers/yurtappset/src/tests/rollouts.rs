//! A set under a RolloutPolicy. The rules themselves are tested in `yurt-rollout`.

use std::time::Duration;

use serde_json::json;
use yurt_api::{
    keys::ROLLOUT_POLICY,
    kind::{CONFIG_MAP, CONTROLLER_REVISION},
    rolloutpolicy::{self},
};

use super::*;

const DEADLINE: Duration = Duration::from_mins(10);

/// Pool `a` is the canary.
fn under_policy(on_failure: &str) -> Simulator {
    let mut annotated = set("web:1");
    annotated["metadata"]["annotations"] = json!({ROLLOUT_POLICY: "careful"});
    annotated["spec"]["revisionHistoryLimit"] = json!(1);
    let mut cluster = running(annotated);
    let spec = json!({"waves": [{"name": "canary", "pools": ["a"]}], "onFailure": on_failure});
    cluster.put(rolloutpolicy::KIND, json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": spec}));
    cluster
}

fn last_event(cluster: &Simulator, reason: &str) -> String {
    cluster.events().iter().rfind(|event| event.reason == reason).map(|event| event.message.clone()).unwrap_or_default()
}

#[test]
fn a_good_image_goes_to_the_canary_first() {
    let mut cluster = under_policy("Halt");
    change_template(&mut cluster, &template("web:2"));
    assert_eq!(images(&cluster), "a=web:2 b=web:1");
    assert!(last_event(&cluster, "WaveStarted").ends_with("wave canary"));
    turn_ready(&mut cluster);
    assert_eq!(images(&cluster), "a=web:2 b=web:2");
    turn_ready(&mut cluster);
    assert!(!last_event(&cluster, "RolloutComplete").is_empty());
    assert_eq!(cluster.list(CONTROLLER_REVISION).len(), 2, "the one before stays, for an undo");
    change_template(&mut cluster, &template("web:3"));
    turn_ready(&mut cluster);
    turn_ready(&mut cluster);
    assert_eq!(cluster.list(CONTROLLER_REVISION).len(), 2);
}

#[test]
fn rollback_and_new_pools_use_the_last_good_revision_which_is_never_pruned() {
    let mut cluster = under_policy("Rollback");
    for image in ["web:2", "broken"] {
        change_template(&mut cluster, &template(image));
    }
    turn_ready(&mut cluster);
    cluster.put(POOL, pool("c", "store"));
    cluster.advance(DEADLINE).unwrap();
    assert_eq!(images(&cluster), "a=web:1 b=web:1 c=web:1");
    assert_eq!(last_event(&cluster, "RolledBack"), "", "the canary is not ready yet");
    turn_ready(&mut cluster);
    assert!(last_event(&cluster, "RolledBack").contains("pool a failed"));
    assert_eq!(cluster.get(SET, WEB).unwrap()["spec"]["workload"], set("broken")["spec"]["workload"]);

    tweak(&mut cluster, &json!([{"pools": ["a", "b"], "tweaks": {"replicas": 3}}]));
    assert_eq!(images(&cluster), "a=web:1 b=web:1 c=web:1");
    assert_eq!(
        workloads(&cluster).values().map(|workload| workload["spec"]["replicas"].clone()).collect::<Vec<_>>(),
        [3, 3, 1]
    );
}

#[test]
fn replicas_alone_are_not_a_rollout() {
    let mut cluster = under_policy("Halt");
    edit(&mut cluster, rolloutpolicy::KIND, "shop/careful", &json!({"spec": {"paused": true}}));
    change_template(&mut cluster, &json!({"spec": {"replicas": 2}}));
    assert!(workloads(&cluster).values().all(|workload| workload["spec"]["replicas"] == 2));
    assert_eq!(cluster.waits().count(), 0);
}

#[test]
fn an_edit_for_another_pool_does_not_smuggle_a_bad_image_past_the_canary() {
    let mut cluster = under_policy("Halt");
    change_template(&mut cluster, &template("broken"));
    let patches = json!([{"operation": "add", "path": "/spec/minReadySeconds", "value": 1}]);
    tweak(&mut cluster, &json!([{"pools": ["b"], "tweaks": {"patches": patches}}]));
    turn_ready(&mut cluster);
    cluster.advance(DEADLINE).unwrap();
    assert_eq!(images(&cluster), "a=broken b=web:1");
    assert!(!last_event(&cluster, "RolloutHalted").is_empty());
}

#[test]
fn an_edit_that_does_not_concern_an_offline_canary_does_not_wait_for_it() {
    let mut cluster = under_policy("Halt");
    edit(&mut cluster, POOL, "a", &json!({"status": {"readyNodeNum": 0}}));
    tweak(
        &mut cluster,
        &json!([{"pools": ["b"], "tweaks": {"containerImages": [{"name": "web", "targetImage": "web:2"}]}}]),
    );
    assert_eq!(images(&cluster), "a=web:1 b=web:2");
}

#[test]
fn a_missing_policy_holds_the_rollout_until_the_annotation_goes() {
    let mut cluster = running(set("web:1"));
    let mut opted_in = set("web:2");
    opted_in["metadata"]["annotations"] = json!({ROLLOUT_POLICY: "absent"});
    edit(&mut cluster, SET, WEB, &opted_in);
    assert_eq!(images(&cluster), "a=web:1 b=web:1");
    assert!(last_event(&cluster, "RolloutBlocked").contains(r#"no RolloutPolicy "absent""#));

    edit(&mut cluster, SET, WEB, &json!({"metadata": {"annotations": null}}));
    assert_eq!((images(&cluster).as_str(), cluster.list(CONFIG_MAP).len()), ("a=web:2 b=web:2", 0));
}
