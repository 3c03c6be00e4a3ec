//! What people have asked for and what is in force, by the checker's own account, and whether each answer was right.

use std::collections::BTreeSet;

use serde_json::Value;
use yurt_api::{json::text, rolloutaction};

use super::{RolloutRule, RuleChecker, history::SiteHistory};
use crate::{
    fleet::{ObservedSite, SimulatedFleet, SiteWrite},
    kubernetes::name_of,
    model::{POOLS, WAVES},
};

/// A pause, or a pin. What it does not give is empty.
#[derive(Clone)]
pub(in crate::model) struct LastingAction {
    pub(in crate::model) name: String,
    pool: String,
    pub(super) revision: String,
    until: String,
}

/// What people have allowed one rollout.
#[derive(Default)]
pub(super) struct Consents {
    pub(super) approved: BTreeSet<usize>,
    pub(super) promoted: BTreeSet<usize>,
    pub(super) is_urgent: bool,
}

#[derive(Default)]
pub(in crate::model) struct ActionAccount {
    /// The UIDs of the actions whose answer has been judged.
    judged: BTreeSet<String>,
    /// The one-time actions that took effect, each with its spec.
    pub(in crate::model) applied: Vec<(String, Value)>,
    /// Oldest first.
    pub(in crate::model) in_force: Vec<LastingAction>,
    pub(super) consents: Consents,
    /// The pools that may lose their workload beyond the policy's limit.
    pub(super) approved_removals: BTreeSet<String>,
    /// The IDs of earlier rollouts.
    pub(in crate::model) old_ids: Vec<String>,
    /// For the log.
    pub(in crate::model) last_answer: Option<String>,
}

impl ActionAccount {
    pub(in crate::model) fn is_paused(&self) -> bool {
        self.in_force.iter().any(|action| action.pool.is_empty())
    }

    /// The latest counts.
    pub(in crate::model) fn pin_of(&self, pool: &str) -> Option<&LastingAction> {
        self.in_force.iter().rfind(|action| action.pool == pool)
    }

    pub(in crate::model) fn pinned_pools(&self) -> Vec<&'static str> {
        POOLS.into_iter().filter(|pool| self.pin_of(pool).is_some()).collect()
    }
}

/// As the command spells it, without values.
fn verb_of(spec: &Value) -> String {
    let action = text(&spec["action"]).to_lowercase();
    let flag = match action.as_str() {
        "approve" if spec["removals"] == true => " --removals",
        "promote" if spec["full"] == true => " --full",
        "retry" if spec["pool"].is_string() => " --pool",
        _ => "",
    };
    action + flag
}

