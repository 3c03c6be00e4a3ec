//! Finds out what a workload was given, and whether its pod template has been edited by hand since.

use std::{borrow::Cow, sync::Arc};

use serde_json::{Value, json};
use yurt_api::{Object, json, keys::CONTROLLER_REVISION_HASH, nodepool::NodePool};
use yurt_rollout::Digest;
use yurt_runtime::View;

use crate::{
    App,
    given::{Baseline, Given, Label, RenderedDigest},
    renderer::Renderer,
    revision_template::RevisionTemplate,
    site::{Running, Source},
    workload::{Child, template_digest},
};

/// The answers are whole workloads, so a plan asks for few. The next one follows at once.
const MAX_DRY_RUNS: usize = 16;

pub(crate) struct Inspector<'a, 'r> {
    app: &'a App<'a>,
    renderer: &'r Renderer<'a>,
    view: &'a View<'a>,
    dry_runs: usize,
    /// How many more workloads the record of adoptions can take.
    adoption_room: Option<usize>,
    /// Some workload could not be judged, and counts as drifted until it can.
    pub(crate) is_unsure: bool,
}

impl<'a, 'r> Inspector<'a, 'r> {
    pub(crate) fn new(app: &'a App<'a>, renderer: &'r Renderer<'a>, view: &'a View<'a>) -> Self {
        Self { app, renderer, view, dry_runs: 0, adoption_room: None, is_unsure: false }
    }

    pub(crate) fn inspect(&mut self, child: &'a Child, pool: &Object<NodePool>) -> Running<'a> {
        let (mut given, mut source) = self.recall(child, pool);
        let baseline = child.baseline_digest(&given.baseline).cloned().or_else(|| self.rewrite(child, &given, pool));
        let has_drifted = baseline.as_ref() != Some(child.template_digest());
        // Only the generation said which template is ours, and it no longer does.
        if let (Baseline::AtGeneration(written), Some(digest)) = (&given.baseline, baseline)
            && *written != child.meta().generation
        {
            (given.to_mut().baseline, source) = (Baseline::Digest(digest), Source::Unsaved);
        }
        Running { child, given, source, has_drifted }
    }

    fn recall(&mut self, child: &'a Child, pool: &Object<NodePool>) -> (Cow<'a, Given>, Source<'a>) {
        let history = self.renderer.history;
        let own = match child.label() {
            Some(Label::Whole(given)) => return (Cow::Borrowed(given), Source::OwnLabel),
            partial => partial.map(Label::rendered),
        };
        let adopted = history.adopted_as(child).filter(|(label, _)| own.is_none_or(|own| own == label.rendered()));
        let (rendered, made_from) = match (adopted, own) {
            (Some((Label::Whole(given), revision)), _) => return (Cow::Owned(given), Source::Adoptions(revision)),
            (Some((Label::Rendered(rendered), revision)), _) => (rendered, history.template(revision)),
            (None, Some(own)) => (own.clone(), None),
            (None, None) => self.presume(child, pool).unwrap_or((RenderedDigest::unknown(), None)),
        };
        let candidates = [Some(history.current.clone()), made_from, history.template(child.revision())];
        let gives_it = |template: &Arc<RevisionTemplate>| {
            earlier_digest(template, pool).is_some_and(|digest| digest.same_content(&rendered))
        };
        let content = candidates.into_iter().flatten().find(gives_it).map_or_else(
            || rendered.joined(),
            |it| self.renderer.outline(&it, &it.inputs(pool).without_deferrable(), pool).content.digest.clone(),
        );

        let room = self.adoption_room.get_or_insert_with(|| history.adoption_room());
        let source = if *room > 0 { Source::FirstSight } else { Source::Unsaved };
        *room = room.saturating_sub(1);
        (Cow::Owned(Given { content, rendered, baseline: Baseline::Digest(child.template_digest().clone()) }), source)
    }

    /// What a workload would have been given if we had made it from the revision that upstream did, and that revision.
    ///
    /// Its pod template may differ from our rendering in ways that must not restart it, so the two are never compared.
    fn presume(
        &self,
        child: &Child,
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

    /// The template that the server returned for our write, where no manager was there to see it: from a dry run of the
    /// same write.
    fn rewrite(&mut self, child: &Child, given: &Given, pool: &Object<NodePool>) -> Option<Digest> {
        let template = self.renderer.history.template(child.revision()).filter(|_| !self.view.is_explaining());
        let rendering = template.and_then(|template| {
            let inputs = template.inputs(pool);
            let both = [inputs.without_deferrable(), inputs].into_iter();
            let mut renderings = both.filter_map(|inputs| template.render(&inputs, pool.meta.name()).ok());
            renderings.find(|rendering| RenderedDigest::of(rendering).pods == given.rendered.pods)
        });
        let Some(mut rendering) = rendering else {
            // It cannot be written again, so as at an adoption what is live is what counts.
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
