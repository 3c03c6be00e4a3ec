//! What one workload under a RolloutPolicy costs, as its pools and its template grow.

pub(crate) mod abort;
mod app_set;
mod daemon_set;
mod fleet;

use std::{fmt, time::Duration};

use anyhow::Result;
use clap::value_parser;
use serde_json::json;
use yurt_testbed::terminal::step;

use self::{app_set::AppSet, fleet::RolloutFleet};
use crate::{
    Figures, Options, print_columns,
    usage::{cpu, memory, peak_memory},
};

const USUAL_TEMPLATE: usize = 6000;
const LARGE_TEMPLATE: usize = 128 * 1024;

#[derive(clap::Args)]
#[group(id = "rollout")]
#[command(next_help_heading = "The rollout scenario")]
pub(crate) struct Flags {
    /// The numbers of pools at which a 6 KB template is measured
    #[arg(long, default_value = "100,1000", value_delimiter = ',', value_parser = value_parser!(u32).range(2..=5000))]
    rollout_pools: Vec<u32>,
    /// The number of pools for a 128 KiB template; 0 leaves it out
    #[arg(long, default_value_t = 250, value_parser = value_parser!(u32).range(0..=5000))]
    large_template_pools: u32,
    /// The number of nodes for a DaemonSet; 0 leaves it out
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u32).range(0..=5000))]
    daemon_nodes: u32,
    /// How many flaps the CPU time is averaged over
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=10_000))]
    flaps: u32,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let Flags { rollout_pools, large_template_pools, daemon_nodes, .. } = &options.rollout;
    let columns: Vec<_> = rollout_pools.iter().map(|pools| usual_template(*pools, options)).collect::<Result<_>>()?;
    let names: Vec<_> = rollout_pools.iter().map(|pools| format!("6 KB in {pools} pools")).collect();
    print_columns(&names.iter().map(String::as_str).collect::<Vec<_>>(), &columns);
    if *large_template_pools > 0 {
        let figures = large_template(*large_template_pools, options)?;
        print_columns(&[&format!("128 KiB in {large_template_pools} pools")], &[figures]);
    }
    if *daemon_nodes > 0 {
        print_columns(&[&format!("A DaemonSet on {daemon_nodes} nodes")], &[daemons(*daemon_nodes, options)]);
    }
    Ok(())
}

fn usual_template(pools: u32, options: &Options) -> Result<Figures> {
    let fleet = RolloutFleet::start(options, pools);
    let without_set = memory(&fleet.manager, "VmRSS:")?;
    let set = step("Install", || AppSet::install(&fleet, USUAL_TEMPLATE));
    let installed = memory(&fleet.manager, "VmRSS:")?;
    let rollout = step("Roll out", || Cost::of(&fleet, 1, || set.roll_out(2)));

    fleet.edit_policy(&json!({"paused": true}));
    set.release(3);
    let flaps = options.rollout.flaps;
    let offline = step("Take a pool offline and back", || Cost::of(&fleet, flaps, || fleet.flap_node()));
    let unready = step("Make a pod unready and ready", || Cost::of(&fleet, flaps, || set.flap_pod()));
    let record = record(&fleet);
    Ok(vec![
        ("Memory before the install", mebibytes(without_set)),
        ("Memory after the install", mebibytes(installed)),
        ("Peak memory", mebibytes(peak_memory(&fleet.manager)?)),
        ("A whole rollout", rollout.to_string()),
        ("A pool goes offline and returns", offline.to_string()),
        ("A pod turns unready and recovers", unready.to_string()),
        record,
    ])
}

fn large_template(pools: u32, options: &Options) -> Result<Figures> {
    let mut fleet = RolloutFleet::start(options, pools);
    let peak = |fleet: &RolloutFleet| peak_memory(&fleet.manager).map(mebibytes);
    let set = step("Install", || AppSet::install(&fleet, LARGE_TEMPLATE));
    let installed = peak(&fleet)?;
    let rollout = step("Roll out", || Cost::of(&fleet, 1, || set.roll_out(2)));
    let (rolled_out, audit) = (peak(&fleet)?, fleet.cluster.audit());
    step("Restart", || fleet.restart_manager());
    Ok(vec![
        ("Peak memory through the install", installed),
        ("Peak memory through a rollout", rolled_out),
        ("Peak memory through a restart", peak(&fleet)?),
        ("A whole rollout", rollout.to_string()),
        ("Writes on the restart", audit.writes().len().to_string()),
    ])
}

fn daemons(nodes: u32, options: &Options) -> Figures {
    let fleet = RolloutFleet::start(options, nodes);
    step("Install", || daemon_set::hold_a_release(&fleet));
    vec![record(&fleet)]
}

fn record(fleet: &RolloutFleet) -> (&'static str, String) {
    let bytes = step("Soak in every pool", || fleet.largest_record());
    ("Largest record, with every pool soaking", format!("{bytes} bytes"))
}

/// What the manager spends on something until it comes to rest, on average.
struct Cost {
    cpu: Duration,
    writes: usize,
}

impl Cost {
    fn of(fleet: &RolloutFleet, times: u32, work: impl Fn()) -> Self {
        fleet.wait_quiet();
        let (audit, before) = (fleet.cluster.audit(), cpu(&fleet.manager));
        (0..times).for_each(|_| work());
        fleet.wait_quiet();
        let cpu = cpu(&fleet.manager).saturating_sub(before) / times;
        Self { cpu, writes: audit.writes().len().div_ceil(times as usize) }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.1} ms of CPU, {} writes", self.cpu.as_secs_f64() * 1000.0, self.writes)
    }
}

fn mebibytes(kibibytes: f64) -> String {
    format!("{:.1} MiB", kibibytes / 1024.0)
}
