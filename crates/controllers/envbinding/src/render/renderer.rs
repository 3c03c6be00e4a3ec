//! Gathers what an environment needs, and renders it once for all destinations that would get the same objects.

use std::sync::{Arc, LazyLock};

use prometheus::IntCounter;
use serde_json::json;
use yurt_api::{
    Kind,
    envbinding::{AppTemplate, ApplicationComponent},
    names,
};
use yurt_runtime::{View, metrics};

use super::{
    RenderInput, RenderTarget, RenderedObjects, ResolvedDefinition,
    definitions::{bare, find},
};
use crate::{
    cue::{Cue, RenderError},
    earlier_release::rendering::EarlierRendering,
    error::PlanResult,
    result_cache::ResultCache,
};

static RENDERS: LazyLock<IntCounter> = LazyLock::new(|| {
    metrics::plain_counter("yurt_manager_envbinding_renders_total", "Times that an environment was rendered.")
});

impl RenderInput {
    pub(crate) fn new(
        template: &AppTemplate,
        components: Vec<ApplicationComponent>,
        earlier: &EarlierRendering,
        view: &View<'_>,
    ) -> Self {
        let app = &template.metadata;
        let types = components.iter().map(|component| &component.of_type);
        let traits = components.iter().flat_map(|component| &component.traits).map(|addition| &addition.of_type);
        Self {
            app: app.clone(),
            component_types: types.map(|name| (name.clone(), find::<false>(name, app, view))).collect(),
            trait_types: traits.map(|name| (name.clone(), find::<true>(name, app, view))).collect(),
            components,
            earlier: earlier.clone(),
        }
    }

    fn definitions(&self) -> impl Iterator<Item = &ResolvedDefinition> {
        self.component_types.values().chain(self.trait_types.values()).flatten().flatten()
    }

    /// The kinds of the definitions that it takes from the application's namespace.
    pub(crate) fn local_kinds(&self) -> impl Iterator<Item = &'static Kind> {
        self.definitions().filter(|definition| definition.local).map(|definition| definition.kind)
    }

    /// Blanks the fields of a target that this input does not read, so that targets which differ only there share a
    /// rendering.
    pub(crate) fn narrowing(&self) -> impl Fn(&RenderTarget) -> RenderTarget + use<> {
        let mentions = |word| self.definitions().any(|found| crate::cue::mentions(&found.template, word));
        let by_version = mentions("clusterVersion")
            || self.component_types.keys().any(|name| bare(name) == "cron-task")
            || self.trait_types.keys().any(|name| bare(name) == "gateway");
        let by_name = mentions("cluster");
        move |render_target| RenderTarget {
            namespace: render_target.namespace.clone(),
            cluster: if by_name { render_target.cluster.clone() } else { String::new() },
            minor: render_target.minor.filter(|_| by_version),
        }
    }
}

type RenderResult = Result<Arc<RenderedObjects>, RenderError>;

/// Renders outside the planner, and remembers the results.
pub(crate) struct Renderer {
    cue: Cue,
    results: ResultCache<RenderResult>,
}

impl Renderer {
    pub(crate) fn new(cue: Cue) -> Arc<Self> {
        Arc::new(Self { cue, results: ResultCache::default() })
    }

    pub(crate) fn render(
        self: &Arc<Self>,
        input: &Arc<RenderInput>,
        render_target: RenderTarget,
        view: &View<'_>,
    ) -> PlanResult<Arc<RenderedObjects>> {
        let id = names::digest(json!([input, render_target]).to_string(), 32);
        if let Some(known) = self.results.get(&id) {
            return Ok(known?);
        }
        let (this, input, key) = (self.clone(), input.clone(), id.clone());
        let outcome = view.run(&id, move || {
            RENDERS.inc();
            let outcome: RenderResult = input.render(&render_target, &this.cue).map(Arc::new);
            let bytes = outcome.as_ref().map_or(0, |rendered| rendered.bytes);
            this.results.put(key, outcome.clone(), bytes, matches!(outcome, Err(RenderError::Limit(_))));
            outcome
        })?;
        Ok(RenderResult::clone(&outcome)?)
    }
}
