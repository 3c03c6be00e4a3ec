//! Where a rollout stands, reduced to what a person or a script should do next.

use serde::Serialize;
use yurt_api::{
    Reason,
    condition::Readiness,
    names,
    rolloutaction::ActionPhase,
    rolloutpolicy::{RolloutState, WorkloadStatus},
    text::one_line,
};
use yurt_rollout::{action::ActionVerb, reasons};
use yurt_runtime::status_rows::cells::{count, progress_bar};

use crate::workload::{RolloutReading, Workload, WorkloadSnapshot};

/// The waits that do not end by themselves. A window opens, a site returns and a check's source recovers, so theirs do.
const ENDED_BY_A_PERSON: [Reason; 3] = [reasons::AWAITING_APPROVAL, reasons::PAUSED, reasons::NO_EVIDENCE];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ProgressOutcome {
    Complete,
    /// It failed, or was aborted or undone.
    Failed,
    InProgress,
    NeedsPerson,
}

impl ProgressOutcome {
    /// A rollout that is in progress has no result, as after a timeout, so no script can take it for a success.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Complete => 0,
            Self::Failed => 1,
            Self::InProgress => 2,
            Self::NeedsPerson => 3,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ProgressReport {
    pub(crate) workload: Workload,
    policy: Option<String>,
    /// `None` without a policy, pause or pin, and while the manager has not seen the last edit.
    id: Option<String>,
    pub outcome: ProgressOutcome,
    /// Empty while the manager has yet to report.
    pub(crate) reason: String,
    pub(crate) message: String,
    /// `None` while it would describe an earlier spec.
    rollout: Option<WorkloadStatus>,
    #[serde(skip)]
    pub(crate) is_current: bool,
}

/// An outcome, its reason, and a message.
type Judgement = (ProgressOutcome, String, String);

impl ProgressReport {
    pub(crate) fn of(snapshot: &WorkloadSnapshot) -> Self {
        let reading = &snapshot.reading;
        let (outcome, reason, message) = unreported(snapshot)
            .or_else(|| reading.status.as_ref().and_then(by_state))
            .or_else(|| unrecorded_pause(snapshot))
            .unwrap_or_else(|| by_readiness(reading));
        let shown = |status: &WorkloadStatus| WorkloadStatus {
            message: yurt_redact::message(&status.message),
            ..status.clone()
        };
        Self {
            workload: snapshot.workload.clone(),
            policy: snapshot.policy().map(Into::into),
            id: Some(reading.id.clone()).filter(|id| reading.is_current && !id.is_empty()),
            outcome,
            reason,
            message: yurt_redact::message(&message),
            rollout: reading.status.as_ref().filter(|_| reading.is_current).map(shown),
            is_current: reading.is_current,
        }
    }

    /// Names the workload and its rollout.
    pub fn title(&self) -> String {
        let revision = self.rollout.as_ref().map(|status| &status.revision).filter(|revision| !revision.is_empty());
        let parts = [
            self.id.as_ref().map(|id| format!("rollout {id}")),
            revision.map(|revision| format!("revision {revision}")),
            Some(self.policy.as_ref().map_or("no policy".into(), |policy| format!("policy {policy}"))),
            self.rollout.as_ref().filter(|status| status.paused).map(|_| "paused".into()),
        ];
        one_line(&format!("{}: {}", self.workload, parts.into_iter().flatten().collect::<Vec<_>>().join(", ")))
    }

    /// One line, such as `█████░░░░░ 1/2  Waiting at eu (AwaitingApproval): wave eu needs approval`.
    pub fn line(&self) -> String {
        let state = match (self.outcome, self.rollout.as_ref().map(|status| status.state)) {
            (ProgressOutcome::Complete, _) => "Complete",
            (_, Some(state)) if state != RolloutState::Complete && !self.reason.is_empty() => state.as_str(),
            (ProgressOutcome::Failed, _) => "Stalled",
            (ProgressOutcome::InProgress, _) => "Progressing",
            (ProgressOutcome::NeedsPerson, _) => "Waiting",
        };
        let wave = self.rollout.as_ref().filter(|it| !it.wave.is_empty()).map(|it| format!(" at {}", it.wave));
        let reason = (!self.reason.is_empty() && self.reason != state).then(|| format!(" ({})", self.reason));
        let [counts, wave, reason] =
            [self.rollout.as_ref().and_then(counts), wave, reason].map(Option::unwrap_or_default);
        one_line(&format!("{counts}{state}{wave}{reason}: {}", self.message))
    }
}

/// A bar of the pools that are updated, and the counts that the bar does not show.
fn counts(status: &WorkloadStatus) -> Option<String> {
    let others = [
        (status.failed, "failed"),
        (status.drifted, "drifted"),
        (status.offline, "offline"),
        (status.pinned, "pinned"),
    ];
    let [updated, updating, waiting] = [status.updated, status.updating, status.waiting].map(|it| count(Some(it)));
    let total = updated + updating + waiting + others.iter().map(|(number, _)| count(Some(*number))).sum::<usize>();
    let others = others.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!(", {number} {word}"));
    let others = others.collect::<Vec<_>>().concat();
    (total > 0).then(|| format!("{} pools{others}  ", progress_bar(updated, updating, total)))
}

