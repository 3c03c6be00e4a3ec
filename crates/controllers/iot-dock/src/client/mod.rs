//! The client of one site's EdgeX, and what it last saw there. Every request to EdgeX starts in this module.

mod deletions;
mod probe;
pub(crate) mod readings;
mod requests;

use std::{
    collections::{BTreeMap, HashMap},
    pin::Pin,
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::IntGaugeVec;
use serde_json::Value;
use tokio::{runtime::Handle, sync::Semaphore};
use yurt_runtime::{leader::Leadership, metrics};

use self::{
    deletions::{ListingBaseline, RecentDeletions},
    readings::ProbedReadings,
};
pub(crate) use self::{probe::UnchangedProbe, requests::EdgexRequests};
use crate::{
    Flags,
    edgex::{CoreCommand, CoreMetadata, EntryClass, EntryListing, Error, ProfileCommands, Result},
    planner::entry::ListedEntry,
};

/// Objects fall due in so many groups a round. Waking up for each one alone would cost more than reading it.
const GROUPS: u32 = 10;

static LISTED: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    metrics::gauge("yurt_iot_dock_edgex_listed", "1 if the last listing of EdgeX was complete, else 0.", &["kind"])
});

pub(crate) struct EdgexClient {
    pub(crate) flags: Flags,
    pub(crate) pool: String,
    metadata: CoreMetadata,
    command: CoreCommand,
    runtime: Handle,
    /// One for each device that may be read or set at once.
    pub(crate) device_permits: Semaphore,
    /// Limits how many probes queue for a device permit. Thousands of them would keep every plan waiting.
    probe_permits: Semaphore,
    probed: ProbedReadings,
    leadership: Arc<OnceLock<Leadership>>,
    listings: Mutex<BTreeMap<EntryClass, ListingState>>,
    /// By profile, for one round.
    commands: Mutex<HashMap<String, Arc<ProfileCommands>>>,
}

#[derive(Default)]
struct ListingState {
    listing: EntryListing,
    baseline: Option<ListingBaseline>,
    deletions: RecentDeletions,
    /// Kept so that a lasting fault is logged once.
    fault: Option<Error>,
}

impl EdgexClient {
    pub(crate) fn new(flags: Flags, pool: String, runtime: Handle, leadership: Arc<OnceLock<Leadership>>) -> Self {
        Self {
            metadata: CoreMetadata::new(&flags.core_metadata_address, flags.api),
            command: CoreCommand::new(&flags.core_command_address, flags.api),
            device_permits: Semaphore::new(flags.concurrent_device_workers.into()),
            probe_permits: Semaphore::new(flags.concurrent_device_workers.into()),
            probed: ProbedReadings::default(),
            listings: Mutex::default(),
            commands: Mutex::default(),
            flags,
            pool,
            runtime,
            leadership,
        }
    }

    /// `work` neither starts nor goes on outside the leader's term.
    async fn in_term<T>(&self, work: Pin<&mut impl Future<Output = Result<T>>>) -> Result<T> {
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
    fn listing(&self, class: EntryClass) -> EntryListing {
        self.listings.lock().get(&class).map(|state| state.listing.clone()).unwrap_or_default()
    }

    /// What the last listing says about the entry `name`.
    fn listed(&self, class: EntryClass, name: &str) -> ListedEntry {
        let of = |state: &ListingState| ListedEntry {
            listing: state.listing.clone(),
            deleted_id: state.deletions.id_of(name),
        };
        self.listings.lock().get(&class).map(of).unwrap_or_default()
    }

    /// Lists anew.
    async fn relist(&self, class: EntryClass) -> Result<EntryListing> {
        let services = self.listing(EntryClass::Service);
        let baseline = self.listings.lock().get(&class).and_then(|state| state.baseline.clone());
        let outcome = self.metadata.list(class, &self.listing(class)).await;
        let deleted = match (&baseline, &outcome) {
            (Some(baseline), Ok(listing)) => baseline.deleted_until(listing, &self.metadata).await,
            _ => Vec::new(),
        };
        if class == EntryClass::Profile {
            self.commands.lock().clear();
            self.probed.expire(self.flags.edge_sync_period);
        }
        let (kind, mut listings) = (class.route(), self.listings.lock());
        let state = listings.entry(class).or_default();
        match &outcome {
            Ok(listing) => {
                if state.fault.take().is_some() {
                    tracing::info!(kind, "EdgeX answers again");
                }
                state.listing = listing.clone();
                state.deletions.update(deleted, listing);
                if listing.is_complete {
                    state.baseline = Some(ListingBaseline { listing: listing.clone(), services });
                }
            }
            Err(error) => {
                if state.fault.replace(error.clone()).as_ref() != Some(error) {
                    tracing::warn!(kind, "cannot list: {error}");
                }
                (state.listing.is_complete, state.baseline) = (false, None);
            }
        }
        LISTED.with_label_values(&[kind]).set(state.listing.is_complete.into());
        outcome
    }

    /// One entry as it is now.
    async fn look_up(&self, class: EntryClass, name: &str) -> Result<Option<Value>> {
        self.metadata.get(class, name, &self.listing(class)).await
    }

    async fn commands_of(&self, device: &str, profile: &str) -> Result<Arc<ProfileCommands>> {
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
