use yurt_api::{Record, kind::SERVICE};
use yurt_kubernetes::defaults::default_pod_spec;

use super::*;
use crate::children::account::ServiceAccount;

const LEVSKI: [&str; 5] =
    ["edgex-core-command", "edgex-core-consul", "edgex-core-metadata", "edgex-redis", "yurt-iot-dock"];

/// Spelled as Go writes it, with a variable that the user added.
fn deployment(name: &str) -> Value {
    let env = json!([{"name": "Z", "value": "mine"}, {"name": "A", "value": "false"}]);
    let container = json!({"name": name, "image": format!("openyurt/{name}:2.3.0"), "env": env, "resources": {}});
    let template =
        json!({"metadata": {"creationTimestamp": null, "labels": {"app": name}}, "spec": {"containers": [container]}});
    json!({"selector": {"matchLabels": {"app": name}}, "strategy": {}, "template": template})
}

/// A levski as upstream leaves it for these PlatformAdmins and their pools. `prefix` starts each set's name.
fn upstreams(platforms: &[(&str, &str)], prefix: &str) -> Simulator {
    let (mut cluster, mut owners) = (cluster(), Vec::new());
    for (name, pool) in platforms {
        let spec = json!({"version": "levski", "nodepools": [pool], "components": components(&["yurt-iot-dock"])});
        cluster.put(KIND, platform(name, &spec));
        let key = format!("iot/{name}");
        cluster.patch(KIND, &key, &json!({"metadata": {"finalizers": ["iot.openyurt.io"]}})).unwrap();
        let uid = &cluster.get(KIND, &key).unwrap()["metadata"]["uid"];
        owners
            .push(json!({"apiVersion": "iot.openyurt.io/v1alpha2", "kind": "PlatformAdmin", "name": name, "uid": uid}));
    }
    let metadata = |name: &str, part: &str| json!({"name": name, "namespace": "iot", "labels": {"iot.openyurt.io/generate": part}, "ownerReferences": owners});
    let pools: Vec<&str> = platforms.iter().map(|(_, pool)| *pool).collect();
    let mut entries = Vec::new();
    for name in LEVSKI {
        let service = json!({"selector": {"app": name}, "ports": [{"port": 1, "protocol": "TCP", "targetPort": 1}]});
        entries.push(json!({"name": name, "service": service, "deployment": deployment(name)}));
        let mut service = json!({"metadata": metadata(name, "Service"), "spec": service});
        service["metadata"]["annotations"] = json!({"openyurt.io/topologyKeys": "openyurt.io/nodepool"});
        cluster.put(SERVICE, service);
        let workload = json!({
            "workloadTemplate": {"deploymentTemplate": {"metadata": {"labels": {"app": name}}, "spec": deployment(name)}},
            "workloadTweaks": [{"pools": pools, "tweaks": {"replicas": 1}}],
        });
        let spec = json!({"pools": pools, "workload": workload});
        let status = json!({"totalWorkloads": pools.len(), "readyWorkloads": pools.len()});
        cluster.put(
            SETS,
            json!({"metadata": metadata(&format!("{prefix}{name}"), "Deployment"), "spec": spec, "status": status}),
        );
    }
    let data = json!({"EDGEX_SECURITY_SECRET_STORE": "false"});
    cluster.put(CONFIG_MAP, json!({"metadata": metadata("common-variables", "Configmap"), "data": data}));
    let document =
        json!({"components": entries, "configMaps": [{"metadata": {"name": "common-variables"}, "data": data}]});
    let mut metadata = metadata("platformadmin-framework", "Framework");
    metadata["finalizers"] = json!(["kubernetes.io/platformadmin-framework"]);
    cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": {"framework": document.to_string()}}));
    cluster
}

/// Settles, and checks that only metadata and status were written.
#[track_caller]
fn take_over(cluster: &mut Simulator) -> Vec<String> {
    let applied = cluster.settle().unwrap();
    for write in &applied {
        let content =
            |object: &Option<Value>| object.as_ref().map(|object| [object["spec"].clone(), object["data"].clone()]);
        assert_eq!(content(&write.before), content(&write.after), "{}", write.change);
    }
    assert_at_rest(cluster);
    writes(&applied)
}

#[test]
fn a_levski_with_edits_is_adopted_by_annotating_its_sets() {
    let mut cluster = upstreams(&[("a", "east")], "a-");
    assert_eq!(take_over(&mut cluster), LEVSKI.map(|name| format!("patch YurtAppSet iot/a-{name}")));
    assert_eq!((&status(&cluster, "a")["ready"], condition(&cluster, "a", "Diverged")), (&json!(true), String::new()));
    assert!(cluster.list(ServiceAccount::KIND).is_empty(), "upstream's dock runs under the default account");

    edit(&mut cluster, "a", &json!({"components": components(&["yurt-iot-dock", "edgex-ui-go"])}));
    assert_condition(&cluster, "a", "ComponentAvailable", "the catalogue has no edgex-ui-go for this EdgeX");
}

#[test]
fn an_edit_that_upstream_never_applied_waits_for_the_next_one() {
    let mut cluster = upstreams(&[("a", "east")], "a-");
    let mut document = framework(&cluster);
    *entry(&mut document, "edgex-redis")["deployment"].pointer_mut(IMAGE).unwrap() = "mine:1".into();
    cluster.patch(CONFIG_MAP, FRAMEWORK, &json!({"data": {"framework": document.to_string()}})).unwrap();
    take_over(&mut cluster);
    assert_condition(&cluster, "a", "Diverged", "EntryNotApplied: YurtAppSet a-edgex-redis differs");

    set_image(&mut cluster, "edgex-redis", "mine:2");
    assert_eq!(template(&cluster, REDIS).pointer(IMAGE).unwrap(), "mine:2");
    assert_eq!(condition(&cluster, "a", "Diverged"), "");
}

