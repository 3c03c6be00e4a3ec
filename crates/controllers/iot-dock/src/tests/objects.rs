//! Which object stands for which entry.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use yurt_api::{device::Device, deviceprofile, keys::EDGEX_NAME_LABEL, names::is_dns_subdomain};
use yurt_runtime::client::ApiError;

use super::*;
use crate::{edgex::EdgexApi, kinds::MirroredKind, names::import_names};

fn twin(site: &DockFixture, of: &str, name: &str, edgex_name: &str) -> Value {
    let metadata = json!({"name": name, "namespace": "default", "labels": {EDGEX_NAME_LABEL: edgex_name}});
    json!({"metadata": metadata, "spec": site.device(of)["spec"]})
}

#[test]
fn nothing_is_written_at_rest_or_on_a_restart() {
    let mut site = DockFixture::with(&["a", "b", "in/out"]);
    site.manage("hz-b", json!({"deviceProperties": {"Target": {"desiredValue": "21"}}}));
    assert_eq!(site.cluster.list(device::KIND).len(), 3);
    assert!(site.rounds(12).is_empty());
    site.cluster.restart();
    assert!(site.rounds(2).is_empty() && site.cluster.events().is_empty());
    assert_eq!(site.edgex.writes().len(), 1);
}

#[test]
fn a_second_object_for_one_entry_neither_steers_nor_deletes_it() {
    let mut site = DockFixture::with(&["t"]);
    site.cluster.put(device::KIND, twin(&site, "hz-t", "copy", "t"));
    site.manage("copy", json!({"adminState": "LOCKED"}));
    assert_eq!(site.condition("copy", "DeviceSynced")["reason"], "Duplicate");
    site.cluster.delete(device::KIND, "default/copy");
    site.rounds(1);
    assert!(site.device("copy").is_null() && site.edgex.writes().is_empty());
}

#[test]
fn an_import_whose_entry_went_before_it_was_synced_is_not_created() {
    let mut site = DockFixture::with(&["t"]);
    site.cluster.patch(device::KIND, "default/hz-t", &json!({"status": null})).unwrap();
    site.edgex.remove("device", "t");
    site.rounds(2);
    assert!(site.device("hz-t").is_null() && site.edgex.writes().is_empty());
}

#[test]
fn a_refused_import_fails_alone() {
    let mut site = DockFixture::with(&[]);
    site.cluster.refuse(|change| (change.subject.key.name() == "hz-a").then(|| ApiError::new(413, "too large")));
    for name in ["a", "b"] {
        site.edgex.add("device", site.edgex.thermostat(name));
    }
    site.cluster.restart();
    site.cluster.settle_despite_failures().unwrap();
    assert!(site.device("hz-a").is_null() && site.device("hz-b")["status"]["synced"] == true);
}

#[test]
fn what_upstream_imported_is_managed_without_a_write_to_edgex() {
    let mut site = DockFixture::with(&["t"]);
    site.edgex.edit("device", json!({"name": "t", "protocols": {"p": {"Port": 502, "Secure": true}}}));
    site.manage("hz-t", json!({"protocols": {"modbus-tcp": null, "p": {"Port": "502.000000"}}}));
    assert!(site.edgex.writes().is_empty());
}

#[test]
fn a_users_profile_is_left_alone_at_first_sight_and_restored_when_lost() {
    let mut site = DockFixture::with(&[]);
    site.edgex.add("deviceprofile", json!({"name": "pump", "model": "theirs"}));
    let spec = json!({"nodePool": "hz", "model": "ours"});
    site.cluster.put(deviceprofile::KIND, json!({"metadata": {"name": "pump", "namespace": "default"}, "spec": spec}));
    site.rounds(2);
    assert_eq!(site.cluster.get(deviceprofile::KIND, "default/pump").unwrap()["spec"], spec);
    assert!(site.edgex.writes().is_empty());

    site.edgex.wipe();
    site.rounds(2);
    assert_eq!(site.edgex.get("deviceprofile", "pump")["model"], "ours");
    assert!(site.edgex.get("deviceprofile", "thermostat").is_null());
}

fn any_value() -> impl Strategy<Value = Value> {
    prop_oneof![
        ".{0,6}".prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1000..1000).prop_map(|number| Value::from(f64::from(number) / 8.0)),
        any::<bool>().prop_map(Value::from),
        "[a-z]{0,3}".prop_map(|key| json!({key: [1, "a"]})),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_name_gives_valid_object_names(name in ".{1,300}") {
        prop_assert!(import_names("hz", &name).all(|name| is_dns_subdomain(&name)));
    }

    #[test]
    fn an_import_asks_for_no_change(
        location in any_value(),
        properties in prop::collection::btree_map("[a-c]", any_value(), 0..4),
    ) {
        let entry = json!({
            "name": "t",
            "serviceName": "s",
            "profileName": "p",
            "adminState": "LOCKED",
            "operatingState": "UP",
            "location": location,
            "protocols": {"p": properties},
            "autoEvents": [{"interval": "1s"}],
        });
        let device = Device { spec: Device::import(&Device::spec_in("hz"), &entry), ..Device::default() };
        prop_assert_eq!(device.export(&entry, EdgexApi::V3), entry);
    }
}
