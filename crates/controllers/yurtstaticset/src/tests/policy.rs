use std::time::Duration;

use yurt_api::keys::{ROLLOUT_POLICY, ROLLOUT_RETRY};
use yurt_node_upgrade::testing::simulate;

use super::*;

/// In the order of [`images`].
const NODES: [&str; 4] = ["a-0", "b-0", "lab-0", "loose"];

fn under_policy(budget: usize, on_failure: &str) -> Simulator {
    let mut cluster = Hub::install(&NODES, "v1", budget);
    cluster.follow_policy(KIND, SET, json!({"waves": [{"name": "canary", "pools": ["lab"]}], "onFailure": on_failure}));
    cluster
}

fn revision_images(cluster: &Simulator) -> Vec<String> {
    let names = cluster.list(CONFIG_MAP).into_iter().map(name_of).filter(|name| name.starts_with("yss-revision-"));
    let mut images: Vec<_> = names.map(|name| image_in(&manifest(cluster, &key(&name)))).collect();
    images.sort();
    images
}

#[test]
fn workers_mount_their_revision_and_the_sets_config_map_advances_last() {
    let mut cluster = under_policy(4, "Halt");
    Hub::edit(&mut cluster, "v2");
    for wave in [&["lab-0"][..], &["a-0", "b-0"], &["loose"]] {
        assert_eq!(started(&mut cluster), wave);
        assert_eq!(
            (image_in(&manifest(&cluster, CURRENT)).as_str(), revision_images(&cluster).join(" ")),
            ("v1", "v1 v2".into())
        );
        cluster.assert_at_rest();
        for node in wave {
            finish(&mut cluster, node);
        }
    }
    cluster.assert_at_rest();
    assert_eq!(
        (image_in(&manifest(&cluster, CURRENT)).as_str(), revision_images(&cluster).join(" ")),
        ("v2", "v1 v2".into()),
        "the manifest before stays, for an undo"
    );
    assert_eq!(status(&cluster), "4 4 4 AllUpgraded");

    cluster.annotate(KIND, SET, ROLLOUT_POLICY, json!(null));
    cluster.settle().unwrap();
    assert_eq!(cluster.list(CONFIG_MAP).len(), 1);
}

#[test]
fn a_failed_worker_stops_the_rollout_at_once_and_a_retry_starts_it_afresh() {
    let mut cluster = under_policy(4, "Halt");
    Hub::edit(&mut cluster, "broken");
    run_on(&mut cluster);
    assert_eq!((images(&cluster), workers(&cluster).len()), (vec!["v1".to_owned(); 4], 1));
    assert!(json::text(&cluster.rollout_status()["message"]).starts_with("node lab-0 failed: the pod is not running."));

    cluster.delete(POD, &key(&name_of(&workers(&cluster)[0])));
    assert_eq!(started(&mut cluster), NONE);
    cluster.annotate(KIND, SET, ROLLOUT_RETRY, json!("1"));
    assert_eq!(started(&mut cluster), ["lab-0"]);
}

#[test]
fn the_retry_annotation_replaces_a_failed_worker_once() {
    let mut cluster = under_policy(4, "Halt");
    Hub::edit(&mut cluster, "broken");
    run_on(&mut cluster);
    cluster.annotate(KIND, SET, ROLLOUT_RETRY, json!("1"));
    assert_eq!(started(&mut cluster), ["lab-0"]);
    finish(&mut cluster, "lab-0");
    assert_eq!(started(&mut cluster), NONE);
    assert!(json::text(&cluster.rollout_status()["message"]).starts_with("node lab-0 failed: the pod is not running."));
}

#[test]
fn rollback_restores_the_last_good_manifest_even_while_a_silent_node_holds_the_budget() {
    let mut cluster = under_policy(1, "Rollback");
    let good = manifest(&cluster, CURRENT);
    Hub::edit(&mut cluster, "v2");
    cluster.settle().unwrap();
    finish(&mut cluster, "lab-0");
    assert_eq!(started(&mut cluster), ["a-0"]);
    Hub::step(&mut cluster, "a-0");
    cluster.set_online("a-0", false);
    cluster.advance(Duration::from_mins(10)).unwrap();
    run_on(&mut cluster);
    assert_eq!(images(&cluster), ["v2", "v1", "v1", "v1"]);
    assert_eq!(
        (hash_in(mirror(&cluster, "lab-0")), &cluster.rollout_status()["reason"]),
        (hash_in(&good), &json!("RollingBack"))
    );
    assert_eq!(image_in(&cluster.get(KIND, SET).unwrap()["spec"]["template"]), "v2");

    cluster.set_online("a-0", true);
    run_on(&mut cluster);
    assert_eq!(images(&cluster), ["v1"; 4]);
    assert_eq!(cluster.rollout_status()["state"], "RolledBack");
    cluster.assert_at_rest();
}

#[test]
fn a_first_install_is_not_held_back_and_ota_conflicts_with_a_policy() {
    let mut cluster = empty(&NODES);
    let mut first = set("hub", "v1", &json!({}));
    first["metadata"]["annotations"] = json!({ROLLOUT_POLICY: "missing"});
    join(&mut cluster, first, &NODES);
    Hub::edit(&mut cluster, "v2");
    assert_eq!(started(&mut cluster), NONE);
    assert_eq!(
        (image_in(&manifest(&cluster, CURRENT)).as_str(), status(&cluster).as_str()),
        ("v1", "4 4 0 RolloutPolicy")
    );

    change(&mut cluster, SET, &json!({"upgradeStrategy": {"type": "OTA"}}));
    cluster.settle().unwrap();
    assert_eq!(cluster.rollout_status()["reason"], "Conflict");
}

#[test]
fn random_outages_edits_and_restarts_never_break_the_budget_or_the_waves() {
    let moves: usize = (0..20).map(|seed| simulate::<Hub>(seed, true)).sum();
    assert!(moves > 20 * 15, "only {moves} workers were started");
}
