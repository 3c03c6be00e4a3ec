//! `--dry-run`: the API server judges the action without storing it, and the real planners apply it in a simulator.

use anyhow::{Context, Result, bail};
use yurt_api::{
    Object,
    rolloutaction::{KIND, RolloutAction},
};
use yurt_runtime::{ObjectRef, client::ApiClient};
use yurt_simulator::{GapCause, Simulator};

use super::{ActionReport, ActionRequest, PreparedAction};
use crate::{Deadline, workload::Workload};

impl ActionRequest {
    /// `load` gives a simulator of the cluster with the workload's controller.
    pub async fn dry_run(
        &self,
        api: &ApiClient,
        workload: &Workload,
        deadline: Deadline,
        load: impl Future<Output = Result<Simulator>>,
    ) -> Result<ActionReport> {
        let mut report = match self.prepare(api, workload, deadline, None).await? {
            Ok(prepared) => foresee(api, &prepared, load).await?,
            Err(refusal) => refusal,
        };
        report.dry_run = true;
        Ok(report)
    }
}

async fn foresee(
    api: &ApiClient,
    prepared: &PreparedAction,
    load: impl Future<Output = Result<Simulator>>,
) -> Result<ActionReport> {
    let workload = &prepared.snapshot.workload;
    let admitted = match api.dry_run(KIND, prepared.object()).await {
        Ok(admitted) => admitted,
        Err(error) => return ActionReport::denied(workload, &prepared.spec, &error).ok_or_else(|| error.into()),
    };
    let (key, mut simulator) = (ObjectRef::of_json(KIND, &admitted).key, load.await?);
    let sites = yurt_plan::sites_touched_by(&mut simulator, admitted, (workload.kind, &workload.key)).await;

    let is_blind = |cause| matches!(cause, GapCause::Forbidden | GapCause::Unanswered | GapCause::Skipped);
    if let Some(gap) = simulator.gaps().into_iter().find(|gap| is_blind(gap.cause)) {
        bail!("a dry run reads all that `plan` does, in every namespace: {}", gap.message);
    }
    let action = simulator.get(KIND, key.as_str()).map(Object::<RolloutAction>::from_value).transpose()?;
    let report = action.and_then(|action| ActionReport::answered(workload, &action.spec, &action.status));
    let mut report = report.with_context(|| {
        format!("the manager would not answer this action now; `status {}` says why", workload.arguments())
    })?;
    report.sites = (report.outcome.exit_code() == 0).then_some(sites);
    Ok(report)
}
