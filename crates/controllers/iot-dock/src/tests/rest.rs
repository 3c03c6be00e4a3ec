//! An object at rest is not planned for, and yet nothing that concerns it goes unnoticed.

use yurt_api::keys::EDGEX_NAME_LABEL;
use yurt_edgex_server::Fault;

use super::*;

fn site() -> DockFixture {
    let mut site = DockFixture::with(&["t"]);
    site.manage("hz-t", json!({"description": "ours", "deviceProperties": {"Target": {"desiredValue": "21"}}}));
    site.rounds(8);
    site
}

#[test]
fn each_command_is_read_once_in_every_round() {
    let mut site = site();
    let before = site.edgex.readings();
    assert!(site.rounds(10).is_empty());
    site.edgex.set_value("t", "Temperature", "19");
    site.rounds(1);
    assert_eq!((site.edgex.readings() - before, site.reading("hz-t", "Temperature")), (22, &json!("19")));
}

#[test]
fn a_value_or_an_entry_that_strays_is_put_back() {
    let mut site = site();
    // The same stray value twice: the first time must not count as rest.
    for _ in 0..2 {
        site.edgex.set_value("t", "Target", "35");
        site.rounds(1);
        assert_eq!(site.edgex.value("t", "Target"), "21");
    }
    site.rounds(8);
    site.edgex.edit("device", json!({"name": "t", "description": "theirs"}));
    site.rounds(2);
    assert_eq!(site.edgex.get("device", "t")["description"], "ours");
}

#[test]
fn a_reading_that_waits_for_its_turn_is_written_though_it_stays_the_same() {
    let mut site = site();
    for value in ["18", "19"] {
        site.edgex.set_value("t", "Temperature", value);
        site.rounds(1);
    }
    assert_eq!(site.reading("hz-t", "Temperature"), "18");
    site.rounds(6);
    assert_eq!(site.reading("hz-t", "Temperature"), "19");
}

#[test]
fn an_edited_status_is_put_right() {
    let mut site = site();
    site.cluster.patch(device::KIND, "default/hz-t", &json!({"status": {"edgeId": "wrong"}})).unwrap();
    site.rounds(1);
    assert_eq!(site.device("hz-t")["status"]["edgeId"], site.edgex.get("device", "t")["id"]);
}

#[test]
fn a_value_that_was_refused_is_sent_again() {
    let mut site = site();
    site.edgex.fail(|call| (call.method == "PUT").then_some(Fault::Refusal(500)));
    site.edgex.set_value("t", "Target", "35");
    site.rounds(8);
    site.edgex.heal();
    site.rounds(1);
    assert_eq!(site.edgex.value("t", "Target"), "21");
}

#[test]
fn a_device_that_was_locked_in_edgex_is_no_longer_read() {
    let mut site = DockFixture::with(&["t"]);
    site.rounds(2);
    site.edgex.edit("device", json!({"name": "t", "adminState": "LOCKED"}));
    site.rounds(2);
    let before = site.edgex.readings();
    site.rounds(2);
    assert_eq!(site.edgex.readings(), before);
}

#[test]
fn an_object_at_rest_gives_way_to_an_older_claim() {
    let mut site = DockFixture::with(&["old"]);
    site.edgex.add("device", site.edgex.thermostat("t"));
    site.rounds(8);
    let labels = json!({EDGEX_NAME_LABEL: "t"});
    site.cluster.patch(device::KIND, "default/hz-old", &json!({"metadata": {"labels": labels}})).unwrap();
    site.rounds(2);
    assert_eq!(site.condition("hz-t", "DeviceSynced")["reason"], "Duplicate");
}

#[test]
fn devices_at_rest_do_not_keep_a_plan_waiting() {
    let DockFixture { edgex, .. } = DockFixture::with(&["t"]);
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let leadership = Arc::new(Leadership::unlimited().into());
    let site = Arc::new(crate::EdgexClient::new(flags_for(&edgex), "hz".into(), runtime.handle().clone(), leadership));
    let before = edgex.readings();
    runtime.block_on(async {
        let every_turn = site.device_permits.acquire_many(8).await;
        for site in std::iter::repeat_n(site.clone(), 50) {
            tokio::spawn(async move { crate::client::readings::are_unchanged(&site, "t", "thermostat", 0).await });
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
        drop(every_turn);
        drop(site.device_permits.acquire().await);
    });
    assert!(edgex.readings() - before <= 2 * 8, "only those that were in line go first");
}
