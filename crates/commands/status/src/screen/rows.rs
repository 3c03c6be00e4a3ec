//! The columns of each kind.

use jiff::Timestamp;
use yurt_api::rolloutpolicy::{State, WorkloadStatus};

use super::page::Cell;
use crate::{
    report::{Autonomy, Facts, Item, Progress, Rollout, pool_counts},
    text::{duration, moment},
};

const BAR: usize = 10;

pub(super) struct Section {
    pub(super) title: &'static str,
    /// Its share of one screen.
    pub(super) rows: usize,
    pub(super) columns: &'static [&'static str],
}

pub(super) fn section(facts: &Facts) -> &'static Section {
    match facts {
        Facts::Pool { .. } => &Section { title: "POOLS", rows: 8, columns: &["READY", "AUTONOMY", "DARK SINCE"] },
        Facts::Node { .. } => &Section { title: "NODES", rows: 3, columns: &["POOL", "AUTONOMY", "SILENT SINCE"] },
        Facts::Workload(_) => &Section { title: "WORKLOADS", rows: 6, columns: &["READY", "UPDATED", "ROLLOUT"] },
        Facts::Gateway { .. } => &Section { title: "GATEWAYS", rows: 3, columns: &["NODES", "TUNNEL", "PROXY"] },
        Facts::Binding { .. } => &Section { title: "BINDINGS", rows: 3, columns: &["READY", "PHASE"] },
        Facts::Request { .. } => &Section { title: "DECLINED REQUESTS", rows: 3, columns: &["REQUESTER", "AGE"] },
        Facts::Policy { .. } => &Section { title: "POLICIES", rows: 3, columns: &["WORKLOADS"] },
    }
}

/// A workload's is what `status` takes as an argument.
pub(super) fn name(item: &Item) -> String {
    match item.facts {
        Facts::Workload(_) => item.argument(),
        _ => item.key().to_string(),
    }
}

pub(super) fn cells(facts: &Facts, now: Timestamp) -> Vec<Cell> {
    let since = |time: &Option<Timestamp>| time.map(|time| moment(time, now)).unwrap_or_default();
    let texts = match facts {
        Facts::Pool { nodes, ready_nodes, dark_since, site_autonomy, autonomous_nodes } => {
            let autonomy = match autonomous_nodes {
                _ if *site_autonomy => "site".into(),
                None => "unknown".into(),
                Some(0) => "none".into(),
                Some(autonomous) => format!("{autonomous}/{nodes} nodes"),
            };
            vec![format!("{ready_nodes}/{nodes}"), autonomy, since(dark_since)]
        }
        Facts::Node { pool, silent_since, autonomy, .. } => {
            let autonomy = match autonomy {
                Autonomy::None => "none".into(),
                Autonomy::Site => "site".into(),
                Autonomy::Unlimited => "unlimited".into(),
                Autonomy::Limited(seconds) => duration(*seconds),
            };
            vec![pool.clone().unwrap_or_default(), autonomy, since(silent_since)]
        }
        Facts::Workload(Progress { unit, total, ready, updated, rollout }) => {
            let rollout = rollout.as_deref();
            let updated = match rollout.filter(|rollout| rollout.policy.is_some()) {
                Some(rollout) => rollout_bar(&rollout.status),
                None => updated.map(|updated| bar(updated, 0, *total)).unwrap_or_default(),
            };
            let noteworthy = rollout.filter(|it| it.policy.is_some() || it.status.state != State::Complete);
            let stage = noteworthy.map(|Rollout { status, .. }| match status.wave.as_str() {
                "" => status.state.as_str().to_owned(),
                wave => format!("{} at {wave}", status.state.as_str()),
            });
            vec![format!("{ready}/{total} {unit}"), updated, stage.unwrap_or_default()]
        }
        Facts::Gateway { nodes, tunnel, proxy } => vec![nodes.to_string(), tunnel.join(","), proxy.join(",")],
        Facts::Binding { phase, destinations, ready, .. } => vec![bar(*ready, 0, *destinations), phase.clone()],
        Facts::Request { requester, created } => {
            vec![requester.clone(), duration(now.as_second() - created.as_second())]
        }
        Facts::Policy { workloads } => vec![workloads.to_string()],
    };
    texts.into_iter().map(Cell::from).collect()
}

pub(super) const ROLLOUT_COLUMNS: &[&str] =
    &["POLICY", "REVISION", "LAST GOOD", "UPDATED", "UPDATING", "WAITING", "OFFLINE", "FAILED", "DRIFTED"];

pub(super) fn rollout_cells(Rollout { policy, status }: &Rollout) -> Vec<Cell> {
    let names = [policy.clone().unwrap_or_default(), status.revision.clone(), status.last_good_revision.clone()];
    names.into_iter().chain(pool_counts(status).map(|count| count.to_string())).map(Cell::from).collect()
}

fn rollout_bar(status: &WorkloadStatus) -> String {
    let counts = pool_counts(status);
    bar(counts[0], counts[1], counts.iter().sum())
}

/// It is full only when all is done, and empty only when nothing has begun.
fn bar(done: usize, under_way: usize, total: usize) -> String {
    if total == 0 {
        return String::new();
    }
    let filled = match done {
        0 => 0,
        _ if done >= total => BAR,
        _ => (done * BAR / total).clamp(1, BAR - 1),
    };
    let shaded = (under_way * BAR).div_ceil(total).min(BAR - filled);
    format!("{}{}{} {done}/{total}", "█".repeat(filled), "▒".repeat(shaded), "░".repeat(BAR - filled - shaded))
}
