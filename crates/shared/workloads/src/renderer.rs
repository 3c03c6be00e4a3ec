//! Works out what each revision gives each pool. Pools to which the same tweaks apply share one rendering, and only its
//! digests are cached between plans. A pool's own workload is rendered only when it is written.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use smol_str::SmolStr;
use yurt_api::{Key, Object, field::FieldError, names, nodepool::NodePool};
use yurt_rollout::{Digest, SiteContent};

use crate::{
    history::RevisionHistory,
    last_applied::RenderedDigest,
    render::Rendering,
    revision_template::{PoolInputs, RevisionTemplate},
    site_workload::SiteWorkload,
    workload::images_in,
};
use yurt_kubernetes::content;

/// Rendered in place of the pool's name, so that pools can share a rendering. No text that a user can write is equal to
/// it.
pub(crate) const ANY_POOL: &str = "\0";

/// What a plan needs to know of a rendering, without the object itself.
#[derive(Debug)]
pub(crate) struct RenderSummary {
    pub(crate) content: SiteContent,
    pub(crate) replicas: Option<i64>,
    /// See [`images_in`].
    pub(crate) images: SmolStr,
    pub(crate) images_digest: Digest,
    /// Why there is no rendering, if there is none.
    pub(crate) fault: Option<(FieldError, String)>,
}

/// By the fingerprint of a revision, and then by what a pool adds to it.
type RenderSummaries = BTreeMap<Digest, BTreeMap<PoolInputs, Arc<RenderSummary>>>;

/// The summaries that the last plan for each app used. Losing them costs time, and changes no decision.
#[derive(Default)]
pub(crate) struct RenderCache(Mutex<HashMap<Key, RenderSummaries>>);

impl RenderCache {
    pub(crate) fn forget(&self, app: &Key) {
        self.0.lock().remove(app);
    }
}

/// For the time of one plan.
pub(crate) struct WorkloadRenderer<'a> {
    pub(crate) history: &'a RevisionHistory<'a>,
    earlier: RenderSummaries,
    used: RefCell<RenderSummaries>,
}

impl<'a> WorkloadRenderer<'a> {
    pub(crate) fn new(history: &'a RevisionHistory<'a>, cache: &RenderCache, app: &Key) -> Self {
        Self { history, earlier: cache.0.lock().remove(app).unwrap_or_default(), used: RefCell::default() }
    }

    pub(crate) fn keep(self, cache: &RenderCache, app: &Key) {
        cache.0.lock().insert(app.clone(), self.used.into_inner());
    }

    pub(crate) fn summary(
        &self,
        template: &RevisionTemplate,
        inputs: &PoolInputs,
        pool: &Object<NodePool>,
    ) -> Arc<RenderSummary> {
        let known = |summaries: &RenderSummaries| summaries.get(&template.fingerprint)?.get(inputs).cloned();
        if let Some(summary) = known(&self.used.borrow()) {
            return summary;
        }
        let for_any_pool =
            || Some(Arc::new(RenderSummary::of(template, inputs, Ok(template.render(inputs, ANY_POOL).ok()?))));
        let Some(summary) = known(&self.earlier).or_else(for_any_pool) else {
            // Render with the real name, because an error must name the pool, and a patch's path may contain it.
            return Arc::new(RenderSummary::of(template, inputs, template.render(inputs, pool.meta.name())));
        };
        self.used.borrow_mut().entry(template.fingerprint.clone()).or_default().insert(inputs.clone(), summary.clone());
        summary
    }

    /// What a revision would give the pool now.
    pub(crate) fn content_at(&self, revision: &str, site: &SiteWorkload<'_>) -> Option<SiteContent> {
        let template = self.history.template(revision)?;
        let inputs = template.inputs(site.pool);
        let partial = inputs.has_deferrable().then(|| self.summary(&template, &inputs.without_deferrable(), site.pool));
        let partial = partial.filter(|partial| site.is_deferred || site.has(&partial.content));
        let summary = partial.unwrap_or_else(|| self.summary(&template, &inputs, site.pool));
        summary.fault.is_none().then(|| summary.content.clone())
    }
}

impl RenderSummary {
    fn of(template: &RevisionTemplate, inputs: &PoolInputs, rendering: Result<Rendering, FieldError>) -> Self {
        let digest_of = |text: &str| Digest::from(names::digest(text, content::DIGEST_LENGTH));
        let (digest, replicas, images, fault) = match rendering {
            Ok(rendering) => {
                let images = images_in(&rendering.object["spec"]["template"]);
                (RenderedDigest::of(&rendering).joined(), rendering.replicas(), images, None)
            }
            Err(fault) => {
                let message = fault.to_string();
                (digest_of(&message), None, SmolStr::default(), Some((fault, message)))
            }
        };
        let content = SiteContent { digest, revision: template.revision.as_str().into(), inputs: inputs.to_text() };
        Self { content, replicas, images_digest: digest_of(&images), images, fault }
    }
}
