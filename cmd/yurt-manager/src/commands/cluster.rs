//! `yurt-manager cluster`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand};
use yurt_cluster::{
    CHANGES, Cluster, ClusterOperation, ClusterPlan, Console, HostKeys, KubesprayRelease, OperationRequest, RunOptions,
    StateFolder,
};

pub(super) const NAME: &str = "cluster";

#[derive(Subcommand)]
enum ClusterCommand {
    /// Install the cluster, or bring it in line with the file
    #[command(after_help = "Example:\n  yurt-manager cluster create -f cluster.yaml --kubespray=kubespray")]
    Create(Flags),
    /// Join hosts that were added to the file
    #[command(
        after_help = "Example:\n  yurt-manager cluster scale worker-4 worker-5 -f cluster.yaml --kubespray=kubespray"
    )]
    Scale {
        #[arg(required = true, value_name = "HOST")]
        hosts: Vec<String>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Drain, remove and wipe hosts that are still in the file
    #[command(
        after_help = "Example:\n  yurt-manager cluster remove-node worker-4 -f cluster.yaml --kubespray=kubespray"
    )]
    RemoveNode {
        #[arg(required = true, value_name = "HOST")]
        hosts: Vec<String>,
        /// The hosts are gone for good: remove them without wiping them
        #[arg(long)]
        offline: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// Apply changed control-plane settings, such as API server flags
    #[command(after_help = "Example:\n  yurt-manager cluster upgrade-config -f cluster.yaml --dry-run")]
    UpgradeConfig(Flags),
    /// Upgrade to the file's kube_version, the control plane first
    #[command(after_help = "Example:\n  yurt-manager cluster upgrade -f cluster.yaml --kubespray=kubespray")]
    Upgrade(Flags),
    /// Wipe Kubernetes and its data from the hosts
    #[command(after_help = "Example:\n  yurt-manager cluster reset -f cluster.yaml --dry-run")]
    Reset(Flags),
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
struct Flags {
    /// The cluster file
    #[arg(short, long)]
    file: PathBuf,

    /// A checkout of Kubespray, v2.16 to v2.31; a dry run without one assumes v2.31
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    kubespray: Option<PathBuf>,

    /// Only these hosts, roles or groups, separated by commas
    #[arg(long, value_name = "HOSTS")]
    limit: Vec<String>,

    /// Ansible tags to run, separated by commas
    #[arg(long)]
    tags: Vec<String>,

    /// Print the steps, commands, inventory and variables, and contact no host
    #[arg(long)]
    dry_run: bool,

    /// Do not ask before a destructive operation
    #[arg(short, long)]
    yes: bool,

    /// Changes that a running cluster may undergo although they are refused by default, separated by commas
    #[arg(long, value_name = "CHANGES", value_delimiter = ',', value_parser = CHANGES)]
    allow_change: Vec<String>,

    /// Run Ansible with -vvv, for the log
    #[arg(long)]
    debug: bool,

    /// Refuse a host whose key is not known yet; a run with a password always does
    #[arg(long)]
    strict_host_keys: bool,

    /// Stop a step that takes longer than this
    #[arg(long, value_name = "MINUTES", value_parser = clap::value_parser!(u64).range(1..=100_000))]
    timeout: Option<u64>,

    /// Where each cluster has its folder of logs and credentials [default: ~/.local/state/yurt-manager/clusters]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

pub(super) fn command() -> Command {
    ClusterCommand::augment_subcommands(Command::new(NAME))
        .about("Create, scale and upgrade a cluster through Kubespray")
        .after_help("Example:\n  yurt-manager cluster create -f cluster.yaml --dry-run")
        .subcommand_required(true)
        .arg_required_else_help(true)
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let (operation, flags) = match ClusterCommand::from_arg_matches(matches)? {
        ClusterCommand::Create(flags) => (ClusterOperation::Create, flags),
        ClusterCommand::Scale { hosts, flags } => (ClusterOperation::Scale(hosts), flags),
        ClusterCommand::RemoveNode { hosts, offline, flags } => (ClusterOperation::Remove { hosts, offline }, flags),
        ClusterCommand::UpgradeConfig(flags) => (ClusterOperation::UpgradeConfig, flags),
        ClusterCommand::Upgrade(flags) => (ClusterOperation::Upgrade, flags),
        ClusterCommand::Reset(flags) => (ClusterOperation::Reset, flags),
    };
    let release = flags.kubespray.as_deref().map(KubesprayRelease::detect).transpose()?.unwrap_or_default();
    let cluster = Cluster::load_for(&flags.file, &release)?;
    let plan =
        ClusterPlan::new(&cluster, &release, &OperationRequest { operation, limit: flags.limit, tags: flags.tags })?;
    for warning in &plan.warnings {
        eprintln!("warning: {warning}");
    }
    let store = StateFolder::locate(flags.state_dir.as_deref(), &cluster.name)?;
    if flags.dry_run {
        return super::print(&yurt_cluster::dry_run(&plan, &store, flags.debug)?);
    }
    let options = RunOptions {
        checkout: flags.kubespray.context("--kubespray is required")?,
        debug: flags.debug,
        host_keys: if flags.strict_host_keys { HostKeys::Strict } else { HostKeys::AcceptNew },
        deadline: flags.timeout.map(Duration::from_mins),
        allowed_changes: flags.allow_change,
        ..RunOptions::default()
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(Console::run(&plan, &options, &store, flags.yes))?;
    super::print(&yurt_cluster::next_steps(&plan, &store)?)
}
