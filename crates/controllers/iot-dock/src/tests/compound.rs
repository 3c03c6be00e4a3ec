//! Commands of several resources.

use yurt_edgex_server::Fault;

use super::*;

fn site() -> DockFixture {
    let mut site = DockFixture::with(&["t"]);
    site.edgex.add_settings_command();
    site.edgex.set_value("t", "Mode", "off");
    site.rounds(7);
    site
}

fn desired(site: &mut DockFixture, command: &str, value: &str) {
    site.manage("hz-t", json!({"deviceProperties": {command: {"desiredValue": value}}}));
}

fn edit_command(site: &mut DockFixture, field: &str, value: &str) {
    let mut profile = site.edgex.get("deviceprofile", "thermostat");
    profile["deviceCommands"][0][field] = value.into();
    site.edgex.edit("deviceprofile", profile);
    site.rounds(7);
}

#[test]
fn every_resource_is_shown_and_set_in_one_request() {
    let mut site = site();
    assert_eq!(site.reading("hz-t", "Settings"), r#"{"Mode":"off","Target":"0"}"#);
    desired(&mut site, "Settings", "{\"Target\": 1000000,\r\n \"Mode\": \"heat\"}\n");
    assert!(site.rounds(12).len() <= 1, "at most the reading of Target follows");
    let bodies: Vec<_> = site.edgex.writes().into_iter().map(|call| call.body).collect();
    assert_eq!(bodies, [json!({"Mode": "heat", "Target": "1000000"})]);
    assert_eq!(site.reading("hz-t", "Settings"), r#"{"Mode":"heat","Target":"1000000"}"#);

    site.edgex.set_value("t", "Mode", "off");
    site.rounds(1);
    assert_eq!(site.edgex.value("t", "Mode"), "heat");
}

#[test]
fn a_wish_that_would_leave_a_resource_to_its_default_is_refused() {
    let mut site = site();
    for (value, cause) in [
        ("21", "is not a JSON object"),
        ("{Target: 21, Mode: heat}", "is not a JSON object"),
        (r#"{"Target": 21}"#, "has no value for Mode"),
        (r#"{"Target": 21, "Mode": null}"#, "has no value for Mode"),
        (r#"{"Target": 21, "mode": "heat"}"#, r#"names the unknown resource "mode""#),
        (&"[".repeat(10_000), "is not a JSON object"),
    ] {
        desired(&mut site, "Settings", value);
        site.rounds(6);
        let message = site.condition("hz-t", "DeviceManaging")["message"].as_str().unwrap();
        assert!(message.contains(cause) && message.contains(r#"{"Target": "...", "Mode": "..."}"#), "{message}");
    }
    assert!(site.edgex.writes().is_empty());
}

#[test]
fn one_that_cannot_be_read_back_is_set_once() {
    let mut site = site();
    edit_command(&mut site, "readWrite", "W");
    desired(&mut site, "Settings", r#"{"Target": 21, "Mode": "heat"}"#);
    site.replace_dock();
    site.rounds(8);
    assert_eq!((site.edgex.writes().len(), site.edgex.value("t", "Mode")), (1, "heat".into()));
}

#[test]
fn one_that_is_named_after_a_resource_stands_for_that_resource() {
    let mut site = site();
    edit_command(&mut site, "name", "Mode");
    assert_eq!(site.reading("hz-t", "Mode"), "off");
    desired(&mut site, "Mode", "heat");
    assert_eq!(site.edgex.writes()[0].body, json!({"Mode": "heat"}));
}

#[test]
fn a_long_one_is_still_json() {
    let (mut site, long) = (site(), "x".repeat(2000));
    site.edgex.set_value("t", "Mode", &long);
    site.rounds(7);
    assert_eq!(*site.reading("hz-t", "Settings"), json!({"Mode": long, "Target": "0"}).to_string());
}

#[test]
fn each_form_of_a_reading_is_shown() {
    const ANSWER: &str = r#"{"event": {"readings": [
        {"resourceName": "Temperature", "value": 21.5},
        {"resourceName": "Target", "value": null, "binaryValue": null, "objectValue": null},
        {"resourceName": "List", "value": [1, 2]},
        {"resourceName": "Object", "value": "", "objectValue": {"a": 1}},
        {"resourceName": "Photo", "value": "", "binaryValue": "AAEC", "mediaType": "image/png"}
    ]}}"#;
    let mut site = site();
    site.edgex.fail(|call| call.path.contains("/t/").then_some(Fault::Body(ANSWER)));
    site.rounds(7);
    assert_eq!([site.reading("hz-t", "Temperature"), site.reading("hz-t", "Target")], ["21.5", ""]);
    let all = json!({"Temperature": "21.5", "Target": null, "List": "[1,2]", "Object": {"a": 1}, "Photo": "image/png:blob value"});
    assert_eq!(*site.reading("hz-t", "Settings"), all.to_string());
}

#[test]
fn one_resource_is_sent_alone_through_a_put_url() {
    let mut site = site();
    let desired = json!({"desiredValue": "21", "putURL": site.edgex.command_url("t", "Settings")});
    site.manage("hz-t", json!({"deviceProperties": {"Target": desired}}));
    let sent: Vec<_> = site.edgex.writes().into_iter().map(|call| (call.path, call.body)).collect();
    assert_eq!(sent, [("/api/v3/device/name/t/Settings".into(), json!({"Target": "21"}))]);
}
