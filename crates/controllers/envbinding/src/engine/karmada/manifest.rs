//! One object, as a Work carries it.

use serde_json::{Value, json};
use yurt_api::{Key, json, names};

use crate::{fnv, render};

/// With its namespace, this leads Karmada from an object in a member to the Work that gets its status.
const WORK_NAME: &str = "work.karmada.io/name";
const WORK_NAMESPACE: &str = "work.karmada.io/namespace";
/// Since 1.11 Karmada reports on no workload that lacks this number. It copies it into the report, which then says which
/// version it is about.
const REVISION: &str = "resourcetemplate.karmada.io/generation";

/// The order of writing. Karmada applies Works in any order, so each stage waits for the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ApplyStage {
    /// Other objects cannot exist without it, and are deleted with it.
    Container,
    /// Pods read it when they start.
    Configuration,
    Rest,
}

impl ApplyStage {
    pub(super) fn of(object: &Value) -> Self {
        match (group(object), json::text(&object["kind"])) {
            ("", "Namespace") | ("apiextensions.k8s.io", "CustomResourceDefinition") => Self::Container,
            ("", "ConfigMap" | "Secret" | "ServiceAccount") | ("rbac.authorization.k8s.io", _) => Self::Configuration,
            _ => Self::Rest,
        }
    }
}

/// A rendered object.
pub(super) struct WorkManifest {
    pub(super) object: Value,
    pub(super) identity: String,
    pub(super) digest: String,
    pub(super) bytes: usize,
    pub(super) stage: ApplyStage,
}

impl WorkManifest {
    pub(super) fn new(object: &Value) -> Self {
        let (identity, digest) = (render::identity(object), render::digest(object));
        Self {
            object: object.clone(),
            identity,
            digest,
            bytes: object.to_string().len(),
            stage: ApplyStage::of(object),
        }
    }

    /// As the Work at `key` carries it.
    pub(super) fn for_work(&self, key: &Key) -> Value {
        let mut manifest = with_reference(&self.object, key);
        manifest["metadata"]["annotations"][REVISION] = json!(revision_of(&self.digest).to_string());
        manifest
    }

    /// Whether `other` has every field of this object, apart from the labels that name its application.
    pub(super) fn is_met_by(&self, other: &Value) -> bool {
        let mut object = self.object.clone();
        json::object_at(&mut object, &["metadata", "labels"]).retain(|key, _| !key.contains("oam.dev/"));
        is_part_of(&object, other)
    }
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            fields.iter().all(|(name, value)| is_part_of(value, &whole[name]))
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| is_part_of(ours, theirs))
        }
        _ => part == whole,
    }
}

pub(super) fn with_reference(object: &Value, work: &Key) -> Value {
    let mut manifest = object.clone();
    let annotations = json!({WORK_NAME: work.name(), WORK_NAMESPACE: work.namespace()});
    let metadata = json!({"labels": {"karmada.io/managed": "true"}, "annotations": annotations});
    json_patch::merge(&mut manifest, &json!({"metadata": metadata}));
    manifest
}

pub(super) fn refers_to(manifest: &Value, work: &Key) -> bool {
    manifest["metadata"]["annotations"][WORK_NAME] == work.name()
}

pub(super) fn revision(manifest: &Value) -> Option<i64> {
    manifest["metadata"]["annotations"][REVISION].as_str()?.parse().ok()
}

pub(super) fn revision_of(digest: &str) -> i64 {
    i64::from(fnv::sum(digest)) + 1
}

/// Whether deleting `container` from a cluster deletes `object` too.
pub(super) fn contains(container: &Value, object: &Value) -> bool {
    let spec = &container["spec"];
    match json::text(&container["kind"]) {
        _ if ApplyStage::of(container) != ApplyStage::Container => false,
        "Namespace" => container["metadata"]["name"] == object["metadata"]["namespace"],
        _ => spec["group"] == group(object) && spec["names"]["kind"] == object["kind"],
    }
}

pub(super) fn group(object: &Value) -> &str {
    json::text(&object["apiVersion"]).split_once('/').map_or("", |(group, _)| group)
}

/// What Karmada itself calls the Work of this object, if a Work can be called that.
///
/// Up to 1.18 it restores an object that is deleted in a member only from a Work of this name. And since all who deliver
/// the object use the name, the API server lets only one of them have it.
pub(super) fn work_name(object: &Value) -> Option<String> {
    let name = json::text(&object["metadata"]["name"]).replace(':', ".").to_lowercase();
    let namespace = object["metadata"]["namespace"].as_str().map(|namespace| format!("{namespace}-"));
    let suffix =
        fnv::suffix(&format!("{}{name}-{}", namespace.unwrap_or_default(), json::text(&object["kind"])).to_lowercase());
    Some(format!("{name}-{suffix}")).filter(|name| names::is_dns_subdomain(name))
}

/// For an object whose [`work_name`] is not valid, or is taken: that name leaves out the API group.
pub(super) fn other_work_name(identity: &str) -> String {
    format!("envbinding-{}", names::digest(identity, 24))
}
