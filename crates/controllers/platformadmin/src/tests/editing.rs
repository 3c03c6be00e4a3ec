use yurt_api::kind::SERVICE;

use super::*;

fn ready() -> Simulator {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    run_workloads(&mut cluster);
    cluster
}

#[test]
fn an_image_edited_in_the_framework_changes_only_its_set() {
    let mut cluster = ready();
    assert_eq!(set_image(&mut cluster, "edgex-core-command", "mine:1"), ["patch YurtAppSet iot/a-edgex-core-command"]);
    assert_eq!(template(&cluster, "iot/a-edgex-core-command").pointer(IMAGE).unwrap(), "mine:1");
    assert_condition(&cluster, "a", "ComponentAvailable", "waiting for edgex-core-command");
}

#[test]
fn what_is_deleted_or_edited_by_hand_comes_back() {
    let mut cluster = ready();
    let before = templates(&cluster);
    cluster.delete(SERVICE, "iot/edgex-redis");
    cluster.delete(SETS, "iot/a-edgex-core-consul");
    cluster.patch(CONFIG_MAP, "iot/common-variables", &json!({"data": {"A": "b"}})).unwrap();
    let paused = json!({"workloadTemplate": {"deploymentTemplate": {"spec": {"paused": true}}}});
    cluster.patch(SETS, REDIS, &json!({"spec": {"workload": paused}})).unwrap();
    assert_eq!(writes(&cluster.settle().unwrap()).len(), 4);
    assert_eq!(templates(&cluster), before);
}

#[test]
fn a_service_follows_its_entry_and_keeps_what_the_server_chose() {
    let mut cluster = ready();
    edit_framework(&mut cluster, |all| {
        let service = &mut entry(all, "edgex-redis")["service"];
        (service["type"], service["ports"]) = (json!("NodePort"), json!([{"port": 1, "targetPort": 0}]));
    });
    let ports = json!([{"port": 1, "targetPort": 1, "protocol": "TCP", "nodePort": 30001}]);
    let chosen =
        json!({"clusterIP": "10.0.0.9", "sessionAffinity": "None", "externalTrafficPolicy": "Cluster", "ports": ports});
    cluster.patch(SERVICE, "iot/edgex-redis", &json!({"spec": chosen})).unwrap();
    assert_at_rest(&mut cluster);

    edit_framework(&mut cluster, |all| drop(json::take(entry(all, "edgex-redis"), &["service", "type"])));
    let spec = &cluster.get(SERVICE, "iot/edgex-redis").unwrap()["spec"];
    assert_eq!(json!([spec["type"], spec["ports"][0]["nodePort"], spec["clusterIP"]]), json!([null, null, "10.0.0.9"]));
}

#[test]
fn an_entry_of_ones_own_waits_to_be_named_and_is_ready_without_a_deployment() {
    let mut cluster = ready();
    let own =
        json!({"name": "broker", "note": "mine", "service": {"type": "ExternalName", "externalName": "mq.example"}});
    assert!(edit_framework(&mut cluster, |all| all["components"].as_array_mut().unwrap().push(own.clone())).is_empty());
    edit(&mut cluster, "a", &json!({"components": components(&["broker", "edgex-ui-go"])}));
    run_workloads(&mut cluster);
    assert_eq!(framework(&cluster)["components"][5], own);
    assert_eq!(status(&cluster, "a")["readyComponentNum"], 7);

    edit(&mut cluster, "a", &json!({"components": []}));
    assert_eq!((cluster.list(SERVICE).len(), json::items(&framework(&cluster)["components"]).len()), (4, 5));
}

