//! Keeps an object's values out of the words with which a webhook or a policy refuses a write to it.

use serde_json::json;
use yurt_api::{
    Kind,
    kind::{CONFIG_MAP, DAEMON_SET, DEPLOYMENT, JOB, POD, STATEFUL_SET},
    yurtappset,
};

use super::{ApiClient, ApiError};
use crate::{Change, Selection, WriteAction};

/// The kinds with values that a write of ours may leave as they are.
const WITH_VALUES: [&Kind; 7] = [CONFIG_MAP, DAEMON_SET, DEPLOYMENT, JOB, POD, STATEFUL_SET, yurtappset::KIND];

impl ApiClient {
    /// Admission sees the whole object, so a patch's own values are not all that it can quote.
    pub(super) async fn redact_denial(&self, error: ApiError, change: &Change) -> ApiError {
        if !yurt_redact::is_denial(&error.message) {
            return error;
        }
        let (kind, key) = (change.subject.kind, &change.subject.key);
        let (_, sent) = change.body(&kind.api_version());
        let seen = if matches!(change.action, WriteAction::Create(_)) || !WITH_VALUES.contains(&kind) {
            Some(sent)
        } else {
            // Whoever watches a kind may list it, and may not always get it.
            let stored = self.list(kind, &Selection::all().in_namespace(key.namespace()).named(key.name()), 1).await;
            stored.ok().map(|stored| json!([sent, stored]))
        };
        ApiError { message: yurt_redact::refusal(&error.message, seen.as_ref()), ..error }
    }
}
