//! A cluster that upstream settled gets no worker and loses no pod.

use std::time::Duration;

use yurt_testbed::{Audit, Manager, needed};

use super::*;

const OURS: &str = "daemonpodupdater,imagepreheat,yurtstaticset";
const SET: &str = include_str!("fixtures/hub.yaml");
/// What each release of upstream makes of [`SET`]. The tests that run those releases check it.
const MANIFESTS: [&str; 2] =
    [include_str!("fixtures/manifest-v1.6.1.yaml"), include_str!("fixtures/manifest-v1.7.0.yaml")];

fn kubernetes() -> Cluster {
    Cluster::private().controller_manager(&[]).scheduler().start()
}

/// The last node's static pod was written by hand, so it has no hash.
fn start_static_pods(fleet: &EdgeNodes<'_>, manifest: &str) {
    let mut manifest = documents(manifest).remove(0);
    fleet.mirror(fleet.nodes[0].name(), &manifest);
    manifest["metadata"]["annotations"] = json!({});
    fleet.mirror(fleet.nodes[1].name(), &manifest);
    fleet.wait_for_images("hub", &["hub:1"; 2]);
}

/// Each pod's identity, and what yurthub reads of it.
fn snapshot(fleet: &EdgeNodes<'_>) -> Vec<Value> {
    let seen = |pod: &Value| {
        let [offer, preheat] = ["PodNeedUpgrade", "PodImageReady"].map(|name| condition(pod, name));
        // Before its last release upstream offered no version, and preheating needs one.
        json!([
            name(pod),
            pod["metadata"]["uid"],
            is_ready(pod),
            offer["status"],
            preheat["message"],
            preheat.is_object().then_some(&offer["message"])
        ])
    };
    fleet.pods().list().iter().map(seen).collect()
}

/// `audit` began before our manager did.
fn assert_nothing_moves(fleet: &EdgeNodes<'_>, before: &[Value], manifest: &str, manager: &mut Manager, audit: &Audit) {
    let is_settled = |set: &Value| {
        set["status"]["observedGeneration"] == set["metadata"]["generation"]
            && condition(set, "Upgraded")["status"] == "True"
    };
    assert_eq!(fleet.static_sets().wait_for("hub", is_settled)["status"]["upgradedNumber"], 2);
    fleet
        .daemon_sets()
        .wait_for("ota", |set| set["metadata"]["annotations"]["fleet.yurtmanager.io/adopted"].is_string());
    // As the next `helm upgrade` or `kubectl apply` would.
    fleet.cluster.apply_yaml(SET);
    fleet.static_sets().wait_for("hub", is_settled);
    manager.wait_idle();

    assert_eq!(snapshot(fleet), before);
    assert_eq!(fleet.config_maps().get("yurt-static-set-hub")["data"], json!({"yurthub": manifest}));
    let disturbing =
        |write: &yurt_testbed::Request| write.verb != "patch" && matches!(&*write.resource, "pods" | "jobs");
    assert_eq!(audit.writes().into_iter().filter(disturbing).collect::<Vec<_>>(), []);

    let audit = fleet.cluster.audit();
    manager.restart();
    manager.wait_idle();
    assert_eq!(audit.writes(), []);
}

fn mark_preheated(fleet: &EdgeNodes<'_>, pod: &Value, message: &Value) {
    let done = json!({"type": "PodImageReady", "status": "True", "reason": "PullImageSuccess", "message": message});
    fleet.set_condition(name(pod), &done);
}

