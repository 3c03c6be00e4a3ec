//! Everything that a revision stands for.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use yurt_api::{
    Meta, Object, json, names,
    nodepool::NodePool,
    yurtappoverrider::{Entry, Item},
    yurtappset::{Patch, Tweaks, Workload, WorkloadTweak},
};

use crate::{App, app::is_chosen, content};

#[derive(Clone, Debug)]
pub(crate) struct Blueprint {
    /// The name of its ControllerRevision.
    pub(crate) revision: String,
    pub(crate) workload: Workload,
    /// The entries of the YurtAppOverrider.
    pub(crate) overrides: Vec<Entry>,
}

impl Blueprint {
    /// The tweaks that apply to a pool, with their positions.
    pub(crate) fn tweaks_for(&self, pool: &Meta) -> impl Iterator<Item = (usize, &Tweaks)> {
        let tweaks = self.workload.workload_tweaks.iter().enumerate();
        tweaks
            .filter(|(_, tweak)| is_chosen(&tweak.pools, tweak.nodepool_selector.as_ref(), pool))
            .map(|(index, tweak)| (index, &tweak.tweaks))
    }

    /// A digest of all that a pool's rendering depends on. While it stays the same, there is no need to render.
    pub(crate) fn inputs(&self, app: &App<'_>, pool: &Object<NodePool>) -> String {
        let tweaks: Vec<usize> = self.tweaks_for(&pool.meta).map(|(index, _)| index).collect();
        let taints = pool.spec.attributes.taints.iter().filter(|_| app.is_daemon());
        let taints: Vec<_> = taints.map(|taint| (&taint.key, &taint.effect)).collect();
        names::digest(json!([self.revision, pool.meta.name(), tweaks, taints]).to_string(), 10)
    }

    /// A digest that revisions share if they differ only in replicas.
    pub(crate) fn digest_without_replicas(&self) -> String {
        let Self { mut workload, mut overrides, .. } = self.clone();
        let templates = &mut workload.workload_template;
        for template in templates.deployment_template.iter_mut().chain(&mut templates.stateful_set_template) {
            json::take(&mut template.spec, &["replicas"]);
        }
        let is_other = |patch: &Patch| patch.path != "/spec/replicas";
        workload.workload_tweaks.retain_mut(|WorkloadTweak { tweaks, .. }| {
            tweaks.replicas = None;
            tweaks.patches.retain(is_other);
            *tweaks != Tweaks::default()
        });
        overrides.retain_mut(|Entry { items, patches, .. }| {
            *items = items
                .drain(..)
                .filter(|item| item.image.is_some())
                .map(|item| Item { replicas: None, ..item })
                .collect();
            patches.retain(is_other);
            !(items.is_empty() && patches.is_empty())
        });
        content::digest(&json!([workload, overrides]))
    }

    /// The keys that it may have given some workload in `map`, which is `labels` or `annotations`.
    pub(crate) fn keys_in(&self, map: &str) -> BTreeSet<String> {
        let keys_of = |map: &Value| map.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect::<Vec<_>>();
        let template = self.workload.workload_template.chosen();
        let mut keys: BTreeSet<_> =
            template.iter().flat_map(|(.., template)| keys_of(&template.metadata[map])).collect();
        let tweaked = self.workload.workload_tweaks.iter().flat_map(|tweak| &tweak.tweaks.patches);
        for patch in tweaked.chain(self.overrides.iter().flat_map(|entry| &entry.patches)) {
            let Ok(pointer) = json_patch::jsonptr::Pointer::parse(&patch.path) else { continue };
            let steps: Vec<String> = pointer.tokens().map(|token| token.decoded().into_owned()).collect();
            match steps.as_slice() {
                [first, second] if first == "metadata" && second == map => keys.extend(keys_of(&patch.value)),
                [first, second, key] if first == "metadata" && second == map => keys.extend([key.clone()]),
                _ => {}
            }
        }
        keys
    }
}
