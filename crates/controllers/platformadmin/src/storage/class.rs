//! The StorageClass of a new claim.

use serde_json::Value;
use yurt_api::{Kind, json, keys::STORAGE_CLASS};
use yurt_runtime::{FetchPending, Selection, View};

use crate::platforms::ActivePlatform;

pub(crate) const KIND: &Kind = &Kind::cluster("storage.k8s.io", "v1", "StorageClass", "storageclasses");

const IS_DEFAULT: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
const MAX_CLASSES: usize = 10_000;

/// Empty for a folder on a node. Of several defaults the newest counts, as in Kubernetes.
pub(super) fn of<'a>(platform: &'a ActivePlatform, view: &View<'a>) -> Result<&'a str, FetchPending> {
    if let Some(chosen) = platform.meta().annotations.get(STORAGE_CLASS) {
        return Ok(chosen.trim());
    }
    let classes = view.fetch_some(KIND, Selection::all(), MAX_CLASSES)?.iter().map(|class| &class["metadata"]);
    let is_default = |class: &&Value| IS_DEFAULT.iter().any(|key| class["annotations"][key] == "true");
    let newest = classes.filter(is_default).rev().max_by_key(|class| json::text(&class["creationTimestamp"]));
    Ok(newest.map_or("", |class| json::text(&class["name"])))
}
