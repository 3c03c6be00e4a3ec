//! Creates an action, waits for the manager's answer, and decides what is left behind if none comes.

use std::{num::NonZeroU32, pin::pin, time::Duration};

use anyhow::{Result, bail};
use serde_json::Value;
use tokio::time::{sleep, timeout};
use yurt_api::{
    Key, Meta, Object,
    rolloutaction::{KIND, RolloutAction},
};
use yurt_rollout::action::ActionVerb;
use yurt_runtime::{
    Change, ObjectRef, RateLimit, Writer,
    client::{ApiClient, ApiError},
    leader::Leadership,
    simulation::ChangeSink,
};

use super::{ActionOutcome, ActionReport, ActionRequest, PreparedAction};
use crate::{
    Deadline, ProgressReader,
    poll::is_passing,
    workload::{Workload, WorkloadSnapshot, read_record},
};

const REQUESTS: NonZeroU32 = NonZeroU32::MIN.saturating_add(19);
/// How often an abort is made in all, while the rollout's ID keeps moving.
const MAX_ABORTS: usize = 5;
/// For the requests that follow the answer, or the user's own deadline.
const GRACE_PERIOD: Duration = Duration::from_secs(5);
const CLOCK_TICK: Duration = Duration::from_millis(250);

impl ActionRequest {
    /// `interrupted` resolves when the user gives up, which counts as the deadline.
    pub async fn submit(
        &self,
        api: &ApiClient,
        workload: &Workload,
        deadline: Deadline,
        interrupted: impl Future<Output = ()>,
    ) -> Result<ActionReport> {
        let (mut interrupted, mut revision) = (pin!(interrupted), None);
        let (mut stale, mut attempts) = (None::<ActionReport>, 1..MAX_ABORTS);
        loop {
            let stale_id = stale.as_ref().map(|report| report.spec.rollout.as_str());
            let prepared = tokio::select! {
                prepared = self.prepare(api, workload, deadline, stale_id) => prepared?,
                () = &mut interrupted => bail!("interrupted; nothing is left to take effect"),
            };
            let prepared = match prepared {
                Ok(prepared) => prepared,
                Err(refusal) => return Ok(refusal),
            };
            // A pool that is relabelled or dropped can move the ID, and the operator still means the same release.
            let present = prepared.snapshot.reading.status.as_ref().map(|status| status.revision.clone());
            if let Some(stale) = stale.filter(|_| present != revision) {
                return Ok(stale);
            }
            revision = present;

            let submission = Submission::new(api, &prepared, &self.verb, deadline);
            let answer = tokio::select! {
                answer = submission.create_and_wait() => answer?,
                () = &mut interrupted => None,
            };
            let may_repeat = answer.is_some() && self.verb == ActionVerb::Abort && self.needs_current_id();
            let mut report = match answer {
                Some(report) => report,
                None => submission.give_up().await,
            };
            if report.outcome == ActionOutcome::Stale && may_repeat && attempts.next().is_some() {
                stale = Some(report);
                continue;
            }
            if report.outcome.exit_code() == 0 {
                let mut reader = ProgressReader::new(api, workload, None);
                report.progress = timeout(GRACE_PERIOD, Box::pin(reader.read())).await.ok().and_then(Result::ok);
            }
            return Ok(report);
        }
    }
}

/// Whether an action that got no answer is left for the manager. These only stop a release, so late is better than
/// never. Any other would move sites at a moment that nobody chose.
pub(crate) fn outlasts_timeout(verb: &ActionVerb) -> bool {
    matches!(verb, ActionVerb::Abort | ActionVerb::Pause | ActionVerb::Pin { revision: None, .. })
}

/// One RolloutAction on its way.
struct Submission<'a> {
    api: &'a ApiClient,
    writer: Writer,
    prepared: &'a PreparedAction,
    verb: &'a ActionVerb,
    deadline: Deadline,
    object: Value,
    key: Key,
}

impl<'a> Submission<'a> {
    fn new(api: &'a ApiClient, prepared: &'a PreparedAction, verb: &'a ActionVerb, deadline: Deadline) -> Self {
        let limit = RateLimit { per_second: REQUESTS, burst: REQUESTS };
        let (writer, object) = (Writer::new("rollout", api.clone(), Leadership::unlimited(), limit), prepared.object());
        Self { api, writer, prepared, verb, deadline, key: ObjectRef::of_json(KIND, &object).key, object }
    }

    /// `None` at the deadline.
    async fn create_and_wait(&self) -> Result<Option<ActionReport>> {
        let PreparedAction { snapshot, spec } = self.prepared;
        self.outwait_lasting_actions().await;
        match self.create().await {
            Ok(()) => {}
            // The request may have arrived although its answer did not.
            Err(error) if is_passing(&error) && !matches!(self.deadline.limit(self.read()).await, Ok(None)) => {
                return Ok(None);
            }
            Err(error) if error.code == 404 => {
                bail!("the cluster does not serve {}; upgrade the manager and its CRDs", KIND.resource())
            }
            Err(error) => match ActionReport::denied(&snapshot.workload, spec, &error) {
                None => bail!("nothing was created: {error}"),
                denial => return Ok(denial),
            },
        }
        loop {
            match self.deadline.limit(self.read()).await {
                Ok(None) => bail!("the RolloutAction {} was deleted before the manager answered", self.key),
                Ok(Some(action)) if action.status.phase.is_some() => return Ok(self.answer(&action)),
                _ if self.deadline.has_passed() => return Ok(None),
                _ => self.deadline.pause().await,
            }
        }
    }

