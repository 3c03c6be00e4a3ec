//! An app's revisions. One whose content equals the spec is reused under the name that it has, whoever made it.
//!
//! A revision's `data` is in upstream's form and cannot change, so what we add is in two annotations.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use yurt_api::{Key, Object, Owner, json, kind, names, yurtappoverrider::Entry, yurtappset::DEFAULT_HISTORY_LIMIT};
use yurt_runtime::{Change, View};

use crate::{App, blueprint::Blueprint, content, mark::Mark, revision::Revision, workload::Child};

/// The overrider's entries under this revision. Upstream's revisions lack it until we first use them.
const OVERRIDES: &str = "fleet.yurtmanager.io/overrides";
/// The marks of the workloads that were adopted under this revision, by name. Adoption writes nothing to a workload.
const ADOPTED: &str = "fleet.yurtmanager.io/adopted";
const HASH_LABEL: &str = "controller.kubernetes.io/hash";
const HASH_LENGTH: usize = 10;

type Stored = Arc<Object<Revision>>;

pub(crate) struct History {
    /// Oldest first.
    revisions: Vec<Stored>,
    /// What [`ADOPTED`] holds on each revision.
    adopted: BTreeMap<String, BTreeMap<String, String>>,
    pub(crate) current: Blueprint,
    /// How many names were taken before a free one was found for a new revision.
    pub(crate) collisions: i32,
}

fn annotation<T: DeserializeOwned>(revision: &Stored, key: &str) -> Option<T> {
    serde_json::from_str(revision.meta.annotations.get(key)?).ok()
}

impl History {
    /// `overrides` is `None` if overriders cannot be read. Those of the newest revision then stay in force.
    pub(crate) fn new(
        app: &App<'_>,
        mut revisions: Vec<Stored>,
        overrides: Option<Vec<Entry>>,
        view: &View<'_>,
    ) -> Self {
        revisions.sort_by_key(|revision| (revision.number, revision.meta.created));
        let overrides = overrides.or_else(|| annotation(revisions.last()?, OVERRIDES)).unwrap_or_default();
        let digest = content::digest(&json!(app.workload));
        let equal = revisions.iter().filter(|revision| {
            revision.digest == digest
                && annotation::<Vec<Entry>>(revision, OVERRIDES).is_none_or(|own| own == overrides)
        });
        let reused = equal.max_by_key(|revision| app.status.current_revision.as_deref() == Some(revision.meta.name()));

        let name_after = |collisions: i32| {
            let hash = names::digest(
                json!([app.kind.name, app.meta.name(), digest, overrides, collisions]).to_string(),
                HASH_LENGTH,
            );
            names::with_suffix(app.meta.name(), &hash, names::MAX_LABEL)
        };
        let is_free = |name: &str| view.get::<Revision>(Key::new(app.meta.namespace(), name)).is_none();
        let collisions =
            (0..i32::MAX).find(|count| reused.is_some() || is_free(&name_after(*count))).unwrap_or_default();
        let revision = reused.map_or_else(|| name_after(collisions), |reused| reused.meta.name().into());

        let adopted =
            revisions.iter().filter_map(|stored| Some((stored.meta.name().into(), annotation(stored, ADOPTED)?)));
        let current = Blueprint { revision, workload: app.workload.clone().into_owned(), overrides };
        Self { adopted: adopted.collect(), revisions, current, collisions }
    }

    fn stored(&self, name: &str) -> Option<&Stored> {
        self.revisions.iter().find(|revision| revision.meta.name() == name)
    }

    pub(crate) fn newest(&self) -> Option<&str> {
        self.revisions.last().map(|revision| revision.meta.name())
    }

    pub(crate) fn blueprint(&self, name: &str) -> Option<Blueprint> {
        if name == self.current.revision {
            return Some(self.current.clone());
        }
        let stored = self.stored(name)?;
        let overrides = annotation(stored, OVERRIDES).unwrap_or_else(|| self.current.overrides.clone());
        Some(Blueprint { revision: name.into(), workload: serde_json::from_str(&stored.workload).ok()?, overrides })
    }

