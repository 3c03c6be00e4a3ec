//! Karmada: a Work for each object, in the execution namespace of each chosen cluster, on Karmada's own API server.
//!
//! Karmada deletes an object only with its Work, and keeps one status in a Work, so objects cannot share one.
//! Environments and bindings that deliver the same object do share its Work, and the last to leave deletes it.

mod allow_rule;
mod bundle;
mod delivery;
mod manifest;
mod progress;
mod stored;
mod wanted;
mod writes;

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Key, Kind, Meta,
    envbinding::{EngineName, Environment},
};
use yurt_runtime::{RequestRoute, Selection, View};

pub(crate) use self::allow_rule::AllowRule;
pub(super) use self::wanted::WantedObjects;
use self::{
    delivery::ClusterDelivery,
    manifest::WorkManifest,
    stored::{StoredWorks, WorkHolder},
    writes::{MemberCluster, WorkWrite},
};
use super::{
    BindingContext, DeliveryEngine, DeliveryProgress, Destination, PlannedWrites, conditions::HubConditions,
    minor_version,
};
use crate::{
    error::PlanResult,
    render::{RenderedObjects, identity},
};

pub(crate) const CLUSTER: &Kind = &Kind::cluster("cluster.karmada.io", "v1alpha1", "Cluster", "clusters");
pub(crate) const WORK: &Kind = &Kind::namespaced("work.karmada.io", "v1alpha1", "Work", "works");

pub(crate) struct KarmadaSettings {
    pub(crate) server: Option<RequestRoute>,
    pub(crate) allow_rules: Vec<AllowRule>,
}

/// Karmada's API server, as one plan reads it.
#[derive(Clone, Copy)]
struct KarmadaServer<'a> {
    view: &'a View<'a>,
    route: &'a RequestRoute,
}

impl<'a> KarmadaServer<'a> {
    fn list(self, kind: &'static Kind, selection: Selection) -> PlanResult<&'a [Value]> {
        let found = self.view.try_fetch_all(self.route, kind, selection)?;
        Ok(found.map_err(|error| format!("cannot list Karmada's {}: {error}", kind.plural))?)
    }
}

fn meta(object: &Value) -> PlanResult<Meta> {
    Ok(Meta::deserialize(&object["metadata"]).map_err(|_| "Karmada sent an object that cannot be read".to_owned())?)
}

/// By name.
type ClustersByName<'a> = BTreeMap<String, (Meta, &'a Value)>;

pub(crate) struct KarmadaEngine<'a> {
    context: BindingContext<'a>,
    settings: &'a KarmadaSettings,
    clusters: OnceCell<PlanResult<ClustersByName<'a>>>,
    works: OnceCell<PlanResult<StoredWorks<'a>>>,
    /// By the digest of their rendering, which many clusters share.
    manifests: RefCell<HashMap<String, Rc<[Rc<WorkManifest>]>>>,
    refusals: HashMap<&'a Key, &'a str>,
}

impl<'a> KarmadaEngine<'a> {
    pub(crate) fn new(context: BindingContext<'a>, settings: &'a KarmadaSettings) -> Self {
        // A conflict means that another binding made the Work first, which the next listing shows.
        let refused =
            context.view.failures().iter().filter(|failure| failure.subject.kind == WORK && failure.code != 409);
        let refusals = refused.map(|failure| (&failure.subject.key, failure.message.as_str())).collect();
        let (clusters, works, manifests) = Default::default();
        Self { context, settings, clusters, works, manifests, refusals }
    }

    fn server(&self) -> PlanResult<KarmadaServer<'a>> {
        let route = self.settings.server.as_ref();
        let route = route.ok_or_else(|| "the manager was started without --karmada-kubeconfig".to_owned())?;
        Ok(KarmadaServer { view: self.context.view, route })
    }

    fn clusters(&self) -> PlanResult<&ClustersByName<'a>> {
        let entry = |cluster: &'a Value| meta(cluster).map(|meta| (meta.name().to_owned(), (meta, cluster)));
        let read = || self.server()?.list(CLUSTER, Selection::all())?.iter().map(entry).collect();
        self.clusters.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    fn works(&self) -> PlanResult<&StoredWorks<'a>> {
        self.works
            .get_or_init(|| StoredWorks::read(self.server()?, self.context.binding))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// In the order of their stages.
    fn manifests(&self, rendered: &RenderedObjects) -> Rc<[Rc<WorkManifest>]> {
        let prepare = || {
            let mut manifests: Vec<_> = rendered.objects.iter().map(WorkManifest::new).map(Rc::new).collect();
            manifests.sort_by_key(|manifest| manifest.stage);
            manifests.into()
        };
        self.manifests.borrow_mut().entry(rendered.digest.clone()).or_insert_with(prepare).clone()
    }

    fn holder(&self, env: &Environment) -> WorkHolder {
        WorkHolder { binding: self.context.binding.to_string(), env: env.name.clone() }
    }

    /// Whether the binding has an environment of this name whose selector matches the cluster.
    fn selects(&self, env: &str, cluster: &str) -> bool {
        let env = self.context.spec.envs.iter().find(|other| other.name == env);
        let choice = env.and_then(|env| env.placement.cluster_selector.as_ref());
        let found = self.clusters().ok().and_then(|clusters| clusters.get(cluster));
        choice.zip(found).is_some_and(|(choice, (meta, _))| choice.selects(cluster, &meta.labels))
    }

    /// The server's reason, if it refused the last write of this Work.
    fn refusal(&self, key: &Key) -> Option<String> {
        self.refusals.get(key).map(|message| (*message).to_owned())
    }
}

