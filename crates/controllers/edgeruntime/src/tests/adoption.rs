//! Installs that others made and tuned.

use yurt_api::kind::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, DAEMON_SET, NAMESPACE, SECRET};
use yurt_runtime::client::ApiError;

use super::*;
use crate::kubeedge::helm;

const IPTABLES: &str = "kubeedge/cloud-iptables-manager";
const WATCHER: &str = "kubeedge/edge-watcher-controller-manager";
const TUNED: [(&Kind, &str); 5] = [
    (DEPLOYMENT, CLOUDCORE),
    (DAEMON_SET, IPTABLES),
    (SERVICE, CLOUDCORE),
    (CONFIG_MAP, CLOUDCORE),
    (CLUSTER_ROLE, "cloudcore"),
];

fn metadata(name: &str) -> Value {
    let marks = json!({"meta.helm.sh/release-name": "edge", "meta.helm.sh/release-namespace": "kubeedge"});
    json!({"name": name, "namespace": "kubeedge", "annotations": marks})
}

fn workload(name: &str, container: &str, image: &str, mut pod: Value) -> Value {
    pod["containers"] = json!([{
        "name": container,
        "image": image,
        "imagePullPolicy": "Always",
        "resources": {"limits": {"cpu": "2", "memory": "4Gi"}},
        "securityContext": {"privileged": true},
        "ports": [{"name": "cloudhub", "containerPort": 10000}, {"name": "metrics", "containerPort": 9091}],
    }]);
    pod["hostNetwork"] = true.into();
    pod["serviceAccountName"] = "theirs".into();
    pod["tolerations"] = json!([{"key": "dedicated", "operator": "Exists"}]);
    let labels = json!({"kubeedge": name, "k8s-app": "mine"});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    json!({"metadata": metadata(name), "spec": {"selector": {"matchLabels": labels}, "template": template}})
}

/// A release in which nothing is as we would make it.
pub(super) fn released() -> Simulator {
    let mut cluster = cluster();
    let stream = get(&installed(&json!({})), SECRET)["data"].clone();
    cluster.put(SECRET, json!({"metadata": metadata("cloudcore"), "data": stream}));
    let pod = json!({"volumes": [{"name": "conf", "configMap": {"name": "cloudcore"}}], "nodeSelector": {"a": "b"}});
    let mut deployment = workload("cloudcore", "cloudcore", "example.com/core:v1.19.1", pod);
    deployment["spec"]["strategy"] = json!({"type": "RollingUpdate"});
    cluster.put(DEPLOYMENT, deployment);
    let image = "kubeedge/iptables-manager-nft:v1.19.0";
    cluster.put(DAEMON_SET, workload("cloud-iptables-manager", "iptables-manager", image, json!({})));
    let names = ["cloudhub", "cloudhub-quic", "cloudhub-https", "cloudstream", "tunnelport", "extra"];
    let port = |(name, port)| json!({"name": name, "port": port, "targetPort": port, "nodePort": port + 21000});
    let ports: Value = names.into_iter().zip(10000_u16..).map(port).collect();
    let exposure = json!({"type": "LoadBalancer", "ports": ports, "selector": {"k8s-app": "mine"}});
    cluster.put(SERVICE, json!({"metadata": metadata("cloudcore"), "spec": exposure}));
    let file = "# theirs\nmodules:\n  cloudHub: {advertiseAddress: [192.0.2.10], nodeLimit: 50}\n  cloudStream: {enable: false}\n";
    cluster.put(CONFIG_MAP, json!({"metadata": metadata("cloudcore"), "data": {"cloudcore.yaml": file}}));
    let rules = json!([{"apiGroups": ["example.com"], "resources": ["gauges"], "verbs": ["list"]}]);
    cluster.put(CLUSTER_ROLE, json!({"metadata": {"name": "cloudcore"}, "rules": rules}));
    cluster
}

fn adopted() -> Simulator {
    let mut cluster = released();
    set_spec(&mut cluster, spec(&json!({})));
    cluster
}

fn contents(cluster: &Simulator) -> [Value; 5] {
    TUNED.map(|(kind, key)| cluster.get(kind, key).map(|it| json!([it["spec"], it["data"], it["rules"]])).into())
}

fn container<'c>(cluster: &'c Simulator, kind: &'static Kind, key: &str) -> &'c Value {
    &cluster.get(kind, key).unwrap()["spec"]["template"]["spec"]["containers"][0]
}

#[test]
fn adoption_changes_nothing_that_no_field_asks_for_and_restarts_no_pod() {
    let mut cluster = adopted();
    assert_eq!(contents(&cluster), contents(&released()));
    assert_eq!(cluster.get(CLUSTER_ROLE_BINDING, "cloudcore-managed").unwrap()["subjects"][0]["name"], "theirs");
    cluster.restart();
    assert!(settle(&mut cluster).is_empty());
}

