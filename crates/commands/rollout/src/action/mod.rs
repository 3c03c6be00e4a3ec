//! The verbs that create a RolloutAction.
//!
//! `mistakes` looks for typos before anything is created. `submit` creates the action and waits for the manager's
//! answer, and `dry_run` asks the same planners in a simulator. Both end in a `report`.

mod dry_run;
pub(crate) mod mistakes;
mod report;
pub(crate) mod submit;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use yurt_api::{
    Owner,
    condition::Readiness,
    field::FieldError,
    keys::CREATED_BY_COMMAND,
    names,
    rolloutaction::{self, Spec, WorkloadReference},
    rolloutpolicy::RolloutState,
};
use yurt_rollout::action::ActionVerb;
use yurt_runtime::client::ApiClient;

pub use self::report::{ActionOutcome, ActionReport};
use crate::{
    Deadline, WorkloadArgument,
    poll::is_passing,
    workload::{Workload, WorkloadSnapshot},
};

/// Stands for an ID or a wave until the cluster has been asked.
const CURRENT: &str = "current";

/// What the user asked for.
pub struct ActionRequest {
    /// Its rollout is empty unless the user named one, and so is the wave of a promotion.
    spec: Spec,
    pub(crate) verb: ActionVerb,
}

/// A request, ready to be created.
struct PreparedAction {
    snapshot: WorkloadSnapshot,
    spec: Spec,
}

impl ActionRequest {
    /// Fails if the flags alone are wrong. `flags` is the spec without its workload.
    pub fn new(workload: &WorkloadArgument, flags: Spec) -> Result<Self> {
        let named = WorkloadReference { kind: workload.kind.name.into(), name: workload.name.clone() };
        let spec = Spec {
            workload: named,
            rollout: flags.rollout.trim().to_lowercase(),
            wave: flags.wave.trim().into(),
            pool: flags.pool.trim().to_lowercase(),
            revision: flags.revision.trim().to_lowercase(),
            until: flags.until.trim().into(),
            ..flags
        };
        let verb = ActionVerb::parse(&completed(&spec, CURRENT, CURRENT)).map_err(|fault| as_flag(&fault))?;
        Ok(Self { spec, verb })
    }

    /// Reads the workload and fills in what the user left out, which is never `stale_id`. The inner error is a refusal.
    async fn prepare(
        &self,
        api: &ApiClient,
        workload: &Workload,
        deadline: Deadline,
        stale_id: Option<&str>,
    ) -> Result<Result<PreparedAction, ActionReport>> {
        let snapshot = self.current_snapshot(api, workload, deadline, stale_id).await?;
        let surroundings = mistakes::Surroundings::read(api, self, &snapshot, deadline).await;
        let refusal = |message: String| ActionReport::new(workload, &self.spec, ActionOutcome::Refused, &message);
        let prepared = match self.spec_for(&snapshot, &surroundings) {
            Ok(spec) => PreparedAction { snapshot, spec },
            Err(message) => return Ok(Err(refusal(message))),
        };
        if self.verb.pinned_pool().is_some() && surroundings.pools.is_none() {
            // A pin of a misspelt pool would be in force, and leave the pool that was meant unprotected.
            let warnings = deadline.limit(api.dry_run_warnings(rolloutaction::KIND, prepared.object())).await;
            if let Some(mistake) = mistakes::of_pin_in(&warnings.unwrap_or_default()) {
                return Ok(Err(refusal(mistake)));
            }
        }
        Ok(Ok(prepared))
    }

    pub(crate) fn spec_for(
        &self,
        snapshot: &WorkloadSnapshot,
        surroundings: &mistakes::Surroundings,
    ) -> Result<Spec, String> {
        mistakes::check(self, snapshot, surroundings)?;
        let wave = snapshot.reading.status.as_ref().map_or("", |status| &status.wave);
        Ok(completed(&self.spec, &snapshot.reading.id, wave))
    }

    pub(crate) fn needs_current_id(&self) -> bool {
        !self.verb.is_lasting() && self.spec.rollout.is_empty()
    }

    pub(crate) fn needs_current_wave(&self) -> bool {
        matches!(self.verb, ActionVerb::Promote { .. }) && self.spec.wave.is_empty()
    }

    /// Just after an edit, or an answer that an action is stale, the status still has the ID of the rollout before it.
    async fn current_snapshot(
        &self,
        api: &ApiClient,
        workload: &Workload,
        deadline: Deadline,
        stale_id: Option<&str>,
    ) -> Result<WorkloadSnapshot> {
        loop {
            let obstacle = match deadline.limit(WorkloadSnapshot::read(api, workload)).await {
                Ok(snapshot) => {
                    let snapshot = snapshot.with_context(|| format!("{workload} has been deleted"))?;
                    let is_present = has_present_id(&snapshot) && stale_id != Some(&snapshot.reading.id);
                    if !(self.needs_current_id() || self.needs_current_wave()) || is_present {
                        return Ok(snapshot);
                    }
                    format!("the manager has not reported on the last edit of {workload}; see `doctor`")
                }
                Err(error) if is_passing(&error) => error.message,
                Err(error) => bail!("nothing was created: cannot read the rollout of {workload}: {error}"),
            };
            if deadline.has_passed() {
                bail!("nothing was created: {obstacle}");
            }
            deadline.pause().await;
        }
    }
}

/// Whether the snapshot has the ID of the present rollout, or shows that there will be none.
fn has_present_id(snapshot: &WorkloadSnapshot) -> bool {
    let reading = &snapshot.reading;
    let is_stuck = matches!(reading.readiness, Some(Readiness::Stalled { .. }))
        || reading.status.as_ref().is_some_and(|status| status.state == RolloutState::Blocked);
    let expects_id = snapshot.policy().is_some() || snapshot.lasting_actions().next().is_some();
    reading.is_current && (!reading.id.is_empty() || !expects_id || is_stuck)
}

impl PreparedAction {
    /// The name is chosen here, so that a request whose answer was lost can be sent again without making a twin.
    fn object(&self) -> Value {
        let WorkloadSnapshot { workload, meta, .. } = &self.snapshot;
        let random: String = std::iter::repeat_with(|| fastrand::digit(36)).take(6).collect();
        let suffix = format!("-{}-{random}", self.spec.action.to_lowercase());
        json!({
            "apiVersion": rolloutaction::KIND.api_version(),
            "kind": rolloutaction::KIND.name,
            "metadata": {
                "name": format!("{}{suffix}", names::shorten(meta.name(), names::MAX_SUBDOMAIN - suffix.len())),
                "namespace": meta.namespace(),
                "labels": {CREATED_BY_COMMAND: "true"},
                "ownerReferences": [Owner::new(workload.kind, meta)],
            },
            "spec": self.spec,
        })
    }
}

/// `spec`, with this ID and wave where it needs them and has none.
fn completed(spec: &Spec, id: &str, wave: &str) -> Spec {
    let mut spec = spec.clone();
    if spec.rollout.is_empty() && !matches!(spec.action.as_str(), "Pause" | "Pin") {
        spec.rollout = id.into();
    }
    if spec.wave.is_empty() && spec.action == "Promote" && !spec.full {
        spec.wave = wave.into();
    }
    spec
}

/// The user typed a flag, and not a field.
fn as_flag(fault: &FieldError) -> anyhow::Error {
    anyhow!(fault.to_string().replacen("spec.revision", "--to", 1).replace("spec.", "--"))
}
