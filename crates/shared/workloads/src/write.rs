//! The smallest write that brings a workload to some content.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use yurt_api::{
    Key, Kind, Labels,
    field::FieldError,
    json,
    keys::{CONTROLLER_REVISION_HASH, RENDERED, WORKLOAD_POOL},
    selector::LabelSelector,
};
use yurt_kubernetes::selector::Selector;
use yurt_rollout::SiteContent;
use yurt_runtime::{Change, Event, View, WriteFailure};

use crate::{
    App,
    create::create,
    history::RevisionHistory,
    last_applied::{DriftBaseline, LastApplied, RenderedDigest},
    leftovers::StatefulSetLeftovers,
    reasons,
    render::{ANY_REVISION, Rendering},
    revision_template::{PoolInputs, RevisionTemplate},
    site_workload::{LastAppliedSource, RunningWorkload, SiteWorkload},
    workload::ChildWorkload,
};

/// `content` is what the pool is to move to, if it is to move. Replicas follow the spec either way.
pub(crate) fn change_for(
    app: &App<'_>,
    history: &RevisionHistory<'_>,
    site: &SiteWorkload<'_>,
    content: Option<&SiteContent>,
    leftovers: &StatefulSetLeftovers<'_>,
    view: &View<'_>,
) -> Result<Option<Change>, FieldError> {
    // An update that the server refuses, as for an immutable field, must not hold up the replicas that it carries.
    let content = content.filter(|_| !(site.is_to_be_scaled() && was_refused(site, view)));
    match (&site.running, content) {
        (Some(running), _) if running.child.meta().terminating => Ok(None),
        (None, Some(content)) => {
            create(app, WorkloadWrite::new(history, site, content)?, site.pool, leftovers, view).map(Some)
        }
        (Some(running), Some(content)) => {
            let write = WorkloadWrite::new(history, site, content)?;
            if write.applied.rendered.same_content(&running.applied.rendered) {
                return Ok(relabel_and_scale(app, running, &content.revision, write.applied));
            }
            Ok(Some(write.update(app, running, history.template(running.child.revision()))))
        }
        (running, None) => {
            if let Some((fault, _)) = &site.desired.fault {
                return Err(fault.clone());
            }
            Ok(running.as_ref().and_then(|running| {
                let revision = if site.is_current() { &history.current.revision } else { running.child.revision() };
                let mut applied = running.applied.clone().into_owned();
                applied.rendered.replicas = site.desired.replicas;
                relabel_and_scale(app, running, revision, applied)
            }))
        }
    }
}

fn was_refused(site: &SiteWorkload<'_>, view: &View<'_>) -> bool {
    let is_its_own =
        |failure: &WriteFailure| site.running.as_ref().is_some_and(|it| it.child.meta().uid == failure.subject.uid);
    view.failures().iter().any(|failure| failure.is_refusal() && is_its_own(failure))
}

/// The labels by which a workload is found and judged. No patch can take them away.
fn identity(selected: &Labels, pool: &str, revision: &str, applied: &LastApplied) -> Map<String, Value> {
    let text = applied.to_text(revision);
    let own = [(WORKLOAD_POOL, pool), (CONTROLLER_REVISION_HASH, revision), (RENDERED, text.as_str())];
    selected.iter().chain(own).map(|(key, value)| (key.to_owned(), value.into())).collect()
}

/// The rendering's labels and the identity. Where a patch has left a label that the app's selector does not match, the
/// template's is put back.
fn labels_of(template: &RevisionTemplate, rendering: &Value, pool: &str, applied: &LastApplied) -> Value {
    let mut labels = rendering["metadata"]["labels"].clone();
    for requirement in &template.selector.match_expressions {
        let alone = LabelSelector { match_expressions: vec![requirement.clone()], ..LabelSelector::default() };
        if !is_selected(&alone, &labels) {
            let (key, chosen) = (&requirement.key, template.workload.workload_template.chosen());
            let original = chosen.and_then(|(.., chosen)| chosen.metadata["labels"].get(key));
            json::take(&mut labels, &[key]);
            json::object_at(&mut labels, &[]).extend(original.map(|value| (key.clone(), value.clone())));
        }
    }
    json::object_at(&mut labels, &[]).extend(identity(&template.selected, pool, &template.revision, applied));
    labels
}

fn is_selected(selector: &LabelSelector, labels: &Value) -> bool {
    // The server refuses labels that are not text, and says which.
    Labels::deserialize(labels).map_or(labels.is_object(), |labels| selector.matches(&labels))
}

/// The workload of this key that a rendering stands for.
pub(crate) fn to_object(
    template: &RevisionTemplate,
    Rendering { mut object, .. }: Rendering,
    (key, pool): (&Key, &str),
    applied: &LastApplied,
) -> Value {
    let mut spec = json::take(&mut object, &["spec"]).unwrap_or_default();
    let pod_label = spec.pointer_mut(&json::pointer(&["template", "metadata", "labels", CONTROLLER_REVISION_HASH]));
    if let Some(label) = pod_label.filter(|label| **label == ANY_REVISION) {
        *label = template.revision.as_str().into();
    }
    let labels = labels_of(template, &object, pool, applied);
    let annotations = &object["metadata"]["annotations"];
    let metadata =
        json!({"name": key.name(), "namespace": key.namespace(), "labels": labels, "annotations": annotations});
    [("metadata", metadata), ("spec", spec)].into_iter().collect()
}

