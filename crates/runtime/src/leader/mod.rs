//! Which replica may write.

mod election;
mod lease;
mod pause;

use futures_util::future::poll_fn;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

pub use election::{Election, ElectionTiming};
pub use pause::{PAUSE_AFTERWARDS, while_paused};

/// The default of `--leader-elect-resource-name`.
pub const DEFAULT_LEASE: &str = "yurt-manager";
/// What OpenYurt's chart and ours set that flag to.
pub const CHART_LEASE: &str = "cloud-yurt-manager";
/// A manager that runs pod binding says so in this Lease, which every other may read in any namespace.
pub const PODBINDING_LEASE: &str = "yurt-manager-podbinding";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Term {
    None,
    /// Well before the Lease can expire for anyone else.
    Until(Instant),
    Unlimited,
}

/// Whether this process may write now. It goes by the clock, so a process that was frozen knows at once when it thaws.
#[derive(Clone)]
pub struct Leadership(watch::Sender<Term>);

impl Leadership {
    /// For a process that runs alone, and for work that every replica does.
    pub fn unlimited() -> Self {
        Self(watch::Sender::new(Term::Unlimited))
    }

    pub(crate) fn vacant() -> Self {
        Self(watch::Sender::new(Term::None))
    }

    pub fn is_held(&self) -> bool {
        self.0.borrow().is_running()
    }

    /// Resolves once it is held.
    pub async fn acquired(&self) {
        // The sender is `self`, so this cannot fail.
        drop(self.0.subscribe().wait_for(Term::is_running).await);
    }

    /// Runs `work` only while leading: it is neither started nor polled again after the term has ended.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = std::pin::pin!(work);
        let checked =
            poll_fn(|context| if self.is_held() { work.as_mut().poll(context).map(Some) } else { None.into() });
        tokio::select! {
            result = checked => result,
            () = self.ended() => None,
        }
    }

    async fn ended(&self) {
        let mut terms = self.0.subscribe();
        loop {
            let term = *terms.borrow_and_update();
            match term {
                Term::Until(end) if term.is_running() => drop(timeout_at(end, terms.changed()).await),
                Term::Unlimited => drop(terms.changed().await),
                _ => return,
            }
        }
    }

    fn set(&self, term: Term) {
        self.0.send_replace(term);
    }
}

impl Term {
    fn is_running(&self) -> bool {
        match self {
            Self::None => false,
            Self::Until(end) => Instant::now() < *end,
            Self::Unlimited => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, time::Duration};

    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn work_is_abandoned_when_the_term_runs_out() {
        let leadership = Leadership::vacant();
        let steps = Cell::new(0);
        let work = || async {
            for _ in 0..3 {
                steps.set(steps.get() + 1);
                sleep(Duration::from_secs(4)).await;
            }
        };
        assert_eq!((leadership.guard(work()).await, steps.get()), (None, 0));

        leadership.set(Term::Until(Instant::now() + Duration::from_secs(8)));
        assert_eq!((leadership.guard(work()).await, steps.get()), (None, 2));
        assert_eq!(Leadership::unlimited().guard(work()).await, Some(()));
    }
}
