//! Finds out what a workload was given, and whether its pod template has been edited by hand since.

use std::{borrow::Cow, sync::Arc};

use serde_json::{Value, json};
use yurt_api::{Object, json, keys::CONTROLLER_REVISION_HASH, nodepool::NodePool};
use yurt_rollout::Digest;
use yurt_runtime::View;

use crate::{
    App,
    last_applied::{DriftBaseline, LastApplied, RenderedDigest, RenderedLabel},
    renderer::WorkloadRenderer,
    revision_template::RevisionTemplate,
    site_workload::{LastAppliedSource, RunningWorkload},
    workload::{ChildWorkload, template_digest},
};

/// The answers are whole workloads, so a plan asks for few. The next one follows at once.
const MAX_DRY_RUNS: usize = 16;

pub(crate) struct WorkloadInspector<'a, 'r> {
    app: &'a App<'a>,
    renderer: &'r WorkloadRenderer<'a>,
    view: &'a View<'a>,
    dry_runs: usize,
    /// How many more workloads the record of adoptions can take.
    adoption_room: Option<usize>,
    /// Some workload could not be judged, and counts as drifted until it can.
    pub(crate) is_unsure: bool,
}

impl<'a, 'r> WorkloadInspector<'a, 'r> {
    pub(crate) fn new(app: &'a App<'a>, renderer: &'r WorkloadRenderer<'a>, view: &'a View<'a>) -> Self {
        Self { app, renderer, view, dry_runs: 0, adoption_room: None, is_unsure: false }
    }

