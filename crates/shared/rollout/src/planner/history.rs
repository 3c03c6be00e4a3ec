//! Keeps the history.

use yurt_api::{Reason, keys::CHANGE_CAUSE, rolloutpolicy::RolloutState};

use super::{RolloutPlanner, actions::MAX_AT_ONCE};
use crate::{HistoryEntry, RolloutOutcome, reasons, user_text::MAX_REASON};

const MAX_ENTRIES: usize = 15;
const MAX_IMAGES: usize = 10;
/// All that one decision can note must fit.
const MAX_ACTIONS: usize = 3 * MAX_AT_ONCE;

impl RolloutPlanner<'_> {
    /// The entry of the present rollout. There is none yet when a workload first names a policy.
    pub(super) fn current_entry(&mut self) -> &mut HistoryEntry {
        if self.progress.history.is_empty() {
            self.progress.history.push(HistoryEntry { started: self.progress.started, ..self.new_entry() });
        }
        let last = self.progress.history.len() - 1;
        &mut self.progress.history[last]
    }

    fn new_entry(&self) -> HistoryEntry {
        let mut images = (self.workload.images)();
        images.truncate(MAX_IMAGES);
        HistoryEntry { revision: self.workload.revision.into(), images, ..HistoryEntry::default() }
    }

    /// A change of the same revision, as when a pool's labels choose other tweaks, continues its entry.
    pub(super) fn begin_entry(&mut self) {
        let entry = HistoryEntry { started: Some(self.now), ..self.new_entry() };
        if let Some(last) = self.progress.history.last_mut() {
            let goes_on = matches!(last.outcome, RolloutOutcome::InProgress | RolloutOutcome::Complete);
            if goes_on && last.revision == entry.revision {
                (last.images, last.outcome, last.ended) = (entry.images, RolloutOutcome::InProgress, None);
                return;
            }
            if last.outcome == RolloutOutcome::InProgress {
                (last.outcome, last.ended) = (RolloutOutcome::Superseded, Some(self.now));
            }
        }
        self.progress.history.push(entry);
    }

    pub(super) fn note_outcome(&mut self, state: RolloutState, reason: Reason) {
        let is_done = !self.sites.iter().any(|site| self.is_concerned(site));
        let outcome = match state {
            _ if reason == reasons::ABORTED => RolloutOutcome::Aborted,
            _ if reason == reasons::UNDONE => RolloutOutcome::Undone,
            RolloutState::RolledBack => RolloutOutcome::RolledBack,
            _ if self.is_halted() => RolloutOutcome::Failed,
            _ if is_done && self.revision_has_passed() => RolloutOutcome::Complete,
            _ => RolloutOutcome::InProgress,
        };
        let (now, revision) = (self.now, self.workload.revision);
        let cause = self.meta.annotations.get(CHANGE_CAUSE).unwrap_or_default().trim();
        let entry = self.current_entry();
        // A change of replicas makes a revision and no rollout. The newest name is the one that stays stored.
        if entry.revision != revision {
            entry.revision = revision.into();
        }
        // People often annotate just after the edit, and sometimes just before the next.
        if entry.outcome == RolloutOutcome::InProgress || entry.change_cause.is_empty() {
            entry.change_cause = without_values(&cause[..cause.floor_char_boundary(MAX_REASON)]);
        }
        if outcome != RolloutOutcome::InProgress && outcome != entry.outcome {
            (entry.outcome, entry.ended) = (outcome, Some(now));
        }

        let history = &mut self.progress.history;
        history.drain(..history.len().saturating_sub(MAX_ENTRIES));
        let mut excess = history.iter().map(|entry| entry.actions.len()).sum::<usize>().saturating_sub(MAX_ACTIONS);
        for entry in history {
            excess -= entry.actions.drain(..excess.min(entry.actions.len())).count();
        }
    }
}

/// `kubectl --record` makes the whole command line the cause, with any variable or patch that it set.
fn without_values(cause: &str) -> String {
    let mut words = cause.split_whitespace().peekable();
    let is_command = words.peek().is_some_and(|first| first.contains("kubectl") || *first == "oc");
    let may_hold_value = |word: &&str| is_command && (word.starts_with('-') || word.contains(['=', '{']));
    words.take_while(|word| !may_hold_value(word)).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::without_values;

    #[test]
    fn a_recorded_command_loses_its_values_and_a_persons_words_do_not() {
        assert_eq!(without_values("kubectl set env ds/web TOKEN=abc --record=true"), "kubectl set env ds/web");
        assert_eq!(without_values("kubectl.exe patch yas web -p data: abc"), "kubectl.exe patch yas web");
        assert_eq!(without_values("tax = 19%\n- ticket 12"), "tax = 19% - ticket 12");
    }
}
