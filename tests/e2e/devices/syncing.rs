//! Both directions, with an EdgeX that works.

use serde_json::{Value, json};
use yurt_edgex_server::Edgex;
use yurt_testbed::{
    PATIENCE, condition, documents, eventually, eventually_eq, eventually_within, read, repository, text,
};

use super::{DeviceSite, is_synced, reading};

pub(super) fn a_device_is_imported_and_follows_edgex(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &["Temp_1"]);
    site.edgex.set_value("Temp_1", "Temperature", "19");
    let _dock = site.dock(&[]);
    let device = site.devices.wait_for("hz-temp-1", |device| reading(device, "Temperature") == "19");
    assert_eq!(device["metadata"]["labels"], json!({"yurt-iot-dock/edgex-object.name": "Temp_1"}));
    assert_eq!(device["metadata"]["finalizers"], Value::Null);
    assert!(is_synced(&device) && device["spec"]["managed"] == false);
    assert_eq!(device["spec"]["protocols"]["modbus-tcp"]["Port"], "502");
    assert_eq!(device["status"]["edgeId"], site.edgex.get("device", "Temp_1")["id"]);
    site.services.wait_for("hz-modbus", is_synced);
    site.profiles.wait_for("hz-thermostat", is_synced);

    site.edgex.set_value("Temp_1", "Temperature", "20");
    site.edgex.edit("device", json!({"name": "Temp_1", "description": "by the door"}));
    site.devices.wait_for("hz-temp-1", |device| {
        reading(device, "Temperature") == "20" && device["spec"]["description"] == "by the door"
    });

    site.devices.delete("hz-temp-1");
    site.devices
        .wait_for("hz-temp-1", |again| is_synced(again) && again["metadata"]["uid"] != device["metadata"]["uid"]);
    site.edgex.remove("device", "Temp_1");
    site.devices.wait_gone("hz-temp-1");
    assert!(site.sent().is_empty());
}

pub(super) fn a_device_waits_for_its_profile_and_service(edgex: Edgex) {
    let site = DeviceSite::new(edgex);
    let _dock = site.dock(&[]);
    let mut samples = documents(&read(repository("config/samples/optional/devices.yaml")));
    for sample in &mut samples {
        (sample["metadata"]["namespace"], sample["spec"]["nodePool"]) = (json!(site.namespace), json!("hz"));
    }
    let [mut service, profile, device] = <[Value; 3]>::try_from(samples).unwrap();
    service["spec"]["baseAddress"] = site.edgex.service_address().into();
    let mut foreign = device.clone();
    (foreign["metadata"]["name"], foreign["spec"]["nodePool"]) = (json!("foreign"), json!("sh"));
    let foreign = site.cluster.apply(&foreign);
    site.cluster.apply(&device);
    site.devices.wait_for("hall", |device| condition(device, "DeviceSynced")["reason"] == "CreateFailed");

    site.cluster.apply(&profile);
    site.cluster.apply(&service);
    let device = site.devices.wait_for("hall", |device| reading(device, "Target") == "21");
    assert_eq!(device["status"]["edgeId"], site.edgex.get("device", "hall")["id"]);
    let service = site.services.wait_for("modbus", is_synced);
    assert_eq!(service["status"]["edgeId"], site.edgex.get("deviceservice", "modbus")["id"]);
    let profile = site.profiles.wait_for("thermostat", is_synced);
    assert_eq!(profile["status"]["id"], site.edgex.get("deviceprofile", "thermostat")["id"]);

    site.services.patch("modbus", json!({"spec": {"adminState": "LOCKED"}}));
    site.services.wait_for("modbus", |service| service["status"]["adminState"] == "LOCKED");
    assert_eq!(site.edgex.get("deviceservice", "modbus")["adminState"], "LOCKED");
    assert_eq!((site.edgex.get("device", "foreign"), site.devices.get("foreign")), (Value::Null, foreign));
    assert_eq!(site.devices.names(), ["foreign", "hall"]);
}

pub(super) fn a_lock_is_sent_once_and_stays(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &["Temp_1"]);
    let _dock = site.dock(&[]);
    site.manage("hz-temp-1", json!({"adminState": "LOCKED"}));
    site.edgex.wait_rounds(10);
    assert_eq!(site.edgex.get("device", "Temp_1")["adminState"], "LOCKED");
    assert_eq!(site.devices.get("hz-temp-1")["status"]["adminState"], "LOCKED");
    assert_eq!(site.sent(), ["PATCH"]);
    assert_eq!(site.edgex.writes()[0].body[0]["device"], json!({"name": "Temp_1", "adminState": "LOCKED"}));
}

pub(super) fn a_desired_value_is_set_once_and_only_when_managed(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &["t"]);
    let _dock = site.dock(&[]);
    site.devices.wait_for("hz-t", is_synced);
    let wish = json!({"Target": {"name": "Target", "desiredValue": "21"}});
    site.devices.patch("hz-t", json!({"spec": {"deviceProperties": wish}}));
    site.edgex.wait_rounds(5);
    assert!(site.sent().is_empty());

    site.manage("hz-t", json!({}));
    site.devices.wait_for("hz-t", |device| reading(device, "Target") == "21");
    site.edgex.wait_rounds(5);
    assert_eq!(site.sent(), ["PUT"]);
    assert_eq!(site.edgex.value("t", "Target"), "21");
}

