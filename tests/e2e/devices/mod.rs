//! The device controller, under its own rights. Each scenario runs against the simulated EdgeX and the real 3.1 and 4.0.

mod faults;
mod odessa;
mod placement;
mod process;
mod syncing;

use std::{path::PathBuf, process::Command};

use serde_json::{Value, json};
use yurt_edgex_server::{Dock, Edgex, Release};
use yurt_testbed::{Cluster, Resource, condition, manager_binary};

macro_rules! scenarios {
    ($($module:ident::$name:ident),* $(,)?) => {
        mod simulated {$(
            #[test]
            fn $name() {
                super::$module::$name(super::Edgex::simulated(super::Release::Napa));
            }
        )*}
        mod real_napa {$(
            #[test]
            #[ignore = "needs YURT_UPSTREAM_EDGEX, YURT_UPSTREAM_EDGEX_REDIS"]
            fn $name() {
                super::$module::$name(super::Edgex::real(super::Release::Napa));
            }
        )*}
        mod real_odessa {$(
            #[test]
            #[ignore = "needs YURT_UPSTREAM_EDGEX_4, YURT_UPSTREAM_EDGEX_POSTGRES, YURT_UPSTREAM_EDGEX_MOSQUITTO"]
            fn $name() {
                super::$module::$name(super::Edgex::real(super::Release::Odessa));
            }
        )*}
    };
}

scenarios![
    syncing::a_device_is_imported_and_follows_edgex,
    syncing::a_device_waits_for_its_profile_and_service,
    syncing::a_lock_is_sent_once_and_stays,
    syncing::a_desired_value_is_set_once_and_only_when_managed,
    syncing::a_command_of_several_resources_is_read_and_set,
    syncing::profile_edits_travel_both_ways,
    syncing::odd_devices_are_imported_too,
    syncing::more_devices_than_a_page_holds_are_imported_and_stay,
    faults::a_failing_edgex_deletes_nothing,
    faults::an_emptied_edgex_gets_the_managed_objects_back,
    faults::a_profile_in_use_outlasts_its_deletion,
    faults::a_refused_device_says_so_and_can_be_deleted,
    process::a_settled_site_writes_nothing_and_outlives_its_dock,
    process::edgex_answers_as_the_dock_assumes,
];

#[test]
fn version_2_of_the_api_is_spoken_too() {
    syncing::a_device_waits_for_its_profile_and_service(Edgex::simulated(Release::Levski));
    syncing::a_lock_is_sent_once_and_stays(Edgex::simulated(Release::Levski));
}

/// The pool `hz` in a namespace of its own.
struct DeviceSite {
    devices: Resource,
    services: Resource,
    profiles: Resource,
    namespace: String,
    kubeconfig: PathBuf,
    edgex: Edgex,
    cluster: Cluster,
}

impl DeviceSite {
    fn new(edgex: Edgex) -> Self {
        Self::on(Cluster::shared(), edgex)
    }

    fn on(cluster: Cluster, edgex: Edgex) -> Self {
        let namespace = cluster.namespace();
        let kubeconfig = Dock::install(&cluster, &namespace);
        let [devices, services, profiles] = ["devices", "deviceservices", "deviceprofiles"]
            .map(|plural| cluster.api("iot.openyurt.io/v1alpha1", plural).within(&namespace));
        Self { devices, services, profiles, namespace, kubeconfig, edgex, cluster }
    }

    fn with_thermostats(edgex: Edgex, names: &[&str]) -> Self {
        let site = Self::new(edgex.with_thermostats());
        for name in names {
            site.edgex.add("device", site.edgex.thermostat(name));
        }
        site
    }

    fn dock(&self, flags: &[&str]) -> Dock {
        let mut command = Command::new(manager_binary());
        command.args(["iot-dock", "--nodepool=hz", "--edge-sync-period=200ms", "--readings-interval=0"]);
        command.args(["--namespace", &self.namespace, "--kubeconfig"]).arg(&self.kubeconfig).args(flags);
        Dock::start(&self.cluster, &self.edgex, &mut command)
    }

    /// Waits for the import, then marks it managed along with `spec`.
    fn manage(&self, name: &str, mut spec: Value) {
        self.devices.wait_for(name, is_synced);
        spec["managed"] = true.into();
        self.devices.patch(name, json!({"spec": spec}));
        self.devices.wait_for(name, |device| condition(device, "DeviceManaging")["status"] == "True");
    }

    /// The methods of the dock's writes to EdgeX.
    fn sent(&self) -> Vec<String> {
        self.edgex.writes().into_iter().map(|call| call.method).collect()
    }
}

fn is_synced(object: &Value) -> bool {
    object["status"]["synced"] == true
}

fn reading<'d>(device: &'d Value, property: &str) -> &'d Value {
    &device["status"]["deviceProperties"][property]["actualValue"]
}
