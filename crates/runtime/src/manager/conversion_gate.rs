//! Holds back the writes that would cost an object its `managedFields`.
//!
//! To record a write, the API server converts the object to each version that its `managedFields` name. If it cannot
//! reach the conversion webhook, it stores the write all the same and drops them all. A later server-side apply then
//! no longer removes what its author took out. Only the server knows what it can reach, so a dry run asks it.

use std::{collections::HashMap, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use smol_str::SmolStr;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout},
};
use yurt_api::{Kind, Uid, crd::CustomKind};

use crate::{
    Change, Grant, ObjectRef, Patch, RequestRoute, Selection, Verb, WriteAction,
    client::{ApiClient, ApiError},
    discovery,
};

/// The server waits 30 s for a webhook that drops its packets, and the worker has other keys.
const DRY_RUN_TIME: Duration = Duration::from_secs(3);
/// How long no dry run is tried after one has run out of time.
const PAUSE: Duration = Duration::from_secs(10);
/// For the writes that are under way at shutdown.
const DRAIN: Duration = Duration::from_secs(2);
const MOST_AT_ONCE: u16 = u16::MAX;
/// With more, all are forgotten, which costs each one dry run.
const MOST_REMEMBERED: usize = 50_000;

/// Sends writes. One that the server needs a conversion to record fails for as long as conversions do.
pub struct ConversionGate {
    kinds: Vec<&'static CustomKind>,
    /// The objects that our last write left with no entry in another version, and the `resourceVersion` that it gave.
    needing_none: Mutex<HashMap<Uid, u64>>,
    paused_until: Mutex<Option<Instant>>,
    under_way: Semaphore,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ManagedObject {
    metadata: ManagedMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ManagedMetadata {
    uid: Uid,
    resource_version: SmolStr,
    managed_fields: Vec<ManagedFieldsEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ManagedFieldsEntry {
    api_version: SmolStr,
}

impl ManagedObject {
    /// A version that its entries name and that we convert to. For any other, no wait would help.
    fn other_version(&self, custom: &CustomKind) -> Option<String> {
        let mut versions = custom.conversions.iter().map(|conversion| custom.kind.api_version_at(conversion.version));
        versions.find(|version| self.metadata.managed_fields.iter().any(|entry| entry.api_version == *version))
    }
}

impl ConversionGate {
    /// It concerns those of `kinds` that have several versions.
    pub fn new(kinds: &[&'static CustomKind]) -> Self {
        Self {
            kinds: kinds.iter().copied().filter(|custom| !custom.conversions.is_empty()).collect(),
            needing_none: Mutex::default(),
            paused_until: Mutex::default(),
            under_way: Semaphore::new(MOST_AT_ONCE.into()),
        }
    }

    /// The rights that its checks need, for whoever changes objects of this kind.
    pub fn grants(custom: &CustomKind) -> Vec<Grant> {
        if custom.conversions.is_empty() {
            return Vec::new();
        }
        vec![Grant::new(&[Verb::List], custom.kind), Grant::status(custom.kind)]
    }

    pub(crate) async fn write(&self, api: &ApiClient, change: &Change) -> Result<Bytes, ApiError> {
        let Some(custom) = self.concerned_by(change) else { return api.write(change).await };
        let ObjectRef { uid, version, .. } = &change.subject;
        let needs_none = version.is_some_and(|version| self.needing_none.lock().get(uid) == Some(&version));
        let _under_way = self.under_way.acquire().await;
        if !needs_none {
            self.check(api, custom, &change.subject).await?;
        }
        api.write(change).await.inspect(|answer| self.remember(custom, answer))
    }

    /// Lets the writes that are under way end, and no other begin. Our webhook may then go.
    pub(crate) async fn close(&self) {
        if let Ok(Ok(all)) = timeout(DRAIN, self.under_way.acquire_many(MOST_AT_ONCE.into())).await {
            all.forget();
        }
    }

    fn concerned_by(&self, change: &Change) -> Option<&'static CustomKind> {
        // A new object has no entries yet, and an apply fails where these go on.
        let is_update =
            matches!(change.action, WriteAction::Patch(Patch::Merge(_) | Patch::Json(_)) | WriteAction::Replace(_));
        let custom = self.kinds.iter().copied().find(|custom| custom.kind == change.subject.kind);
        custom.filter(|_| is_update && change.route == RequestRoute::default())
    }

    async fn check(&self, api: &ApiClient, custom: &CustomKind, subject: &ObjectRef) -> Result<(), ApiError> {
        if self.dry_run(api, subject.kind, subject).await.is_ok_and(|it| !it.metadata.managed_fields.is_empty()) {
            return Ok(());
        }
        let Some(version) = read(api, subject).await?.other_version(custom) else { return Ok(()) };
        // Entries also go if the object does not fit a schema. Asked in that version, the server names the cause.
        let Kind { name, plural, namespaced, .. } = custom.kind;
        let other = discovery::intern_kind(&version, &json!({"kind": name, "name": plural, "namespaced": namespaced}));
        match self.dry_run(api, other, subject).await {
            // Validation comes after conversion.
            Err(error) if error.code != 422 => {
                let message = format!("it waits until the API server can convert it to {version}: {error}");
                Err(ApiError::new(ApiError::NO_ANSWER, message))
            }
            _ => Ok(()),
        }
    }

    /// An empty patch of `status` is recorded like any write, and passes no admission webhook of ours.
    async fn dry_run(
        &self,
        api: &ApiClient,
        kind: &'static Kind,
        subject: &ObjectRef,
    ) -> Result<ManagedObject, ApiError> {
        let too_slow = || ApiError::new(ApiError::NO_ANSWER, format!("a dry run took over {DRY_RUN_TIME:?}"));
        if self.paused_until.lock().is_some_and(|end| Instant::now() < end) {
            return Err(too_slow());
        }
        let unguarded = ObjectRef { kind, version: None, ..subject.clone() };
        let touch = Change::merge(unguarded, json!({}), "").on("status");
        let Ok(answer) = timeout(DRY_RUN_TIME, api.dry_run_change(&touch)).await else {
            *self.paused_until.lock() = Some(Instant::now() + PAUSE);
            return Err(too_slow());
        };
        ManagedObject::deserialize(&answer?).map_err(ApiError::garbled)
    }

    fn remember(&self, custom: &CustomKind, answer: &[u8]) {
        let stored =
            serde_json::from_slice::<ManagedObject>(answer).ok().filter(|it| it.other_version(custom).is_none());
        if let Some(ManagedObject { metadata }) = stored
            && let Ok(version) = metadata.resource_version.parse()
        {
            let mut known = self.needing_none.lock();
            if known.len() >= MOST_REMEMBERED {
                known.clear();
            }
            known.insert(metadata.uid, version);
        }
    }
}

/// By a list, which whoever watches the kind may make. An object that is gone has no entries.
async fn read(api: &ApiClient, ObjectRef { kind, key, .. }: &ObjectRef) -> Result<ManagedObject, ApiError> {
    let named = Selection::all().named(key.name());
    let selection = if kind.namespaced { named.in_namespace(key.namespace()) } else { named };
    let found = api.list(kind, &selection, 1).await?;
    found.first().map_or_else(|| Ok(ManagedObject::default()), ManagedObject::deserialize).map_err(ApiError::garbled)
}
