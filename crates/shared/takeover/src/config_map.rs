//! A record that is kept in one ConfigMap in the manager's namespace, so that adopting writes to no other object.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use k8s_openapi::{api::core::v1, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::json;
use yurt_api::{Key, Object, json::merge_diff, kind::CONFIG_MAP};
use yurt_kubernetes::cached::config_map::ConfigMap;
use yurt_runtime::{Change, Declaration, Grant, Selection, View, Watch, installation};

/// What was found, by the name of each object that needs an entry.
pub type RecordEntries = BTreeMap<String, String>;

/// A ConfigMap whose existence says that a controller has taken over, even if it has no entries.
#[derive(Clone)]
pub struct ConfigMapRecord {
    key: Key,
    is_owned_by_install: bool,
    format_annotation: Option<&'static str>,
}

impl ConfigMapRecord {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { key: Key::new(namespace, name), is_owned_by_install: false, format_annotation: None }
    }

    /// Has the record deleted at an uninstall or a rollback, so that the next takeover is a first sight again.
    pub fn owned_by_install(self) -> Self {
        Self { is_owned_by_install: true, ..self }
    }

    /// Sets this annotation to `true` on a new record. One that lacks it is from a release that recorded less.
    pub fn with_format(self, annotation: &'static str) -> Self {
        Self { format_annotation: Some(annotation), ..self }
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Adds the rights that writing the record needs.
    pub fn grant(&self, declaration: Declaration) -> Declaration {
        let declaration = if self.is_owned_by_install { declaration.may(installation::grant()) } else { declaration };
        declaration.may(Grant::create_by_name(CONFIG_MAP, self.key.name()).in_namespace(self.key.namespace()))
    }

    /// A reconciler needs this watch to call [`Self::read`].
    pub fn watch(&self) -> Watch<ConfigMap> {
        Watch::only(Selection::all().in_namespace(self.key.namespace()).named(self.key.name()))
    }

    /// `None` at first sight.
    pub fn read(&self, view: &View<'_>) -> Option<Arc<Object<ConfigMap>>> {
        view.get(&self.key)
    }

    /// Whether `stored` was written in the format of [`Self::with_format`].
    pub fn has_current_format(&self, stored: &Object<ConfigMap>) -> bool {
        self.format_annotation.is_none_or(|annotation| stored.meta.annotations.contains(annotation))
    }

    /// Writes down what was found at first sight. It is refused if a record has appeared meanwhile.
    pub fn create(&self, entries: RecordEntries, reason: &str, view: &View<'_>) -> Result<Change> {
        let owners = self.is_owned_by_install.then(|| installation::owners(view)).transpose()?;
        let metadata = ObjectMeta {
            namespace: Some(self.key.namespace().into()),
            name: Some(self.key.name().into()),
            annotations: self.annotations(),
            owner_references: owners.map(|owners| owners.into_iter().map(Into::into).collect()),
            ..ObjectMeta::default()
        };
        let record = v1::ConfigMap { metadata, data: Some(entries), ..v1::ConfigMap::default() };
        Ok(Change::create_by_name(CONFIG_MAP, json!(record), reason))
    }

    /// Replaces the entries. The change is empty if they are the same.
    pub fn update(stored: &Object<ConfigMap>, entries: &RecordEntries, reason: &str) -> Change {
        Change::merge(stored, merge_diff(&json!({"data": stored.data}), &json!({"data": entries})), reason)
    }

    /// Replaces the entries of a record from an earlier release, and notes that it now has the current format.
    pub fn upgrade(&self, stored: &Object<ConfigMap>, entries: &RecordEntries, reason: &str) -> Change {
        let wanted = json!({"metadata": {"annotations": self.annotations()}, "data": entries});
        Change::merge(stored, merge_diff(&json!({"data": stored.data}), &wanted), reason)
    }

    fn annotations(&self) -> Option<BTreeMap<String, String>> {
        self.format_annotation.map(|annotation| [(annotation.into(), "true".into())].into())
    }
}
