//! The ConfigMaps that the framework lists.

use serde_json::json;
use yurt_api::{json::merge_diff, kind::CONFIG_MAP};
use yurt_kubernetes::cached::config_map::ConfigMap;

use super::{Child, Ledger, State};
use crate::framework::Framework;

impl Child for ConfigMap {
    const PART: &'static str = "Configmap";
    const IS_WATCHED_BY_LABEL: bool = true;
}

/// Returns the worst of their states.
pub(crate) fn sync(ledger: &mut Ledger<'_>, framework: &Framework) -> State {
    let users: Vec<_> = ledger.roster.active.iter().collect();
    for wanted in framework.config_maps.iter().filter(|_| !users.is_empty()) {
        ledger.keep::<ConfigMap>(
            wanted.name(),
            &users,
            || wanted.to_object(),
            |found| merge_diff(&json!({"data": found.data}), &json!({"data": wanted.data})),
        );
    }
    // No pod could start again without a ConfigMap that it reads.
    ledger.release_others::<ConfigMap>(|found| {
        found.meta.name() == crate::framework::NAME || framework.mentions(found.meta.name())
    });
    framework.config_maps.iter().map(|wanted| ledger.state(CONFIG_MAP, wanted.name())).max().unwrap_or_default()
}