    /// The mark that was recorded when `child` was adopted, and the revision that holds it.
    pub(crate) fn adopted_as(&self, child: &Child) -> Option<(Mark, &str)> {
        self.adopted.iter().find_map(|(revision, marks)| {
            Some((Mark::parse(marks.get(child.meta().name())?, child.revision())?, revision.as_str()))
        })
    }

    /// The one write, if any, that makes the current revision exist, be the newest, and record `adoptions`.
    pub(crate) fn store(&self, app: &App<'_>, adoptions: BTreeMap<String, String>) -> Option<Change> {
        let name = &self.current.revision;
        let stored = self.stored(name);
        let mut annotations = Map::new();
        if stored.is_none_or(|stored| annotation::<Vec<Entry>>(stored, OVERRIDES).is_none()) {
            annotations.insert(OVERRIDES.into(), json!(self.current.overrides).to_string().into());
        }
        if !adoptions.is_empty() {
            let mut marks = self.adopted.get(name).cloned().unwrap_or_default();
            marks.extend(adoptions);
            annotations.insert(ADOPTED.into(), json!(marks).to_string().into());
        }
        let next = self.revisions.last().map_or(1, |newest| newest.number.saturating_add(1));
        let Some(stored) = stored else {
            let object = self.to_object(app, next, &annotations);
            return Some(Change::create(kind::CONTROLLER_REVISION, object, "no revision holds this spec"));
        };
        let mut patch = json!({"metadata": {"annotations": annotations}});
        if self.newest() == Some(name) {
            return (!annotations.is_empty()).then(|| Change::merge(stored, patch, "it records what was adopted"));
        }
        json::object_at(&mut patch, &[]).insert("revision".into(), next.into());
        Some(Change::merge(stored, patch, "the spec has returned to it"))
    }

    fn to_object(&self, app: &App<'_>, number: i64, annotations: &Map<String, Value>) -> Value {
        let Blueprint { revision: name, workload, .. } = &self.current;
        let (field, mut recorded, mut labels) = match app.template() {
            Ok((.., template)) if app.is_daemon() => {
                ("workloadTemplate", json!(workload.workload_template), template.metadata["labels"].clone())
            }
            _ => ("workload", json!(workload), json!(app.meta.labels)),
        };
        json::object_at(&mut recorded, &[]).insert("$patch".into(), "replace".into());
        let labels = json::object_at(&mut labels, &[]);
        labels.extend(app.selector.match_labels.iter().map(|(key, value)| (key.clone(), json!(value))));
        labels.insert(HASH_LABEL.into(), json!(name.rsplit('-').next()));
        json!({
            "metadata": {
                "name": name,
                "namespace": app.meta.namespace(),
                "labels": labels,
                "annotations": annotations,
                "ownerReferences": [Owner::controlling(app.kind, app.meta)],
            },
            "revision": number,
            "data": {"spec": {field: recorded}},
        })
    }

    /// Deletes the oldest revisions beyond the limit, but neither the current one nor any that is `needed`.
    pub(crate) fn prune(&self, app: &App<'_>, needed: &BTreeSet<&str>) -> Vec<Change> {
        let limit = usize::try_from(app.history_limit.unwrap_or(DEFAULT_HISTORY_LIMIT)).unwrap_or_default();
        let older =
            self.revisions.iter().filter(|old| old.meta.name() != self.current.revision && !old.meta.terminating);
        let excess = (older.clone().count() + 1).saturating_sub(limit);
        let unneeded = older.filter(|old| !needed.contains(old.meta.name()));
        unneeded.take(excess).map(|old| Change::delete(old, "it is beyond spec.revisionHistoryLimit")).collect()
    }
}
