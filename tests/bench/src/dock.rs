//! The dock scenario.

use anyhow::{Result, bail};
use yurt_testbed::Cluster;

use crate::Options;

#[derive(clap::Args)]
#[group(id = "dock")]
pub(crate) struct Flags {}

pub(crate) fn run(_: &Cluster, options: &Options) -> Result<()> {
    let Flags {} = options.dock;
    bail!("there is no dock scenario")
}
