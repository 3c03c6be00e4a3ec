//! What `yurt-manager doctor` checks for EnvBindings.

use serde::{Deserialize, de::IgnoredAny};
use yurt_api::{Object, envbinding};
use yurt_runtime::{
    Controller,
    checks::{AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest},
};

use crate::EnvBindingController;

const BINDINGS: ListRequest = ListRequest::all(envbinding::KIND);

pub(crate) const CHECKS: &[Check] =
    &[Check::new("env-bindings", 550, AppliesWhen::ControllerRuns(EnvBindingController::NAME), delivered_by_kubevela)
        .reading(&[BINDINGS])];

#[derive(Default, Deserialize)]
#[serde(default)]
struct CheckedBinding {
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    resource_tracker: Option<IgnoredAny>,
}

fn delivered_by_kubevela(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "KubeVela delivered these bindings. What its ResourceTracker owns is not adopted, and would run twice",
        cluster.titles(&BINDINGS, |binding: &Object<CheckedBinding>| binding.status.resource_tracker.is_some())?,
        "Stop KubeVela's controller. Once this manager has delivered them, delete the ResourceTracker.",
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    #[test]
    fn a_binding_that_kubevela_still_tracks_is_named() {
        let with = |status| CheckFixture::ours(CHECKS).with(&BINDINGS, "b", &json!({"status": status}));
        with(json!({"resourceTracker": {"name": "t"}})).finds("warning env-bindings", "home/b");
        with(json!({"phase": "Finished"})).passes();
    }
}
