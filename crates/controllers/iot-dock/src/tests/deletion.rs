//! Which deletions of an object reach EdgeX.

use yurt_api::{deviceprofile, deviceservice, keys};

use super::*;

#[test]
fn a_deleted_import_keeps_its_entry_and_is_imported_again() {
    let mut site = DockFixture::with(&["t"]);
    let imports = [
        (device::KIND, "default/hz-t", keys::DEVICE_FINALIZER),
        (deviceservice::KIND, "default/hz-modbus", keys::DEVICE_SERVICE_FINALIZER),
        (deviceprofile::KIND, "default/hz-thermostat", keys::DEVICE_PROFILE_FINALIZER),
    ];
    // Earlier docks gave every object the finalizer.
    for has_finalizer in [false, true] {
        for (kind, key, finalizer) in imports {
            if has_finalizer {
                site.cluster.patch(kind, key, &json!({"metadata": {"finalizers": [finalizer]}})).unwrap();
            }
            site.cluster.delete(kind, key);
            assert_eq!(site.cluster.get(kind, key).is_some(), has_finalizer);
        }
        site.rounds(2);
        for (kind, key, _) in imports {
            let object = site.cluster.get(kind, key).unwrap();
            assert!(object["status"]["synced"] == true && object["metadata"]["deletionTimestamp"].is_null());
        }
    }
    assert!(site.edgex.writes().is_empty());
}

#[test]
fn the_finalizer_and_the_deletion_go_with_being_managed() {
    let mut site = DockFixture::with(&["freed", "held"]);
    for name in ["hz-freed", "hz-held"] {
        site.manage(name, json!({}));
        assert_eq!(site.device(name)["metadata"]["finalizers"], json!([keys::DEVICE_FINALIZER]));
    }
    site.cluster.patch(device::KIND, "default/hz-freed", &json!({"spec": {"managed": false}})).unwrap();
    site.cluster.delete(device::KIND, "default/hz-held");
    site.rounds(2);
    assert!(items(&site.device("hz-freed")["metadata"]["finalizers"]).is_empty());
    assert!(site.device("hz-held").is_null() && site.edgex.get("device", "held").is_null());
    assert_eq!(site.edgex.writes().len(), 1);
}
