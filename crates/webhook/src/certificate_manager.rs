//! Keeps a certificate stored, published and served, in that order.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use parking_lot::RwLock;
use prometheus::{IntCounter, IntGaugeVec};
use rustls::{
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep},
};
use yurt_api::crd::CustomKind;
use yurt_pki::Certificate;
use yurt_runtime::{
    Grant, Hook, RateLimit, Writer,
    cache::{Cache, SyncObstacle},
    client::ApiClient,
    diagnostics::LoopTracker,
    leader::Leadership,
    metrics,
};

use crate::{
    CertificateStorage, WebhookEndpoint,
    certificates::{CertificateFiles, ServingCertificate},
    publish::{EditScope, FindUpstream, Publisher},
};

/// How long a new authority is published before we serve under it, so that every API server has read it.
const SETTLE: Duration = Duration::from_secs(5);
/// After a write. It lets API servers read it before we report ready, and slows a fight with another writer.
const PAUSE_AFTER_WRITE: Duration = Duration::from_millis(250);
/// Time and the folder change without an event. The check makes no request.
const RECHECK: Duration = Duration::from_mins(1);
const RETRY: Duration = Duration::from_secs(1);

static EXPIRY: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    let name = "yurt_manager_webhook_certificate_expiry_timestamp_seconds";
    metrics::gauge(name, "When the served certificate and its CA expire.", &["certificate"])
});
static LOADS: LazyLock<IntCounter> =
    LazyLock::new(|| metrics::plain_counter("certwatcher_read_certificate_total", "Certificates put into service."));
static ERRORS: LazyLock<IntCounter> = LazyLock::new(|| {
    metrics::plain_counter("certwatcher_read_certificate_errors_total", "Failures to load, store or publish one.")
});

/// The certificate that new connections get.
#[derive(Debug, Default)]
pub(crate) struct CertificateResolver(RwLock<Option<Arc<CertifiedKey>>>);

impl ResolvesServerCert for CertificateResolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().clone()
    }
}

/// Why webhooks are not ready, until they first are. After that a fault is repaired without leaving the Service.
pub type WebhookReadiness = watch::Receiver<Result<(), String>>;

pub struct CertificateManager {
    storage: CertificateStorage,
    publisher: Publisher,
    pub(crate) served: Arc<CertificateResolver>,
    readiness: watch::Sender<Result<(), String>>,
}

/// What the certificate manager's loop remembers.
#[derive(Default)]
struct RotationState {
    serving: Option<ServingCertificate>,
    /// A bundle, and since when the API server has had it.
    published: Option<(String, Instant)>,
    has_written: bool,
}

