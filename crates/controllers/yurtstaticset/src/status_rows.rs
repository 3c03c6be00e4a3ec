//! YurtStaticSets in `yurt-manager status`.

use yurt_api::{
    Object,
    yurtstaticset::{self, YurtStaticSet},
};
use yurt_rollout::RolloutSummary;
use yurt_runtime::status_rows::{KnownReasons, SiteKind, StatusKind, StatusRow};
use yurt_workloads::status_rows::{self, WorkloadProgress};

pub(crate) const KINDS: &[StatusKind] = &[status_rows::status_kind::<YurtStaticSet>(
    yurtstaticset::DEFINITION.short_names,
    50,
    Some(SiteKind::StaticPod),
    |view, reasons| status_rows::rows(view, |set, recorded| row(set, recorded, reasons)),
)];

fn row(set: &Object<YurtStaticSet>, recorded: Option<&RolloutSummary>, reasons: &KnownReasons) -> StatusRow {
    let status = &set.status;
    // OpenYurt counts the nodes and never notes the generation.
    let noted = status.observed_generation.filter(|generation| *generation > 0);
    let progress = WorkloadProgress {
        rollout: status.rollout.rollout.as_ref(),
        conditions: &status.conditions,
        observed_generation: noted.or(status.total_number.map(|_| set.meta.generation)),
        ..WorkloadProgress::of_sites("nodes", status.total_number, status.ready_number, status.upgraded_number)
    };
    status_rows::row(yurtstaticset::KIND, &set.meta, &progress, recorded, reasons)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_status_that_upstream_wrote_is_understood() {
        let status = json!({"observedGeneration": 0, "totalNumber": 2, "readyNumber": 2, "upgradedNumber": 2});
        let set = Object::from_value(&json!({"metadata": {"generation": 2}, "status": status})).unwrap();
        let row = json!(row(&set, None, &KnownReasons::default()));
        let counts = ["unit", "ready", "total", "health"].map(|field| row[field].to_string());
        assert_eq!(counts.join(" "), r#""nodes" 2 2 "Healthy""#);
    }
}
