//! The least write that brings a workload to a rendering.

use serde_json::{Map, Value, json};
use yurt_api::{
    Key, Kind, Labels, Owner, json, kind, names,
    yurtappset::{POOL_LABEL, REVISION_LABEL},
};
use yurt_runtime::{Change, Event, View};

use crate::{
    App,
    blueprint::Blueprint,
    mark::{self, Mark},
    render::{ANY_REVISION, Rendering},
    slot::Running,
    workload::Child,
};

/// Kubernetes labels a StatefulSet's pods with its name and a hash of up to eleven more characters.
const MAX_STATEFUL_SET_NAME: usize = names::MAX_LABEL - 11;

/// The digest keeps app `a-b` in pool `c` apart from app `a` in pool `b-c`.
pub(crate) fn workload_name(app: &App<'_>, kind: &Kind, pool: &str, attempt: usize) -> String {
    let digest = names::digest(json!([app.kind.name, app.meta.name(), pool, attempt]).to_string(), 8);
    let limit = if kind == kind::STATEFUL_SET { MAX_STATEFUL_SET_NAME } else { names::MAX_LABEL };
    names::with_suffix(&format!("{}-{pool}", app.meta.name()).replace('.', "-"), &digest, limit)
}

/// The labels by which a workload is found and judged. No patch can take them away.
fn identity(app: &App<'_>, pool: &str, revision: &str, mark: &Mark) -> Map<String, Value> {
    let own =
        [(POOL_LABEL, pool.to_owned()), (REVISION_LABEL, revision.to_owned()), (mark::LABEL, mark.to_text(revision))];
    let selected = app.selector.match_labels.iter().map(|(key, value)| (key.as_str(), value.clone()));
    selected.chain(own).map(|(key, value)| (key.to_owned(), value.into())).collect()
}

/// A rendering on its way to one pool.
pub(crate) struct Order<'a> {
    pub(crate) app: &'a App<'a>,
    pub(crate) pool: &'a str,
    pub(crate) revision: &'a str,
    pub(crate) rendering: Rendering,
    pub(crate) mark: Mark,
}

