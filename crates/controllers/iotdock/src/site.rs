//! One site's EdgeX, and what was last seen there.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use prometheus::IntGaugeVec;
use serde_json::Value;
use tokio::runtime::Handle;
use yurt_runtime::{Pending, View, metrics};

use crate::{
    Flags,
    edgex::{Class, Commands, CoreCommand, CoreMetadata, Error, Listing, Result},
};

static LISTED: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    metrics::gauge("yurt_iot_dock_edgex_listed", "1 if the last listing of EdgeX was complete, else 0.", &["kind"])
});

pub(crate) struct Site {
    pub(crate) flags: Flags,
    pub(crate) pool: String,
    pub(crate) metadata: CoreMetadata,
    pub(crate) command: CoreCommand,
    runtime: Handle,
    surveys: Mutex<BTreeMap<Class, Survey>>,
    /// By profile, for one round.
    commands: Mutex<HashMap<String, Arc<Commands>>>,
}

#[derive(Default)]
struct Survey {
    listing: Listing,
    /// Kept so that a lasting fault is logged once.
    fault: Option<Error>,
}

impl Site {
    pub(crate) fn new(flags: Flags, pool: String, runtime: Handle) -> Self {
        Self {
            metadata: CoreMetadata::new(&flags.core_metadata_address, flags.api),
            command: CoreCommand::new(&flags.core_command_address, flags.api),
            surveys: Mutex::default(),
            commands: Mutex::default(),
            flags,
            pool,
            runtime,
        }
    }

    /// The explicit step between a planner and EdgeX. As with [`View::run`], `work` is done once in a decision for each
    /// `id`, and the planner then runs again.
    pub(crate) fn ask<T: Send + Sync + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        self: &Arc<Self>,
        view: &View<'_>,
        id: &str,
        work: impl FnOnce(Arc<Self>) -> F + Send + 'static,
    ) -> Result<Arc<Result<T>>, Pending> {
        let site = self.clone();
        view.run(id, move || {
            let runtime = site.runtime.clone();
            // Spawned, so that its memory comes from the runtime's thread and not from a heap for each waiting one.
            let outcome = runtime.block_on(runtime.spawn(work(site)));
            outcome.unwrap_or_else(|error| Err(Error::unanswered(error.to_string())))
        })
    }

    /// The last listing that succeeded. It may be old, so nothing is written on its word alone.
    pub(crate) fn listing(&self, class: Class) -> Listing {
        self.surveys.lock().get(&class).map(|survey| survey.listing.clone()).unwrap_or_default()
    }

    /// Lists anew.
    pub(crate) async fn survey(&self, class: Class) -> Result<Listing> {
        let outcome = self.metadata.list(class, &self.listing(class)).await;
        if class == Class::Profile {
            self.commands.lock().clear();
        }
        let (kind, mut surveys) = (class.route(), self.surveys.lock());
        let survey = surveys.entry(class).or_default();
        match &outcome {
            Ok(listing) => {
                if survey.fault.take().is_some() {
                    tracing::info!(kind, "EdgeX answers again");
                }
                survey.listing = listing.clone();
            }
            Err(error) => {
                if survey.fault.replace(error.clone()).as_ref() != Some(error) {
                    tracing::warn!(kind, "cannot list: {error}");
                }
                survey.listing.is_complete = false;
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
        let known = self.commands.lock().get(profile).cloned();
        if let Some(known) = known {
            return Ok(known);
        }
        let commands = Arc::new(self.command.commands(device).await?);
        self.commands.lock().insert(commands.profile_name.clone(), commands.clone());
        Ok(commands)
    }
}
