//! The verbs of `yurt-manager rollout`, and their flags.

use std::{path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, Subcommand};
use yurt_api::rolloutaction::Spec;
use yurt_runtime::flags::duration;

use crate::commands::{connect::ConnectionFlags, output::Output};

#[derive(Subcommand)]
pub(super) enum RolloutVerb {
    /// Show where the rollout stands, or wait for its result
    #[command(after_help = "Examples:
  yurt-manager rollout status yas/checkout
  yurt-manager rollout status yas/checkout -n shop --wait --timeout=2h

Exits 0 when complete, 1 when failed, aborted or undone, and 3 when it waits for a person.
Exits 2 on an error or a timeout, and without --wait while the rollout is in progress.")]
    Status {
        #[command(flatten)]
        target: TargetFlags,

        /// Follow the rollout until it completes, fails or waits for a person
        #[arg(long, short, visible_alias = "watch")]
        wait: bool,

        /// Wait, and give up after this long, such as 30m; 0 means never
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        timeout: Option<Duration>,
    },

    /// List each revision with its images and outcome, and who did what
    #[command(after_help = "Example:\n  yurt-manager rollout history yas/checkout -n shop")]
    History {
        #[command(flatten)]
        target: TargetFlags,
    },

    /// Let a wave start, or let the removals go ahead that the policy holds back
    #[command(
        group = ArgGroup::new("gate").required(true),
        after_help = "Examples:
  yurt-manager rollout approve yas/checkout --wave eu --reason CHG-1042
  yurt-manager rollout approve yas/checkout --removals --dry-run"
    )]
    Approve {
        #[command(flatten)]
        once: OneTimeFlags,

        /// The wave that may start
        #[arg(long, value_name = "NAME", group = "gate", value_parser = filled)]
        wave: Option<String>,

        /// Allow more workloads to be removed than the policy's maxRemovedPools does
        #[arg(long, group = "gate")]
        removals: bool,
    },

    /// End the current wave's soak, and its wait for readings and for offline sites
    #[command(after_help = "Examples:
  yurt-manager rollout promote yas/checkout
  yurt-manager rollout promote yas/checkout --full --reason INC-88")]
    Promote {
        #[command(flatten)]
        once: OneTimeFlags,

        /// Refuse unless this is the current wave
        #[arg(long, value_name = "NAME", conflicts_with = "full", value_parser = filled)]
        wave: Option<String>,

        /// For an urgent fix: skip every soak, window, freeze and approval; a failure still stops it
        #[arg(long)]
        full: bool,
    },

    /// Start no further update of this workload until it is resumed
    #[command(after_help = "Example:\n  yurt-manager rollout pause yas/checkout --reason stocktaking")]
    Pause {
        #[command(flatten)]
        action: ActionFlags,
    },

    /// Lift this workload's pause
    #[command(after_help = "Example:\n  yurt-manager rollout resume yas/checkout")]
    Resume {
        #[command(flatten)]
        once: OneTimeFlags,
    },

    /// Return every updated site to its last good revision at once, past any pause or window
    #[command(after_help = "Examples:
  yurt-manager rollout abort yas/checkout --dry-run
  yurt-manager rollout abort yas/checkout --reason INC-88

A DaemonSet has one template, so its abort only stops further pods from being replaced.")]
    Abort {
        #[command(flatten)]
        once: OneTimeFlags,
    },

    /// After a rollout has completed, return every site to an earlier good revision
    #[command(after_help = "Examples:
  yurt-manager rollout undo yas/checkout
  yurt-manager rollout undo yas/checkout --to checkout-6d5f8b7c9")]
    Undo {
        #[command(flatten)]
        once: OneTimeFlags,

        /// A revision that `rollout history` marks as good; the previous one by default
        #[arg(long, value_name = "REVISION", alias = "to-revision", value_parser = filled)]
        to: Option<String>,
    },

    /// Try a revision again that failed, or was aborted or undone
    #[command(after_help = "Examples:
  yurt-manager rollout retry yas/checkout
  yurt-manager rollout retry yas/checkout --pool store-7")]
    Retry {
        #[command(flatten)]
        once: OneTimeFlags,

        /// Try again only at this site
        #[arg(long, value_name = "NAME", value_parser = filled)]
        pool: Option<String>,
    },

    /// Keep one site out of every rollout
    #[command(after_help = "Examples:
  yurt-manager rollout pin yas/checkout --pool store-7 --until 2027-01-05
  yurt-manager rollout pin yas/checkout --pool store-7 --to checkout-6d5f8b7c9")]
    Pin {
        #[command(flatten)]
        action: ActionFlags,

        /// The site's NodePool
        #[arg(long, value_name = "NAME", value_parser = filled)]
        pool: String,

        /// Send the site to this good revision at once; by default it keeps what it has
        #[arg(long, value_name = "REVISION", value_parser = filled)]
        to: Option<String>,

        /// End the pin after this day in the pool's time zone, or at a time such as 2027-01-05T06:00:00Z
        #[arg(long, value_name = "DATE", value_parser = filled)]
        until: Option<String>,
    },

    /// Let a pinned site follow the spec again
    #[command(after_help = "Example:\n  yurt-manager rollout unpin yas/checkout --pool store-7")]
    Unpin {
        #[command(flatten)]
        once: OneTimeFlags,

        /// The site's NodePool
        #[arg(long, value_name = "NAME", value_parser = filled)]
        pool: String,
    },
}

