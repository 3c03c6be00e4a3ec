//! A cheap look outside the cluster that stands in for a plan.

use std::{fmt, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use tokio::runtime::Handle;

/// For a controller that must poll many keys, most of which need nothing. See [`crate::Plan::unless`].
pub trait ChangeProbe: Send + Sync + 'static {
    /// Whether the last plan still stands. It may be dropped halfway, so it must change nothing.
    fn is_unchanged(&self) -> BoxFuture<'_, bool>;

    /// When to probe again, after a probe that ended at `now`.
    fn next_after(&self, now: Timestamp) -> Timestamp;

    /// Drives it where the planner has no runtime, as in the simulator.
    fn runtime(&self) -> &Handle;
}

#[derive(Clone)]
pub struct SharedChangeProbe(pub Arc<dyn ChangeProbe>);

impl SharedChangeProbe {
    /// Probes from `due` on, and ends when something has changed.
    pub(crate) async fn until_changed(self, mut due: Timestamp) {
        let mut now = Timestamp::now();
        loop {
            tokio::time::sleep(due.duration_since(now).try_into().unwrap_or(Duration::ZERO)).await;
            if !self.0.is_unchanged().await {
                return;
            }
            now = Timestamp::now();
            due = self.0.next_after(now);
        }
    }
}

impl PartialEq for SharedChangeProbe {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for SharedChangeProbe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Probe")
    }
}
