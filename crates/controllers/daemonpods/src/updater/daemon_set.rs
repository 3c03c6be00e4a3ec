//! What the cache keeps of a DaemonSet, and what its annotations ask for.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use smol_str::SmolStr;
use yurt_api::{
    Kind, Object, Record,
    keys::{CHANGE_CAUSE, FLEET_PREFIX, MAX_UNAVAILABLE, TEMPLATE_GENERATION, UPDATE_STRATEGY},
    kind,
    yurtstaticset::{Budget, Strategy},
};
use yurt_kubernetes::{content, placement::DaemonPlacement};
use yurt_pre_pull::PullTemplate;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(from = "WireDaemonSet")]
pub(super) struct DaemonSet {
    /// Kubernetes replaces none of its pods.
    on_delete: bool,
    pub(super) min_ready_seconds: i64,
    pub(super) template_digest: String,
    pub(super) placement: DaemonPlacement,
    pub(super) pull_template: PullTemplate,
    observed_generation: Option<i64>,
    /// We saw its template or strategy change.
    pub(super) edited: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireDaemonSet {
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    template: Value,
    update_strategy: Value,
    min_ready_seconds: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
}

impl From<WireDaemonSet> for DaemonSet {
    fn from(WireDaemonSet { spec, status }: WireDaemonSet) -> Self {
        if spec.update_strategy["type"] != "OnDelete" {
            return Self::default();
        }
        Self {
            on_delete: true,
            min_ready_seconds: spec.min_ready_seconds,
            template_digest: content::digest(&spec.template),
            // The API server has checked these fields. If they were unreadable, counting every node errs on the safe side.
            placement: DaemonPlacement::deserialize(&spec.template["spec"]).unwrap_or_default(),
            pull_template: PullTemplate::new(&spec.template["spec"]),
            observed_generation: status.observed_generation,
            edited: false,
        }
    }
}

impl Record for DaemonSet {
    const KIND: &'static Kind = kind::DAEMON_SET;

    fn compact(set: &mut Object<Self>, previous: Option<&Object<Self>>, _: Timestamp) {
        let is_read = |key: &str| [UPDATE_STRATEGY, MAX_UNAVAILABLE, TEMPLATE_GENERATION, CHANGE_CAUSE].contains(&key);
        set.meta.annotations.retain(|key| is_read(key) || key.starts_with(FLEET_PREFIX));
        set.meta.labels = yurt_api::Labels::default();
        let intent = |set: &Object<Self>| {
            (template_generation(set), set.meta.annotations.get(UPDATE_STRATEGY).map(SmolStr::new))
        };
        set.body.edited = previous.is_some_and(|previous| previous.edited || intent(previous) != intent(set));
    }
}

/// `Ok(None)` if the DaemonSet does not ask for us.
pub(super) fn strategy(set: &Object<DaemonSet>) -> Result<Option<Strategy>, String> {
    let Some(name) = set.meta.annotations.get(UPDATE_STRATEGY).filter(|name| !name.trim().is_empty()) else {
        return Ok(None);
    };
    match Strategy::parse(name).or(is_auto(set).then_some(Strategy::AdvancedRollingUpdate)) {
        None => Err(format!("annotation {UPDATE_STRATEGY}: use AdvancedRollingUpdate or OTA")),
        Some(_) if !set.on_delete => {
            Err(format!("annotation {UPDATE_STRATEGY} needs spec.updateStrategy.type OnDelete"))
        }
        known => Ok(known),
    }
}

/// The old name of AdvancedRollingUpdate.
pub(super) fn is_auto(set: &Object<DaemonSet>) -> bool {
    set.meta.annotations.get(UPDATE_STRATEGY).is_some_and(|name| name.trim().eq_ignore_ascii_case("Auto"))
}

pub(super) fn budget(set: &Object<DaemonSet>) -> Result<Budget, String> {
    match set.meta.annotations.get(MAX_UNAVAILABLE).filter(|text| !text.trim().is_empty()).map(str::parse::<Budget>) {
        Some(Ok(budget)) if !budget.is_zero() => Ok(budget),
        Some(Err(problem)) => Err(format!("annotation {MAX_UNAVAILABLE}: {problem}")),
        _ => Ok(Budget::DEFAULT),
    }
}

pub(super) fn template_generation(set: &Object<DaemonSet>) -> Option<i64> {
    set.meta.annotations.get(TEMPLATE_GENERATION)?.parse().ok()
}

/// Until Kubernetes has seen the last edit, it would replace a pod with another outdated one.
pub(super) fn is_observed(set: &Object<DaemonSet>) -> bool {
    set.observed_generation.is_none_or(|observed| observed >= set.meta.generation)
}
