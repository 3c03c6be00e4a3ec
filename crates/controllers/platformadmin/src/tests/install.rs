use yurt_api::{Record, kind::SERVICE};
use yurt_runtime::{Verb, client::ApiError};

use super::*;
use crate::{
    catalogue,
    children::account::{Role, RoleBinding, ServiceAccount},
};

#[test]
fn a_pool_alone_gives_a_framework_variables_four_services_and_five_sets() {
    let mut cluster = cluster();
    let bare = json!({"metadata": {"name": "a", "namespace": "iot"}, "spec": {"nodepools": ["east"]}});
    assert_eq!(cluster.submit("user", KIND, bare).unwrap().refusal, None);
    let written = writes(&cluster.settle().unwrap());
    assert_eq!(written[..2], ["patch PlatformAdmin iot/a".to_owned(), format!("create ConfigMap {FRAMEWORK}")]);
    assert_eq!(written.len(), 14, "{written:?}");

    let stored = cluster.get(KIND, "iot/a").unwrap();
    assert_eq!(stored["spec"], json!({"version": "napa", "platform": "edgex", "nodepools": ["east"]}));
    assert_eq!(stored["metadata"]["finalizers"], json!(["iot.openyurt.io"]));
    assert_eq!(names(&cluster, CONFIG_MAP), ["common-variables", "platformadmin-framework"]);
    assert_eq!(
        names(&cluster, SERVICE),
        ["edgex-core-command", "edgex-core-consul", "edgex-core-metadata", "edgex-redis"]
    );
    let service = &cluster.get(SERVICE, "iot/edgex-redis").unwrap()["metadata"];
    assert_eq!(service["annotations"], json!({"openyurt.io/topologyKeys": "openyurt.io/nodepool"}));
    let workload = &cluster.get(SETS, "iot/a-edgex-core-metadata").unwrap()["spec"]["workload"];
    assert_eq!(workload["workloadTweaks"], json!([{"pools": ["east"], "tweaks": {"replicas": 1}}]));
    assert_eq!(template(&cluster, REDIS).pointer(IMAGE).unwrap(), "openyurt/redis:7.0.15-alpine");
    assert_condition(
        &cluster,
        "a",
        "ComponentAvailable",
        "False ComponentProvisioning: waiting for edgex-core-command",
    );
    assert_eq!(status(&cluster, "a")["unreadyComponentNum"], 5);
    assert_at_rest(&mut cluster);
}

#[test]
fn a_component_in_two_pools_counts_once_and_is_ready_only_when_both_are() {
    let mut cluster = installed(&json!({"nodepools": ["east", "west", "east"]}));
    run_workloads(&mut cluster);
    let counts = |cluster: &Simulator| {
        ["ready", "readyComponentNum", "unreadyComponentNum"].map(|field| status(cluster, "a")[field].clone())
    };
    assert_eq!(json!(counts(&cluster)), json!([true, 5, null]));
    assert_eq!(condition(&cluster, "a", "Diverged"), "");

    for lagging in [
        json!({"readyWorkloads": 1}),
        json!({"readyWorkloads": 1, "totalWorkloads": 1}),
        json!({"observedGeneration": 0}),
    ] {
        cluster.patch(SETS, REDIS, &json!({"status": lagging})).unwrap();
        cluster.settle().unwrap();
        assert_eq!(json!(counts(&cluster)), json!([null, 4, 1]), "{lagging}");
        assert_condition(&cluster, "a", "ComponentAvailable", "waiting for edgex-redis");
        run_workloads(&mut cluster);
    }
}

