//! Whether an object only goes with its namespace or its CRD. Nobody has asked then that the site should lose a device.

use serde_json::json;
use yurt_api::{Key, Kind, json, kind::NAMESPACE};
use yurt_runtime::{FetchPending, RequestRoute, View, client::ApiError};

/// Its code differs between Kubernetes versions.
const CRD_IS_TERMINATING: &str = "custom resource definition is terminating";

/// The inner error says why that is not known yet.
pub(crate) fn is_under_way(
    kind: &'static Kind,
    key: &Key,
    view: &View<'_>,
) -> Result<Result<bool, String>, FetchPending> {
    // No Role can let the dock read a CRD, but the server says so in its answer to a creation.
    let twin = json!({"metadata": {"namespace": key.namespace(), "name": key.name()}});
    let namespace = view.try_fetch(&RequestRoute::default(), NAMESPACE, &Key::cluster(key.namespace()));
    let creation = view.preview_creation(kind, &twin);
    Ok(match (namespace?, creation?) {
        (Err(error), _) => Err(format!("the dock must first get its namespace: {error}")),
        (Ok(namespace), _) if namespace.is_none_or(json::is_terminating) => Ok(true),
        (_, Err(error)) if error.message.contains(CRD_IS_TERMINATING) => Ok(true),
        (_, Err(error)) if matches!(error.code, ApiError::NO_ANSWER | 401 | 404 | 429 | 500..) => {
            Err(format!("the dock cannot tell whether the CRD is being deleted: {error}"))
        }
        _ => Ok(false),
    })
}
