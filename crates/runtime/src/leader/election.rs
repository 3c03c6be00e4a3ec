//! Lease election by the rules of Kubernetes' Go client, so that a Lease can be shared with upstream.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    sync::Notify,
    time::{Instant, timeout, timeout_at},
};
use yurt_api::{Key, Kind, Object, Record, kind::LEASE};

use super::{Leadership, Term};
use crate::{
    Change, Grant, Selection, Verb, View, Watch,
    cache::{Cache, Source},
    client::{ApiClient, ApiError},
    metrics,
};

/// How long a stopping leader tries to hand the Lease back.
const RELEASE_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    lease_duration: Duration,
    renew_deadline: Duration,
    retry_period: Duration,
}

impl Timing {
    pub fn new(lease_duration: Duration, renew_deadline: Duration, retry_period: Duration) -> Result<Self> {
        // A Lease holds whole seconds.
        let lease_duration = Duration::from_secs(lease_duration.as_secs());
        ensure!(lease_duration <= Duration::from_hours(24), "the lease duration must be at most 24h");
        ensure!(renew_deadline < lease_duration, "the renew deadline must be shorter than the lease duration");
        ensure!(retry_period < renew_deadline, "the retry period must be shorter than the renew deadline");
        Ok(Self { lease_duration, renew_deadline, retry_period })
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Lock {
    spec: LockSpec,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LockSpec {
    holder_identity: String,
    lease_duration_seconds: u32,
    renew_time: Option<String>,
    lease_transitions: i32,
}

impl Record for Lock {
    const KIND: &'static Kind = LEASE;
}

/// One process's part in the election for a Lease.
pub struct Election {
    lease: Key,
    timing: Timing,
    identity: String,
    /// The Lease as we last wrote it, while we hold it.
    held: Option<Object<Lock>>,
    /// Another holder's record and when we first saw it so. Clocks differ, so expiry counts from there.
    rival: Option<(LockSpec, Instant)>,
    has_led: bool,
}

impl Election {
    pub fn new(lease: Key, timing: Timing) -> Self {
        let identity = format!("{}_{}", gethostname::gethostname().to_string_lossy(), uuid::Uuid::new_v4());
        Self { lease, timing, identity, held: None, rival: None, has_led: false }
    }

    /// The rights needed for any Lease in `namespace`.
    pub fn grant(namespace: &str) -> Grant {
        Grant::new(&[Verb::Get, Verb::List, Verb::Watch, Verb::Create, Verb::Patch], LEASE).in_namespace(namespace)
    }

    /// Campaigns and renews. While the API server is away the term lapses and resumes; this returns only when another
    /// replica has taken the Lease from us.
    pub(crate) async fn run(&mut self, api: &ApiClient, leadership: &Leadership, shared: &Cache) -> Result<()> {
        let selection = Selection::all().in_namespace(self.lease.namespace()).named(self.lease.name());
        let cache = Arc::new(Cache::new([&Source::from(Watch::<Lock>::only(selection))]));
        let changed_hands = Arc::new(Notify::new());
        // The watch is only a hint that makes a handover quick. Every decision rests on a fresh read or a guard.
        let observe = {
            let (cache, changed_hands, lease) = (cache.clone(), changed_hands.clone(), self.lease.clone());
            let last_holder = parking_lot::Mutex::new(None);
            move |_| {
                let lock = View::new(&cache, Timestamp::now()).get::<Lock>(&lease);
                let holder = lock.map(|lock| lock.spec.holder_identity.clone());
                if std::mem::replace(&mut *last_holder.lock(), holder.clone()) != holder {
                    changed_hands.notify_one();
                }
            }
        };
        tokio::select! {
            () = cache.follow(api, observe) => Ok(()),
            lost = self.campaign(api, leadership, shared, &changed_hands) => lost,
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
            let began = Instant::now();
            let attempt = timeout(self.timing.renew_deadline / 2, self.attempt(api)).await;
            match attempt.unwrap_or_else(|elapsed| Err(ApiError::no_answer(&elapsed))) {
                Ok(true) => {
                    if !leadership.is_held() {
                        tracing::info!(lease = %self.lease, identity = self.identity, "leading");
                        shared.note_stall();
                    }
                    (self.has_led, failing) = (true, false);
                    leadership.set(Term::Until(began + self.timing.renew_deadline));
                }
                Ok(false) if self.has_led => {
                    leadership.set(Term::None);
                    bail!("another replica has taken the Lease {}", self.lease);
                }
                Ok(false) => failing = false,
                Err(error) => {
                    if error.code != 409 && !std::mem::replace(&mut failing, true) {
                        tracing::warn!(lease = %self.lease, %error, "cannot reach the Lease; retrying");
                    }
                }
            }
            let retry = began + self.timing.retry_period;
            let expiry = self.rival_expiry().filter(|expiry| *expiry > Instant::now());
            let _ = timeout_at(expiry.map_or(retry, |expiry| expiry.min(retry)), changed_hands.notified()).await;
        }
    }

    /// Whether we hold the Lease now.
    async fn attempt(&mut self, api: &ApiClient) -> Result<bool, ApiError> {
        if let Some(held) = self.held.take() {
            match self.claim(api, Some(&held)).await {
                Err(error) if matches!(error.code, 404 | 409) => {
                    metrics::ELECTION_SLOW_PATH.with_label_values(&[self.lease.name()]).inc();
                }
                other => return other.map(|()| true),
            }
        }
        let current = self.read(api).await?;
        let spec = current.as_ref().map(|lock| &lock.spec);
        if let Some(spec) =
            spec.filter(|spec| !spec.holder_identity.is_empty() && spec.holder_identity != self.identity)
        {
            if self.rival.as_ref().is_none_or(|(seen, _)| seen != spec) {
                self.rival = Some((spec.clone(), Instant::now()));
            }
            if self.rival_expiry().is_some_and(|expiry| Instant::now() < expiry) {
                return Ok(false);
            }
        }
        self.claim(api, current.as_ref()).await.map(|()| true)
    }

    fn rival_expiry(&self) -> Option<Instant> {
        self.rival.as_ref().map(|(spec, seen)| *seen + Duration::from_secs(spec.lease_duration_seconds.into()))
    }

    async fn read(&self, api: &ApiClient) -> Result<Option<Object<Lock>>, ApiError> {
        let lease = api.get(LEASE, &self.lease).await?;
        lease.map(|lease| Object::from_value(&lease).map_err(ApiError::garbled)).transpose()
    }

    async fn claim(&mut self, api: &ApiClient, current: Option<&Object<Lock>>) -> Result<(), ApiError> {
        let mut spec = json!({
            "holderIdentity": self.identity,
            "leaseDurationSeconds": self.timing.lease_duration.as_secs(),
            "renewTime": micro_time(),
        });
        if current.is_none_or(|lock| lock.spec.holder_identity != self.identity) {
            spec["acquireTime"] = micro_time();
            spec["leaseTransitions"] = current.map_or(0, |lock| lock.spec.lease_transitions.saturating_add(1)).into();
        }
        let change = if let Some(lock) = current {
            Change::merge(lock, json!({"spec": spec}), "")
        } else {
            let metadata = json!({"namespace": self.lease.namespace(), "name": self.lease.name()});
            Change::create(LEASE, json!({"metadata": metadata, "spec": spec}), "")
        };
        self.held = Some(serde_json::from_slice(&api.write(&change).await?).map_err(ApiError::garbled)?);
        self.rival = None;
        Ok(())
    }

    /// Stops all writing, then frees the Lease so that a standby need not wait for it to expire.
    pub(crate) async fn resign(&self, api: &ApiClient, leadership: &Leadership) {
        leadership.set(Term::None);
        let release = async {
            // A renewal that was cut short may still land between the read and the write.
            while let Some(lock) = self.read(api).await?.filter(|lock| lock.spec.holder_identity == self.identity) {
                let spec = json!({"holderIdentity": "", "leaseDurationSeconds": 1, "renewTime": micro_time()});
                match api.write(&Change::merge(&lock, json!({"spec": spec}), "")).await {
                    Err(error) if error.code == 409 => {}
                    other => return other.map(|_| tracing::info!(lease = %self.lease, "released the Lease")),
                }
            }
            Ok(())
        };
        if let Err(error) =
            timeout(RELEASE_DEADLINE, release).await.unwrap_or_else(|late| Err(ApiError::no_answer(&late)))
        {
            tracing::warn!(lease = %self.lease, %error, "cannot release the Lease; it will expire");
        }
    }

    pub(crate) fn lease_name(&self) -> &str {
        self.lease.name()
    }
}

fn micro_time() -> Value {
    format!("{:.6}", Timestamp::now()).into()
}
