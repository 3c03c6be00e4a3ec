//! How a subcommand prints, by kubectl's habits.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::Result;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum OutputFormat {
    Text,
    Json,
    Yaml,
}

#[derive(clap::Args)]
pub(super) struct Output {
    /// The format of the output
    #[arg(id = "output", long, short, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    pub(super) format: OutputFormat,
}

impl Output {
    /// Prints `report` as data, or else what `text` gives. `text` is told whether to use colour.
    pub(super) fn print(&self, report: &impl Serialize, text: impl FnOnce(bool) -> String) -> Result<()> {
        print(&match self.format {
            OutputFormat::Text => text(colour()),
            OutputFormat::Json => serde_json::to_string_pretty(report)? + "\n",
            // Through a tree, so that the YAML writer's code is not repeated for each report.
            OutputFormat::Yaml => serde_saphyr::to_string(&serde_json::to_value(report)?)?,
        })
    }
}

/// Whether standard output is a terminal whose user has not declined colour.
pub(super) fn colour() -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    std::io::stdout().is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