#[test]
fn readiness_follows_the_sets_and_not_their_counts() {
    let mut cluster = installed(&json!({"nodepools": ["east", "west"]}));
    assert_condition(&cluster, "a", "Reconciling", "True ComponentProvisioning: waiting for edgex-");
    let soaking = Readiness::Reconciling { reason: "Soaking".into(), message: String::new() }.conditions();
    let halted = Readiness::Stalled { reason: "Halted".into(), message: "east is not ready".into() }.conditions();
    let waiting = "False ComponentProvisioning: waiting for edgex-redis";
    for (of_redis, ready, is_stalled) in [
        // One pool is dark.
        (json!({"readyWorkloads": 1}), "True Ready: ", false),
        (json!({"conditions": soaking}), waiting, false),
        (json!({"conditions": halted}), "False Halted: edgex-redis: east is not ready", true),
        (json!({"conditions": halted, "observedGeneration": -1}), waiting, false),
    ] {
        run_workloads(&mut cluster);
        cluster.patch(SETS, REDIS, &json!({"status": of_redis})).unwrap();
        cluster.settle().unwrap();
        assert_eq!(condition(&cluster, "a", "Ready"), ready);
        assert_eq!(condition(&cluster, "a", "Stalled").starts_with("True"), is_stalled, "{of_redis}");
    }
    edit(&mut cluster, "a", &json!({"version": "unheard-of"}));
    assert_condition(&cluster, "a", "Stalled", "True ");
}

#[test]
fn the_dock_comes_with_its_own_account_and_no_service_and_goes_with_it() {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    let added = edit(&mut cluster, "a", &json!({"components": components(&["yurt-iot-dock"])}));
    assert_eq!(added.len(), 5, "{added:?}");
    assert_eq!(added.last().unwrap(), "patch RoleBinding iot/yurt-iot-dock");
    let pod = &template(&cluster, "iot/a-yurt-iot-dock")["template"]["spec"];
    let args = "--health-probe-bind-address=:8081 --metrics-bind-address=127.0.0.1:8080 --leader-elect=false \
        --namespace=iot --version=napa";
    assert_eq!(pod["containers"][0]["args"], json!(args.split(' ').collect::<Vec<_>>()));
    assert_eq!(pod["containers"][0]["image"], "example.com/manager:v9");
    assert_eq!(pod["serviceAccountName"], names(&cluster, ServiceAccount::KIND)[0]);
    assert_at_rest(&mut cluster);

    let rules = cluster.get(Role::KIND, "iot/yurt-iot-dock").unwrap()["rules"].clone();
    cluster.patch(Role::KIND, "iot/yurt-iot-dock", &json!({"rules": []})).unwrap();
    cluster.settle().unwrap();
    assert_eq!(cluster.get(Role::KIND, "iot/yurt-iot-dock").unwrap()["rules"], rules);

    edit(&mut cluster, "a", &json!({"components": null}));
    assert_eq!(
        [SETS, ServiceAccount::KIND, Role::KIND, RoleBinding::KIND].map(|kind| cluster.list(kind).len()),
        [5, 0, 0, 0]
    );
    assert_eq!(json::items(&framework(&cluster)["components"]).len(), 5);
}

#[test]
fn a_strangers_role_is_never_bound_to_the_dock() {
    let mut cluster = cluster();
    cluster.put(Role::KIND, json!({"metadata": {"name": "yurt-iot-dock", "namespace": "iot"}, "rules": []}));
    cluster.put(KIND, platform("a", &json!({"nodepools": ["east"], "components": components(&["yurt-iot-dock"])})));
    cluster.settle().unwrap();
    assert!(cluster.list(RoleBinding::KIND).is_empty());
    assert_condition(&cluster, "a", "ComponentAvailable", "Role yurt-iot-dock exists and is not ours");
}

#[test]
fn a_strangers_service_is_left_alone_until_it_goes() {
    let mut cluster = cluster();
    cluster.put(SERVICE, json!({"metadata": {"name": "edgex-redis", "namespace": "iot"}, "spec": {}}));
    cluster.put(KIND, platform("a", &json!({"nodepools": ["east"]})));
    assert!(writes(&cluster.settle().unwrap()).iter().all(|write| !write.ends_with("Service iot/edgex-redis")));
    assert_condition(&cluster, "a", "ComponentAvailable", "iot.openyurt.io/generate=Service");

    cluster.delete(SERVICE, "iot/edgex-redis");
    assert_eq!(
        writes(&cluster.advance(std::time::Duration::from_secs(30)).unwrap()),
        ["create Service iot/edgex-redis"]
    );
}

#[test]
fn a_refused_set_fails_alone_and_is_reported() {
    let mut cluster = cluster();
    cluster.refuse(|change| {
        (change.verb() == Verb::Create && change.subject.key.as_str() == REDIS)
            .then(|| ApiError::new(403, "over quota"))
    });
    cluster.put(KIND, platform("a", &json!({"nodepools": ["east"]})));
    cluster.settle_despite_failures().unwrap();
    assert_eq!(cluster.list(SETS).len(), 4);
    assert_condition(
        &cluster,
        "a",
        "ComponentAvailable",
        "ComponentProvisioningFailed: YurtAppSet a-edgex-redis: over quota",
    );
}

