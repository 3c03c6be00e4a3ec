//! yurt-manager runs the cloud side of a Kubernetes edge fleet.

mod cli;
mod commands;
mod controllers;
mod logging;

use std::process::ExitCode;

fn main() -> ExitCode {
    // A subcommand is always the first argument.
    let failure = commands::error_code(&std::env::args_os().nth(1).unwrap_or_default().to_string_lossy());
    let result = match cli::command().try_get_matches() {
        Ok(matches) => commands::dispatch(&matches),
        // The manager's usage error exits 1, as upstream's does; help exits 0.
        Err(usage) => {
            let printed = usage.print();
            return if usage.use_stderr() || printed.is_err() { failure } else { ExitCode::SUCCESS };
        }
    };
    match result {
        Ok(code) => code,
        Err(error) => {
            logging::fatal(&error);
            failure
        }
    }
}
