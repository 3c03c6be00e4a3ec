//! Readings and desired values.

use yurt_edgex_server::Fault;

use super::*;

#[test]
fn changing_readings_are_written_once_an_interval() {
    let mut site = DockFixture::with(&["t"]);
    let mut writes = 0;
    for round in 1..=24 {
        site.edgex.set_value("t", "Temperature", &round.to_string());
        writes += site.rounds(1).len();
    }
    assert_eq!(writes, 4, "two minutes, at one write in 30 s");
    site.rounds(6);
    assert_eq!(site.reading("hz-t", "Temperature"), "24");
}

#[test]
fn a_failed_read_keeps_the_last_value_and_says_so() {
    let mut site = DockFixture::with(&["t"]);
    site.edgex.set_value("t", "Target", "7");
    site.edgex.fail(|call| call.path.ends_with("/Temperature").then_some(Fault::Refusal(500)));
    site.rounds(7);
    assert_eq!([site.reading("hz-t", "Temperature"), site.reading("hz-t", "Target")], ["0", "7"]);
    assert_eq!(site.condition("hz-t", "DeviceReadable")["status"], "False");
    site.edgex.heal();
    site.rounds(7);
    assert!(site.condition("hz-t", "DeviceReadable").is_null());
}

#[test]
fn a_device_that_times_out_is_asked_less_often() {
    let mut site = DockFixture::with(&["t"]);
    site.edgex.fail(|call| call.path.contains("/t/").then_some(Fault::Html(503)));
    let before = site.edgex.readings();
    site.rounds(12);
    assert_eq!(site.edgex.readings() - before, 2);
}

#[test]
fn a_bad_wish_fails_alone_and_no_other_address_is_called() {
    let (mut site, elsewhere) = (DockFixture::with(&["t", "u"]), Edgex::simulated(Release::Napa));
    for url in [elsewhere.command_url("t", "Target"), site.edgex.command_url("u", "Target")] {
        let desired_values =
            json!({"Target": {"desiredValue": "21", "putURL": url}, "Colour": {"desiredValue": "red"}});
        site.manage("hz-t", json!({"deviceProperties": desired_values}));
        assert_eq!(site.condition("hz-t", "DeviceManaging")["reason"], "PropertyNotSet");
        assert!(site.edgex.writes().is_empty() && elsewhere.writes().is_empty());
    }
    let own = site.edgex.command_url("t", "Target");
    site.manage("hz-t", json!({"deviceProperties": {"Target": {"putURL": own}}}));
    assert_eq!(site.edgex.value("t", "Target"), "21");
    assert!(site.condition("hz-t", "DeviceManaging")["message"].to_string().contains("no command Colour"));
}

#[test]
fn a_value_in_edgexs_own_spelling_is_not_set_again() {
    let mut site = DockFixture::with(&["t"]);
    site.edgex.set_value("t", "Target", "2.150000e+01");
    site.manage("hz-t", json!({"deviceProperties": {"Target": {"desiredValue": "21.5"}}}));
    assert!(site.edgex.writes().is_empty());
    site.manage("hz-t", json!({"deviceProperties": {"Target": {"desiredValue": "21.6"}}}));
    assert_eq!(site.edgex.writes().len(), 1);
}

#[test]
fn a_value_that_cannot_be_read_back_is_set_once() {
    let mut site = DockFixture::with(&["t"]);
    let resource = json!({"name": "Valve", "properties": {"valueType": "Bool", "readWrite": "W"}});
    site.edgex.edit("deviceprofile", json!({"name": "thermostat", "deviceResources": [resource]}));
    site.rounds(1);
    site.manage("hz-t", json!({"deviceProperties": {"Valve": {"desiredValue": "true"}}}));
    site.cluster.restart();
    site.rounds(8);
    assert_eq!((site.edgex.writes().len(), site.reading("hz-t", "Valve")), (1, &json!("true")));
}
