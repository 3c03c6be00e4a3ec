//! A RolloutAction's spec, checked and parsed.

use std::fmt;

use yurt_api::{field::FieldError, names, rolloutaction::Spec, spelling};

use super::{DayOrTime, workload_kind};
use crate::user_text::short_line;

const ACTIONS: [&str; 9] = ["Approve", "Promote", "Pause", "Resume", "Abort", "Undo", "Retry", "Pin", "Unpin"];

/// Every [`ActionVerb::rbac_verb`].
pub const RBAC_VERBS: [&str; 11] = [
    "approve",
    "approve-removals",
    "promote",
    "promote-full",
    "pause",
    "resume",
    "abort",
    "undo",
    "retry",
    "pin",
    "unpin",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ActionVerb {
    Approve { wave: String },
    ApproveRemovals,
    Promote { wave: String },
    PromoteFull,
    Pause,
    Resume,
    Abort,
    Undo { revision: Option<String> },
    Retry { pool: Option<String> },
    Pin { pool: String, revision: Option<String>, until: Option<DayOrTime> },
    Unpin { pool: String },
}

impl ActionVerb {
    /// Fails with the first fault of the spec. A field that the action would ignore is one.
    pub fn parse(spec: &Spec) -> Result<Self, FieldError> {
        if workload_kind(&spec.workload.kind).is_none() {
            return Err(fault("workload.kind", "use YurtAppSet, YurtAppDaemon, YurtStaticSet or DaemonSet"));
        }
        object_name("workload.name", &spec.workload.name)?
            .ok_or_else(|| fault("workload.name", "name the workload"))?;
        short_line(&spec.reason).map_err(|problem| fault("reason", &problem))?;
        let verb = Self::from_fields(spec)?;
        let given = [
            ("wave", !spec.wave.trim().is_empty()),
            ("removals", spec.removals),
            ("full", spec.full),
            ("pool", !spec.pool.trim().is_empty()),
            ("revision", !spec.revision.trim().is_empty()),
            ("until", !spec.until.trim().is_empty()),
            ("rollout", !spec.rollout.trim().is_empty()),
        ];
        if let Some((field, _)) = given.iter().find(|(field, is_given)| *is_given && !verb.fields().contains(field)) {
            return Err(fault(field, &format!("`{verb}` does not use this field; remove it")));
        }
        if !verb.is_lasting() && (spec.rollout.trim().is_empty() || spec.rollout.len() > names::MAX_LABEL) {
            return Err(fault("rollout", "give the ID of the rollout, from the workload's status.rollout.id"));
        }
        Ok(verb)
    }

    fn from_fields(spec: &Spec) -> Result<Self, FieldError> {
        let (pool, revision) = (object_name("pool", &spec.pool)?, object_name("revision", &spec.revision)?);
        let needed = |pool: Option<String>| pool.ok_or_else(|| fault("pool", "name the site's NodePool"));
        let wave = |otherwise: &str| match spec.wave.trim() {
            wave if wave.is_empty() || wave.len() > names::MAX_LABEL => {
                Err(fault("wave", &format!("name the wave, or set spec.{otherwise}")))
            }
            wave => Ok(wave.to_owned()),
        };
        Ok(match spec.action.trim().to_lowercase().as_str() {
            "approve" if spec.removals => Self::ApproveRemovals,
            "approve" => Self::Approve { wave: wave("removals")? },
            "promote" if spec.full => Self::PromoteFull,
            "promote" => Self::Promote { wave: wave("full")? },
            "pause" => Self::Pause,
            "resume" => Self::Resume,
            "abort" => Self::Abort,
            "undo" => Self::Undo { revision },
            "retry" => Self::Retry { pool },
            "pin" => {
                let until = Some(spec.until.trim()).filter(|until| !until.is_empty()).map(str::parse).transpose();
                Self::Pin { pool: needed(pool)?, revision, until: until.map_err(|problem| fault("until", problem))? }
            }
            "unpin" => Self::Unpin { pool: needed(pool)? },
            other => {
                let hint = spelling::suggestion(spelling::nearest(other, ACTIONS));
                return Err(fault("action", &format!("use one of {}{hint}", ACTIONS.join(", "))));
            }
        })
    }

    /// The optional fields of the spec that it reads.
    fn fields(&self) -> &'static [&'static str] {
        match self {
            Self::Approve { .. } | Self::Promote { .. } => &["rollout", "wave"],
            Self::ApproveRemovals => &["rollout", "removals"],
            Self::PromoteFull => &["rollout", "full"],
            Self::Pause => &[],
            Self::Resume | Self::Abort => &["rollout"],
            Self::Undo { .. } => &["rollout", "revision"],
            Self::Retry { .. } | Self::Unpin { .. } => &["rollout", "pool"],
            Self::Pin { .. } => &["pool", "revision", "until"],
        }
    }

    /// It names no rollout, and lasts until it is lifted.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::Pause | Self::Pin { .. })
    }

    /// It ends an action that lasts.
    pub fn lifts(&self) -> bool {
        matches!(self, Self::Resume | Self::Unpin { .. })
    }

    pub fn pinned_pool(&self) -> Option<&str> {
        if let Self::Pin { pool, .. } = self { Some(pool) } else { None }
    }

    pub fn pinned_revision(&self) -> Option<&str> {
        if let Self::Pin { revision, .. } = self { revision.as_deref() } else { None }
    }

    /// The right that its author needs.
    pub fn rbac_verb(&self) -> &'static str {
        match self {
            Self::Approve { .. } => "approve",
            Self::ApproveRemovals => "approve-removals",
            Self::Promote { .. } => "promote",
            Self::PromoteFull => "promote-full",
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::Abort => "abort",
            Self::Undo { .. } => "undo",
            Self::Retry { .. } => "retry",
            Self::Pin { .. } => "pin",
            Self::Unpin { .. } => "unpin",
        }
    }
}

/// As the command spells it.
impl fmt::Display for ActionVerb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = |name: &str, value: Option<&String>| value.map(|it| format!(" --{name} {it}")).unwrap_or_default();
        match self {
            Self::Approve { wave } | Self::Promote { wave } => write!(f, "{} --wave {wave}", self.rbac_verb()),
            Self::ApproveRemovals => f.write_str("approve --removals"),
            Self::PromoteFull => f.write_str("promote --full"),
            Self::Pause | Self::Resume | Self::Abort => f.write_str(self.rbac_verb()),
            Self::Undo { revision } => write!(f, "undo{}", flag("to", revision.as_ref())),
            Self::Retry { pool } => write!(f, "retry{}", flag("pool", pool.as_ref())),
            Self::Pin { pool, revision, until } => {
                let until = until.map(|until| match until {
                    DayOrTime::Day(day) => day.to_string(),
                    DayOrTime::Time(time) => time.to_string(),
                });
                write!(f, "pin --pool {pool}{}{}", flag("to", revision.as_ref()), flag("until", until.as_ref()))
            }
            Self::Unpin { pool } => write!(f, "unpin --pool {pool}"),
        }
    }
}

fn fault(field: &str, problem: &str) -> FieldError {
    FieldError::new(format!("spec.{field}"), problem)
}

/// `None` if it is blank.
fn object_name(field: &str, written: &str) -> Result<Option<String>, FieldError> {
    match written.trim().to_lowercase() {
        name if name.is_empty() => Ok(None),
        name if names::is_dns_subdomain(&name) => Ok(Some(name)),
        _ => Err(fault(field, "this is not the name of an object; use letters, digits, '-' and '.'")),
    }
}
