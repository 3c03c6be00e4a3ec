use yurt_api::{Key, Kind, gateway, keys::STATIC_POD_HASH, nodebucket, poolservice, rolloutpolicy::POLICY};
use yurt_runtime::{Event, ObjectRef};
use yurt_simulator::ObjectChange;

use super::*;
use crate::rehearsal::effects;

const LEASE: &str = "--leader-elect-resource-name=cloud-yurt-manager";

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

/// Null stands for no object.
fn rehearse(facts: &mut Facts, kind: &'static Kind, before: &Value, after: &Value) {
    let [before, after] = [before, after].map(|object| Some(object.clone()).filter(|object| !object.is_null()));
    facts.rehearsal.effects = effects(&ObjectChange { kind, key: Key::cluster("x"), before, after });
}

fn warn(facts: &mut Facts, reason: &'static str) {
    facts.rehearsal.warnings.push(Event::warning_untyped(
        ObjectRef::of_json(kind::NODE, &object("x", &json!({}))),
        reason,
        "why",
    ));
}

#[test]
fn a_release_must_be_helms_and_must_not_own_the_crds() {
    let unmarked = json!({"metadata": {"annotations": null}});
    finds(upstream, "warning helm-release", "no release", |facts| edit(&mut facts.site.deployments, &unmarked));
    let release = |facts: &mut Facts| edit(&mut facts.crds, &annotated("meta.helm.sh/release-name", "old"));
    finds(upstream, "error crds-in-release", "release old", release);
    stays_healthy(upstream, |facts| {
        release(facts);
        edit(&mut facts.crds, &annotated("helm.sh/resource-policy", "keep"));
    });
}

#[test]
fn values_whose_defaults_would_change_what_runs_are_named() {
    let check = "warning chart-values";
    finds(upstream, check, "runs no controller", |facts| set_args(facts, &[LEASE]));
    finds(upstream, check, "Lease home/yurt-manager", |facts| set_args(facts, &["--controllers=nodepool"]));
    finds(upstream, check, "--controllers=*", |facts| {
        set_args(facts, &["--controllers=*", LEASE]);
        set_controller_manager(facts, "*,-nodelifecycle");
    });
}

