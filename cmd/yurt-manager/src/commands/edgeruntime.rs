//! `yurt-manager edgeruntime`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgMatches, Command, FromArgMatches, Subcommand};
use yurt_edgeruntime::kubeedge::JoinCommand;

use super::connect::ConnectionFlags;

pub(super) const NAME: &str = "edgeruntime";

#[derive(Subcommand)]
enum EdgeRuntimeCommand {
    /// Print the keadm command that joins an edge node; it holds the current token
    #[command(after_help = "Example:\n  yurt-manager edgeruntime join-command --node-name=store-7")]
    JoinCommand {
        /// The name that the node registers under, in place of its host name
        #[arg(long, value_name = "NAME")]
        node_name: Option<String>,

        /// The kubeconfig to use, in place of KUBECONFIG or ~/.kube/config
        #[arg(long, value_name = "FILE")]
        kubeconfig: Option<PathBuf>,

        #[command(flatten)]
        connection: ConnectionFlags,
    },
}

pub(super) fn command() -> Command {
    EdgeRuntimeCommand::augment_subcommands(Command::new(NAME))
        .about("Work with KubeEdge's CloudCore")
        .after_help("Example:\n  yurt-manager edgeruntime join-command")
        .subcommand_required(true)
        .arg_required_else_help(true)
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let EdgeRuntimeCommand::JoinCommand { node_name, kubeconfig, connection } =
        EdgeRuntimeCommand::from_arg_matches(matches)?;
    let join =
        connection.run(kubeconfig.as_deref(), async |api| JoinCommand::fetch(&api, node_name.as_deref()).await)?;
    super::print(&format!("{}\n", join.command))?;
    for advice in join.advice {
        eprintln!("{advice}");
    }
    Ok(())
}
