//! Nothing is deleted on doubtful evidence.

use yurt_edgex_server::{Call, Fault};

use super::*;

#[test]
fn an_absence_needs_both_a_whole_listing_and_a_404() {
    let doubts: [fn(&Call) -> Option<Fault>; 6] = [
        |call| call.is_listing().then_some(Fault::Refusal(500)),
        |call| call.is_listing().then_some(Fault::ShortPage),
        |call| call.path.contains("/device/all").then_some(Fault::Flood),
        |call| (!call.is_listing()).then_some(Fault::Html(404)),
        |call| (!call.is_listing()).then_some(Fault::Body("{}")),
        |call| (!call.is_listing()).then_some(Fault::Refusal(500)),
    ];
    for (case, doubt) in doubts.into_iter().enumerate() {
        let mut site = DockFixture::with(&["gone", "stays"]);
        site.edgex.remove("device", "gone");
        site.edgex.fail(doubt);
        site.rounds(2);
        assert_eq!(site.device("hz-gone")["status"]["synced"], true, "case {case}");
        site.edgex.heal();
        site.rounds(2);
        // A listing that fails may hide a restart of Redis.
        assert_eq!(site.device("hz-gone").is_null(), ![0, 2].contains(&case), "case {case}");
        assert!(site.device("hz-gone")["status"]["synced"] != true && site.edgex.writes().is_empty());
    }
}

#[test]
fn a_listing_that_wrongly_claims_to_be_empty_deletes_nothing() {
    let mut site = DockFixture::with(&["t"]);
    site.edgex.fail(|call| call.is_listing().then_some(Fault::Body(r#"{"statusCode": 200, "totalCount": 0}"#)));
    assert!(site.rounds(3).is_empty());
}

#[test]
fn an_outage_of_edgex_costs_no_write() {
    let mut site = DockFixture::with(&["t"]);
    site.edgex.fail(|call| (call.is_listing() || !call.path.contains("/t/")).then_some(Fault::Refusal(500)));
    assert!(site.rounds(12).is_empty());
}

#[test]
fn a_silent_edgex_is_given_up_on() {
    let mut site = DockFixture::with(&["t"]);
    let once = std::sync::atomic::AtomicBool::new(true);
    site.edgex.fail(move |call| {
        (call.is_listing() && once.swap(false, std::sync::atomic::Ordering::Relaxed)).then_some(Fault::Silence)
    });
    assert!(site.rounds(2).is_empty());
}

#[test]
fn a_server_with_a_small_limit_is_listed_too() {
    let mut site = DockFixture::with(&[]);
    site.edgex.fail(|call| call.path.ends_with("limit=256").then_some(Fault::Refusal(400)));
    site.edgex.add("device", site.edgex.thermostat("t"));
    site.rounds(1);
    assert_eq!(site.device("hz-t")["status"]["synced"], true);
}

#[test]
fn the_code_of_an_item_is_read() {
    let mut site = DockFixture::with(&["t"]);
    site.edgex.fail(|call| (call.method == "PATCH").then_some(Fault::Item(400)));
    site.manage("hz-t", json!({"adminState": "locked "}));
    assert_eq!(site.condition("hz-t", "DeviceManaging")["reason"], "UpdateFailed");
    assert_eq!(site.device("hz-t")["status"]["adminState"], "UNLOCKED");
    site.edgex.heal();
    site.rounds(1);
    assert_eq!(site.device("hz-t")["status"]["adminState"], "LOCKED");
}
