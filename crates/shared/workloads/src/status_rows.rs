//! The row that `yurt-manager status` shows for a workload of any kind.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::json;
use yurt_api::{
    Kind, Meta, Object, Record,
    condition::{self, Condition},
    rolloutpolicy::{self, RolloutState, WorkloadStatus},
};
use yurt_rollout::{RolloutRecord, RolloutSummary, reasons, record};
use yurt_runtime::{
    View, Watch,
    status_rows::{
        DetailTable, Health, KnownReasons, NegativeCondition, SiteKind, StatusKind, StatusRow, StatusSection,
        cells::{count, progress_bar},
    },
};

static SECTION: StatusSection =
    StatusSection { title: "WORKLOADS", columns: &["READY", "UPDATED", "ROLLOUT"], max_rows: 6, mixes_kinds: true };

const ROLLOUT_COLUMNS: &[&str] = &[
    "POLICY",
    "ID",
    "REVISION",
    "LAST GOOD",
    "UPDATED",
    "UPDATING",
    "WAITING",
    "OFFLINE",
    "FAILED",
    "DRIFTED",
    "PINNED",
];

/// How many failed pools a row names.
const MAX_NAMED: usize = 3;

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
    let status = rollout.as_ref().map(|rollout| &rollout.status);
    let is_ready = condition::find(conditions, condition::READY).is_some_and(Condition::holds);
    if progress.ready_ignores_offline_sites
        && row.health == Health::Healthy
        && is_ready
        && let Some(problem) = offline_sites(progress, status)
    {
        row.add_problem(Health::Offline, problem);
    }
    if let Some(status) = status {
        judge_rollout(&mut row, status);
    }
    // A pinned site is meant to lack the spec, so only the rollout can tell whether any other does.
    let only_pinned_lack = status.is_some_and(|status| {
        let [updated_pools, unfinished @ .., pinned] = pool_counts(status);
        // A DaemonSet's record may still be about the template before. Fewer nodes are then updated than it has pools.
        let is_current = progress.rollout.is_some() || updated.is_some_and(|nodes| nodes >= updated_pools);
        pinned > 0 && is_current && status.state == RolloutState::Complete && unfinished == [0; 5]
    });
    // Unlike Ready, conditions such as AppReady wait for the pinned sites too.
    let is_about_pins = |it: &Condition| {
        only_pinned_lack && is_ready && it.status == "False" && reasons.health(&it.reason) == Health::Waiting
    };
    row.judge_conditions(conditions.iter().filter(|it| !is_about_pins(it)), progress.negative_conditions, reasons);
    if let Some(updated) = updated.filter(|updated| *updated < total && !only_pinned_lack) {
        row.add_problem(Health::Waiting, format!("{unit} not updated: {}", total - updated));
    } else if ready < total {
        row.add_problem(Health::Waiting, format!("{unit} not ready: {}", total - ready));
    }
    if let Some(status) = status.filter(|_| row.health == Health::Healthy) {
        row.message = remark(status);
    }
    row
}

/// For a workload that is Ready. A site that lacks something is then offline, unless the rollout has left it out.
fn offline_sites(progress: &WorkloadProgress<'_>, status: Option<&WorkloadStatus>) -> Option<String> {
    let WorkloadProgress { unit, total, ready, updated, .. } = *progress;
    match status.map(pool_counts) {
        Some([_, _, waiting, offline, failed, _, pinned]) if waiting + failed + pinned > 0 => {
            // The rollout counts a pool that went offline after its update as updated, so only `ready` shows it.
            match total.saturating_sub(ready) {
                0 => (offline > 0).then(|| format!("pools offline: {offline}")),
                unready => Some(format!("{unit} offline, or left out and not ready: {unready}")),
            }
        }
        _ => Some(total.saturating_sub(ready.min(updated.unwrap_or(total))))
            .filter(|lacking| *lacking > 0)
            .map(|lacking| format!("{unit} offline: {lacking}; the others run the spec")),
    }
}

/// What is worth knowing of a workload that is healthy.
fn remark(status: &WorkloadStatus) -> String {
    let pause = status.paused.then_some("it is paused, so the next change will wait");
    let pins = (status.pinned > 0).then_some(status.message.as_str());
    pause.into_iter().chain(pins).collect::<Vec<_>>().join("; ")
}

