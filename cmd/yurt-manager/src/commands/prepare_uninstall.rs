//! `yurt-manager prepare-uninstall`.

use anyhow::{Result, ensure};
use clap::{ArgMatches, Args, Command, FromArgMatches};
use yurt_install::{Install, Uninstall};
use yurt_runtime::{Registration, leader::PAUSE_AFTERWARDS};

use super::connect::ConnectionFlags;
use crate::{
    cli::{self, Options},
    controllers, logging,
};

pub(super) const NAME: &str = "prepare-uninstall";

pub(super) fn command() -> Command {
    let command = ConnectionFlags::augment_args(Command::new(NAME))
        .about("Pause the manager, remove its finalizers, give held pods their tolerations back and withdraw the CRDs")
        .after_help(
            "It covers every controller, and deletes no workload. The chart runs it by itself. Before a return to \
             OpenYurt, run `yurt-manager crds withdraw` instead.\n\n\
             Examples:\n  yurt-manager prepare-uninstall\n  \
             yurt-manager prepare-uninstall --working-namespace=fleet-system",
        );
    cli::with_manager_flags(command, &["kubeconfig", "working-namespace", "leader-elect-resource-name"])
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let (connection, options) = (ConnectionFlags::from_arg_matches(matches)?, Options::from_arg_matches(matches)?);
    logging::init(options.v, options.logging_format);
    ensure!(
        options.election()?.is_some(),
        "a manager without leader election cannot be paused. Delete it first, with `helm uninstall --no-hooks` if \
         Helm installed it, and then run `yurt-manager {NAME}` without that flag"
    );
    let remarks = connection.run(options.kubeconfig().as_deref(), async |api| {
        uninstall(&options.with_lease_in_use(matches, &api).await, matches)?.prepare(&api).await
    })?;
    let outcome = format!(
        "The cluster no longer needs the manager. If that is still installed, delete it within {} minutes, or it \
         resumes its work.\n",
        PAUSE_AFTERWARDS.as_secs() / 60
    );
    super::print(&remarks.into_iter().map(|remark| remark + "\n").chain([outcome]).collect::<String>())
}

/// For every controller, whatever `--controllers` says.
pub(super) fn uninstall(options: &Options, matches: &ArgMatches) -> Result<Uninstall> {
    let settings = options.settings(controllers::all().map(|registration| registration.name).collect());
    let enable = |registration: &Registration| registration.enable(matches, &settings);
    let stand_ins = controllers::all().flat_map(|registration| registration.stand_ins).map(enable);
    Ok(Uninstall(Install {
        controllers: controllers::all().map(enable).collect::<Result<_>>()?,
        stand_ins: stand_ins.collect::<Result<_>>()?,
        ..options.install(matches)?.0
    }))
}
