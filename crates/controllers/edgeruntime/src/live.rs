//! The objects that make up an install, read whole and written by patch.

use serde_json::{Value, json};
use yurt_api::{Key, Kind, json, keys::EDGERUNTIME};
use yurt_runtime::{Change, FetchPending, ObjectRef, View};

use crate::overlay::overlaid;

/// One object of an install, which may not exist.
#[derive(Clone)]
pub(crate) struct LiveObject<'a> {
    kind: &'static Kind,
    pub(crate) key: Key,
    /// Null if it does not exist.
    pub(crate) object: &'a Value,
}

impl<'a> LiveObject<'a> {
    pub(crate) fn fetch(
        view: &View<'a>,
        kind: &'static Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Self, FetchPending> {
        let key = Key::new(if kind.namespaced { namespace } else { "" }, name);
        Ok(Self { kind, object: view.fetch(kind, &key)?.unwrap_or(&Value::Null), key })
    }

    pub(crate) fn exists(&self) -> bool {
        !self.object.is_null()
    }

    pub(crate) fn is_ours(&self) -> bool {
        is_ours(self.object)
    }

    pub(crate) fn subject(&self) -> ObjectRef {
        ObjectRef::of_json(self.kind, self.object)
    }

    /// Whether a chart's manifest means this object.
    pub(crate) fn is_described_by(&self, manifest: &Value) -> bool {
        manifest["kind"] == self.kind.name && manifest["metadata"]["name"] == self.key.name()
    }

    /// Creates the object, or adopts it and brings it in line with `wanted`.
    pub(crate) fn keep(&self, wanted: &Value) -> Option<Change> {
        self.keep_whole(overlaid(self.object, wanted))
    }

    /// The same, given all that the object should hold.
    pub(crate) fn keep_whole(&self, mut object: Value) -> Option<Change> {
        json::object_at(&mut object, &["metadata", "labels"]).insert(EDGERUNTIME.into(), "true".into());
        if self.exists() {
            return self.patch_to(&object, "it differs from what the ClusterConfiguration asks for");
        }
        let namespace = self.kind.namespaced.then(|| self.key.namespace());
        let name = json!({"metadata": {"name": self.key.name(), "namespace": namespace}});
        Some(Change::create(self.kind, overlaid(&object, &name), "the edge runtime needs it"))
    }

    pub(crate) fn amend(&self, fields: &Value, reason: &str) -> Option<Change> {
        self.patch_to(&overlaid(self.object, fields), reason)
    }

    fn patch_to(&self, after: &Value, reason: &str) -> Option<Change> {
        (self.exists() && after != self.object)
            .then(|| Change::merge(self.subject(), json::merge_diff(self.object, after), reason))
    }

    pub(crate) fn remove(&self) -> Option<Change> {
        removal(self.kind, self.object, "it is switched off")
    }

    pub(crate) fn remove_if_ours(&self) -> Option<Change> {
        self.remove().filter(|_| self.is_ours())
    }
}

pub(crate) fn is_ours(object: &Value) -> bool {
    object["metadata"]["labels"][EDGERUNTIME].is_string()
}

/// Nothing for an object that is gone or going.
pub(crate) fn removal(kind: &'static Kind, object: &Value, reason: &str) -> Option<Change> {
    let stays = !object.is_null() && !json::is_terminating(object);
    stays.then(|| Change::delete(ObjectRef::of_json(kind, object), reason))
}
