use serde_json::{Value, json};
use yurt_api::rolloutaction::Spec;

use super::{app_set, snapshot};
use crate::{
    ActionRequest, WorkloadArgument,
    action::{mistakes::Surroundings, submit::outlasts_timeout},
};

fn request(flags: &Value) -> Result<ActionRequest, String> {
    let workload = WorkloadArgument::parse(&["yas/web".into()], None).unwrap();
    ActionRequest::new(&workload, serde_json::from_value(flags.clone()).unwrap()).map_err(|error| error.to_string())
}

/// At noon on 1 January 2030, with `store-1` pinned. In the pool `auckland` the next day has begun.
fn spec_for(flags: &Value) -> Result<Spec, String> {
    let pin = (json!({"action": "Pin", "pool": "store-1"}), Some("InForce"));
    let auckland = json!({"name": "auckland", "annotations": {"fleet.yurtmanager.io/time-zone": "Pacific/Auckland"}});
    let surroundings = Surroundings {
        waves: Some(vec!["canary".into(), "eu".into()]),
        pools: serde_json::from_value(json!([{"name": "store-1"}, auckland])).unwrap(),
        now: "2030-01-01T12:00:00Z".parse().unwrap(),
    };
    request(flags)?.spec_for(&snapshot(&app_set("Progressing", "Soaking", "Reconciling"), &[pin]), &surroundings)
}

#[test]
fn the_current_id_and_wave_are_filled_in_only_where_they_belong() {
    for (flags, expected) in [
        (json!({"action": "Promote"}), ["r2-abc", "eu"]),
        (json!({"action": "Promote", "full": true}), ["r2-abc", ""]),
        (json!({"action": "Promote", "wave": " canary", "rollout": "R1-OLD "}), ["r1-old", "canary"]),
        (json!({"action": "Undo", "revision": "web-older"}), ["r2-abc", ""]),
        (json!({"action": "Unpin", "pool": "Store-1"}), ["r2-abc", ""]),
        (json!({"action": "Pin", "pool": "store-1", "until": "2030-01-01"}), ["", ""]),
        (json!({"action": "Pause"}), ["", ""]),
    ] {
        let spec = spec_for(&flags).unwrap();
        assert_eq!([spec.rollout, spec.wave], expected, "{flags}");
    }
}

#[test]
fn a_slip_is_named_with_what_was_probably_meant() {
    for (flags, words) in [
        (json!({"action": "Approve", "wave": "cnaary"}), "did you mean canary?"),
        (json!({"action": "Approve", "wave": "americas"}), "choose from canary, eu"),
        (json!({"action": "Retry", "pool": "stor-1"}), "did you mean store-1?"),
        (json!({"action": "Unpin", "pool": "auckland"}), "is not pinned; choose from store-1"),
        (json!({"action": "Undo", "revision": "older"}), "did you mean web-older?"),
        (json!({"action": "Pin", "pool": "store-1", "revision": "web-new"}), "choose from web-good, web-older"),
        (json!({"action": "Pin", "pool": "auckland", "until": "2030-01-01"}), "in the past"),
        (json!({"action": "Pin", "pool": "store-1", "until": "2030-01-02T06:00"}), "--until: write a date"),
        (json!({"action": "Undo", "revision": "web:1"}), "--to: "),
        (json!({"action": "Abort", "reason": "x".repeat(201)}), "--reason: write at most 200"),
    ] {
        let error = spec_for(&flags).unwrap_err();
        assert!(error.contains(words), "{flags}: {error}");
    }
}

#[test]
fn a_name_that_cannot_be_checked_is_left_to_the_manager() {
    let snapshot = snapshot(&app_set("Progressing", "Soaking", "Reconciling"), &[]);
    for flags in [json!({"action": "Approve", "wave": "any"}), json!({"action": "Pin", "pool": "any"})] {
        assert!(request(&flags).unwrap().spec_for(&snapshot, &Surroundings::default()).is_ok(), "{flags}");
    }
}

#[test]
fn only_an_action_that_stops_a_release_outlasts_a_timeout() {
    for (flags, stays) in [
        (json!({"action": "Abort"}), true),
        (json!({"action": "Pause"}), true),
        (json!({"action": "Pin", "pool": "a"}), true),
        (json!({"action": "Pin", "pool": "a", "revision": "web-good"}), false),
        (json!({"action": "Undo"}), false),
        (json!({"action": "Promote", "full": true}), false),
        (json!({"action": "Resume"}), false),
    ] {
        assert_eq!(outlasts_timeout(&request(&flags).unwrap().verb), stays, "{flags}");
    }
}
