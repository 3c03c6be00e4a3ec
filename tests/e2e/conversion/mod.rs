//! Node conversion. No Job controller runs here: the tests end the Jobs themselves.

mod outside;
mod refusals;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Resource, condition, eventually_eq, items, name, now, text, wait_until};

const POOL: &str = "apps.openyurt.io/nodepool";
const EDGE: &str = "openyurt.io/is-edge-worker";
const LAST_POOL: &str = "fleet.yurtmanager.io/last-pool";
const CONTROLLERS: &str = "nodepool,yurtnodeconversion";

fn jobs(cluster: &Cluster) -> Resource {
    cluster.api("batch/v1", "jobs").within("kube-system")
}

fn add_plain_node(cluster: &Cluster, node: &str) {
    cluster.create(cluster.node(node).without_label(EDGE).without_label("kubernetes.io/hostname").object());
}

fn set_pool(cluster: &Cluster, node: &str, pool: Option<&str>) {
    cluster.nodes().patch(node, json!({"metadata": {"labels": {POOL: pool}}}));
}

#[track_caller]
fn wait_for_state(cluster: &Cluster, node: &str, expected: &str) {
    let state = || {
        let node = cluster.nodes().get(node);
        let cordon = if node["spec"]["unschedulable"] == true { " cordoned" } else { "" };
        let edge = if node["metadata"]["labels"][EDGE] == "true" { " edge" } else { "" };
        format!("{}{cordon}{edge}", text(&condition(&node, "YurtNodeConversionFailed")["reason"]))
    };
    eventually_eq(node, state, expected);
}

/// The node's unfinished Job, once it goes in `direction`.
#[track_caller]
fn running_job(cluster: &Cluster, node: &str, direction: &str) -> Value {
    let start = format!("/usr/local/bin/entry.sh {direction} --node-name={node}");
    let is_it = |job: &Value| {
        job["status"] == json!({})
            && text(&job["spec"]["template"]["spec"]["containers"][0]["args"][0]).starts_with(&start)
    };
    jobs(cluster).wait_for_list(|jobs| jobs.iter().any(is_it)).into_iter().find(is_it).unwrap()
}

fn succeed(cluster: &Cluster, job: &Value) {
    jobs(cluster).patch_status(name(job), json!({"succeeded": 1}));
}

fn fail(cluster: &Cluster, job: &Value) {
    let conditions =
        ["FailureTarget", "Failed"].map(|kind| json!({"type": kind, "status": "True", "message": "no luck"}));
    jobs(cluster).patch_status(name(job), json!({"startTime": now(), "conditions": conditions}));
}

#[test]
fn nodes_are_converted_retried_and_reverted_but_only_when_asked() {
    let cluster = Cluster::private().start();
    let older = cluster.manager().controllers("nodepool").start();
    let pool = cluster.pool("site");
    cluster.create(cluster.node("legacy-edge").object());
    cluster.create(cluster.node("legacy-member").without_label(EDGE).pool(&pool).object());
    older.stop();
    let mut manager = older.setup().controllers(CONTROLLERS).start();
    cluster
        .api("v1", "events")
        .param("fieldSelector", "reason=ConversionHeld")
        .wait_for_list(|events| events.len() == 1);

    let node = &format!("{}.example.com", "a".repeat(60));
    add_plain_node(&cluster, node);
    set_pool(&cluster, node, Some(&pool));
    let job = running_job(&cluster, node, "convert");
    wait_for_state(&cluster, node, "Converting cordoned");
    fail(&cluster, &job);
    wait_for_state(&cluster, node, "ConvertFailed cordoned");
    jobs(&cluster).delete(name(&job));
    succeed(&cluster, &running_job(&cluster, node, "convert"));
    wait_for_state(&cluster, node, "Converted edge");

    cluster.nodes().patch(node, json!({"spec": {"unschedulable": true}}));
    // As a node that an earlier release converted has no such record.
    cluster.nodes().patch(node, json!({"metadata": {"annotations": {LAST_POOL: null}}}));
    set_pool(&cluster, node, None);
    assert_eq!(cluster.nodes().get(node)["metadata"]["annotations"][LAST_POOL], pool);
    succeed(&cluster, &running_job(&cluster, node, "revert"));
    wait_for_state(&cluster, node, "Reverted cordoned");
    assert_eq!(jobs(&cluster).list().len(), 1);

    // The round's last write comes after the node's condition.
    jobs(&cluster).wait_for_list(|jobs| jobs.iter().all(|job| items(&job["metadata"]["finalizers"]).is_empty()));
    manager.wait_idle();
    let audit = cluster.audit();
    manager.restart();
    manager.wait_for_log("ConversionHeld");
    manager.wait_idle();
    assert_eq!(audit.writes(), []);

    cluster
        .nodes()
        .patch("legacy-member", json!({"metadata": {"annotations": {"fleet.yurtmanager.io/convert": "true"}}}));
    running_job(&cluster, "legacy-member", "convert");
    let records = cluster.api("v1", "configmaps").within("kube-system");
    records.wait_for("yurt-manager-node-conversion", |record| record["data"].is_null());

    set_pool(&cluster, "legacy-member", None);
    // Again if the manager hears of the deletion before it hears of the label.
    wait_until("the conversion to be called off", || {
        jobs(&cluster).try_delete("node-servant-conversion-legacy-member").ok();
        condition(&cluster.nodes().get("legacy-member"), "YurtNodeConversionFailed").is_null()
    });
    wait_for_state(&cluster, "legacy-member", "");
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn a_job_of_upstream_is_adopted_and_equals_ours() {
    let cluster = Cluster::private().start();
    let upstream = cluster.manager().upstream().controllers(CONTROLLERS).flags(&["--leader-elect=false"]).start();
    let pool = cluster.pool("site");
    for node in ["node-a", "node-b", "node-c"] {
        add_plain_node(&cluster, node);
    }
    cluster.nodes().patch("node-b", json!({"spec": {"unschedulable": true}}));
    let begun = ["node-a", "node-b"].map(|node| {
        wait_until("upstream to know the pool", || {
            cluster.nodes().try_patch(node, json!({"metadata": {"labels": {POOL: pool}}})).is_ok()
        });
        running_job(&cluster, node, "convert")
    });
    upstream.stop();

    let upstreams_default = ["--node-servant-image=openyurt/node-servant:latest"];
    let _ours = cluster.manager().controllers(CONTROLLERS).flags(&upstreams_default).start();
    for job in &begun {
        succeed(&cluster, job);
    }
    wait_for_state(&cluster, "node-a", "Converted edge");
    wait_for_state(&cluster, "node-b", "Converted cordoned edge");

    cluster.api("v1", "configmaps").within("kube-system").wait_for("yurt-manager-node-conversion", |_| true);
    set_pool(&cluster, "node-c", Some(&pool));
    let mut ours = running_job(&cluster, "node-c", "convert");
    // The one difference that we chose.
    assert_eq!(ours["spec"].as_object_mut().unwrap().remove("activeDeadlineSeconds"), Some(1800.into()));
    let comparable =
        |job: &Value, node| job["spec"].to_string().replace(node, "").replace(text(&job["metadata"]["uid"]), "");
    assert_eq!(comparable(&ours, "node-c"), comparable(&begun[0], "node-a"));
    assert_eq!(items(&ours["metadata"]["finalizers"]), ["openyurt.io/node-conversion"]);
}
