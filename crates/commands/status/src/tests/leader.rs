use serde_json::json;

use super::object;
use crate::leader::LeaderState;

#[test]
fn a_lease_lapses_a_minute_after_its_term() {
    const RENEWED_AT: &str = "2030-01-01T08:00:00Z";
    let state = |holder: &str, now: &str| {
        let spec = json!({"holderIdentity": holder, "renewTime": RENEWED_AT, "leaseDurationSeconds": 15});
        json!(LeaderState::of(&object(&json!({"spec": spec})).body, now.parse().unwrap()))["state"].take()
    };
    assert_eq!(state("a", "2030-01-01T08:01:15Z"), "Leading");
    assert_eq!(state("a", "2030-01-01T08:01:16Z"), "Lapsed");
    assert_eq!(state("", RENEWED_AT), "Vacant");
}
