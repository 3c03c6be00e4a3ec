//! DaemonSets in `yurt-manager status`.

use serde::Deserialize;
use yurt_api::{Kind, Object, Record, keys, kind, rolloutpolicy};
use yurt_rollout::RolloutSummary;
use yurt_runtime::status_rows::{KnownReasons, SiteKind, StatusKind, StatusRow, StatusScope};
use yurt_workloads::status_rows::{self, WorkloadProgress};

pub(crate) const KINDS: &[StatusKind] =
    &[status_rows::status_kind::<ListedDaemonSet>(&["ds"], 60, Some(SiteKind::DaemonPod), |view, reasons| {
        status_rows::rows(view, |set, recorded| row(set, recorded, reasons))
    })];

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct ListedDaemonSet {
    status: Status,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    desired_number_scheduled: Option<i32>,
    number_ready: Option<i32>,
    updated_number_scheduled: Option<i32>,
}

impl Record for ListedDaemonSet {
    const KIND: &'static Kind = kind::DAEMON_SET;
}

fn row(set: &Object<ListedDaemonSet>, recorded: Option<&RolloutSummary>, reasons: &KnownReasons) -> StatusRow {
    let Status { observed_generation, desired_number_scheduled, number_ready, updated_number_scheduled } = set.status;
    let progress = WorkloadProgress {
        observed_generation,
        ..WorkloadProgress::of_sites("nodes", desired_number_scheduled, number_ready, updated_number_scheduled)
    };
    // One that Kubernetes upgrades by itself is shown only when it is asked for by name.
    let is_ours =
        set.meta.annotations.non_empty(keys::UPDATE_STRATEGY).is_some() || rolloutpolicy::named_by(&set.meta).is_some();
    StatusRow {
        scope: if is_ours { StatusScope::Fleet } else { StatusScope::Object },
        ..status_rows::row(kind::DAEMON_SET, &set.meta, &progress, recorded, reasons)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_runtime::status_rows::Health;

    use super::*;

    #[test]
    fn a_failure_that_holds_a_daemon_set_outlasts_its_policy() {
        let recorded = json!({"policy": "", "status": {"state": "Halted", "message": "it stays held"}});
        let recorded = serde_json::from_value(recorded).unwrap();
        let row = row(&Object::default(), Some(&recorded), &KnownReasons::default());
        assert_eq!((row.health, row.message.as_str()), (Health::Failing, "it stays held"));
    }

    #[test]
    fn a_pin_excuses_only_its_own_nodes_even_if_the_record_is_behind() {
        let recorded = json!({"policy": "", "status": {"state": "Complete", "updated": 2, "pinned": 1}});
        let recorded = serde_json::from_value(recorded).unwrap();
        let health = |updated: i32| {
            let status = json!({"desiredNumberScheduled": 3, "numberReady": 3, "updatedNumberScheduled": updated});
            let set = Object::from_value(&json!({"status": status})).unwrap();
            row(&set, Some(&recorded), &KnownReasons::default()).health
        };
        assert_eq!([2, 0].map(health), [Health::Healthy, Health::Waiting]);
    }

    #[test]
    fn a_daemon_set_that_kubernetes_upgrades_is_shown_only_by_name() {
        assert_eq!(row(&Object::default(), None, &KnownReasons::default()).scope, StatusScope::Object);
    }
}
