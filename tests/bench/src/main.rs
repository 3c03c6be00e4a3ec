//! Measures this manager and OpenYurt's in turn, on one cluster. See docs/design/performance.md.

mod contender;
mod dock;
mod envbinding;
mod fleet;
mod gateway;
mod rollout;
mod soak;
mod usage;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use yurt_testbed::{Cluster, ManagerSetup, programs, terminal};

use crate::contender::{Contender, OURS};

/// The controllers that both managers have.
const CONTROLLERS: &str = "csrapprover,daemonpodupdater,imagepreheat,nodepool,nodebucket,podbinding,\
    yurtnodeconversion,servicetopologyendpoints,servicetopologyendpointslices,yurtappset,yurtstaticset,\
    loadbalancerset,gatewaypickup,gatewaydns,gatewayinternalservice,gatewaypublicservice,hubleader,hubleaderconfig,\
    hubleaderrbac,nodelifecycle,platformadmin";

/// Measures this manager beside OpenYurt's, on a real control plane.
#[derive(Parser)]
#[command(name = "hack/bench", bin_name = "hack/bench")]
struct Options {
    /// OpenYurt's yurt-manager. Without it, only this manager is measured
    #[arg(env = "YURT_UPSTREAM", requires = "upstream_source")]
    upstream: Option<PathBuf>,
    /// Its checkout, for the CRDs and roles of its chart
    #[arg(env = "YURT_UPSTREAM_SOURCE")]
    upstream_source: Option<PathBuf>,
    /// This manager's binary; hack/bench builds a release one by default
    #[arg(long, value_name = "PATH")]
    manager: PathBuf,
    /// Another build of this manager to measure after it, in the fleet and gateway scenarios; may be repeated
    #[arg(long, value_name = "PATH")]
    variant: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    scenario: Scenario,
    /// How many gateway failovers to time
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(1..=10_000))]
    samples: u32,
    /// For both managers
    #[arg(long, default_value = CONTROLLERS, hide_default_value = true)]
    controllers: String,
    /// The client rate limit of both managers; the burst is twice this
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(1..=1_000_000))]
    qps: u32,
    #[command(flatten)]
    fleet: fleet::Flags,
    #[command(flatten)]
    dock: dock::Flags,
    #[command(flatten)]
    soak: soak::Flags,
    #[command(flatten)]
    rollout: rollout::Flags,
    #[command(flatten)]
    abort: rollout::abort::Flags,
}

impl Options {
    fn limit_rate(&self, setup: ManagerSetup) -> ManagerSetup {
        setup.flags(&[&format!("--rest-config-qps={}", self.qps), &format!("--rest-config-burst={}", self.qps * 2)])
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Scenario {
    /// A large fleet under load: memory, CPU, start, admission, handover and joins
    #[default]
    Fleet,
    /// The time that a gateway takes to fail over
    Gateway,
    /// One EnvBinding over 1,000 clusters; upstream has no such controller
    Envbinding,
    /// The device controller, beside yurt-iot-dock
    Dock,
    /// Whether memory levels off while objects come and go
    Soak,
    /// One workload under a RolloutPolicy, as its pools and its template grow
    Rollout,
    /// How soon an abort reaches the sites of a large wave
    Abort,
}

/// One manager's results: what was measured, and the figure.
type Figures = Vec<(&'static str, String)>;

fn main() {
    terminal::run(bench)
}

fn bench() -> Result<()> {
    let options = Options::parse();
    let binaries = options.variant.iter().chain([&options.manager]).chain(&options.upstream);
    for path in binaries.chain(&options.upstream_source) {
        ensure!(path.exists(), "{} does not exist", path.display());
    }
    ensure!(cfg!(target_os = "linux"), "memory and CPU are read from Linux's /proc");
    programs::kubernetes(None)?;
    match options.scenario {
        Scenario::Fleet => fleet::run(&start_cluster(), &options)?,
        Scenario::Envbinding => print_columns(&[OURS], &[envbinding::measure(&start_cluster(), &options)?]),
        Scenario::Gateway => {
            let cluster = start_cluster();
            let contenders = Contender::all(&cluster, &options);
            let names: Vec<_> = contenders.iter().map(|contender| contender.name.as_str()).collect();
            print_columns(&names, &gateway::measure(&cluster, &contenders, options.samples));
        }
        Scenario::Dock => dock::run(&start_cluster(), &options)?,
        Scenario::Soak => soak::run(&start_cluster(), &options)?,
        Scenario::Rollout => rollout::run(&options)?,
        Scenario::Abort => rollout::abort::run(&options)?,
    }
    Ok(())
}

fn start_cluster() -> Cluster {
    // No controller manager runs, so nothing would lift that taint.
    let setup = Cluster::private().api_server_flags(&["--disable-admission-plugins=TaintNodesByCondition"]);
    terminal::step("Start etcd and the API server", || setup.start())
}

fn print_columns(names: &[&str], columns: &[Figures]) {
    let rows = columns[0].iter().enumerate().map(|(row, (measure, _))| {
        [(*measure).to_owned()].into_iter().chain(columns.iter().map(|column| column[row].1.clone())).collect()
    });
    print!("\n{}", terminal::table(&[&[""], names].concat(), rows));
}
