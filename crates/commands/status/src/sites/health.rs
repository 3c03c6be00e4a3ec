//! What the sites of a workload say about its health, and about that of their pools.

use std::collections::HashMap;

use yurt_api::{
    nodepool,
    rolloutpolicy::{SiteState, SiteStatus},
};
use yurt_rollout::reasons::PULL_FAILED;
use yurt_runtime::status_rows::{Health, StatusRow};

use crate::catalog::is_same_kind;

/// A rollout that is under way or held is not the pool's problem. Whether a pool is offline is told by its nodes.
fn trouble(site: &SiteStatus) -> Option<(Health, &'static str)> {
    match site.state {
        SiteState::Failed => Some((Health::Failing, "has failed")),
        SiteState::Drifted => Some((Health::Waiting, "was edited by hand")),
        SiteState::Unready => Some((Health::Waiting, "is not ready")),
        SiteState::Waiting if site.reason == Some(PULL_FAILED) => Some((Health::Waiting, "cannot pull its images")),
        SiteState::Updating
        | SiteState::Waiting
        | SiteState::Soaking
        | SiteState::Pinned
        | SiteState::Updated
        | SiteState::Offline => None,
    }
}

fn with_cause(problem: String, site: &SiteStatus) -> String {
    if site.message.is_empty() { problem } else { format!("{problem}: {}", site.message) }
}

/// The workload's status mostly says the same. But we do not write a DaemonSet's, and any status may be behind.
pub(crate) fn judge_workload(workload: &mut StatusRow, sites: &[SiteStatus]) {
    for (site, (health, words)) in sites.iter().filter_map(|site| Some((site, trouble(site)?))) {
        let place = site.node.as_ref().map_or_else(|| format!("in pool {}", site.pool), |it| format!("on node {it}"));
        workload.add_problem(health, with_cause(format!("it {words} {place}"), site));
    }
}

/// The worst problem that any workload has in each pool. Of equal problems the first is kept.
#[derive(Default)]
pub(crate) struct PoolProblems(HashMap<String, (Health, String)>);

impl PoolProblems {
    pub(crate) fn add(&mut self, workload: &StatusRow, sites: &[SiteStatus]) {
        for (site, (health, words)) in sites.iter().filter_map(|site| Some((site, trouble(site)?))) {
            if self.0.get(&site.pool).is_none_or(|(known, _)| health < *known) {
                let place = site.node.as_ref().map_or_else(|| "here".to_owned(), |node| format!("on node {node}"));
                let problem = with_cause(format!("{} {words} {place}", workload.argument()), site);
                self.0.insert(site.pool.clone(), (health, problem));
            }
        }
    }

    pub(crate) fn judge_pools(mut self, rows: &mut [StatusRow]) {
        for pool in rows.iter_mut().filter(|row| is_same_kind(row.kind, nodepool::KIND)) {
            if let Some((health, problem)) = self.0.remove(pool.key.name()) {
                pool.add_problem(health, problem);
            }
        }
    }
}
