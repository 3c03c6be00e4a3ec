//! The row that `yurt-manager status` shows for a workload of any kind.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::json;
use yurt_api::{
    Kind, Meta, Object, Record,
    condition::{self, Condition},
    rolloutpolicy::{self, RolloutState, WorkloadStatus},
};
use yurt_rollout::{RolloutRecord, RolloutSummary, record};
use yurt_runtime::{
    View, Watch,
    status_rows::{
        DetailTable, Health, KnownReasons, NegativeCondition, SiteKind, StatusKind, StatusRow, StatusSection,
        cells::{count, progress_bar},
    },
};

static SECTION: StatusSection =
    StatusSection { title: "WORKLOADS", columns: &["READY", "UPDATED", "ROLLOUT"], max_rows: 6, mixes_kinds: true };

const ROLLOUT_COLUMNS: &[&str] =
    &["POLICY", "REVISION", "LAST GOOD", "UPDATED", "UPDATING", "WAITING", "OFFLINE", "FAILED", "DRIFTED"];

/// What a workload's status says, in terms that every kind shares.
#[derive(Default)]
pub struct WorkloadProgress<'w> {
    /// What the counts count, such as `pools`.
    pub unit: &'static str,
    pub total: usize,
    pub ready: usize,
    /// `None` for a kind that does not say.
    pub updated: Option<usize>,
    /// Its `status.rollout`. Without one, the rollout's own record is read.
    pub rollout: Option<&'w WorkloadStatus>,
    pub conditions: &'w [Condition],
    pub negative_conditions: &'static [NegativeCondition],
    /// The generation that the status describes.
    pub observed_generation: Option<i64>,
    /// Whether its `Ready` condition speaks only for the sites that are online.
    pub ready_ignores_offline_sites: bool,
}

impl WorkloadProgress<'_> {
    /// For a workload that is rolled out site by site.
    pub fn of_sites(unit: &'static str, total: Option<i32>, ready: Option<i32>, updated: Option<i32>) -> Self {
        let (total, ready, updated) = (count(total), count(ready), Some(count(updated)));
        Self { unit, total, ready, updated, ready_ignores_offline_sites: true, ..Self::default() }
    }
}

/// The `rollout` field of a row.
#[derive(Serialize)]
struct RolloutField<'w> {
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<&'w str>,
    #[serde(flatten)]
    status: WorkloadStatus,
}

/// Lists the workloads of `W`. One that has `sites` can follow a RolloutPolicy, and is listed beside it.
pub const fn status_kind<W: Record>(
    aliases: &'static [&'static str],
    order: u16,
    sites: Option<SiteKind>,
    rows: fn(&View<'_>, &KnownReasons) -> Vec<StatusRow>,
) -> StatusKind {
    StatusKind {
        sources: || vec![Watch::<W>::all().into(), record::watch().into()],
        sites,
        listed_beside: if sites.is_some() { &[rolloutpolicy::KIND] } else { &[] },
        ..StatusKind::of::<W>(aliases, order, rows)
    }
}

/// Calls `row` for each workload of `W`, with what the rollout's record says of it.
pub fn rows<W: Record>(
    view: &View<'_>,
    row: impl Fn(&Object<W>, Option<&RolloutSummary>) -> StatusRow,
) -> Vec<StatusRow> {
    let records = view.list::<RolloutRecord>();
    let summaries = records.iter().filter_map(|record| Some((record.meta.namespace(), record.summary()?)));
    let recorded: HashMap<_, _> = summaries
        .filter(|(_, summary)| summary.status.kind == W::KIND.name)
        .map(|(namespace, summary)| ((namespace, summary.status.name.as_str()), summary))
        .collect();
    let recorded_for = |meta: &Meta| recorded.get(&(meta.namespace(), meta.name())).copied();
    view.list::<W>().iter().map(|workload| row(workload, recorded_for(&workload.meta))).collect()
}

