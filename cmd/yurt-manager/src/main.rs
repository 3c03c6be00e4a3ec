//! yurt-manager runs the cloud side of a Kubernetes edge fleet.

mod cli;
mod commands;
mod controllers;
mod logging;

use std::process::ExitCode;

fn main() -> ExitCode {
    let result = match cli::command().try_get_matches() {
        Ok(matches) => commands::dispatch(&matches),
        // A usage error exits 1, as upstream's does; help exits 0.
        Err(usage) => {
            let printed = usage.print();
            return if usage.use_stderr() || printed.is_err() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    match result {
        Ok(code) => code,
        Err(error) => {
            logging::fatal(&error);
            ExitCode::FAILURE
        }
    }
}
