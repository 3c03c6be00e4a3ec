//! Asks the manager's own planners about an object.

use std::collections::BTreeSet;

use jiff::Timestamp;
use yurt_api::{
    Key, Kind,
    kind::{NODE, POD},
    rolloutaction,
};
use yurt_runtime::{
    CacheOutage, EnabledController, Plan, ReadOnlyCache, Reconciler, client::ApiClient, status_rows::Explains,
};

use crate::{catalog::is_same_kind, report::ReportGap};

/// Beyond this many, one watch of all namespaces costs less than one of each.
const MAX_NAMESPACES: usize = 8;

/// The reconcilers that explain objects of `kind`, in the order in which their plans are shown.
pub(crate) fn explaining<'c>(controllers: &'c [EnabledController], kind: &Kind) -> Vec<(Explains, &'c Reconciler)> {
    let reconcilers = controllers.iter().flat_map(|controller| &controller.declaration.reconcilers);
    let declared = reconcilers.flat_map(|reconciler| reconciler.explained().iter().map(move |how| (*how, reconciler)));
    let mut found: Vec<_> = declared.filter(|(how, _)| is_same_kind(how.kind(), kind)).collect();
    found.sort_by_key(|(how, _)| *how);
    found
}

/// Those of them whose key is the object's own.
pub(crate) fn keyed_by<'c>(controllers: &'c [EnabledController], kind: &Kind) -> Vec<&'c Reconciler> {
    let own = explaining(controllers, kind).into_iter().filter(|(how, _)| !matches!(how, Explains::Group(_)));
    own.map(|(_, reconciler)| reconciler).collect()
}

/// Fails with a cause that can follow "because".
pub(crate) async fn consult(
    cache: &ReadOnlyCache,
    planner: &Reconciler,
    key: &Key,
    now: Timestamp,
) -> Result<Plan, String> {
    let mut may_matter = None;
    for source in planner.sources() {
        match cache.blind_spot(source) {
            None | Some(CacheOutage::Stale) => {}
            // The rollout's record holds the pauses and pins that the manager has seen, and the planner then keeps those.
            Some(CacheOutage::Forbidden) if source.kind == rolloutaction::KIND => {}
            // The planner of a workload in pools reads these only while a site pulls its images.
            Some(outage @ CacheOutage::Forbidden) if [NODE, POD].contains(&source.kind) => {
                may_matter.get_or_insert_with(|| ReportGap::new(source.kind, outage).message);
            }
            Some(outage) => return Err(ReportGap::new(source.kind, outage).message),
        }
    }
    cache.consult(planner, key, now).await.map_err(|error| may_matter.unwrap_or_else(|| format!("{error:#}")))
}

/// The watches that the planners of some workloads need. None is opened until a workload is in trouble, so a healthy
/// fleet costs no list of Deployments or pods.
#[derive(Default)]
pub(crate) struct OnDemandCache {
    /// Each kind of workload and namespace that it serves.
    scopes: BTreeSet<(&'static Kind, String)>,
    cache: Option<ReadOnlyCache>,
}

impl OnDemandCache {
    /// The watches start afresh if one of `scopes` is new.
    pub(crate) async fn cover(
        &mut self,
        scopes: impl IntoIterator<Item = (&'static Kind, String)>,
        controllers: &[EnabledController],
        api: &ApiClient,
    ) -> Option<&ReadOnlyCache> {
        let known = self.scopes.len();
        self.scopes.extend(scopes);
        if self.scopes.len() > known {
            let namespaces: BTreeSet<&String> = self.scopes.iter().map(|(_, namespace)| namespace).collect();
            let sources = self.scopes.iter().flat_map(|(kind, namespace)| {
                let namespace = Some(namespace.as_str()).filter(|_| namespaces.len() <= MAX_NAMESPACES);
                let sources = keyed_by(controllers, kind).into_iter().flat_map(Reconciler::sources);
                sources.map(move |source| source.clone().within(namespace))
            });
            self.cache = Some(ReadOnlyCache::start(api, sources.collect(), None).await);
        }
        self.cache.as_ref()
    }
}
