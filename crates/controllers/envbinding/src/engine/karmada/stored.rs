//! The Works that Karmada has, and whose they are.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::{
    Key, Meta, json,
    keys::{ENV, ENV_BINDING, WORK_DIGEST, WORK_HELD_BY, WORK_SHARED},
};
use yurt_runtime::Selection;

use super::{KarmadaServer, WORK, manifest};
use crate::{error::PlanResult, ownership, render::identity};

const NAMESPACE_PREFIX: &str = "karmada-es-";

/// An environment that delivers an object.
#[derive(Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(super) struct WorkHolder {
    pub(super) binding: String,
    pub(super) env: String,
}

/// The labels and annotations of a Work with these holders.
///
/// It must not get the annotation [`ENV_BINDING`], by which a release that knows only bundles would take the Work for its
/// own and delete it. The label [`WORK_SHARED`] is never removed, so that no binding's listing misses a change of holder.
pub(super) fn metadata(holders: &[WorkHolder]) -> ObjectMeta {
    let labels = holders.first().map(|first| {
        let owner = (ENV_BINDING.into(), ownership::label_value(&Key::cluster(&first.binding)));
        let is_shared = holders.iter().any(|holder| holder.binding != first.binding);
        [owner].into_iter().chain(is_shared.then(|| (WORK_SHARED.into(), "true".into()))).collect()
    });
    let annotations = Some([(WORK_HELD_BY.into(), json!(holders).to_string())].into());
    ObjectMeta { labels, annotations, ..Default::default() }
}

pub(super) fn key(cluster: &str, name: &str) -> Key {
    Key::new(&format!("{NAMESPACE_PREFIX}{cluster}"), name)
}

pub(super) struct StoredWork<'a> {
    pub(super) meta: Meta,
    pub(super) body: &'a Value,
    /// The first decides what the Work carries. One that no binding wrote has none.
    pub(super) holders: Vec<WorkHolder>,
    /// It was written with a whole environment in it.
    pub(super) is_bundle: bool,
    /// Those of its manifests, in order.
    identities: Vec<String>,
}

impl<'a> StoredWork<'a> {
    fn read(body: &'a Value) -> PlanResult<Self> {
        let (meta, manifests) = (super::meta(body)?, json::items(&body["spec"]["workload"]["manifests"]));
        let annotation = |key: &str| meta.annotations.get(key).unwrap_or_default();
        let bundler = ownership::owner(&meta, ENV_BINDING);
        // A PropagationPolicy for the same object replaces the manifest, but leaves our labels and annotations. The
        // Work is then Karmada's, and has no holders.
        let is_as_written = matches!(manifests, [only] if manifest::revision(only) == Some(manifest::revision_of(annotation(WORK_DIGEST))));
        let holders = match bundler {
            Some(binding) => vec![WorkHolder { binding: binding.into(), env: annotation(ENV).into() }],
            None if is_as_written => serde_json::from_str(annotation(WORK_HELD_BY)).unwrap_or_default(),
            None => Vec::new(),
        };
        let (is_bundle, identities) = (bundler.is_some(), manifests.iter().map(identity).collect());
        Ok(Self { meta, body, holders, is_bundle, identities })
    }

    pub(super) fn digest(&self) -> &str {
        self.meta.annotations.get(WORK_DIGEST).unwrap_or_default()
    }

    /// Each with its identity.
    pub(super) fn manifests(&self) -> impl Iterator<Item = (&str, &'a Value)> {
        self.identities.iter().map(String::as_str).zip(json::items(&self.body["spec"]["workload"]["manifests"]))
    }

    pub(super) fn manifest(&self, identity: &str) -> Option<&'a Value> {
        self.manifests().find(|(own, _)| *own == identity).map(|(_, manifest)| manifest)
    }

    pub(super) fn is_held_by(&self, binding: &Key) -> bool {
        self.holders.iter().any(|holder| holder.binding == binding.as_str())
    }

    fn cluster(&self) -> &str {
        self.meta.namespace().strip_prefix(NAMESPACE_PREFIX).unwrap_or_default()
    }
}

/// Where an object's Work is, or is to be.
pub(super) struct WorkLocation<'a> {
    pub(super) key: Key,
    pub(super) work: Option<Rc<StoredWork<'a>>>,
}

