//! Logs go to standard error.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

pub(crate) fn init(verbosity: u32, format: LogFormat) {
    let level = if verbosity >= 4 { Level::DEBUG } else { Level::INFO };
    // Libraries stay at warnings whatever is asked: below that, some log whole requests.
    let filter = Targets::new().with_default(Level::WARN).with_target("yurt_", level);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}

/// Reports the error that ends the process, in the log's format once there is a log.
pub(crate) fn fatal(error: &anyhow::Error) {
    if tracing::dispatcher::has_been_set() {
        tracing::error!("{error:#}");
    } else {
        eprintln!("error: {error:#}");
    }
}