#[test]
fn a_broken_framework_changes_nothing_and_names_the_place_but_not_the_text() {
    for (text, cause) in [
        ("components:\n- name: [hunter2\n", "not valid YAML at line"),
        ("hunter2", "expected a map with components and configMaps"),
        ("components: [{name: Redis}]", "components[0]: \"Redis\" cannot be its name"),
        ("components: [{name: a}, {name: a}]", "components[1]: a is listed twice"),
        ("components: [{name: a, deployment: hunter2}]", "components[0].deployment: expected a map"),
        ("configMaps: [{metadata: {name: a}, data: {PORT: 1.10}}]", "configMaps[0].data.PORT: expected a string"),
    ] {
        let mut cluster = ready();
        assert_eq!(write_framework(&mut cluster, text), [""; 0], "{text}");
        assert_condition(&cluster, "a", "ConfigmapAvailable", cause);
        assert!(status(&cluster, "a")["ready"].is_null() && !status(&cluster, "a").to_string().contains("hunter2"));
    }
}

#[test]
fn a_lost_entry_or_framework_is_rebuilt_from_what_runs_and_not_from_the_catalogue() {
    for text in
        ["", "# nothing\n", "components: []", "components: [{name: edgex-redis, Deployment: {}}]\nconfigmaps: []"]
    {
        let mut cluster = ready();
        set_image(&mut cluster, "edgex-core-consul", "mine:1");
        assert_eq!(write_framework(&mut cluster, text), [format!("patch ConfigMap {FRAMEWORK}")], "{text}");
        assert_eq!(
            entry(&mut framework(&cluster), "edgex-core-consul")["deployment"].pointer(IMAGE).unwrap(),
            "mine:1"
        );
    }
}

#[test]
fn a_framework_saved_another_way_means_the_same() {
    let mut cluster = ready();
    let text = json::text(&cluster.get(CONFIG_MAP, FRAMEWORK).unwrap()["data"]["framework"]).to_owned();
    let as_json = framework(&cluster).to_string();
    for variant in [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), format!("---\n# Ours.\n{text}\n\n"), as_json]
    {
        assert_eq!(write_framework(&mut cluster, &variant), [""; 0]);
        assert_eq!(status(&cluster, "a")["ready"], true);
    }
    let octal = Framework::parse("components: [{name: a, deployment: {mode: 0644}}]").unwrap().unwrap();
    assert_eq!(octal.components[0].deployment, Some(json!({"mode": 420})));
}

#[test]
fn another_release_or_security_mode_in_the_spec_is_reported_and_restarts_nothing() {
    let mut cluster = ready();
    assert_eq!(edit(&mut cluster, "a", &json!({"version": "levski"})), [""; 0]);
    assert_condition(
        &cluster,
        "a",
        "Diverged",
        "True ReleaseMismatch: spec.version is levski and this namespace runs napa",
    );
    assert_eq!(edit(&mut cluster, "a", &json!({"version": "napa", "security": true})), [""; 0]);
    assert_condition(&cluster, "a", "Diverged", "True SecurityMismatch");
    assert_condition(&cluster, "a", "Stalled", "True SecurityMismatch");
    edit(&mut cluster, "a", &json!({"security": false}));
    assert_eq!(condition(&cluster, "a", "Diverged"), "");
}

#[test]
fn a_deleted_pool_can_be_taken_out_and_the_sets_drop_it_with_its_tweaks() {
    let mut cluster = installed(&json!({"nodepools": ["east", "north"]}));
    edit(&mut cluster, "a", &json!({"nodepools": ["east", "north", "west"]}));
    cluster.delete(nodepool::KIND, "west");
    cluster.settle().unwrap();
    assert_condition(&cluster, "a", "Diverged", "PoolMissing: spec.nodepools: there is no pool west");

    let edited = cluster.patched(KIND, "iot/a", &json!({"spec": {"nodepools": ["east"]}})).unwrap();
    assert_eq!(cluster.submit("user", KIND, edited).unwrap().refusal, None);
    assert_eq!(writes(&cluster.settle().unwrap()).len(), 5);
    let spec = &cluster.get(SETS, REDIS).unwrap()["spec"];
    assert_eq!(spec["pools"], json!(["east"]));
    // The first names each pool's claim.
    let tweaks = json::items(&spec["workload"]["workloadTweaks"]);
    assert_eq!(tweaks[1..], [json!({"pools": ["east"], "tweaks": {"replicas": 1}})]);
    assert_eq!(edit(&mut cluster, "a", &json!({"nodepools": []})), [""; 0]);
}
