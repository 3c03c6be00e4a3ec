use serde_json::{Value, json};
use yurt_api::{
    gateway::{self},
    keys::GATEWAY,
};
use yurt_runtime::admission::AdmissionResponse;

use super::GatewayFixture;

fn submit(site: &mut GatewayFixture, spec: &Value) -> AdmissionResponse {
    site.0.submit("admin", gateway::KIND, json!({"metadata": {"name": "gw"}, "spec": spec})).unwrap()
}

fn refusal(verdict: AdmissionResponse) -> Vec<String> {
    verdict.refusal.map(|refusal| refusal.errors).unwrap_or_default().iter().map(ToString::to_string).collect()
}

#[test]
fn defaulting_adds_ports_and_the_label_and_keeps_the_rest() {
    let mut site = GatewayFixture::new();
    let terms = json!([{"key": "disk", "operator": "Exists"}]);
    let spec = json!({
        "nodeSelector": {"matchLabels": {"zone": "a", GATEWAY: "wrong"}, "matchExpressions": terms},
        "proxyConfig": {"proxyHTTPPort": "80"},
        "endpoints": [
            {"nodeName": "a", "type": "proxy"},
            {"nodeName": "a", "type": "tunnel", "port": 0},
            {"nodeName": "b", "type": "tunnel", "port": 7},
        ],
    });
    submit(&mut site, &spec);

    let mut expected = spec;
    expected["nodeSelector"]["matchLabels"][GATEWAY] = "gw".into();
    (expected["proxyConfig"]["Replicas"], expected["tunnelConfig"]) = (1.into(), json!({"Replicas": 1}));
    (expected["endpoints"][0]["port"], expected["endpoints"][1]["port"]) = (10262.into(), 4500.into());
    assert_eq!(site.0.get(gateway::KIND, "gw").unwrap()["spec"], expected);
}

#[test]
fn every_fault_is_reported_at_once_and_replica_faults_quote_the_count() {
    let spec = json!({"exposeType": "publicip", "tunnelConfig": {"Replicas": 7}, "proxyConfig": {"Replicas": 9}});
    assert_eq!(
        refusal(submit(&mut GatewayFixture::new(), &spec)),
        [
            r#"spec.exposeType: "publicip" is unknown; use PublicIP or LoadBalancer, in this letter case"#,
            "spec.tunnelConfig.Replicas: 7 is too many; only 1 tunnel endpoint can be active",
            "spec.endpoints: proxyConfig.Replicas is 9; list that many proxy endpoints, or lower it",
        ]
    );
}

#[test]
fn a_quoted_number_is_refused_with_its_field() {
    let errors = refusal(submit(&mut GatewayFixture::new(), &json!({"tunnelConfig": {"Replicas": "1"}})));
    assert_eq!(errors, ["spec.tunnelConfig.Replicas: expected i64"]);
}

#[test]
fn a_stored_fault_blocks_no_edit_but_another_like_it_is_refused() {
    let mut site = GatewayFixture::new();
    let [broken, good] = ["nowhere", "192.0.2.1"].map(|ip| json!({"nodeName": "a", "type": "proxy", "publicIP": ip}));
    site.0.put(gateway::KIND, json!({"metadata": {"name": "gw"}, "spec": {"endpoints": [broken]}}));
    assert_eq!(submit(&mut site, &json!({"endpoints": [good, broken]})).refusal, None);
    assert_eq!(refusal(submit(&mut site, &json!({"endpoints": [broken, broken]}))).len(), 1);
}

#[test]
fn what_is_legal_but_has_no_effect_is_admitted_with_a_warning() {
    let endpoint = json!({"nodeName": "unknown", "type": "tunnel", "port": 70000});
    let mut spec = json!({"endpoints": [endpoint, endpoint], "tunnelConfig": {"Replicas": 0}});
    spec["proxyConfig"] = json!({"Replicas": -1, "proxyHTTPPort": "80, ,x"});
    let verdict = submit(&mut GatewayFixture::new(), &spec);
    let fields: Vec<_> = verdict.warnings.iter().filter_map(|warning| warning.split([' ', ':']).next()).collect();
    assert_eq!(verdict.refusal, None);
    assert_eq!(
        fields,
        ["spec.tunnelConfig.Replicas", "spec.proxyConfig.proxyHTTPPort", "spec.endpoints[0].port", "spec.endpoints[1]"]
    );
}