#[derive(Args)]
pub(super) struct TargetFlags {
    /// The workload; KIND is yas, yad, yss or ds
    #[arg(value_name = "KIND/NAME", required = true)]
    pub(super) workload: Vec<String>,

    /// The workload's namespace; otherwise that of the kubeconfig's context
    #[arg(long, short, value_name = "NAME")]
    pub(super) namespace: Option<String>,

    #[command(flatten)]
    pub(super) output: Output,

    /// The kubeconfig to use, in place of KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,

    #[command(flatten)]
    pub(super) connection: ConnectionFlags,
}

#[derive(Args)]
pub(super) struct ActionFlags {
    /// Why you ask, in at most 200 characters; it is shown in the status and the history
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,

    /// Show the sites and pods that this would touch, and create nothing
    #[arg(
        long,
        value_name = "STRATEGY",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "server",
        value_parser = ["server", "client", "none"],
        hide_possible_values = true,
        ignore_case = true
    )]
    dry_run: Option<String>,

    /// How long to wait for the manager's answer; 0 means for ever
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub(super) timeout: Duration,

    #[command(flatten)]
    pub(super) target: TargetFlags,
}

#[derive(Args)]
pub(super) struct OneTimeFlags {
    /// Do nothing unless the rollout still has this ID; the current one by default
    #[arg(long, value_name = "ID", value_parser = filled)]
    rollout: Option<String>,

    #[command(flatten)]
    action: ActionFlags,
}

/// What a verb comes to.
pub(super) enum RolloutTask {
    /// With a timeout if it is to wait.
    Status(TargetFlags, Option<Duration>),
    History(TargetFlags),
    /// With the spec of the RolloutAction, as far as the flags give it.
    Action(ActionFlags, Box<Spec>),
}

impl From<RolloutVerb> for RolloutTask {
    fn from(verb: RolloutVerb) -> Self {
        let (none, text) = (Spec::default(), Option::unwrap_or_default);
        match verb {
            RolloutVerb::Status { target, wait, timeout } => {
                Self::Status(target, timeout.or(wait.then_some(Duration::ZERO)))
            }
            RolloutVerb::History { target } => Self::History(target),
            RolloutVerb::Approve { once, wave, removals } => {
                once.task("Approve", Spec { wave: text(wave), removals, ..none })
            }
            RolloutVerb::Promote { once, wave, full } => once.task("Promote", Spec { wave: text(wave), full, ..none }),
            RolloutVerb::Pause { action } => action.task("Pause", none),
            RolloutVerb::Resume { once } => once.task("Resume", none),
            RolloutVerb::Abort { once } => once.task("Abort", none),
            RolloutVerb::Undo { once, to } => once.task("Undo", Spec { revision: text(to), ..none }),
            RolloutVerb::Retry { once, pool } => once.task("Retry", Spec { pool: text(pool), ..none }),
            RolloutVerb::Pin { action, pool, to, until } => {
                action.task("Pin", Spec { pool, revision: text(to), until: text(until), ..none })
            }
            RolloutVerb::Unpin { once, pool } => once.task("Unpin", Spec { pool, ..none }),
        }
    }
}

impl OneTimeFlags {
    fn task(self, action: &str, spec: Spec) -> RolloutTask {
        self.action.task(action, Spec { rollout: self.rollout.unwrap_or_default(), ..spec })
    }
}

impl ActionFlags {
    fn task(self, action: &str, spec: Spec) -> RolloutTask {
        let spec = Spec { action: action.into(), reason: self.reason.clone().unwrap_or_default(), ..spec };
        RolloutTask::Action(self, Box::new(spec))
    }

    /// kubectl's `client` and `server` both mean the one dry run that there is.
    pub(super) fn is_dry_run(&self) -> bool {
        self.dry_run.as_ref().is_some_and(|strategy| !strategy.eq_ignore_ascii_case("none"))
    }
}

/// A script's unset variable must not widen an action, as a blank `--pool` would widen a retry to every site.
fn filled(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is blank") } else { Ok(text.into()) }
}
