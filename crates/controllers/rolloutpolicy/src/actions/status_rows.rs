//! RolloutActions in `yurt-manager status`. The report on the whole fleet shows their effect on the workloads instead.

use serde_json::json;
use yurt_api::{
    Object,
    rolloutaction::{self, ActionPhase, RolloutAction},
};
use yurt_rollout::action::{self, ActionVerb};
use yurt_runtime::status_rows::{Health, StatusKind, StatusRow, StatusScope, StatusSection};

pub(crate) const STATUS_KIND: StatusKind = StatusKind {
    scope: StatusScope::Kind,
    ..StatusKind::of::<RolloutAction>(rolloutaction::DEFINITION.short_names, 85, |view, _| {
        view.list().iter().map(|action| row(action)).collect()
    })
};

static SECTION: StatusSection =
    StatusSection { title: "ACTIONS", columns: &["ACTION", "WORKLOAD", "AUTHOR"], max_rows: 3, mixes_kinds: false };

fn row(action: &Object<RolloutAction>) -> StatusRow {
    let RolloutAction { spec, status } = &action.body;
    let verb = ActionVerb::parse(spec).map(|verb| verb.to_string()).unwrap_or_default();
    let workload =
        action::workload_of(action).map(|(kind, key)| format!("{}/{}", kind.name.to_lowercase(), key.name()));
    let fields = json!({"action": verb, "workload": workload, "author": spec.author, "phase": status.phase});
    let cells = vec![verb, workload.unwrap_or_default(), spec.author.clone()];
    let mut row = StatusRow::new(rolloutaction::KIND, &action.meta, &SECTION, cells, fields);
    match status.phase {
        None if status.message.is_empty() => row.add_problem(Health::Waiting, "it has not been answered yet"),
        None | Some(ActionPhase::InForce) => row.add_problem(Health::Waiting, &status.message),
        Some(ActionPhase::Refused) => row.add_problem(Health::Failing, &status.message),
        Some(ActionPhase::Applied | ActionPhase::Ended | ActionPhase::Stale) => {}
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_waits_while_it_is_open_and_fails_if_it_was_refused() {
        let row_in = |phase: Option<&str>| {
            let workload = json!({"kind": "YurtAppSet", "name": "till"});
            let spec = json!({"action": "Pin", "pool": "lab", "workload": workload, "author": "ann"});
            row(&Object::from_value(&json!({"spec": spec, "status": {"phase": phase}})).unwrap())
        };
        let healths = [None, Some("InForce"), Some("Refused"), Some("Stale")].map(|phase| row_in(phase).health);
        assert_eq!(healths, [Health::Waiting, Health::Waiting, Health::Failing, Health::Healthy]);
        assert_eq!(row_in(None).cells, ["pin --pool lab", "yurtappset/till", "ann"]);
    }
}
