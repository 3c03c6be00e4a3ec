//! `yurt-manager manifests`.

use anyhow::Result;
use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum};

use crate::cli::{self, Options};

pub(super) const NAME: &str = "manifests";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ManifestPart {
    Crds,
    Rbac,
    Webhooks,
    /// Read-only roles for plan, status and doctor, bound to the group yurt-manager:readers
    Reader,
}

#[derive(Args)]
struct Flags {
    /// Print only these parts
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "crds,rbac,webhooks", ignore_case = true)]
    only: Vec<ManifestPart>,
}

pub(super) fn command() -> Command {
    let command = Flags::augment_args(Command::new(NAME))
        .about("Print the CRDs, RBAC and webhook configurations that the manager needs under the same flags")
        .after_help(
            "Examples:\n  WEBHOOK_HOST=127.0.0.1 yurt-manager manifests | kubectl apply -f -\n  \
             yurt-manager manifests --only=reader | kubectl apply -f -",
        );
    cli::with_manager_flags(
        command,
        &["working-namespace", "controllers", "disable-independent-webhooks", "webhook-port"],
    )
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let only = Flags::from_arg_matches(matches)?.only;
    let (install, _) = Options::from_arg_matches(matches)?.install(matches)?;
    let parts = [
        (ManifestPart::Crds, install.definitions()),
        (ManifestPart::Rbac, install.rbac()),
        (ManifestPart::Webhooks, install.webhook_configurations()),
        (ManifestPart::Reader, install.reader_rbac(yurt_doctor::grants(&install, &crate::controllers::checks()))),
    ];
    let objects: Vec<_> =
        parts.into_iter().filter(|(part, _)| only.contains(part)).flat_map(|(_, objects)| objects).collect();
    super::print(&serde_saphyr::to_string_multiple(&objects)?)
}
