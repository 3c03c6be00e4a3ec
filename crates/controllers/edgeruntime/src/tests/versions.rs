//! Which release is installed, and what comes with it.

use yurt_api::kind::{CLUSTER_ROLE, DAEMON_SET, NAMESPACE};

use super::*;

const BROKER: &str = "kubeedge/edge-eclipse-mosquitto";

#[test]
fn every_release_of_a_supported_minor_is_accepted() {
    for version in ["v1.8.0", "v1.12.7", "v1.19.1", "v1.21.0", "v1.22.2", "v1.23.0", "v1.23.2"] {
        assert_eq!(*image(&installed(&json!({"version": version}))), format!("kubeedge/cloudcore:{version}"));
    }
    for version in ["v1.7.2", "v1.24.0", "v1.23.0-beta.0", "1.23", "latest"] {
        let cluster = installed(&json!({"version": version}));
        assert!(complaint(&cluster).contains("kubeedge.version: ") && cluster.list(DEPLOYMENT).is_empty(), "{version}");
    }
}

#[test]
fn the_default_fits_kubernetes_and_stays_when_kubernetes_is_upgraded() {
    for (minor, version) in [(18, "v1.12.7"), (22, "v1.14.5"), (27, "v1.19.2"), (29, "v1.22.2"), (34, "v1.23.1")] {
        let mut cluster = cluster();
        cluster.set_server_minor_version(minor);
        set_spec(&mut cluster, spec(&json!({})));
        cluster.set_server_minor_version(32);
        assert_eq!(writes(&settle(&mut cluster)), [""; 0]);
        set_spec(&mut cluster, json!({}));
        set_spec(&mut cluster, spec(&json!({})));
        assert_eq!(*image(&cluster), format!("kubeedge/cloudcore:{version}"));
    }
}

#[test]
fn edge_nodes_get_a_broker_where_keadm_starts_none() {
    let mut cluster = installed(&json!({"version": "v1.16.0"}));
    let pod = &cluster.get(DAEMON_SET, BROKER).unwrap()["spec"]["template"]["spec"];
    let terms = &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
    assert_eq!(terms[0]["matchExpressions"], json!([{"key": "node-role.kubernetes.io/edge", "operator": "Exists"}]));
    assert_eq!(pod["hostNetwork"], true);
    let applied = set_spec(&mut cluster, spec(&json!({"mosquitto": {"enabled": "false"}})));
    assert_eq!(writes(&applied), [format!("delete DaemonSet {BROKER}")]);

    let cluster = installed(&json!({"version": "v1.15.4", "mosquitto": {"enabled": true}}));
    assert!(complaint(&cluster).contains("mosquitto.enabled: needs v1.16"));
}

#[test]
fn nodes_that_may_have_a_broker_get_a_second_only_on_request() {
    let mut upgraded = installed(&json!({"version": "v1.15.4"}));
    set_spec(&mut upgraded, spec(&json!({"version": "v1.23.1"})));

    let mut earlier = installed(&json!({"mosquitto": {"enabled": false}}));
    let choices = json!({"fleet.yurtmanager.io/edgeruntime-choices": r#"{"version":"v1.23.1"}"#});
    earlier.patch(NAMESPACE, "kubeedge", &json!({"metadata": {"annotations": choices}})).unwrap();
    set_spec(&mut earlier, spec(&json!({})));

    for mut cluster in [upgraded, earlier] {
        assert!(cluster.get(DAEMON_SET, BROKER).is_none());
        let applied = set_spec(&mut cluster, spec(&json!({"mosquitto": {"enabled": true}})));
        assert_eq!(writes(&applied), [format!("create DaemonSet {BROKER}")]);
    }
}

#[test]
fn the_rights_for_require_authorization_come_and_go_with_it() {
    let mut cluster = installed(&json!({}));
    let rules = |cluster: &Simulator| cluster.get(CLUSTER_ROLE, "cloudcore").unwrap()["rules"].clone();
    let without = rules(&cluster);
    let mut switch = |on: bool| {
        let mut file = config(&cluster);
        file["featureGates"]["requireAuthorization"] = on.into();
        cluster.patch(CONFIG_MAP, CLOUDCORE, &json!({"data": {"cloudcore.yaml": file.to_string()}})).unwrap();
        assert_eq!(writes(&settle(&mut cluster)), ["patch ClusterRole cloudcore"]);
        rules(&cluster)
    };
    let with = switch(true);
    let rule = |rules: &Value, resource: &str| {
        json::items(rules).iter().find(|rule| json::items(&rule["resources"]).contains(&json!(resource))).cloned()
    };
    for (resource, verbs) in [
        ("serviceaccounts", "get list watch"),
        ("roles", "get list watch"),
        ("rolebindings", "get list watch"),
        ("clusterroles", "get list watch"),
        ("clusterrolebindings", "get list watch"),
        ("serviceaccountaccesses", "get list watch create update delete"),
        ("serviceaccountaccesses/status", "get list watch create update delete"),
        ("certificatesigningrequests", "get list watch create"),
        ("certificatesigningrequests/approval", "update"),
        ("signers", "approve"),
    ] {
        assert_eq!(rule(&with, resource).unwrap()["verbs"], verbs.split(' ').collect::<Value>(), "{resource}");
        assert_eq!(rule(&without, resource), None);
    }
    assert_eq!(rule(&with, "signers").unwrap()["resourceNames"], json!(["kubernetes.io/kubelet-serving"]));
    assert_eq!(switch(false), without);
}

#[test]
fn iptables_manager_is_told_an_unusual_stream_port() {
    for (version, flag) in [("v1.9.2", "--ForwardPort=11003"), ("v1.23.1", "--forwardport=11003")] {
        let cluster = installed(&json!({"version": version, "cloudCore": {"cloudstreamPort": 11003}}));
        let pod = &cluster.get(DAEMON_SET, "kubeedge/cloud-iptables-manager").unwrap()["spec"]["template"]["spec"];
        assert_eq!(pod["containers"][0]["command"], json!(["iptables-manager", flag]));
    }
}