#[test]
fn defaults_that_a_webhook_stored_are_no_difference() {
    let mut cluster = upstreams(&[("a", "east")], "a-");
    let mut set = cluster.get(SETS, REDIS).unwrap().clone();
    default_pod_spec(&mut set.pointer_mut(TEMPLATE).unwrap()["template"]["spec"]);
    cluster.put(SETS, set);
    take_over(&mut cluster);
    assert_eq!(condition(&cluster, "a", "Diverged"), "");
}

#[test]
fn a_pool_that_upstream_failed_to_drop_is_reported_and_goes_only_when_asked() {
    let mut cluster = upstreams(&[("a", "east")], "a-");
    cluster.patch(SETS, REDIS, &json!({"spec": {"pools": ["east", "west"]}})).unwrap();
    take_over(&mut cluster);
    assert_condition(&cluster, "a", "Diverged", "StalePools: YurtAppSet a-edgex-redis also runs in west");

    edit(&mut cluster, "a", &json!({"nodepools": ["east", "west"]}));
    edit(&mut cluster, "a", &json!({"nodepools": ["east"]}));
    assert_eq!(cluster.get(SETS, REDIS).unwrap()["spec"]["pools"], json!(["east"]));
}

#[test]
fn sets_from_before_v1_6_keep_their_names_and_stay_shared() {
    let mut cluster = upstreams(&[("a", "east"), ("b", "west")], "");
    take_over(&mut cluster);
    assert_eq!(status(&cluster, "b")["ready"], true);

    cluster.delete(KIND, "iot/a");
    cluster.settle().unwrap();
    assert_eq!(names(&cluster, SETS), LEVSKI);
    assert_eq!(cluster.get(SETS, "iot/edgex-redis").unwrap()["spec"]["pools"], json!(["west"]));
}

#[test]
fn one_that_lost_its_pools_keeps_everything_that_it_had() {
    let mut cluster = upstreams(&[("a", "east"), ("b", "west")], "");
    cluster.patch(KIND, "iot/a", &json!({"spec": {"nodepools": null}})).unwrap();
    take_over(&mut cluster);
    assert_condition(&cluster, "a", "ComponentAvailable", "False InvalidSpec: nothing is changed; spec.nodepools");

    edit(&mut cluster, "b", &json!({"components": null}));
    assert_eq!(owners(&cluster, SETS, "iot/yurt-iot-dock"), ["a"]);
    assert_eq!(json::items(&framework(&cluster)["components"]).len(), 5);
}

#[test]
fn a_set_that_nothing_asks_for_is_reported_and_not_deleted() {
    let mut cluster = upstreams(&[("a", "east")], "a-");
    let mut old = cluster.get(SETS, REDIS).unwrap().clone();
    (old["metadata"]["name"], old["metadata"]["uid"]) =
        (json!("edgex-redis"), json!("00000000-0000-0000-0000-000000000007"));
    cluster.put(SETS, old);
    take_over(&mut cluster);
    assert_condition(&cluster, "a", "Diverged", "LeftoverSet: YurtAppSet edgex-redis predates the takeover");
}

#[test]
fn components_that_v1_4_took_from_an_annotation_stay() {
    let mut cluster = upstreams(&[("a", "east")], "");
    let listed = json!([{"metadata": {"name": "yurt-iot-dock"}}]).to_string();
    let patch = json!({"metadata": {"annotations": {"AdditionalDeployments": listed}}, "spec": {"components": null}});
    cluster.patch(KIND, "iot/a", &patch).unwrap();
    take_over(&mut cluster);
    assert_eq!(status(&cluster, "a")["readyComponentNum"], 5);
}

#[test]
fn a_secure_edgex_is_adopted_and_can_gain_a_platform() {
    let mut cluster = upstreams(&[("a", "east")], "a-");
    let (mut document, data) = (framework(&cluster), json!({"EDGEX_SECURITY_SECRET_STORE": "true"}));
    document["configMaps"][0]["data"] = data.clone();
    cluster.patch(CONFIG_MAP, FRAMEWORK, &json!({"data": {"framework": document.to_string()}})).unwrap();
    cluster.patch(CONFIG_MAP, "iot/common-variables", &json!({"data": data})).unwrap();
    cluster.patch(KIND, "iot/a", &json!({"spec": {"security": true}})).unwrap();
    take_over(&mut cluster);
    assert_eq!((&status(&cluster, "a")["ready"], condition(&cluster, "a", "Diverged")), (&json!(true), String::new()));

    let second = platform("b", &json!({"version": "levski", "security": true, "nodepools": ["west"]}));
    assert_eq!(cluster.submit("user", KIND, second).unwrap().refusal, None);
    cluster.settle().unwrap();
    assert_eq!(*template(&cluster, "iot/b-edgex-redis"), deployment("edgex-redis"));
}

#[test]
fn a_service_that_upstream_owned_without_its_label_is_adopted() {
    let mut cluster = upstreams(&[("a", "east")], "a-");
    cluster.patch(SERVICE, "iot/edgex-redis", &json!({"metadata": {"labels": null}})).unwrap();
    assert!(take_over(&mut cluster).contains(&"patch Service iot/edgex-redis".to_owned()));
    assert_eq!(status(&cluster, "a")["ready"], true);
}
