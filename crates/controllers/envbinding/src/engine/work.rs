//! What OCM's ManifestWork and Karmada's Work have in common.

use serde_json::Value;
use yurt_api::json;

use super::condition;

/// OCM's hub refuses more. Karmada has no limit of its own short of etcd's.
pub(super) const MAX_MANIFEST_BYTES: usize = 512_000;

/// The message of the condition `name`, if it has the status that means failure.
pub(super) fn complaint(work: &Value, name: &str, bad: &str) -> Option<String> {
    let found = condition(work, name);
    let message = || yurt_redact::refusal(json::text(&found["message"]), Some(work));
    (found["status"] == bad).then(|| format!("{name} is {bad}: {}", message()))
}
