//! Lease election by the rules of Kubernetes' Go client, so that a Lease can be shared with upstream.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use tokio::{
    sync::Notify,
    time::{Instant, timeout, timeout_at},
};
use yurt_api::{Key, kind::LEASE};

use super::{
    Leadership, Term,
    lease::{LeaseClient, LeaseRecord, LeaseRecordSpec, StoredLease, renewed_spec},
    pause,
};
use crate::{
    Grant, Selection, Verb, View, Watch,
    cache::{Cache, ClusterHistory, WatchSource},
    client::{ApiClient, ApiError},
    metrics,
};

/// How long a stopping leader tries to hand the Lease back.
const RELEASE_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct ElectionTiming {
    lease_duration: Duration,
    renew_deadline: Duration,
    retry_period: Duration,
}

impl ElectionTiming {
    pub fn new(lease_duration: Duration, renew_deadline: Duration, retry_period: Duration) -> Result<Self> {
        // A Lease holds whole seconds.
        let lease_duration = Duration::from_secs(lease_duration.as_secs());
        ensure!(lease_duration <= Duration::from_hours(24), "the lease duration must be at most 24h");
        ensure!(renew_deadline < lease_duration, "the renew deadline must be shorter than the lease duration");
        ensure!(retry_period < renew_deadline, "the retry period must be shorter than the renew deadline");
        Ok(Self { lease_duration, renew_deadline, retry_period })
    }
}

/// One process's part in the election for a Lease.
pub struct Election {
    lease: LeaseClient,
    timing: ElectionTiming,
    identity: String,
    /// The Lease as we last wrote it, while we hold it.
    held: Option<StoredLease>,
    /// Another holder's record and when it expires. Clocks differ, so that counts from when we first saw it so.
    rival: Option<(LeaseRecordSpec, Instant)>,
    has_led: bool,
    resumed: Arc<Notify>,
}

impl Election {
    pub fn new(lease: Key, timing: ElectionTiming) -> Self {
        let identity = format!("{}_{}", gethostname::gethostname().to_string_lossy(), uuid::Uuid::new_v4());
        let (lease, resumed) = (LeaseClient::new(lease), Arc::default());
        Self { lease, timing, identity, held: None, rival: None, has_led: false, resumed }
    }

    /// Notified when this process takes the lead after a [pause](super::while_paused).
    pub fn resumptions(&self) -> Arc<Notify> {
        self.resumed.clone()
    }

    /// The rights needed for `lease`.
    pub fn grant(lease: &Key) -> Grant {
        let verbs = &[Verb::Get, Verb::List, Verb::Watch, Verb::Create, Verb::Update, Verb::Patch];
        Grant::new(verbs, LEASE).in_namespace(lease.namespace()).named(lease.name())
    }

    /// Campaigns and renews. While the API server is away the term lapses and resumes; this returns only when another
    /// replica has taken the Lease from us.
    pub(crate) async fn run(&mut self, api: &ApiClient, leadership: &Leadership, shared: &Cache) -> Result<()> {
        let selection = Selection::all().in_namespace(self.lease.key.namespace()).named(self.lease.key.name());
        let cache = Arc::new(Cache::new([&WatchSource::from(Watch::<LeaseRecord>::only(selection))]));
        let changed_hands = Arc::new(Notify::new());
        // The watch is only a hint that makes a handover quick. Every decision rests on a fresh read or a guard.
        let observe = {
            let (cache, changed_hands, lease) = (cache.clone(), changed_hands.clone(), self.lease.key.clone());
            let last_holder = parking_lot::Mutex::new(None);
            move |_| {
                let lock = View::new(&cache, Timestamp::now()).get::<LeaseRecord>(&lease);
                let holder = lock.map(|lock| lock.spec.holder_identity.clone());
                if std::mem::replace(&mut *last_holder.lock(), holder.clone()) != holder {
                    changed_hands.notify_one();
                }
            }
        };
        // A pause that the server asks for could outlast the term, so the retry period alone sets the pace.
        let prompt = api.with_patience(Duration::ZERO);
        tokio::select! {
            () = cache.follow(api, observe) => Ok(()),
            lost = self.campaign(&prompt, leadership, shared, &changed_hands) => lost,
        }
    }

