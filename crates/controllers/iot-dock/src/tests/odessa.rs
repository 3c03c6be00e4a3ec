//! Where EdgeX 4.0 differs.

use yurt_api::{deviceprofile, keys::EDGEX_REMAINDER};

use super::*;
use crate::edgex::{CoreMetadata, EntryClass, EntryListing};

#[test]
fn entries_that_were_made_in_one_millisecond_are_all_listed() {
    let site = DockFixture::of(Release::Odessa, &[]);
    for index in 0..600 {
        site.edgex.add("device", site.edgex.thermostat(&format!("t{index}")));
    }
    let flags = flags_for(&site.edgex);
    let metadata = CoreMetadata::new(&flags.core_metadata_address, flags.api);
    let listing = site.runtime.block_on(metadata.list(EntryClass::Device, &EntryListing::default())).unwrap();
    assert_eq!((listing.names().len(), listing.is_complete), (600, true));
}

#[test]
fn what_edgex_adds_by_itself_is_not_recorded() {
    let mut site = DockFixture::of(Release::Odessa, &["a"]);
    let profile = |site: &DockFixture| site.cluster.get(deviceprofile::KIND, "default/hz-thermostat").cloned();
    let before = profile(&site);
    let mut plain = site.edgex.thermostat("b");
    plain["protocols"] = json!({"other": {"Address": "7"}});
    site.edgex.add("device", plain);
    site.rounds(2);
    assert_eq!(profile(&site), before);
    assert!(site.device("hz-b")["metadata"]["annotations"][EDGEX_REMAINDER].is_null());
}

#[test]
fn a_device_needs_neither_a_profile_nor_a_protocol() {
    let mut site = DockFixture::of(Release::Odessa, &[]);
    let spec = json!({"nodePool": "hz", "serviceName": "modbus", "operatingState": "UP", "managed": true});
    site.cluster.put(device::KIND, json!({"metadata": {"name": "hub", "namespace": "default"}, "spec": spec}));
    site.rounds(4);
    assert_eq!(site.condition("hub", "DeviceManaging")["status"], "True");
    assert!(site.edgex.writes().len() == 1 && site.condition("hub", "DeviceReadable").is_null());

    // As a device service does once it has found out what the device is.
    site.edgex.edit("device", json!({"name": "hub", "profileName": "thermostat"}));
    site.rounds(2);
    assert_eq!(site.edgex.get("device", "hub")["profileName"], "thermostat");
    assert!(site.edgex.writes().len() == 1 && site.reading("hub", "Target") == "0");
}

#[test]
fn a_profile_that_an_update_left_without_an_id_is_still_followed() {
    let mut site = DockFixture::of(Release::Odessa, &[]);
    let id = site.edgex.get("deviceprofile", "thermostat")["id"].take();
    site.edgex.edit("deviceprofile", json!({"name": "thermostat", "model": "T-2"}));
    site.rounds(2);
    assert!(site.edgex.get("deviceprofile", "thermostat")["id"].is_null());
    let object = site.cluster.get(deviceprofile::KIND, "default/hz-thermostat").unwrap();
    assert_eq!((&object["spec"]["model"], &object["status"]["id"]), (&json!("T-2"), &id));

    site.edgex.remove("deviceprofile", "thermostat");
    site.rounds(2);
    assert!(site.cluster.list(deviceprofile::KIND).is_empty());
}
