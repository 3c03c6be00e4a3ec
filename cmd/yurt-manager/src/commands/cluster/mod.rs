//! `yurt-manager cluster`.

use anyhow::{Result, bail};
use clap::{ArgMatches, Command};

pub(super) const NAME: &str = "cluster";

pub(super) fn command() -> Command {
    Command::new(NAME).about("Create, scale and upgrade a cluster through Kubespray").hide(true)
}

pub(super) fn run(_: &ArgMatches) -> Result<()> {
    bail!("this release has no {NAME} command")
}
