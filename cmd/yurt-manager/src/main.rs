//! yurt-manager runs the cloud side of a Kubernetes edge fleet.
//!
//! This crate is only wiring. `cli` reads the command line, `controllers` is the one list of controllers, and
//! `commands` hands their declarations to the manager or to the crate behind a subcommand.

mod cli;
mod commands;
mod controllers;
mod logging;

use std::{ffi::OsString, process::ExitCode};

use anyhow::Result;
use cli::{Program, plugin};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let program = Program::called_as(&arguments.next().unwrap_or_default());
    let arguments = program.arrange(arguments.collect());
    let texts: Vec<String> = arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let failure = commands::error_code(&texts);
    run(program, &arguments, failure).unwrap_or_else(|error| {
        logging::fatal(&error);
        failure
    })
}

fn run(program: Program, arguments: &[OsString], failure: ExitCode) -> Result<ExitCode> {
    let parsed = match program {
        Program::Manager => cli::parse(arguments),
        Program::Plugin if plugin::lacks_subcommand(arguments) => return plugin::print_help_or_version(arguments),
        Program::Plugin => plugin::command().try_get_matches_from(arguments),
        Program::PluginCompletion => {
            return commands::print(&cli::plugin_completion::complete(arguments)).map(|()| ExitCode::SUCCESS);
        }
    };
    match parsed {
        Ok(matches) => commands::dispatch(program, &matches),
        // The manager's usage error exits 1, as upstream's does; help exits 0.
        Err(usage) => {
            let printed = usage.print();
            Ok(if usage.use_stderr() || printed.is_err() { failure } else { ExitCode::SUCCESS })
        }
    }
}
