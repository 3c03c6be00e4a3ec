//! Karmada: a Work for each object, in the execution namespace of each chosen cluster, on Karmada's own API server.
//!
//! Karmada deletes an object only with its Work, and keeps one status in a Work, so objects cannot share one.
//! Environments and bindings that deliver the same object do share its Work, and the last to leave deletes it.

mod bundle;
mod delivery;
mod manifest;
mod permit;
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
    envbinding::{EngineName, Env},
};
use yurt_runtime::{RequestRoute, Selection, View};

pub(crate) use self::permit::Permit;
pub(super) use self::wanted::Wanted;
use self::{
    delivery::Delivery,
    manifest::Manifest,
    stored::{Holder, Works},
    writes::{Member, Write},
};
use super::{Engine, Outbox, Pass, Progress, Target, condition, minor_version};
use crate::{
    render::{Rendered, identity},
    step::Step,
};

pub(crate) const CLUSTER: &Kind = &Kind::cluster("cluster.karmada.io", "v1alpha1", "Cluster", "clusters");
pub(crate) const WORK: &Kind = &Kind::namespaced("work.karmada.io", "v1alpha1", "Work", "works");

pub(crate) struct KarmadaSettings {
    pub(crate) server: Option<RequestRoute>,
    pub(crate) permits: Vec<Permit>,
}

/// Karmada's API server, as one plan reads it.
#[derive(Clone, Copy)]
struct Server<'a> {
    view: &'a View<'a>,
    route: &'a RequestRoute,
}

impl<'a> Server<'a> {
    fn list(self, kind: &'static Kind, selection: Selection) -> Step<&'a [Value]> {
        let found = self.view.try_fetch_all(self.route, kind, selection)?;
        Ok(found.map_err(|error| format!("cannot list Karmada's {}: {error}", kind.plural))?)
    }
}

fn meta(object: &Value) -> Step<Meta> {
    Ok(Meta::deserialize(&object["metadata"]).map_err(|_| "Karmada sent an object that cannot be read".to_owned())?)
}

/// By name.
type Clusters<'a> = BTreeMap<String, (Meta, &'a Value)>;

pub(crate) struct Karmada<'a> {
    pass: Pass<'a>,
    settings: &'a KarmadaSettings,
    clusters: OnceCell<Step<Clusters<'a>>>,
    works: OnceCell<Step<Works<'a>>>,
    /// By the digest of their rendering, which many clusters share.
    manifests: RefCell<HashMap<String, Rc<[Rc<Manifest>]>>>,
    refusals: HashMap<&'a Key, &'a str>,
}

impl<'a> Karmada<'a> {
    pub(crate) fn new(pass: Pass<'a>, settings: &'a KarmadaSettings) -> Self {
        // A conflict means that another binding made the Work first, which the next listing shows.
        let refused = pass.view.failures().iter().filter(|failure| failure.subject.kind == WORK && failure.code != 409);
        let refusals = refused.map(|failure| (&failure.subject.key, failure.message.as_str())).collect();
        let (clusters, works, manifests) = Default::default();
        Self { pass, settings, clusters, works, manifests, refusals }
    }

    fn server(&self) -> Step<Server<'a>> {
        let route = self.settings.server.as_ref();
        let route = route.ok_or_else(|| "the manager was started without --karmada-kubeconfig".to_owned())?;
        Ok(Server { view: self.pass.view, route })
    }

    fn clusters(&self) -> Step<&Clusters<'a>> {
        let entry = |cluster: &'a Value| meta(cluster).map(|meta| (meta.name().to_owned(), (meta, cluster)));
        let read = || self.server()?.list(CLUSTER, Selection::all())?.iter().map(entry).collect();
        self.clusters.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    fn works(&self) -> Step<&Works<'a>> {
        self.works.get_or_init(|| Works::read(self.server()?, self.pass.binding)).as_ref().map_err(Clone::clone)
    }

    /// In the order of their stages.
    fn manifests(&self, rendered: &Rendered) -> Rc<[Rc<Manifest>]> {
        let prepare = || {
            let mut manifests: Vec<_> = rendered.objects.iter().map(Manifest::new).map(Rc::new).collect();
            manifests.sort_by_key(|manifest| manifest.stage);
            manifests.into()
        };
        self.manifests.borrow_mut().entry(rendered.digest.clone()).or_insert_with(prepare).clone()
    }

    fn holder(&self, env: &Env) -> Holder {
        Holder { binding: self.pass.binding.to_string(), env: env.name.clone() }
    }

    /// Whether the binding has an environment of this name whose selector matches the cluster.
    fn selects(&self, env: &str, cluster: &str) -> bool {
        let env = self.pass.spec.envs.iter().find(|other| other.name == env);
        let choice = env.and_then(|env| env.placement.cluster_selector.as_ref());
        let found = self.clusters().ok().and_then(|clusters| clusters.get(cluster));
        choice.zip(found).is_some_and(|(choice, (meta, _))| choice.selects(cluster, &meta.labels))
    }

    /// The server's reason, if it refused the last write of this Work.
    fn refusal(&self, key: &Key) -> Option<String> {
        self.refusals.get(key).map(|message| (*message).to_owned())
    }
}

