//! Pauses and pins, which last across revisions until they are lifted. A pinned site is set aside, so that no other step
//! of the decision sees it.

use std::collections::BTreeMap;

use yurt_api::rolloutaction::ActionPhase;

use super::{
    BudgetCheck, RolloutPlanner,
    actions::{ActionResult, MAX_AT_ONCE},
    site::PlannedSite,
};
use crate::{
    MoveDirection, TargetMove, WorkloadLayout,
    action::{ActionRequest, ActionVerb},
    hold::Hold,
    progress::SitePin,
};

impl RolloutPlanner<'_> {
    pub(super) fn apply_lasting_actions(&mut self) {
        // While actions cannot be read, what was stored of them stays in force.
        if let Some(actions) = self.actions {
            self.progress.lifted.retain(|uid, _| actions.iter().any(|action| action.uid == *uid));
            self.answer_ended(actions);
            self.apply_actions(ActionVerb::lifts);
            let mut in_force: Vec<&ActionRequest> = actions.iter().filter(|action| self.is_in_force(action)).collect();
            // The history knows the order of those that were made within one second. What it has dropped is older.
            in_force.sort_by_cached_key(|action| {
                let noted = self.applied_actions().position(|applied| applied.uid == action.uid);
                (!action.is_answered && noted.is_none(), noted)
            });
            let pause = in_force.iter().rfind(|action| action.verb == ActionVerb::Pause);
            self.progress.paused_by = pause.map(|action| action.signature());
            // Of several pins of one pool, the latest counts.
            let pins: BTreeMap<&str, &ActionRequest> =
                in_force.iter().filter_map(|action| Some((action.verb.pinned_pool()?, *action))).collect();
            self.note_pins(&pins);
            self.pins_end = in_force.iter().filter_map(|action| action.ends).min();
            self.answer_in_force(&in_force, &pins);
        }
        self.pinned = self.sites.extract_if(.., |site| site.progress.pin.is_some()).collect();
    }

    fn is_in_force(&self, action: &ActionRequest) -> bool {
        action.verb.is_lasting()
            && !self.progress.lifted.contains_key(&action.uid)
            && action.ends.is_none_or(|end| end > self.now)
    }

    fn answer_ended(&mut self, actions: &[ActionRequest]) {
        for action in actions {
            let lifted = self.progress.lifted.get(&action.uid).map(|by| format!("it was lifted by {by}"));
            let expired = || action.ends.filter(|end| *end <= self.now).map(|end| format!("it ended at {end}"));
            if let Some(message) = lifted.or_else(expired) {
                self.answer(action, ActionPhase::Ended, message);
            }
        }
    }

    fn answer_in_force(&mut self, in_force: &[&ActionRequest], pins: &BTreeMap<&str, &ActionRequest>) {
        let by_pool: BTreeMap<&str, usize> = (self.sites.iter().enumerate())
            .filter_map(|(index, site)| site.progress.pin.as_ref().map(|_| (site.target.pool, index)))
            .collect();
        let mut room = 0..MAX_AT_ONCE;
        for action in in_force {
            if action.is_answered || self.note_of(action).is_some() {
                let message = match action.verb.pinned_pool() {
                    None => "no update, pre-pull, rollback or removal starts until `rollout resume`".into(),
                    Some(pool) if pins[pool].uid != action.uid => {
                        format!("pool {pool} also has the later pin {}, which counts while it lasts", pins[pool].name)
                    }
                    Some(pool) => self.effect_of_pin(action, pool, by_pool.get(pool).map(|index| &self.sites[*index])),
                };
                self.answer(action, ActionPhase::InForce, message);
            } else if room.next().is_some() {
                self.note_action(action, String::new());
            }
        }
    }

    fn effect_of_pin(&self, action: &ActionRequest, pool: &str, site: Option<&PlannedSite<'_>>) -> String {
        let until = action.ends.map_or_else(|| "`rollout unpin`".into(), |end| end.to_string());
        let moves = site.and_then(|site| site.progress.pin.as_ref()).map(|pin| pin.moves);
        match (moves, action.verb.pinned_revision()) {
            (None, _) => format!("pool {pool} is not one of the workload's sites. Nothing there changes until {until}"),
            _ if self.workload.layout == WorkloadLayout::DaemonPods => format!(
                "the pods in pool {pool} are not replaced until {until}. A DaemonSet has one template, so the pool \
                 cannot go to another revision, and Kubernetes makes any pod that is lost from the present template"
            ),
            (Some(true), Some(revision)) => format!("pool {pool} runs revision {revision} until {until}"),
            (_, Some(revision)) => format!(
                "revision {revision} is not known to be good or is no longer stored, so pool {pool} keeps what it has \
                 until {until}"
            ),
            (_, None) => format!("pool {pool} keeps what it has until {until}"),
        }
    }

    fn note_pins(&mut self, pins: &BTreeMap<&str, &ActionRequest>) {
        // A pinned site can still come by a change: through its pin, or because Kubernetes recreates its pod.
        for site in self.sites.iter_mut().filter(|site| site.progress.pin.is_some() && !site.progress.ahead) {
            if site.is_affected() && site.target.has_desired() {
                site.edit().ahead = true;
            }
        }
        for index in 0..self.sites.len() {
            let site = &self.sites[index];
            let action = pins.get(site.target.pool);
            let stored = site.progress.pin.as_ref();
            // A pool that was pinned while it was leaving has no content yet.
            if stored.is_some_and(|pin| pin.content.is_some() && action.is_some_and(|it| it.uid == pin.action)) {
                continue;
            }
            let pin = action.map(|action| Box::new(self.pin_of(site, action)));
            if pin.as_ref() == stored {
                continue;
            }
            if pin.is_none() {
                self.end_urgency_if_complete();
            }
            let progress = self.sites[index].edit();
            // Whatever it was doing says nothing about the change any more.
            (progress.update, progress.tolerated, progress.pull, progress.queued) = (None, None, None, false);
            progress.pin = pin;
        }
        for (pool, progress) in self.workload.leaving.iter().zip(&mut self.leaving) {
            let action = pins.get(pool.name());
            if progress.pin.as_ref().map(|pin| pin.action) != action.map(|action| action.uid) {
                let pin = action.map(|it| SitePin { action: it.uid, summary: summary(it), ..SitePin::default() });
                progress.to_mut().pin = pin.map(Box::new);
            }
        }
    }

    fn pin_of(&self, site: &PlannedSite<'_>, action: &ActionRequest) -> SitePin {
        let named = action.verb.pinned_revision().and_then(|revision| self.good_content(site, revision));
        let earlier = site.progress.pin.as_ref().and_then(|pin| pin.content.as_ref());
        let known = [Some(site.target.desired), site.last_good(), earlier].into_iter().flatten();
        let kept = || known.clone().find(|content| site.target.has(&content.digest)).or(site.last_good()).cloned();
        SitePin { action: action.uid, summary: summary(action), moves: named.is_some(), content: named.or_else(kept) }
    }

    pub(super) fn resume(&mut self, position: usize) -> ActionResult {
        let by_policy = "the policy is paused; set its spec.paused to false";
        match (self.lift(position, |verb| *verb == ActionVerb::Pause), self.policy.paused) {
            (true, false) => Ok("the workload is no longer paused".into()),
            (true, true) => Ok(format!("the workload's own pause is lifted, but {by_policy}")),
            (false, true) => Err(format!("the workload has no pause of its own, but {by_policy}")),
            (false, false) => Err("the workload is not paused".into()),
        }
    }

    pub(super) fn unpin(&mut self, pool: &str, position: usize) -> ActionResult {
        if self.lift(position, |verb| verb.pinned_pool() == Some(pool)) {
            Ok(format!("pool {pool} follows the spec again"))
        } else {
            Err(format!("pool {pool} is not pinned"))
        }
    }

    /// Lifts the chosen actions among those that were made before the one at `position`, and says whether there were any.
    fn lift(&mut self, position: usize, is_chosen: impl Fn(&ActionVerb) -> bool) -> bool {
        let actions = self.actions.unwrap_or_default();
        let chosen = actions[..position].iter().filter(|action| is_chosen(&action.verb) && self.is_in_force(action));
        let lifted: Vec<_> = chosen.map(|action| (action.uid, actions[position].author.clone())).collect();
        let has_any = !lifted.is_empty();
        self.progress.lifted.extend(lifted);
        has_any
    }

    /// Sends a pinned site to the revision that its pin names, at once, and makes its workload again if that is lost.
    pub(super) fn move_pinned(&mut self, admit: &mut BudgetCheck<'_>) {
        for site in &mut self.pinned {
            let Some(pin) = site.progress.pin.as_ref() else { continue };
            let is_due =
                if site.target.applied.is_some() { pin.moves } else { self.workload.layout == WorkloadLayout::Pools };
            let content = pin.content.as_ref().filter(|content| is_due && !site.target.has(&content.digest));
            site.hold = Some(Hold::Pinned(pin.summary.clone()));
            if let Some(content) = content.filter(|_| admit(site.position, MoveDirection::Back)) {
                self.moves.push(TargetMove { target: site.position, content: content.clone() });
                site.moves_now = true;
            }
        }
    }
}

fn summary(pin: &ActionRequest) -> String {
    let revision = pin.verb.pinned_revision().map(|revision| format!(" to revision {revision}")).unwrap_or_default();
    let until = pin.ends.map(|end| format!(" until {end}")).unwrap_or_default();
    format!("{}{revision}{until}", pin.signature())
}
