//! `yurt-manager iot-dock`.

use anyhow::{Result, bail};
use clap::{ArgMatches, Command};

pub(super) const NAME: &str = "iot-dock";

pub(super) fn command() -> Command {
    Command::new(NAME).hide(true)
}

pub(super) fn run(_: &ArgMatches) -> Result<()> {
    bail!("this release has no {NAME} command")
}
