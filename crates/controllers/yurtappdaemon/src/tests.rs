use serde_json::{Value, json};
use yurt_api::{
    Kind,
    json::{items, text},
    keys::{self, CONTROLLER_REVISION_HASH, MANAGED, WORKLOAD_POOL},
    kind::{CONTROLLER_REVISION, DEPLOYMENT, STATEFUL_SET},
    nodepool::KIND as POOL,
    rolloutpolicy,
    yurtappdaemon::KIND as DAEMON,
    yurtappoverrider::KIND as OVERRIDER,
};
use yurt_simulator::Simulator;

use crate::CONTROLLERS;

const AGENT: &str = "shop/agent";

fn daemon(image: &str) -> Value {
    let labels = json!({"app": "agent"});
    let pod = json!({
        "containers": [{"name": "agent", "image": image}],
        "nodeSelector": {"disk": "ssd"},
        "affinity": {"podAntiAffinity": {}},
    });
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"template": {"metadata": {"labels": labels}, "spec": pod}}});
    json!({
        "metadata": {"name": "agent", "namespace": "shop"},
        "spec": {"selector": {"matchLabels": labels}, "nodepoolSelector": {}, "workloadTemplate": {"deploymentTemplate": template}},
    })
}

fn overrider(entries: &Value) -> Value {
    let subject = json!({"apiVersion": "apps.openyurt.io/v1alpha1", "kind": "YurtAppDaemon", "name": "agent"});
    json!({"metadata": {"name": "local", "namespace": "shop"}, "subject": subject, "entries": entries})
}

fn image_in(pools: &[&str], image: &str) -> Value {
    json!([{"pools": pools, "items": [{"image": {"containerName": "agent", "imageClaim": image}}]}])
}

fn two_pools() -> Simulator {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
    for name in ["a", "b"] {
        cluster.put(POOL, json!({"metadata": {"name": name}, "status": {"readyNodeNum": 1}}));
    }
    cluster
}

/// Submits and settles, and checks that a restart then finds nothing to do.
fn apply(cluster: &mut Simulator, kind: &'static Kind, mut object: Value) {
    let key = format!("{}/{}", text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
    object = cluster.patched(kind, key.trim_start_matches('/'), &object).unwrap_or(object);
    assert_eq!(cluster.submit("me", kind, object).unwrap().refusal, None);
    cluster.settle().unwrap();
    cluster.restart();
    assert_eq!(cluster.settle().unwrap().len(), 0);
}

fn refused_at(cluster: &mut Simulator, kind: &'static Kind, object: Value) -> String {
    cluster.submit("me", kind, object).unwrap().refusal.unwrap().errors.remove(0).path
}

fn pods(cluster: &Simulator) -> Vec<Value> {
    cluster.list(DEPLOYMENT).iter().map(|deployment| deployment["spec"]["template"]["spec"].clone()).collect()
}

fn images(cluster: &Simulator) -> Vec<String> {
    pods(cluster).iter().map(|pod| text(&pod["containers"][0]["image"]).to_owned()).collect()
}

fn status(cluster: &Simulator) -> &Value {
    &cluster.get(DAEMON, AGENT).unwrap()["status"]
}

/// A daemon that upstream brought to `agent:1` in `pools`, labelling the Deployments with an earlier revision.
fn left_by_upstream(pools: &[&str]) -> Simulator {
    let mut made = two_pools();
    apply(&mut made, DAEMON, daemon("agent:1"));
    let mut stored = made.get(DAEMON, AGENT).unwrap().clone();
    stored["metadata"]["annotations"] = json!({});
    stored["status"] = json!({"observedGeneration": 1, "currentRevision": "agent-first"});

    let mut cluster = two_pools();
    let owners = &made.list(DEPLOYMENT)[0]["metadata"]["ownerReferences"];
    let metadata =
        |name: &str, labels| json!({"name": name, "namespace": "shop", "labels": labels, "ownerReferences": owners});
    let data = json!({"spec": {"workloadTemplate": stored["spec"]["workloadTemplate"]}});
    let revision = json!({"metadata": metadata("agent-second", json!({"app": "agent"})), "revision": 2, "data": data});
    cluster.put(CONTROLLER_REVISION, revision);
    for pool in pools {
        let labels = json!({"app": "agent", WORKLOAD_POOL: pool, CONTROLLER_REVISION_HASH: "agent-first"});
        let spec = json!({"selector": {}, "template": {"spec": {"containers": [{"image": "as it runs"}]}}});
        cluster.put(DEPLOYMENT, json!({"metadata": metadata(&format!("agent-{pool}"), labels), "spec": spec}));
    }
    cluster.put(DAEMON, stored);
    cluster
}

#[test]
fn a_pools_new_taint_is_tolerated_in_that_pool_alone() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    let before = cluster.list(DEPLOYMENT)[1].clone();
    let taints = json!([{"key": "noisy", "value": "very", "effect": "NoSchedule"}]);
    apply(&mut cluster, POOL, json!({"metadata": {"name": "a"}, "spec": {"taints": taints}}));
    assert_eq!(
        pods(&cluster)[0]["tolerations"],
        json!([{"key": "noisy", "effect": "NoSchedule", "operator": "Exists"}])
    );
    assert_eq!(pods(&cluster)[0]["nodeSelector"], json!({"apps.openyurt.io/nodepool": "a", "disk": "ssd"}));
    assert_eq!(*cluster.list(DEPLOYMENT)[1], before);
}

