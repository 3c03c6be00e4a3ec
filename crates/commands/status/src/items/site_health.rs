//! What the sites of a workload say about its health, and about that of their pools.

use std::collections::HashMap;

use yurt_api::rolloutpolicy::{SiteState, SiteStatus};

use crate::report::{Facts, Health, Item};

/// A rollout that is under way or held is no trouble of the pool's, and the pool's own nodes say whether it is offline.
fn trouble(site: &SiteStatus) -> Option<(Health, &'static str)> {
    match site.state {
        SiteState::Failed => Some((Health::Failing, "has failed")),
        SiteState::Drifted => Some((Health::Waiting, "was edited by hand")),
        SiteState::Unready => Some((Health::Waiting, "is not ready")),
        SiteState::Updating | SiteState::Waiting | SiteState::Soaking | SiteState::Updated | SiteState::Offline => None,
    }
}

fn with_cause(finding: String, site: &SiteStatus) -> String {
    if site.message.is_empty() { finding } else { format!("{finding}: {}", site.message) }
}

/// Its status mostly says as much, but a DaemonSet's is not ours, and any status may trail.
pub(crate) fn judge_workload(workload: &mut Item, sites: &[SiteStatus]) {
    for (site, (health, words)) in sites.iter().filter_map(|site| Some((site, trouble(site)?))) {
        let place = site.node.as_ref().map_or_else(|| format!("in pool {}", site.pool), |it| format!("on node {it}"));
        workload.find(health, with_cause(format!("it {words} {place}"), site));
    }
}

/// The worst that a workload says of each pool, and of equal findings the first.
#[derive(Default)]
pub(crate) struct PoolFindings(HashMap<String, (Health, String)>);

impl PoolFindings {
    pub(crate) fn add(&mut self, workload: &Item, sites: &[SiteStatus]) {
        for (site, (health, words)) in sites.iter().filter_map(|site| Some((site, trouble(site)?))) {
            if self.0.get(&site.pool).is_none_or(|(known, _)| health < *known) {
                let place = site.node.as_ref().map_or_else(|| "here".to_owned(), |node| format!("on node {node}"));
                let finding = with_cause(format!("{} {words} {place}", workload.argument()), site);
                self.0.insert(site.pool.clone(), (health, finding));
            }
        }
    }

    pub(crate) fn judge_pools(mut self, items: &mut [Item]) {
        for pool in items.iter_mut().filter(|item| matches!(item.facts, Facts::Pool { .. })) {
            if let Some((health, finding)) = self.0.remove(&pool.name) {
                pool.find(health, finding);
            }
        }
    }
}
