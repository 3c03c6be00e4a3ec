//! An EdgeX that has lost its database, beside one in which someone deleted an entry.

use yurt_api::keys::EDGEX_REMAINDER;

use super::*;

impl DockFixture {
    /// As a device service does when it starts.
    fn register_again(&self, entries: &[(&str, Value)]) {
        for (class, entry) in entries {
            self.edgex.add(class, entry.clone());
        }
    }

    fn entries(&self, device: &str) -> [(&'static str, Value); 3] {
        [("deviceprofile", "thermostat"), ("deviceservice", "modbus"), ("device", device)]
            .map(|(class, name)| (class, self.edgex.get(class, name)))
    }

    fn is_lost(&self, name: &str) -> bool {
        self.condition(name, "DeviceSynced")["reason"] == "Lost" && self.device(name)["status"]["synced"] != true
    }
}

fn without(fields: &[&str], mut entries: [(&'static str, Value); 3]) -> [(&'static str, Value); 3] {
    for (_, entry) in &mut entries {
        entry.as_object_mut().unwrap().retain(|field, _| !fields.contains(&field.as_str()));
    }
    entries
}

#[test]
fn an_emptied_edgex_deletes_no_object_however_it_is_refilled() {
    for (refilled, keeps_ids) in [(0, false), (2, false), (3, false), (3, true)] {
        for is_dock_replaced in [false, true] {
            let mut site = DockFixture::with(&["back", "lost"]);
            let entries = without(if keeps_ids { &[] } else { &["id"] }, site.entries("back"));
            site.edgex.wipe();
            site.register_again(&entries[..refilled]);
            if is_dock_replaced {
                site.replace_dock();
            }
            site.rounds(3);
            // By now the other objects have the new ids, which must not vouch for the database.
            site.replace_dock();
            site.rounds(3);
            let case = format!("{refilled} entries, same ids: {keeps_ids}, new dock: {is_dock_replaced}");
            assert_eq!(site.object_count(), 4, "{case}");
            assert_eq!(["hz-back", "hz-lost"].map(|name| site.is_lost(name)), [refilled < 3, true], "{case}");
            assert!(site.rounds(3).is_empty() && site.edgex.writes().is_empty(), "{case}");
        }
    }
}

#[test]
fn a_deletion_in_edgex_is_followed_down_to_the_last_device() {
    let mut site = DockFixture::with(&["a", "b", "c", "d"]);
    for (names, left) in [(&["a", "b"][..], 2), (&["c"], 1), (&["d"], 0)] {
        for name in names {
            site.edgex.remove("device", name);
        }
        site.rounds(2);
        assert_eq!(site.cluster.list(device::KIND).len(), left);
    }
    site.edgex.remove("deviceprofile", "thermostat");
    site.rounds(2);
    assert!(site.object_count() == 1 && site.edgex.writes().is_empty());
}

#[test]
fn what_goes_unwatched_or_with_most_others_is_kept() {
    let mut site = DockFixture::with(&["a", "b", "c", "d"]);
    site.edgex.remove("device", "a");
    site.replace_dock();
    site.rounds(2);
    site.edgex.remove("device", "b");
    site.edgex.remove("device", "c");
    site.rounds(2);
    assert_eq!(["hz-a", "hz-b", "hz-c", "hz-d"].map(|name| site.is_lost(name)), [true, true, true, false]);

    site.edgex.add("device", site.edgex.thermostat("a"));
    site.cluster.delete(device::KIND, "default/hz-b");
    site.rounds(2);
    assert!(site.device("hz-a")["status"]["synced"] == true && site.device("hz-b").is_null());
    assert!(site.edgex.writes().is_empty());
}

#[test]
fn an_unmanaged_object_that_a_user_wrote_is_created_once() {
    let mut site = DockFixture::with(&["t"]);
    let spec = site.device("hz-t")["spec"].clone();
    site.cluster.put(device::KIND, json!({"metadata": {"name": "own", "namespace": "default"}, "spec": spec}));
    site.rounds(2);
    site.edgex.wipe();
    site.rounds(4);
    assert!(site.is_lost("own") && site.edgex.writes().len() == 1);
}

#[test]
fn a_lost_device_comes_back_whole_once_it_is_managed() {
    let mut site = DockFixture::with(&["t"]);
    let events = json!([{"interval": "10s", "onChange": true, "sourceName": "Temperature"}]);
    let protocols = json!({"modbus-tcp": {"Address": "192.0.2.7", "Port": 502, "Secure": true}});
    site.edgex.edit("device", json!({"name": "t", "autoEvents": events, "tags": {"line": 4}, "protocols": protocols}));
    site.rounds(2);
    let content = |site: &DockFixture| without(&["id", "created", "modified"], site.entries("t"));
    let mut before = content(&site);
    site.edgex.wipe();
    site.replace_dock();
    site.rounds(2);
    site.manage("hz-t", json!({"protocols": {"modbus-tcp": {"Port": "503"}}}));

    before[2].1["protocols"]["modbus-tcp"]["Port"] = 503.into();
    let mut after = content(&site);
    // The simulation keeps a nested default that EdgeX always states.
    for resource in after[0].1["deviceResources"].as_array_mut().unwrap() {
        assert_eq!(resource.as_object_mut().unwrap().remove("isHidden"), Some(false.into()));
    }
    assert_eq!(after, before);
    assert!(site.rounds(3).is_empty());
}

#[test]
fn a_spoilt_remainder_does_not_stop_a_restore() {
    for text in ["{", "[1]", r#"{"name": "other", "protocols": 7}"#] {
        let mut site = DockFixture::with(&["t"]);
        site.edgex.wipe();
        let metadata = json!({"annotations": {EDGEX_REMAINDER: text}});
        site.cluster.patch(device::KIND, "default/hz-t", &json!({"metadata": metadata})).unwrap();
        site.manage("hz-t", json!({}));
        assert_eq!(site.edgex.get("device", "t")["serviceName"], "modbus", "{text}");
    }
}