#[test]
fn a_new_daemon_keeps_its_required_node_affinity() {
    let (mut cluster, mut picky) = (two_pools(), daemon("agent:1"));
    let terms = json!([{"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}]);
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    let pod = &mut picky["spec"]["workloadTemplate"]["deploymentTemplate"]["spec"]["template"]["spec"];
    (pod["affinity"], pod["nodeSelector"]) = (affinity.clone(), Value::Null);
    apply(&mut cluster, DAEMON, picky);
    assert_eq!(pods(&cluster)[0]["affinity"], affinity);
}

#[test]
fn a_daemon_that_ran_without_its_node_selector_gets_it_when_its_pods_next_change() {
    let mut cluster = left_by_upstream(&["a", "b"]);
    let is_reported =
        |cluster: &Simulator| cluster.warnings().into_iter().any(|event| event.reason == "FieldsDeferred");
    let mut same_pods = daemon("agent:1");
    let spec = &mut same_pods["spec"]["workloadTemplate"]["deploymentTemplate"]["spec"];
    (spec["replicas"], spec["strategy"]) = (json!(3), json!({"type": "Recreate"}));
    apply(&mut cluster, POOL, json!({"metadata": {"name": "a"}}));
    apply(&mut cluster, DAEMON, same_pods);
    assert_eq!((images(&cluster), is_reported(&cluster)), (vec!["as it runs".to_owned(); 2], true));

    apply(&mut cluster, DAEMON, daemon("agent:2"));
    assert!(pods(&cluster).iter().all(|pod| pod["nodeSelector"]["disk"] == "ssd") && !is_reported(&cluster));
}

#[test]
fn a_rollback_returns_to_what_ran_without_the_node_selector() {
    let mut cluster = left_by_upstream(&["a", "b"]);
    let spec = json!({"waves": [{"name": "canary", "pools": ["a"]}], "onFailure": "Rollback"});
    cluster.put(rolloutpolicy::KIND, json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": spec}));
    let available = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
    for pool in ["a", "b"] {
        cluster.patch(DEPLOYMENT, &format!("shop/agent-{pool}"), &json!({"status": available})).unwrap();
    }
    cluster.patch(DAEMON, AGENT, &json!({"metadata": {"annotations": {keys::ROLLOUT_POLICY: "careful"}}})).unwrap();
    cluster.settle().unwrap();
    apply(&mut cluster, DAEMON, daemon("never ready"));
    assert_eq!(pods(&cluster)[0]["nodeSelector"]["disk"], "ssd");
    cluster.advance(std::time::Duration::from_mins(10)).unwrap();
    assert_eq!(images(&cluster), ["agent:1", "as it runs"]);
    assert_eq!(pods(&cluster)[0]["nodeSelector"], json!({"apps.openyurt.io/nodepool": "a"}));
}

fn selecting(expressions: &Value) -> Value {
    let mut daemon = daemon("agent:1");
    daemon["spec"]["selector"] = json!({"matchExpressions": expressions});
    daemon
}

#[test]
fn no_override_of_labels_takes_a_workload_out_of_the_selector() {
    let mut cluster = two_pools();
    let in_app = json!({"key": "app", "operator": "In", "values": ["agent", "spare"]});
    apply(&mut cluster, DAEMON, selecting(&json!([in_app, {"key": "retired", "operator": "DoesNotExist"}])));
    for (labels, app) in [(json!({"retired": "yes"}), "agent"), (json!({"app": "spare"}), "spare")] {
        let patch = json!({"operation": "replace", "path": "/metadata/labels", "value": labels});
        apply(&mut cluster, OVERRIDER, overrider(&json!([{"pools": ["*"], "patches": [patch]}])));
        apply(&mut cluster, POOL, json!({"metadata": {"name": "c"}}));
        let made: Vec<_> =
            cluster.list(DEPLOYMENT).iter().map(|made| made["metadata"]["labels"]["app"].clone()).collect();
        assert_eq!(made, [app; 3]);
    }
}

#[test]
fn a_stored_daemon_that_selects_nothing_it_would_make_makes_nothing() {
    let (mut cluster, mut stored) = (two_pools(), selecting(&json!([{"key": "absent", "operator": "Exists"}])));
    stored["metadata"]["annotations"] = json!({MANAGED: "true"});
    cluster.put(DAEMON, stored);
    cluster.settle().unwrap();
    assert_eq!([DEPLOYMENT, CONTROLLER_REVISION].map(|kind| cluster.list(kind).len()), [0, 1]);
    assert!(status(&cluster)["conditions"].to_string().contains("spec.selector: it does not match"));
}

#[test]
fn the_current_revision_advances_and_stateful_sets_are_made_too() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    let first = status(&cluster)["currentRevision"].clone();
    apply(&mut cluster, DAEMON, daemon("agent:2"));
    assert_eq!(images(&cluster), ["agent:2"; 2]);
    assert_ne!(status(&cluster)["currentRevision"], first);
    assert_eq!(
        (&status(&cluster)["nodepools"], items(&status(&cluster)["workloadSummary"]).len()),
        (&json!(["a", "b"]), 2)
    );

    let mut stateful = daemon("db:1");
    stateful["metadata"]["namespace"] = json!("data");
    let template = stateful["spec"]["workloadTemplate"]["deploymentTemplate"].take();
    stateful["spec"]["workloadTemplate"] = json!({"statefulSetTemplate": template});
    apply(&mut cluster, DAEMON, stateful);
    assert_eq!(cluster.list(STATEFUL_SET).len(), 2);
}

#[test]
fn a_pool_that_cannot_be_read_loses_nothing() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    cluster.patch(POOL, "a", &json!({"spec": {"taints": "garbled"}})).unwrap();
    cluster.settle_despite_failures().unwrap();
    assert_eq!(images(&cluster).len(), 2);
}

#[test]
fn a_daemon_that_upstream_kept_in_step_keeps_its_pods_and_goes_on_working() {
    let mut cluster = left_by_upstream(&["a", "b"]);
    apply(&mut cluster, POOL, json!({"metadata": {"name": "a"}}));
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    apply(&mut cluster, POOL, json!({"metadata": {"name": "c"}}));
    assert_eq!(images(&cluster), ["as it runs", "as it runs", "agent:1"]);
    assert_eq!(status(&cluster)["currentRevision"], "agent-second");
}

#[test]
fn a_dormant_daemon_is_reported_and_waits_for_an_edit_or_an_opt_in() {
    let mut opt_in = daemon("agent:1");
    opt_in["metadata"]["annotations"] = json!({MANAGED: "True"});
    for (enqueuing, expected) in [(opt_in, ["as it runs", "agent:1"]), (daemon("agent:2"), ["agent:2"; 2])] {
        let mut cluster = left_by_upstream(&["a", "gone"]);
        assert_eq!(cluster.settle().unwrap().len(), 1, "only its status is written");
        assert_eq!(status(&cluster)["conditions"][0]["reason"], "Dormant");
        apply(&mut cluster, DAEMON, daemon("agent:1"));
        assert_eq!(images(&cluster), ["as it runs"; 2], "applying the same file is no edit");
        apply(&mut cluster, DAEMON, enqueuing);
        assert_eq!(images(&cluster), expected);
    }
}

#[test]
fn overrides_apply_to_their_own_subject_and_pools() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    let mut namesake = daemon("agent:1");
    namesake["metadata"]["namespace"] = json!("warehouse");
    apply(&mut cluster, DAEMON, namesake);
    let mut entries = image_in(&["*", "-b"], "agent:local");
    entries[0]["patches"] =
        json!([{"operation": "add", "path": "/spec/template/spec/hostname", "value": "{{nodepool}}"}]);
    apply(&mut cluster, OVERRIDER, overrider(&entries));
    assert_eq!(images(&cluster), ["agent:local", "agent:1", "agent:1", "agent:1"]);
    assert_eq!((&pods(&cluster)[0]["hostname"], &status(&cluster)["overriderRef"]), (&json!("a"), &json!("local")));

    assert_eq!(cluster.submit_deletion("me", OVERRIDER, "shop/local").unwrap().refusal.unwrap().code, 403);
    apply(&mut cluster, OVERRIDER, overrider(&json!([])));
    assert_eq!(images(&cluster), ["agent:1"; 4]);
    assert_eq!(cluster.submit_deletion("me", OVERRIDER, "shop/local").unwrap().refusal, None);
}

#[test]
fn an_overrider_from_before_the_takeover_counts_as_applied() {
    let mut cluster = left_by_upstream(&["a", "b"]);
    cluster.put(OVERRIDER, overrider(&image_in(&["a"], "agent:local")));
    cluster.settle().unwrap();
    assert_eq!(images(&cluster), ["as it runs"; 2]);
    apply(&mut cluster, OVERRIDER, overrider(&image_in(&["a"], "agent:newer")));
    assert_eq!(images(&cluster), ["agent:newer", "as it runs"]);
}

#[test]
fn a_bad_override_is_rolled_back_under_a_policy() {
    let mut cluster = two_pools();
    let spec = json!({"waves": [{"name": "canary", "pools": ["a"]}], "onFailure": "Rollback"});
    cluster.put(rolloutpolicy::KIND, json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": spec}));
    let mut careful = daemon("agent:1");
    careful["metadata"]["annotations"] = json!({keys::ROLLOUT_POLICY: "careful"});
    apply(&mut cluster, DAEMON, careful);
    // Only what was seen to be available is gone back to.
    for mut deployment in cluster.list(DEPLOYMENT).into_iter().cloned().collect::<Vec<_>>() {
        deployment["status"] =
            json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
        cluster.put(DEPLOYMENT, deployment);
    }
    cluster.settle().unwrap();
    apply(&mut cluster, OVERRIDER, overrider(&image_in(&["*"], "never ready")));
    assert_eq!(images(&cluster), ["never ready", "agent:1"]);
    cluster.advance(std::time::Duration::from_mins(10)).unwrap();
    assert_eq!(images(&cluster), ["agent:1"; 2]);
}

#[test]
fn a_stored_daemon_that_cannot_be_defaulted_can_be_relabelled() {
    let (mut cluster, mut stored) = (two_pools(), daemon("agent:1"));
    let template = &mut stored["spec"]["workloadTemplate"]["deploymentTemplate"];
    template["spec"]["selector"] = json!({"matchLabels": true});
    template["metadata"]["labels"]["app"] = "other".into();
    cluster.put(DAEMON, stored);
    let relabelled = cluster.patched(DAEMON, AGENT, &json!({"metadata": {"labels": {"team": "a"}}})).unwrap();
    assert_eq!(cluster.submit("me", DAEMON, relabelled).unwrap().refusal, None);
}

#[test]
fn an_unreadable_daemon_without_defaults_can_be_relabelled() {
    let (mut cluster, mut stored) = (two_pools(), daemon("agent:1"));
    stored["status"] = json!({"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "soon"}]});
    cluster.put(DAEMON, stored);
    let relabelled = cluster.patched(DAEMON, AGENT, &json!({"metadata": {"labels": {"team": "a"}}})).unwrap();
    assert_eq!(cluster.submit("me", DAEMON, relabelled).unwrap().refusal, None);
}

#[test]
fn each_fault_is_refused_with_its_path() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    apply(&mut cluster, OVERRIDER, overrider(&json!([])));
    let template = |patch: Value| json!({"spec": {"workloadTemplate": {"deploymentTemplate": patch}}});
    let bad_patch = json!([{"pools": ["b"], "patches": [{"operation": "remove", "path": "/absent"}]}]);
    for (kind, key, patch, path) in [
        (DAEMON, AGENT, json!({"spec": {"selector": {"matchLabels": {"more": "1"}}}}), "spec.selector"),
        (DAEMON, AGENT, json!({"spec": {"nodepoolSelector": null}}), "spec.nodepoolSelector"),
        (
            DAEMON,
            AGENT,
            template(json!({"metadata": null})),
            "spec.workloadTemplate.deploymentTemplate.metadata.labels",
        ),
        (DAEMON, AGENT, template(json!({"spec": {"paused": true}})), "spec.workloadTemplate.deploymentTemplate.spec"),
        (OVERRIDER, "shop/local", json!({"subject": {"name": "other"}}), "subject"),
        (
            OVERRIDER,
            "shop/local",
            json!({"metadata": {"name": "rival"}, "subject": {"kind": "yurtappdaemon"}}),
            "subject",
        ),
        (OVERRIDER, "shop/local", json!({"metadata": {"name": "odd"}, "subject": {"kind": "Pod"}}), "subject.kind"),
        (OVERRIDER, "shop/local", json!({"entries": bad_patch}), "entries[0].patches[0].path"),
    ] {
        let edited = cluster.patched(kind, key, &patch).unwrap();
        assert_eq!(refused_at(&mut cluster, kind, edited), path, "{patch}");
    }
}

#[test]
fn the_same_file_submitted_again_gives_the_same_object() {
    let mut cluster = two_pools();
    let mut lower_case = overrider(&image_in(&["a"], "agent:2"));
    lower_case["subject"]["kind"] = "yurtappdaemon".into();
    for (kind, key, file) in [(DAEMON, "shop/agent", daemon("agent:1")), (OVERRIDER, "shop/local", lower_case)] {
        let [first, second] = [(); 2].map(|()| {
            assert_eq!(cluster.submit("me", kind, file.clone()).unwrap().refusal, None);
            let stored = cluster.get(kind, key).unwrap();
            json!([stored["metadata"]["annotations"], stored["spec"], stored["subject"]])
        });
        assert_eq!(first, second);
    }
}