#[test]
fn a_remaining_pod_of_upstreams_is_named() {
    let pod =
        json!({"metadata": {"labels": {"app": "m"}}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    finds(ours, "warning overlap", "Pod home/old", |facts| add(&mut facts.manager_pods, object("old", &pod)));
}

#[test]
fn each_write_that_a_site_would_feel_has_its_check() {
    let (none, any) = (Value::Null, json!({}));
    let spec = |field: &str, value: i32| json!({"spec": {field: value}});
    let seated = |list: &str, node: &str| json!({"status": {list: [{"nodeName": node}]}});
    let offer =
        |to: &str| json!({"status": {"conditions": [{"type": "PodNeedUpgrade", "status": "True", "message": to}]}});
    let terminating = json!({"metadata": {"deletionTimestamp": NOW}});
    for (expected, kind, before, after) in [
        ("error restarts", kind::POD, any.clone(), none.clone()),
        ("error restarts", kind::JOB, none.clone(), any.clone()),
        ("error restarts", kind::DEPLOYMENT, spec("template", 1), spec("template", 2)),
        ("error restarts", kind::STATEFUL_SET, spec("replicas", 1), spec("replicas", 2)),
        ("error restarts", kind::CONFIG_MAP, annotated(STATIC_POD_HASH, "a"), annotated(STATIC_POD_HASH, "b")),
        ("warning preheats", kind::POD, offer("a"), offer("b")),
        ("warning tolerations", kind::POD, spec("tolerations", 1), spec("tolerations", 2)),
        ("warning node-changes", kind::NODE, spec("taints", 1), any.clone()),
        ("warning hub-leaders", nodepool::KIND, seated("leaderEndpoints", "a"), seated("leaderEndpoints", "b")),
        ("warning hub-leaders", nodebucket::KIND, any.clone(), none.clone()),
        ("error gateway-seats", gateway::KIND, seated("activeEndpoints", "a"), any.clone()),
        ("error load-balancers", kind::SERVICE, any.clone(), none.clone()),
        ("error load-balancers", poolservice::KIND, any.clone(), terminating),
        ("warning topology", kind::ENDPOINTS, any.clone(), annotated("openyurt.io/update-trigger", "1")),
    ] {
        finds(upstream, expected, &format!("{kind} x"), |facts| rehearse(facts, kind, &before, &after));
        // Afterwards it is the manager's daily work.
        stays_healthy(ours, |facts| rehearse(facts, kind, &before, &after));
    }
    for (kind, before, after) in [
        (kind::DEPLOYMENT, any.clone(), json!({"metadata": {"labels": {"adopted": "yes"}}})),
        (gateway::KIND, any.clone(), seated("activeEndpoints", "a")),
        (kind::CONFIG_MAP, none.clone(), any.clone()),
        (kind::JOB, any.clone(), none.clone()),
    ] {
        stays_healthy(upstream, |facts| rehearse(facts, kind, &before, &after));
    }
}

#[test]
fn holds_that_outlive_podbinding_are_named() {
    let [held, restored] = [1, 2].map(|tolerations| json!({"spec": {"tolerations": tolerations}}));
    finds(ours, "warning held-pods", "Pod x", |facts| {
        facts.needs.controllers.retain(|name| *name != "pod-binding-controller");
        rehearse(facts, kind::POD, &held, &restored);
    });
    finds(ours, "warning held-pods", "home/x", |facts| {
        facts.needs.controllers.retain(|name| *name != "pod-binding-controller");
        warn(facts, "PodsStayHeld");
    });
}

#[test]
fn what_the_planners_leave_alone_is_reported_before_and_after() {
    for (reason, check) in [
        ("PoolDriftKept", "pool-drift"),
        ("ConversionHeld", "held-conversions"),
        ("WorkloadLeftAlone", "old-workloads"),
        ("Dormant", "dormant-daemons"),
        ("UpgradeNotStarted", "dormant-upgrades"),
        ("InvalidOriginalToleration", "invalid-objects"),
        ("Unreadable", "invalid-objects"),
    ] {
        for start in [upstream, ours] {
            finds(start, &format!("warning {check}"), "home/x", |facts| warn(facts, reason));
        }
    }
    stays_healthy(ours, |facts| warn(facts, "SiteDark"));
    let recorded = json!({"status": {"conditions": [{"type": "Managed", "status": "False"}]}});
    finds(ours, "warning dormant-daemons", "home/d", |facts| facts.app_daemons = one("d", &recorded));
}

#[test]
fn a_pool_that_elects_leaders_with_nothing_to_share_is_named() {
    let pool = json!({"spec": {"enableLeaderElection": true}});
    finds(ours, "warning pool-defaults", "poolScopeMetadata", |facts| facts.pools = one("p", &pool));
    stays_healthy(ours, |facts| facts.pools = one("p", &json!({"spec": {}})));
}

#[test]
fn only_overriders_of_sets_have_been_idle() {
    let of = |kind: &str| one("o", &json!({"subject": {"kind": kind}}));
    finds(upstream, "warning idle-overriders", "home/o", |facts| facts.overriders = of("YurtAppSet"));
    stays_healthy(upstream, |facts| facts.overriders = of("YurtAppDaemon"));
}

fn component(name: &str, spec: &Value) -> Value {
    let metadata = json!({"labels": {"iot.openyurt.io/generate": "Deployment"}, "ownerReferences": [{"uid": "pa"}]});
    object(name, &json!({"metadata": metadata, "spec": spec}))
}

fn with_edgex() -> Facts {
    Facts {
        platforms: one("pa", &json!({"spec": {"version": "napa", "nodepools": ["a"]}})),
        frameworks: one("platformadmin-framework", &json!({})),
        app_sets: List(Ok(vec![component("pa-edgex-ui", &json!({"pools": ["a"]}))])),
        ..upstream()
    }
}

#[test]
fn a_dock_that_deletes_devices_when_stopped_is_named() {
    let dock = |image: &str| one("dock", &json!({"spec": {"template": {"spec": {"containers": [{"image": image}]}}}}));
    finds(ours, "warning iot-dock", "save them", |facts| facts.docks = dock("openyurt/yurt-iot-dock:v1.4.0"));
    stays_healthy(ours, |facts| facts.docks = dock("openyurt/yurt-iot-dock:latest"));
}

#[test]
fn edgex_data_on_an_empty_dir_is_named() {
    let pods = json!({"template": {"spec": {"volumes": [{"emptyDir": {}}]}}});
    let spec = json!({"workload": {"workloadTemplate": {"deploymentTemplate": {"spec": pods}}}});
    stays_healthy(with_edgex, |facts| add(&mut facts.app_sets, component("pa-edgex-core-data", &spec)));
    finds(with_edgex, "warning edgex-data", "erases", |it| add(&mut it.app_sets, component("pa-edgex-redis", &spec)));
    let ours = || Facts { app_sets: List(Ok(Vec::new())), ..super::ours() };
    finds(ours, "warning edgex-data", "Moving an older", |it| {
        add(&mut it.app_sets, component("pa-edgex-redis", &spec));
    });
}

#[test]
fn a_platform_admin_needs_its_pools_its_release_and_its_framework() {
    let check = "warning platform-admins";
    finds(with_edgex, check, "no pool", |facts| edit(&mut facts.platforms, &json!({"spec": {"nodepools": null}})));
    finds(with_edgex, check, "no release", |facts| edit(&mut facts.platforms, &json!({"spec": {"version": ""}})));
    finds(with_edgex, check, "is gone", |facts| facts.frameworks = List::default());
    stays_healthy(with_edgex, |it| edit(&mut it.platforms, &json!({"spec": {"nodepools": null, "poolName": "a"}})));
}

#[test]
fn components_under_old_names_or_in_dropped_pools_are_named() {
    let check = "warning edgex-leftovers";
    finds(with_edgex, check, "home/edgex-ui", |facts| add(&mut facts.app_sets, component("edgex-ui", &json!({}))));
    finds(with_edgex, check, "pool b", |facts| edit(&mut facts.app_sets, &json!({"spec": {"pools": ["a", "b"]}})));
}

#[test]
fn what_helm_or_kubevela_still_hold_is_named() {
    finds(ours, "warning cloudcore", "will be adopted", |facts| facts.cloud_cores = one("cloudcore", &json!({})));
    let tracked = json!({"status": {"resourceTracker": {"name": "t"}}});
    finds(ours, "warning env-bindings", "home/b", |facts| facts.env_bindings = one("b", &tracked));
}

#[test]
fn going_back_names_what_upstream_would_restart_or_roll_out() {
    let revised = |name: &str| one("web", &json!({"status": {"currentRevision": name}}));
    stays_healthy(going_back, |facts| facts.app_sets = revised("web-694bbcc68"));
    stays_healthy(ours, |facts| facts.app_sets = revised("web-x7k2pqrstv"));
    finds(going_back, "warning rollback-restarts", "home/web", |facts| facts.app_sets = revised("web-x7k2pqrstv"));
    let manifest = one("hub", &annotated(STATIC_POD_HASH, "x7k2pqrstv"));
    finds(going_back, "warning rollback-restarts", "home/hub", |facts| facts.manifests = manifest);
    finds(going_back, "warning rollback-rollouts", "home/d", |it| it.daemon_sets = one("d", &annotated(POLICY, "p")));
    let stalled = |status| one("web", &json!({"status": {"conditions": [{"type": "Stalled", "status": status}]}}));
    stays_healthy(going_back, |facts| facts.app_sets = stalled("False"));
    finds(going_back, "warning rollback-rollouts", "never clears", |facts| facts.app_sets = stalled("True"));
}

#[test]
fn going_back_names_the_nodes_that_upstream_would_change() {
    let poolless = json!({"metadata": {"labels": {"openyurt.io/is-edge-worker": "true"}}});
    finds(going_back, "error rollback-nodes", "uninstall yurthub", |facts| facts.nodes = one("n", &poolless));
    let held = json!({"metadata": {"finalizers": ["openyurt.io/node-conversion"]}});
    finds(going_back, "warning rollback-nodes", "Job home/j", |facts| facts.conversion_jobs = one("j", &held));
}

#[test]
fn going_back_to_an_older_release_needs_the_new_versions_withdrawn() {
    let mut facts = going_back();
    edit(&mut facts.crds, &json!({"status": {"storedVersions": ["v1beta1"]}}));
    let first = &diagnose(&facts).findings[0];
    assert!(first.check == "rollback-versions" && first.cure.contains("crds withdraw"), "{first:?}");
}
