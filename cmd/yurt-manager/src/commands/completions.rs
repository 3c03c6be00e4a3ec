//! `yurt-manager completions`.

use anyhow::{Result, bail};
use clap::{ArgMatches, Command};

pub(super) const NAME: &str = "completions";

pub(super) fn command() -> Command {
    Command::new(NAME).hide(true)
}

pub(super) fn run(_: &ArgMatches) -> Result<()> {
    bail!("this release has no {NAME} command")
}
