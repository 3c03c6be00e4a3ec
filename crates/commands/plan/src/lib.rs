//! What the controllers would do to a live cluster: the library behind `yurt-manager plan`.
//!
//! The real planners and hooks run on a [`Simulator`] of the cluster. What is due anyway comes first, then the objects
//! from files are applied, and then what follows from them.
//!
//! `input` reads the files, and `apply` submits each object as kubectl would, after `schema` has looked for typing
//! mistakes. `diff` finds the fields that changed and `pods` counts the pods that would feel it. `rollouts` looks
//! ahead at the waves. `report` holds the result, which is also the JSON output, and `text` prints it for people.

mod apply;
mod diff;
mod effect;
mod input;
mod json_document;
mod pods;
mod report;
mod rollouts;
mod schema;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeMap;

use yurt_api::{Key, Kind, crd::CustomKind, kind::POD};
use yurt_kubernetes::{defaults, merge::ApplyFlags};
use yurt_redact::ValueVisibility;
use yurt_rollout::reasons::is_from_rollout;
use yurt_runtime::simulation::ObjectChange;
use yurt_simulator::{ForecastGap, GapCause, Simulator};

pub use self::{
    apply::NamespaceChoice,
    diff::{FieldChange, changed_fields},
    effect::{TouchedSite, sites_touched_by},
    input::{InputDocument, read_documents},
    report::PlanReport,
    text::TextStyle,
};
use self::{
    pods::PendingDisruptions,
    report::{ChangeTotals, ObjectMessage, PlannedChange, PlannedWrite},
    rollouts::RolloutOutlooks,
};

/// Works out what the controllers in `simulator`, which is freshly loaded, would do before and after `documents` are
/// applied. `custom` lists all our custom resources.
pub async fn plan(
    mut simulator: Simulator,
    custom: &[&'static CustomKind],
    documents: Vec<InputDocument>,
    namespaces: &NamespaceChoice<'_>,
    flags: ApplyFlags<'_>,
    values: ValueVisibility,
) -> PlanReport {
    simulator.set_defaults(defaults::restore);
    let mut disruptions = PendingDisruptions::default();
    let mut changes = settle(&mut simulator, false, values, &mut disruptions).await;
    let without_files =
        if documents.is_empty() { RolloutOutlooks::default() } else { RolloutOutlooks::of(&mut simulator).await };
    let mut inputs = Vec::new();
    for document in documents {
        inputs.push(apply::apply(&mut simulator, custom, document, namespaces, flags, values, &mut disruptions).await);
    }
    if !inputs.is_empty() {
        changes.append(&mut settle(&mut simulator, true, values, &mut disruptions).await);
    }
    let pods = disruptions.count(&mut simulator).await;

    let warnings = simulator.warnings().into_iter().map(|event| ObjectMessage {
        controller: None,
        object: event.subject.to_string(),
        message: yurt_redact::message(&event.message),
    });
    let waits = simulator.waits_by_controller().map(|(controller, key, wait)| ObjectMessage {
        controller: Some(controller),
        object: key.to_string(),
        message: yurt_redact::message(&wait.message),
    });
    let has_rollout_waits = simulator.waits_by_controller().any(|(.., wait)| is_from_rollout(wait.reason));
    let mut report = PlanReport {
        pods,
        totals: ChangeTotals::of(&changes),
        inputs,
        changes,
        rollouts: Vec::new(),
        warnings: warnings.collect(),
        waits: waits.collect(),
        unforeseen: simulator.gaps(),
        values,
    };
    report.unforeseen.extend(assumptions(report.has_changes(), has_rollout_waits));
    if !report.inputs.is_empty() {
        rollouts::record_daemon_templates(&mut simulator, &report.inputs).await;
        report.rollouts = RolloutOutlooks::of(&mut simulator).await.changed_since(without_files, simulator.now());
    }
    report
}

/// Runs the planners until nothing changes, and sums their writes up object by object.
async fn settle(
    simulator: &mut Simulator,
    from_files: bool,
    values: ValueVisibility,
    disruptions: &mut PendingDisruptions,
) -> Vec<PlannedChange> {
    let mut writes = BTreeMap::<(&'static Kind, Key), Vec<PlannedWrite>>::new();
    simulator
        .foresee(|applied| {
            let (subject, write) = (&applied.change.subject, PlannedWrite::of(&applied));
            let earlier = writes.entry((subject.kind, subject.key.clone())).or_default();
            if !earlier.contains(&write) {
                earlier.push(write);
            }
        })
        .await;
    let mut changes = Vec::new();
    for difference in simulator.take_differences() {
        disruptions.note(&difference);
        let writes = writes.remove(&(difference.kind, difference.key.clone())).unwrap_or_default();
        // Pods that go with their owner are in the count of pods.
        if difference.kind != POD || !writes.is_empty() {
            changes.push(PlannedChange::new(difference, writes, from_files, values));
        }
    }
    let without_effect = writes.into_iter().map(|((kind, key), writes)| {
        PlannedChange::new(ObjectChange { kind, key, before: None, after: None }, writes, from_files, values)
    });
    changes.extend(without_effect);
    changes
}

/// The gaps that every simulation has, if they matter to this report.
fn assumptions(has_changes: bool, has_rollout_waits: bool) -> Vec<ForecastGap> {
    let all = [
        (
            has_rollout_waits,
            GapCause::Timed,
            "a rollout's later waves, and the pods of Deployments and StatefulSets in them",
        ),
        (has_changes, GapCause::Assumed, "the API server's validation and quotas, and other programs' webhooks"),
        (has_changes, GapCause::Assumed, "generated values, such as UIDs, times, addresses and keys"),
        (has_changes, GapCause::Assumed, "what follows once Kubernetes' own controllers and the kubelets react"),
    ];
    let relevant = all.into_iter().filter(|(matters, ..)| *matters);
    relevant.map(|(_, cause, message)| ForecastGap { cause, kind: None, message: message.into() }).collect()
}