    async fn campaign(
        &mut self,
        api: &ApiClient,
        leadership: &Leadership,
        shared: &Cache,
        changed_hands: &Notify,
    ) -> Result<()> {
        let mut failing = false;
        loop {
            let (began, was_paused) = (Instant::now(), self.is_paused());
            let attempt = timeout(self.timing.renew_deadline / 2, self.attempt(api, shared.history())).await;
            match attempt.unwrap_or_else(|elapsed| Err(ApiError::no_answer(&elapsed))) {
                Ok(true) => {
                    if !leadership.is_held() {
                        tracing::info!(lease = %self.lease.key, identity = self.identity, "leading");
                        shared.note_stall();
                    }
                    (self.has_led, failing) = (true, false);
                    leadership.set(Term::Until(began + self.timing.renew_deadline));
                    if was_paused {
                        self.resumed.notify_one();
                    }
                }
                Ok(false) if self.is_paused() => {
                    leadership.set(Term::None);
                    (self.has_led, failing) = (false, false);
                    if !was_paused {
                        tracing::info!(lease = %self.lease.key, "the controllers are paused for an uninstall");
                    }
                }
                Ok(false) if self.has_led => {
                    leadership.set(Term::None);
                    bail!("another replica has taken the Lease {}", self.lease.key);
                }
                Ok(false) => failing = false,
                Err(error) => {
                    if error.code != 409 && !std::mem::replace(&mut failing, true) {
                        tracing::warn!(lease = %self.lease.key, %error, "cannot reach the Lease; retrying");
                    }
                }
            }
            let retry = began + self.timing.retry_period;
            let expiry = self.rival_expiry().filter(|expiry| *expiry > Instant::now());
            let _ = timeout_at(expiry.map_or(retry, |expiry| expiry.min(retry)), changed_hands.notified()).await;
        }
    }

    /// Whether we hold the Lease now.
    async fn attempt(&mut self, api: &ApiClient, history: &ClusterHistory) -> Result<bool, ApiError> {
        if let Some(held) = self.held.take() {
            match self.claim(api, history, Some(&held)).await {
                Err(error) if matches!(error.code, 404 | 409) => {
                    metrics::ELECTION_SLOW_PATH.with_label_values(&[self.lease.key.name()]).inc();
                }
                other => return other.map(|()| true),
            }
        }
        let current = history.read_lease(api, &self.lease.key).await?.map(StoredLease::new).transpose()?;
        let spec = current.as_ref().map(|lock| &lock.spec);
        if let Some(spec) =
            spec.filter(|spec| !spec.holder_identity.is_empty() && spec.holder_identity != self.identity)
        {
            if self.rival.as_ref().is_none_or(|(seen, _)| seen != spec) {
                let is_first_sight = self.rival.is_none() && !self.has_led;
                let length = if is_first_sight && spec.holder_identity == pause::HOLDER {
                    pause::FOR_A_NEW_PROCESS
                } else {
                    Duration::from_secs(spec.lease_duration_seconds.into())
                };
                self.rival = Some((spec.clone(), Instant::now() + length));
            }
            if self.rival_expiry().is_some_and(|expiry| Instant::now() < expiry) {
                return Ok(false);
            }
        }
        self.claim(api, history, current.as_ref()).await.map(|()| true)
    }

    fn rival_expiry(&self) -> Option<Instant> {
        self.rival.as_ref().map(|(_, expiry)| *expiry)
    }

    fn is_paused(&self) -> bool {
        self.rival.as_ref().is_some_and(|(spec, _)| spec.holder_identity == pause::HOLDER)
    }

    async fn claim(
        &mut self,
        api: &ApiClient,
        history: &ClusterHistory,
        current: Option<&StoredLease>,
    ) -> Result<(), ApiError> {
        let mut spec = renewed_spec(&self.identity, self.timing.lease_duration);
        if current.is_none_or(|lock| lock.spec.holder_identity != self.identity) {
            spec.acquire_time.clone_from(&spec.renew_time);
            spec.lease_transitions = Some(current.map_or(0, |lock| lock.spec.lease_transitions.saturating_add(1)));
        }
        let held = self.held.insert(match current {
            Some(current) => self.lease.update(api, current, &spec).await?,
            None => self.lease.create(api, spec).await?,
        });
        history.note_lease(&self.lease.key, Some(&held.whole));
        self.rival = None;
        Ok(())
    }

    /// Stops all writing, then frees the Lease so that a standby need not wait for it to expire.
    pub(crate) async fn resign(&mut self, api: &ApiClient, leadership: &Leadership) {
        leadership.set(Term::None);
        let release = async {
            // A renewal that was cut short may still land between the read and the write.
            while let Some(lock) = self.lease.read(api).await?.filter(|lock| lock.spec.holder_identity == self.identity)
            {
                let spec = renewed_spec("", Duration::from_secs(1));
                match self.lease.update(api, &lock, &spec).await {
                    Err(error) if error.code == 409 => {}
                    other => return other.map(|_| tracing::info!(lease = %self.lease.key, "released the Lease")),
                }
            }
            Ok(())
        };
        if let Err(error) =
            timeout(RELEASE_DEADLINE, release).await.unwrap_or_else(|late| Err(ApiError::no_answer(&late)))
        {
            tracing::warn!(lease = %self.lease.key, %error, "cannot release the Lease; it will expire");
        }
    }

    pub(crate) fn lease_name(&self) -> &str {
        self.lease.key.name()
    }
}
