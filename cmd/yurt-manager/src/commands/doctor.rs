//! `yurt-manager doctor`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{ArgMatches, Args, Command, FromArgMatches};
use yurt_doctor::DoctorRequest;

use super::{
    connect::ConnectionFlags,
    manager_flags::{GivenFlags, ManagerSetup},
    output::Output,
};
use crate::{
    cli::{self, Options},
    controllers,
};

pub(super) const NAME: &str = "doctor";

#[derive(Args)]
struct Flags {
    /// Also check what going back to OpenYurt would disturb
    #[arg(long)]
    rollback: bool,

    #[command(flatten)]
    connection: ConnectionFlags,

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
    cli::with_manager_flags(cli::with_all_namespaces(command), &["kubeconfig", "working-namespace"])
        .mut_arg("working_namespace", |flag| flag.short('n').alias("namespace"))
}

pub(super) fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let (flags, options) = (Flags::from_arg_matches(matches)?, Options::from_arg_matches(matches)?);
    let given = GivenFlags::of(matches)?;
    let report = flags.connection.run(options.kubeconfig().as_deref(), async |api| {
        let manager = given.find_manager(&api).await?;
        let (ManagerSetup { install, is_elected }, refused_flags) = given.over(&manager)?;
        let lease = is_elected.then(|| install.lease.name().to_owned());
        let request = DoctorRequest { lease, refused_flags, rollback: flags.rollback };
        Ok(yurt_doctor::examine(&api, manager, install, request, &controllers::checks()).await)
    })?;
    flags.output.print(&report, |colour| report.to_text(colour))?;
    ensure!(!report.is_blank(), "nothing could be checked; `yurt-manager manifests --only=reader` prints the roles");
    Ok(if report.has_errors() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_check() {
        let manual = include_str!("../../../../docs/how-to/troubleshooting.md");
        let names = yurt_doctor::own_check_names().chain(controllers::checks().into_iter().map(|check| check.name));
        let unlisted: Vec<_> = names.filter(|name| !manual.contains(&format!("| `{name}` |"))).collect();
        assert_eq!(unlisted, [""; 0]);
    }
}
