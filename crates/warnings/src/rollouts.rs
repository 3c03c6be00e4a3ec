//! What would block a rollout.

use serde::de::IgnoredAny;
use yurt_api::rolloutpolicy::{self, RolloutPolicy};
use yurt_runtime::{Edit, View};

use crate::spelling;

pub(crate) fn missing_policy(Edit { new, old }: &Edit<IgnoredAny>, view: &View<'_>) -> Vec<String> {
    let before = old.as_ref().and_then(|old| rolloutpolicy::named_by(&old.meta));
    let Some(name) = rolloutpolicy::named_by(&new.meta).filter(|name| before != Some(name)) else { return Vec::new() };
    let policies = view.list_in::<RolloutPolicy>(new.meta.namespace());
    let names = || policies.iter().map(|policy| policy.meta.name());
    if names().any(|existing| existing == name) {
        return Vec::new();
    }
    let meant = spelling::suggestion(spelling::nearest(name, names()));
    vec![format!("this namespace has no RolloutPolicy {name:?}, and updates are blocked until it does{meant}")]
}
