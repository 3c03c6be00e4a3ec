//! What the controllers would do to a live cluster: the library behind `yurt-manager plan`.
//!
//! The real planners and hooks run on a [`Simulator`] of the cluster. What is due anyway comes first, then the objects
//! from files are applied, and then what follows from them.

mod apply;
mod diff;
mod input;
mod pods;
mod report;
mod schema;
#[cfg(test)]
mod tests;
mod text;
mod transcript;

use std::collections::BTreeMap;

use yurt_api::{Key, Kind, crd::CustomKind, kind::POD};
use yurt_kubernetes::{defaults, merge::ApplyFlags};
pub use yurt_redact::Values;
use yurt_simulator::{Cause, Difference, Gap, Simulator};

pub use self::{
    apply::Namespaces,
    diff::{Field, changed_fields},
    input::{Document, read_documents},
    report::Report,
    text::Style,
};
use self::{
    pods::Disruptions,
    report::{Change, Remark, Totals, Write},
};

/// Foresees what `simulator`, freshly loaded, comes to with `documents` applied. `custom` is every kind of ours.
pub async fn plan(
    mut simulator: Simulator,
    custom: &[&'static CustomKind],
    documents: Vec<Document>,
    namespaces: &Namespaces<'_>,
    flags: ApplyFlags<'_>,
    values: Values,
) -> Report {
    simulator.set_defaults(defaults::restore);
    let mut disruptions = Disruptions::default();
    let mut changes = settle(&mut simulator, false, values, &mut disruptions).await;
    let mut inputs = Vec::new();
    for document in documents {
        inputs.push(apply::apply(&mut simulator, custom, document, namespaces, flags, values, &mut disruptions).await);
    }
    if !inputs.is_empty() {
        changes.append(&mut settle(&mut simulator, true, values, &mut disruptions).await);
    }
    let pods = disruptions.count(&mut simulator).await;

    let warnings = simulator.warnings().into_iter().map(|event| Remark {
        controller: None,
        object: event.subject.to_string(),
        message: yurt_redact::message(&event.message),
    });
    let waits = simulator.waits_by_controller().map(|(controller, key, wait)| Remark {
        controller: Some(controller),
        object: key.to_string(),
        message: yurt_redact::message(&wait.message),
    });
    let mut report = Report {
        pods,
        totals: Totals::of(&changes),
        inputs,
        changes,
        warnings: warnings.collect(),
        waits: waits.collect(),
        unforeseen: simulator.gaps(),
        values,
    };
    report.unforeseen.extend(assumptions(&report));
    report
}

/// Runs the planners until nothing changes, and sums their writes up object by object.
async fn settle(
    simulator: &mut Simulator,
    from_files: bool,
    values: Values,
    disruptions: &mut Disruptions,
) -> Vec<Change> {
    let mut writes = BTreeMap::<(&'static Kind, Key), Vec<Write>>::new();
    simulator
        .foresee(|applied| {
            let (subject, write) = (&applied.change.subject, Write::of(&applied));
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
            changes.push(Change::new(difference, writes, from_files, values));
        }
    }
    let without_effect = writes.into_iter().map(|((kind, key), writes)| {
        Change::new(Difference { kind, key, before: None, after: None }, writes, from_files, values)
    });
    changes.extend(without_effect);
    changes
}

/// What no simulator can know, where it matters to this report.
fn assumptions(report: &Report) -> Vec<Gap> {
    let (changes, in_waves) =
        (report.has_changes(), report.waits.iter().any(|wait| wait.message.starts_with("rollout")));
    let all = [
        (in_waves, Cause::Timed, "a rollout's later waves, and the pods of Deployments and StatefulSets in them"),
        (changes, Cause::Assumed, "the API server's validation and quotas, and other programs' webhooks"),
        (changes, Cause::Assumed, "generated values, such as UIDs, times, addresses and keys"),
        (changes, Cause::Assumed, "what follows once Kubernetes' own controllers and the kubelets react"),
    ];
    let relevant = all.into_iter().filter(|(matters, ..)| *matters);
    relevant.map(|(_, cause, message)| Gap { cause, kind: None, message: message.into() }).collect()
}