impl Engine for Karmada<'_> {
    fn targets(&self, env: &Env) -> Step<Vec<Target>> {
        let (clusters, works) = (self.clusters(), self.works());
        let (clusters, works, holder) = (clusters?, works?, self.holder(env));
        let Some(choice) = &env.placement.cluster_selector else { return Ok(Vec::new()) };
        let matches = clusters.values().filter(|(meta, _)| choice.selects(meta.name(), &meta.labels));
        let targets = matches.map(|(meta, cluster)| {
            let offline = condition(cluster, "Ready")["status"] != "True";
            self.pass.cluster(meta.name(), minor_version(&cluster["status"]["kubernetesVersion"]), offline)
        });
        Ok(super::limit(choice, targets.collect(), |target| {
            works.held(&target.name).any(|work| work.holders.contains(&holder))
        }))
    }

    /// It has no digests, from which a reader could guess a Secret.
    fn package(&self, env: &Env, target: &Target, rendered: &Rendered) -> Value {
        let (holders, mut taken) = ([self.holder(env)], BTreeSet::new());
        let work = |object: &Value| {
            let name = manifest::work_name(object).filter(|name| taken.insert(name.clone()));
            let key = stored::key(&target.name, &name.unwrap_or_else(|| manifest::other_work_name(&identity(object))));
            writes::work(&key, &holders, &manifest::with_reference(object, &key))
        };
        json!({"apiVersion": "v1", "kind": "List", "items": rendered.objects.iter().map(work).collect::<Vec<_>>()})
    }

    fn authorise(&self, cluster: &str) -> Step<()> {
        let author = self.pass.author.user()?;
        if self.settings.permits.iter().any(|permit| permit.covers(author, cluster)) {
            return Ok(());
        }
        Err(format!("--karmada-allow does not let {} deliver to {cluster}", author.username).into())
    }

    fn deliver(&self, env: &Env, target: &Target, rendered: &Rendered, outbox: &mut Outbox) -> Step<Progress> {
        let (works, holder, cluster) = (self.works()?, self.holder(env), target.name.as_str());
        // A bundle that is up to date needs no write, so an author whose right has ended is not failed for its split.
        let mut bundles = works.bundles(cluster).iter().filter(|bundle| !bundle.meta.terminating);
        let current = bundles.find(|bundle| bundle.holders.contains(&holder) && bundle.digest() == rendered.digest);
        if current.is_some() && self.authorise(cluster).is_err() {
            outbox.spare_at(&env.name, EngineName::Karmada, cluster);
            return Ok(self.observe(env, target));
        }
        let (manifests, wanted) = (self.manifests(rendered), outbox.works.entry(cluster.to_owned()).or_default());
        Delivery { engine: self, works, holder, cluster }.plan(&manifests, wanted).inspect_err(|_| {
            wanted.reserved.extend(manifests.iter().map(|manifest| (manifest.identity.clone(), env.name.clone())));
        })
    }

    fn observe(&self, env: &Env, target: &Target) -> Progress {
        let holder = self.holder(env);
        let held = self.works().into_iter().flat_map(|works| works.held(&target.name));
        let live = held.filter(|work| work.holders.contains(&holder) && !work.meta.terminating);
        progress::total(live.flat_map(|work| work.manifests().map(|entry| progress::of(work, entry))))
    }

    /// Makes the deliveries' writes too. A Work that is being deleted counts as gone: its cluster may never return.
    fn withdraw(&self, outbox: &mut Outbox) -> Step<bool> {
        let (works, route, nothing) = (self.works()?, self.server()?.route, Wanted::default());
        let clusters: BTreeSet<&str> = works.clusters().chain(outbox.works.keys().map(String::as_str)).collect();
        let (mut all, mut refusal, mut holds) = (Vec::new(), None, false);
        for name in clusters {
            let wanted = outbox.works.get(name).unwrap_or(&nothing);
            holds |= !wanted.is_empty() || works.held(name).any(|work| !work.meta.terminating);
            let writes = Member { binding: self.pass.binding, name, works, wanted, outbox }.writes();
            match writes
                .and_then(|writes| if writes.is_empty() { Ok(writes) } else { self.authorise(name).map(|()| writes) })
            {
                Ok(writes) => all.extend(writes),
                Err(halt) => refusal = refusal.or(Some(halt)),
            }
        }
        for write in all {
            match write {
                Write::Delivery(change) => outbox.deliveries.push(change.via(route)),
                Write::Withdrawal(change) => outbox.withdrawals.push(change.via(route)),
            }
        }
        refusal.map_or(Ok(holds), Err)
    }
}
