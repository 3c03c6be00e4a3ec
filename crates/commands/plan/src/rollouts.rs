//! The waves of each rollout that the files start or change, as they stand right after the apply.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use yurt_api::{
    Key, Kind,
    condition::whole_seconds,
    json,
    keys::{ROLLOUT_POLICY, TEMPLATE_GENERATION},
    kind::{CONTROLLER_REVISION, DAEMON_SET},
    rolloutpolicy::{RolloutState, SiteState, WaveSchedule, WaveStart},
};
use yurt_rollout::{RolloutRecord, RolloutSummary, action::workload_kind};
use yurt_simulator::Simulator;

use crate::{
    pods::DAEMON_REVISION,
    report::{AppliedDocument, ApplyResult, ReportedObject},
};

#[derive(Serialize)]
pub(crate) struct PlannedRollout {
    #[serde(flatten)]
    pub(crate) workload: ReportedObject,
    pub(crate) policy: String,
    pub(crate) state: RolloutState,
    pub(crate) reason: String,
    pub(crate) message: String,
    /// Those with a site to update, in their order.
    pub(crate) waves: Vec<PlannedWave>,
    /// The pools that a pin keeps out of every wave.
    pub(crate) pinned: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlannedWave {
    pub(crate) name: String,
    pub(crate) pools: Vec<String>,
    pub(crate) gates: Vec<PlannedGate>,
    pub(crate) stage: WaveStage,
    /// For a wave that is `Due` or `Later`, unless no window opens for it.
    pub(crate) earliest_start: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum WaveStage {
    Passed,
    /// It had begun before the files were applied.
    UnderWay,
    /// No clock keeps it from starting at once, though a gate may.
    Due,
    Later,
}

#[derive(Serialize)]
pub(crate) struct PlannedGate {
    pub(crate) reason: &'static str,
    pub(crate) summary: String,
}

#[derive(Default, PartialEq)]
struct RolloutOutlook {
    summary: RolloutSummary,
    waves: Vec<WaveSchedule>,
    pinned: BTreeSet<String>,
}

/// Where each rollout under a policy stands in a simulator that has settled. No clock and no kubelet runs there, so
/// that is where it would stand once the manager has reacted.
#[derive(Default)]
pub(crate) struct RolloutOutlooks(BTreeMap<(&'static Kind, Key), RolloutOutlook>);

impl RolloutOutlooks {
    pub(crate) async fn of(simulator: &mut Simulator) -> Self {
        let records = {
            let view = simulator.view();
            if view.is_synced::<RolloutRecord>() { view.list_readable::<RolloutRecord>() } else { Vec::new() }
        };
        let mut outlooks = BTreeMap::new();
        for record in records {
            let Some(summary) = record.summary().filter(|summary| !summary.policy.is_empty()) else { continue };
            let Some(kind) = workload_kind(&summary.status.kind) else { continue };
            let key = Key::new(record.meta.namespace(), &summary.status.name);
            let Some(plan) = simulator.explain(kind, &key).await else { continue };
            let pinned = plan.sites.into_iter().filter(|site| site.state == SiteState::Pinned).map(|site| site.pool);
            let outlook = RolloutOutlook { summary: summary.clone(), waves: plan.waves, pinned: pinned.collect() };
            outlooks.insert((kind, key), outlook);
        }
        Self(outlooks)
    }

    /// The rollouts that differ from `earlier`, but for those that have nothing to do either way.
    pub(crate) fn changed_since(self, mut earlier: Self, now: Timestamp) -> Vec<PlannedRollout> {
        let changed = self.0.into_iter().filter_map(|(workload, after)| {
            let before = earlier.0.remove(&workload).unwrap_or_default();
            let matters =
                !(before.waves.is_empty() && after.waves.is_empty()) || after.summary.status.state.needs_attention();
            (matters && before != after).then(|| after.planned(&workload, &before, now))
        });
        changed.collect()
    }
}

impl RolloutOutlook {
    fn planned(self, (kind, key): &(&'static Kind, Key), before: &Self, now: Timestamp) -> PlannedRollout {
        let RolloutSummary { policy, status } = self.summary;
        let had_begun = |name: &str| {
            before.summary.status.id == status.id
                && before.waves.iter().any(|wave| wave.name == name && wave.start == WaveStart::Begun)
        };
        let planned = |WaveSchedule { name, pools, gates, start }| {
            let (stage, start) = match start {
                WaveStart::Passed => (WaveStage::Passed, None),
                WaveStart::Begun if had_begun(&name) => (WaveStage::UnderWay, None),
                // It has begun only in the simulator.
                WaveStart::Begun => (WaveStage::Due, Some(now)),
                WaveStart::NotBefore(time) if time <= now => (WaveStage::Due, Some(now)),
                WaveStart::NotBefore(time) => (WaveStage::Later, Some(time)),
                WaveStart::Unknown => (WaveStage::Later, None),
            };
            let gates = gates.into_iter().map(|gate| PlannedGate { reason: gate.reason.name, summary: gate.summary });
            PlannedWave { name, pools, gates: gates.collect(), stage, earliest_start: start.map(whole_seconds) }
        };
        PlannedRollout {
            workload: ReportedObject::new(kind, key),
            waves: self.waves.into_iter().map(planned).collect(),
            pinned: self.pinned.into_iter().collect(),
            message: yurt_redact::message(&status.message),
            state: status.state,
            reason: status.reason,
            policy,
        }
    }
}

/// A DaemonSet's rollout starts once kube-controller-manager has recorded its template, so this plays that part for the
/// edited ones under a policy. The writes that follow rest on a made-up hash, and belong in no report.
pub(crate) async fn record_daemon_templates(simulator: &mut Simulator, inputs: &[AppliedDocument]) {
    let mut has_recorded = false;
    for AppliedDocument { object, .. } in inputs.iter().filter(|input| input.result == ApplyResult::Configured) {
        let key = Key::new(&object.namespace, &object.name);
        let set = simulator.get(DAEMON_SET, key.as_str()).filter(|_| object.kind == DAEMON_SET.name);
        let Some(mut set) = set.cloned() else { continue };
        let (metadata, mut template) = (&set["metadata"], set["spec"]["template"].clone());
        let generation = metadata["generation"].clone();
        if metadata["annotations"][ROLLOUT_POLICY].is_null() || set["status"]["observedGeneration"] == generation {
            continue;
        }
        json::object_at(&mut template, &[]).insert("$patch".into(), "replace".into());
        let owner = json!({
            "apiVersion": DAEMON_SET.api_version(), "kind": DAEMON_SET.name, "name": key.name(), "uid": metadata["uid"],
            "controller": true,
        });
        let metadata = json!({
            "namespace": key.namespace(), "name": format!("{}-planned", key.name()), "ownerReferences": [owner],
            "labels": {DAEMON_REVISION: "planned"},
        });
        let revision = json!({"metadata": metadata, "revision": i64::MAX, "data": {"spec": {"template": template}}});
        simulator.put(CONTROLLER_REVISION, revision);
        json::object_at(&mut set, &["status"]).insert("observedGeneration".into(), generation);
        // The API server would have raised it. As it is, every pod would count as made from the new template.
        json::take(&mut set, &["metadata", "annotations", TEMPLATE_GENERATION]);
        simulator.put(DAEMON_SET, set);
        has_recorded = true;
    }
    if has_recorded {
        simulator.foresee(drop).await;
    }
}
