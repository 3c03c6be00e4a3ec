//! `yurt-manager doctor`.

use anyhow::{Result, bail};
use clap::{ArgMatches, Command};

pub(super) const NAME: &str = "doctor";

pub(super) fn command() -> Command {
    Command::new(NAME).hide(true)
}

pub(super) fn run(_: &ArgMatches) -> Result<std::process::ExitCode> {
    bail!("this release has no {NAME} command")
}
