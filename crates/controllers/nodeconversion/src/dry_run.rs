//! Asks the API server whether it would take a Job and its pod, before a node is cordoned for them.
//!
//! Pod Security, quotas and most policies judge only the pod, which the Job controller would try to create for ever.

use anyhow::{Result, bail};
use k8s_openapi::{
    api::{batch::v1::Job, core::v1::Pod},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
};
use serde_json::json;
use yurt_api::kind::{JOB, POD};
use yurt_runtime::{Grant, RequestRoute, View, client::ApiError};

/// The name of both objects in the dry run. The real name may still be taken by the node's last Job.
const NAME: &str = "node-servant-dry-run";
/// An owner reference must have a UID, but nothing looks this one up.
const NO_UID: &str = "00000000-0000-0000-0000-000000000000";

pub(crate) fn grant(namespace: &str) -> Grant {
    Grant::create_by_name(POD, NAME).in_namespace(namespace)
}

/// Why `job` would not get its pod, if so.
pub(crate) fn refusal(job: &Job, view: &View<'_>) -> Result<Option<String>> {
    let job = Job { metadata: ObjectMeta { name: Some(NAME.into()), ..job.metadata.clone() }, ..job.clone() };
    for (kind, noun, object) in [(JOB, "Job", json!(job)), (POD, "pod", json!(pod_of(&job)))] {
        match view.preview_apply(&RequestRoute::default(), kind, &object)? {
            Ok(_) => {}
            Err(error) if is_transient(&error) => bail!("cannot try out its {noun}: {error}"),
            Err(error) => return Ok(Some(format!("its {noun} would be refused: {error}"))),
        }
    }
    Ok(None)
}

/// The pod that the Job controller would make for `job`.
fn pod_of(job: &Job) -> Pod {
    let template = job.spec.clone().unwrap_or_default().template;
    // Some policies refuse a pod that no controller owns.
    let owner = OwnerReference {
        api_version: JOB.api_version(),
        kind: JOB.name.into(),
        name: NAME.into(),
        uid: NO_UID.into(),
        controller: Some(true),
        block_owner_deletion: None,
    };
    let metadata = ObjectMeta {
        namespace: job.metadata.namespace.clone(),
        name: Some(NAME.into()),
        owner_references: Some(vec![owner]),
        ..template.metadata.unwrap_or_default()
    };
    Pod { metadata, spec: template.spec, status: None }
}

/// Whether the error is about the connection and not about the object. Any other code may be a webhook's refusal, and
/// a webhook that is down gives 500.
fn is_transient(error: &ApiError) -> bool {
    matches!(error.code, ApiError::NO_ANSWER | 401 | 429 | 502..=504)
}
