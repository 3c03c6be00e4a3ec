//! `yurt-manager doctor`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{ArgMatches, Args, Command, FromArgMatches, parser::ValueSource};
use yurt_doctor::{Facts, Intent, Site};
use yurt_install::Install;

use super::{connect::Connection, output::Output};
use crate::cli::{self, Options};

pub(super) const NAME: &str = "doctor";

const NAMESPACE: &str = "working-namespace";

#[derive(Args)]
struct Flags {
    /// Also check what going back to OpenYurt would disturb
    #[arg(long)]
    rollback: bool,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    output: Output,
}

pub(super) fn command() -> Command {
    let command = Flags::augment_args(Command::new(NAME))
        .about("Say what is wrong with an install or would go wrong in a takeover, and the cure")
        .after_help(
            "It only reads. It takes the manager's flags from its Deployment; those given here replace them.\n\
             Exit code: 0 for no error, 1 if errors were found, 2 if it could not run.\n\n\
             Examples:\n  yurt-manager doctor\n  yurt-manager doctor --context=production -o json\n  \
             yurt-manager doctor --rollback",
        );
    cli::with_manager_flags(command, true).mut_arg("working_namespace", |flag| flag.short('n').alias("namespace"))
}

pub(super) fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let (flags, options) = (Flags::from_arg_matches(matches)?, Options::from_arg_matches(matches)?);
    let typed = typed_flags(matches);
    let (own, _) = understand(typed.iter().map(|(_, flag)| flag.clone()))?;
    let names: Vec<&str> = typed.iter().map(|(name, _)| name.as_str()).collect();

    let report = flags.connection.run(options.kubeconfig().as_deref(), async |api| {
        let site = Site::find(&api, names.contains(&NAMESPACE).then_some(own.namespace.as_str())).await?;
        let given = || typed.iter().map(|(_, flag)| flag.clone()).chain([format!("--{NAMESPACE}={}", site.namespace)]);
        let ((install, lease), refused_flags) = match understand(site.flags_without(&names).into_iter().chain(given()))
        {
            Ok(understood) => (understood, None),
            Err(refusal) => (understand(given())?, format!("{refusal:#}").lines().next().map(Into::into)),
        };
        let intent = Intent { lease, refused_flags, rollback: flags.rollback };
        Ok(yurt_doctor::diagnose(&Facts::gather(&api, site, install, intent).await))
    })?;
    flags.output.print(&report, |colour| report.to_text(colour))?;
    ensure!(!report.is_blank(), "nothing could be checked; `yurt-manager manifests --only=reader` prints the roles");
    Ok(if report.has_errors() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The manager's flags on this command line: each one's name, and how to give it again.
fn typed_flags(matches: &ArgMatches) -> Vec<(String, String)> {
    let (manager, mut typed) = (cli::command(), Vec::new());
    for (id, name) in manager.get_arguments().filter_map(|flag| Some((flag.get_id().as_str(), flag.get_long()?))) {
        if matches.value_source(id) == Some(ValueSource::CommandLine) {
            let values = matches.get_raw(id).into_iter().flatten();
            typed.extend(values.map(|value| (name.to_owned(), format!("--{name}={}", value.display()))));
        }
    }
    typed
}

/// What a manager started with `flags` would be, and the name of its Lease.
fn understand(flags: impl Iterator<Item = String>) -> Result<(Install, Option<String>)> {
    let matches = cli::command().no_binary_name(true).try_get_matches_from(flags)?;
    let options = Options::from_arg_matches(&matches)?;
    let lease = options.election()?.and(matches.get_one::<String>("leader_elect_resource_name").cloned());
    Ok((options.install(&matches)?.0, lease))
}
