//! The manager on a real control plane, with simulated sites to play with.

mod chain;
mod command;
mod fleet;
mod metric_source;
mod report;
mod week;

use std::{io, path::PathBuf, thread};

use anyhow::{Result, ensure};
use clap::Parser;
use yurt_testbed::{page, programs, terminal};

use crate::{
    command::Command,
    fleet::{DemoFleet, DemoScene},
};

/// Starts etcd, Kubernetes, the manager and three simulated sites on loopback, and applies config/samples/*.yaml.
#[derive(Parser)]
#[command(name = "hack/demo", bin_name = "hack/demo", after_help = command::HELP, args_override_self = true)]
struct Options {
    /// Exit when everything is ready and the commands have run
    #[arg(long)]
    once: bool,
    /// Simulate a retail chain of 20 stores and its metrics, in place of the samples. The command week implies it
    #[arg(long)]
    chain: bool,
    /// The manager's binary
    #[arg(long, value_name = "PATH", hide = true)]
    manager: PathBuf,
    /// Commands to run when everything is ready, such as "cut factory"
    commands: Vec<Command>,
}

fn main() {
    terminal::run(demo)
}

fn demo() -> Result<()> {
    let options = Options::parse();
    ensure!(options.manager.is_file(), "there is no manager at {}", options.manager.display());
    programs::kubernetes(None)?;
    let is_chain = options.chain || options.commands.iter().any(|command| matches!(command, Command::Week));
    let fleet = DemoFleet::start(&options.manager, if is_chain { DemoScene::Chain } else { DemoScene::Samples })?;
    if !is_chain {
        println!("\n{}", report::workloads(&fleet, "apps.openyurt.io/ref-yurtappset"));
    }
    for command in options.commands.iter().chain([&Command::Status(Vec::new())]) {
        command.run(&fleet)?;
    }
    if options.once {
        return Ok(());
    }
    invite(&fleet);
    for line in io::stdin().lines().map_while(Result::ok).filter(|line| !line.trim().is_empty()) {
        match line.parse() {
            Ok(Command::Quit) => return Ok(()),
            command => command.and_then(|command| command.run(&fleet)).unwrap_or_else(|error| eprintln!("{error}")),
        }
        eprint!("demo> ");
    }
    // Without a terminal, it runs until it is signalled.
    loop {
        thread::park();
    }
}

fn invite(fleet: &DemoFleet) {
    let suggestions = match fleet.scene {
        DemoScene::Samples => r#"kubectl get nodepools,yurtappsets,deployments
  kubectl get pods -o wide
  kubectl patch nodepool store --type merge -p '{"spec":{"labels":{"example.com/open":"yes"}}}'
  kubectl get nodes -L example.com/open"#
            .to_owned(),
        DemoScene::Chain => format!("kubectl get nodepools -L region    # {} goes on from here", page::WEEK),
    };
    println!(
        r"In another terminal:

  export KUBECONFIG={} PATH={}:$PATH
  yurt-manager status --watch
  {suggestions}
  curl -s 127.0.0.1:{}/metrics | grep ^yurt_manager

{}
",
        fleet.cluster.kubeconfig().display(),
        fleet.path(),
        fleet.manager.metrics_port(),
        command::HELP,
    );
    eprint!("demo> ");
}
