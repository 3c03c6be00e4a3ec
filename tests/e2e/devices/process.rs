//! The dock as a process, and what it takes for granted.

use std::process::Command;

use serde_json::{Value, json};
use yurt_edgex_server::{Edgex, Part, Release};
use yurt_fault_proxy::{Fault, Proxy};
use yurt_testbed::{Cluster, Signal, documents, eventually_eq, manager_binary, needed, read, text, wait_until};

use super::{DeviceSite, is_synced, reading};

pub(super) fn a_settled_site_writes_nothing_and_outlives_its_dock(edgex: Edgex) {
    let site = DeviceSite::with_thermostats(edgex, &["t"]);
    let (audit, dock) = (site.cluster.audit(), site.dock(&[]));
    let device = site.devices.wait_for("hz-t", |it| reading(it, "Target") == "0" && reading(it, "Temperature") == "0");
    site.services.wait_for("hz-modbus", is_synced);
    site.profiles.wait_for("hz-thermostat", is_synced);
    let settled = jiff::Timestamp::now();

    site.edgex.wait_rounds(10);
    dock.signal(Signal::TERM);
    assert_eq!(dock.wait_exit(), Some(0));
    let _dock = site.dock(&[]);
    site.edgex.wait_rounds(5);
    let mut writes = audit.writes();
    writes.retain(|write| write.namespace == site.namespace);
    assert!(!writes.is_empty() && writes.iter().all(|write| write.received < settled), "{writes:#?}");
    assert_eq!(site.devices.list().iter().map(|it| &it["metadata"]).collect::<Vec<_>>(), [&device["metadata"]]);
}

/// Holds the simulation to the real programs.
pub(super) fn edgex_answers_as_the_dock_assumes(edgex: Edgex) {
    let edgex = edgex.with_thermostats();
    edgex.add("device", edgex.thermostat("t"));
    let device = |fields: Value| {
        let mut entry = edgex.thermostat("new");
        entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        json!([{"apiVersion": "v3", "device": entry}])
    };
    let id = edgex.get("device", "t")["id"].take();
    let is_odessa = edgex.release() == Release::Odessa;
    let lax = if is_odessa { 207 } else { 400 };
    let cases = [
        ("GET", "/device/all?limit=1025", Value::Null, 400, None),
        ("GET", "/device/all?offset=1", Value::Null, 200, None),
        ("GET", "/device/all?offset=2", Value::Null, 416, None),
        ("GET", "/device/name/none", Value::Null, 404, None),
        ("DELETE", "/device/name/none", Value::Null, 404, None),
        ("DELETE", "/deviceservice/name/modbus", Value::Null, 409, None),
        ("POST", "/device", device(json!({"name": "t"})), 207, Some(409)),
        ("POST", "/device", device(json!({"serviceName": "none"})), 207, Some(400)),
        ("POST", "/device", device(json!({"profileName": "none"})), 207, Some(if is_odessa { 400 } else { 404 })),
        ("POST", "/device", device(json!({"protocols": null})), 400, None),
        ("POST", "/device", device(json!({"name": "a", "protocols": {}})), lax, is_odessa.then_some(201)),
        ("POST", "/device", device(json!({"name": "b", "profileName": null})), lax, is_odessa.then_some(201)),
        ("POST", "/device", device(json!({"adminState": ""})), 400, None),
        ("PATCH", "/device", device(json!({})), 207, Some(404)),
        ("PATCH", "/device", device(json!({"id": id})), 207, Some(400)),
        ("PATCH", "/deviceservice", json!({"name": "modbus"}), 500, None),
    ];
    for (method, path, request, code, item) in cases {
        let (answered, body) = edgex.call(Part::Metadata, method, path, request.clone());
        assert_eq!((answered, body[0]["statusCode"].as_u64()), (code, item), "{method} {path} {request}: {body}");
    }
    edgex.edit("deviceprofile", json!({"name": "thermostat", "deviceResources": []}));
    assert_eq!(edgex.get("deviceprofile", "thermostat")["id"].is_null(), is_odessa);
}

