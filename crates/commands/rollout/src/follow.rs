//! `rollout status`: judges a rollout once, or until it has a result.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{Instant, sleep};
use yurt_runtime::{
    Reconciler,
    client::{ApiClient, ApiError},
};

use crate::{
    Deadline, ProgressOutcome, ProgressReport,
    poll::is_passing,
    workload::{Workload, WorkloadSnapshot, offline_nodes::OfflineNodes},
};

/// A result must stand for this long. An edit of another object, such as the policy, raises no generation, and the
/// objects of one `kubectl apply` arrive one by one.
const CONFIRMATION: Duration = Duration::from_millis(500);
/// An API server that has just started refuses requests until it has loaded its roles and CRDs.
const LONGEST_REFUSAL: Duration = Duration::from_mins(1);

pub enum FollowEvent<'a> {
    /// The first report, or one about another rollout or revision than the last.
    NewRollout(&'a ProgressReport),
    Progress(&'a ProgressReport),
    /// Reading has begun to fail, and is tried again.
    Outage(&'a ApiError),
}

/// Reads where one workload's rollout stands.
pub struct ProgressReader<'a> {
    api: &'a ApiClient,
    workload: &'a Workload,
    offline_nodes: OfflineNodes<'a>,
}

impl<'a> ProgressReader<'a> {
    /// `planner` is the workload's own. It is asked only about a DaemonSet that has no record.
    pub fn new(api: &'a ApiClient, workload: &'a Workload, planner: Option<&'a Reconciler>) -> Self {
        Self { api, workload, offline_nodes: OfflineNodes::new(planner) }
    }

    pub async fn read(&mut self) -> Result<ProgressReport> {
        self.read_within(Deadline::never()).await
    }

    async fn read_within(&mut self, deadline: Deadline) -> Result<ProgressReport> {
        let snapshot = deadline.limit(WorkloadSnapshot::read(self.api, self.workload)).await;
        self.judge(snapshot.with_context(|| format!("cannot read the rollout of {}", self.workload))?).await
    }

    async fn judge(&mut self, snapshot: Option<WorkloadSnapshot>) -> Result<ProgressReport> {
        let mut snapshot = snapshot.with_context(|| format!("{} has been deleted", self.workload))?;
        Box::pin(self.offline_nodes.excuse(self.api, &mut snapshot)).await;
        Ok(ProgressReport::of(&snapshot))
    }

    /// Returns the first result, or at the deadline the last report, which is then in progress.
    pub async fn follow(
        &mut self,
        deadline: Deadline,
        mut tell: impl FnMut(FollowEvent<'_>),
    ) -> Result<ProgressReport> {
        let (api, workload, mut last) = (self.api, self.workload, self.read_within(deadline).await?);
        tell(FollowEvent::NewRollout(&last));
        tell(FollowEvent::Progress(&last));
        let (mut is_failing, mut refused_since) = (false, None);
        loop {
            if last.outcome != ProgressOutcome::InProgress {
                sleep(CONFIRMATION).await;
            } else if deadline.has_passed() {
                return Ok(last);
            } else {
                deadline.pause().await;
            }
            let report = match deadline.limit(WorkloadSnapshot::read(api, workload)).await {
                Ok(snapshot) => self.judge(snapshot).await?,
                Err(error) => {
                    refused_since = (!is_passing(&error)).then(|| refused_since.unwrap_or_else(Instant::now));
                    if deadline.has_passed() || refused_since.is_some_and(|since| since.elapsed() > LONGEST_REFUSAL) {
                        return Err(error).with_context(|| format!("cannot read the rollout of {workload}"));
                    }
                    if !std::mem::replace(&mut is_failing, true) {
                        tell(FollowEvent::Outage(&error));
                    }
                    continue;
                }
            };
            (is_failing, refused_since) = (false, None);
            let is_new = report.title() != last.title();
            // Until the manager has seen an edit, there is no new rollout to name.
            if is_new && report.is_current {
                tell(FollowEvent::NewRollout(&report));
            }
            if is_new || report.line() != last.line() {
                tell(FollowEvent::Progress(&report));
            }
            if report.outcome != ProgressOutcome::InProgress && report.outcome == last.outcome && !is_new {
                return Ok(report);
            }
            last = report;
        }
    }
}
