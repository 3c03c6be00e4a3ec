//! What each revision gives each pool. Pools that the same tweaks apply to share one rendering, and only its digests are
//! kept, from plan to plan. So a pool's own workload is rendered when it is written, and not before.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use smol_str::SmolStr;
use yurt_api::{Key, Object, field::FieldError, names, nodepool::NodePool};
use yurt_rollout::{Content, Digest};

use crate::{
    content,
    given::RenderedDigest,
    history::History,
    render::Rendering,
    revision_template::{PoolInputs, RevisionTemplate},
    site::SiteWorkload,
    workload::images_in,
};

/// Stands where a pool's name goes. No text that a user can write is equal to it.
const ANY_POOL: &str = "\0";

/// What is kept of a rendering.
#[derive(Debug)]
pub(crate) struct Outline {
    pub(crate) content: Content,
    pub(crate) replicas: Option<i64>,
    /// See [`images_in`].
    pub(crate) images: SmolStr,
    pub(crate) images_digest: Digest,
    /// Why there is no rendering, if there is none.
    pub(crate) fault: Option<(FieldError, String)>,
}

/// By the fingerprint of a revision, and then by what a pool adds to it.
type Outlines = BTreeMap<Digest, BTreeMap<PoolInputs, Arc<Outline>>>;

/// The outlines that the last plan for each app used. Losing them changes no decision.
#[derive(Default)]
pub struct RenderCache(Mutex<HashMap<Key, Outlines>>);

impl RenderCache {
    pub(crate) fn forget(&self, app: &Key) {
        self.0.lock().remove(app);
    }
}

/// For the time of one plan.
pub(crate) struct Renderer<'a> {
    pub(crate) history: &'a History<'a>,
    earlier: Outlines,
    used: RefCell<Outlines>,
}

impl<'a> Renderer<'a> {
    pub(crate) fn new(history: &'a History<'a>, cache: &RenderCache, app: &Key) -> Self {
        Self { history, earlier: cache.0.lock().remove(app).unwrap_or_default(), used: RefCell::default() }
    }

    pub(crate) fn keep(self, cache: &RenderCache, app: &Key) {
        cache.0.lock().insert(app.clone(), self.used.into_inner());
    }

    pub(crate) fn outline(
        &self,
        template: &RevisionTemplate,
        inputs: &PoolInputs,
        pool: &Object<NodePool>,
    ) -> Arc<Outline> {
        let known = |outlines: &Outlines| outlines.get(&template.fingerprint)?.get(inputs).cloned();
        if let Some(outline) = known(&self.used.borrow()) {
            return outline;
        }
        let for_any_pool =
            || Some(Arc::new(Outline::of(template, inputs, Ok(template.render(inputs, ANY_POOL).ok()?))));
        let Some(outline) = known(&self.earlier).or_else(for_any_pool) else {
            // The fault must name the pool, and a patch's path may.
            return Arc::new(Outline::of(template, inputs, template.render(inputs, pool.meta.name())));
        };
        self.used.borrow_mut().entry(template.fingerprint.clone()).or_default().insert(inputs.clone(), outline.clone());
        outline
    }

    /// What a revision would give the pool now.
    pub(crate) fn content_at(&self, revision: &str, site: &SiteWorkload<'_>) -> Option<Content> {
        let template = self.history.template(revision)?;
        let inputs = template.inputs(site.pool);
        let partial = inputs.has_deferrable().then(|| self.outline(&template, &inputs.without_deferrable(), site.pool));
        let partial = partial.filter(|partial| site.is_deferred || site.has(&partial.content));
        let outline = partial.unwrap_or_else(|| self.outline(&template, &inputs, site.pool));
        outline.fault.is_none().then(|| outline.content.clone())
    }
}

impl Outline {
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
        let content = Content { digest, revision: template.revision.as_str().into(), inputs: inputs.to_text() };
        Self { content, replicas, images_digest: digest_of(&images), images, fault }
    }
}
