//! Everything that a revision stands for.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use smol_str::SmolStr;
use yurt_api::{
    Labels, Object, json, names,
    nodepool::NodePool,
    selector::LabelSelector,
    yurtappoverrider::{OverrideEntry, OverrideItem},
    yurtappset::{Tweaks, WorkloadPatch, WorkloadSpec, WorkloadTweak},
};
use yurt_kubernetes::selector::Selector;
use yurt_rollout::Digest;

use crate::{
    App,
    render::selects_nodes,
    topology::{TopologyAdditions, TopologyEntry},
};
use yurt_kubernetes::content;

#[derive(Debug)]
pub(crate) struct RevisionTemplate {
    /// The name of its ControllerRevision.
    pub(crate) revision: String,
    pub(crate) workload: WorkloadSpec,
    /// The entries of the YurtAppOverrider.
    pub(crate) overrides: Vec<OverrideEntry>,
    pub(crate) topology: Vec<TopologyEntry>,
    pub(crate) is_daemon: bool,
    pub(crate) selector: LabelSelector,
    /// The labels that the app selects its workloads by.
    pub(crate) selected: Labels,
    /// Differs whenever a rendering could.
    pub(crate) fingerprint: Digest,
    /// The positions of the tweaks that name a pool, and of those with a selector. A fleet may have a tweak for each pool.
    tweaks_by_pool: HashMap<String, Vec<usize>>,
    selecting_tweaks: Vec<usize>,
    entries_by_pool: HashMap<String, Vec<usize>>,
    is_daemon_that_selects_nodes: bool,
}

/// What a pool's name, labels and taints contribute to its rendering, apart from the name itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct PoolInputs {
    /// The positions of the tweaks and overrider entries that apply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tweaks: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) overrides: Vec<usize>,
    /// The key and effect of each taint to tolerate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) taints: Vec<(SmolStr, SmolStr)>,
    /// The positions of the topology entries that apply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) entries: Vec<usize>,
    /// A daemon's own node selection is kept.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) selects_nodes: bool,
}

impl PoolInputs {
    /// See [`crate::deferral`].
    pub(crate) fn has_deferrable(&self) -> bool {
        self.selects_nodes || !self.entries.is_empty()
    }

    /// What earlier managers rendered from.
    pub(crate) fn without_deferrable(&self) -> Self {
        Self { entries: Vec::new(), selects_nodes: false, ..self.clone() }
    }

    /// For [`yurt_rollout::SiteContent::inputs`], so that a pool can go back to what it had before it was relabelled.
    pub(crate) fn to_text(&self) -> SmolStr {
        if *self == Self::default() { SmolStr::default() } else { json!(self).to_string().into() }
    }

    pub(crate) fn parse(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }
}

impl RevisionTemplate {
    pub(crate) fn new(app: &App<'_>, revision: String, workload: WorkloadSpec, overrides: Vec<OverrideEntry>) -> Self {
        Self::with_topology(app, revision, workload, overrides, app.topology())
    }

    pub(crate) fn with_topology(
        app: &App<'_>,
        revision: String,
        workload: WorkloadSpec,
        overrides: Vec<OverrideEntry>,
        topology: Vec<TopologyEntry>,
    ) -> Self {
        let (mut tweaks_by_pool, mut selecting_tweaks) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (index, tweak) in workload.workload_tweaks.iter().enumerate() {
            for pool in &tweak.pools {
                tweaks_by_pool.entry(pool.clone()).or_default().push(index);
            }
            selecting_tweaks.extend(tweak.nodepool_selector.as_ref().map(|_| index));
        }
        let mut entries_by_pool = HashMap::<_, Vec<_>>::new();
        for (index, entry) in topology.iter().enumerate() {
            for pool in entry.pools.iter().collect::<BTreeSet<_>>() {
                entries_by_pool.entry(pool.clone()).or_default().push(index);
            }
        }
        let (is_daemon, selected) = (app.is_daemon(), app.selected_labels());
        let template = workload.workload_template.chosen().filter(|_| is_daemon);
        let whole = serde_json::to_vec(&(&revision, &workload, &overrides, &topology, &selected)).unwrap_or_default();
        Self {
            is_daemon_that_selects_nodes: template.is_some_and(|(.., template)| selects_nodes(&template.spec)),
            fingerprint: names::digest(whole, 20).into(),
            selector: app.selector.clone(),
            revision,
            workload,
            overrides,
            topology,
            is_daemon,
            selected,
            tweaks_by_pool,
            selecting_tweaks,
            entries_by_pool,
        }
    }

    pub(crate) fn additions_for(&self, pool: &str) -> impl Iterator<Item = &TopologyAdditions> {
        self.entries_by_pool.get(pool).into_iter().flatten().map(|index| &self.topology[*index].additions)
    }

    pub(crate) fn inputs(&self, pool: &Object<NodePool>) -> PoolInputs {
        let selects = |index: &&usize| {
            let selector = &self.workload.workload_tweaks[**index].nodepool_selector;
            selector.as_ref().is_some_and(|selector| selector.matches(&pool.meta.labels))
        };
        let named = self.tweaks_by_pool.get(pool.meta.name()).into_iter().flatten();
        let mut tweaks: Vec<usize> = named.chain(self.selecting_tweaks.iter().filter(selects)).copied().collect();
        tweaks.sort_unstable();
        tweaks.dedup();
        let overrides = self.overrides.iter().enumerate().filter(|(_, entry)| entry.applies_to(pool.meta.name()));
        let taints = pool.spec.attributes.taints.iter().filter(|_| self.is_daemon);
        PoolInputs {
            tweaks,
            overrides: overrides.map(|(index, _)| index).collect(),
            taints: taints.map(|taint| (taint.key.clone(), taint.effect.clone())).collect(),
            entries: self.entries_by_pool.get(pool.meta.name()).cloned().unwrap_or_default(),
            selects_nodes: self.is_daemon_that_selects_nodes,
        }
    }

    /// A digest that revisions share if they differ only in replicas.
    pub(crate) fn digest_without_replicas(&self) -> String {
        let (mut workload, mut overrides) = (self.workload.clone(), self.overrides.clone());
        let templates = &mut workload.workload_template;
        for template in templates.deployment_template.iter_mut().chain(&mut templates.stateful_set_template) {
            json::take(&mut template.spec, &["replicas"]);
        }
        let is_other = |patch: &WorkloadPatch| patch.path != "/spec/replicas";
        workload.workload_tweaks.retain_mut(|WorkloadTweak { tweaks, .. }| {
            tweaks.replicas = None;
            tweaks.patches.retain(is_other);
            *tweaks != Tweaks::default()
        });
        overrides.retain_mut(|OverrideEntry { items, patches, .. }| {
            *items = items
                .drain(..)
                .filter(|item| item.image.is_some())
                .map(|item| OverrideItem { replicas: None, ..item })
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
        keys.extend(self.topology.iter().flat_map(|entry| keys_of(&entry.additions.patch["metadata"][map])));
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