pub fn row(
    kind: &'static Kind,
    meta: &Meta,
    progress: &WorkloadProgress<'_>,
    recorded: Option<&RolloutSummary>,
    reasons: &KnownReasons,
) -> StatusRow {
    let WorkloadProgress { unit, total, ready, updated, conditions, .. } = *progress;
    let policy = rolloutpolicy::named_by(meta);
    // A failure goes on holding a workload that names no policy any more. Its record then names none either.
    let recorded = recorded.filter(|summary| summary.policy == policy.unwrap_or_default());
    let rollout = progress.rollout.or(recorded.map(|summary| &summary.status)).map(|status| RolloutField {
        policy,
        status: WorkloadStatus { message: yurt_redact::message(&status.message), ..status.clone() },
    });

    let fields = json!({"unit": unit, "total": total, "ready": ready, "updated": updated, "rollout": rollout});
    let mut row = StatusRow {
        details: rollout.as_ref().map(rollout_table),
        conditions: conditions.to_vec(),
        parent: rollout.as_ref().and(policy).map(|name| (rolloutpolicy::KIND, name.into())),
        ..StatusRow::new(kind, meta, &SECTION, cells(progress, rollout.as_ref()), fields)
    };
    row.check_generation(meta, progress.observed_generation);
    // If the workload is Ready and some sites still lack something, those sites must be offline.
    let is_ready = condition::find(conditions, condition::READY).is_some_and(Condition::holds);
    let lacking = total.saturating_sub(ready.min(updated.unwrap_or(total)));
    if progress.ready_ignores_offline_sites && row.health == Health::Healthy && is_ready && lacking > 0 {
        row.add_problem(Health::Offline, format!("{unit} offline: {lacking}; the others run the spec"));
    }
    if let Some(rollout) = &rollout {
        judge_rollout(&mut row, &rollout.status);
    }
    row.judge_conditions(conditions, progress.negative_conditions, reasons);
    if let Some(updated) = updated.filter(|updated| *updated < total) {
        row.add_problem(Health::Waiting, format!("{unit} not updated: {}", total - updated));
    } else if ready < total {
        row.add_problem(Health::Waiting, format!("{unit} not ready: {}", total - ready));
    }
    row
}

/// How many pools are updated, updating, waiting, offline, failed and drifted. Each is in exactly one count.
pub fn pool_counts(status: &WorkloadStatus) -> [usize; 6] {
    [status.updated, status.updating, status.waiting, status.offline, status.failed, status.drifted]
        .map(|count| count.try_into().unwrap_or_default())
}

fn judge_rollout(row: &mut StatusRow, status: &WorkloadStatus) {
    if status.state != RolloutState::Complete {
        row.add_problem(
            if status.state.needs_attention() { Health::Failing } else { Health::Waiting },
            &status.message,
        );
    }
    // A rollout can be complete although some pools have failed or drifted.
    for (count, health, word) in
        [(status.failed, Health::Failing, "failed"), (status.drifted, Health::Waiting, "drifted")]
    {
        if count > 0 {
            row.add_problem(health, format!("pools {word}: {count}"));
        }
    }
}

fn cells(progress: &WorkloadProgress<'_>, rollout: Option<&RolloutField<'_>>) -> Vec<String> {
    let WorkloadProgress { unit, total, ready, updated, .. } = *progress;
    let bar = match rollout.filter(|rollout| rollout.policy.is_some()).map(|rollout| pool_counts(&rollout.status)) {
        Some(counts @ [updated, updating, ..]) => progress_bar(updated, updating, counts.iter().sum()),
        None => updated.map(|updated| progress_bar(updated, 0, total)).unwrap_or_default(),
    };
    let noteworthy =
        rollout.filter(|rollout| rollout.policy.is_some() || rollout.status.state != RolloutState::Complete);
    let stage = noteworthy.map(|RolloutField { status, .. }| match status.wave.as_str() {
        "" => status.state.as_str().to_owned(),
        wave => format!("{} at {wave}", status.state.as_str()),
    });
    vec![format!("{ready}/{total} {unit}"), bar, stage.unwrap_or_default()]
}

fn rollout_table(RolloutField { policy, status }: &RolloutField<'_>) -> DetailTable {
    let names = [policy.unwrap_or_default().to_owned(), status.revision.clone(), status.last_good_revision.clone()];
    let cells = names.into_iter().chain(pool_counts(status).map(|count| count.to_string()));
    DetailTable { columns: ROLLOUT_COLUMNS, cells: cells.collect() }
}
