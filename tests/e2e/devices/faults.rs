//! An EdgeX that fails, refuses or forgets.

use serde_json::{Value, json};
use yurt_edgex_server::{Edgex, Fault, Release};
use yurt_testbed::{Cluster, Resource, condition, eventually, items, programs};

use super::{DeviceSite, is_synced};

pub(super) fn a_failing_edgex_deletes_nothing(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &["a", "b"]);
    let _dock = site.dock(&[]);
    site.devices.wait_for("hz-a", is_synced);
    site.manage("hz-b", json!({}));
    site.services.wait_for("hz-modbus", is_synced);
    site.profiles.wait_for("hz-thermostat", is_synced);
    let uids = || {
        let objects = [&site.devices, &site.services, &site.profiles].into_iter().flat_map(Resource::list);
        objects.map(|object| object["metadata"]["uid"].clone()).collect::<Vec<_>>()
    };
    let before = uids();
    for fault in [Fault::Refusal(500), Fault::Html(200), Fault::Html(404), Fault::Html(503), Fault::Body("{}")] {
        site.edgex.fail(move |_| Some(fault));
        site.edgex.wait_rounds(3);
    }
    site.edgex.fail(|call| call.is_listing().then_some(Fault::ShortPage));
    site.edgex.wait_rounds(3);
    assert_eq!(uids(), before);
    assert!(site.sent().is_empty());
}

pub(super) fn an_emptied_edgex_gets_the_managed_objects_back(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &["kept", "lost"]);
    let _dock = site.dock(&[]);
    site.manage("hz-kept", json!({"description": "ours"}));
    site.devices.wait_for("hz-lost", is_synced);
    site.services.wait_for("hz-modbus", is_synced);
    site.profiles.wait_for("hz-thermostat", is_synced);

    site.edgex.wipe();
    site.devices.wait_for("hz-lost", |device| condition(device, "DeviceSynced")["reason"] == "Lost");
    let entry = eventually("the device to be back", || site.edgex.get("device", "kept"), |entry| !entry.is_null());
    assert_eq!(entry["description"], "ours");
    site.devices.wait_for("hz-kept", |device| is_synced(device) && device["status"]["edgeId"] == entry["id"]);
    assert_eq!(items(&site.edgex.get("deviceprofile", "thermostat")["deviceResources"]).len(), 2);
    assert_eq!(site.edgex.get("device", "lost"), Value::Null);
    site.devices.patch("hz-lost", json!({"spec": {"managed": true}}));
    let entry = eventually("the other to be back", || site.edgex.get("device", "lost"), |entry| !entry.is_null());
    assert_eq!(entry["protocols"]["modbus-tcp"]["Port"], 502);
    assert!(site.sent().iter().all(|method| method != "DELETE"));
}

pub(super) fn a_profile_in_use_outlasts_its_deletion(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &["t"]);
    let metadata = json!({"name": "thermostat", "finalizers": ["example.com/backup"]});
    site.profiles.create(json!({"kind": "DeviceProfile", "metadata": metadata, "spec": {"nodePool": "hz"}}));
    let _dock = site.dock(&[]);
    site.manage("hz-t", json!({}));
    site.profiles.wait_for("thermostat", is_synced);
    let finalizers = json!(["example.com/backup", "iot.openyurt.io/deviceprofile"]);
    site.profiles.delete("thermostat");
    let events = site.cluster.api("v1", "events").within(&site.namespace);
    events.wait_for_list(|events| events.iter().any(|event| event["reason"] == "DeletionWaits"));
    assert_eq!(site.profiles.get("thermostat")["metadata"]["finalizers"], finalizers);

    site.devices.delete("hz-t");
    site.devices.wait_gone("hz-t");
    site.profiles.wait_for("thermostat", |it| it["metadata"]["finalizers"] == json!(["example.com/backup"]));
    assert_eq!(
        [site.edgex.get("device", "t"), site.edgex.get("deviceprofile", "thermostat")],
        [Value::Null, Value::Null]
    );
    site.edgex.wait_rounds(3);
    assert!(site.devices.names().is_empty());
}

pub(super) fn a_refused_device_says_so_and_can_be_deleted(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &[]);
    let _dock = site.dock(&[]);
    let mut spec =
        json!({"nodePool": "hz", "serviceName": "none", "profileName": "thermostat", "protocols": {"a": {}}});
    spec["managed"] = true.into();
    site.devices.create(json!({
        "apiVersion": "iot.openyurt.io/v1alpha1",
        "kind": "Device",
        "metadata": {"name": "orphan"},
        "spec": spec,
    }));
    let device = site.devices.wait_for("orphan", |it| condition(it, "DeviceSynced")["reason"] == "CreateFailed");
    let synced = condition(&device, "DeviceSynced");
    assert!(synced["status"] == "False" && synced["message"].to_string().contains("answered 400"), "{synced}");
    assert_eq!(device["metadata"]["finalizers"], json!(["iot.openyurt.io/device"]));
    site.devices.delete("orphan");
    site.devices.wait_gone("orphan");
}

/// Without Kubernetes' controllers, so that the dock keeps its rights until it has seen the deletions.
#[test]
fn deleting_the_namespace_deletes_no_entry() {
    let site = DeviceSite::on(Cluster::private().start(), Edgex::simulated(Release::Napa).with_thermostats());
    site.edgex.add("device", site.edgex.thermostat("t"));
    let _dock = site.dock(&[]);
    site.manage("hz-t", json!({}));
    site.cluster.api("v1", "namespaces").delete(&site.namespace);
    site.devices.delete("hz-t");
    site.devices.wait_gone("hz-t");
    assert!(site.sent().is_empty());
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn deleting_the_crd_deletes_no_entry() {
    for version in [programs::VERSIONS[0], programs::NEWEST] {
        let site = DeviceSite::on(
            Cluster::private().version(version).start(),
            Edgex::simulated(Release::Napa).with_thermostats(),
        );
        for name in ["gone", "kept"] {
            site.edgex.add("device", site.edgex.thermostat(name));
        }
        let _dock = site.dock(&[]);
        for name in ["hz-gone", "hz-kept"] {
            site.manage(name, json!({}));
        }
        // Newer servers answer the dock's question with 403.
        site.cluster.expect_forbidden();
        site.devices.delete("hz-gone");
        site.devices.wait_gone("hz-gone");

        let crds = site.cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions");
        crds.delete("devices.iot.openyurt.io");
        crds.wait_gone("devices.iot.openyurt.io");
        assert_eq!(["gone", "kept"].map(|name| site.edgex.get("device", name).is_object()), [false, true], "{version}");
    }
}
