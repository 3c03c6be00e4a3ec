//! `yurt-manager status`.

use std::{
    io::{IsTerminal, Write, stderr, stdout},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use tokio::time::{sleep, timeout};
use yurt_runtime::status_rows::Health;
use yurt_status::{FailOnResult, StatusCatalog, StatusPrinter, StatusQuery, StatusReport, StatusWatcher, printable};

use super::{
    connect::ConnectionFlags,
    manager_flags::{GivenFlags, ManagerSetup},
    output::{Output, OutputFormat},
};
use crate::{
    cli::{self, Options},
    controllers,
};

pub(crate) const NAME: &str = "status";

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
struct Flags {
    #[arg(value_name = "KIND[/NAME]", help = target_help())]
    target: Vec<String>,

    /// Where to look for workloads and bindings; all namespaces by default
    #[arg(long, short, value_name = "NAME")]
    namespace: Option<String>,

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
    connection: ConnectionFlags,
}

fn catalog() -> StatusCatalog {
    StatusCatalog::of(controllers::all())
}

fn target_help() -> String {
    format!("A kind to list in full, or one object to explain: {}", catalog().short_names())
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
    cli::with_manager_flags(cli::with_all_namespaces(command), &["kubeconfig"])
}

pub(super) fn run(matches: &ArgMatches) -> Result<ExitCode> {
    // An error may quote the server.
    report(matches).map_err(|error| anyhow!(printable(&format!("{error:#}"))))
}

fn report(matches: &ArgMatches) -> Result<ExitCode> {
    let (mut flags, options) = (Flags::from_arg_matches(matches)?, Options::from_arg_matches(matches)?);
    let catalog = catalog();
    let query = StatusQuery::parse(
        &catalog,
        &flags.target,
        flags.namespace.as_deref().filter(|_| !matches.get_flag("all_namespaces")),
    )?;
    let query = if flags.pools { query.with_sites(&catalog)? } else { query };
    flags.all |= query.is_one_kind();
    let (given, own_setup) = (GivenFlags::of(matches)?, ManagerSetup::of(&options, matches)?);
    flags.connection.run(options.kubeconfig().as_deref(), async |api| {
        api.server_minor_version().await.context("cannot reach the cluster")?;
        let ManagerSetup { install, is_elected } = given.over_installed(&api).await.unwrap_or(own_setup);
        let mut watcher = StatusWatcher::start(&api, catalog, query, install.controllers, install.lease).await?;
        if flags.watch {
            return flags.follow(&mut watcher).await.map(|()| ExitCode::SUCCESS);
        }
        let report = watcher.report().await;
        flags.show(&report)?;
        flags.exit_code(&report, watcher.query(), is_elected)
    })
}

impl Flags {
    fn show(&self, report: &StatusReport) -> Result<()> {
        self.output.print(&report.to_value(), |colour| StatusPrinter::standard(colour, self.all).draw(report))
    }

    fn exit_code(&self, report: &StatusReport, query: &StatusQuery, expects_leader: bool) -> Result<ExitCode> {
        if self.fail_on.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        let states: Vec<Health> = self.fail_on.iter().copied().map(Health::from).collect();
        match report.judge(query, &states, expects_leader) {
            FailOnResult::Passed => Ok(ExitCode::SUCCESS),
            FailOnResult::Found(findings) => {
                writeln!(stderr(), "{findings}").ok();
                Ok(ExitCode::FAILURE)
            }
            FailOnResult::Incomplete(cause) => bail!("the report is incomplete: {cause}"),
        }
    }

    /// Redraws a terminal, and gives any other reader each report that differs from the last, until the reader leaves.
    async fn follow(&self, watcher: &mut StatusWatcher) -> Result<()> {
        let can_redraw = stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        let mut last = None;
        loop {
            let report = watcher.report().await;
            let content = report.to_value();
            let opening = match self.output.format {
                OutputFormat::Text if can_redraw => Some(CLEAR_SCREEN),
                _ if last.as_ref() == Some(&content) => None,
                OutputFormat::Yaml => Some("---\n"),
                OutputFormat::Text | OutputFormat::Json => Some(if last.is_some() { "\n" } else { "" }),
            };
            if let Some(opening) = opening {
                if stdout().write_all(opening.as_bytes()).is_err() {
                    return Ok(());
                }
                self.show(&report)?;
            }
            last = Some(content);
            sleep(PAUSE).await;
            timeout(LONGEST_WAIT, watcher.changed()).await.ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use yurt_runtime::status_rows::Explains;

    use super::*;

    #[test]
    fn the_help_names_every_kind() {
        assert_eq!(catalog().short_names(), "np, node, yas, yad, yss, ds, pa, rop, roa, gw, envbind or csr");
    }

    #[test]
    fn every_kind_that_needs_a_plan_has_a_planner() {
        let matches = command().get_matches_from([NAME]);
        let (install, _) = Options::from_arg_matches(&matches).unwrap().install(&matches).unwrap();
        let reconcilers = || install.controllers.iter().flat_map(|enabled| &enabled.declaration.reconcilers);
        let listed = controllers::all().flat_map(|controller| controller.status_kinds);
        for kind in listed.filter(|it| it.judge_plan.is_some() || it.sites.is_some()).map(|it| it.kind) {
            let explains = |how: &Explains| matches!(how, Explains::Object(explained) if explained.name == kind.name);
            assert!(reconcilers().any(|reconciler| reconciler.explained().iter().any(explains)), "{kind}");
        }
    }
}