#[test]
fn the_dock_carries_on_while_the_cloud_is_away_and_catches_up() {
    let site = DeviceSite::on(Cluster::private().start(), Edgex::simulated(Release::Napa).with_thermostats());
    site.edgex.add("device", site.edgex.thermostat("old"));
    let _dock = site.dock(&[]);
    site.manage("hz-old", json!({"deviceProperties": {"Target": {"name": "Target", "desiredValue": "21"}}}));

    site.cluster.stop_api_server();
    site.edgex.set_value("old", "Target", "35");
    site.edgex.set_value("old", "Temperature", "18");
    site.edgex.add("device", site.edgex.thermostat("new"));
    eventually_eq("the target", || site.edgex.value("old", "Target"), "21");

    site.cluster.start_api_server();
    site.devices.wait_for("hz-new", is_synced);
    site.devices.wait_for("hz-old", |device| reading(device, "Temperature") == "18");
}

#[test]
fn a_device_is_kept_to_its_spec_when_the_link_fails_between_a_write_and_its_watch_event() {
    let site = DeviceSite::with_thermostats(Edgex::simulated(Release::Napa), &["t"]);
    let proxy = Proxy::start(site.cluster.url(), site.cluster.ca(), Vec::new(), 0).unwrap();
    std::fs::write(&site.kubeconfig, read(&site.kubeconfig).replace(site.cluster.url(), proxy.url())).unwrap();
    let _dock = site.dock(&[]);
    site.manage("hz-t", json!({"deviceProperties": {"Target": {"name": "Target", "desiredValue": "21"}}}));

    proxy.inject(Fault::Silence, usize::MAX);
    let mut temperature = 0;
    wait_until("a write that no watch reports", || {
        temperature += 1;
        site.edgex.set_value("t", "Temperature", &temperature.to_string());
        proxy.strikes() > 0
    });
    site.edgex.wait_rounds(2);
    drop(proxy);
    site.edgex.set_value("t", "Target", "35");
    eventually_eq("the target", || site.edgex.value("t", "Target"), "21");
}

#[test]
fn an_unusable_flag_is_named() {
    for flag in ["--version=hanoi", "--core-command-address=127.0.0.1", "--edge-sync-period=0", "--nodepool=A B"] {
        let mut command = Command::new(manager_binary());
        command.args(["iot-dock", "--version=napa", "--kubeconfig=/dev/null", "--core-metadata-address=127.0.0.1:1"]);
        let output = command.args(["--core-command-address=127.0.0.1:1", flag]).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && complaint.contains(flag.split('=').next().unwrap()), "{complaint}");
    }
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn our_crds_take_whatever_upstreams_do() {
    fn compare(theirs: &Value, ours: &Value, at: &str) {
        assert_eq!(ours["type"], theirs["type"], "{at}");
        assert!(["required", "enum", "pattern"].iter().all(|limit| ours[limit].is_null()), "{at}");
        for (field, inner) in theirs["properties"].as_object().into_iter().flatten() {
            compare(inner, &ours["properties"][field], &format!("{at}.{field}"));
        }
        for part in ["items", "additionalProperties"].into_iter().filter(|part| theirs[part].is_object()) {
            compare(&theirs[part], &ours[part], &format!("{at}[]"));
        }
    }
    for custom in yurt_devices::DEFINITIONS {
        let file = format!("upstream/openyurt/crds-iot-dock-v1.7.0/iot.openyurt.io_{}.yaml", custom.kind.plural);
        let (theirs, ours) =
            (documents(&read(needed("YURT_SHARED").join(file))).remove(0), custom.definition(&Value::Null));
        assert_eq!(ours["spec"]["names"]["shortNames"], theirs["spec"]["names"]["shortNames"]);
        let schema = "/spec/versions/0/schema/openAPIV3Schema";
        compare(theirs.pointer(schema).unwrap(), ours.pointer(schema).unwrap(), text(&ours["metadata"]["name"]));
    }
}
