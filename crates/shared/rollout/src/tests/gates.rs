//! How approvals, tolerances, checks, pre-pull and freezes are written.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::policy;
use crate::ParsedPolicy;

fn at(time: &str) -> Timestamp {
    time.parse().unwrap()
}

fn check(field: &str, value: impl serde::Serialize) -> Value {
    json!({"checks": [{"name": "errors", "source": "main", "query": "up", "max": 1, field: value}]})
}

#[test]
fn each_fault_names_its_field() {
    let wave = |field: &str, value: Value| json!({"waves": [{"name": "w", "pools": ["p"], field: value}]});
    let freeze =
        |field: &str, value: &str| json!({"freezes": [{"from": "2026-11-25", "to": "2026-12-01", field: value}]});
    for (spec, path) in [
        (wave("approval", json!("yes")), "spec.waves[0].approval"),
        (wave("maxFailedPools", json!("5.5%")), "spec.waves[0].maxFailedPools"),
        (wave("maxFailedPools", json!(-1)), "spec.waves[0].maxFailedPools"),
        (wave("progressDeadline", json!("0s")), "spec.waves[0].progressDeadline"),
        (check("name", json!("")), "spec.checks[0].name"),
        (check("source", json!("http://prometheus:9090")), "spec.checks[0].source"),
        (check("query", json!(" ")), "spec.checks[0].query"),
        (check("max", json!("1%")), "spec.checks[0].max"),
        (check("max", json!("NaN")), "spec.checks[0].max"),
        (check("max", Value::Null), "spec.checks[0].max"),
        (check("min", json!(2)), "spec.checks[0].min"),
        (check("interval", json!("60")), "spec.checks[0].interval"),
        (check("failureLimit", json!("10%")), "spec.checks[0].failureLimit"),
        (json!({"checks": vec![json!({}); 11]}), "spec.checks"),
        (json!({"prePull": {"maxConcurrentPools": 0}}), "spec.prePull.maxConcurrentPools"),
        (json!({"prePull": {"deadline": "1d"}}), "spec.prePull.deadline"),
        (freeze("from", "25.11.2026"), "spec.freezes[0].from"),
        (freeze("from", "2026-11-25 18:00"), "spec.freezes[0].from"),
        (freeze("to", ""), "spec.freezes[0].to"),
        (freeze("to", "2026-11-24"), "spec.freezes[0].to"),
        (freeze("timeZone", "CEST+1"), "spec.freezes[0].timeZone"),
        (freeze("reason", &"x".repeat(201)), "spec.freezes[0].reason"),
    ] {
        assert_eq!(ParsedPolicy::parse(&serde_json::from_value(spec).unwrap()).unwrap_err().path, path);
    }
}

#[test]
fn a_check_is_the_same_however_it_is_typed() {
    let parsed = |field: &str, value: Value| policy(check(field, value)).checks.remove(0);
    let clean = parsed("max", json!(1));
    for (field, value) in [("max", json!(" 1.0 ")), ("source", json!("Main ")), ("query", json!("up\r\n"))] {
        assert_eq!(parsed(field, value), clean, "{field}");
    }
    assert_ne!(parsed("max", json!(2)).digest, clean.digest);
}

#[test]
fn a_freeze_includes_its_last_day_in_the_pools_own_zone_and_then_waits_for_a_window() {
    let freezes = json!([{"from": "2026-11-25", "to": "2026-12-01"}, {"from": "2026-12-02", "to": "2026-12-02"}]);
    let policy = policy(json!({"freezes": freezes, "windows": [{"start": "02:00", "duration": "1h"}]}));
    let opening = |zone, now| policy.opening(policy.zone(zone).unwrap().as_ref(), at(now)).unwrap();
    assert_eq!(opening(None, "2026-11-24T02:30:00Z"), at("2026-11-24T02:30:00Z"));
    assert_eq!(opening(None, "2026-11-24T03:00:00Z"), at("2026-12-03T02:00:00Z"));
    assert_eq!(opening(Some("Asia/Tokyo"), "2026-11-24T17:30:00Z"), at("2026-12-02T17:00:00Z"));
}