impl CertificateManager {
    pub fn new<'h>(
        storage: CertificateStorage,
        endpoint: WebhookEndpoint,
        hooks: impl Iterator<Item = &'h Hook>,
        kinds: &[&CustomKind],
    ) -> Self {
        let hooks: Vec<_> = hooks.collect();
        let entries = hooks.iter().map(|hook| (hook.phase, endpoint.entry(hook))).collect();
        let conditions = hooks.iter().filter_map(|hook| Some((hook.path, hook.match_condition.clone()?))).collect();
        let converted = kinds.iter().filter(|custom| !custom.conversions.is_empty());
        let publisher = Publisher {
            endpoint,
            entries,
            conditions,
            definitions: converted.map(|custom| custom.kind.resource()).collect(),
        };
        let readiness = watch::Sender::new(Err("the webhook certificate is not published yet".into()));
        Self { storage, publisher, served: Arc::default(), readiness }
    }

    pub fn grants(&self) -> Vec<Grant> {
        [self.storage.grants(), self.publisher.grants()].concat()
    }

    pub fn readiness(&self) -> WebhookReadiness {
        self.readiness.subscribe()
    }

    /// Works until the future is dropped. Every replica keeps the CA published; only the leader edits the list of
    /// webhooks, and only once upstream has gone.
    pub async fn run(self, api: ApiClient, limit: RateLimit, leadership: Leadership, find_upstream: Box<FindUpstream>) {
        LazyLock::force(&ERRORS);
        let cache = Arc::new(Cache::new(self.publisher.sources().iter().chain(&self.storage.source())));
        let tracker = LoopTracker::register("webhook-controller", cache.clone());
        let writer = Writer::new("webhook-controller", api.clone(), Leadership::unlimited(), limit);
        let changed = Arc::new(Notify::new());
        let on_change = {
            let (tracker, changed) = (tracker.clone(), changed.clone());
            move |_| {
                tracker.note_change();
                changed.notify_one();
            }
        };
        let keep = async {
            let (mut progress, mut complaint) = (RotationState::default(), String::new());
            loop {
                let leading = leadership.is_held();
                let input = tracker.input(leading);
                let list = leading.then_some(&*find_upstream);
                let outcome = match cache.obstacle() {
                    Some((_, SyncObstacle::Listing)) => Ok(RECHECK),
                    Some((kind, obstacle)) => Err(anyhow::anyhow!(obstacle.explain(kind))),
                    None => self.step(&cache, &writer, list, &mut progress).await,
                };
                let pause = outcome.unwrap_or_else(|error| {
                    self.complain(&mut complaint, format!("{error:#}"));
                    RETRY
                });
                if !pause.is_zero() {
                    tracker.settle(input);
                }
                tokio::select! {
                    () = sleep(pause) => {}
                    () = changed.notified() => {}
                    () = leadership.acquired(), if !leading => {}
                }
            }
        };
        tokio::join!(cache.follow(&api, on_change), keep);
    }

    fn complain(&self, last: &mut String, message: String) {
        ERRORS.inc();
        if *last != message {
            tracing::warn!("webhooks: {message}");
            last.clone_from(&message);
        }
        if self.readiness.borrow().is_err() {
            self.readiness.send_modify(|state| *state = Err(message));
        }
    }

    /// Does the next thing that is due, and says how long until another may be.
    async fn step(
        &self,
        cache: &Cache,
        writer: &Writer,
        list: Option<&FindUpstream>,
        progress: &mut RotationState,
    ) -> Result<Duration> {
        let name = self.publisher.endpoint.server_name();
        let ((stored, material), wrote) = writer
            .reconcile(cache, |view| {
                let loaded = self.storage.load(view)?;
                let material = loaded.material.renewed(&name, &Publisher::trusted(view), view.now())?;
                Ok((self.storage.plan(&loaded, &material), (loaded.material, material)))
            })
            .await?;
        if wrote || material != stored {
            self.storage.save(&material)?;
            sleep(PAUSE_AFTER_WRITE).await;
            return Ok(Duration::ZERO);
        }
        let waiting = progress.switch(&material, &name, &self.served)?;

        let mandate =
            EditScope { address: list.is_some() || !(progress.has_written || self.readiness.borrow().is_ok()), list };
        let ((missing, asked_again), wrote) = writer
            .reconcile(cache, |view| {
                let plan = self.publisher.plan(view, &material.authorities, mandate)?;
                let remarks = (
                    plan.waits.first().map(|wait| wait.message.clone()),
                    plan.requeue_at.map(|time| time.duration_since(view.now())),
                );
                Ok((plan, remarks))
            })
            .await?;
        if wrote {
            progress.has_written = true;
            sleep(PAUSE_AFTER_WRITE).await;
            return Ok(Duration::ZERO);
        }
        if let Some(missing) = missing {
            bail!(missing);
        }
        if progress.published.as_ref().is_none_or(|(bundle, _)| *bundle != material.authorities) {
            progress.published = Some((material.authorities, Instant::now()));
        }
        if self.readiness.send_replace(Ok(())).is_err() {
            tracing::info!("webhooks are ready");
        }
        Ok(if waiting { RETRY } else { asked_again.map_or(RECHECK, jiff::SignedDuration::unsigned_abs) })
    }
}

impl RotationState {
    /// Serves the stored certificate, unless that must wait for its authority to be trusted. Says whether it waits.
    fn switch(&mut self, material: &CertificateFiles, name: &str, served: &CertificateResolver) -> Result<bool> {
        let next = material.identity(name, jiff::Timestamp::now()).context("the stored certificate cannot be used")?;
        if let Some(current) = &self.serving {
            if current.chain == next.chain {
                return Ok(false);
            }
            let still_trusted = Certificate::all_in(&material.authorities).contains(&current.authority);
            let published = self.published.as_ref().filter(|(bundle, _)| *bundle == material.authorities);
            let settled = published.is_some_and(|(_, since)| since.elapsed() >= SETTLE);
            if current.authority != next.authority && still_trusted && !settled {
                return Ok(true);
            }
        }
        let chain = next.chain.iter().map(|certificate| certificate.der.clone()).collect();
        *served.0.write() = Some(Arc::new(CertifiedKey::new(chain, next.key.for_tls())));
        for (label, certificate) in [("serving", &next.chain[0]), ("ca", &next.authority)] {
            EXPIRY.with_label_values(&[label]).set(certificate.not_after.as_second());
        }
        LOADS.inc();
        tracing::info!(name, expires = %next.chain[0].not_after, "serving a webhook certificate");
        self.serving = Some(next);
        Ok(false)
    }
}
