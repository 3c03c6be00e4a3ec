//! `yurt-manager edgeruntime`.

use anyhow::{Result, bail};
use clap::{ArgMatches, Command};

pub(super) const NAME: &str = "edgeruntime";

pub(super) fn command() -> Command {
    Command::new(NAME).about("Work with the edge runtime").hide(true)
}

pub(super) fn run(_: &ArgMatches) -> Result<()> {
    bail!("this release has no {NAME} command")
}