#[test]
fn the_registry_applies_to_new_entries_only() {
    let mut cluster = installed(&json!({"version": "minnesota", "nodepools": ["east"]}));
    edit(
        &mut cluster,
        "a",
        &json!({"imageRegistry": " mirror.example/edge/ ", "components": components(&["edgex-ui-go"])}),
    );
    assert_eq!(template(&cluster, REDIS).pointer(IMAGE).unwrap(), "openyurt/redis:7.0.11-alpine");
    assert_eq!(template(&cluster, "iot/a-edgex-ui-go").pointer(IMAGE).unwrap(), "mirror.example/edge/edgex-ui:3.0.0");
}

#[test]
fn an_unknown_component_is_reported_and_the_rest_runs() {
    let mut cluster = installed(&json!({"nodepools": ["east"], "components": components(&["edgex-ui"])}));
    run_workloads(&mut cluster);
    assert_eq!(status(&cluster, "a")["readyComponentNum"], 5);
    assert_condition(&cluster, "a", "ComponentAvailable", "Failed: the catalogue has no edgex-ui");
}

#[test]
fn what_admission_would_have_refused_installs_nothing_and_says_why() {
    for (spec, cause) in [
        (json!({"nodepools": ["east"], "security": true}), "spec.security: EdgeX's secure mode cannot be installed"),
        (json!({"nodepools": ["east"], "version": "levski"}), "a new EdgeX is napa or minnesota"),
        (json!({"nodepools": ["east"], "version": ""}), "spec.version: \"\" is not an EdgeX release"),
        (json!({"nodepools": [""]}), "spec.nodepools: list at least one pool"),
    ] {
        let mut cluster = cluster();
        cluster.put(KIND, platform("a", &spec));
        assert_eq!(writes(&cluster.settle().unwrap()), [""; 0]);
        assert_condition(&cluster, "a", "ComponentAvailable", cause);
    }
}

#[test]
fn names_that_are_too_long_or_collide_harm_no_other_set() {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    edit_framework(&mut cluster, |all| {
        let mut own = entry(all, "edgex-redis").clone();
        own["name"] = "redis".into();
        all["components"].as_array_mut().unwrap().push(own);
    });
    cluster.put(KIND, platform("a-edgex", &json!({"nodepools": ["west"], "components": components(&["redis"])})));
    cluster.put(KIND, platform(&"long".repeat(20), &json!({"nodepools": ["north"]})));
    cluster.settle().unwrap();
    assert_eq!(owners(&cluster, SETS, REDIS), ["a"]);
    assert_condition(&cluster, "a-edgex", "ComponentAvailable", "a-edgex-redis belongs to another PlatformAdmin");
    assert_eq!(names(&cluster, SETS).iter().filter(|name| name.len() <= 52).count(), 15);
    assert_at_rest(&mut cluster);
}

#[test]
fn the_whole_catalogue_survives_being_written_as_yaml() {
    let all: Vec<_> = catalogue::names().collect();
    let cluster = installed(&json!({"nodepools": ["east"], "components": components(&all)}));
    let mut framework = framework(&cluster);
    for name in &all[..13] {
        assert_eq!(*entry(&mut framework, name), json!(catalogue::entry(name, crate::release::EdgexRelease::Napa, "")));
    }
    assert_eq!(framework["components"][13]["name"], "yurt-iot-dock");
}

#[test]
fn the_dock_has_no_field_that_the_server_lacks() {
    for (minor, has_profile) in [(18, false), (19, true)] {
        let mut cluster = cluster();
        cluster.set_server_minor_version(minor);
        cluster.put(KIND, platform("a", &json!({"nodepools": ["east"], "components": components(&["yurt-iot-dock"])})));
        cluster.settle().unwrap();
        let security = &template(&cluster, "iot/a-yurt-iot-dock")["template"]["spec"]["securityContext"];
        assert_eq!(security["seccompProfile"].is_object(), has_profile);
    }
}
