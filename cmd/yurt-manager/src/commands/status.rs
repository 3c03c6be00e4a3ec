//! `yurt-manager status`.

use std::{
    io::{IsTerminal, Write, stderr, stdout},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Result, anyhow, bail};
use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use tokio::time::{sleep, timeout};
use yurt_status::{Health, Outcome, Query, Report, Screen, Survey, printable};

use super::{
    connect::Connection,
    output::{Format, Output},
};
use crate::cli::{self, Options};

pub(super) const NAME: &str = "status";

/// A burst of changes shares one report.
const PAUSE: Duration = Duration::from_millis(500);
/// Ages grow and Leases lapse without any change.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Failing,
    Offline,
    Waiting,
}

impl From<FailOn> for Health {
    fn from(state: FailOn) -> Self {
        match state {
            FailOn::Failing => Self::Failing,
            FailOn::Offline => Self::Offline,
            FailOn::Waiting => Self::Waiting,
        }
    }
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
struct Flags {
    /// A kind to list in full, or one object to explain: np, node, yas, yad, yss, ds, pa, rop, gw, envbind or csr
    #[arg(value_name = "KIND[/NAME]")]
    target: Vec<String>,

    /// Where to look for workloads and bindings; all namespaces by default
    #[arg(long, short, value_name = "NAME")]
    namespace: Option<String>,

    /// The default, accepted as kubectl does.
    #[arg(long, short = 'A', hide = true)]
    all_namespaces: bool,

    /// Show every row, not only the first of each section
    #[arg(long)]
    all: bool,

    /// List each site of the named workload: its wave, images and state, since when, and why
    #[arg(long)]
    pools: bool,

    /// Exit 1 if an object is failing or in one of these states, and 2 if not everything could be seen
    #[arg(long, value_name = "STATES", value_delimiter = ',', ignore_case = true, conflicts_with = "watch")]
    fail_on: Vec<FailOn>,

    /// Keep following the cluster
    #[arg(long, short)]
    watch: bool,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    connection: Connection,
}

pub(super) fn command() -> Command {
    let command = Flags::augment_args(Command::new(NAME))
        .about("Show the fleet with its trouble first, or why one object is waiting")
        .after_help(
            "Examples:
  yurt-manager status --watch
  yurt-manager status pools -o json
  yurt-manager status yas/checkout -n shop
  yurt-manager status yas/checkout --pools
  yurt-manager status --fail-on offline,waiting
  yurt-manager status node/factory-0",
        );
    cli::with_manager_flags(command, true)
}

pub(super) fn run(matches: &ArgMatches) -> Result<ExitCode> {
    // An error may quote the server.
    survey(matches).map_err(|error| anyhow!(printable(&format!("{error:#}"))))
}

fn survey(matches: &ArgMatches) -> Result<ExitCode> {
    let (mut flags, options) = (Flags::from_arg_matches(matches)?, Options::from_arg_matches(matches)?);
    let query = Query::parse(&flags.target, flags.namespace.as_deref().filter(|_| !flags.all_namespaces))?;
    let query = if flags.pools { query.with_sites()? } else { query };
    flags.all |= query.is_one_kind();
    let (install, _) = options.install(matches)?;
    let expects_leader = options.election()?.is_some();
    flags.connection.run(options.kubeconfig().as_deref(), async |api| {
        let mut survey = Survey::start(&api, query, install.controllers, options.lease()).await?;
        if flags.watch {
            return flags.follow(&mut survey).await.map(|()| ExitCode::SUCCESS);
        }
        let report = survey.report().await;
        flags.show(&report)?;
        flags.exit_code(&report, survey.query(), expects_leader)
    })
}

impl Flags {
    fn show(&self, report: &Report) -> Result<()> {
        self.output.print(&report.to_value(), |colour| Screen::standard(colour, self.all).draw(report))
    }

    fn exit_code(&self, report: &Report, query: &Query, expects_leader: bool) -> Result<ExitCode> {
        if self.fail_on.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        let states: Vec<Health> = self.fail_on.iter().copied().map(Health::from).collect();
        match report.outcome(query, &states, expects_leader) {
            Outcome::Passed => Ok(ExitCode::SUCCESS),
            Outcome::Found(findings) => {
                writeln!(stderr(), "{findings}").ok();
                Ok(ExitCode::FAILURE)
            }
            Outcome::Incomplete(cause) => bail!("the report is incomplete: {cause}"),
        }
    }

    /// Redraws a terminal, and gives any other reader each report that differs from the last, until the reader leaves.
    async fn follow(&self, survey: &mut Survey) -> Result<()> {
        let can_redraw = stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        let mut last = None;
        loop {
            let report = survey.report().await;
            let content = report.to_value();
            let opening = match self.output.format {
                Format::Text if can_redraw => Some(CLEAR_SCREEN),
                _ if last.as_ref() == Some(&content) => None,
                Format::Yaml => Some("---\n"),
                Format::Text | Format::Json => Some(if last.is_some() { "\n" } else { "" }),
            };
            if let Some(opening) = opening {
                if stdout().write_all(opening.as_bytes()).is_err() {
                    return Ok(());
                }
                self.show(&report)?;
            }
            last = Some(content);
            sleep(PAUSE).await;
            timeout(LONGEST_WAIT, survey.changed()).await.ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use yurt_runtime::ReadOnlyCache;

    use super::*;

    #[test]
    fn every_planner_that_it_consults_exists() {
        let matches = command().get_matches_from([NAME]);
        let (install, _) = Options::from_arg_matches(&matches).unwrap().install(&matches).unwrap();
        for name in yurt_status::planner_names() {
            assert!(ReadOnlyCache::planners(&install.controllers, name).next().is_some(), "{name}");
        }
    }
}
