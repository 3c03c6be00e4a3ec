//! How a manager that runs pod binding tells the others to leave its holds alone.
//!
//! Its leader renews a Lease of a fixed name in the working namespace. The holder is the name of the manager's election
//! Lease, so that the same manager knows the record for its own after it has switched pod binding off.

use std::{num::NonZeroU32, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1,
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use serde::Deserialize;
use serde_json::json;
use tokio::time::sleep;
use yurt_api::{Key, Kind, Object, Record, kind::LEASE, time::after};
use yurt_runtime::{
    Change, Enqueue, Grant, ManagerSettings, ObjectRef, Plan, RateLimit, Selection, Verb, View, Watch, Writer,
    cache::Cache,
    client::ApiClient,
    leader::{Leadership, PODBINDING_LEASE},
};

use crate::reasons;

/// Long enough for a manager to be restarted or moved.
const DURATION: Duration = Duration::from_mins(15);
/// A manager without an election cannot know its own record, and waits this long for it to lapse.
const DURATION_WITHOUT_ELECTION: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(5);

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct PodBindingLease {
    spec: Spec,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    holder_identity: String,
    lease_duration_seconds: u32,
    renew_time: Option<Timestamp>,
}

impl Record for PodBindingLease {
    const KIND: &'static Kind = LEASE;
}

pub(crate) fn grants(settings: &ManagerSettings) -> [Grant; 2] {
    [Grant::new(&[Verb::Get], LEASE).named(PODBINDING_LEASE), Grant::create_by_name(LEASE, PODBINDING_LEASE)]
        .map(|grant| grant.in_namespace(&settings.namespace))
}

/// Renews the record while this process leads, until the future is dropped.
pub async fn announce(api: ApiClient, leadership: Leadership, settings: ManagerSettings) {
    let limit = RateLimit { per_second: NonZeroU32::MIN.saturating_add(1), burst: NonZeroU32::MIN.saturating_add(1) };
    let writer = Writer::new(PODBINDING_LEASE, api, leadership.clone(), limit);
    let key = Key::new(&settings.namespace, PODBINDING_LEASE);
    let duration = if settings.lease.is_some() { DURATION } else { DURATION_WITHOUT_ELECTION };
    let renew = |view: &View<'_>| {
        let reason = "this manager runs podbinding";
        let spec = v1::LeaseSpec {
            holder_identity: Some(settings.lease.clone().unwrap_or_default()),
            lease_duration_seconds: Some(duration.as_secs().try_into()?),
            renew_time: Some(MicroTime(view.now())),
            ..v1::LeaseSpec::default()
        };
        let change = if let Some(stored) = view.fetch(LEASE, &key)? {
            Change::merge(
                ObjectRef { version: None, ..ObjectRef::of_json(LEASE, stored) },
                json!({"spec": spec}),
                reason,
            )
        } else {
            let (namespace, name) = (Some(key.namespace().into()), Some(key.name().into()));
            let lease =
                v1::Lease { metadata: ObjectMeta { namespace, name, ..ObjectMeta::default() }, spec: Some(spec) };
            Change::create_by_name(LEASE, json!(lease), reason)
        };
        Ok((Plan::of(change), ()))
    };
    let mut is_failing = false;
    loop {
        leadership.acquired().await;
        let failure = writer.reconcile(&Cache::new([]), &renew).await.err();
        if let Some(error) = failure.as_ref().filter(|_| !is_failing) {
            tracing::warn!(lease = %key, "cannot tell other managers that this one runs podbinding: {error:#}");
        }
        is_failing = failure.is_some();
        sleep(if is_failing { RETRY } else { duration / 3 }).await;
    }
}

/// The records of all namespaces. `enqueue_all` is called when one goes or changes hands.
pub(crate) fn watch(enqueue_all: fn(&View<'_>, &mut Enqueue)) -> Watch<PodBindingLease> {
    Watch::<PodBindingLease>::only(Selection::all().named(PODBINDING_LEASE)).enqueues(move |delta, view, enqueue| {
        if delta.old.is_some() && delta.changes(|lease| &lease.spec.holder_identity) {
            enqueue_all(view, enqueue);
        }
    })
}

/// A plan that waits, if another manager runs pod binding.
pub(crate) fn wait_for_other(settings: &ManagerSettings, view: &View<'_>) -> Option<Plan> {
    let is_own = |it: &Object<PodBindingLease>| {
        it.meta.namespace() == settings.namespace && settings.lease.as_ref() == Some(&it.spec.holder_identity)
    };
    let end = |it: &PodBindingLease| {
        after(it.spec.renew_time.unwrap_or_default(), Duration::from_secs(it.spec.lease_duration_seconds.into()))
    };
    let other = view.list::<PodBindingLease>().into_iter().find(|it| !is_own(it) && end(it) > view.now())?;
    let mut plan = Plan::new();
    plan.wait(
        reasons::BOUND_BY_OTHER_MANAGER,
        format!("another manager runs podbinding, as Lease {} shows, so its holds stay", other.meta.key),
    );
    plan.requeue_at(end(&other));
    Some(plan)
}
