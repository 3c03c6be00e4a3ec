//! One write.

use std::{fmt, sync::Arc};

use serde_json::{Value, json};
use yurt_api::{Key, Kind, Meta, Object, Record, Uid, json};

use crate::{Event, RequestRoute, Verb, client::ApiError};

/// No stored object has this `resourceVersion`, and the server ignores it when an apply creates one.
const ONLY_IF_ABSENT: u64 = 1;

/// An object as a planner saw it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectRef {
    pub kind: &'static Kind,
    pub key: Key,
    /// Nil for an object that is yet to be created.
    pub uid: Uid,
    /// The `resourceVersion` that a write insists on, if any.
    pub version: Option<u64>,
}

impl ObjectRef {
    pub fn new(kind: &'static Kind, meta: &Meta) -> Self {
        Self { kind, key: meta.key.clone(), uid: meta.uid, version: Some(meta.version) }
    }

    /// For an object from [`crate::View::fetch`].
    pub fn of_json(kind: &'static Kind, object: &Value) -> Self {
        let field = |name: &str| json::text(&object["metadata"][name]);
        Self {
            kind,
            key: Key::new(field("namespace"), field("name")),
            uid: Uid::try_parse(field("uid")).unwrap_or_default(),
            version: field("resourceVersion").parse().ok(),
        }
    }
}

impl<R: Record> From<&Object<R>> for ObjectRef {
    fn from(object: &Object<R>) -> Self {
        Self::new(R::KIND, &object.meta)
    }
}

impl<R: Record> From<&Arc<Object<R>>> for ObjectRef {
    fn from(object: &Arc<Object<R>>) -> Self {
        Self::new(R::KIND, &object.meta)
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Patch {
    /// RFC 7386. It replaces lists whole, so build them from everything that the object holds.
    Merge(Value),
    /// RFC 6902 operations.
    Json(Vec<Value>),
    /// Server-side apply of a whole object: fields that we applied before and now leave out are removed.
    Apply(Value),
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum WriteAction {
    Create(Value),
    Patch(Patch),
    Replace(Value),
    /// In the background: dependents go afterwards.
    Delete,
}

/// Makes the body of a write when its turn comes.
#[derive(Clone)]
pub struct LateBody(Arc<dyn Fn() -> WriteAction + Send + Sync>);

impl fmt::Debug for LateBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LateBody")
    }
}

impl PartialEq for LateBody {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// One write and why it is wanted.
///
/// A patch is refused if the object changed since the planner saw it, and a deletion if it was replaced by another of
/// the same name. The key is then planned again.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub subject: ObjectRef,
    pub subresource: Option<&'static str>,
    pub action: WriteAction,
    /// Finishes "…, because": for logs and for showing a plan. Never put a secret in it.
    pub reason: String,
    /// Recorded once the write has succeeded.
    pub events: Vec<Event>,
    pub route: RequestRoute,
    /// Until it has run, `action` has the right verb and no content.
    pub late_body: Option<LateBody>,
    /// See [`Self::quietly`].
    pub is_quiet: bool,
}

impl Change {
    fn new(subject: ObjectRef, action: WriteAction, reason: impl Into<String>) -> Self {
        let (reason, route) = (reason.into(), RequestRoute::default());
        Self { subject, subresource: None, action, reason, events: Vec::new(), route, late_body: None, is_quiet: false }
    }

    /// `object` needs a `metadata.name`, so that a retry cannot make a twin. `apiVersion` and `kind` are filled in.
    pub fn create(kind: &'static Kind, object: Value, reason: impl Into<String>) -> Self {
        Self::new(ObjectRef::of_json(kind, &object), WriteAction::Create(object), reason)
    }

    /// Like [`Self::create`], but under [`crate::Grant::create_by_name`]. It is sent as a server-side apply.
    pub fn create_by_name(kind: &'static Kind, mut object: Value, reason: impl Into<String>) -> Self {
        let fields = json::object_at(&mut object, &[]);
        fields.extend([("apiVersion".into(), kind.api_version().into()), ("kind".into(), kind.name.into())]);
        Self::apply(kind, object, None, reason)
    }

    /// A JSON merge patch; [`json::merge_diff`] makes one. A plan drops an empty patch.
    pub fn merge(object: impl Into<ObjectRef>, patch: Value, reason: impl Into<String>) -> Self {
        Self::new(object.into(), WriteAction::Patch(Patch::Merge(patch)), reason)
    }

    /// A JSON patch; [`json::pointer`] makes its paths. A plan drops an empty patch.
    pub fn json_patch(object: impl Into<ObjectRef>, operations: Vec<Value>, reason: impl Into<String>) -> Self {
        Self::new(object.into(), WriteAction::Patch(Patch::Json(operations)), reason)
    }

    /// Like [`Self::create`], but the object is made only when it is sent, so a plan can hold any number of large ones.
    pub fn create_with(
        kind: &'static Kind,
        key: Key,
        object: impl Fn() -> Value + Send + Sync + 'static,
        reason: impl Into<String>,
    ) -> Self {
        let late_body = Some(LateBody(Arc::new(move || WriteAction::Create(object()))));
        let subject = ObjectRef { kind, key, uid: Uid::nil(), version: None };
        Self { late_body, ..Self::new(subject, WriteAction::Create(Value::Null), reason) }
    }

    /// Like [`Self::json_patch`], but the operations are made only when they are sent.
    pub fn json_patch_with(
        object: impl Into<ObjectRef>,
        operations: impl Fn() -> Vec<Value> + Send + Sync + 'static,
        reason: impl Into<String>,
    ) -> Self {
        let late_body = Some(LateBody(Arc::new(move || WriteAction::Patch(Patch::Json(operations())))));
        Self { late_body, ..Self::json_patch(object, Vec::new(), reason) }
    }

