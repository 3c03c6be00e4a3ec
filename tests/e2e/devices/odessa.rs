//! What EdgeX 4.0 added.

use serde_json::{Value, json};
use yurt_edgex_server::{Edgex, Release};
use yurt_testbed::{eventually, eventually_eq};

use super::{DeviceSite, is_synced};

#[test]
fn simulated() {
    super::process::edgex_answers_as_the_dock_assumes(Edgex::simulated(Release::Odessa));
    its_fields_outlast_edits_and_a_restore(Edgex::simulated(Release::Odessa));
}

#[test]
#[ignore = "needs YURT_UPSTREAM_EDGEX_4, YURT_UPSTREAM_EDGEX_POSTGRES, YURT_UPSTREAM_EDGEX_MOSQUITTO"]
fn real() {
    its_fields_outlast_edits_and_a_restore(Edgex::real(Release::Odessa));
}

fn its_fields_outlast_edits_and_a_restore(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &["t"]);
    let edgex = &site.edgex;
    let hub = json!({"name": "hub", "serviceName": "modbus", "adminState": "UNLOCKED", "operatingState": "UP", "protocols": {}});
    edgex.add("device", hub);
    let retention = json!({"maxCap": 900, "minCap": 100, "duration": "24h"});
    let event = json!({"sourceName": "Target", "interval": "5s", "onChange": true, "onChangeThreshold": 0.5, "retention": retention});
    edgex.edit("device", json!({"name": "t", "parent": "hub", "properties": {"line": 4}, "autoEvents": [event]}));
    edgex.edit("deviceservice", json!({"name": "modbus", "properties": {"slots": [1, 2]}}));
    let mut profile = edgex.get("deviceprofile", "thermostat");
    let resource = &mut profile["deviceResources"][0];
    (resource["tags"], resource["properties"]["optional"]) = (json!({"zone": 1}), json!({"precise": true}));
    profile["deviceResources"][1]["isHidden"] = false.into();
    profile["deviceResources"][0]["isHidden"] = false.into();
    profile["deviceCommands"] = json!([]);
    edgex.edit("deviceprofile", profile);

    let names = [("device", "t"), ("device", "hub"), ("deviceservice", "modbus"), ("deviceprofile", "thermostat")];
    let entries = |ignored: &[&str]| {
        names.map(|(class, name)| {
            let mut entry = edgex.get(class, name);
            entry.as_object_mut().into_iter().for_each(|it| it.retain(|field, _| !ignored.contains(&field.as_str())));
            entry
        })
    };
    let mut expected = entries(&["modified"]);
    for entry in &mut expected {
        entry["description"] = "edited".into();
    }
    let _dock = site.dock(&[]);
    for name in ["hz-t", "hz-hub"] {
        site.manage(name, json!({"description": "edited"}));
    }
    site.services.wait_for("hz-modbus", is_synced);
    site.services.patch("hz-modbus", json!({"spec": {"managed": true, "description": "edited"}}));
    site.profiles.wait_for("hz-thermostat", is_synced);
    site.profiles.patch("hz-thermostat", json!({"spec": {"description": "edited"}}));
    eventually_eq("the edits", || entries(&["modified"]), expected);
    edgex.wait_rounds(3);
    assert_eq!(site.sent().len(), 4);

    let stamps = ["id", "created", "modified"];
    let before = entries(&stamps);
    edgex.wipe();
    eventually("every entry to be back", || entries(&stamps), |entries| !entries.iter().any(Value::is_null));
    assert_eq!(entries(&stamps), before);
}
