//! The least write that brings a workload to some content.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use yurt_api::{
    Key, Kind, Labels, Owner,
    field::FieldError,
    json, kind, names,
    yurtappset::{POOL_LABEL, REVISION_LABEL},
};
use yurt_rollout::Content;
use yurt_runtime::{Change, Event, View};

use crate::{
    App,
    given::{self, Baseline, Given, RenderedDigest},
    history::History,
    render::{ANY_REVISION, Rendering},
    revision_template::{PoolInputs, RevisionTemplate},
    site::{Running, SiteWorkload, Source},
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

/// `content` is what the pool is to move to, if it is to move. Replicas follow the spec either way.
pub(crate) fn change_for(
    app: &App<'_>,
    history: &History<'_>,
    site: &SiteWorkload<'_>,
    content: Option<&Content>,
    view: &View<'_>,
) -> Result<Option<Change>, FieldError> {
    match (&site.running, content) {
        (Some(running), _) if running.child.meta().terminating => Ok(None),
        (None, Some(content)) => Ok(Some(WorkloadWrite::new(history, site, content)?.create(app, view))),
        (Some(running), Some(content)) => {
            let write = WorkloadWrite::new(history, site, content)?;
            if write.given.rendered.same_content(&running.given.rendered) {
                return Ok(touch_up(app, running, &content.revision, write.given));
            }
            Ok(Some(write.update(app, running, history.template(running.child.revision()))))
        }
        (running, None) => {
            if let Some((fault, _)) = &site.desired.fault {
                return Err(fault.clone());
            }
            Ok(running.as_ref().and_then(|running| {
                let revision = if site.is_current() { &history.current.revision } else { running.child.revision() };
                let mut given = running.given.clone().into_owned();
                given.rendered.replicas = site.desired.replicas;
                touch_up(app, running, revision, given)
            }))
        }
    }
}

/// The labels by which a workload is found and judged. No patch can take them away.
fn identity(selected: &Labels, pool: &str, revision: &str, given: &Given) -> Map<String, Value> {
    let text = given.to_text(revision);
    let own = [(POOL_LABEL, pool), (REVISION_LABEL, revision), (given::LABEL, text.as_str())];
    selected.iter().chain(own).map(|(key, value)| (key.to_owned(), value.into())).collect()
}

/// The workload of this key that a rendering stands for.
pub(crate) fn to_object(
    template: &RevisionTemplate,
    Rendering { mut object, .. }: Rendering,
    (key, pool): (&Key, &str),
    given: &Given,
) -> Value {
    let mut spec = json::take(&mut object, &["spec"]).unwrap_or_default();
    let pod_label = spec.pointer_mut(&json::pointer(&["template", "metadata", "labels", REVISION_LABEL]));
    if let Some(label) = pod_label.filter(|label| **label == ANY_REVISION) {
        *label = template.revision.as_str().into();
    }
    let mut labels = object["metadata"]["labels"].clone();
    json::object_at(&mut labels, &[]).extend(identity(&template.selected, pool, &template.revision, given));
    let annotations = &object["metadata"]["annotations"];
    let metadata =
        json!({"name": key.name(), "namespace": key.namespace(), "labels": labels, "annotations": annotations});
    [("metadata", metadata), ("spec", spec)].into_iter().collect()
}

/// Some content on its way to one pool. It holds no rendering, so a plan can have one for every pool.
struct WorkloadWrite {
    template: Arc<RevisionTemplate>,
    inputs: PoolInputs,
    kind: &'static Kind,
    pool: String,
    given: Given,
}

impl WorkloadWrite {
    fn new(history: &History<'_>, site: &SiteWorkload<'_>, content: &Content) -> Result<Self, FieldError> {
        let (pool, revision) = (site.name(), &content.revision);
        let template = history.template(revision).ok_or_else(|| {
            FieldError::new("spec", format!("pool {pool} cannot go to revision {revision}, which has been deleted"))
        })?;
        let inputs = PoolInputs::parse(&content.inputs);
        let rendering = template.render(&inputs, pool)?;
        let mut rendered = RenderedDigest::of(&rendering);
        if site.desired.fault.is_none() {
            rendered.replicas = site.desired.replicas;
        }
        let generation = site.running.as_ref().map_or(0, |running| running.child.meta().generation);
        let baseline = Baseline::AtGeneration(generation.saturating_add(1));
        let given = Given { content: content.digest.clone(), rendered, baseline };
        Ok(Self { template, inputs, kind: rendering.kind, pool: pool.into(), given })
    }

    fn to_object(&self, key: &Key) -> Value {
        // The same call has succeeded in `new`.
        let Ok(mut rendering) = self.template.render(&self.inputs, &self.pool) else { return Value::Null };
        rendering.set_replicas(self.given.rendered.replicas);
        to_object(&self.template, rendering, (key, &self.pool), &self.given)
    }

    fn create(self, app: &App<'_>, view: &View<'_>) -> Change {
        let (kind, pool) = (self.kind, &self.pool);
        // A workload that was released keeps its name.
        let mut keys =
            (0..usize::MAX).map(|attempt| Key::new(app.meta.namespace(), &workload_name(app, kind, pool, attempt)));
        let key = keys.find(|key| !Child::exists(view, kind, key)).unwrap_or_default();
        let news = format!("created {kind} {} for pool {pool}", key.name());
        let reason = format!("{} chooses pool {pool}", app.subject());
        let (owner, own_key) = (Owner::controlling(app.kind, app.meta), key.clone());
        let object = move || {
            let mut object = self.to_object(&own_key);
            json::object_at(&mut object, &["metadata"]).insert("ownerReferences".into(), json!([owner]));
            object
        };
        Change::create_with(kind, key, object, reason).announce(Event::normal(
            app.subject(),
            "Successful CreateWorkload",
            news,
        ))
    }

    /// `previous` is what the workload was made from.
    fn update(mut self, app: &App<'_>, running: &Running<'_>, previous: Option<Arc<RevisionTemplate>>) -> Change {
        let (child, before) = (running.child.clone(), running.given.rendered.clone());
        let same_pods = before.pods == self.given.rendered.pods;
        if same_pods {
            self.given.baseline = baseline_after_edit(running);
        }
        let effect = if same_pods { "its pods stay" } else { "its pods are replaced" };
        let what = format!("goes to revision {}, and {effect}", self.template.revision);
        let operations = move || self.operations(&child, &before, previous.as_deref());
        Change::json_patch_with(running.child.subject(), operations, format!("it {what}")).announce(updated(
            app,
            running.child,
            &what,
        ))
    }

    /// Replaces the spec, but for the parts that must stay as they run.
    fn operations(&self, child: &Child, before: &RenderedDigest, previous: Option<&RevisionTemplate>) -> Vec<Value> {
        let mut object = self.to_object(&child.meta().key);
        if before.replicas.is_none() && self.given.rendered.replicas.is_none() {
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
        let same_pods = before.pods == self.given.rendered.pods;
        let kept: &[&str] = if same_pods { &["selector", "template"] } else { &["selector"] };
        let shift = |from: &str, to: &str| {
            let step =
                |field| json!({"op": "move", "from": format!("{from}/{field}"), "path": format!("{to}/{field}")});
            kept.iter().map(step).collect::<Vec<_>>()
        };
        operations.extend(shift("/spec", ""));
        operations.push(json!({"op": "add", "path": "/spec", "value": object["spec"]}));
        operations.extend(shift("", "/spec"));
        operations
    }
}

/// For a write that changes the spec and leaves the pod template. It must not make a hand edit ours.
fn baseline_after_edit(running: &Running<'_>) -> Baseline {
    if running.has_drifted {
        running.given.baseline.clone()
    } else {
        Baseline::AtGeneration(running.child.meta().generation.saturating_add(1))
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

/// For a workload whose content stays: brings its labels up to date, and its replicas if `given` has others.
fn touch_up(app: &App<'_>, running: &Running<'_>, revision: &str, mut given: Given) -> Option<Change> {
    let (child, replicas) = (running.child, given.rendered.replicas);
    let is_scaled = running.given.rendered.replicas != replicas;
    given.baseline = if is_scaled { baseline_after_edit(running) } else { running.given.baseline.clone() };
    let is_saved =
        running.source != Source::Unsaved && !(running.source != Source::OwnLabel && app.is_legacy(child.meta()));
    if is_saved && (child.revision(), &*running.given) == (revision, &given) {
        return None;
    }
    let mut patch = json!({"metadata": {"labels": identity(&app.selected_labels(), child.pool(), revision, &given)}});
    if !is_scaled {
        let reason = if child.revision() == revision {
            "its labels must say what it was given".to_owned()
        } else {
            format!("it already runs what revision {revision} gives it")
        };
        return Some(Change::merge(child.subject(), patch, reason));
    }
    json::object_at(&mut patch, &["spec"]).insert("replicas".into(), replicas.into());
    let what = format!("is scaled to {}", replicas.unwrap_or(1));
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