    /// Actions are ordered by their creation time, which is in whole seconds. One that is to lift or replace another must
    /// be created in a later second, and a dry run tells what the server's clock says.
    async fn outwait_lasting_actions(&self) {
        let overrides = self.verb.lifts() || self.verb.pinned_pool().is_some();
        let earlier = self.prepared.snapshot.lasting_actions();
        let earlier = earlier.filter(|(action, _)| overrides && action.spec.pool == self.prepared.spec.pool);
        let Some(latest) = earlier.map(|(action, _)| action.meta.created).max() else { return };
        for _ in 0..=Duration::from_secs(1).as_millis() / CLOCK_TICK.as_millis() {
            let trial = self.deadline.limit(self.api.dry_run(KIND, self.object.clone())).await.ok();
            let trial = trial.and_then(|trial| Object::<RolloutAction>::from_value(&trial).ok());
            if trial.is_none_or(|trial| trial.meta.created > latest) {
                return;
            }
            sleep(CLOCK_TICK).await;
        }
    }

    /// Keeps trying while the API server or the manager's webhook is away.
    async fn create(&self) -> Result<(), ApiError> {
        let change = Change::create(KIND, self.object.clone(), "the user asked for it");
        loop {
            match self.deadline.limit(self.writer.write(&change)).await {
                Err(error) if is_passing(&error) && !self.deadline.has_passed() => self.deadline.pause().await,
                // An earlier try has arrived.
                Err(error) if error.code == 409 => return Ok(()),
                answer => return answer.map(drop),
            }
        }
    }

    async fn read(&self) -> Result<Option<Object<RolloutAction>>, ApiError> {
        let stored = self.api.get(KIND, &self.key).await?;
        stored.as_ref().map(Object::from_value).transpose().map_err(ApiError::garbled)
    }

    fn answer(&self, action: &Object<RolloutAction>) -> Option<ActionReport> {
        let report = ActionReport::answered(&self.prepared.snapshot.workload, &action.spec, &action.status)?;
        Some(self.named(report))
    }

    fn named(&self, mut report: ActionReport) -> ActionReport {
        report.name = Some(self.key.name().into());
        report
    }

    fn report(&self, outcome: ActionOutcome, message: &str) -> ActionReport {
        self.named(ActionReport::new(&self.prepared.snapshot.workload, &self.prepared.spec, outcome, message))
    }

    /// The manager notes an action in its record first, and answers only once it has written to every site that the
    /// action moves. In a large fleet that takes minutes. `Ok(None)` if there is no such note.
    async fn noted_effect(&self, action: &Meta) -> Result<Option<ActionReport>, ApiError> {
        let WorkloadSnapshot { workload, meta, .. } = &self.prepared.snapshot;
        let record = Deadline::after(GRACE_PERIOD).limit(read_record(self.api, workload, meta)).await?;
        let mut noted = record.iter().flat_map(|record| record.history()).flat_map(|entry| &entry.actions);
        Ok(noted.find(|noted| noted.uid == action.uid).map(|noted| {
            let outcome = if self.verb.is_lasting() { ActionOutcome::InForce } else { ActionOutcome::Applied };
            let effect = if noted.effect.is_empty() { "it has been recorded" } else { &noted.effect };
            self.report(outcome, &format!("{effect}. The manager is still writing to the sites"))
        }))
    }

    /// Withdraws the action, unless it has taken effect after all or is to stay.
    async fn give_up(&self) -> ActionReport {
        let deadline = Deadline::after(GRACE_PERIOD);
        let failure = loop {
            let action = match deadline.limit(self.read()).await {
                Ok(Some(action)) => action,
                Ok(None) => return self.report(ActionOutcome::Withdrawn, "the action was not created, or is gone"),
                Err(error) => break format!("It could not be read: {error}"),
            };
            if let Some(answer) = self.answer(&action) {
                return answer;
            } else if let Ok(Some(effect)) = self.noted_effect(&action.meta).await {
                return effect;
            } else if outlasts_timeout(self.verb) {
                return self.pending("The action stays, and takes effect when the manager gets to it");
            }
            match deadline.limit(self.writer.write(&Change::delete_if_unchanged(&action, "it got no answer"))).await {
                Ok(_) => return self.withdrawn(&action.meta).await,
                Err(error) if matches!(error.code, 404 | 409) && !deadline.has_passed() => {}
                Err(error) if error.code == 403 => break "You may not delete it".into(),
                Err(error) => break format!("It could not be deleted: {error}"),
            }
        };
        self.pending(&format!("The action may take effect at any later time. {failure}"))
    }

    fn pending(&self, prospect: &str) -> ActionReport {
        let (name, namespace) = (self.key.name(), self.key.namespace());
        let cancel = format!("`kubectl delete rolloutaction {name} -n {namespace}` cancels it");
        self.report(ActionOutcome::Pending, &format!("the manager has not answered. {prospect}. {cancel}"))
    }

    async fn withdrawn(&self, action: &Meta) -> ActionReport {
        let doubt = match self.noted_effect(action).await {
            // Deleting a pin lifts it, whatever had been noted.
            Ok(Some(effect)) if !self.verb.is_lasting() => return effect,
            Ok(None) => String::new(),
            _ => format!(
                ". The manager may have begun it already, so look at `rollout status {}`",
                self.prepared.snapshot.workload.arguments()
            ),
        };
        let message =
            format!("the manager has not answered, so the action was deleted and cannot take effect later{doubt}");
        self.report(ActionOutcome::Withdrawn, &message)
    }
}
