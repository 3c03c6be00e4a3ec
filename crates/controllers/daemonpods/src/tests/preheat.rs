use yurt_api::{kind::JOB, yurtstaticset};
use yurt_kubernetes::cached::pod::{IMAGE_READY, NEED_UPGRADE};
use yurt_node_upgrade::testing::{condition, name_of};
use yurt_runtime::{Verb, client::ApiError};

use super::{ota::outdated, *};

const JOB_KEY: &str = "edge/image-pre-pull-agent-n0-v2";

/// What yurthub does on `imagepull`.
fn ask(cluster: &mut Simulator, pod: &str, version: &str) {
    let message = format!("controllerrevision: {version}");
    cluster.set_condition(POD, pod, json!({"type": IMAGE_READY, "status": "False", "message": message}));
    cluster.settle_despite_failures().unwrap();
}

fn answer(cluster: &mut Simulator, pod: &str) -> String {
    cluster.settle().unwrap();
    let answer = condition(cluster.get(POD, pod).unwrap(), IMAGE_READY);
    ["status", "reason", "message"].map(|field| json::text(&answer[field])).join(" | ")
}

fn requested() -> Simulator {
    let mut cluster = outdated();
    ask(&mut cluster, &pod_key("n0"), "v2");
    cluster
}

fn fail_job(cluster: &mut Simulator, image_id: &str) {
    let job = cluster.get(JOB, JOB_KEY).unwrap();
    let mut puller = job["spec"]["template"].clone();
    let owner = json!({"kind": "Job", "uid": job["metadata"]["uid"], "controller": true});
    puller["metadata"] = json!({"namespace": NAMESPACE, "name": "puller", "labels": {"job-name": name_of(job)}, "ownerReferences": [owner]});
    puller["status"] = json!({"phase": "Failed", "containerStatuses": [{"imageID": image_id}]});
    cluster.put(POD, puller);
    cluster.patch(JOB, JOB_KEY, &json!({"status": {"failed": 1}})).unwrap();
}

#[test]
fn a_request_starts_a_job_whose_success_is_reported_with_the_version() {
    let mut cluster = outdated();
    let (tolerations, secrets) = (json!([{"key": "site", "operator": "Exists"}]), json!([{"name": "registry"}]));
    let more = json!({
        "initContainers": [{"name": "setup", "image": "tools"}],
        "hostNetwork": true,
        "tolerations": tolerations,
        "imagePullSecrets": secrets,
    });
    cluster.patch(DAEMON_SET, SET, &json!({"spec": {"template": {"spec": more}}})).unwrap();
    record_revision(&mut cluster);
    ask(&mut cluster, &pod_key("n0"), "v2");

    let job = cluster.get(JOB, JOB_KEY).unwrap();
    let spec = &job["spec"]["template"]["spec"];
    let pulls: Vec<_> = json::items(&spec["containers"]).iter().map(|it| json!([it["name"], it["image"]])).collect();
    assert_eq!(json!(pulls), json!([["prepull-main", "v2"], ["prepull-init-setup", "tools"]]));
    assert_eq!((&spec["nodeName"], &spec["hostNetwork"]), (&json!("n0"), &json!(true)));
    assert_eq!((&spec["tolerations"], &spec["imagePullSecrets"]), (&tolerations, &secrets));
    assert_eq!(job["metadata"]["ownerReferences"][0]["uid"], pod(&cluster, "n0")["metadata"]["uid"]);
    cluster.assert_at_rest();

    cluster.patch(JOB, JOB_KEY, &json!({"status": {"succeeded": 1}})).unwrap();
    assert_eq!(answer(&mut cluster, &pod_key("n0")), "True | PullImageSuccess | controllerrevision: v2");
    cluster.delete(JOB, JOB_KEY);
    assert!(cluster.settle().unwrap().is_empty());
}

