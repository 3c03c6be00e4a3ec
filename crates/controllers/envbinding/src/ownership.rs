//! How we know our own objects. Owner references cannot cross namespaces or clusters.

use serde_json::{Value, json};
use yurt_api::{Key, Meta, names};

/// A label with a digest of the binding's key, and an annotation with the key itself.
pub(crate) const OWNER: &str = "fleet.yurtmanager.io/envbinding";
/// The same, on the ConfigMaps that hold a binding's record.
pub(crate) const RECORD: &str = "fleet.yurtmanager.io/envbinding-record";
pub(crate) const ENV: &str = "fleet.yurtmanager.io/env";

pub(crate) fn label_value(binding: &Key) -> String {
    names::digest(binding.as_str(), 24)
}

pub(crate) fn set_owner(object: &mut Value, mark: &str, binding: &Key) {
    let metadata = json!({"labels": {mark: label_value(binding)}, "annotations": {mark: binding.as_str()}});
    json_patch::merge(object, &json!({"metadata": metadata}));
}

/// The key of the binding that made an object.
pub(crate) fn owner<'m>(meta: &'m Meta, mark: &str) -> Option<&'m str> {
    meta.annotations.get(mark)
}

pub(crate) fn owners(meta: &Meta, mark: &str) -> Vec<smol_str::SmolStr> {
    owner(meta, mark).map(Into::into).into_iter().collect()
}

pub(crate) fn foreign(what: impl std::fmt::Display) -> String {
    format!("{what} exists and is not this binding's; delete it or choose another name")
}
