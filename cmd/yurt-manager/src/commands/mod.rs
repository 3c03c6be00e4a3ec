//! What the binary can be asked to do.

mod catalog;
mod cluster;
mod crds;
mod edgeruntime;
mod manifests;
mod probes;
mod run;

use std::io::{ErrorKind, Write};

use anyhow::Result;
use clap::{ArgMatches, Command};

pub(crate) fn subcommands() -> Vec<Command> {
    vec![manifests::command(), crds::command(), cluster::command(), edgeruntime::command(), catalog::command()]
}

pub(crate) fn dispatch(matches: &ArgMatches) -> Result<()> {
    match matches.subcommand() {
        Some((manifests::NAME, matches)) => manifests::run(matches),
        Some((crds::NAME, matches)) => crds::run(matches),
        Some((cluster::NAME, matches)) => cluster::run(matches),
        Some((edgeruntime::NAME, matches)) => edgeruntime::run(matches),
        Some((catalog::NAME, matches)) => catalog::run(matches),
        _ => run::run(matches),
    }
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
