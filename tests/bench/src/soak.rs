//! The soak scenario.

use anyhow::{Result, bail};
use yurt_testbed::Cluster;

use crate::Options;

#[derive(clap::Args)]
#[group(id = "soak")]
pub(crate) struct Flags {}

pub(crate) fn run(_: &Cluster, options: &Options) -> Result<()> {
    let Flags {} = options.soak;
    bail!("there is no soak scenario")
}
