//! An app's revisions. One whose content equals the spec is reused under the name that it has, whoever made it.
//!
//! A revision's `data` is in upstream's form and cannot change, so what we add is in annotations.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Context, Result};
use k8s_openapi::{
    api::apps::v1::ControllerRevision,
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, runtime::RawExtension},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use yurt_api::{
    Key, Object, Owner, json,
    keys::{self, OVERRIDES, TOPOLOGY},
    kind, names,
    yurtappoverrider::OverrideEntry,
    yurtappset::DEFAULT_HISTORY_LIMIT,
};
use yurt_runtime::{Change, View};
use yurt_takeover::AnnotationRecord;

use crate::{
    App, last_applied::RenderedLabel, revision::CachedRevision, revision_template::RevisionTemplate,
    topology::TopologyEntry, workload::ChildWorkload,
};
use yurt_kubernetes::content;

/// What the workloads that were adopted under this revision were given, by name. Adoption writes nothing to a workload.
const ADOPTED: AnnotationRecord<BTreeMap<String, String>> = AnnotationRecord::json(keys::ADOPTED);
/// Annotations may have 256 KiB in all. Further workloads get a label of their own.
const MAX_ADOPTED: usize = 1000;
/// A name is taken only if one of our revisions has lost its owner. This limit ends the loop if that keeps happening.
const MAX_COLLISIONS: i32 = 16;
const HASH_LABEL: &str = "controller.kubernetes.io/hash";
const HASH_LENGTH: usize = 10;

type StoredRevision = Arc<Object<CachedRevision>>;

pub(crate) struct RevisionHistory<'a> {
    app: &'a App<'a>,
    /// Oldest first.
    revisions: Vec<StoredRevision>,
    /// What each of them holds, and what [`ADOPTED`] does on it. Most plans read neither.
    templates: Vec<OnceCell<Option<Arc<RevisionTemplate>>>>,
    adopted: Vec<OnceCell<BTreeMap<String, String>>>,
    pub(crate) current: Arc<RevisionTemplate>,
    /// How many names were taken before a free one was found for a new revision.
    pub(crate) collisions: i32,
}

fn annotation<T: DeserializeOwned>(revision: &StoredRevision, key: &str) -> Option<T> {
    serde_json::from_str(revision.meta.annotations.get(key)?).ok()
}

