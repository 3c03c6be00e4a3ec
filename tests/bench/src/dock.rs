//! The device controller beside yurt-iot-dock, each over a simulated EdgeX whose readings are constant.

use std::{
    path::{Path, PathBuf},
    process::Command,
    thread::sleep,
    time::Duration,
};

use anyhow::{Result, ensure};
use clap::value_parser;
use yurt_edgex_server::{Dock, Edgex};
use yurt_testbed::{Cluster, Resource, terminal};

use crate::{Figures, Options, print_columns, usage};

/// Upstream lists one page, and takes the devices beyond it for deleted.
const UPSTREAM_LIMIT: u32 = 1024;
const POLL: Duration = Duration::from_secs(3);
const WARM_UP: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[group(id = "dock")]
pub(crate) struct Flags {
    /// Devices for the dock scenario; upstream gets at most 1,024
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u32).range(1..=50_000))]
    devices: u32,
    /// How long to watch each dock at rest, in seconds
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u64).range(1..=86_400))]
    dock_rest: u64,
    /// OpenYurt's yurt-iot-dock. Without it, only this dock is measured
    #[arg(long, value_name = "PATH", env = "YURT_UPSTREAM_DOCK")]
    upstream_dock: Option<PathBuf>,
}

pub(crate) fn run(cluster: &Cluster, options: &Options) -> Result<()> {
    let Flags { devices, dock_rest, upstream_dock } = &options.dock;
    ensure!(upstream_dock.as_ref().is_none_or(|path| path.exists()), "--upstream-dock: there is no such file");
    let (mut header, mut columns) = (Vec::new(), Vec::new());
    // Upstream goes first, because it would cache the other's objects too.
    if let Some(binary) = upstream_dock {
        let site = Thermostats::new(cluster, UPSTREAM_LIMIT.min(*devices));
        // Its own import of so many would take minutes, so it starts with the objects in place.
        drop(site.import(&options.manager, 1000));
        let dock = site.start(&mut Command::new(binary), &Dock::install_upstream(cluster, &site.namespace));
        header.push("upstream");
        columns.push(site.watch(&dock, *dock_rest, true)?);
    }
    let site = Thermostats::new(cluster, *devices);
    let dock = site.import(&options.manager, options.qps);
    header.push("this dock");
    columns.push(site.watch(&dock, *dock_rest, false)?);
    print_columns(&header, &columns);
    Ok(())
}

/// Thermostats with two readings each, and a namespace for their objects.
struct Thermostats<'c> {
    cluster: &'c Cluster,
    edgex: Edgex,
    namespace: String,
    devices: Resource,
    count: u32,
}

impl<'c> Thermostats<'c> {
    fn new(cluster: &'c Cluster, count: u32) -> Self {
        let (edgex, namespace) = (Edgex::unchecked().with_thermostats(), cluster.namespace());
        for index in 0..count {
            edgex.add("device", edgex.thermostat(&format!("Thermostat_{index}")));
        }
        let devices = cluster.api("iot.openyurt.io/v1alpha1", "devices").within(&namespace);
        Self { cluster, edgex, namespace, devices, count }
    }

    fn start(&self, command: &mut Command, kubeconfig: &Path) -> Dock {
        command.env("KUBECONFIG", kubeconfig).args(["--nodepool=site", "--namespace", &self.namespace]);
        Dock::start(self.cluster, &self.edgex, command)
    }

    /// Starts our dock, and waits until it has synced every device.
    fn import(&self, manager: &Path, qps: u32) -> Dock {
        let mut command = Command::new(manager);
        command.args(["iot-dock", &format!("--rest-config-qps={qps}")]);
        let dock = self.start(&mut command, &Dock::install(self.cluster, &self.namespace));
        terminal::step(&format!("Import {} devices", self.count), || {
            while self.synced() < self.count as usize {
                dock.assert_running();
                sleep(POLL);
            }
        });
        dock
    }

    fn synced(&self) -> usize {
        self.devices.list().iter().filter(|device| device["status"]["synced"] == true).count()
    }

    fn watch(&self, dock: &Dock, seconds: u64, is_upstream: bool) -> Result<Figures> {
        sleep(WARM_UP);
        let audit = if is_upstream { self.cluster.audit().of_other_accounts() } else { self.cluster.audit() };
        let (cpu, readings, rest) = (usage::cpu(dock), self.edgex.readings(), Duration::from_secs(seconds));
        terminal::step("Watch the site at rest", || sleep(rest));
        dock.assert_running();
        let cpu = usage::cpu(dock).saturating_sub(cpu);
        let [readings, writes] =
            [self.edgex.readings() - readings, audit.writes().len()].map(|count| count as u64 * 60 / seconds);
        Ok(vec![
            ("Devices synced", format!("{} of {}", self.synced(), self.count)),
            ("Peak memory", format!("{:.1} MiB", usage::peak_memory(dock)? / 1024.0)),
            ("CPU at rest", format!("{:.1}% of a core", 100.0 * cpu.as_secs_f64() / rest.as_secs_f64())),
            ("Readings a minute", readings.to_string()),
            ("Kubernetes writes a minute", writes.to_string()),
        ])
    }
}
