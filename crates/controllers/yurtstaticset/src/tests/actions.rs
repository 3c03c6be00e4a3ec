//! A failed worker decides nothing that is a policy's or a person's to decide.

use yurt_api::rolloutaction;

use super::*;

/// In the order of [`images`].
const NODES: [&str; 4] = ["a-0", "b-0", "c-0", "lab-0"];

fn under_policy(budget: usize, max_failed: usize) -> Simulator {
    let mut cluster = Hub::install(&NODES, "v1", budget);
    let stores = json!({"name": "stores", "pools": ["a", "b", "c"], "maxFailedPools": max_failed});
    cluster.follow_policy(KIND, SET, json!({"waves": [{"name": "canary", "pools": ["lab"]}, stores]}));
    cluster
}

/// Runs until `node` has a worker, which then fails for a cause of that node's own.
fn fail_on(cluster: &mut Simulator, node: &str) {
    for _ in NODES {
        cluster.settle().unwrap();
        if worker_on(cluster, node).is_none() {
            for other in NODES {
                finish(cluster, other);
            }
        }
    }
    let worker = worker_on(cluster, node).unwrap();
    cluster.patch(POD, &key(&name_of(&worker)), &json!({"status": {"phase": "Failed"}})).unwrap();
}

/// Acts, lets the nodes work, and returns their images.
#[track_caller]
fn after(cluster: &mut Simulator, action: Value) -> String {
    let action = cluster.act(KIND, SET, action);
    run_on(cluster);
    let answer = &cluster.get(rolloutaction::KIND, &action).unwrap()["status"];
    assert!(answer["phase"] == "Applied" || answer["phase"] == "InForce", "{answer}");
    cluster.assert_at_rest();
    images(cluster).join(" ")
}

#[test]
fn a_tolerated_failure_stops_no_other_node_and_its_pool_can_be_retried_alone() {
    let mut cluster = under_policy(1, 1);
    Hub::edit(&mut cluster, "v2");
    fail_on(&mut cluster, "a-0");
    run_on(&mut cluster);
    assert_eq!(
        (images(&cluster).join(" ").as_str(), &cluster.rollout_status()["state"]),
        ("v1 v2 v2 v2", &json!("Complete"))
    );
    assert!(status_message(&cluster).ends_with("run `rollout retry`"), "{}", status_message(&cluster));

    let stale = cluster.act(KIND, SET, json!({"action": "Retry"}));
    cluster.patch(rolloutaction::KIND, &stale, &json!({"spec": {"rollout": "r0-old"}})).unwrap();
    assert_eq!((started(&mut cluster).len(), workers(&cluster).len()), (0, 1));
    assert_eq!(after(&mut cluster, json!({"action": "Retry", "pool": "a"})), "v2 v2 v2 v2");
    assert_eq!(status(&cluster), "4 4 4 AllUpgraded");
}

#[test]
fn an_abort_goes_past_a_failed_worker_and_a_retry_clears_it() {
    let mut cluster = under_policy(1, 0);
    Hub::edit(&mut cluster, "v2");
    fail_on(&mut cluster, "b-0");
    run_on(&mut cluster);
    assert_eq!(images(&cluster).join(" "), "v2 v1 v1 v2");
    assert_eq!(after(&mut cluster, json!({"action": "Abort"})), "v1 v1 v1 v1");
    assert_eq!(after(&mut cluster, json!({"action": "Retry"})), "v2 v2 v2 v2");
}

#[test]
fn an_abort_withdraws_the_workers_that_have_not_started_and_waits_for_no_batch() {
    let mut cluster = under_policy(4, 0);
    Hub::edit(&mut cluster, "v2");
    cluster.settle().unwrap();
    finish(&mut cluster, "lab-0");
    assert_eq!(started(&mut cluster), ["a-0", "b-0", "c-0"]);
    Hub::step(&mut cluster, "a-0");
    cluster.set_online("c-0", false);
    cluster.act(KIND, SET, json!({"action": "Abort"}));
    cluster.settle().unwrap();
    let installs = |worker: &Value| format!("{} {}", worker["spec"]["nodeName"], image_in(&mounted(&cluster, worker)));
    let left: Vec<_> = workers(&cluster).iter().map(installs).collect();
    assert!(left.contains(&r#""lab-0" v1"#.into()) && left.iter().all(|it| it.ends_with("v1")), "{left:?}");
    cluster.set_online("c-0", true);
    run_on(&mut cluster);
    assert_eq!(images(&cluster), ["v1"; 4]);
}

#[test]
fn a_node_that_cannot_go_back_is_named_and_tries_again_when_its_worker_is_deleted() {
    let mut cluster = under_policy(4, 0);
    Hub::edit(&mut cluster, "v2");
    cluster.settle().unwrap();
    finish(&mut cluster, "lab-0");
    cluster.act(KIND, SET, json!({"action": "Abort"}));
    fail_on(&mut cluster, "lab-0");
    cluster.assert_at_rest();
    assert!(status_message(&cluster).starts_with("node lab-0 could not go to"), "{}", status_message(&cluster));
    cluster.delete(POD, &key(&name_of(&workers(&cluster)[0])));
    run_on(&mut cluster);
    assert_eq!(images(&cluster), ["v1"; 4]);
}

#[test]
fn an_undo_and_a_pin_find_their_revision_stored_whatever_a_worker_did() {
    let mut cluster = under_policy(1, 1);
    let first = hash_in(mirror(&cluster, "a-0")).to_owned();
    Hub::edit(&mut cluster, "v2");
    run_on(&mut cluster);
    Hub::edit(&mut cluster, "v3");
    fail_on(&mut cluster, "a-0");
    run_on(&mut cluster);
    assert_eq!(after(&mut cluster, json!({"action": "Pin", "pool": "c", "revision": first})), "v2 v3 v1 v3");
    assert_eq!(after(&mut cluster, json!({"action": "Undo"})), "v2 v2 v1 v2");
    assert_eq!(image_in(&manifest(&cluster, CURRENT)), "v2");
}

#[test]
fn without_a_policy_a_pause_holds_every_node_and_a_pin_sets_a_failed_one_aside() {
    let mut cluster = Hub::install(&NODES, "v1", 1);
    cluster.act(KIND, SET, json!({"action": "Pause"}));
    Hub::edit(&mut cluster, "v2");
    assert_eq!(started(&mut cluster), NONE);
    assert!(status_message(&cluster).contains("paused by admin"), "{}", status_message(&cluster));
    cluster.act(KIND, SET, json!({"action": "Resume"}));
    fail_on(&mut cluster, "b-0");
    run_on(&mut cluster);
    assert_eq!((images(&cluster).join(" ").as_str(), status(&cluster).as_str()), ("v2 v1 v1 v1", "4 4 1 WorkerFailed"));

    assert_eq!(after(&mut cluster, json!({"action": "Pin", "pool": "b"})), "v2 v1 v2 v2");
    assert!(is_ready(cluster.get(KIND, SET).unwrap()));
    assert_eq!(image_in(&manifest(&cluster, CURRENT)), "v2");
}