impl DeliveryEngine for KarmadaEngine<'_> {
    fn targets(&self, env: &Environment) -> PlanResult<Vec<Destination>> {
        let (clusters, works) = (self.clusters(), self.works());
        let (clusters, works, holder) = (clusters?, works?, self.holder(env));
        let Some(choice) = &env.placement.cluster_selector else { return Ok(Vec::new()) };
        let matches = clusters.values().filter(|(meta, _)| choice.selects(meta.name(), &meta.labels));
        let targets = matches.map(|(meta, cluster)| {
            let offline = !HubConditions::of(cluster).is_true("Ready");
            self.context.cluster(meta.name(), minor_version(&cluster["status"]["kubernetesVersion"]), offline)
        });
        Ok(super::limit(choice, targets.collect(), |target| {
            works.held(&target.name).any(|work| work.holders.contains(&holder))
        }))
    }

    /// It has no digests, from which a reader could guess a Secret.
    fn package(&self, env: &Environment, target: &Destination, rendered: &RenderedObjects) -> Value {
        let (holders, mut taken) = ([self.holder(env)], BTreeSet::new());
        let work = |object: &Value| {
            let name = manifest::work_name(object).filter(|name| taken.insert(name.clone()));
            let key = stored::key(&target.name, &name.unwrap_or_else(|| manifest::other_work_name(&identity(object))));
            writes::work(&key, &holders, manifest::with_reference(object, &key))
        };
        json!({"apiVersion": "v1", "kind": "List", "items": rendered.objects.iter().map(work).collect::<Vec<_>>()})
    }

    fn authorise(&self, cluster: &str) -> PlanResult<()> {
        let author = self.context.author.user()?;
        if self.settings.allow_rules.iter().any(|allow_rule| allow_rule.covers(author, cluster)) {
            return Ok(());
        }
        Err(format!("--karmada-allow does not let {} deliver to {cluster}", author.username).into())
    }

    fn deliver(
        &self,
        env: &Environment,
        target: &Destination,
        rendered: &RenderedObjects,
        planned: &mut PlannedWrites,
    ) -> PlanResult<DeliveryProgress> {
        let (works, holder, cluster) = (self.works()?, self.holder(env), target.name.as_str());
        // An up-to-date bundle needs no write but its split. If the author may no longer write here, the split waits
        // and the environment does not fail.
        let mut bundles = works.bundles(cluster).iter().filter(|bundle| !bundle.meta.terminating);
        let current = bundles.find(|bundle| bundle.holders.contains(&holder) && bundle.digest() == rendered.digest);
        if current.is_some() && self.authorise(cluster).is_err() {
            planned.keep_at(&env.name, EngineName::Karmada, cluster);
            return Ok(self.observe(env, target));
        }
        let (manifests, wanted) = (self.manifests(rendered), planned.works.entry(cluster.to_owned()).or_default());
        ClusterDelivery { engine: self, works, holder, cluster }.plan(&manifests, wanted).inspect_err(|_| {
            wanted.reserved.extend(manifests.iter().map(|manifest| (manifest.identity.clone(), env.name.clone())));
        })
    }

    fn observe(&self, env: &Environment, target: &Destination) -> DeliveryProgress {
        let holder = self.holder(env);
        let held = self.works().into_iter().flat_map(|works| works.held(&target.name));
        let live = held.filter(|work| work.holders.contains(&holder) && !work.meta.terminating);
        progress::total(live.flat_map(|work| work.manifests().map(|entry| progress::of(work, entry))))
    }

    /// Makes the deliveries' writes too. A Work that is being deleted counts as gone: its cluster may never return.
    fn withdraw(&self, planned: &mut PlannedWrites) -> PlanResult<bool> {
        let (works, route, nothing) = (self.works()?, self.server()?.route, WantedObjects::default());
        let clusters: BTreeSet<&str> = works.clusters().chain(planned.works.keys().map(String::as_str)).collect();
        let (mut all, mut refusal, mut holds) = (Vec::new(), None, false);
        for name in clusters {
            let wanted = planned.works.get(name).unwrap_or(&nothing);
            holds |= !wanted.is_empty() || works.held(name).any(|work| !work.meta.terminating);
            let writes = MemberCluster { binding: self.context.binding, name, works, wanted, planned }.writes();
            match writes
                .and_then(|writes| if writes.is_empty() { Ok(writes) } else { self.authorise(name).map(|()| writes) })
            {
                Ok(writes) => all.extend(writes),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        for write in all {
            match write {
                WorkWrite::Delivery(change) => planned.deliveries.push(change.via(route)),
                WorkWrite::Withdrawal(change) => planned.withdrawals.push(change.via(route)),
            }
        }
        refusal.map_or(Ok(holds), Err)
    }
}
