//! Leaves a cluster in a state that needs no manager, while the manager is still installed.
//!
//! Its controllers are paused, or they would put everything back. Its webhooks keep answering, so every write is
//! admitted and converted as usual. If no uninstall follows, the pause ends and the controllers undo all this.

mod finalizers;
mod target;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, num::NonZeroU32, time::Duration};

use anyhow::{Result, anyhow, bail};
use tokio::time::sleep;
use yurt_api::kind::LEASE;
use yurt_runtime::{
    Change, Grant, ObjectRef, Plan, RateLimit, SweepSummary, Verb, Writer,
    cache::Cache,
    client::ApiClient,
    leader::{Leadership, while_paused},
};

use self::finalizers::{FINALIZERS, FinalizerSetter};
use crate::{Install, upgrade::Crds};

const PASSES: usize = 6;
/// Time for whoever would put something back to do so.
const BETWEEN_PASSES: Duration = Duration::from_secs(1);
/// A hook has minutes for what may be every pod of the cluster.
const WRITES: NonZeroU32 = NonZeroU32::MIN.saturating_add(499);

/// The way out for an install. That must have every controller and stand-in, since any may have run at some time.
pub struct Uninstall(pub Install);

impl Uninstall {
    /// The rights of [`Self::prepare`].
    pub fn grants(&self) -> Vec<Grant> {
        let Install { lease, stand_ins, .. } = &self.0;
        let pause = Grant::new(&[Verb::Get, Verb::Update], LEASE).in_namespace(lease.namespace()).named(lease.name());
        let withdrawal = self.0.used_kinds().into_iter().flat_map(Crds::withdrawal_grants);
        let dependents = self.0.dependents().into_iter().map(|some| some.grant);
        let undoing = stand_ins.iter().flat_map(|stand_in| stand_in.declaration.grants());
        withdrawal
            .chain(dependents)
            .chain(undoing)
            .chain(finalizers::grants())
            .chain([pause, target::grant()])
            .collect()
    }

    /// Removes our finalizers, runs the stand-ins and withdraws the CRDs. Returns what it had to leave.
    pub async fn prepare(&self, api: &ApiClient) -> Result<BTreeSet<String>> {
        target::check(api, &self.0.lease).await?;
        let cache = Cache::new(self.0.stand_ins.iter().flat_map(|stand_in| stand_in.declaration.sources()));
        let limit = RateLimit { per_second: WRITES, burst: WRITES };
        let writer = Writer::new("uninstall", api.clone(), Leadership::unlimited(), limit);
        let work = async {
            let remarks = tokio::select! {
                remarks = self.settle(api, &writer, &cache) => remarks?,
                () = cache.follow(api, drop) => return Err(anyhow!("the watches have ended")),
            };
            self.0.crds(api).withdraw(&self.0.dependents()).await?;
            Ok(remarks)
        };
        while_paused(api, self.0.lease.clone(), Box::pin(work)).await
    }

    /// Makes passes until one finds nothing to write.
    async fn settle(&self, api: &ApiClient, writer: &Writer, cache: &Cache) -> Result<BTreeSet<String>> {
        let mut outcome = self.pass(api, writer, cache).await;
        for _ in 1..PASSES {
            if outcome.as_ref().is_ok_and(|(sweep, kept_by_dock)| sweep.changed.is_none() && kept_by_dock.is_none()) {
                break;
            }
            sleep(BETWEEN_PASSES).await;
            outcome = self.pass(api, writer, cache).await;
        }
        let (SweepSummary { changed, mut remarks }, kept_by_dock) = outcome?;
        if let Some(subject) = changed {
            bail!("something keeps changing {subject} back; is a manager running under another Lease?");
        }
        // That dock outlives the manager, and so can still let the object go.
        remarks.extend(
            kept_by_dock.map(|it| format!("{it}: a dock with rights of its own keeps its finalizers; stop it")),
        );
        Ok(remarks)
    }

    /// Beside the sweep, one of the objects that had a dock's finalizer.
    async fn pass(&self, api: &ApiClient, writer: &Writer, cache: &Cache) -> Result<(SweepSummary, Option<ObjectRef>)> {
        let (mut all, mut kept_by_dock) = (SweepSummary::default(), None);
        all.changed = write(writer, finalizers::unbind_docks(api).await?).await?;
        for finalizer in FINALIZERS {
            let changed = write(writer, finalizer.removals(api, &self.0.kinds).await?).await?;
            match finalizer.setter {
                FinalizerSetter::Manager => all.changed = all.changed.or(changed),
                FinalizerSetter::Dock => kept_by_dock = kept_by_dock.or(changed),
            }
        }
        for reconciler in self.0.stand_ins.iter().flat_map(|stand_in| &stand_in.declaration.reconcilers) {
            let SweepSummary { changed, remarks } = writer.sweep(reconciler, cache).await?;
            all.changed = all.changed.or(changed);
            all.remarks.extend(remarks);
        }
        Ok((all, kept_by_dock))
    }
}

/// Returns the subject of the first change.
async fn write(writer: &Writer, changes: Vec<Change>) -> Result<Option<ObjectRef>> {
    let mut plan = Plan::new();
    plan.then_all(changes);
    writer.reconcile(&Cache::new([]), |_| Ok((plan.clone(), ()))).await?;
    Ok(plan.changes().next().map(|change| change.subject.clone()))
}
