//! Applies each one-time action exactly once, and only to the rollout that it names.

use yurt_api::{Meta, Uid, names, rolloutaction::ActionPhase};

use super::RolloutPlanner;
use crate::{
    AppliedAction,
    action::{ActionAnswer, ActionRequest, ActionVerb},
    reasons,
};

/// How many actions of each sort one decision notes. The history must keep them until their status has been written.
pub(super) const MAX_AT_ONCE: usize = 20;

/// What an action did, or why it cannot be done and what to do instead.
pub(super) type ActionResult = Result<String, String>;

impl<'a> RolloutPlanner<'a> {
    /// Differs from every earlier ID of this workload. A pool that is to lose its workload counts as a change of
    /// content, so that an approval cannot cover removals that its author never saw.
    pub(super) fn id(&self) -> String {
        let leaving = self.workload.leaving.iter().copied().map(Meta::name).collect();
        rollout_id(self.progress.checkpoint.sequence, self.meta.uid, self.workload.spec_digest, leaving)
    }

    /// Applies the one-time actions that `is_due`.
    pub(super) fn apply_actions(&mut self, is_due: impl Fn(&ActionVerb) -> bool) {
        let mut room = 0..MAX_AT_ONCE;
        let actions = self.actions.unwrap_or_default().iter().enumerate();
        for (position, action) in actions.filter(|(_, action)| !action.verb.is_lasting() && is_due(&action.verb)) {
            if let Some(applied) = self.note_of(action) {
                self.answer(action, ActionPhase::Applied, applied.effect.clone());
            } else if let Some((phase, message)) = self.obstacle(action) {
                self.answer(action, phase, message);
            } else if room.next().is_some() {
                match self.apply(position, action) {
                    Ok(effect) => self.note_action(action, effect),
                    Err(message) => self.answer(action, ActionPhase::Refused, message),
                }
            }
        }
    }

    /// Why an action is not even tried.
    fn obstacle(&self, action: &ActionRequest) -> Option<(ActionPhase, String)> {
        let is_repeat = |applied: &AppliedAction| (&applied.name, &applied.rollout) == (&action.name, &action.rollout);
        let id = self.id();
        if !self.is_governed() && !action.verb.lifts() {
            let message = "the workload names no RolloutPolicy, so every site gets its spec at once; edit the spec";
            Some((ActionPhase::Refused, message.into()))
        } else if action.rollout != id {
            Some((ActionPhase::Stale, format!("it is for rollout {}, and the rollout is now {id}", action.rollout)))
        } else {
            let message = "an action of this name has already been applied to this rollout";
            self.applied_actions().any(is_repeat).then(|| (ActionPhase::Stale, message.into()))
        }
    }

    fn apply(&mut self, position: usize, action: &'a ActionRequest) -> ActionResult {
        match &action.verb {
            ActionVerb::Approve { wave } => self.approve_wave(wave),
            ActionVerb::ApproveRemovals => self.approve_removals(),
            ActionVerb::Promote { wave } => self.promote(wave),
            ActionVerb::PromoteFull => self.promote_fully(),
            ActionVerb::Abort => self.abort(action),
            ActionVerb::Undo { revision } => self.undo(revision.as_deref(), action),
            ActionVerb::Retry { pool } => self.retry(pool.as_deref()),
            ActionVerb::Resume => self.resume(position),
            ActionVerb::Unpin { pool } => self.unpin(pool, position),
            // These take effect by existing; see `lasting`.
            ActionVerb::Pause | ActionVerb::Pin { .. } => Ok(String::new()),
        }
    }

    /// What the history says of the action, if it has taken effect.
    pub(super) fn note_of(&self, action: &ActionRequest) -> Option<&AppliedAction> {
        self.applied_actions().find(|applied| applied.uid == action.uid)
    }

    pub(super) fn applied_actions(&self) -> impl Iterator<Item = &AppliedAction> {
        self.progress.history.iter().flat_map(|entry| &entry.actions)
    }

    /// The action's status follows in a later decision, once this note has been stored.
    pub(super) fn note_action(&mut self, action: &ActionRequest, effect: String) {
        self.news.push((reasons::ACTION_APPLIED, format!("{} by {}", action.verb, action.signature())));
        let applied = AppliedAction {
            name: action.name.clone(),
            uid: action.uid,
            rollout: action.rollout.clone(),
            action: action.verb.to_string(),
            author: action.author.clone(),
            reason: action.reason.clone(),
            at: self.now,
            effect,
        };
        self.current_entry().actions.push(applied);
    }

    pub(super) fn answer(&mut self, action: &ActionRequest, phase: ActionPhase, message: String) {
        self.answers.push(ActionAnswer { uid: action.uid, phase, message });
    }

    /// Some action has taken effect, and its status is not final.
    pub(super) fn has_actions_in_effect(&self) -> bool {
        self.actions.unwrap_or_default().iter().any(|action| action.verb.is_lasting() || self.note_of(action).is_some())
    }
}

pub(crate) fn rollout_id(sequence: u64, workload: Uid, spec_digest: &str, mut leaving: Vec<&str>) -> String {
    leaving.sort_unstable();
    format!("r{sequence}-{}", names::digest(format!("{workload} {spec_digest} {}", leaving.join(" ")), 6))
}

/// Such as `1 pool` or `3 pools`.
pub(super) fn count_of_pools(count: usize) -> String {
    format!("{count} pool{}", if count == 1 { "" } else { "s" })
}
