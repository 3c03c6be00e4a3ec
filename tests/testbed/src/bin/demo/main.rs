//! The manager on a real control plane, with simulated sites to play with.

mod command;
mod fleet;
mod report;

use std::{io, path::PathBuf, thread};

use anyhow::{Result, ensure};
use clap::Parser;
use yurt_testbed::{programs, terminal};

use crate::{command::Command, fleet::DemoFleet};

/// Starts etcd, Kubernetes, the manager and three simulated sites on loopback, and applies config/samples/*.yaml.
#[derive(Parser)]
#[command(name = "hack/demo", bin_name = "hack/demo", after_help = command::HELP, args_override_self = true)]
struct Options {
    /// Exit when everything is ready and the commands have run
    #[arg(long)]
    once: bool,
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
    let fleet = DemoFleet::start(&options.manager)?;
    println!("\n{}", report::workloads(&fleet, "apps.openyurt.io/ref-yurtappset"));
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
    println!(
        r#"In another terminal:

  export KUBECONFIG={} PATH={}:{}:$PATH
  yurt-manager status --watch
  kubectl get nodepools,yurtappsets,deployments
  kubectl get pods -o wide
  kubectl patch nodepool store --type merge -p '{{"spec":{{"labels":{{"example.com/open":"yes"}}}}}}'
  kubectl get nodes -L example.com/open
  curl -s 127.0.0.1:{}/metrics | grep ^yurt_manager

{}
"#,
        fleet.cluster.kubeconfig().display(),
        fleet.cluster.programs().display(),
        fleet.binary.parent().unwrap_or(&fleet.binary).display(),
        fleet.manager.metrics_port(),
        command::HELP,
    );
    eprint!("demo> ");
}
