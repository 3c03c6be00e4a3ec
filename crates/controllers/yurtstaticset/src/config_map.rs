//! The ConfigMaps that carry a set's manifest to the nodes.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use k8s_openapi::{api::core::v1, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::json;
use yurt_api::{
    Index, Key, Object, Owner,
    json::{self, merge_diff},
    keys::{self, STATIC_POD_HASH, STATIC_POD_MANIFEST},
    kind::CONFIG_MAP,
    names,
    yurtstaticset::{KIND, YurtStaticSet},
};
use yurt_kubernetes::cached::config_map::ConfigMap;
use yurt_runtime::{Change, Selection, View};
use yurt_takeover::AnnotationRecord;

use crate::manifest::{StaticPodManifest, is_hash};

/// With the set's name, the ConfigMap that yurthub and yurtadm look for.
pub(crate) const PREFIX: &str = "yurt-static-set-";
/// A JSON map from the digests of templates to the hashes that they had before we came. Others need no record.
const INHERITED_HASHES: AnnotationRecord<InheritedHashes> = AnnotationRecord::json(keys::INHERITED_HASHES);
const MAX_INHERITED: usize = 16;

pub(crate) static BY_CONTROLLER: Index<ConfigMap> =
    Index::of_metadata(|map| map.controller().map(|owner| owner.uid.clone()).into_iter().collect());

pub(crate) fn selection() -> Selection {
    Selection::all().with_label(STATIC_POD_MANIFEST)
}

pub(crate) fn current_key(set: &Key) -> Key {
    Key::new(set.namespace(), &format!("{PREFIX}{}", set.name()))
}

/// Its prefix keeps it apart from the ConfigMap of a set whose name ends like a hash.
pub(crate) fn revision_key(set: &Key, hash: &str) -> Key {
    Key::new(set.namespace(), &names::shorten(&format!("yss-revision-{}-{hash}", set.name()), names::MAX_SUBDOMAIN))
}

/// The hashes that templates had under another manager, by digest.
pub(crate) type InheritedHashes = BTreeMap<String, String>;

/// A set's ConfigMaps as they are.
pub(crate) struct ManifestConfigMaps<'s> {
    set: &'s Object<YurtStaticSet>,
    current: Option<Arc<Object<ConfigMap>>>,
    revisions: Vec<Arc<Object<ConfigMap>>>,
}

impl<'s> ManifestConfigMaps<'s> {
    pub(crate) fn read(set: &'s Object<YurtStaticSet>, view: &View<'_>) -> Result<Self> {
        let key = current_key(&set.meta.key);
        let current = match view.get::<ConfigMap>(&key) {
            Some(cached) => Some(cached),
            // Upstream's has no label, so the watch does not show it.
            None => view.fetch(CONFIG_MAP, &key)?.map(Object::from_value).transpose()?.map(Arc::new),
        };
        let mut revisions = view.find(&BY_CONTROLLER, set.meta.uid.to_string());
        revisions.retain(|map| map.meta.labels.get(STATIC_POD_MANIFEST) == Some("revision"));
        Ok(Self { set, current, revisions })
    }

    /// What a node that joins now gets.
    pub(crate) fn current(&self) -> Option<StaticPodManifest> {
        self.manifest_in(self.current.as_ref()?)
    }

    /// The manifest with this hash, wherever it is kept.
    pub(crate) fn find(&self, hash: &str) -> Option<StaticPodManifest> {
        let named = |map: &&Arc<Object<ConfigMap>>| map.meta.annotations.get(STATIC_POD_HASH) == Some(hash);
        let mut manifests =
            self.revisions.iter().chain(&self.current).filter(named).filter_map(|map| self.manifest_in(map));
        manifests.find(|manifest| manifest.hash == hash)
    }

    /// `None` until we have adopted the ConfigMap.
    pub(crate) fn inherited(&self) -> Option<InheritedHashes> {
        let mut inherited = INHERITED_HASHES.read(&self.current.as_ref()?.meta)?;
        inherited.retain(|_, hash| is_hash(hash));
        Some(inherited)
    }

    /// After a rename upstream leaves two keys, of which the annotation names the newer.
    fn manifest_in(&self, map: &Object<ConfigMap>) -> Option<StaticPodManifest> {
        let named = map.meta.annotations.get(STATIC_POD_HASH);
        let manifests = map.data.values().filter_map(|yaml| StaticPodManifest::parse(yaml, named, &self.set.meta.key));
        manifests.max_by_key(|manifest| named == Some(&manifest.hash))
    }