#[test]
fn what_upstream_wrote_for_our_fixtures_is_adopted_as_it_is() {
    let cluster = kubernetes();
    let fleet = EdgeNodes::new(&cluster, "default".into(), &["", ""]);
    for strategy in ["AdvancedRollingUpdate", "OTA", "Auto"] {
        fleet.daemon_set(&strategy.to_lowercase(), &json!({STRATEGY: strategy}));
    }
    for set in ["ota", "auto"] {
        fleet.daemon_sets().patch(set, with_image("agent:2"));
        fleet.daemon_sets().wait_for(set, |set| set["status"]["observedGeneration"] == 2);
    }
    for pod in fleet.pods_of("ota") {
        let message = json!("controllerrevision: 694bbcc68");
        fleet.set_condition(name(&pod), &json!({"type": "PodNeedUpgrade", "status": "True", "message": message}));
        mark_preheated(&fleet, &pod, &message);
    }

    let mut manager = None;
    for manifest in MANIFESTS {
        let annotations = json!({HASH: hash_in(&documents(manifest)[0])});
        let metadata = json!({"name": "yurt-static-set-hub", "annotations": annotations});
        fleet.config_maps().create(json!({"kind": "ConfigMap", "metadata": metadata, "data": {"yurthub": manifest}}));
        start_static_pods(&fleet, manifest);
        let (before, audit) = (snapshot(&fleet), cluster.audit());
        let manager = manager.get_or_insert_with(|| cluster.manager().controllers(OURS).start());
        cluster.apply_yaml(SET);
        assert_nothing_moves(&fleet, &before, manifest, manager, &audit);
        fleet.static_sets().delete("hub");
        fleet.config_maps().wait_gone("yurt-static-set-hub");
    }
}

fn take_over_from(binary: &str, source: &str, manifest: &str) {
    let cluster = kubernetes();
    let setup = cluster.manager().upstream_from(&needed(binary), &needed(source));
    // The older release's own roles do not let it write the condition that OTA consists of.
    let updater = "system:serviceaccount:kube-system:yurt-manager-daemon-pod-updater-controller";
    make_administrators(&cluster, "User", &[updater]);
    let upstream = setup.controllers("daemonpodupdater,yurtstaticset").start();
    let fleet = EdgeNodes::new(&cluster, "default".into(), &["", ""]);
    yurt_testbed::eventually("upstream to admit", || cluster.try_create(documents(SET).remove(0)), Result::is_ok)
        .unwrap();
    let made = fleet.config_maps().wait_for("yurt-static-set-hub", |_| true);
    assert_eq!(made["data"]["yurthub"], manifest);
    for node in &fleet.nodes {
        fleet.mirror(node.name(), &documents(manifest)[0]);
    }
    fleet
        .static_sets()
        .wait_for("hub", |set| set["status"]["readyNumber"] == 2 && set["status"]["upgradedNumber"] == 2);

    for strategy in ["AdvancedRollingUpdate", "OTA", "Auto"] {
        let set = strategy.to_lowercase();
        fleet.daemon_set(&set, &json!({STRATEGY: strategy, "apps.openyurt.io/max-unavailable": "2"}));
        fleet.daemon_sets().patch(&set, with_image("agent:2"));
    }
    fleet.wait_for_images("advancedrollingupdate", &["agent:2"; 2]);
    // The last release ignores Auto, and is the first to offer a version.
    let is_last_release = binary == "YURT_UPSTREAM";
    fleet.wait_for_images("auto", &[if is_last_release { "agent:1" } else { "agent:2" }; 2]);
    for pod in fleet.pods_of("ota") {
        let pod = fleet.pods().wait_for(name(&pod), |pod| condition(pod, "PodNeedUpgrade")["status"] == "True");
        if is_last_release {
            mark_preheated(&fleet, &pod, &condition(&pod, "PodNeedUpgrade")["message"]);
        }
    }
    cluster.audit().of_other_accounts().wait_quiet(Duration::from_secs(2));
    upstream.stop();

    let (before, audit) = (snapshot(&fleet), cluster.audit());
    let mut manager = cluster.manager().controllers(OURS).start();
    assert_nothing_moves(&fleet, &before, manifest, &mut manager, &audit);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_V1_6, YURT_UPSTREAM_V1_6_SOURCE"]
fn a_cluster_settled_by_upstream_1_6_gets_no_worker_and_loses_no_pod() {
    take_over_from("YURT_UPSTREAM_V1_6", "YURT_UPSTREAM_V1_6_SOURCE", MANIFESTS[0]);
}

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE"]
fn a_cluster_settled_by_upstream_1_7_gets_no_worker_and_loses_no_pod() {
    take_over_from("YURT_UPSTREAM", "YURT_UPSTREAM_SOURCE", MANIFESTS[1]);
}
