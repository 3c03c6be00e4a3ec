//! EnvBinding: one application, patched for each environment, and delivered to many clusters.
//!
//! ```text
//! template → patch → render (built in, or cue) → engine (ocm, single-cluster, karmada) → record and status
//! ```
//!
//! - `reconcile` plans one binding, and `environment` takes each of its environments along the line above.
//! - `admission` refuses a bad spec, with `ignored` and `unknown_fields`. `author` signs who wrote it, because a binding
//!   acts with that user's rights.
//! - `earlier_release` keeps what is already delivered from changing in an upgrade.
//! - `import` is the command that turns a KubeVela Application into a binding.
//!
//! What is rendered is hashed and stored, so any change to it rewrites every delivery and may restart pods. The resource
//! itself is [`yurt_api::envbinding`].

mod admission;
mod author;
mod cached;
mod checks;
mod cue;
mod earlier_release;
mod engine;
mod environment;
mod error;
mod fnv;
mod ignored;
pub mod import;
mod ownership;
mod patch;
mod reasons;
mod reconcile;
mod record;
mod render;
mod result_cache;
mod status;
mod status_rows;
#[cfg(test)]
mod tests;
mod unknown_fields;
mod watches;

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, anyhow};
use yurt_api::{
    Key, Record, envbinding,
    kind::{CONFIG_MAP, SECRET, SERVICE_ACCOUNT},
    reason::Reports,
};
use yurt_runtime::{
    Controller, ControllerRole, CustomKinds, Declaration, Grant, ManagerSettings, Registration, RequestRoute, Verb,
    checks::Check, flags, status_rows::StatusKind,
};

use crate::{
    cue::Cue,
    engine::{karmada, ocm::ManifestWork},
    reconcile::BindingPlanner,
    render::Renderer,
};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<EnvBindingController>()];

struct EnvBindingController;

#[derive(clap::Args)]
struct Flags {
    /// The cue program, for users' own component types and traits
    #[arg(long, value_name = "PATH", default_value = "cue")]
    cue_path: PathBuf,
    /// How long one template may run
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flags::duration)]
    cue_timeout: Duration,
    /// How long the groups of a binding's author count after their last edit; with 0 they never count
    #[arg(long, value_name = "DURATION", default_value = "720h", value_parser = flags::duration)]
    envbinding_groups_ttl: Duration,
    /// The kubeconfig of the Karmada API server, for the karmada engine
    #[arg(long, value_name = "PATH")]
    karmada_kubeconfig: Option<PathBuf>,
    /// Who may deliver through Karmada: user:NAME=CLUSTER or group:NAME=CLUSTER, where CLUSTER may end in *
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    karmada_allow: Vec<String>,
}

impl Controller for EnvBindingController {
    const NAME: &'static str = "envbinding";
    const ABOUT: &'static str = "Patches an application for each environment and delivers it to clusters or namespaces";
    const ROLE: ControllerRole = ControllerRole::OptIn;
    const WORKERS: Option<(&'static str, u16)> = Some(("envbinding", 4));
    const DEFINES: CustomKinds = &[&envbinding::DEFINITION];
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS, yurt_api::condition::REPORTS];
    const CHECKS: &'static [Check] = checks::CHECKS;
    const STATUS_KINDS: &'static [StatusKind] = status_rows::KINDS;
    type Flags = Flags;

    fn declare(flags: Flags, settings: &ManagerSettings) -> Result<Declaration> {
        let entries = flags.karmada_allow.iter().filter(|entry| !entry.trim().is_empty());
        let allow_rules = entries.map(|entry| entry.parse().map_err(|cure| anyhow!("--karmada-allow={entry}: {cure}")));
        let server = flags.karmada_kubeconfig.as_deref().map(RequestRoute::to_server);
        let signing_key = Key::new(&settings.namespace, author::key::SECRET_NAME);
        let planner = BindingPlanner {
            authors: author::AuthorSettings {
                signing_key: signing_key.clone(),
                groups_ttl: flags.envbinding_groups_ttl,
            },
            renderer: Renderer::new(Cue::new(flags.cue_path, flags.cue_timeout)),
            karmada: karmada::KarmadaSettings { server, allow_rules: allow_rules.collect::<Result<_>>()? },
        };
        let declaration = Declaration::new()
            .reconciler(author::key::reconciler(&signing_key))
            .may(Grant::create_by_name(SECRET, author::key::SECRET_NAME).in_namespace(&settings.namespace))
            .hook(author::hook(signing_key))
            .may(Grant::new(&[Verb::Get], SECRET).in_namespace(&settings.namespace).named(author::key::SECRET_NAME))
            .hook(yurt_warnings::for_any_kind(admission::validation()))
            .reconciler(watches::reconciler(planner))
            .may(Grant::new(&[Verb::Patch], envbinding::KIND))
            .may(Grant::status(envbinding::KIND))
            .may(Grant::owner(envbinding::KIND))
            .may(Grant::new(&[Verb::Get, Verb::Create, Verb::Patch, Verb::Delete], CONFIG_MAP))
            .may(Grant::new(&[Verb::Create, Verb::Patch, Verb::Delete], ManifestWork::KIND))
            .may(Grant::new(&[Verb::Get], SERVICE_ACCOUNT))
            .may(Grant::access_reviews());
        Ok(Grant::impersonation().into_iter().fold(declaration, Declaration::may))
    }
}
