//! Asking the manager's own planners.

use std::collections::BTreeSet;

use jiff::Timestamp;
use yurt_api::Key;
use yurt_runtime::{CacheOutage, EnabledController, Plan, ReadOnlyCache, Reconciler, client::ApiClient};

use crate::report::Gap;

/// Beyond this many, one watch of all namespaces costs less than one of each.
const MAX_NAMESPACES: usize = 8;

pub(crate) fn planners<'c>(
    controllers: &'c [EnabledController],
    names: &'c [&str],
) -> impl Iterator<Item = &'c Reconciler> {
    names.iter().flat_map(|name| ReadOnlyCache::planners(controllers, name))
}

/// Fails with a cause that can follow "because".
pub(crate) async fn consult(
    read_only_cache: &ReadOnlyCache,
    planner: &Reconciler,
    key: &Key,
    now: Timestamp,
) -> Result<Plan, String> {
    for source in planner.sources() {
        match read_only_cache.blind_spot(source) {
            None | Some(CacheOutage::Stale) => {}
            Some(blind_spot) => return Err(Gap::new(source.kind, blind_spot).message),
        }
    }
    read_only_cache.consult(planner, key, now).await.map_err(|error| format!("{error:#}"))
}

/// The watches that some planners need in some namespaces. None is opened until a workload there is in trouble, so a
/// healthy fleet costs no list of Deployments or pods.
#[derive(Default)]
pub(crate) struct OnDemand {
    scopes: BTreeSet<(&'static str, String)>,
    read_only_cache: Option<ReadOnlyCache>,
}

impl OnDemand {
    /// Each of `needs` is a planner's name and a namespace. The watches start afresh if one is new.
    pub(crate) async fn cover(
        &mut self,
        needs: impl IntoIterator<Item = (&'static str, String)>,
        controllers: &[EnabledController],
        api: &ApiClient,
    ) -> Option<&ReadOnlyCache> {
        let known = self.scopes.len();
        self.scopes.extend(needs);
        if self.scopes.len() > known {
            let namespaces: BTreeSet<&String> = self.scopes.iter().map(|(_, namespace)| namespace).collect();
            let sources = self.scopes.iter().flat_map(|(name, namespace)| {
                let namespace = Some(namespace.as_str()).filter(|_| namespaces.len() <= MAX_NAMESPACES);
                let sources = ReadOnlyCache::planners(controllers, name).flat_map(Reconciler::sources);
                sources.map(move |source| source.clone().within(namespace))
            });
            self.read_only_cache = Some(ReadOnlyCache::start(api, sources.collect(), None).await);
        }
        self.read_only_cache.as_ref()
    }
}
