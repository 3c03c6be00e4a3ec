//! Fields that earlier managers left out of a workload: a daemon's own node selection, and the additions of a v1alpha1
//! topology entry. Rendering them would replace healthy pods, so a pool gets them when its pods are replaced anyway, or
//! when its entry is edited.
//!
//! Nothing is stored for this. What a workload was given tells whether it lacks them.

use std::{collections::BTreeMap, sync::Arc};

use yurt_api::{Object, names::some_of, nodepool::NodePool};
use yurt_rollout::Digest;
use yurt_runtime::Plan;

use crate::{
    App,
    given::RenderedDigest,
    reasons,
    renderer::{Outline, Renderer},
    revision_template::PoolInputs,
    site::{Running, SiteWorkload},
};

/// How many pools a message names.
const NAMED: usize = 10;

pub(crate) struct Deferral<'a, 'r> {
    renderer: &'r Renderer<'a>,
    /// Whether pods stay, by what was given and what is wanted. Pools that agree in both need one rendering.
    pods_stay: BTreeMap<(Digest, PoolInputs), bool>,
}

impl<'a, 'r> Deferral<'a, 'r> {
    pub(crate) fn new(renderer: &'r Renderer<'a>) -> Self {
        Self { renderer, pods_stay: BTreeMap::new() }
    }

    /// What the spec wants in the pool for now, and whether that leaves fields out.
    pub(crate) fn desired(&mut self, pool: &Object<NodePool>, running: Option<&Running<'_>>) -> (Arc<Outline>, bool) {
        let renderer = self.renderer;
        let current = &renderer.history.current;
        let inputs = current.inputs(pool);
        let whole = renderer.outline(current, &inputs, pool);
        let Some(running) = running.filter(|running| inputs.has_deferrable() && self.has_same_entries(running, pool))
        else {
            return (whole, false);
        };
        let partial = renderer.outline(current, &inputs.without_deferrable(), pool);
        let given = &running.given;
        let is_deferred = match [&whole, &partial].map(|outline| outline.content.digest == given.content) {
            [true, true] => whole.replicas != partial.replicas && partial.replicas == given.rendered.replicas,
            [true, false] => false,
            [false, true] => true,
            [false, false] => *self.pods_stay.entry((given.content.clone(), inputs.clone())).or_insert_with(|| {
                let gives_its_pods = |inputs: &PoolInputs| {
                    let rendering = current.render(inputs, pool.meta.name());
                    rendering.is_ok_and(|rendering| RenderedDigest::of(&rendering).pods == given.rendered.pods)
                };
                gives_its_pods(&inputs.without_deferrable()) && !gives_its_pods(&inputs)
            }),
        };
        (if is_deferred { partial } else { whole }, is_deferred)
    }

    fn has_same_entries(&self, running: &Running<'_>, pool: &Object<NodePool>) -> bool {
        let (history, pool) = (self.renderer.history, pool.meta.name());
        let made_from = history.template(running.child.revision());
        made_from.is_none_or(|made_from| made_from.additions_for(pool).eq(history.current.additions_for(pool)))
    }
}

pub(crate) fn warn(app: &App<'_>, sites: &[SiteWorkload<'_>], plan: &mut Plan) {
    let pools = some_of(sites.iter().filter(|site| site.is_deferred).map(SiteWorkload::name), NAMED);
    let (fields, edit) = if app.is_daemon() {
        ("the template's nodeSelector and required node affinity", "their pod template changes")
    } else {
        ("their topology entry's tolerations, patch and further requirements", "it or their pod template changes")
    };
    if !pools.is_empty() {
        let message = format!("the workloads in these pools get {fields} only when {edit}: {pools}");
        plan.warn(app.subject(), reasons::FIELDS_DEFERRED, message);
    }
}