/// The manager has yet to see an edit or an action, so whatever it reports is about the time before.
fn unreported(snapshot: &WorkloadSnapshot) -> Option<Judgement> {
    let unanswered = names::some_of(snapshot.actions_in(None).map(|action| action.meta.name()), 3);
    // A workload that cannot be planned gets no answers either, and its own trouble says more.
    let is_stalled = matches!(snapshot.reading.readiness, Some(Readiness::Stalled { .. }));
    let is_unplanned = match &snapshot.reading.status {
        Some(status) => status.reason == reasons::RECORD_REFUSED.name,
        None => is_stalled,
    };
    let message = if !snapshot.reading.is_current {
        "the manager has not seen the last edit yet".into()
    } else if unanswered.is_empty() || is_unplanned {
        return None;
    } else {
        format!("the manager has not answered the RolloutAction {unanswered} yet")
    };
    Some((ProgressOutcome::InProgress, String::new(), message))
}

/// `None` if the rollout itself goes well, so that the conditions decide.
fn by_state(status: &WorkloadStatus) -> Option<Judgement> {
    let outcome = match status.state {
        RolloutState::Halted | RolloutState::RolledBack => ProgressOutcome::Failed,
        RolloutState::Blocked => ProgressOutcome::NeedsPerson,
        RolloutState::Waiting if ENDED_BY_A_PERSON.iter().any(|reason| reason.name == status.reason) => {
            ProgressOutcome::NeedsPerson
        }
        RolloutState::Waiting | RolloutState::Progressing | RolloutState::Complete => return None,
    };
    Some((outcome, status.reason.clone(), status.message.clone()))
}

/// For a DaemonSet whose record the user may not read.
fn unrecorded_pause(snapshot: &WorkloadSnapshot) -> Option<Judgement> {
    let RolloutReading { status: None, readiness: Some(Readiness::Reconciling { .. }), .. } = snapshot.reading else {
        return None;
    };
    let mut in_force = snapshot.lasting_actions().filter(|(it, _)| it.status.phase == Some(ActionPhase::InForce));
    let (pause, _) = in_force.find(|(_, verb)| *verb == ActionVerb::Pause)?;
    Some((ProgressOutcome::NeedsPerson, reasons::PAUSED.to_string(), pause.status.message.clone()))
}

fn by_readiness(reading: &RolloutReading) -> Judgement {
    let own = |outcome, status: &WorkloadStatus| (outcome, status.reason.clone(), status.message.clone());
    match (&reading.readiness, &reading.status) {
        (Some(Readiness::Stalled { reason, message }), _) => (ProgressOutcome::Failed, reason.clone(), message.clone()),
        (_, Some(status)) if status.state != RolloutState::Complete => own(ProgressOutcome::InProgress, status),
        (Some(Readiness::Reconciling { reason, message }), status) => {
            // Unless an offline site may yet give evidence, only a person can.
            let is_idle = reason == reasons::NO_EVIDENCE.name && status.as_ref().is_none_or(|it| it.offline == 0);
            let outcome = if is_idle { ProgressOutcome::NeedsPerson } else { ProgressOutcome::InProgress };
            (outcome, reason.clone(), message.clone())
        }
        (_, Some(status)) => own(ProgressOutcome::Complete, status),
        (Some(Readiness::Ready), None) => {
            let offline = (reading.offline_nodes > 0).then(|| format!("; offline: {}", reading.offline_nodes));
            let message = format!("every node that is online runs the present template{}", offline.unwrap_or_default());
            (ProgressOutcome::Complete, reasons::COMPLETE.to_string(), message)
        }
        (None, None) => {
            (ProgressOutcome::InProgress, String::new(), "the manager has not reported on this workload yet".into())
        }
    }
}
