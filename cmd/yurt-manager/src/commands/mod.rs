//! What the binary can be asked to do.

mod catalog;
mod cluster;
mod completions;
mod connect;
mod crds;
mod doctor;
mod edgeruntime;
mod envbinding;
mod iot_dock;
mod manager_flags;
mod manifests;
mod output;
mod plan;
mod prepare_uninstall;
mod probes;
mod rollout;
mod run;
mod status;

use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, Command};

pub(crate) use self::{
    completions::NAME as COMPLETIONS, iot_dock::NAME as IOT_DOCK, output::print, rollout::NAME as ROLLOUT,
    run::print_version, status::NAME as STATUS,
};
use crate::cli::Program;

pub(crate) fn subcommands() -> Vec<Command> {
    vec![
        plan::command(),
        status::command(),
        doctor::command(),
        rollout::command(),
        manifests::command(),
        crds::command(),
        prepare_uninstall::command(),
        cluster::command(),
        edgeruntime::command(),
        envbinding::command(),
        iot_dock::command(),
        completions::command(),
        catalog::command(),
    ]
}

pub(crate) fn dispatch(program: Program, matches: &ArgMatches) -> Result<ExitCode> {
    match matches.subcommand() {
        Some((plan::NAME, matches)) => return plan::run(matches),
        Some((doctor::NAME, matches)) => return doctor::run(matches),
        Some((status::NAME, matches)) => return status::run(matches),
        Some((rollout::NAME, matches)) => return rollout::run(matches),
        Some((manifests::NAME, matches)) => manifests::run(matches),
        Some((crds::NAME, matches)) => crds::run(matches),
        Some((prepare_uninstall::NAME, matches)) => prepare_uninstall::run(matches),
        Some((cluster::NAME, matches)) => cluster::run(matches),
        Some((edgeruntime::NAME, matches)) => edgeruntime::run(matches),
        Some((envbinding::NAME, matches)) => envbinding::run(matches),
        Some((iot_dock::NAME, matches)) => iot_dock::run(matches),
        Some((completions::NAME, matches)) => completions::run(program, matches),
        Some((catalog::NAME, matches)) => catalog::run(matches),
        _ => run::run(matches),
    }
    .map(|()| ExitCode::SUCCESS)
}

/// The exit code for an error. `plan`, `doctor`, `rollout` and `status --fail-on` keep 1 for what they find, as
/// `kubectl diff` does.
pub(crate) fn error_code(arguments: &[String]) -> ExitCode {
    // A subcommand is always the first argument.
    let reports_findings = match arguments.first().map(String::as_str) {
        Some(plan::NAME | doctor::NAME | rollout::NAME) => true,
        Some(status::NAME) => arguments.iter().any(|argument| argument.starts_with("--fail-on")),
        _ => false,
    };
    ExitCode::from(if reports_findings { 2 } else { 1 })
}
