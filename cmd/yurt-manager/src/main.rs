//! yurt-manager runs the cloud side of a Kubernetes edge fleet.

mod cli;
mod commands;
mod controllers;
mod logging;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
    let failure = commands::error_code(&arguments);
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