#[test]
fn a_puller_has_the_restrictions_of_its_workload_and_none_of_its_privileges() {
    let mut cluster = outdated();
    let context = json!({"privileged": true, "runAsUser": 7, "capabilities": {"add": ["NET_ADMIN"], "drop": ["ALL"]}});
    let spec = json!({
        "priorityClassName": "system-node-critical",
        "securityContext": {"runAsNonRoot": true, "sysctls": [{"name": "net.core.somaxconn", "value": "1"}]},
        "containers": [{"name": "main", "image": "v2", "securityContext": context}],
    });
    cluster.patch(DAEMON_SET, SET, &json!({"spec": {"template": {"spec": spec}}})).unwrap();
    record_revision(&mut cluster);
    ask(&mut cluster, &pod_key("n0"), "v2");

    let spec = &cluster.get(JOB, JOB_KEY).unwrap()["spec"]["template"]["spec"];
    assert_eq!((&spec["securityContext"], &spec["priorityClassName"]), (&json!({"runAsNonRoot": true}), &Value::Null));
    assert_eq!(spec["containers"][0]["securityContext"], json!({"runAsUser": 7, "capabilities": {"drop": ["ALL"]}}));
}

#[test]
fn a_failure_is_final_until_the_next_request() {
    let mut cluster = requested();
    fail_job(&mut cluster, "");
    let expected = "False | PullImageFail | job image-pre-pull-agent-n0-v2 failed: its pod failed";
    assert_eq!(answer(&mut cluster, &pod_key("n0")), expected);
    cluster.assert_at_rest();
    assert!(cluster.list(JOB).is_empty());
    ask(&mut cluster, &pod_key("n0"), "v2");
    assert_eq!(cluster.get(JOB, JOB_KEY).unwrap()["status"], Value::Null);
}

#[test]
fn an_image_that_arrived_but_cannot_run_true_counts_as_pulled() {
    let mut cluster = requested();
    fail_job(&mut cluster, "sha256:0123");
    assert_eq!(answer(&mut cluster, &pod_key("n0")), "True | PullImageSuccess | controllerrevision: v2");
}

#[test]
fn a_request_that_cannot_be_served_is_answered() {
    let mut cluster = requested();
    Agent::edit(&mut cluster, "v3");
    assert!(answer(&mut cluster, &pod_key("n0")).ends_with("the template changed after the request; ask again"));

    cluster.refuse(|change| (change.verb() == Verb::Create).then(|| ApiError::new(403, "over quota")));
    ask(&mut cluster, &pod_key("n0"), "v3");
    assert!(answer(&mut cluster, &pod_key("n0")).ends_with("was refused: over quota"));
}

#[test]
fn a_static_pod_with_a_long_name_gets_the_images_of_its_set() {
    let mut cluster = Simulator::with_flags(crate::CONTROLLERS, &[]).unwrap();
    let node = format!("{}.example.com", "n".repeat(60));
    let mirror = key(&format!("hub-{node}"));
    let annotations = json!({"kubernetes.io/config.source": "file", "kubernetes.io/config.mirror": "x"});
    let metadata = json!({"namespace": NAMESPACE, "name": format!("hub-{node}"), "annotations": annotations});
    cluster.put(POD, json!({"metadata": metadata, "spec": {"nodeName": node}}));
    cluster.set_condition(POD, &mirror, json!({"type": NEED_UPGRADE, "status": "True"}));
    ask(&mut cluster, &mirror, "");
    assert!(answer(&mut cluster, &mirror).contains("no DaemonSet or YurtStaticSet"));

    let spec = json!({"template": {"spec": {"containers": [{"name": "hub", "image": "hub:2"}]}}});
    cluster.put(yurtstaticset::KIND, json!({"metadata": {"namespace": NAMESPACE, "name": "hub"}, "spec": spec}));
    ask(&mut cluster, &mirror, "");
    let job = cluster.list(JOB)[0].clone();
    assert!(name_of(&job).len() <= 63, "{}", name_of(&job));
    assert_eq!(image_in(&job["spec"]["template"]), "hub:2");
    cluster.patch(JOB, &key(&name_of(&job)), &json!({"status": {"succeeded": 1}})).unwrap();
    assert_eq!(answer(&mut cluster, &mirror), "True | PullImageSuccess | controllerrevision: ");
}
