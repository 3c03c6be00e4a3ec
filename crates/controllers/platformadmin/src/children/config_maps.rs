//! The ConfigMaps that the framework lists.

use serde_json::json;
use yurt_api::{json::merge_diff, kind::CONFIG_MAP};
use yurt_kubernetes::cached::config_map::ConfigMap;

use super::{Child, ChildPlanner, ChildState};
use crate::framework::Framework;

impl Child for ConfigMap {
    const LABEL_VALUE: &'static str = "Configmap";
    const IS_WATCHED_BY_LABEL: bool = true;
}

/// Returns the worst of their states.
pub(crate) fn sync(planner: &mut ChildPlanner<'_>, framework: &Framework) -> ChildState {
    let users: Vec<_> = planner.platforms.active.iter().collect();
    for wanted in framework.config_maps.iter().filter(|_| !users.is_empty()) {
        planner.keep::<ConfigMap>(
            wanted.name(),
            &users,
            || wanted.to_object(),
            |found| merge_diff(&json!({"data": found.data}), &json!({"data": wanted.data})),
        );
    }
    // No pod could start again without a ConfigMap that it reads.
    planner.release_others::<ConfigMap>(|found| {
        found.meta.name() == crate::framework::NAME || framework.mentions(found.meta.name())
    });
    framework.config_maps.iter().map(|wanted| planner.state(CONFIG_MAP, wanted.name())).max().unwrap_or_default()
}
