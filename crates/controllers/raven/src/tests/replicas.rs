//! The default of `Replicas`, and what a Gateway says when its endpoints carry nothing.

use serde_json::{Value, json};
use yurt_api::{
    condition::{self, Readiness},
    crd::unobserved_status,
    gateway::{self, Status},
    keys::{GATEWAY, LAST_APPLIED, REPLICAS_UNSET, REPLICAS_ZEROED},
};

use super::GatewayFixture;

/// A file with both kinds of endpoint, as the webhook gets it.
fn file(counts: [Option<i64>; 2]) -> Value {
    let endpoints = ["proxy", "tunnel"].map(|traffic| json!({"nodeName": "a", "type": traffic}));
    let mut file = json!({"metadata": {"name": "gw"}, "spec": {"endpoints": endpoints}, "status": unobserved_status()});
    for (config, count) in ["proxyConfig", "tunnelConfig"].into_iter().zip(counts) {
        if let Some(count) = count {
            file["spec"][config]["Replicas"] = count.into();
        }
    }
    file
}

/// The same from OpenYurt's Go type.
fn from_go(counts: [i64; 2]) -> Value {
    with(file(counts.map(Some)), &json!({"status": {"observedGeneration": null}}))
}

fn with(mut gateway: Value, patch: &Value) -> Value {
    json_patch::merge(&mut gateway, patch);
    gateway
}

impl GatewayFixture {
    fn stored(&self) -> Value {
        self.0.get(gateway::KIND, "gw").unwrap().clone()
    }

    /// The counts that are stored afterwards.
    fn write(&mut self, gateway: Value) -> [i64; 2] {
        assert_eq!(self.0.submit("admin", gateway::KIND, gateway).unwrap().refusal, None);
        self.settle();
        ["proxyConfig", "tunnelConfig"].map(|config| self.stored()["spec"][config]["Replicas"].as_i64().unwrap())
    }

    /// The reason and message, of a Gateway that must be Ready all the same.
    fn idle(&self) -> Option<String> {
        let status: Status = serde_json::from_value(self.status().clone()).unwrap();
        assert_eq!(Readiness::of(&status.conditions), Some(Readiness::Ready));
        condition::find(&status.conditions, "EndpointsIdle").map(|idle| format!("{}: {}", idle.reason, idle.message))
    }
}

#[test]
fn a_new_gateway_elects_one_of_each_type_unless_it_says_0_however_often_it_is_written() {
    let blank = json!({"proxyConfig": {"Replicas": null}, "tunnelConfig": null, "endpoints": []});
    assert_eq!(GatewayFixture::new().write(json!({"metadata": {"name": "gw"}, "spec": blank})), [1, 1]);
    for (given, stored, active) in [
        ([None, None], [1, 1], vec!["a/proxy", "a/tunnel"]),
        ([Some(0), None], [0, 1], vec!["a/tunnel"]),
        ([None, Some(0)], [1, 0], vec!["a/proxy"]),
        ([Some(0), Some(0)], [0, 0], vec![]),
    ] {
        let mut site = GatewayFixture::new();
        for _ in 0..2 {
            assert_eq!(site.write(file(given)), stored);
            assert_eq!(site.active(), active);
        }
    }
}

#[test]
fn a_gateway_stored_under_the_former_default_elects_none_and_says_why() {
    for stored in [[Some(0), Some(0)], [None, None]] {
        let mut site = GatewayFixture::new();
        site.0.put(gateway::KIND, file(stored));
        assert_eq!(site.write(file([None, None])), [0, 0]);
        assert_eq!(site.write(from_go([0, 0])), [0, 0]);
        assert!(site.active().is_empty());
        assert_eq!(
            site.idle().unwrap(),
            "NoReplicas: spec.proxyConfig.Replicas is 0, so no proxy is elected; set it to 1 for one. \
             spec.tunnelConfig.Replicas is 0, so no tunnel is elected; set it to 1 for one"
        );
        assert_eq!(site.write(file([Some(1), Some(1)])), [1, 1]);
        assert_eq!((site.active().len(), site.idle()), (2, None));
    }
}

