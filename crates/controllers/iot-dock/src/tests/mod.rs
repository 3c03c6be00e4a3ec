//! The planners on the simulator, against the simulated EdgeX. One round is 5 s of the simulator's clock.

mod compound;
mod deletion;
mod doubt;
mod loss;
mod objects;
mod odessa;
mod properties;
mod rest;

use std::{sync::Arc, time::Duration};

use clap::{Command, FromArgMatches};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use yurt_api::{device, json::items, kind::NAMESPACE};
use yurt_edgex_server::{Edgex, Release};
use yurt_runtime::{flags, leader::Leadership};
use yurt_simulator::{AppliedWrite, Simulator};

use crate::Flags;

struct DockFixture {
    cluster: Simulator,
    edgex: Edgex,
    runtime: Runtime,
}

impl DockFixture {
    /// These thermostats, imported into the pool `hz`.
    fn with(names: &[&str]) -> Self {
        Self::of(Release::Napa, names)
    }

    fn of(release: Release, names: &[&str]) -> Self {
        let edgex = Edgex::simulated(release).with_thermostats();
        for name in names {
            edgex.add("device", edgex.thermostat(name));
        }
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let mut site = Self { cluster: cluster_with_dock(&edgex, &runtime), edgex, runtime };
        site.rounds(1);
        site
    }

    /// A dock that remembers nothing, over the same objects.
    fn replace_dock(&mut self) {
        let old = std::mem::replace(&mut self.cluster, cluster_with_dock(&self.edgex, &self.runtime));
        for kind in yurt_devices::DEFINITIONS.map(|custom| custom.kind) {
            old.list(kind).into_iter().for_each(|object| self.cluster.put(kind, object.clone()));
        }
    }

    fn object_count(&self) -> usize {
        yurt_devices::DEFINITIONS.iter().map(|custom| self.cluster.list(custom.kind).len()).sum()
    }

    fn rounds(&mut self, count: u64) -> Vec<AppliedWrite> {
        self.cluster.advance(Duration::from_secs(5 * count)).unwrap()
    }

    /// Null if there is none.
    fn device(&self, name: &str) -> &Value {
        self.cluster.get(device::KIND, &format!("default/{name}")).unwrap_or(&Value::Null)
    }

    fn condition(&self, name: &str, kind: &str) -> &Value {
        items(&self.device(name)["status"]["conditions"]).iter().find(|it| it["type"] == kind).unwrap_or(&Value::Null)
    }

    fn reading(&self, name: &str, property: &str) -> &Value {
        &self.device(name)["status"]["deviceProperties"][property]["actualValue"]
    }

    fn manage(&mut self, name: &str, mut spec: Value) {
        spec["managed"] = true.into();
        self.cluster.patch(device::KIND, &format!("default/{name}"), &json!({"spec": spec})).unwrap();
        self.rounds(2);
    }
}

fn flags_for(edgex: &Edgex) -> Flags {
    let command = flags::add(Command::new("dock").no_binary_name(true), flags::of::<Flags>());
    Flags::from_arg_matches(&command.get_matches_from(&edgex.flags()[..3])).unwrap()
}

fn cluster_with_dock(edgex: &Edgex, runtime: &Runtime) -> Simulator {
    let leadership = Arc::new(Leadership::unlimited().into());
    let dock = crate::enable(flags_for(edgex), "hz".into(), runtime.handle().clone(), leadership);
    let mut cluster = Simulator::new(vec![dock], "2030-01-01T00:00:00Z".parse().unwrap());
    cluster.put(NAMESPACE, json!({"metadata": {"name": "default"}}));
    cluster
}