/// A pending write of some content to one pool. It renders only when it is sent, so a plan can hold one for every pool.
pub(crate) struct WorkloadWrite {
    template: Arc<RevisionTemplate>,
    inputs: PoolInputs,
    pub(crate) kind: &'static Kind,
    pool: String,
    pub(crate) applied: LastApplied,
}

impl WorkloadWrite {
    fn new(history: &RevisionHistory<'_>, site: &SiteWorkload<'_>, content: &SiteContent) -> Result<Self, FieldError> {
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
        let baseline = DriftBaseline::AtGeneration(generation.saturating_add(1));
        let applied = LastApplied { content: content.digest.clone(), rendered, baseline };
        if !is_selected(&template.selector, &labels_of(&template, &rendering.object, pool, &applied)) {
            let problem = format!("it does not match the labels of the {} for pool {pool}", rendering.kind);
            return Err(FieldError::new("spec.selector", problem));
        }
        Ok(Self { template, inputs, kind: rendering.kind, pool: pool.into(), applied })
    }

    pub(crate) fn rendering(&self) -> Result<Rendering, FieldError> {
        let mut rendering = self.template.render(&self.inputs, &self.pool)?;
        rendering.set_replicas(self.applied.rendered.replicas);
        Ok(rendering)
    }

    pub(crate) fn to_object(&self, key: &Key) -> Value {
        // It has been rendered once in `new`.
        self.rendering().map_or(Value::Null, |it| to_object(&self.template, it, (key, &self.pool), &self.applied))
    }

    /// `previous` is what the workload was made from.
    fn update(
        mut self,
        app: &App<'_>,
        running: &RunningWorkload<'_>,
        previous: Option<Arc<RevisionTemplate>>,
    ) -> Change {
        let (child, before) = (running.child.clone(), running.applied.rendered.clone());
        let same_pods = before.pods == self.applied.rendered.pods;
        if same_pods {
            self.applied.baseline = baseline_after_edit(running);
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
    fn operations(
        &self,
        child: &ChildWorkload,
        before: &RenderedDigest,
        previous: Option<&RevisionTemplate>,
    ) -> Vec<Value> {
        let mut object = self.to_object(&child.meta().key);
        if self.applied.rendered.replicas.is_none() {
            // The count is left to an autoscaler.
            json::object_at(&mut object, &["spec"]).entry("replicas").or_insert(child.replicas().into());
        }
        let mut operations = Vec::new();
        for (map, live) in [("labels", &child.meta().labels), ("annotations", &child.meta().annotations)] {
            let applied_before = previous.map(|previous| previous.keys_in(map)).unwrap_or_default();
            let dropped =
                applied_before.iter().filter(|key| live.contains(key) && object["metadata"][map][*key].is_null());
            operations
                .extend(dropped.map(|key| json!({"op": "remove", "path": json::pointer(&["metadata", map, key])})));
            operations.extend(additions(map, live, &object["metadata"][map]));
        }
        let same_pods = before.pods == self.applied.rendered.pods;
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

/// The baseline after a write that leaves the pod template alone. A workload that has drifted keeps its old one, so
/// that it stays drifted.
fn baseline_after_edit(running: &RunningWorkload<'_>) -> DriftBaseline {
    if running.has_drifted {
        running.applied.baseline.clone()
    } else {
        DriftBaseline::AtGeneration(running.child.meta().generation.saturating_add(1))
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

fn updated(app: &App<'_>, child: &ChildWorkload, what: &str) -> Event {
    let message = format!("{} {} in pool {} {what}", child.subject().kind, child.meta().name(), child.pool());
    Event::normal(app.subject(), reasons::WORKLOAD_UPDATED, message)
}

/// For a workload whose content stays: brings its labels up to date, and its replicas if `applied` has others.
fn relabel_and_scale(
    app: &App<'_>,
    running: &RunningWorkload<'_>,
    revision: &str,
    mut applied: LastApplied,
) -> Option<Change> {
    let child = running.child;
    // Where the spec stops giving a count, the live one stays.
    let replicas = applied.rendered.replicas.filter(|count| running.applied.rendered.replicas != Some(*count));
    applied.baseline = if replicas.is_some() { baseline_after_edit(running) } else { running.applied.baseline.clone() };
    let is_saved = running.source != LastAppliedSource::Unsaved
        && !(running.source != LastAppliedSource::OwnLabel && app.is_legacy(child.meta()));
    if is_saved && (child.revision(), &*running.applied) == (revision, &applied) {
        return None;
    }
    let mut patch = json!({"metadata": {"labels": identity(&app.selected_labels(), child.pool(), revision, &applied)}});
    let Some(replicas) = replicas else {
        let reason = if child.revision() == revision {
            "its labels must say what it was given".to_owned()
        } else {
            format!("it already runs what revision {revision} gives it")
        };
        return Some(Change::merge(child.subject(), patch, reason));
    };
    json::object_at(&mut patch, &["spec"]).insert("replicas".into(), replicas.into());
    let what = format!("is scaled to {replicas}");
    Some(Change::merge(child.subject(), patch, format!("it {what}")).announce(updated(app, child, &what)))
}

pub(crate) fn delete(app: &App<'_>, child: &ChildWorkload, reason: &str) -> Change {
    let message = format!("deleted {} {}, because {reason}", child.subject().kind, child.meta().name());
    // If it has changed, it may have been released or orphaned.
    Change::delete_if_unchanged(child.subject(), reason).announce(Event::normal(
        app.subject(),
        reasons::WORKLOAD_DELETED,
        message,
    ))
}
