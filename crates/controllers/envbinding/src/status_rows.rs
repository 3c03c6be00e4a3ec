//! EnvBindings in `yurt-manager status`.
//!
//! Their planner is not consulted, because it needs dry runs and programs. It copies every reason into a condition.

use serde::Deserialize;
use serde_json::json;
use yurt_api::{Kind, Object, Record, condition::Condition, envbinding};
use yurt_runtime::status_rows::{
    Health, KnownReasons, NegativeCondition, StatusKind, StatusRow, StatusSection, cells::progress_bar,
};

use crate::reasons::WARNING;

pub(crate) const KINDS: &[StatusKind] =
    &[StatusKind::of::<ListedBinding>(&["envbind", "binding", "bindings"], 100, |view, reasons| {
        view.list().iter().map(|binding| row(binding, reasons)).collect()
    })];

static SECTION: StatusSection =
    StatusSection { title: "BINDINGS", columns: &["READY", "PHASE"], max_rows: 3, mixes_kinds: false };

/// Only what is shown, so that a binding whose spec cannot be read still has a row.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct ListedBinding {
    status: Status,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    phase: String,
    conditions: Vec<Condition>,
    environments: Vec<ClusterCounts>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct ClusterCounts {
    clusters: u32,
    ready: u32,
    offline: u32,
    failed: u32,
}

impl Record for ListedBinding {
    const KIND: &'static Kind = envbinding::KIND;
}

fn row(binding: &Object<ListedBinding>, reasons: &KnownReasons) -> StatusRow {
    let Status { observed_generation, phase, conditions, environments } = &binding.status;
    let sum = |field: fn(&ClusterCounts) -> u32| environments.iter().map(|env| field(env) as usize).sum::<usize>();
    let (destinations, ready) = (sum(|env| env.clusters), sum(|env| env.ready));
    let (offline, failed) = (sum(|env| env.offline), sum(|env| env.failed));
    let cells = vec![progress_bar(ready, 0, destinations), phase.clone()];
    let fields =
        json!({"phase": phase, "destinations": destinations, "ready": ready, "offline": offline, "failed": failed});

    let mut row = StatusRow::new(envbinding::KIND, &binding.meta, &SECTION, cells, fields);
    row.check_generation(&binding.meta, *observed_generation);
    row.judge_conditions(conditions, &[NegativeCondition { name: WARNING.name, health: Health::Waiting }], reasons);
    if offline > 0 {
        row.add_problem(Health::Offline, format!("destinations offline: {offline}"));
    }
    StatusRow { conditions: conditions.clone(), ..row }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_binding_adds_up_its_environments() {
        let environments = json!([{"clusters": 2, "ready": 2}, {"clusters": 3, "ready": 2, "offline": 1}]);
        let with = |condition: Value| {
            let binding = json!({"status": {"environments": environments, "conditions": [condition]}});
            row(&Object::from_value(&binding).unwrap(), &KnownReasons::of(crate::CONTROLLERS))
        };
        let ready = with(json!({"type": "Ready", "status": "True"}));
        assert_eq!((ready.health, ready.message.as_str()), (Health::Offline, "destinations offline: 1"));
        assert_eq!((&ready.fields["ready"], &ready.fields["destinations"]), (&json!(4), &json!(5)));
        let failed = with(json!({"type": "Ready", "status": "False", "reason": "Failed", "message": "no cluster"}));
        assert_eq!((failed.health, failed.message.as_str()), (Health::Failing, "no cluster"));
    }
}
