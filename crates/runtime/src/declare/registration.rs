use anyhow::{Context, Result};
use clap::{Arg, ArgMatches, FromArgMatches, value_parser};
use yurt_api::{crd::CustomKind, reason::Reports};

use super::{checks::Check, status_rows::StatusKind};
use crate::{Declaration, OwnUser, flags};

/// The one ServiceAccount that the manager runs as, in [`ManagerSettings::namespace`].
pub const SERVICE_ACCOUNT: &str = "yurt-manager";

/// What every controller may need to know about the process.
#[derive(Clone, Debug)]
pub struct ManagerSettings {
    /// `--working-namespace`.
    pub namespace: String,
    /// The name of every enabled controller.
    pub controllers: Vec<&'static str>,
    /// In a cluster it is [`SERVICE_ACCOUNT`].
    pub user: OwnUser,
    /// The name of the Lease in `namespace` through which it is elected, if it is.
    pub lease: Option<String>,
}

impl Default for ManagerSettings {
    fn default() -> Self {
        Self { namespace: "kube-system".into(), controllers: Vec::new(), user: OwnUser::default(), lease: None }
    }
}

/// How a [`Controller`] is switched on and off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControllerRole {
    /// By `--controllers`, where `*` includes it.
    Controller,
    /// By `--controllers`, only when named.
    OptIn,
    /// On unless `--disable-independent-webhooks` names it.
    IndependentWebhook,
}

/// The CRDs that a controller brings.
pub type CustomKinds = &'static [&'static CustomKind];

/// A unit that an operator can switch on: a controller with its webhooks, or a webhook on a core kind.
pub trait Controller {
    /// Also the source of its Events and the `controller` label of its metrics.
    const NAME: &'static str;
    const ALIASES: &'static [&'static str] = &[];
    /// One line for `--help` and the reference page.
    const ABOUT: &'static str;
    const ROLE: ControllerRole = ControllerRole::Controller;
    /// `x` and the default of `--concurrent-x-workers`. Without the flag it has one worker.
    const WORKERS: Option<(&'static str, u16)> = None;
    /// A CRD is installed for any controller that uses its kind, and its conversions are always served.
    const DEFINES: CustomKinds = &[];
    /// The conditions and reasons that it reports, for the commands and the manual.
    const REPORTS: &'static [&'static Reports] = &[];
    /// What `yurt-manager doctor` checks for it.
    const CHECKS: &'static [Check] = &[];
    /// The kinds that `yurt-manager status` lists for it.
    const STATUS_KINDS: &'static [StatusKind] = &[];
    /// What undoes its work while it does not run. They are granted their rights if it is switched off by name, and
    /// otherwise each runs only if the process has its rights anyway. They have no flags.
    const STAND_INS: &'static [Registration] = &[];

    /// Its own flags, or `()`.
    type Flags: clap::Args;

    fn declare(flags: Self::Flags, settings: &ManagerSettings) -> Result<Declaration>;
}

/// A [`Controller`] as a value, for the list of them.
#[derive(Clone, Copy)]
pub struct Registration {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub about: &'static str,
    pub role: ControllerRole,
    pub defines: CustomKinds,
    pub reports: &'static [&'static Reports],
    pub checks: &'static [Check],
    pub status_kinds: &'static [StatusKind],
    pub stand_ins: &'static [Self],
    workers: Option<(&'static str, u16)>,
    own_flags: fn() -> Vec<Arg>,
    declare: fn(&ArgMatches, &ManagerSettings) -> Result<Declaration>,
}

/// A controller with its flags applied.
pub struct EnabledController {
    pub name: &'static str,
    pub role: ControllerRole,
    /// How many keys each of its reconcilers may work on at once.
    pub workers: u16,
    pub declaration: Declaration,
}

impl Registration {
    pub const fn of<C: Controller>() -> Self {
        Self {
            name: C::NAME,
            aliases: C::ALIASES,
            about: C::ABOUT,
            role: C::ROLE,
            defines: C::DEFINES,
            reports: C::REPORTS,
            checks: C::CHECKS,
            status_kinds: C::STATUS_KINDS,
            stand_ins: C::STAND_INS,
            workers: C::WORKERS,
            own_flags: flags::of::<C::Flags>,
            declare: |matches, settings| C::declare(C::Flags::from_arg_matches(matches)?, settings),
        }
    }

    /// Its name, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    pub fn flags(&self) -> Vec<Arg> {
        let workers = self.workers.map(|(infix, default)| {
            Arg::new(workers_flag(infix))
                .long(workers_flag(infix))
                .value_name("N")
                .value_parser(value_parser!(i32))
                .default_value(default.to_string())
                .help(format!("How many objects {} works on at once", self.name))
        });
        (self.own_flags)().into_iter().chain(workers).collect()
    }

    /// `matches` must come from a command that has [`Self::flags`].
    pub fn enable(&self, matches: &ArgMatches, settings: &ManagerSettings) -> Result<EnabledController> {
        let asked = self.workers.and_then(|(infix, _)| matches.get_one::<i32>(&workers_flag(infix)).copied());
        // Upstream reads a count below 1 as 1.
        let workers = u16::try_from(asked.unwrap_or(1).max(1)).unwrap_or(u16::MAX);
        let mut declaration =
            (self.declare)(matches, settings).with_context(|| format!("cannot set up {}", self.name))?;
        declaration.kinds = self.defines;
        Ok(EnabledController { name: self.name, role: self.role, workers, declaration })
    }
}

fn workers_flag(infix: &str) -> String {
    format!("concurrent-{infix}-workers")
}