pub(super) fn a_command_of_several_resources_is_read_and_set(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &["t"]);
    site.edgex.add_settings_command();
    site.edgex.set_value("t", "Mode", "off");
    let _dock = site.dock(&[]);
    site.devices.wait_for("hz-t", |device| reading(device, "Settings") == r#"{"Mode":"off","Target":"0"}"#);
    let wish = json!({"Settings": {"desiredValue": r#"{"Target": 21, "Mode": "heat"}"#}});
    site.manage("hz-t", json!({"deviceProperties": wish}));
    site.devices.wait_for("hz-t", |device| reading(device, "Target") == "21");
    site.edgex.wait_rounds(3);
    assert_eq!((site.sent(), site.edgex.value("t", "Mode")), (vec!["PUT".into()], "heat".into()));
}

pub(super) fn profile_edits_travel_both_ways(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &[]);
    let _dock = site.dock(&[]);
    let mut resources = site.profiles.wait_for("hz-thermostat", is_synced)["spec"]["deviceResources"].clone();
    resources[1]["properties"]["maximum"] = "30.5".into();
    let edited = site.profiles.patch("hz-thermostat", json!({"spec": {"deviceResources": resources}}));
    site.profiles.wait_for("hz-thermostat", |it| it["metadata"]["annotations"] != edited["metadata"]["annotations"]);
    let mut entry = site.edgex.get("deviceprofile", "thermostat");
    let target = &entry["deviceResources"][1];
    assert_eq!((&target["properties"]["maximum"], &target["attributes"]["register"]), (&json!(30.5), &json!(4)));

    entry["model"] = "T-2".into();
    site.edgex.edit("deviceprofile", entry);
    site.profiles.wait_for("hz-thermostat", |profile| profile["spec"]["model"] == "T-2");
    site.edgex.wait_rounds(3);
    assert_eq!(site.sent(), ["PUT"]);
}

pub(super) fn odd_devices_are_imported_too(edgex: Edgex) {
    let long = "x".repeat(300);
    let mut names = vec!["Hall 2: süd", "Temp_1", "temp-1", "_", &long];
    let site = DeviceSite::with_thermostats(edgex, &names);
    let mut placed = site.edgex.thermostat("placed");
    placed["location"] = json!({"floor": 2});
    placed["protocols"]["modbus-tcp"]["Secure"] = true.into();
    site.edgex.add("device", placed);
    names.push("placed");
    names.sort_unstable();

    let dock = site.dock(&[]);
    let devices = site.devices.wait_for_list(|all| all.len() == names.len() && all.iter().all(is_synced));
    let mut imported: Vec<_> =
        devices.iter().map(|it| text(&it["metadata"]["annotations"]["fleet.yurtmanager.io/edgex-name"])).collect();
    imported.sort_unstable();
    assert_eq!(imported, names);
    assert_eq!(site.devices.get("hz-placed")["spec"]["location"], r#"{"floor":2}"#);

    let before = site.devices.names();
    drop(dock);
    let _dock = site.dock(&[]);
    site.manage("hz-placed", json!({"protocols": {"modbus-tcp": {"Address": "192.0.2.8"}}}));
    let entry = site.edgex.get("device", "placed");
    assert_eq!(entry["protocols"]["modbus-tcp"], json!({"Address": "192.0.2.8", "Port": 502, "Secure": true}));
    assert_eq!(entry["location"], json!({"floor": 2}));
    site.edgex.wait_rounds(3);
    assert_eq!(site.devices.names(), before);
}

pub(super) fn more_devices_than_a_page_holds_are_imported_and_stay(edgex: Edgex) {
    const COUNT: usize = 1100;
    let site = DeviceSite::with_thermostats(edgex, &[]);
    for index in 0..COUNT {
        let mut entry = site.edgex.thermostat(&format!("t{index}"));
        // A locked device is not read, which spares the machine.
        entry["adminState"] = "LOCKED".into();
        site.edgex.add("device", entry);
    }
    let dock = site.dock(&["--edge-sync-period=1", "--rest-config-qps=1000"]);
    let written = r#"yurt_manager_writes_total{controller="yurt-iot-dock",result="success",verb="patch"}"#;
    let patches = || dock.metrics().lines().find_map(|line| line.strip_prefix(written)?.trim().parse::<usize>().ok());
    eventually_within(PATIENCE * 5, "a status for each", patches, |count| *count >= Some(COUNT));
    let uids = || {
        let devices = site.devices.list();
        devices.iter().filter(|it| is_synced(it)).map(|it| text(&it["metadata"]["uid"]).to_owned()).collect::<Vec<_>>()
    };
    let before = eventually("every device to be synced", uids, |uids| uids.len() == COUNT);
    site.edgex.wait_rounds(3);
    assert!(uids() == before && site.sent().is_empty());
    eventually_eq("the listing", || dock.metrics().contains(r#"yurt_iot_dock_edgex_listed{kind="device"} 1"#), true);
}
