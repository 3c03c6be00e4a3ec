//! Reads the actions that a workload has yet to finish with, and writes the planner's answers to them.

use std::sync::Arc;

use jiff::Timestamp;
use yurt_api::{
    Kind, Meta, Object, Uid,
    nodepool::NodePool,
    rolloutaction::{ActionPhase, RolloutAction, Status},
};
use yurt_runtime::{Plan, View};

use super::{ActionVerb, BY_WORKLOAD, index_value};
use crate::user_text::short_line;

/// An action, as the planner sees it.
#[derive(Clone, Debug)]
pub(crate) struct ActionRequest {
    pub(crate) name: String,
    pub(crate) uid: Uid,
    pub(crate) verb: ActionVerb,
    pub(crate) rollout: String,
    pub(crate) author: String,
    pub(crate) reason: String,
    /// When a pin ends.
    pub(crate) ends: Option<Timestamp>,
    /// Its status already says that it is in force.
    pub(crate) is_answered: bool,
}

impl ActionRequest {
    /// Who asked, and why.
    pub(crate) fn signature(&self) -> String {
        if self.reason.is_empty() { self.author.clone() } else { format!("{} ({})", self.author, self.reason) }
    }
}

/// What an action's status is to say.
#[derive(Clone, Debug)]
pub(crate) struct ActionAnswer {
    pub(crate) uid: Uid,
    pub(crate) phase: ActionPhase,
    pub(crate) message: String,
}

/// One workload's actions whose status is not final.
pub(crate) struct OpenActions {
    objects: Vec<Arc<Object<RolloutAction>>>,
    /// In the order in which they were made. `None` if actions cannot be read.
    pub(crate) requests: Option<Vec<ActionRequest>>,
    /// For those that are not valid.
    refusals: Vec<ActionAnswer>,
}

impl OpenActions {
    pub(crate) fn read(view: &View<'_>, kind: &Kind, workload: &Meta) -> Self {
        if !view.is_synced::<RolloutAction>() {
            return Self { objects: Vec::new(), requests: None, refusals: Vec::new() };
        }
        let mut objects = view.find_in(workload.namespace(), &BY_WORKLOAD, index_value(kind, &workload.key));
        objects.retain(|action| !action.status.is_final() && !action.meta.terminating);
        // Times are in whole seconds. Within one, a pause or pin that has no answer yet counts as the latest, so that it
        // is not lifted unseen. Of two that have one, the pin that moves nothing does, unless the history knows better.
        objects.sort_by_cached_key(|action| {
            let is_new = action.status.phase.is_none();
            let names = if is_new { &action.spec.rollout } else { &action.spec.revision };
            (action.meta.created, is_new, names.trim().is_empty())
        });
        let (mut requests, mut refusals) = (Vec::new(), Vec::new());
        for action in &objects {
            match request(action, view) {
                Ok(request) => requests.push(request),
                Err(message) => {
                    refusals.push(ActionAnswer { uid: action.meta.uid, phase: ActionPhase::Refused, message });
                }
            }
        }
        Self { objects, requests: Some(requests), refusals }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub(crate) fn answer(&self, answers: &[ActionAnswer], plan: &mut Plan) {
        let by_uid: foldhash::HashMap<Uid, &ActionAnswer> =
            answers.iter().chain(&self.refusals).map(|answer| (answer.uid, answer)).collect();
        for (action, answer) in self.objects.iter().filter_map(|action| Some((action, by_uid.get(&action.meta.uid)?))) {
            let status = Status { phase: Some(answer.phase), message: answer.message.clone() };
            if matches!(answer.phase, ActionPhase::Applied | ActionPhase::InForce) {
                plan.confirm(action, &action.status, &status);
            } else {
                plan.set_status(action, &action.status, &status);
            }
        }
    }

    /// For a workload whose pods we do not replace. A pause or pin that is in force stays so, in case we do again.
    pub(crate) fn refuse(&self, message: &str, plan: &mut Plan) {
        let new = self.objects.iter().filter(|action| action.status.phase.is_none());
        let refusal = |uid: Uid| ActionAnswer { uid, phase: ActionPhase::Refused, message: message.into() };
        self.answer(&new.map(|action| refusal(action.meta.uid)).collect::<Vec<_>>(), plan);
    }
}

fn request(action: &Object<RolloutAction>, view: &View<'_>) -> Result<ActionRequest, String> {
    let verb = ActionVerb::parse(&action.spec).map_err(|fault| fault.to_string())?;
    if action.spec.author.is_empty() {
        return Err("it has no author, so admission has not checked it; create it again while the webhooks work".into());
    }
    let ends = if let ActionVerb::Pin { pool, until: Some(until), .. } = &verb {
        Some(until.end_in(view.get::<NodePool>(pool).as_ref().map(|pool| &pool.meta)))
    } else {
        None
    };
    Ok(ActionRequest {
        name: action.meta.name().into(),
        uid: action.meta.uid,
        rollout: action.spec.rollout.trim().to_lowercase(),
        author: short_line(&action.spec.author).unwrap_or_else(|_| "a user with a very long name".into()),
        reason: short_line(&action.spec.reason)?,
        is_answered: action.status.phase.is_some(),
        verb,
        ends,
    })
}