/// How many pools are updated, updating, waiting, offline, failed, drifted and pinned. Each is in exactly one count.
pub fn pool_counts(status: &WorkloadStatus) -> [usize; 7] {
    [status.updated, status.updating, status.waiting, status.offline, status.failed, status.drifted, status.pinned]
        .map(|count| count.try_into().unwrap_or_default())
}

fn judge_rollout(row: &mut StatusRow, status: &WorkloadStatus) {
    let is_complete = status.state == RolloutState::Complete;
    if status.state.needs_attention() {
        row.add_problem(Health::Failing, &status.message);
    }
    // A rollout can go on, and complete, although some pools have failed, have drifted or cannot pull.
    if status.failed > 0 {
        let named = status.failed_pools[..status.failed_pools.len().min(MAX_NAMED)].join(", ");
        let named = match status.failed_pools.len() {
            0 => named,
            1..=MAX_NAMED => format!(" ({named})"),
            _ => format!(" ({named}, …)"),
        };
        let meanwhile = if is_complete { String::new() } else { format!("; {}", status.message) };
        row.add_problem(Health::Failing, format!("pools failed: {}{named}{meanwhile}", status.failed));
    }
    if !is_complete {
        row.add_problem(Health::Waiting, &status.message);
    }
    if status.drifted > 0 {
        row.add_problem(Health::Waiting, format!("pools drifted: {}", status.drifted));
    }
    if status.waiting > 0 {
        row.add_problem(Health::Waiting, &status.message);
    }
}

fn cells(progress: &WorkloadProgress<'_>, rollout: Option<&RolloutField<'_>>) -> Vec<String> {
    let WorkloadProgress { unit, total, ready, updated, .. } = *progress;
    let bar = match rollout.filter(|rollout| rollout.policy.is_some()).map(|rollout| pool_counts(&rollout.status)) {
        Some(counts @ [updated, updating, ..]) => progress_bar(updated, updating, counts.iter().sum()),
        None => updated.map(|updated| progress_bar(updated, 0, total)).unwrap_or_default(),
    };
    let noteworthy = rollout.filter(|RolloutField { policy, status }| {
        policy.is_some() || status.state != RolloutState::Complete || status.paused || status.pinned > 0
    });
    vec![format!("{ready}/{total} {unit}"), bar, noteworthy.map(|rollout| stage(&rollout.status)).unwrap_or_default()]
}

/// Such as `Waiting at eu (needs approval, 1 pinned)`. A row has one message, and these must not hide behind it.
fn stage(status: &WorkloadStatus) -> String {
    let causes = [
        (reasons::AWAITING_APPROVAL, "needs approval"),
        (reasons::PULLING, "pulling"),
        (reasons::PULL_FAILED, "cannot pull"),
        (reasons::NO_DATA, "no data"),
        (reasons::FROZEN, "frozen"),
        (reasons::ABORTED, "aborted"),
        (reasons::UNDONE, "undone"),
    ];
    let notes = [
        causes.iter().find(|(reason, _)| reason.name == status.reason).map(|(_, words)| (*words).to_owned()),
        status.paused.then(|| "paused".to_owned()),
        (status.failed > 0 && !status.state.needs_attention()).then(|| format!("{} failed", status.failed)),
        (status.pinned > 0).then(|| format!("{} pinned", status.pinned)),
    ];
    let notes: Vec<String> = notes.into_iter().flatten().collect();
    let wave = if status.wave.is_empty() { String::new() } else { format!(" at {}", status.wave) };
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    format!("{}{wave}{notes}", status.state.as_str())
}

fn rollout_table(RolloutField { policy, status }: &RolloutField<'_>) -> DetailTable {
    let names =
        [policy.unwrap_or_default(), &status.id, &status.revision, &status.last_good_revision].map(str::to_owned);
    let cells = names.into_iter().chain(pool_counts(status).map(|count| count.to_string()));
    DetailTable { columns: ROLLOUT_COLUMNS, cells: cells.collect() }
}
