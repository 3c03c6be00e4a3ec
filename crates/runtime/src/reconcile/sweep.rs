//! Runs a reconciler once over everything that it watches, for a command that does a controller's work and ends.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use tokio::time::{Instant, sleep};
use yurt_api::Key;

use super::{Decision, Writer, execute, plan_for, writer::hold};
use crate::{
    ObjectRef, Reconciler,
    cache::{Cache, SyncObstacle},
};

const KEYS_AT_ONCE: usize = 8;
const LONGEST_LISTING: Duration = Duration::from_mins(2);
const POLL: Duration = Duration::from_millis(50);

/// What became of the plans of one sweep.
#[derive(Default)]
pub struct SweepSummary {
    /// One of the objects that needed a write, if any did. Only a sweep without one shows that the work is done.
    pub changed: Option<ObjectRef>,
    /// The plans' warnings, and what they wait for.
    pub remarks: BTreeSet<String>,
}

impl Writer {
    /// `cache` must be following the reconciler's sources. It records no Event. If a write is refused, the other keys
    /// still have their turn.
    pub async fn sweep(&self, reconciler: &Reconciler, cache: &Cache) -> Result<SweepSummary> {
        until_listed(reconciler, cache).await?;
        let mut keys = BTreeSet::<Key>::new();
        keys.extend(reconciler.replay(cache, Timestamp::now()).flatten());
        let work_on = async |key: Key| {
            let Decision { result: mut plan, gap } =
                plan_for(reconciler, &key, cache, self, Timestamp::now(), &[]).await?;
            let report = execute(&mut plan, gap.as_deref(), self).await;
            hold(cache, &report.receipts, Some(reconciler)).await;
            anyhow::Ok((plan, report.failures))
        };
        let mut outcomes = std::pin::pin!(stream::iter(keys).map(work_on).buffer_unordered(KEYS_AT_ONCE));
        let (mut sweep, mut failure) = (SweepSummary::default(), None);
        while let Some((plan, failures)) = outcomes.try_next().await? {
            failure = failure.or(failures.into_iter().next());
            sweep.changed = sweep.changed.or(plan.changes().next().map(|change| change.subject.clone()));
            sweep.remarks.extend(plan.notices.iter().map(|event| format!("{}: {}", event.subject, event.message)));
            sweep.remarks.extend(plan.waits.into_iter().map(|wait| wait.message));
        }
        failure.map_or(Ok(sweep), |failure| Err(failure.into()))
    }
}

async fn until_listed(reconciler: &Reconciler, cache: &Cache) -> Result<()> {
    let deadline = Instant::now() + LONGEST_LISTING;
    loop {
        match reconciler.sources().find_map(|source| Some((source.kind, cache.obstacle_for(source)?))) {
            None => return Ok(()),
            Some((kind, SyncObstacle::Listing)) => {
                ensure!(Instant::now() < deadline, "cannot list {}", kind.resource());
            }
            Some((kind, obstacle)) => bail!(obstacle.explain(kind)),
        }
        sleep(POLL).await;
    }
}