    /// A copy with its body made, if that was put off.
    pub(crate) fn with_late_body(&self) -> Option<Self> {
        let LateBody(make) = self.late_body.as_ref()?;
        Some(Self { action: make(), late_body: None, ..self.clone() })
    }

    /// Adds or removes one finalizer and keeps the others. `None` if it is as wanted already.
    pub fn finalizer<R: Record>(
        object: &Object<R>,
        name: &str,
        is_wanted: bool,
        reason: impl Into<String>,
    ) -> Option<Self> {
        let finalizers = object.meta.finalizers_with(name, is_wanted)?;
        Some(Self::merge(object, json!({"metadata": {"finalizers": finalizers}}), reason))
    }

    /// Applies `object` over `current`, as fetched. Without one it is refused if the object has appeared since.
    pub fn apply(kind: &'static Kind, object: Value, current: Option<&Value>, reason: impl Into<String>) -> Self {
        let absent = || ObjectRef { version: Some(ONLY_IF_ABSENT), ..ObjectRef::of_json(kind, &object) };
        let subject = current.map_or_else(absent, |current| ObjectRef::of_json(kind, current));
        Self::new(subject, WriteAction::Patch(Patch::Apply(object)), reason)
    }

    /// Writes back a whole object from [`crate::View::fetch`], for the few endpoints that take no patch.
    pub fn replace(kind: &'static Kind, object: Value, reason: impl Into<String>) -> Self {
        Self::new(ObjectRef::of_json(kind, &object), WriteAction::Replace(object), reason)
    }

    pub fn delete(object: impl Into<ObjectRef>, reason: impl Into<String>) -> Self {
        Self::new(ObjectRef { version: None, ..object.into() }, WriteAction::Delete, reason)
    }

    /// A deletion that is refused if the object changed at all since the planner saw it.
    pub fn delete_if_unchanged(object: impl Into<ObjectRef>, reason: impl Into<String>) -> Self {
        Self::new(object.into(), WriteAction::Delete, reason)
    }

    /// Writes to a subresource, such as `status`.
    pub fn on(self, subresource: &'static str) -> Self {
        Self { subresource: Some(subresource), ..self }
    }

    /// For a write that would tell its own planner nothing new. It does not enqueue the key that made it.
    pub fn quietly(self) -> Self {
        Self { is_quiet: true, ..self }
    }

    pub fn via(self, route: &RequestRoute) -> Self {
        Self { route: route.clone(), ..self }
    }

    pub fn announce(mut self, event: Event) -> Self {
        self.events.push(event);
        self
    }

    pub fn verb(&self) -> Verb {
        match self.action {
            WriteAction::Create(_) => Verb::Create,
            WriteAction::Patch(_) => Verb::Patch,
            WriteAction::Replace(_) => Verb::Update,
            WriteAction::Delete => Verb::Delete,
        }
    }

    pub fn creates(&self) -> bool {
        match self.action {
            WriteAction::Patch(Patch::Apply(_)) => self.subject.uid.is_nil(),
            _ => self.verb() == Verb::Create,
        }
    }

    /// What it was to delete is gone already.
    pub(crate) fn is_done_despite(&self, error: &ApiError) -> bool {
        error.code == 404 && self.action == WriteAction::Delete
    }

    /// The object seems to have changed or gone since the planner saw it.
    pub(crate) fn loses_race_with(&self, error: &ApiError) -> bool {
        matches!(error.code, 404 | 409) && !self.creates()
    }

    pub(crate) fn is_empty(&self) -> bool {
        match &self.action {
            WriteAction::Patch(Patch::Merge(patch)) => patch.as_object().is_some_and(serde_json::Map::is_empty),
            WriteAction::Patch(Patch::Json(operations)) => operations.is_empty() && self.late_body.is_none(),
            _ => false,
        }
    }

    /// The request's content type and body, guards included.
    pub(crate) fn body(&self, api_version: &str) -> (&'static str, Value) {
        let version = self.subject.version.map(|version| version.to_string());
        let guarded = |object: &Value| {
            let mut object = object.clone();
            let guard = version.clone().map(|version| ("resourceVersion".to_owned(), version.into()));
            json::object_at(&mut object, &["metadata"]).extend(guard);
            object
        };
        match &self.action {
            WriteAction::Create(object) | WriteAction::Replace(object) => {
                let mut object = guarded(object);
                let fields = json::object_at(&mut object, &[]);
                fields.insert("apiVersion".into(), api_version.into());
                fields.insert("kind".into(), self.subject.kind.name.into());
                ("application/json", object)
            }
            WriteAction::Patch(Patch::Merge(patch)) => ("application/merge-patch+json", guarded(patch)),
            WriteAction::Patch(Patch::Apply(object)) => ("application/apply-patch+yaml", guarded(object)),
            WriteAction::Patch(Patch::Json(operations)) => {
                let guard =
                    version.map(|value| json!({"op": "add", "path": "/metadata/resourceVersion", "value": value}));
                ("application/json-patch+json", operations.iter().cloned().chain(guard).collect())
            }
            WriteAction::Delete => {
                let preconditions = json!({"uid": self.subject.uid, "resourceVersion": version});
                ("application/json", json!({"propagationPolicy": "Background", "preconditions": preconditions}))
            }
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb().as_str(), self.subject)?;
        self.subresource.map_or(Ok(()), |part| write!(f, " ({part})"))
    }
}
