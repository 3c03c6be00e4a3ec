//! Without a policy the manager keeps no record of a DaemonSet. If its pods tolerate every taint, Kubernetes' counts wait
//! for ever for a node that is offline. So the DaemonSet's own planner is asked which nodes those are.

use jiff::Timestamp;
use yurt_api::{
    condition::Readiness,
    rolloutpolicy::{SiteState, SiteStatus},
};
use yurt_runtime::{ReadOnlyCache, Reconciler, client::ApiClient};

use super::WorkloadSnapshot;

pub(crate) struct OfflineNodes<'a> {
    planner: Option<&'a Reconciler>,
    /// Its watches are opened only once the counts fall short.
    cache: Option<ReadOnlyCache>,
}

impl<'a> OfflineNodes<'a> {
    pub(crate) fn new(planner: Option<&'a Reconciler>) -> Self {
        Self { planner, cache: None }
    }

    /// Makes the snapshot ready if only offline nodes are behind. For a user who may not watch pods and nodes, the
    /// counts stand.
    pub(crate) async fn excuse(&mut self, api: &ApiClient, snapshot: &mut WorkloadSnapshot) {
        let (reading, key) = (&mut snapshot.reading, &snapshot.workload.key);
        let is_short = reading.is_current && reading.readiness != Some(Readiness::Ready);
        let Some((planner, updated)) = self.planner.zip(reading.updated_nodes).filter(|_| is_short) else { return };
        let cache = match &mut self.cache {
            Some(cache) => cache,
            none => none
                .insert(ReadOnlyCache::start(api, planner.sources().cloned().collect(), Some(key.namespace())).await),
        };
        if planner.sources().all(|source| cache.blind_spot(source).is_none())
            && let Ok(plan) = cache.consult(planner, key, Timestamp::now()).await
            && let Some(offline) = only_offline(&plan.sites, updated)
        {
            (reading.readiness, reading.offline_nodes) = (Some(Readiness::Ready), offline);
        }
    }
}

/// How many sites are offline, if all the others and at least one are updated. `counted` is how many Kubernetes counts
/// as updated. If the planner sees more, its watch has yet to show the last edit.
pub(crate) fn only_offline(sites: &[SiteStatus], counted: usize) -> Option<usize> {
    let [updated, offline] =
        [SiteState::Updated, SiteState::Offline].map(|state| sites.iter().filter(|site| site.state == state).count());
    (offline > 0 && (1..=counted).contains(&updated) && updated + offline == sites.len()).then_some(offline)
}