#[test]
fn a_lost_record_is_no_reason_to_rewrite_an_adopted_install() {
    let mut cluster = adopted();
    cluster.patch(NAMESPACE, "kubeedge", &json!({"metadata": {"annotations": null}})).unwrap();
    assert_eq!(writes(&settle(&mut cluster)), ["patch Namespace kubeedge"]);
}

#[test]
fn a_field_overrides_one_setting_which_comes_back_without_it() {
    for (core, pointer, expected) in [
        (
            json!({"resources": {"limits": {"cpu": "3"}}}),
            "/containers/0/resources",
            json!({"limits": {"cpu": "3", "memory": "4Gi"}}),
        ),
        (json!({"nodeSelector": {"c": "d"}}), "/nodeSelector", json!({"c": "d"})),
        (json!({"tolerations": [{"operator": "Exists"}]}), "/tolerations", json!([{"operator": "Exists"}])),
        (json!({"image": "example.com/patched:v1.19.1"}), "/containers/0/image", json!("example.com/patched:v1.19.1")),
        (json!({"hostNetWork": false}), "/hostNetwork", Value::Null),
        (json!({"cloudhubPort": 11000}), "/containers/0/ports/0/containerPort", json!(11000)),
    ] {
        let mut cluster = adopted();
        let (pod, service) = (template(&cluster)["spec"].clone(), get(&cluster, SERVICE)["spec"].clone());
        set_spec(&mut cluster, spec(&json!({"cloudCore": core})));
        assert_eq!(template(&cluster)["spec"].pointer(pointer).unwrap_or(&Value::Null), &expected, "{core}");
        assert_eq!(config(&cluster)["modules"]["cloudStream"]["enable"], false);
        cluster.restart();
        assert!(settle(&mut cluster).is_empty(), "{core}");
        set_spec(&mut cluster, spec(&json!({})));
        assert_eq!((&template(&cluster)["spec"], &get(&cluster, SERVICE)["spec"]), (&pod, &service), "{core}");
    }
}

#[test]
fn a_restart_on_the_hosts_network_stops_the_old_pod_first() {
    let mut cluster = adopted();
    set_spec(&mut cluster, spec(&advertising(&json!("192.0.2.11"))));
    assert!(template(&cluster)["metadata"]["annotations"].is_object());
    assert_eq!(get(&cluster, DEPLOYMENT)["spec"]["strategy"], json!({"type": "Recreate"}));
    assert_eq!(config(&cluster)["modules"]["cloudHub"]["advertiseAddress"], json!(["192.0.2.11"]));
}

#[test]
fn a_hand_edit_stays_even_when_the_workload_is_made_again() {
    let mut cluster = adopted();
    let tolerations = json!([{"key": "other", "operator": "Exists"}]);
    let edit = json!({"spec": {"template": {"spec": {"tolerations": tolerations}}}});
    cluster.patch(DAEMON_SET, IPTABLES, &edit).unwrap();
    assert_eq!(writes(&settle(&mut cluster)), ["patch Namespace kubeedge"]);
    set_spec(&mut cluster, json!({}));
    assert!(cluster.list(DAEMON_SET).is_empty() && cluster.list(CLUSTER_ROLE).is_empty());

    set_spec(&mut cluster, spec(&json!({})));
    assert_eq!(cluster.get(DAEMON_SET, IPTABLES).unwrap()["spec"]["template"]["spec"]["tolerations"], tolerations);
    assert_eq!(container(&cluster, DEPLOYMENT, CLOUDCORE)["resources"]["limits"]["memory"], "4Gi");
    assert_eq!(get(&cluster, SERVICE)["spec"], *get(&released(), SERVICE).get("spec").unwrap());
}

#[test]
fn a_new_version_changes_only_the_tags_of_chosen_images() {
    let mut cluster = adopted();
    set_spec(&mut cluster, spec(&json!({"version": "v1.21.0"})));
    assert_eq!(writes(&set_spec(&mut cluster, spec(&json!({})))), [""; 0]);
    assert_eq!(image(&cluster), "example.com/core:v1.21.0");
    assert_eq!(container(&cluster, DAEMON_SET, IPTABLES)["image"], "kubeedge/iptables-manager-nft:v1.21.0");
}

