mod admission;
mod dns;
mod pickup;
mod replicas;
mod services;

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use yurt_api::{
    Kind,
    gateway::{self},
    json,
    keys::GATEWAY,
    kind::{CONFIG_MAP, NODE},
};
use yurt_simulator::{AppliedWrite, Simulator};

use crate::CONTROLLERS;

/// All four controllers, with both switches on and the Ready members `a`, `b` and `c` of gateway `gw`.
struct GatewayFixture(Simulator);

impl GatewayFixture {
    fn new() -> Self {
        let mut site = Self(Simulator::with_flags(CONTROLLERS, &[]).unwrap());
        site.configure("raven-cfg", &json!({"enable-l7-proxy": "true", "enable-l3-tunnel": "TRUE"}));
        for (number, name) in (1..).zip(["a", "b", "c"]) {
            site.add_node(name, "gw", number);
        }
        site
    }

    /// The same, settled with a gateway `gw` that has one seat of each type.
    fn with_gateway(endpoints: &[(&str, &str)], spec: &Value) -> Self {
        let mut site = Self::new();
        site.add_gateway("gw", endpoints, spec);
        site
    }

    fn configure(&mut self, name: &str, data: &Value) {
        self.0.put(CONFIG_MAP, json!({"metadata": {"namespace": "kube-system", "name": name}, "data": data}));
    }

    fn add_node(&mut self, name: &str, gateway: &str, number: u8) {
        let node = json!({
            "metadata": {"name": name, "labels": {GATEWAY: gateway}},
            "spec": {"podCIDR": format!("10.244.{number}.0/24")},
            "status": {
                "addresses": [{"type": "InternalIP", "address": format!("192.0.2.{number}")}],
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        });
        self.0.put(NODE, node);
    }

    /// `spec` is merged over the defaults.
    fn add_gateway(&mut self, name: &str, endpoints: &[(&str, &str)], spec: &Value) {
        let endpoints: Vec<_> =
            endpoints.iter().map(|(node, traffic)| json!({"nodeName": node, "type": traffic})).collect();
        let defaults = json!({"endpoints": endpoints, "proxyConfig": {"Replicas": 1}, "tunnelConfig": {"Replicas": 1}});
        let verdict =
            self.0.submit("admin", gateway::KIND, json!({"metadata": {"name": name}, "spec": defaults})).unwrap();
        assert_eq!(verdict.refusal, None);
        self.edit(gateway::KIND, name, &json!({"spec": spec}));
    }

    fn settle(&mut self) -> Vec<AppliedWrite> {
        self.0.settle().unwrap()
    }

    fn edit(&mut self, kind: &'static Kind, key: &str, patch: &Value) -> Vec<AppliedWrite> {
        self.0.patch(kind, key, patch).unwrap();
        self.settle()
    }

    fn set_ready(&mut self, node: &str, status: &str) -> Vec<AppliedWrite> {
        self.edit(NODE, node, &json!({"status": {"conditions": [{"type": "Ready", "status": status}]}}))
    }

    fn set_address(&mut self, node: &str, address: &str) -> Vec<AppliedWrite> {
        self.edit(NODE, node, &json!({"status": {"addresses": [{"type": "InternalIP", "address": address}]}}))
    }

    fn switch(&mut self, key: &str, value: &str) -> Vec<AppliedWrite> {
        self.edit(CONFIG_MAP, "kube-system/raven-cfg", &json!({"data": {key: value}}))
    }

    fn status(&self) -> &Value {
        &self.0.get(gateway::KIND, "gw").unwrap()["status"]
    }

    /// `node/type` for each active endpoint.
    fn active(&self) -> Vec<String> {
        let name = |it: &Value| format!("{}/{}", json::text(&it["nodeName"]), json::text(&it["type"]));
        json::items(&self.status()["activeEndpoints"]).iter().map(name).collect()
    }

    fn messages(&self, reason: &str) -> Vec<&str> {
        self.0.events().iter().filter(|event| event.reason == reason).map(|event| event.message.as_str()).collect()
    }
}

#[test]
fn heartbeats_cause_no_write_and_no_event() {
    let spec = json!({"exposeType": "LoadBalancer", "proxyConfig": {"proxyHTTPSPort": "10250"}});
    let mut site = GatewayFixture::with_gateway(&[("a", "proxy"), ("a", "tunnel")], &spec);
    let events = site.0.events().len();
    for second in 0..60 {
        let ready =
            json!({"type": "Ready", "status": "True", "lastHeartbeatTime": format!("2030-01-01T00:00:{second:02}Z")});
        site.0.patch(NODE, "a", &json!({"status": {"conditions": [ready]}})).unwrap();
        assert!(site.0.advance(std::time::Duration::from_secs(1)).unwrap().is_empty());
    }
    assert_eq!(site.0.events().len(), events);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(60) })]

    /// A restart plans every key afresh, so a write after one is a change that no watch noticed.
    #[test]
    fn every_change_is_noticed_and_a_ready_incumbent_never_loses_its_seat(
        steps in prop::collection::vec((0..6, select(&["a", "b", "c"]), any::<bool>()), 1..12),
    ) {
        let endpoints = [("a", "tunnel"), ("b", "tunnel"), ("c", "tunnel"), ("b", "proxy"), ("c", "proxy")];
        let mut site = GatewayFixture::with_gateway(&endpoints, &json!({"proxyConfig": {"proxyHTTPSPort": "10250"}}));
        for (step, (action, node, on)) in steps.into_iter().enumerate() {
            let holder = site.active().into_iter().find(|seat| seat.ends_with("tunnel"));
            let pick = |yes, no| if on { yes } else { no };
            match action {
                0 => site.set_ready(node, pick("True", "Unknown")),
                1 => site.edit(NODE, node, &json!({"metadata": {"labels": {GATEWAY: pick("gw", "other")}}})),
                2 => site.set_address(node, &format!("198.51.100.{step}")),
                3 => site.switch("enable-l7-proxy", pick("true", "false")),
                4 => site.edit(gateway::KIND, "gw", &json!({"spec": {"exposeType": pick("LoadBalancer", "")}})),
                _ => site.edit(NODE, node, &json!({"spec": {"podCIDR": pick("10.9.0.0/24", "")}})),
            };
            if let Some(holder) = holder.filter(|holder| on || action > 1 || !holder.starts_with(node)) {
                prop_assert!(site.active().contains(&holder));
            }
            site.0.restart();
            prop_assert!(site.settle().is_empty());
        }
    }
}