#[test]
fn a_count_that_somebody_wrote_and_takes_out_again_returns_to_the_default() {
    let mut site = GatewayFixture::new();
    for counts in [[Some(0), Some(0)], [Some(-1), Some(0)], [Some(0), None]] {
        site.write(file(counts));
        site.write(file(counts));
        assert_eq!(site.write(file([None, None])), [1, 1], "{counts:?}");
        assert_eq!(site.stored()["metadata"]["annotations"][REPLICAS_ZEROED], Value::Null);
    }
}

#[test]
fn a_backup_keeps_apart_a_chosen_0_and_the_former_default() {
    let mut site = GatewayFixture::new();
    site.0.put(gateway::KIND, file([Some(0), Some(1)]));
    assert_eq!(site.write(file([None, Some(0)])), [0, 0]);

    let mut restored = GatewayFixture::new();
    assert_eq!(restored.write(site.stored()), [0, 0]);
    assert_eq!(restored.write(file([None, None])), [0, 1]);
}

#[test]
fn the_zero_values_of_a_go_client_get_the_default_until_a_count_is_set() {
    let zeros = json!({"spec": {"proxyConfig": {"Replicas": 0}, "tunnelConfig": {"Replicas": 0}}});
    let choices: [&dyn Fn(&GatewayFixture) -> Value; 3] =
        [&|site| with(site.stored(), &zeros), &|_| file([Some(0), Some(0)]), &|_| from_go([1, 1])];
    for (choose, chosen) in choices.into_iter().zip([[0, 0], [0, 0], [1, 1]]) {
        let mut site = GatewayFixture::new();
        let warnings = site.0.submit("admin", gateway::KIND, from_go([0, 0])).unwrap().warnings;
        assert!(matches!(&warnings[..], [only] if only.contains("so both are 1")), "{warnings:?}");
        // It is restored from a backup, and then updated as raven-agent does.
        let backup = site.stored();
        site.0.delete(gateway::KIND, "gw");
        assert_eq!(site.write(backup), [1, 1]);
        assert_eq!(site.write(site.stored()), [1, 1]);
        assert_eq!(site.write(from_go([0, 0])), [1, 1]);

        assert_eq!(site.write(choose(&site)), chosen);
        assert_eq!(site.stored()["metadata"]["annotations"][REPLICAS_UNSET], Value::Null);
        assert_eq!(site.write(from_go([0, 0])), [0, 0]);
    }
}

#[test]
fn zeros_that_were_chosen_restored_or_applied_stay() {
    assert_eq!(GatewayFixture::new().write(from_go([0, 1])), [0, 1]);
    for sign in [
        json!({"spec": {"nodeSelector": {"matchLabels": {GATEWAY: "gw"}}}}),
        json!({"metadata": {"annotations": {LAST_APPLIED: "{}"}}}),
        json!({"metadata": {"managedFields": [{"manager": "operator", "operation": "Apply"}]}}),
    ] {
        assert_eq!(GatewayFixture::new().write(with(from_go([0, 0]), &sign)), [0, 0], "{sign}");
    }
}

#[test]
fn each_setting_that_idles_a_listed_endpoint_is_named_until_it_is_changed() {
    let mut site = GatewayFixture::with_gateway(&[("a", "proxy")], &json!({"tunnelConfig": {"Replicas": 0}}));
    assert_eq!(site.idle(), None);
    site.switch("enable-l7-proxy", "false");
    let off = "SwitchedOff: enable-l7-proxy is not true in ConfigMap raven-cfg, so no proxy is elected";
    assert_eq!(site.idle().unwrap(), off);
    site.switch("enable-l7-proxy", "true");

    let mut idle_after = |spec: Value| {
        site.edit(gateway::KIND, "gw", &json!({"spec": spec}));
        site.idle().unwrap_or_default()
    };
    assert!(idle_after(json!({"proxyConfig": {"Replicas": -1}})).contains("is -1, so raven-agent runs no proxy"));
    assert!(idle_after(json!({"proxyConfig": {"Replicas": 1}, "exposeType": "PublicIP"})).starts_with("NoPublicIP"));
    assert_eq!(idle_after(json!({"endpoints": [{"nodeName": "a", "type": "proxy", "publicIP": "203.0.113.1"}]})), "");
}
