//! The pods that pull a set's new images ahead of each pool's update.

use std::time::Duration;

use yurt_api::{
    keys::{NODE_POOL, PRE_PULL_OF, ROLLOUT_POLICY},
    kind::{NODE, POD},
    rolloutpolicy,
};
use yurt_pre_pull::testing::{pulled, waiting};
use yurt_runtime::{Verb, client::ApiError};

use super::*;

const MINUTE: Duration = Duration::from_mins(1);

fn node(name: &str, patch: &Value) -> Value {
    let labels = json!({NODE_POOL: name.split('-').next()});
    let mut node = json!({"metadata": {"name": name, "labels": labels}, "status": conditions("True", "False")});
    yurt_api::json::object_at(&mut node, &[]).extend(patch.as_object().cloned().unwrap_or_default());
    node
}

fn conditions(ready: &str, disk_pressure: &str) -> Value {
    json!({"conditions": [{"type": "Ready", "status": ready}, {"type": "DiskPressure", "status": disk_pressure}]})
}

/// Pool `a` is the canary. Each pool has one node.
fn pulling(pre_pull: &Value) -> Simulator {
    let mut annotated = set("web:1");
    annotated["metadata"]["annotations"] = json!({ROLLOUT_POLICY: "careful"});
    let mut cluster = running(annotated);
    for name in ["a-0", "b-0", "other-0"] {
        cluster.put(NODE, node(name, &json!({})));
    }
    let spec = json!({"waves": [{"name": "canary", "pools": ["a"]}], "onFailure": "Rollback", "prePull": pre_pull});
    cluster.put(rolloutpolicy::KIND, json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": spec}));
    cluster.settle().unwrap();
    cluster
}

fn releasing(pre_pull: &Value) -> Simulator {
    let mut cluster = pulling(pre_pull);
    change_template(&mut cluster, &template("web:2"));
    cluster
}

fn with_pod(spec: &Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

/// The nodes that have a pod.
fn hosts(cluster: &Simulator) -> String {
    cluster.list(POD).iter().map(|pod| text(&pod["spec"]["nodeName"])).collect::<Vec<_>>().join(" ")
}

fn pod_on(cluster: &Simulator, node: &str) -> Value {
    cluster.list(POD).into_iter().find(|pod| pod["spec"]["nodeName"] == node).unwrap().clone()
}

fn report(cluster: &mut Simulator, node: &str, status: impl Fn(&Value) -> Value) -> Vec<AppliedWrite> {
    let pod = pod_on(cluster, node);
    cluster.patch(POD, &key_of(&pod), &status(&pod)).unwrap();
    cluster.settle().unwrap()
}

#[track_caller]
fn assert_reports(cluster: &Simulator, reason: &str, part: &str) {
    let rollout = &status(cluster)["rollout"];
    assert!(rollout["reason"] == reason && text(&rollout["message"]).contains(part), "{rollout}");
}

#[test]
fn a_pool_is_updated_once_all_its_nodes_have_the_images_and_keeps_its_pods_until_it_runs_them() {
    let mut cluster = pulling(&json!({}));
    cluster.put(NODE, node("a-1", &json!({})));
    change_template(&mut cluster, &template("web:2"));
    assert_eq!(hosts(&cluster), "a-0 a-1 b-0");
    for node in ["b-0", "a-0"] {
        report(&mut cluster, node, pulled);
    }
    cluster.advance(60 * MINUTE).unwrap();
    assert_eq!(images(&cluster), "a=web:1 b=web:1");
    assert_reports(&cluster, "Pulling", "waiting for a to pull");

    report(&mut cluster, "a-1", pulled);
    assert_eq!((images(&cluster).as_str(), hosts(&cluster).as_str()), ("a=web:2 b=web:1", "a-0 a-1 b-0"));
    turn_ready(&mut cluster);
    assert_eq!((images(&cluster).as_str(), hosts(&cluster).as_str()), ("a=web:2 b=web:2", "b-0"));
    turn_ready(&mut cluster);
    assert_eq!((&status(&cluster)["rollout"]["state"], hosts(&cluster).as_str()), (&json!("Complete"), ""));
}

#[test]
fn the_pod_has_the_images_and_credentials_of_the_workload_and_nothing_else_of_it() {
    let mut cluster = pulling(&json!({}));
    let secret = json!([{"name": "TOKEN", "value": "hunter2"}]);
    let spec = json!({
        "serviceAccountName": "till",
        "imagePullSecrets": [{"name": "registry"}],
        "priorityClassName": "system-node-critical",
        "securityContext": {"runAsUser": 0},
        "volumes": [{"name": "data", "hostPath": {"path": "/data"}}],
        "initContainers": [{"name": "copy", "image": "web:2"}, {"name": "setup", "image": "local:1", "imagePullPolicy": "Never"}],
        "containers": [{"name": "web", "image": "web:2", "env": secret, "securityContext": {"privileged": true}}],
    });
    change_template(&mut cluster, &with_pod(&spec));

    let (pod, uid) = (pod_on(&cluster, "a-0"), &cluster.get(SET, WEB).unwrap()["metadata"]["uid"]);
    assert_eq!(
        (&pod["metadata"]["labels"], &pod["metadata"]["ownerReferences"][0]["uid"]),
        (&json!({PRE_PULL_OF: uid}), uid)
    );
    let containers = items(&pod["spec"]["containers"]);
    assert_eq!(containers.iter().map(|it| text(&it["image"])).collect::<Vec<_>>(), ["web:2", "local:1"]);
    assert_eq!(containers[1]["imagePullPolicy"], "Never");
    assert!(containers.iter().all(|it| it["securityContext"]["runAsUser"] == 65532));
    for field in ["serviceAccountName", "imagePullSecrets"] {
        assert_eq!(pod["spec"][field], spec[field]);
    }
    assert_eq!(pod["spec"]["automountServiceAccountToken"], false);
    for absent in ["hunter2", "hostPath", "privileged", "system-node-critical", "initContainers"] {
        assert!(!pod.to_string().contains(absent), "{absent} in {pod}");
    }

    report(&mut cluster, "a-0", |pod| waiting(pod, "ErrImageNeverPull", ""));
    assert_reports(&cluster, "PullFailed", "its imagePullPolicy is Never");
}

#[test]
fn only_nodes_that_may_run_the_new_pods_get_one_and_an_offline_node_holds_up_nothing() {
    let mut cluster = pulling(&json!({}));
    let taint = |key: &str| json!({"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}});
    for (name, patch) in [
        ("a-cordoned", json!({"spec": {"unschedulable": true}})),
        ("a-full", json!({"status": conditions("True", "True")})),
        ("a-offline", json!({"status": conditions("Unknown", "False")})),
        ("a-other", json!({"metadata": {"name": "a-other", "labels": {NODE_POOL: "a", "role": "kiosk"}}})),
        ("a-tainted", taint("gpu")),
        ("a-tolerated", taint("till")),
    ] {
        cluster.put(NODE, node(name, &patch));
    }
    let terms = json!([{"matchExpressions": [{"key": "role", "operator": "DoesNotExist"}]}]);
    let spec = json!({
        "containers": [{"name": "web", "image": "web:2"}],
        "tolerations": [{"key": "till", "operator": "Exists", "value": null}],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}},
    });
    change_template(&mut cluster, &with_pod(&spec));
    assert_eq!(hosts(&cluster), "a-0 a-tolerated b-0");
    edit(&mut cluster, NODE, "a-cordoned", &json!({"spec": {"unschedulable": false}}));
    assert_eq!(hosts(&cluster), "a-0 a-cordoned a-tolerated b-0");

    report(&mut cluster, "a-0", pulled);
    report(&mut cluster, "a-cordoned", pulled);
    assert_eq!(images(&cluster), "a=web:1 b=web:1");
    edit(&mut cluster, NODE, "a-tolerated", &json!({"status": conditions("Unknown", "False")}));
    assert_eq!(
        (images(&cluster).as_str(), hosts(&cluster).as_str()),
        ("a=web:2 b=web:1", "a-0 a-cordoned a-tolerated b-0")
    );
}

#[test]
fn a_pool_with_no_node_for_the_new_pods_waits_and_says_so() {
    let mut cluster = pulling(&json!({}));
    edit(&mut cluster, NODE, "a-0", &json!({"spec": {"unschedulable": true}}));
    change_template(&mut cluster, &template("web:2"));
    assert_reports(&cluster, "Pulling", "no node there is Ready, uncordoned and fit");
    cluster.patch(NODE, "a-0", &json!({"spec": {"unschedulable": false}})).unwrap();
    cluster.advance(MINUTE).unwrap();
    assert_eq!(hosts(&cluster), "a-0 b-0");
}

#[test]
fn each_pool_pulls_what_its_own_tweaks_give_it_and_one_that_keeps_its_images_pulls_nothing() {
    let mut cluster = pulling(&json!({}));
    change_template(&mut cluster, &json!({"spec": {"minReadySeconds": 5}}));
    assert_eq!(hosts(&cluster), "");
    let path = "/spec/template/spec/containers/0/image";
    let patches = json!([{"operation": "replace", "path": path, "value": "{{nodepool-name}}.example/web:2"}]);
    tweak(&mut cluster, &json!([{"pools": ["a", "b"], "tweaks": {"patches": patches}}]));
    let pulls = ["a-0", "b-0"].map(|node| pod_on(&cluster, node)["spec"]["containers"][0]["image"].clone());
    assert_eq!(pulls, ["a.example/web:2", "b.example/web:2"]);
}

#[test]
fn a_bad_tag_holds_its_site_in_steady_words_and_a_fix_replaces_the_pods() {
    let mut cluster = releasing(&json!({}));
    report(&mut cluster, "a-0", |pod| waiting(pod, "ErrImagePull", "https://r/x?signature=hunter2: not found"));
    assert_reports(&cluster, "PullFailed", "node a-0 cannot pull web:2: it was not found in the registry");
    assert!(!status(&cluster).to_string().contains("hunter2"));
    assert_eq!(condition(&cluster, "Stalled").reason, "PullFailed");
    for (reason, message) in [("ImagePullBackOff", "Back-off pulling image"), ("ErrImagePull", "try 2: not found")] {
        assert_eq!(describe(&report(&mut cluster, "a-0", |pod| waiting(pod, reason, message))), [""; 0]);
    }
    cluster.advance(60 * MINUTE).unwrap();
    assert_eq!(images(&cluster), "a=web:1 b=web:1");

    change_template(&mut cluster, &template("web:3"));
    assert_eq!(
        (hosts(&cluster).as_str(), &pod_on(&cluster, "a-0")["spec"]["containers"][0]["image"]),
        ("a-0 b-0", &json!("web:3"))
    );
    change_template(&mut cluster, &template("web:1"));
    assert_eq!((hosts(&cluster).as_str(), &status(&cluster)["rollout"]["state"]), ("", &json!("Complete")));
}

#[test]
fn a_slow_link_keeps_its_turn_until_the_deadline_and_may_still_finish() {
    let mut cluster = releasing(&json!({"maxConcurrentPools": 1, "deadline": "1h"}));
    report(&mut cluster, "a-0", |pod| waiting(pod, "ErrImagePull", "dial tcp 192.0.2.9:443: i/o timeout"));
    assert_reports(&cluster, "Pulling", "failed or timed out");
    assert_eq!(hosts(&cluster), "a-0");
    cluster.advance(61 * MINUTE).unwrap();
    assert_reports(&cluster, "PullFailed", "did not arrive within prePull.deadline: node a-0 cannot pull");
    report(&mut cluster, "a-0", pulled);
    assert_eq!((images(&cluster).as_str(), hosts(&cluster).as_str()), ("a=web:2 b=web:1", "a-0 b-0"));
}

#[test]
fn a_sidecar_is_not_awaited_and_a_runtime_may_refuse_the_command_early() {
    let mut cluster = releasing(&json!({}));
    let mut containers = items(&pod_on(&cluster, "a-0")["spec"]["containers"]).to_vec();
    let message = format!("executable file {} not found", containers[0]["command"][0]);
    report(&mut cluster, "a-0", |pod| waiting(pod, "CreateContainerError", "no room"));
    assert_eq!(images(&cluster), "a=web:1 b=web:1");
    containers.push(json!({"name": "proxy", "image": "proxy:1"}));
    report(
        &mut cluster,
        "a-0",
        |pod| json!({"spec": {"containers": containers}, "status": waiting(pod, "CreateContainerError", &message)["status"]}),
    );
    assert_eq!(images(&cluster), "a=web:2 b=web:1");
}

#[test]
fn a_pod_that_its_node_stops_is_no_proof_and_is_replaced_after_a_minute() {
    let mut cluster = releasing(&json!({}));
    let first = pod_on(&cluster, "a-0")["metadata"]["uid"].clone();
    report(&mut cluster, "a-0", |pod| {
        let mut evicted = pulled(pod);
        evicted["status"]["reason"] = json!("Evicted");
        evicted
    });
    assert_reports(&cluster, "Pulling", "stopped the pull pod (Evicted)");
    assert_eq!(pod_on(&cluster, "a-0")["metadata"]["uid"], first);
    cluster.advance(MINUTE).unwrap();
    assert_ne!(pod_on(&cluster, "a-0")["metadata"]["uid"], first);
    assert_eq!(images(&cluster), "a=web:1 b=web:1");
}

#[test]
fn disk_pressure_voids_what_a_node_has_pulled() {
    let mut cluster = releasing(&json!({}));
    report(&mut cluster, "b-0", pulled);
    edit(&mut cluster, NODE, "b-0", &json!({"status": conditions("True", "True")}));
    assert_eq!(hosts(&cluster), "a-0");
    cluster.patch(NODE, "b-0", &json!({"status": conditions("True", "False")})).unwrap();
    cluster.advance(MINUTE).unwrap();
    assert!(pod_on(&cluster, "b-0")["status"]["containerStatuses"].is_null());
}

#[test]
fn a_pod_that_keeps_being_deleted_is_made_again_ever_more_slowly() {
    let mut cluster = releasing(&json!({}));
    let mut waits = Vec::new();
    for _ in 0..8 {
        cluster.delete(POD, &key_of(&pod_on(&cluster, "a-0")));
        cluster.settle().unwrap();
        let mut waited = 0;
        while hosts(&cluster) != "a-0 b-0" {
            cluster.advance(Duration::from_secs(10)).unwrap();
            waited += 10;
        }
        waits.push(waited);
    }
    assert_eq!(waits, [0, 10, 20, 40, 80, 160, 300, 300]);
}

#[test]
fn a_refused_pod_holds_only_its_own_site_and_says_why() {
    for (answer, reason) in [("exceeded quota: pods", "Pulling"), ("violates the policy", "PullFailed")] {
        let mut cluster = pulling(&json!({}));
        let is_for_b =
            |change: &yurt_runtime::Change| change.subject.kind == POD && change.subject.key.name().contains("b-0");
        cluster.refuse(move |change| is_for_b(change).then(|| ApiError::new(403, answer)));
        let release = json!({"spec": {"workload": {"workloadTemplate": {"deploymentTemplate": template("web:2")}}}});
        cluster.patch(SET, WEB, &release).unwrap();
        cluster.settle_despite_failures().unwrap();
        let pod = pod_on(&cluster, "a-0");
        cluster.patch(POD, &key_of(&pod), &pulled(&pod)).unwrap();
        cluster.settle_despite_failures().unwrap();
        assert_eq!(images(&cluster), "a=web:2 b=web:1");
        assert!(!condition(&cluster, "Stalled").holds(), "{}", status(&cluster));

        let canary = &workloads(&cluster)["a"];
        let ready = json!({"observedGeneration": canary["metadata"]["generation"], "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
        cluster.patch(DEPLOYMENT, &key_of(canary), &json!({"status": ready})).unwrap();
        cluster.settle_despite_failures().unwrap();
        assert_reports(&cluster, reason, &format!("the pull pod for node b-0 cannot be created: {answer}"));
    }
}

#[test]
fn one_pools_refused_write_keeps_no_other_from_pulling() {
    let mut cluster = pulling(&json!({}));
    cluster.refuse(|change| (change.subject.kind == DEPLOYMENT && change.creates()).then(|| ApiError::new(403, "no")));
    cluster.put(POOL, pool("c", "store"));
    let release = json!({"spec": {"workload": {"workloadTemplate": {"deploymentTemplate": template("web:2")}}}});
    cluster.patch(SET, WEB, &release).unwrap();
    cluster.settle_despite_failures().unwrap();
    assert_eq!(hosts(&cluster), "a-0 b-0");
}

#[test]
fn pods_are_written_after_the_workloads_and_a_few_at_a_time() {
    let mut cluster = pulling(&json!({}));
    (1..40).for_each(|number| cluster.put(NODE, node(&format!("b-{number}"), &json!({}))));
    change_template(&mut cluster, &template("web:2"));
    report(&mut cluster, "a-0", pulled);
    assert_eq!(cluster.list(POD).len(), 41);

    let applied = change_template(&mut cluster, &template("web:1"));
    let is_pod = |write: &&AppliedWrite| write.change.subject.kind == POD && write.change.verb() == Verb::Delete;
    let way_back = applied.iter().position(|write| write.change.subject.kind == DEPLOYMENT).unwrap();
    assert_eq!(applied[..way_back].iter().filter(is_pod).count(), 0);
    assert_eq!(applied[way_back..].iter().skip_while(|write| !is_pod(write)).take_while(is_pod).count(), 16);
    assert_eq!(hosts(&cluster), "");
}

#[test]
fn taking_pre_pull_out_of_the_policy_removes_the_pods_and_frees_the_sites() {
    let mut cluster = releasing(&json!({}));
    edit(&mut cluster, rolloutpolicy::KIND, "shop/careful", &json!({"spec": {"prePull": null}}));
    assert_eq!((images(&cluster).as_str(), hosts(&cluster).as_str()), ("a=web:2 b=web:1", ""));
}
