//! Asks the API server whether it would take a Job and its pod, before a node is cordoned for them.
//!
//! Pod Security, quotas and most policies judge only the pod, which the Job controller would try to create for ever.

use anyhow::{Result, bail};
use serde_json::{Value, json};
use yurt_api::{
    json::object_at,
    kind::{JOB, POD},
};
use yurt_runtime::{Grant, RequestRoute, View, client::ApiError};

/// Of both objects. The node's own Job may still exist.
const NAME: &str = "node-servant-dry-run";
/// A reference needs one, and nothing looks it up.
const NO_UID: &str = "00000000-0000-0000-0000-000000000000";

pub(crate) fn grant(namespace: &str) -> Grant {
    Grant::create_by_name(POD, NAME).in_namespace(namespace)
}

/// Why `job` would not get its pod, if so.
pub(crate) fn refusal(job: &Value, view: &View<'_>) -> Result<Option<String>> {
    let (namespace, template) = (&job["metadata"]["namespace"], &job["spec"]["template"]);
    // Some policies refuse a pod that no controller owns.
    let owner =
        json!({"apiVersion": JOB.api_version(), "kind": JOB.name, "name": NAME, "uid": NO_UID, "controller": true});
    let mut pod = template.clone();
    object_at(&mut pod, &["metadata"]).insert("ownerReferences".into(), json!([owner]));

    for (kind, noun, mut object) in [(JOB, "Job", job.clone()), (POD, "pod", pod)] {
        let fields = [("apiVersion".into(), kind.api_version().into()), ("kind".into(), kind.name.into())];
        object_at(&mut object, &[]).extend(fields);
        object_at(&mut object, &["metadata"])
            .extend([("namespace".into(), namespace.clone()), ("name".into(), NAME.into())]);
        match view.preview_apply(&RequestRoute::default(), kind, &object)? {
            Ok(_) => {}
            Err(error) if is_passing(&error) => bail!("cannot try out its {noun}: {error}"),
            Err(error) => return Ok(Some(format!("its {noun} would be refused: {error}"))),
        }
    }
    Ok(None)
}

/// It says nothing of the object. A webhook may refuse with any other code, and one that is away gives 500.
fn is_passing(error: &ApiError) -> bool {
    matches!(error.code, ApiError::NO_ANSWER | 401 | 429 | 502..=504)
}
