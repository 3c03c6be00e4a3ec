//! How we know our own objects. Owner references cannot cross namespaces or clusters.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};
use yurt_api::{Key, Meta, names};

/// A key may be too long for a label, so the label has its digest and an annotation of the same name has the key.
pub(crate) fn label_value(binding: &Key) -> String {
    names::digest(binding.as_str(), 24)
}

/// The metadata of a new object at `key` that belongs to `binding`.
pub(crate) fn metadata(key: &Key, owner_key: &str, binding: &Key) -> ObjectMeta {
    ObjectMeta {
        name: Some(key.name().into()),
        namespace: Some(key.namespace().into()),
        labels: Some([(owner_key.into(), label_value(binding))].into()),
        annotations: Some([(owner_key.into(), binding.to_string())].into()),
        ..Default::default()
    }
}

/// The same label and annotation, on an object that was rendered.
pub(crate) fn set_owner(object: &mut Value, owner_key: &str, binding: &Key) {
    let metadata = json!({"labels": {owner_key: label_value(binding)}, "annotations": {owner_key: binding.as_str()}});
    json_patch::merge(object, &json!({"metadata": metadata}));
}

/// The key of the binding that made an object.
pub(crate) fn owner<'m>(meta: &'m Meta, owner_key: &str) -> Option<&'m str> {
    meta.annotations.get(owner_key)
}

pub(crate) fn owners(meta: &Meta, owner_key: &str) -> Vec<smol_str::SmolStr> {
    owner(meta, owner_key).map(Into::into).into_iter().collect()
}

pub(crate) fn foreign(what: impl std::fmt::Display) -> String {
    format!("{what} exists and is not this binding's; delete it or choose another name")
}
