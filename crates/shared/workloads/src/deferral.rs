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
    last_applied::RenderedDigest,
    reasons,
    renderer::{RenderSummary, WorkloadRenderer},
    revision_template::PoolInputs,
    site_workload::{RunningWorkload, SiteWorkload},
};

/// How many pools a message names.
const NAMED: usize = 10;

pub(crate) struct FieldDeferral<'a, 'r> {
    renderer: &'r WorkloadRenderer<'a>,
    /// Whether pods stay, by what was given and what is wanted. Pools that agree in both need one rendering.
    pods_stay: BTreeMap<(Digest, PoolInputs), bool>,
}

impl<'a, 'r> FieldDeferral<'a, 'r> {
    pub(crate) fn new(renderer: &'r WorkloadRenderer<'a>) -> Self {
        Self { renderer, pods_stay: BTreeMap::new() }
    }

    /// What the spec wants in the pool for now, and whether that leaves fields out.
    pub(crate) fn desired(
        &mut self,
        pool: &Object<NodePool>,
        running: Option<&RunningWorkload<'_>>,
    ) -> (Arc<RenderSummary>, bool) {
        let renderer = self.renderer;
        let current = &renderer.history.current;
        let inputs = current.inputs(pool);
        let whole = renderer.summary(current, &inputs, pool);
        let Some(running) = running.filter(|running| inputs.has_deferrable() && self.has_same_entries(running, pool))
        else {
            return (whole, false);
        };
        let partial = renderer.summary(current, &inputs.without_deferrable(), pool);
        let applied = &running.applied;
        let is_deferred = match [&whole, &partial].map(|summary| summary.content.digest == applied.content) {
            [true, true] => whole.replicas != partial.replicas && partial.replicas == applied.rendered.replicas,
            [true, false] => false,
            [false, true] => true,
            [false, false] => *self.pods_stay.entry((applied.content.clone(), inputs.clone())).or_insert_with(|| {
                let gives_its_pods = |inputs: &PoolInputs| {
                    let rendering = current.render(inputs, pool.meta.name());
                    rendering.is_ok_and(|rendering| RenderedDigest::of(&rendering).pods == applied.rendered.pods)
                };
                gives_its_pods(&inputs.without_deferrable()) && !gives_its_pods(&inputs)
            }),
        };
        (if is_deferred { partial } else { whole }, is_deferred)
    }

    fn has_same_entries(&self, running: &RunningWorkload<'_>, pool: &Object<NodePool>) -> bool {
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
