use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Meta, keys::TIME_ZONE};

use super::{TestFleet, policy};
use crate::ParsedPolicy;

fn at(time: &str) -> Timestamp {
    time.parse().unwrap()
}

fn in_zone(zone: &str) -> Meta {
    Meta { annotations: [(TIME_ZONE, zone)].into_iter().collect(), ..Meta::default() }
}

#[test]
fn each_fault_names_its_field() {
    let wave = |field: &str, value: Value| json!({"waves": [{"name": "w", "pools": ["p"], field: value}]});
    let window = |field: &str, value: Value| json!({"windows": [{"start": "02:00", "duration": "1h", field: value}]});
    for (spec, path) in [
        (wave("name", json!(" ")), "spec.waves[0].name"),
        (wave("pools", json!([""])), "spec.waves[0].pools"),
        (wave("soak", json!("1d")), "spec.waves[0].soak"),
        (wave("maxConcurrentPools", json!(0)), "spec.waves[0].maxConcurrentPools"),
        (wave("maxConcurrentPools", json!("101%")), "spec.waves[0].maxConcurrentPools"),
        (
            wave("nodepoolSelector", json!({"matchLabels": {"a b": "c"}})),
            "spec.waves[0].nodepoolSelector.matchLabels[a b]",
        ),
        (json!({"waves": vec![json!({"name": "w", "pools": ["p"]}); 2]}), "spec.waves[1].name"),
        (json!({"waves": vec![json!({}); 51]}), "spec.waves"),
        (json!({"progressDeadline": "0s"}), "spec.progressDeadline"),
        (json!({"maxRemovedPools": "110%"}), "spec.maxRemovedPools"),
        (json!({"maxRemovedPools": -1}), "spec.maxRemovedPools"),
        (json!({"onFailure": "Retry"}), "spec.onFailure"),
        (window("days", json!(["S"])), "spec.windows[0].days"),
        (window("start", json!("24:00")), "spec.windows[0].start"),
        (window("duration", json!("")), "spec.windows[0].duration"),
        (window("timeZone", json!("Mars/Olympus")), "spec.windows[0].timeZone"),
    ] {
        assert_eq!(ParsedPolicy::parse(&serde_json::from_value(spec).unwrap()).unwrap_err().path, path);
    }
}

#[test]
fn input_as_people_type_it_means_the_same() {
    let typed = policy(json!({
        "onFailure": "rollback ",
        "waves": [{"name": "w ", "pools": [" Lab", ""], "maxConcurrentPools": "2", "soak": " 1m"}],
        "windows": [{"days": ["saturday", "SUN", ""], "start": "2:00", "duration": "3h", "timeZone": "europe/berlin"}],
    }));
    let clean = policy(json!({
        "onFailure": "Rollback",
        "waves": [{"name": "w", "pools": ["lab"], "maxConcurrentPools": 2, "soak": "60s"}],
        "windows": [{"days": ["Sat", "Sun"], "start": "02:00", "duration": "3h", "timeZone": "Europe/Berlin"}],
    }));
    assert_eq!(format!("{typed:?}"), format!("{clean:?}"));
}

#[test]
fn a_share_of_removals_is_rounded_down_to_at_least_one() {
    let allowed = |limit: Value, total| policy(json!({"maxRemovedPools": limit})).max_removals(total);
    assert_eq!([3, 19, 20].map(|total| allowed(json!(null), total)), [1, 1, 2]);
    assert_eq!([json!(0), json!("0%"), json!("5"), json!("100%")].map(|limit| allowed(limit, 19)), [0, 0, 5, 19]);
}

#[test]
fn a_window_crosses_midnight_and_summer_time() {
    let window = |day: &str, start: &str| {
        policy(json!({"windows": [{"days": [day], "start": start, "duration": "3h", "timeZone": "Europe/Berlin"}]}))
    };
    // 5 January 2030 is a Saturday. Berlin's clocks skip 02:00 to 03:00 on Sunday 31 March.
    for (policy, now, opening) in [
        (window("Sat", "23:00"), "2030-01-06T00:59:00Z", "2030-01-06T00:59:00Z"),
        (window("Sat", "23:00"), "2030-01-06T01:00:00Z", "2030-01-12T22:00:00Z"),
        (window("Sun", "02:30"), "2030-03-30T00:00:00Z", "2030-03-31T01:30:00Z"),
        (window("Sun", "02:30"), "2030-04-01T00:00:00Z", "2030-04-07T00:30:00Z"),
    ] {
        assert_eq!(policy.opening(None, at(now)), Ok(at(opening)), "{now}");
    }
}

#[test]
fn each_pool_waits_for_the_window_in_its_own_time_zone() {
    let mut fleet =
        TestFleet::new(json!({"windows": [{"start": "02:00", "duration": "1h"}]}), &["berlin", "typo", "utc"]);
    fleet.pools = [("berlin".into(), in_zone("Europe/Berlin")), ("typo".into(), in_zone("Berlin"))].into();
    assert_eq!((fleet.edit("b"), fleet.next_window), (String::new(), Some(at("2030-01-01T01:00:00Z"))));
    assert_eq!(
        [fleet.after_minutes(60), fleet.heal(), fleet.after_minutes(60), fleet.heal()],
        ["berlin=b", "", "utc=b", ""]
    );
    assert_eq!(fleet.status.reason, "InvalidTimeZone");
    assert!(fleet.status.message.starts_with("pool typo: "));
}