impl Order<'_> {
    pub(crate) fn to_object(&self, name: &str) -> Value {
        let mut spec = self.rendering.object["spec"].clone();
        let pod_label = spec.pointer_mut(&json::pointer(&["template", "metadata", "labels", REVISION_LABEL]));
        if let Some(label) = pod_label.filter(|label| **label == ANY_REVISION) {
            *label = self.revision.into();
        }
        let given = &self.rendering.object["metadata"];
        let mut labels = given["labels"].clone();
        json::object_at(&mut labels, &[]).extend(identity(self.app, self.pool, self.revision, &self.mark));
        let namespace = self.app.meta.namespace();
        json!({
            "metadata": {"name": name, "namespace": namespace, "labels": labels, "annotations": given["annotations"]},
            "spec": spec,
        })
    }

    pub(crate) fn create(&self, view: &View<'_>) -> Change {
        let (app, kind) = (self.app, self.rendering.kind);
        // A workload that was released keeps its name.
        let is_free = |name: &String| !Child::exists(view, kind, &Key::new(app.meta.namespace(), name));
        let name = (0..usize::MAX)
            .map(|attempt| workload_name(app, kind, self.pool, attempt))
            .find(is_free)
            .unwrap_or_default();
        let mut object = self.to_object(&name);
        json::object_at(&mut object, &["metadata"])
            .insert("ownerReferences".into(), json!([Owner::controlling(app.kind, app.meta)]));
        let news = format!("created {kind} {name} for pool {}", self.pool);
        Change::create(kind, object, format!("{} chooses pool {}", app.subject(), self.pool)).announce(Event::normal(
            app.subject(),
            "Successful CreateWorkload",
            news,
        ))
    }

    /// Replaces the spec, but for the parts that must stay as they run. `previous` is what the workload was made from.
    pub(crate) fn update(&self, running: &Running<'_>, previous: Option<&Blueprint>) -> Change {
        let Running { child, mark: before, .. } = running;
        let mut object = self.to_object(child.meta().name());
        if before.replicas.is_none() && self.mark.replicas.is_none() {
            // The count is left to an autoscaler.
            json::object_at(&mut object, &["spec"]).entry("replicas").or_insert(child.replicas().into());
        }
        let mut operations = Vec::new();
        for (map, live) in [("labels", &child.meta().labels), ("annotations", &child.meta().annotations)] {
            let given_before = previous.map(|previous| previous.keys_in(map)).unwrap_or_default();
            let dropped =
                given_before.iter().filter(|key| live.contains(key) && object["metadata"][map][*key].is_null());
            operations
                .extend(dropped.map(|key| json!({"op": "remove", "path": json::pointer(&["metadata", map, key])})));
            operations.extend(additions(map, live, &object["metadata"][map]));
        }
        let same_pods = before.pods == self.mark.pods;
        let kept: &[&str] = if same_pods { &["selector", "template"] } else { &["selector"] };
        let shift = |from: &str, to: &str| {
            let step =
                |field| json!({"op": "move", "from": format!("{from}/{field}"), "path": format!("{to}/{field}")});
            kept.iter().map(step).collect::<Vec<_>>()
        };
        operations.extend(shift("/spec", ""));
        operations.push(json!({"op": "add", "path": "/spec", "value": object["spec"]}));
        operations.extend(shift("", "/spec"));

        let effect = if same_pods { "its pods stay" } else { "its pods are replaced" };
        let what = format!("goes to revision {}, and {effect}", self.revision);
        Change::json_patch(child.subject(), operations, format!("it {what}")).announce(updated(self.app, child, &what))
    }
}

fn additions(map: &str, live: &Labels, wanted: &Value) -> Vec<Value> {
    let add = |path: &[&str], value: &Value| json!({"op": "add", "path": json::pointer(path), "value": value});
    if live.is_empty() {
        return vec![add(&["metadata", map], wanted)];
    }
    let changed = wanted.as_object().into_iter().flatten().filter(|(key, value)| live.get(key) != value.as_str());
    changed.map(|(key, value)| add(&["metadata", map, key], value)).collect()
}

fn updated(app: &App<'_>, child: &Child, what: &str) -> Event {
    let news = format!("{} {} in pool {} {what}", child.subject().kind, child.meta().name(), child.pool());
    Event::normal(app.subject(), "Successful UpdateWorkload", news)
}

/// For a workload whose content stays: brings its labels up to date, and its replicas if `mark` has others.
pub(crate) fn touch_up(app: &App<'_>, running: &Running<'_>, revision: &str, mark: &Mark) -> Option<Change> {
    let child = running.child;
    if (child.revision(), &running.mark) == (revision, mark) {
        return None;
    }
    let mut patch = json!({"metadata": {"labels": identity(app, child.pool(), revision, mark)}});
    if running.mark.replicas == mark.replicas {
        return Some(Change::merge(
            child.subject(),
            patch,
            format!("it already runs what revision {revision} gives it"),
        ));
    }
    json::object_at(&mut patch, &["spec"]).insert("replicas".into(), mark.replicas.into());
    let what = format!("is scaled to {}", mark.replicas.unwrap_or(1));
    Some(Change::merge(child.subject(), patch, format!("it {what}")).announce(updated(app, child, &what)))
}

pub(crate) fn delete(app: &App<'_>, child: &Child, reason: &str) -> Change {
    let news = format!("deleted {} {}, because {reason}", child.subject().kind, child.meta().name());
    // If it has changed, it may have been released or orphaned.
    Change::delete_if_unchanged(child.subject(), reason).announce(Event::normal(
        app.subject(),
        "Successful DeleteWorkload",
        news,
    ))
}
