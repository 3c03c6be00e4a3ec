//! Reads and writes an election's Lease.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;
use yurt_api::{Key, Kind, Record, json, kind::LEASE};

use crate::{
    Change, ObjectRef, WriteAction,
    client::{ApiClient, ApiError},
};

/// How long `patch` stands in for a forbidden `update`, before that is tried again.
const PATCH_FOR: Duration = Duration::from_mins(5);

/// The fields of a Lease that an election reads.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct LeaseRecord {
    pub(super) spec: LeaseRecordSpec,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LeaseRecordSpec {
    pub(super) holder_identity: String,
    pub(super) lease_duration_seconds: u32,
    renew_time: Option<String>,
    pub(super) lease_transitions: i32,
}

impl Record for LeaseRecord {
    const KIND: &'static Kind = LEASE;
}

/// A Lease as the server has it.
pub(super) struct StoredLease {
    pub(super) spec: LeaseRecordSpec,
    /// An update sends everything back, so what we do not know must be kept too.
    pub(super) whole: Value,
}

impl StoredLease {
    pub(super) fn new(whole: Value) -> Result<Self, ApiError> {
        Ok(Self { spec: LeaseRecord::deserialize(&whole).map_err(ApiError::garbled)?.spec, whole })
    }
}

/// The fields of a Lease that `holder` has for `length` from now.
pub(super) fn renewed_spec(holder: &str, length: Duration) -> LeaseSpec {
    LeaseSpec {
        holder_identity: Some(holder.into()),
        lease_duration_seconds: Some(length.as_secs().try_into().unwrap_or(i32::MAX)),
        renew_time: Some(MicroTime(Timestamp::now())),
        ..Default::default()
    }
}

pub(super) struct LeaseClient {
    pub(super) key: Key,
    update_forbidden_at: Option<Instant>,
}

impl LeaseClient {
    pub(super) fn new(key: Key) -> Self {
        Self { key, update_forbidden_at: None }
    }

    pub(super) async fn read(&self, api: &ApiClient) -> Result<Option<StoredLease>, ApiError> {
        api.get(LEASE, &self.key).await?.map(StoredLease::new).transpose()
    }

    /// RBAC can limit this to a name, as it cannot a plain creation. It takes `create`, and `update` or `patch`.
    pub(super) async fn create(&self, api: &ApiClient, spec: LeaseSpec) -> Result<StoredLease, ApiError> {
        let (namespace, name) = (Some(self.key.namespace().into()), Some(self.key.name().into()));
        let lease = json!(Lease { metadata: ObjectMeta { namespace, name, ..Default::default() }, spec: Some(spec) });
        let by_patch = Change::create_by_name(LEASE, lease.clone(), "");
        match write(api, &Change { action: WriteAction::Replace(lease), ..by_patch.clone() }).await {
            Err(error) if error.code == 403 => write(api, &by_patch).await,
            other => other,
        }
    }

    /// Sets the fields in `spec`, unless the Lease has changed since it was `current`.
    ///
    /// The API server's priority level for elections matches `update` and not `patch`. The roles of our first release
    /// allow only `patch`.
    pub(super) async fn update(
        &mut self,
        api: &ApiClient,
        current: &StoredLease,
        spec: &LeaseSpec,
    ) -> Result<StoredLease, ApiError> {
        let fields = json!({"spec": spec});
        let patch = Change::merge(ObjectRef::of_json(LEASE, &current.whole), fields.clone(), "");
        if self.update_forbidden_at.is_some_and(|at| at.elapsed() < PATCH_FOR) {
            match write(api, &patch).await {
                Err(error) if error.code == 403 => {}
                other => return other,
            }
        }
        let mut whole = current.whole.clone();
        json_patch::merge(&mut whole, &fields);
        // Without them the server keeps its own.
        json::take(&mut whole, &["metadata", "managedFields"]);
        let refusal = match write(api, &Change::replace(LEASE, whole, "")).await {
            Err(error) if error.code == 403 => error,
            other => {
                self.update_forbidden_at.take_if(|_| other.is_ok());
                return other;
            }
        };
        let lease = write(api, &patch).await.map_err(|error| if error.code == 403 { refusal } else { error })?;
        if self.update_forbidden_at.replace(Instant::now()).is_none() {
            tracing::warn!(
                lease = %self.key,
                "renewing the Lease with patch, which a busy API server may delay; allow update on leases"
            );
        }
        Ok(lease)
    }
}

async fn write(api: &ApiClient, change: &Change) -> Result<StoredLease, ApiError> {
    StoredLease::new(serde_json::from_slice(&api.write(change).await?).map_err(ApiError::garbled)?)
}
