//! `yurt-manager plan`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, bail, ensure};
use clap::{ArgMatches, Args, Command, FromArgMatches, builder::NonEmptyStringValueParser};
use yurt_api::{names, text::one_line};
use yurt_install::Install;
use yurt_kubernetes::merge::ApplyFlags;
use yurt_plan::{NamespaceChoice, TextStyle};
use yurt_redact::ValueVisibility;
use yurt_runtime::ControllerRole;
use yurt_simulator::Simulator;

use super::{connect::ConnectionFlags, manager_flags::GivenFlags, output::Output};
use crate::cli::{self, Options};

pub(super) const NAME: &str = "plan";

const EXAMPLES: &str = "Examples:
  yurt-manager plan
  yurt-manager plan -f pool.yaml -f set.yaml -n shop
  yurt-manager plan -f set.yaml --show-values
  yurt-manager plan -f set.yaml --server-side --field-manager=ci
  yurt-manager plan --controllers=nodepool,yurtappset -o json

Exits 0 if there is nothing to do, 1 if there are changes, and 2 on an error.
It takes the manager's flags from its Deployment; those given here replace them.";

#[derive(Args)]
struct Flags {
    /// Show what applying these objects would cause: a file, a folder, or - for standard input
    #[arg(long, short, value_name = "FILE", value_delimiter = ',')]
    filename: Vec<PathBuf>,

    /// The namespace of the objects in the files; otherwise that of the kubeconfig's context
    #[arg(long, short, value_name = "NAME")]
    namespace: Option<String>,

    /// Apply the files server-side, or with =false client-side; otherwise each object as it was applied before
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    server_side: Option<bool>,

    /// The field manager that applies the files; with --server-side the default is kubectl
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    field_manager: Option<String>,

    /// With --server-side, take over the fields that other managers own
    #[arg(long, requires = "server_side")]
    force_conflicts: bool,

    /// Show every object and field, however many there are
    #[arg(long)]
    full: bool,

    /// Show environment values, arguments, commands and ConfigMaps' data; Secrets stay hidden
    #[arg(long)]
    show_values: bool,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    connection: ConnectionFlags,
}

pub(super) fn command() -> Command {
    let command = Flags::augment_args(Command::new(NAME))
        .about("Show the writes that the controllers would make, and make none")
        .after_help(EXAMPLES);
    cli::with_manager_flags(cli::with_all_namespaces(command), &["kubeconfig", "controllers"])
}

pub(super) fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let (flags, options) = (Flags::from_arg_matches(matches)?, Options::from_arg_matches(matches)?);
    let given = flags.namespace.as_deref().map(str::trim).filter(|name| !name.is_empty());
    if let Some(name) = given {
        ensure!(names::is_dns_label(name), "--namespace: {name:?} cannot name a namespace");
    }
    let (_, remarks) = options.install(matches)?;
    for remark in remarks {
        eprintln!("warning: {remark}");
    }
    let given_flags = GivenFlags::of(matches)?;
    let documents = yurt_plan::read_documents(&flags.filename)?;
    let apply = ApplyFlags {
        server_side: flags.server_side,
        field_manager: flags.field_manager.as_deref(),
        force_conflicts: flags.force_conflicts,
    };
    let values = if flags.show_values { ValueVisibility::Shown } else { ValueVisibility::Hidden };
    let report = flags.connection.run(options.kubeconfig().as_deref(), async |api| {
        let mut install = match given_flags.over_installed(&api).await {
            Some(installed) => installed.install,
            None => options.with_lease_in_use(matches, &api).await.install(matches)?.0,
        };
        if !given_flags.names_controllers() {
            // They need Secrets, programs and credentials that this machine may lack, and would then seem to fail.
            install.controllers.retain(|enabled| enabled.role != ControllerRole::OptIn);
        }
        install.enable_granted_stand_ins();
        let Install { controllers, namespace, kinds, .. } = install;
        let simulator = Simulator::load(controllers, &namespace, &kinds, &api).await?;
        let namespaces = NamespaceChoice { given, default: api.default_namespace() };
        Ok(yurt_plan::plan(simulator, &kinds, documents, &namespaces, apply, values).await)
    })?;
    flags.output.print(&report, |colour| report.to_text(TextStyle { colour, full: flags.full }))?;
    match report.failure() {
        Some(failure) => bail!(one_line(&failure)),
        None => Ok(ExitCode::from(u8::from(report.has_changes()))),
    }
}
