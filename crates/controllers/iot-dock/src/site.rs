//! One site's EdgeX, and what was last seen there.

use std::{
    collections::{BTreeMap, HashMap},
    pin::{Pin, pin},
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::IntGaugeVec;
use serde_json::Value;
use smol_str::SmolStr;
use tokio::{runtime::Handle, sync::Semaphore};
use yurt_runtime::{FetchPending, View, leader::Leadership, metrics};

use crate::{
    Flags,
    deletions::{Baseline, Deletions},
    edgex::{Class, Commands, CoreCommand, CoreMetadata, Error, Listing, Result},
    readings::Unplanned,
};

/// Objects fall due in so many groups a round. Waking up for each one alone would cost more than reading it.
const GROUPS: u32 = 10;

static LISTED: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    metrics::gauge("yurt_iot_dock_edgex_listed", "1 if the last listing of EdgeX was complete, else 0.", &["kind"])
});

pub(crate) struct Site {
    pub(crate) flags: Flags,
    pub(crate) pool: String,
    pub(crate) metadata: CoreMetadata,
    pub(crate) command: CoreCommand,
    pub(crate) runtime: Handle,
    /// One for each device that may be read or set at once.
    pub(crate) turns: Semaphore,
    /// As many again, for devices at rest that line up for a turn. Thousands of them would keep every plan waiting.
    pub(crate) places_in_line: Semaphore,
    pub(crate) unplanned: Unplanned,
    leadership: Arc<OnceLock<Leadership>>,
    surveys: Mutex<BTreeMap<Class, Survey>>,
    /// By profile, for one round.
    commands: Mutex<HashMap<String, Arc<Commands>>>,
}

#[derive(Default)]
struct Survey {
    listing: Listing,
    baseline: Option<Baseline>,
    deletions: Deletions,
    /// Kept so that a lasting fault is logged once.
    fault: Option<Error>,
}

impl Site {
    pub(crate) fn new(flags: Flags, pool: String, runtime: Handle, leadership: Arc<OnceLock<Leadership>>) -> Self {
        Self {
            metadata: CoreMetadata::new(&flags.core_metadata_address, flags.api),
            command: CoreCommand::new(&flags.core_command_address, flags.api),
            turns: Semaphore::new(flags.concurrent_device_workers.into()),
            places_in_line: Semaphore::new(flags.concurrent_device_workers.into()),
            unplanned: Unplanned::default(),
            surveys: Mutex::default(),
            commands: Mutex::default(),
            flags,
            pool,
            runtime,
            leadership,
        }
    }

    /// The explicit step between a planner and EdgeX. As with [`View::run`], `work` is done once in a decision for each
    /// `id`, and the planner then runs again. It is done [`Self::in_term`].
    pub(crate) fn ask<T: Send + Sync + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        self: &Arc<Self>,
        view: &View<'_>,
        id: &str,
        work: impl FnOnce(Arc<Self>) -> F + Send + 'static,
    ) -> Result<Arc<Result<T>>, FetchPending> {
        let site = self.clone();
        view.run_async(id, &self.runtime, move || async move { site.in_term(pin!(work(site.clone()))).await })
    }

    /// `work` neither starts nor goes on outside the leader's term.
    pub(crate) async fn in_term<T>(&self, work: Pin<&mut impl Future<Output = Result<T>>>) -> Result<T> {
        let outcome = async { self.leadership.get()?.guard(work).await };
        outcome.await.unwrap_or_else(|| Err(Error::unanswered("this dock does not lead")))
    }

    /// The time for an object's next look: so many rounds after `now`, or a little sooner.
    pub(crate) fn due_after(&self, now: Timestamp, rounds: u32) -> Timestamp {
        let period = self.flags.edge_sync_period;
        let latest = now + period * rounds;
        latest - Duration::from_nanos_u128(latest.as_nanosecond().unsigned_abs() % (period / GROUPS).as_nanos())
    }

    /// The last listing that succeeded. It may be old, so nothing is written on its word alone.
    pub(crate) fn listing(&self, class: Class) -> Listing {
        self.surveys.lock().get(&class).map(|survey| survey.listing.clone()).unwrap_or_default()
    }

    /// The same, and the id of the entry `name` if that is missing because someone deleted it. Both stay as they are
    /// throughout a decision.
    pub(crate) fn listing_and_deletion(
        self: &Arc<Self>,
        view: &View<'_>,
        class: Class,
        name: &str,
    ) -> Result<Arc<(Listing, Option<SmolStr>)>, FetchPending> {
        let (site, name) = (self.clone(), SmolStr::new(name));
        view.run_async(&format!("listing {name}"), &self.runtime, move || async move {
            let surveys = site.surveys.lock();
            surveys.get(&class).map(|it| (it.listing.clone(), it.deletions.id_of(&name))).unwrap_or_default()
        })
    }

    /// Lists anew.
    pub(crate) async fn survey(&self, class: Class) -> Result<Listing> {
        let services = self.listing(Class::Service);
        let baseline = self.surveys.lock().get(&class).and_then(|survey| survey.baseline.clone());
        let outcome = self.metadata.list(class, &self.listing(class)).await;
        let deleted = match (&baseline, &outcome) {
            (Some(baseline), Ok(listing)) => baseline.deleted_until(listing, &self.metadata).await,
            _ => Vec::new(),
        };
        if class == Class::Profile {
            self.commands.lock().clear();
            self.unplanned.expire(self.flags.edge_sync_period);
        }
        let (kind, mut surveys) = (class.route(), self.surveys.lock());
        let survey = surveys.entry(class).or_default();
        match &outcome {
            Ok(listing) => {
                if survey.fault.take().is_some() {
                    tracing::info!(kind, "EdgeX answers again");
                }
                survey.listing = listing.clone();
                survey.deletions.update(deleted, listing);
                if listing.is_complete {
                    survey.baseline = Some(Baseline { listing: listing.clone(), services });
                }
            }
            Err(error) => {
                if survey.fault.replace(error.clone()).as_ref() != Some(error) {
                    tracing::warn!(kind, "cannot list: {error}");
                }
                (survey.listing.is_complete, survey.baseline) = (false, None);
            }
        }
        LISTED.with_label_values(&[kind]).set(survey.listing.is_complete.into());
        outcome
    }

    /// One entry as it is now.
    pub(crate) async fn look_up(&self, class: Class, name: &str) -> Result<Option<Value>> {
        self.metadata.get(class, name, &self.listing(class)).await
    }

    pub(crate) async fn commands_of(&self, device: &str, profile: &str) -> Result<Arc<Commands>> {
        // Since EdgeX 4.0 a device may have no profile, and core-command then answers with an error.
        if profile.is_empty() {
            return Ok(Arc::default());
        }
        let known = self.commands.lock().get(profile).cloned();
        if let Some(known) = known {
            return Ok(known);
        }
        let commands = Arc::new(Box::pin(self.command.commands(device)).await?);
        self.commands.lock().insert(commands.profile_name.clone(), commands.clone());
        Ok(commands)
    }
}
