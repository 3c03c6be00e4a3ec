use proptest::{
    collection::vec,
    prelude::*,
    sample::{select, subsequence},
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::DEFINITION;
use crate::conversion::unmarked;

fn convert(gateway: &Value, version: &str) -> Value {
    DEFINITION.convert(gateway.clone(), &format!("raven.openyurt.io/{version}")).unwrap()
}

fn gateway(version: &str, patch: &Value) -> Value {
    let mut gateway = json!({"apiVersion": format!("raven.openyurt.io/{version}"), "metadata": {"name": "a"}});
    json_patch::merge(&mut gateway, patch);
    gateway
}

/// Any subset of `parts`, merged into one object.
fn some_of(parts: Vec<Value>) -> impl Strategy<Value = Value> {
    let count = parts.len();
    subsequence(parts, 0..=count).prop_map(|parts| merged(&parts))
}

fn merged(parts: &[Value]) -> Value {
    parts.iter().fold(json!({}), |mut whole, part| {
        json_patch::merge(&mut whole, part);
        whole
    })
}

fn old_endpoint() -> impl Strategy<Value = Value> {
    let optional = vec![
        json!({"underNAT": true}),
        json!({"publicIP": "192.0.2.1"}),
        json!({"config": {"k": "v"}}),
        json!({"natType": "Full Cone", "publicPort": 7}),
    ];
    (select(&["a", "b"]), some_of(optional)).prop_map(|(node, rest)| merged(&[json!({"nodeName": node}), rest]))
}

fn new_endpoint() -> impl Strategy<Value = Value> {
    let newer = vec![json!({"port": 4500}), json!({"port": 1})];
    (old_endpoint(), select(&["proxy", "tunnel"]), some_of(newer))
        .prop_map(|(old, traffic, newer)| merged(&[old, json!({"type": traffic}), newer]))
}

fn shared_parts() -> Vec<Value> {
    vec![
        json!({"metadata": {"annotations": {"note": "x"}}}),
        json!({"spec": {"exposeType": "PublicIP", "nodeSelector": {"matchLabels": {"a": "b"}}}}),
        json!({"status": {"nodes": [{"nodeName": "a", "privateIP": "", "subnets": []}]}}),
        json!({"status": {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}}),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(500) })]

    #[test]
    fn a_new_gateway_returns_from_the_old_version_unchanged(
        original in (vec(new_endpoint(), 0..4), vec(new_endpoint(), 0..3)).prop_flat_map(|(listed, active)| {
            let own = vec![
                json!({"spec": {"endpoints": listed}}),
                json!({"spec": {"proxyConfig": {"Replicas": 2, "proxyHTTPSPort": "10250"}}}),
                json!({"spec": {"tunnelConfig": {"Replicas": 0}}}),
                json!({"status": {"activeEndpoints": active}}),
            ];
            some_of([shared_parts(), own].concat())
        }),
    ) {
        let original = gateway("v1beta1", &original);
        prop_assert_eq!(convert(&convert(&original, "v1alpha1"), "v1beta1"), original);
    }

    #[test]
    fn an_old_gateway_returns_from_the_new_version_unchanged(
        original in (vec(old_endpoint(), 0..4), old_endpoint()).prop_flat_map(|(listed, active)| {
            let own = vec![json!({"spec": {"endpoints": listed}}), json!({"status": {"activeEndpoint": active}})];
            some_of([shared_parts(), own].concat())
        }),
    ) {
        let original = gateway("v1alpha1", &original);
        prop_assert_eq!(unmarked(convert(&convert(&original, "v1beta1"), "v1alpha1")), original);
    }
}

#[test]
fn old_endpoints_are_tunnels_on_port_4500() {
    let old = json!({"spec": {"endpoints": [{"nodeName": "a"}]}, "status": {"activeEndpoint": {"nodeName": "a"}}});
    let tunnels = json!([{"nodeName": "a", "type": "tunnel", "port": 4500}]);
    let new = json!({
        "spec": {"endpoints": tunnels, "proxyConfig": {"Replicas": 1}, "tunnelConfig": {"Replicas": 1}},
        "status": {"activeEndpoints": tunnels},
    });
    assert_eq!(convert(&gateway("v1alpha1", &old), "v1beta1"), gateway("v1beta1", &new));
}

#[test]
fn editing_the_endpoints_through_the_old_version_keeps_their_types_and_ports() {
    let endpoint = |node: &str, traffic: &str, port: u16| json!({"nodeName": node, "type": traffic, "port": port});
    let mut spec = json!({
        "proxyConfig": {"Replicas": 2, "proxyHTTPSPort": "10250"},
        "tunnelConfig": {"Replicas": 1},
        "endpoints": [endpoint("gone", "tunnel", 1), endpoint("a", "proxy", 2), endpoint("a", "tunnel", 3)],
    });
    let mut old = convert(&gateway("v1beta1", &json!({"spec": spec})), "v1alpha1");
    old["spec"]["endpoints"] =
        json!([{"nodeName": "new"}, {"nodeName": "a", "publicIP": "192.0.2.1"}, {"nodeName": "a"}]);

    spec["endpoints"] = json!([endpoint("new", "tunnel", 4500), endpoint("a", "proxy", 2), endpoint("a", "tunnel", 3)]);
    spec["endpoints"][1]["publicIP"] = "192.0.2.1".into();
    assert_eq!(convert(&old, "v1beta1")["spec"], spec);
}

#[test]
fn forged_endpoint_fields_are_ignored() {
    for forged in ["{", r#"[["a",{"type":7}]]"#, r#"[["a",{"type":"proxy","nodeName":"b"}]]"#, r#"[["a",{}]]"#] {
        let annotations = json!({"fleet.yurtmanager.io/endpoint-fields": forged});
        let old = json!({"metadata": {"annotations": annotations}, "spec": {"endpoints": [{"nodeName": "a"}]}});
        let new = convert(&gateway("v1alpha1", &old), "v1beta1");
        assert_eq!(new["spec"]["endpoints"], json!([{"nodeName": "a", "type": "tunnel", "port": 4500}]), "{forged}");
    }
}