impl RuleChecker {
    /// Judges the answer to each new action, and takes in what it allows and forbids.
    pub(super) fn check_actions(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], writes: &[SiteWrite]) {
        let (objects, now) = (fleet.cluster.list(rolloutaction::KIND), fleet.time_in(0));
        let exists = |action: &LastingAction| objects.iter().any(|object| name_of(object) == action.name);
        let has_ended =
            |action: &mut LastingAction| !exists(action) || (!action.until.is_empty() && action.until <= now);
        for ended in self.actions.in_force.extract_if(.., has_ended) {
            self.reached.insert(if exists(&ended) { "an expired pin" } else { "a deleted pause or pin" }.into());
            self.undisturbed = 0;
        }
        for action in &objects {
            if self.actions.judged.insert(text(&action["metadata"]["uid"]).into()) {
                self.check_answer(fleet, sites, action, writes);
            }
        }
        for action in objects {
            let (name, phase) = (name_of(action), text(&action["status"]["phase"]));
            if (phase == "InForce") != self.actions.in_force.iter().any(|it| it.name == name) {
                self.note_violation(RolloutRule::Action, format!("{name} is wrongly {phase:?}: {}", action["spec"]));
            }
        }
        let is_leaving = |pool: &String| sites.iter().any(|site| site.name == *pool && site.desired.is_none());
        self.actions.approved_removals.retain(is_leaving);
    }

    fn check_answer(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], action: &Value, writes: &[SiteWrite]) {
        let (name, spec, phase) = (name_of(action), &action["spec"], text(&action["status"]["phase"]));
        let (verb, answer) = (verb_of(spec), format!("{phase}: {}", text(&action["status"]["message"])));
        self.actions.last_answer = Some(answer.clone());
        if matches!(verb.as_str(), "pause" | "pin") {
            let [pool, revision, until] = ["pool", "revision", "until"].map(|field| text(&spec[field]).to_owned());
            self.actions.in_force.push(LastingAction { name: name.into(), pool, revision, until });
            self.reached.insert(verb);
            return;
        }

        let is_recreated = self.actions.applied.iter().any(|(applied, _)| applied == name);
        let (allowed, case): (&[&str], _) = match () {
            () if is_recreated => (&["Stale"], "a re-created action"),
            () if spec["rollout"] != self.rollout["id"] => (&["Stale"], "a stale action"),
            () if self.must_be_applied(fleet, sites, &verb, spec) => (&["Applied"], verb.as_str()),
            () => (&["Applied", "Refused"], if phase == "Applied" { &verb } else { "a refused action" }),
        };
        self.reached.insert(case.into());
        if !allowed.contains(&phase) {
            self.note_violation(RolloutRule::Action, format!("{case} is not {allowed:?}, but {answer}"));
        } else if phase == "Applied" {
            self.actions.applied.push((name.into(), spec.clone()));
            self.note_effect(fleet, sites, &verb, spec);
        } else if !writes.is_empty() || fleet.rollout() != self.rollout {
            self.note_violation(
                RolloutRule::Action,
                format!("{case} led to {writes:?}, and from {} to {}", self.rollout, fleet.rollout()),
            );
        }
    }

    /// Whether the status told the operator to do just this, or the verb cannot be out of place.
    fn must_be_applied(&self, fleet: &SimulatedFleet, sites: &[ObservedSite], verb: &str, spec: &Value) -> bool {
        let (reason, names_the_wave) = (text(&self.rollout["reason"]), spec["wave"] == self.rollout["wave"]);
        let is_on_trial = |site: &ObservedSite| {
            site.desired.is_some() && self.history.sites.get(&site.name).is_some_and(SiteHistory::is_on_trial)
        };
        match verb {
            "approve" => reason == "AwaitingApproval" && names_the_wave,
            "approve --removals" => reason == "TooManyRemovals",
            "promote" => matches!(reason, "Soaking" | "Checking" | "NoData" | "WaveOffline") && names_the_wave,
            "promote --full" => matches!(reason, "Soaking" | "AwaitingApproval") && !fleet.is_complete(),
            "abort" => sites.iter().any(is_on_trial),
            "retry" => matches!(reason, "Aborted" | "Undone" | "RollingBack"),
            "resume" => self.actions.is_paused(),
            "unpin" => self.actions.pin_of(text(&spec["pool"])).is_some(),
            _ => false,
        }
    }

    fn note_effect(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], verb: &str, spec: &Value) {
        let (wave, pool) = (WAVES.iter().position(|wave| spec["wave"] == *wave), text(&spec["pool"]));
        let consents = &mut self.actions.consents;
        match verb {
            "approve" => consents.approved.extend(wave),
            "promote" => consents.promoted.extend(wave),
            "promote --full" => consents.is_urgent = true,
            "approve --removals" => {
                let leaving = sites.iter().filter(|site| site.desired.is_none());
                self.actions.approved_removals.extend(leaving.map(|site| site.name.clone()));
            }
            // A pause names no pool.
            "resume" | "unpin" => self.actions.in_force.retain(|action| action.pool != pool),
            "abort" => self.note_recall(fleet, sites, false),
            "undo" => self.note_undo(fleet, sites, text(&spec["revision"])),
            _ => self.note_retry(),
        }
    }

    pub(super) fn note_retry(&mut self) {
        let was_held = matches!(text(&self.rollout["reason"]), "Aborted" | "Undone" | "RollingBack");
        if was_held || self.rollout["state"] == "RolledBack" {
            self.actions.consents = Consents::default();
        }
        self.failed.clear();
        self.recalled.clear();
        self.history.forget_trials();
        self.needs_new_id = true;
    }

    /// The ID changes with any site's desired content and with each retry, and never comes back.
    pub(super) fn check_id(&mut self, rollout: &Value) {
        let (before, id) = (text(&self.rollout["id"]), text(&rollout["id"]));
        if std::mem::take(&mut self.needs_new_id) {
            self.actions.old_ids.push(before.into());
        }
        if id.is_empty() || self.actions.old_ids.iter().any(|old| old == id) {
            self.note_violation(RolloutRule::Action, format!("the ID {id:?} does not name this rollout alone"));
        }
    }
}
