//! `yurt-manager crds`.

use anyhow::Result;
use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use yurt_install::upgrade::CrdUpgrade;

use super::connect::ConnectionFlags;
use crate::{
    cli::{self, Options},
    logging,
};

pub(super) const NAME: &str = "crds";

#[derive(Clone, Copy, ValueEnum)]
enum CrdAction {
    /// Create and upgrade them, keeping every stored version
    Apply,
    /// Wait up to 4 minutes until the API server reaches the webhooks, so that a pool can be created
    Wait,
    /// Stop serving the versions that would need the manager once it is uninstalled
    Withdraw,
    /// Store every object in its newest version; an older OpenYurt cannot be rolled back to afterwards
    MoveStorage,
}

#[derive(Args)]
struct Flags {
    #[arg(value_name = "STEP")]
    action: CrdAction,

    #[command(flatten)]
    connection: ConnectionFlags,
}

pub(super) fn command() -> Command {
    let command =
        Flags::augment_args(Command::new(NAME)).about("Manage the CRDs of the chosen controllers").after_help(
            "Examples:\n  yurt-manager crds apply --controllers=nodepool,yurtappset\n  yurt-manager crds wait\n  \
             yurt-manager crds withdraw\n  yurt-manager crds move-storage --context=production",
        );
    cli::with_manager_flags(command, &["kubeconfig", "working-namespace", "controllers"])
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let (flags, options) = (Flags::from_arg_matches(matches)?, Options::from_arg_matches(matches)?);
    logging::init(options.v, options.logging_format);
    let (install, _) = options.install(matches)?;
    let outcome = flags.connection.run(options.kubeconfig().as_deref(), async |api| {
        let crds = install.crds(&api);
        match flags.action {
            CrdAction::Apply => crds.apply().await.map(|applied| match applied {
                CrdUpgrade::Fully => "The CRDs are up to date.".to_owned(),
                CrdUpgrade::WaitingFor(pod) => {
                    format!("The CRDs are applied. New versions wait until pod {pod} has stopped.")
                }
            }),
            CrdAction::Wait => yurt_install::wait_for_webhooks(&api).await.map(|()| "The webhooks answer.".to_owned()),
            CrdAction::Withdraw => {
                crds.withdraw(&install.dependents()).await.map(|()| "The CRDs no longer need the manager.".to_owned())
            }
            CrdAction::MoveStorage => {
                crds.move_storage().await.map(|()| "Every object is stored in its newest version.".to_owned())
            }
        }
    })?;
    super::print(&format!("{outcome}\n"))
}