impl<'a> RevisionHistory<'a> {
    /// `overrides` is `None` if overriders cannot be read. Those of the newest revision then stay in force.
    pub(crate) fn new(
        app: &'a App<'a>,
        mut revisions: Vec<StoredRevision>,
        overrides: Option<Vec<OverrideEntry>>,
        view: &View<'_>,
    ) -> Result<Self> {
        revisions.sort_by_key(|revision| (revision.number, revision.meta.created));
        let overrides = overrides.or_else(|| annotation(revisions.last()?, OVERRIDES)).unwrap_or_default();
        let (digest, topology) = (content::digest(&json!(app.workload)), app.topology());
        let equal = revisions.iter().filter(|revision| {
            revision.digest == digest
                && annotation::<Vec<OverrideEntry>>(revision, OVERRIDES).is_none_or(|own| own == overrides)
                && annotation::<Vec<TopologyEntry>>(revision, TOPOLOGY).is_none_or(|own| own == topology)
        });
        let reused = equal.max_by_key(|revision| app.status.current_revision.as_deref() == Some(revision.meta.name()));

        let name_after = |collisions: i32| {
            let inputs = json!([app.kind.name, app.meta.name(), digest, overrides, collisions]).to_string();
            let entries = if topology.is_empty() { String::new() } else { json!(topology).to_string() };
            let hash = names::digest(inputs + &entries, HASH_LENGTH);
            names::with_suffix(app.meta.name(), &hash, names::MAX_LABEL)
        };
        let is_free = |name: &str| view.get::<CachedRevision>(Key::new(app.meta.namespace(), name)).is_none();
        let collisions = (0..MAX_COLLISIONS).find(|count| reused.is_some() || is_free(&name_after(*count)));
        let collisions = collisions
            .with_context(|| format!("{} keeps losing its revisions; delete {}", app.subject(), name_after(0)))?;
        let revision = reused.map_or_else(|| name_after(collisions), |reused| reused.meta.name().into());

        let workload = app.workload.clone().into_owned();
        let current = Arc::new(RevisionTemplate::with_topology(app, revision, workload, overrides, topology));
        let (templates, adopted) = revisions.iter().map(|_| Default::default()).unzip();
        Ok(Self { app, revisions, templates, adopted, current, collisions })
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.revisions.iter().position(|revision| revision.meta.name() == name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    pub(crate) fn newest(&self) -> Option<&str> {
        self.revisions.last().map(|revision| revision.meta.name())
    }

    pub(crate) fn template(&self, name: &str) -> Option<Arc<RevisionTemplate>> {
        if name == self.current.revision {
            return Some(self.current.clone());
        }
        let position = self.position(name)?;
        let parse = || {
            let stored = &self.revisions[position];
            let overrides = annotation(stored, OVERRIDES).unwrap_or_else(|| self.current.overrides.clone());
            let topology = annotation(stored, TOPOLOGY).unwrap_or_else(|| self.current.topology.clone());
            let workload = serde_json::from_str(&stored.workload).ok()?;
            Some(Arc::new(RevisionTemplate::with_topology(self.app, name.into(), workload, overrides, topology)))
        };
        self.templates[position].get_or_init(parse).clone()
    }

    fn adopted_under(&self, position: usize) -> &BTreeMap<String, String> {
        self.adopted[position].get_or_init(|| ADOPTED.read(&self.revisions[position].meta).unwrap_or_default())
    }

    /// What was recorded when `child` was last adopted, and the revision that holds it.
    pub(crate) fn adopted_as(&self, child: &ChildWorkload) -> Option<(RenderedLabel, &str)> {
        let records = self.revisions.iter().enumerate().filter_map(|(position, revision)| {
            let text = self.adopted_under(position).get(child.meta().name())?;
            Some((RenderedLabel::parse(text, child.revision())?, revision.meta.name()))
        });
        records.max_by_key(|(label, _)| matches!(label, RenderedLabel::Whole(_)))
    }

    pub(crate) fn has_adopted(&self, workload: &str) -> bool {
        (0..self.revisions.len()).any(|position| self.adopted_under(position).contains_key(workload))
    }

    /// How many more adoptions the current revision can record.
    pub(crate) fn adoption_room(&self) -> usize {
        let recorded = self.position(&self.current.revision).into_iter().flat_map(|it| self.adopted_under(it).values());
        MAX_ADOPTED.saturating_sub(recorded.filter(|text| RenderedLabel::is_whole(text)).count())
    }

    /// The one write, if any, that makes the current revision exist, be the newest, and record `adoptions`.
    pub(crate) fn store(&self, adoptions: Option<BTreeMap<String, String>>) -> Option<Change> {
        let name = &self.current.revision;
        let stored = self.position(name).map(|position| &self.revisions[position]);
        let mut annotations = BTreeMap::new();
        if stored.is_none_or(|stored| annotation::<Vec<OverrideEntry>>(stored, OVERRIDES).is_none()) {
            annotations.insert(OVERRIDES.into(), json!(self.current.overrides).to_string());
        }
        // Even an empty topology is recorded, or an entry that is added later would look as if it had always been there.
        let lacks_topology = stored.is_none_or(|stored| annotation::<Vec<TopologyEntry>>(stored, TOPOLOGY).is_none());
        if lacks_topology && !self.app.is_daemon() {
            annotations.insert(TOPOLOGY.into(), json!(self.current.topology).to_string());
        }
        annotations.extend(adoptions.map(|adoptions| ADOPTED.annotation(&adoptions)));
        let next = self.revisions.last().map_or(1, |newest| newest.number.saturating_add(1));
        let Some(stored) = stored else {
            let object = self.to_object(next, annotations);
            return Some(Change::create(kind::CONTROLLER_REVISION, object, "no revision holds this spec"));
        };
        let mut patch = json!({"metadata": {"annotations": annotations}});
        if self.newest() == Some(name) {
            return (!annotations.is_empty()).then(|| Change::merge(stored, patch, "it records what was adopted"));
        }
        json::object_at(&mut patch, &[]).insert("revision".into(), next.into());
        Some(Change::merge(stored, patch, "the spec has returned to it"))
    }

    fn to_object(&self, number: i64, annotations: BTreeMap<String, String>) -> Value {
        let (app, RevisionTemplate { revision: name, workload, .. }) = (self.app, &*self.current);
        let (field, mut recorded, mut labels) = match app.template() {
            Ok((.., template)) if app.is_daemon() => {
                ("workloadTemplate", json!(workload.workload_template), template.metadata["labels"].clone())
            }
            _ => ("workload", json!(workload), json!(app.meta.labels)),
        };
        json::object_at(&mut recorded, &[]).insert("$patch".into(), "replace".into());
        let own_labels = json::object_at(&mut labels, &[]);
        own_labels.extend(app.selector.match_labels.iter().map(|(key, value)| (key.clone(), json!(value))));
        own_labels.insert(HASH_LABEL.into(), json!(name.rsplit('-').next()));
        let metadata = ObjectMeta {
            name: Some(name.clone()),
            namespace: Some(app.meta.namespace().into()),
            annotations: Some(annotations),
            owner_references: Some(vec![Owner::controlling(app.kind, app.meta).into()]),
            ..ObjectMeta::default()
        };
        let data = RawExtension(json!({"spec": {field: recorded}}));
        let mut revision = json!(ControllerRevision { metadata, revision: number, data: Some(data) });
        // A daemon's labels come from its template, which has no schema. The API server judges them as they are.
        json::object_at(&mut revision, &["metadata"]).insert("labels".into(), labels);
        revision
    }

    /// Deletes the oldest revisions beyond the limit, but neither the current one nor any that is `needed`.
    pub(crate) fn prune(&self, needed: &BTreeSet<&str>) -> Vec<Change> {
        let limit = usize::try_from(self.app.history_limit.unwrap_or(DEFAULT_HISTORY_LIMIT)).unwrap_or_default();
        let older =
            self.revisions.iter().filter(|old| old.meta.name() != self.current.revision && !old.meta.terminating);
        let excess = (older.clone().count() + 1).saturating_sub(limit);
        let unneeded = older.filter(|old| !needed.contains(old.meta.name()));
        unneeded.take(excess).map(|old| Change::delete(old, "it is beyond spec.revisionHistoryLimit")).collect()
    }
}