    pub(crate) fn inspect(&mut self, child: &'a ChildWorkload, pool: &Object<NodePool>) -> RunningWorkload<'a> {
        let (mut applied, mut source) = self.last_applied(child, pool);
        let baseline =
            child.baseline_digest(&applied.baseline).cloned().or_else(|| self.rewrite(child, &applied, pool));
        let has_drifted = baseline.as_ref() != Some(child.template_digest());
        // The label names our template by a generation that has passed, so it must now hold the template's digest.
        if let (DriftBaseline::AtGeneration(written), Some(digest)) = (&applied.baseline, baseline)
            && *written != child.meta().generation
        {
            (applied.to_mut().baseline, source) = (DriftBaseline::Digest(digest), LastAppliedSource::Unsaved);
        }
        RunningWorkload { child, applied, source, has_drifted }
    }

    fn last_applied(
        &mut self,
        child: &'a ChildWorkload,
        pool: &Object<NodePool>,
    ) -> (Cow<'a, LastApplied>, LastAppliedSource<'a>) {
        let history = self.renderer.history;
        let own = match child.label() {
            Some(RenderedLabel::Whole(applied)) => return (Cow::Borrowed(applied), LastAppliedSource::OwnLabel),
            partial => partial.map(RenderedLabel::rendered),
        };
        let adopted = history.adopted_as(child).filter(|(label, _)| own.is_none_or(|own| own == label.rendered()));
        let (rendered, made_from) = match (adopted, own) {
            (Some((RenderedLabel::Whole(applied), revision)), _) => {
                return (Cow::Owned(applied), LastAppliedSource::Adoptions(revision));
            }
            (Some((RenderedLabel::Rendered(rendered), revision)), _) => (rendered, history.template(revision)),
            (None, Some(own)) => (own.clone(), None),
            (None, None) => self.presumed_digest(child, pool).unwrap_or((RenderedDigest::unknown(), None)),
        };
        let candidates = [Some(history.current.clone()), made_from, history.template(child.revision())];
        let gives_it = |template: &Arc<RevisionTemplate>| {
            earlier_digest(template, pool).is_some_and(|digest| digest.same_content(&rendered))
        };
        let content = candidates.into_iter().flatten().find(gives_it).map_or_else(
            || rendered.joined(),
            |it| self.renderer.summary(&it, &it.inputs(pool).without_deferrable(), pool).content.digest.clone(),
        );

        let room = self.adoption_room.get_or_insert_with(|| history.adoption_room());
        let source = if *room > 0 { LastAppliedSource::FirstSight } else { LastAppliedSource::Unsaved };
        *room = room.saturating_sub(1);
        (
            Cow::Owned(LastApplied {
                content,
                rendered,
                baseline: DriftBaseline::Digest(child.template_digest().clone()),
            }),
            source,
        )
    }

    /// What a workload would have been given if we had made it from the revision that upstream did, and that revision.
    ///
    /// Its pod template may differ from our rendering in ways that must not restart it, so the two are never compared.
    fn presumed_digest(
        &self,
        child: &ChildWorkload,
        pool: &Object<NodePool>,
    ) -> Option<(RenderedDigest, Option<Arc<RevisionTemplate>>)> {
        let (app, history) = (self.app, self.renderer.history);
        // Upstream stamped a daemon's Deployments with its first revision for ever, while it gave them the newest.
        let made_from = if app.is_daemon() { history.newest() } else { Some(child.revision()) };
        let is_legacy = app.is_legacy(child.meta());
        let spec_was_applied = app.status.observed_generation == Some(app.meta.generation)
            && (app.is_daemon() || app.status.current_revision.as_deref() == Some(child.revision()));
        let template = made_from
            .and_then(|revision| history.template(revision))
            .or_else(|| (is_legacy || spec_was_applied).then(|| history.current.clone()))?;
        let mut rendered = earlier_digest(&template, pool)?;
        if is_legacy {
            // Its revision does not hold the pools' replicas.
            rendered.replicas = Some(child.replicas().into());
        }
        Some((rendered, Some(template)))
    }

    /// Finds the template that the server returned for our write, if no manager saw that, by repeating the write as a
    /// dry run.
    fn rewrite(&mut self, child: &ChildWorkload, applied: &LastApplied, pool: &Object<NodePool>) -> Option<Digest> {
        let template = self.renderer.history.template(child.revision()).filter(|_| !self.view.is_explaining());
        let rendering = template.and_then(|template| {
            let inputs = template.inputs(pool);
            let both = [inputs.without_deferrable(), inputs].into_iter();
            let mut renderings = both.filter_map(|inputs| template.render(&inputs, pool.meta.name()).ok());
            renderings.find(|rendering| RenderedDigest::of(rendering).pods == applied.rendered.pods)
        });
        let Some(mut rendering) = rendering else {
            // That write cannot be reproduced, so the live template becomes the baseline, as it does at an adoption.
            return Some(child.template_digest().clone());
        };
        self.dry_runs += 1;
        let label = json::pointer(&["metadata", "labels", CONTROLLER_REVISION_HASH]);
        let pods = json::take(&mut rendering.object, &["spec", "template"]).unwrap_or_default();
        let keep_label =
            json!({"op": "copy", "from": format!("/live{label}"), "path": format!("/spec/template{label}")});
        let operations = [
            Some(json!({"op": "move", "from": "/spec/template", "path": "/live"})),
            Some(json!({"op": "add", "path": "/spec/template", "value": pods})),
            // The pods keep the label of the revision that last changed them.
            pods.pointer(&label).map(|_| keep_label),
            Some(json!({"op": "remove", "path": "/live"})),
        ];
        let operations: Value = operations.into_iter().flatten().collect();
        let subject = child.subject();
        let answer =
            (self.dry_runs <= MAX_DRY_RUNS).then(|| self.view.preview_patch(subject.kind, &subject.key, &operations));
        let returned = answer.and_then(|answer| answer.ok()?.ok()?);
        self.is_unsure |= returned.is_none();
        returned.map(|workload| template_digest(workload["spec"]["template"].clone()))
    }
}

/// Of what the manager before us would have rendered.
fn earlier_digest(template: &RevisionTemplate, pool: &Object<NodePool>) -> Option<RenderedDigest> {
    let rendering = template.render(&template.inputs(pool).without_deferrable(), pool.meta.name());
    rendering.ok().as_ref().map(RenderedDigest::of)
}