    pub(crate) fn keep_current(&self, manifest: &StaticPodManifest, inherited: &InheritedHashes) -> Change {
        let (record, recent) =
            INHERITED_HASHES.annotation(&inherited.clone().into_iter().take(MAX_INHERITED).collect());
        let annotations = [(STATIC_POD_HASH.into(), manifest.hash.clone()), (record, recent)].into();
        self.keep(&current_key(&self.set.meta.key), self.current.as_deref(), "current", &annotations, manifest)
    }

    pub(crate) fn keep_revision(&self, manifest: &StaticPodManifest) -> Change {
        let key = revision_key(&self.set.meta.key, &manifest.hash);
        let existing = self.revisions.iter().find(|map| map.meta.key == key).map(Arc::as_ref);
        self.keep(&key, existing, "revision", &[(STATIC_POD_HASH.into(), manifest.hash.clone())].into(), manifest)
    }

    pub(crate) fn prune_revisions(&self, is_needed: impl Fn(&str) -> bool) -> impl Iterator<Item = Change> {
        let unused =
            self.revisions.iter().filter(move |map| !map.meta.annotations.get(STATIC_POD_HASH).is_some_and(&is_needed));
        unused.map(|map| Change::delete(map, "no node is to get that revision"))
    }

    /// The garbage collector would do this, but it can take minutes to learn of a new kind.
    pub(crate) fn withdraw(set: &Key, view: &View<'_>) -> Result<Option<Change>> {
        let ours = |map: &Arc<Object<ConfigMap>>| {
            map.meta.controller().is_some_and(|it| it.is_a(KIND) && it.name == set.name())
        };
        let Some(map) = view.get::<ConfigMap>(current_key(set)).filter(|map| ours(map) && !map.meta.terminating) else {
            return Ok(None);
        };
        // The cache of sets may lag, and `--cascade=orphan` asks to keep the ConfigMap.
        let is_gone = view.fetch(KIND, set)?.is_none_or(|set| {
            let metadata = &set["metadata"];
            !metadata["deletionTimestamp"].is_null() && !json::items(&metadata["finalizers"]).contains(&json!("orphan"))
        });
        Ok(is_gone.then(|| Change::delete_if_unchanged(&map, "its YurtStaticSet is deleted")))
    }

    /// Creates or patches one ConfigMap. Its readers insist on exactly one key.
    fn keep(
        &self,
        key: &Key,
        existing: Option<&Object<ConfigMap>>,
        role: &str,
        annotations: &BTreeMap<String, String>,
        manifest: &StaticPodManifest,
    ) -> Change {
        let reason = format!("it must hold the manifest with hash {}", manifest.hash);
        let others = existing.iter().flat_map(|map| &map.meta.owners).filter(|owner| !owner.controller);
        let owners = others.cloned().chain([Owner::controlling(KIND, &self.set.meta)]);
        let metadata = ObjectMeta {
            labels: Some([(STATIC_POD_MANIFEST.into(), role.into())].into()),
            annotations: Some(annotations.clone()),
            owner_references: Some(owners.map(Into::into).collect()),
            ..ObjectMeta::default()
        };
        let data = Some([(self.set.spec.static_pod_manifest.clone(), manifest.yaml.clone())].into());
        let Some(map) = existing else {
            let metadata =
                ObjectMeta { name: Some(key.name().into()), namespace: Some(key.namespace().into()), ..metadata };
            let created = json!(v1::ConfigMap { metadata, data, ..v1::ConfigMap::default() });
            return Change::create(CONFIG_MAP, created, reason);
        };
        let wanted = json!({"metadata": metadata, "data": data});
        let (mut labels, mut notes) = (map.meta.labels.clone(), map.meta.annotations.clone());
        labels.retain(|key| key == STATIC_POD_MANIFEST);
        notes.retain(|key| annotations.contains_key(key));
        let metadata = json!({"labels": labels, "annotations": notes, "ownerReferences": map.meta.owners});
        Change::merge(map, merge_diff(&json!({"metadata": metadata, "data": map.data}), &wanted), reason)
    }
}
