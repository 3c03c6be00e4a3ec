//! PlatformAdmins in `yurt-manager status`.

use serde::Deserialize;
use yurt_api::{Kind, Object, Reason, Record, Severity, condition::Condition};
use yurt_runtime::status_rows::{KnownReasons, StatusKind, StatusRow, cells::count};
use yurt_workloads::status_rows::{self, WorkloadProgress};

pub(crate) const KINDS: &[StatusKind] = &[StatusKind {
    foreign_reasons: &[
        Reason { name: "ServiceProvisioningFailed", ..OLD_FAILURE },
        Reason { name: "DeploymentProvisioningFailed", ..OLD_FAILURE },
    ],
    ..status_rows::status_kind::<ListedPlatform>(&["pa"], 70, None, |view, reasons| {
        view.list().iter().map(|platform| row(platform, reasons)).collect()
    })
}];

const OLD_FAILURE: Reason = Reason {
    name: "",
    severity: Severity::Failing,
    about: "OpenYurt could not write a component of a v1alpha1 platform.",
};

/// The status alone, which is the same in every version.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct ListedPlatform {
    status: Option<Status>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    ready_component_num: Option<i32>,
    unready_component_num: Option<i32>,
    conditions: Vec<Condition>,
}

impl Record for ListedPlatform {
    const KIND: &'static Kind = crate::checks::PLATFORMS.kind;
}

fn row(platform: &Object<ListedPlatform>, reasons: &KnownReasons) -> StatusRow {
    let absent = Status::default();
    let status = platform.status.as_ref().unwrap_or(&absent);
    let (ready, unready) = (status.ready_component_num, status.unready_component_num);
    // OpenYurt counts the components, and leaves the generation unset or at the CRD's default.
    let noted = status.observed_generation.filter(|generation| *generation > 0);
    let progress = WorkloadProgress {
        unit: "components",
        total: count(ready) + count(unready),
        ready: count(ready),
        conditions: &status.conditions,
        observed_generation: noted.or(ready.or(unready).map(|_| platform.meta.generation)),
        ..WorkloadProgress::default()
    };
    status_rows::row(ListedPlatform::KIND, &platform.meta, &progress, None, reasons)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use yurt_runtime::status_rows::Health;

    use super::*;

    fn with_status(status: &Value) -> StatusRow {
        let platform = Object::from_value(&json!({"metadata": {"generation": 2}, "status": status})).unwrap();
        row(&platform, &KnownReasons::of(crate::CONTROLLERS))
    }

    #[test]
    fn statuses_that_upstream_wrote_are_understood() {
        let ready = json!(with_status(&json!({"readyComponentNum": 6})));
        let counts = ["unit", "ready", "total", "health"].map(|field| ready[field].to_string());
        assert_eq!(counts.join(" "), r#""components" 6 6 "Healthy""#);
        assert_eq!(with_status(&Value::Null).health, Health::Waiting);
        let defaulted = |ready: Value| with_status(&json!({"observedGeneration": -1, "readyComponentNum": ready}));
        assert_eq!(defaulted(json!(6)).health, Health::Healthy);
        assert_eq!(defaulted(Value::Null).health, Health::Waiting);
        for reason in ["ComponentProvisioningFailed", "ConfigmapProvisioningFailed", "ServiceProvisioningFailed"] {
            let conditions = json!([{"type": "ComponentAvailable", "status": "False", "reason": reason}]);
            assert_eq!(with_status(&json!({"conditions": conditions})).health, Health::Failing, "{reason}");
        }
    }
}
