//! RolloutPolicies in `yurt-manager status`. The report on the whole fleet lists their workloads instead.

use serde_json::json;
use yurt_api::{
    Object,
    rolloutpolicy::{self, RolloutPolicy},
};
use yurt_runtime::status_rows::{Health, StatusKind, StatusRow, StatusScope, StatusSection, cells::count};

use crate::reasons::{COMPLETE, HEALTHY};

pub(crate) const KINDS: &[StatusKind] = &[POLICIES, crate::actions::STATUS_KIND];

const POLICIES: StatusKind = StatusKind {
    scope: StatusScope::Kind,
    ..StatusKind::of::<RolloutPolicy>(rolloutpolicy::DEFINITION.short_names, 80, |view, _| {
        view.list().iter().map(|policy| row(policy)).collect()
    })
};

static SECTION: StatusSection =
    StatusSection { title: "POLICIES", columns: &["WORKLOADS"], max_rows: 3, mixes_kinds: false };

fn row(policy: &Object<RolloutPolicy>) -> StatusRow {
    let status = &policy.status;
    let workloads = count(status.total_workloads);
    let (cells, fields) = (vec![workloads.to_string()], json!({"workloads": workloads}));
    let mut row = StatusRow::new(rolloutpolicy::KIND, &policy.meta, &SECTION, cells, fields);
    row.check_generation(&policy.meta, status.observed_generation);
    for unmet in status.conditions.iter().filter(|condition| !condition.holds()) {
        if unmet.name == HEALTHY {
            row.add_problem(Health::Failing, &unmet.message);
        } else if unmet.name == COMPLETE {
            row.add_problem(Health::Waiting, &unmet.message);
        }
    }
    StatusRow { conditions: status.conditions.clone(), ..row }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_fails_while_it_is_not_healthy_and_waits_while_it_is_not_complete() {
        let health = |unmet: &str| {
            let policy = json!({"status": {"conditions": [{"type": unmet, "status": "False"}]}});
            row(&Object::from_value(&policy).unwrap()).health
        };
        assert_eq!(["Healthy", "Complete", "Stalled"].map(health), [Health::Failing, Health::Waiting, Health::Healthy]);
    }
}
