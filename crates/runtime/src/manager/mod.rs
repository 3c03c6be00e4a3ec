//! Runs the enabled controllers against a cluster.

mod conversion_gate;
mod own_user;
mod scrape;

use std::sync::Arc;

use anyhow::{Result, bail};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use yurt_api::{Key, crd::CustomKind, kind::EVENT};

pub use conversion_gate::ConversionGate;
pub use own_user::OwnUser;

use crate::{
    EnabledController, Event, Gauge, Grant, RateLimit, Verb, Writer,
    cache::{Cache, CacheEvent, UnreadableObject},
    client::ApiClient,
    diagnostics::Diagnostics,
    leader::{CHART_LEASE, DEFAULT_LEASE, Election, Leadership},
    reasons::UNREADABLE,
    reconcile::{Recorder, Worker},
};

/// The source of Events, and the writer, that belong to no controller.
const RUNTIME: &str = "yurt-manager";

/// The cache, a worker for each reconciler, and the election that lets them write.
pub struct Manager {
    api: ApiClient,
    cache: Arc<Cache>,
    workers: Vec<Arc<Worker>>,
    gauges: Vec<Gauge>,
    recorder: Recorder,
    gate: Arc<ConversionGate>,
    leadership: Leadership,
    lease_name: Option<String>,
    /// Taken by the one call to `run`.
    unstarted: Mutex<Option<(Option<Election>, JoinSet<()>)>>,
}

impl Manager {
    /// Takes the reconcilers and gauges out of `controllers`; their hooks stay, for the webhook server. Without an
    /// `election` this process always leads. Writes to `kinds` pass a [`ConversionGate`].
    pub fn new(
        api: ApiClient,
        controllers: &mut [EnabledController],
        kinds: &[&'static CustomKind],
        election: Option<Election>,
        limit: RateLimit,
    ) -> Arc<Self> {
        let cache = Arc::new(Cache::new(controllers.iter().flat_map(|enabled| enabled.declaration.sources())));
        let leadership = if election.is_some() { Leadership::vacant() } else { Leadership::unlimited() };
        let gate = Arc::new(ConversionGate::new(kinds));
        let writer = |name| Writer::new(name, api.clone(), leadership.clone(), limit).behind(gate.clone());
        let (recorder, record_events) = Recorder::new(writer(RUNTIME));
        let (mut workers, mut gauges) = (Vec::new(), Vec::new());
        for EnabledController { name, workers: slots, declaration, .. } in controllers {
            let writer = Arc::new(writer(name));
            workers.extend(declaration.reconcilers.drain(..).map(|reconciler| {
                Arc::new(Worker::new(reconciler, *slots, cache.clone(), writer.clone(), recorder.clone()))
            }));
            gauges.append(&mut declaration.gauges);
        }
        let lease_name = election.as_ref().map(|election| election.lease_name().to_owned());
        let unstarted = Mutex::new(Some((election, JoinSet::from_iter([record_events]))));
        Arc::new(Self { api, cache, workers, gauges, recorder, gate, leadership, lease_name, unstarted })
    }

    /// The rights that the runtime itself needs. They also cover the two usual Leases, so that the same roles serve
    /// a manager that runs with the chart's flags and one that runs without.
    pub fn grants(lease: &Key) -> Vec<Grant> {
        let leases = [lease.name(), DEFAULT_LEASE, CHART_LEASE].map(|name| Key::new(lease.namespace(), name));
        leases.iter().map(Election::grant).chain([Grant::new(&[Verb::Get, Verb::Create], EVENT)]).collect()
    }

    pub fn leadership(&self) -> &Leadership {
        &self.leadership
    }

    pub fn cache(&self) -> &Arc<Cache> {
        &self.cache
    }

    pub fn diagnostics(&self) -> Diagnostics {
        Diagnostics::gather(&self.leadership, &self.cache, &self.workers, &self.recorder)
    }

    /// Keeps the cache current, on a standby too, until the future is dropped. Webhooks need it after `run` has ended.
    pub async fn watch(self: Arc<Self>) {
        let observer = self.clone();
        self.cache.follow(&self.api, move |observation| observer.observe(observation)).await;
    }

    /// Campaigns and, while leading, plans and writes. On `stop` it gives the Lease up; losing it is an error.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) -> Result<()> {
        let Some((election, mut tasks)) = self.unstarted.lock().take() else { bail!("the manager is already running") };
        for worker in &self.workers {
            tasks.spawn(worker.clone().run(self.leadership.clone()));
        }
        let manager = self.clone();
        tasks.spawn(async move {
            manager.leadership.acquired().await;
            manager
                .cache
                .informers()
                .flat_map(|informer| informer.store.unreadable())
                .for_each(|found| manager.report(found));
        });

        let Some(mut election) = election else {
            stop.cancelled().await;
            return Ok(());
        };
        stop.run_until_cancelled(election.run(&self.api, &self.leadership, &self.cache)).await.transpose()?;
        tasks.shutdown().await;
        election.resign(&self.api, &self.leadership).await;
        Ok(())
    }

    /// Ends the writes that may need our conversion webhook. Call it before that stops taking calls.
    pub async fn end_converted_writes(&self) {
        self.gate.close().await;
    }

    fn observe(&self, observation: CacheEvent) {
        match observation {
            CacheEvent::Changed(record, transition) => {
                self.workers.iter().for_each(|worker| worker.on_change(record, &transition));
            }
            CacheEvent::Progressed => self.workers.iter().for_each(|worker| worker.on_progress()),
            CacheEvent::Unreadable(unreadable) if self.leadership.is_held() => self.report(unreadable),
            CacheEvent::Unreadable(_) => {}
        }
    }

    fn report(&self, UnreadableObject { subject, error }: UnreadableObject) {
        let message = format!("{error}. Nothing is done for this object until that field is corrected.");
        self.recorder.notice(RUNTIME, Event::warning(subject, UNREADABLE, message));
    }
}