type WorksByKey<'a> = HashMap<Key, Rc<StoredWork<'a>>>;

/// The Works as one binding sees them. Every read covers all clusters, so their number adds no request.
pub(super) struct StoredWorks<'a> {
    server: KarmadaServer<'a>,
    known: WorksByKey<'a>,
    /// Those that the binding holds, by cluster.
    held: BTreeMap<String, HeldWorks<'a>>,
    by_name: RefCell<HashMap<String, PlanResult<WorksByKey<'a>>>>,
}

#[derive(Default)]
struct HeldWorks<'a> {
    singles: Vec<Rc<StoredWork<'a>>>,
    bundles: Vec<Rc<StoredWork<'a>>>,
}

fn list(server: KarmadaServer<'_>, selection: Selection) -> PlanResult<WorksByKey<'_>> {
    let entry = |body| StoredWork::read(body).map(|work| (work.meta.key.clone(), Rc::new(work)));
    server.list(WORK, selection)?.iter().map(entry).collect()
}

impl<'a> StoredWorks<'a> {
    pub(super) fn read(server: KarmadaServer<'a>, binding: &Key) -> PlanResult<Self> {
        let own = list(server, Selection::all().with_label_value(ENV_BINDING, &ownership::label_value(binding)));
        let shared = list(server, Selection::all().with_label(WORK_SHARED));
        let known: WorksByKey<'a> = own?.into_iter().chain(shared?).collect();
        let mut in_order: Vec<_> = known.values().filter(|work| work.is_held_by(binding)).collect();
        in_order.sort_by_key(|work| &work.meta.key);
        let mut held = BTreeMap::<String, HeldWorks<'a>>::new();
        for work in in_order {
            let HeldWorks { singles, bundles } = held.entry(work.cluster().to_owned()).or_default();
            if work.is_bundle { bundles } else { singles }.push(work.clone());
        }
        Ok(Self { server, known, held, by_name: RefCell::default() })
    }

    /// Those in which the binding holds a Work.
    pub(super) fn clusters(&self) -> impl Iterator<Item = &str> {
        self.held.keys().map(String::as_str)
    }

    /// The binding's Works of one object each.
    pub(super) fn singles(&self, cluster: &str) -> &[Rc<StoredWork<'a>>] {
        self.held.get(cluster).map_or(&[], |held| &held.singles)
    }

    pub(super) fn bundles(&self, cluster: &str) -> &[Rc<StoredWork<'a>>] {
        self.held.get(cluster).map_or(&[], |held| &held.bundles)
    }

    pub(super) fn held(&self, cluster: &str) -> impl Iterator<Item = &Rc<StoredWork<'a>>> {
        self.singles(cluster).iter().chain(self.bundles(cluster))
    }

    /// The Work at `key`, whoever wrote it.
    pub(super) fn at(&self, key: &Key) -> PlanResult<Option<Rc<StoredWork<'a>>>> {
        if let Some(work) = self.known.get(key) {
            return Ok(Some(work.clone()));
        }
        let mut by_name = self.by_name.borrow_mut();
        let listing = by_name
            .entry(key.name().to_owned())
            .or_insert_with(|| list(self.server, Selection::all().named(key.name())));
        Ok(listing.as_ref().map_err(Clone::clone)?.get(key).cloned())
    }

    /// `is_promised` says whether this plan gives a key to another object.
    pub(super) fn locate(
        &self,
        cluster: &str,
        object: &Value,
        is_promised: impl Fn(&Key) -> bool,
    ) -> PlanResult<WorkLocation<'a>> {
        let identity = identity(object);
        let other = key(cluster, &manifest::other_work_name(&identity));
        if let Some(name) = manifest::work_name(object).filter(|_| !self.known.contains_key(&other)) {
            let key = key(cluster, &name);
            let work = self.at(&key)?;
            let carries_it = |work: &Rc<StoredWork<'_>>| !work.is_bundle && work.manifest(&identity).is_some();
            if work.as_ref().map_or_else(|| !is_promised(&key), carries_it) {
                return Ok(WorkLocation { key, work });
            }
        }
        Ok(WorkLocation { work: self.at(&other)?, key: other })
    }
}
