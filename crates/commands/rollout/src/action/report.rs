//! What came of an action.

use serde::Serialize;
use yurt_api::{
    rolloutaction::{ActionPhase, Spec, Status},
    text::one_line,
};
use yurt_plan::TouchedSite;
use yurt_rollout::action::ActionVerb;
use yurt_runtime::client::ApiError;

use crate::{ProgressReport, table::aligned, workload::Workload};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ActionOutcome {
    Applied,
    InForce,
    /// A pause or pin was over before it was seen to be in force.
    Ended,
    Stale,
    Refused,
    /// The API server did not take the action.
    Denied,
    /// The manager did not answer in time, and the action was deleted.
    Withdrawn,
    /// The manager did not answer in time, and the action may still take effect.
    Pending,
}

impl ActionOutcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Applied | Self::InForce => 0,
            Self::Ended | Self::Stale | Self::Refused | Self::Denied => 1,
            Self::Withdrawn | Self::Pending => 2,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::InForce => "in force",
            Self::Ended => "over already",
            Self::Stale => "stale",
            Self::Refused => "refused",
            Self::Denied => "denied",
            Self::Withdrawn => "withdrawn",
            Self::Pending => "pending",
        }
    }
}

impl From<ActionPhase> for ActionOutcome {
    fn from(phase: ActionPhase) -> Self {
        match phase {
            ActionPhase::Applied => Self::Applied,
            ActionPhase::InForce => Self::InForce,
            ActionPhase::Ended => Self::Ended,
            ActionPhase::Stale => Self::Stale,
            ActionPhase::Refused => Self::Refused,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ActionReport {
    workload: Workload,
    /// The RolloutAction. `None` if none was created.
    pub(super) name: Option<String>,
    pub(super) spec: Spec,
    pub outcome: ActionOutcome,
    message: String,
    pub(super) dry_run: bool,
    /// What a dry run would touch.
    pub(super) sites: Option<Vec<TouchedSite>>,
    /// Where the rollout stands after the action has taken effect.
    pub(super) progress: Option<ProgressReport>,
}

impl ActionReport {
    pub(super) fn new(workload: &Workload, spec: &Spec, outcome: ActionOutcome, message: &str) -> Self {
        let (workload, spec, message) = (workload.clone(), spec.clone(), message.into());
        Self { workload, name: None, spec, outcome, message, dry_run: false, sites: None, progress: None }
    }

    /// `None` until the manager has answered.
    pub(super) fn answered(workload: &Workload, spec: &Spec, status: &Status) -> Option<Self> {
        Some(Self::new(workload, spec, status.phase?.into(), &status.message))
    }

    /// `None` if the error is no verdict on the action.
    pub(super) fn denied(workload: &Workload, spec: &Spec, error: &ApiError) -> Option<Self> {
        matches!(error.code, 400 | 403 | 422).then(|| Self::new(workload, spec, ActionOutcome::Denied, &error.message))
    }

    pub fn to_text(&self) -> String {
        let verb = ActionVerb::parse(&self.spec).map_or_else(|_| self.spec.action.to_lowercase(), |it| it.to_string());
        let (tense, outcome) = (if self.dry_run { "would be" } else { "is" }, self.outcome.words());
        let mut lines = vec![one_line(&format!("{}: `{verb}` {tense} {outcome}: {}", self.workload, self.message))];
        match &self.sites {
            Some(sites) if sites.is_empty() => lines.push("No site or pod would be touched now.".into()),
            Some(sites) => lines.extend(site_lines(sites)),
            None => {}
        }
        lines.extend(self.progress.as_ref().map(ProgressReport::line));
        lines.extend(self.dry_run.then(|| "This was a dry run, and nothing was created.".into()));
        lines.join("\n") + "\n"
    }
}

fn site_lines(sites: &[TouchedSite]) -> Vec<String> {
    let rows = sites.iter().map(|site| {
        let pool = site.pool.clone().unwrap_or_else(|| "(no pool)".into());
        [pool, site.restarted.to_string(), site.evicted.to_string(), site.changes.join("; ")]
    });
    let header = ["POOL", "PODS RESTARTED", "PODS REMOVED", "CHANGES"].map(String::from);
    aligned(&[header].into_iter().chain(rows).collect::<Vec<_>>())
}
