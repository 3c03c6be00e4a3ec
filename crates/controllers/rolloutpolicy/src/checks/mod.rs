//! Takes the readings of a policy's checks, for the planners of the workloads that follow it.
//!
//! ```text
//! sites under check → the checks that are due → query → verdicts → the workload's ConfigMap of readings
//! ```
//!
//! `schedule` is the planner, and is pure: it hands what is due to the `reader`, and stores what comes back. `flags`
//! names the sources, `source` asks one, and `reply` turns its answer into verdicts. Each cause of no data is a
//! `problem`. `unknown_sources` warns of a check whose source the manager does not have.

mod flags;
mod problem;
mod reader;
mod reply;
mod schedule;
mod source;
#[cfg(test)]
mod tests;
mod unknown_sources;

use std::sync::Arc;

use anyhow::Result;
use tokio::runtime::Handle;
use yurt_api::kind::CONFIG_MAP;
use yurt_runtime::{Declaration, FetchPending, Grant, Hook, Verb, View};

use self::reader::{DueReadings, MetricReader, TakenReadings};
pub(crate) use self::{flags::Flags, unknown_sources::DOCTOR_CHECK};

/// A query holds a worker and no thread, so there are enough for a source that is down to delay no other.
pub(crate) const WORKERS: (&str, u16) = ("rolloutpolicy", 100);

pub(crate) struct MetricChecks(Arc<MetricReader>);

impl MetricChecks {
    pub(crate) fn new(flags: &Flags) -> Result<Self> {
        Ok(Self(Arc::new(MetricReader::new(flags.sources()?))))
    }

    pub(crate) fn declare(&self, declaration: Declaration) -> Declaration {
        let reader = self.0.clone();
        declaration
            .reconciler(schedule::reconciler(move |view, due| take(&reader, view, due)))
            .may(Grant::new(&[Verb::Create, Verb::Patch, Verb::Delete], CONFIG_MAP))
    }

    /// For the hook on policies.
    pub(crate) fn warn(&self, hook: Hook) -> Hook {
        let reader = self.0.clone();
        hook.warns(move |edit, _| unknown_sources::warnings(&edit.new, &|name| reader.has_source(name)))
    }
}

/// A command takes no reading, because it may send nothing to a source.
fn take(reader: &Arc<MetricReader>, view: &View<'_>, due: DueReadings) -> Result<Arc<TakenReadings>, FetchPending> {
    let Some(runtime) = Handle::try_current().ok().filter(|_| view.is_live()) else { return Ok(Arc::default()) };
    let reader = reader.clone();
    // One id for any input, so that a site that turns ready meanwhile does not have the queries sent again. A reading
    // names the pools that it was taken for.
    view.run_async("readings", &runtime, move || async move { reader.take(due).await })
}