#[test]
fn helms_latest_record_marks_what_is_ours_as_kept() {
    let manifest = "---\n# Source: a.yaml\nkind: Service\nmetadata:\n  name: cloudcore\n\
        ---\nkind: ConfigMap\nmetadata:\n  annotations:\n    a: b\n  name: cloudcore\n\
        ---\nkind: Deployment\nmetadata: {name: cloudcore}\n\
        ---\nkind: Deployment\nmetadata:\n  name: admission\n";
    let mut cluster = released();
    for revision in ["9", "10"] {
        let labels = json!({"owner": "helm", "name": "edge", "version": revision, "status": "deployed"});
        let data = json!({"release": helm::encode(&json!({"manifest": manifest, "config": {"a": 1}}))});
        let metadata = json!({"name": revision, "namespace": "kubeedge", "labels": labels});
        cluster.put(SECRET, json!({"metadata": metadata, "data": data}));
    }
    let applied = writes(&set_spec(&mut cluster, spec(&json!({}))));
    assert!(!applied.contains(&"patch Secret kubeedge/9".into()) && status(&cluster)["warnings"].is_null());

    let release = helm::decode(json::text(&cluster.get(SECRET, "kubeedge/10").unwrap()["data"]["release"])).unwrap();
    let marked = json::text(&release["manifest"]);
    let is_kept = |object: &Value| object["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep";
    assert_eq!(yurt_testbed::documents(marked).iter().map(is_kept).collect::<Vec<_>>(), [true, true, true, false]);
    assert!(marked.starts_with("---\n# Source: a.yaml\n") && release["config"] == json!({"a": 1}));
}

/// KubeSphere's older release, with a CloudCore of this version.
fn older_release(version: &str) -> Simulator {
    let mut cluster = released();
    cluster.delete(DAEMON_SET, IPTABLES);
    let pod = json!({"volumes": [{"name": "conf", "configMap": {"name": "cloudcore"}}]});
    cluster.put(DEPLOYMENT, workload("cloudcore", "cloudcore", &format!("kubeedge/cloudcore:{version}"), pod));
    cluster.put(DEPLOYMENT, workload("edge-watcher-controller-manager", "watcher", "watcher", json!({})));
    cluster
}

fn make_available(cluster: &mut Simulator, kind: &'static Kind, key: &str) {
    let counts = if kind == DEPLOYMENT {
        json!({"observedGeneration": 99, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1})
    } else {
        json!({"observedGeneration": 99, "desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": 2})
    };
    cluster.patch(kind, key, &json!({"status": counts})).unwrap();
}

#[test]
fn edge_watcher_stays_until_all_that_replaces_it_runs() {
    let mut cluster = older_release("v1.7.2");
    make_available(&mut cluster, DEPLOYMENT, CLOUDCORE);
    let is_definition = |change: &yurt_runtime::Change| change.subject.kind == CUSTOM_RESOURCE_DEFINITION;
    cluster.refuse(move |change| is_definition(change).then(|| ApiError::new(422, "no")));
    cluster.patch(KIND, CONFIGURATION, &json!({"spec": spec(&json!({}))})).unwrap();
    assert!(!writes(&cluster.settle_despite_failures().unwrap()).iter().any(|write| write.starts_with("delete")));

    cluster.refuse(|_| None);
    cluster.restart();
    settle(&mut cluster);
    assert_eq!(container(&cluster, DAEMON_SET, IPTABLES)["image"], "kubeedge/iptables-manager:v1.9.2");
    for (kind, key) in [(DAEMON_SET, IPTABLES), (DEPLOYMENT, "kubeedge/edgeservice")] {
        assert!(cluster.get(DEPLOYMENT, WATCHER).is_some());
        assert!(json::text(&status(&cluster)["warnings"][0]).contains(key));
        make_available(&mut cluster, kind, key);
        settle(&mut cluster);
    }
    assert!(cluster.get(DEPLOYMENT, WATCHER).is_none() && status(&cluster)["warnings"].is_null());
}

#[test]
fn edge_watcher_stays_while_nothing_else_can_forward_logs_for_that_cloudcore() {
    let mut cluster = older_release("v1.6.2");
    set_spec(&mut cluster, spec(&json!({})));
    for (kind, key) in [(DEPLOYMENT, CLOUDCORE), (DAEMON_SET, IPTABLES), (DEPLOYMENT, "kubeedge/edgeservice")] {
        make_available(&mut cluster, kind, key);
    }
    assert_eq!(writes(&settle(&mut cluster)), [""; 0]);
    assert!(json::text(&status(&cluster)["warnings"][0]).ends_with("version is v1.8 or later"));
}

#[test]
fn an_adoption_that_is_cut_short_at_any_write_loses_no_setting() {
    let core = json!({"resources": {"limits": {"cpu": "3"}}, "service": {"tunnelNodePort": 32004}});
    let overriding = spec(&json!({"version": "v1.19.1", "cloudCore": core}));
    let writes_in_all = writes(&set_spec(&mut released(), overriding.clone()));
    for stop in writes_in_all.into_iter().filter(|write| write.starts_with("patch")) {
        let mut cluster = released();
        let refused = stop.clone();
        cluster.patch(KIND, CONFIGURATION, &json!({"spec": overriding})).unwrap();
        cluster.refuse(move |change| (change.to_string() == refused).then(|| ApiError::new(500, "cut short")));
        cluster.settle_despite_failures().unwrap();
        establish(&mut cluster);
        cluster.settle_despite_failures().unwrap();

        cluster.refuse(|_| None);
        cluster.restart();
        settle(&mut cluster);
        assert_eq!(container(&cluster, DEPLOYMENT, CLOUDCORE)["resources"]["limits"]["cpu"], "3", "{stop}");
        set_spec(&mut cluster, spec(&json!({})));
        let original = released();
        assert_eq!(template(&cluster), template(&original), "{stop}");
        assert_eq!(contents(&cluster)[1..], contents(&original)[1..], "{stop}");
    }
}
