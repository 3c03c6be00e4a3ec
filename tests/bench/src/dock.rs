//! The device controller beside yurt-iot-dock, each over a simulated EdgeX whose readings are constant.

use std::{
    path::PathBuf,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::value_parser;
use yurt_edgex_server::{Dock, Edgex};
use yurt_testbed::{Cluster, terminal};

use crate::{Figures, Options, usage};

/// Upstream lists one page, and takes the devices beyond it for deleted.
const UPSTREAM_LIMIT: u32 = 1024;
const POLL: Duration = Duration::from_secs(3);
/// Upstream may never finish, and is then measured as it stands.
const LONGEST_IMPORT: Duration = Duration::from_secs(80);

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
    let Flags { devices, upstream_dock, .. } = &options.dock;
    ensure!(upstream_dock.as_ref().is_none_or(|path| path.exists()), "--upstream-dock: there is no such file");
    let (mut header, mut columns) = (vec![""], Vec::new());
    // Upstream goes first, because it would cache the other's objects too.
    if let Some(binary) = upstream_dock {
        header.push("upstream");
        columns.push(measure(cluster, options, Command::new(binary), UPSTREAM_LIMIT.min(*devices), true)?);
    }
    let mut command = Command::new(&options.manager);
    command.args(["iot-dock", &format!("--rest-config-qps={}", options.qps)]);
    header.push("this dock");
    columns.push(measure(cluster, options, command, *devices, false)?);

    let rows = columns[0].iter().enumerate().map(|(row, (measure, _))| {
        [(*measure).to_owned()].into_iter().chain(columns.iter().map(|column| column[row].1.clone())).collect()
    });
    print!("\n{}", terminal::table(&header, rows));
    Ok(())
}

fn measure(cluster: &Cluster, options: &Options, mut command: Command, count: u32, upstream: bool) -> Result<Figures> {
    let (edgex, namespace) = (Edgex::unchecked().with_thermostats(), cluster.namespace());
    for index in 0..count {
        edgex.add("device", edgex.thermostat(&format!("Thermostat_{index}")));
    }
    let kubeconfig =
        if upstream { Dock::install_upstream(cluster, &namespace) } else { Dock::install(cluster, &namespace) };
    command.env("KUBECONFIG", kubeconfig).args(["--nodepool=site", "--namespace", &namespace]);
    let (began, dock) = (Instant::now(), Dock::start(cluster, &edgex, &mut command));

    let devices = cluster.api("iot.openyurt.io/v1alpha1", "devices").within(&namespace);
    let synced = terminal::step(&format!("Import {count} devices"), || {
        loop {
            sleep(POLL);
            dock.assert_running();
            let synced = devices.list().iter().filter(|device| device["status"]["synced"] == true).count();
            if synced >= count as usize || (upstream && began.elapsed() > LONGEST_IMPORT) {
                break synced;
            }
        }
    });
    let import_time = began.elapsed();
    sleep(POLL);

    let audit = if upstream { cluster.audit().of_upstream() } else { cluster.audit() };
    let (cpu, readings, rest) = (usage::cpu(&dock), edgex.readings(), Duration::from_secs(options.dock.dock_rest));
    terminal::step("Watch the site at rest", || sleep(rest));
    let cpu = usage::cpu(&dock).saturating_sub(cpu);
    let a_minute = |count: usize| (count as u64 * 60 / options.dock.dock_rest).to_string();
    Ok(vec![
        ("Devices synced", format!("{synced} of {count}")),
        ("Time to import them", format!("{} s", import_time.as_secs())),
        ("Peak memory", format!("{:.1} MiB", usage::peak_memory(&dock)? / 1024.0)),
        ("CPU at rest", format!("{:.1}% of a core", 100.0 * cpu.as_secs_f64() / rest.as_secs_f64())),
        ("Readings a minute", a_minute(edgex.readings() - readings)),
        ("Kubernetes writes a minute", a_minute(audit.writes().len())),
    ])
}
