//! Finds unknown fields where they were written. Nothing is rendered, so a patch is judged whether or not its pools exist.

use yurt_api::{
    field_names::{FieldNames, UnknownField},
    kind::{DEPLOYMENT, STATEFUL_SET},
    yurtappoverrider::OverrideEntry,
    yurtappset::{PatchOperation, WorkloadPatch, v1alpha1},
};
use yurt_runtime::{FetchPending, FieldCheck, View, admission::AdmissionResponse};

use crate::{App, app::tweak_path};

/// Judges the template, the tweaks and the topology. An app that has no template is refused elsewhere.
pub(crate) fn validate_app(
    app: &App<'_>,
    old: Option<&App<'_>>,
    view: &View<'_>,
) -> Result<AdmissionResponse, FetchPending> {
    let is_unchanged =
        old.is_some_and(|old| old.workload == app.workload && written_topology(old) == written_topology(app));
    let Some((kind, ..)) = app.template().ok().filter(|_| !is_unchanged) else { return Ok(AdmissionResponse::admit()) };
    let mut check = FieldCheck::new(view);
    let names = check.names(kind)?;
    Ok(check.verdict(&in_app(app, names), &old.map(|old| in_app(old, names)).unwrap_or_default()))
}

/// Judges an overrider's entries. Until it has a `subject`, they need only suit one of the two kinds of workload.
pub fn validate_entries(
    entries: &[OverrideEntry],
    stored: &[OverrideEntry],
    subject: Option<&App<'_>>,
    view: &View<'_>,
) -> Result<AdmissionResponse, FetchPending> {
    let mut check = FieldCheck::new(view);
    let names = if let Some((kind, ..)) = subject.and_then(|subject| subject.template().ok()) {
        check.names(kind)?
    } else {
        let (deployment, stateful_set) = (check.names(DEPLOYMENT), check.names(STATEFUL_SET));
        std::cmp::min_by_key(deployment?, stateful_set?, |names| in_entries(entries, *names).len())
    };
    Ok(check.verdict(&in_entries(entries, names), &in_entries(stored, names)))
}

fn written_topology(app: &App<'_>) -> Vec<v1alpha1::TopologyPool> {
    if app.is_daemon() { Vec::new() } else { v1alpha1::topology_of(app.meta) }
}

fn in_app<'t>(app: &App<'_>, names: FieldNames<'t>) -> Vec<UnknownField<'t>> {
    let mut found = Vec::new();
    if let Ok((_, path, template)) = app.template() {
        for (part, value) in [("metadata", &template.metadata), ("spec", &template.spec)] {
            found.extend(names.within(part).unknown_in(&format!("{path}.{part}"), value));
        }
    }
    for (index, tweak) in app.workload.workload_tweaks.iter().enumerate() {
        found.extend(in_patches(&format!("{}.tweaks", tweak_path(index)), &tweak.tweaks.patches, names));
    }
    for (index, entry) in written_topology(app).iter().enumerate() {
        found.extend(names.unknown_in(&format!("spec.topology.pools[{index}].patch"), &entry.patch));
    }
    found
}

fn in_entries<'t>(entries: &[OverrideEntry], names: FieldNames<'t>) -> Vec<UnknownField<'t>> {
    let entries = entries.iter().enumerate();
    entries.flat_map(|(index, entry)| in_patches(&format!("entries[{index}]"), &entry.patches, names)).collect()
}

fn in_patches<'t>(holder: &str, patches: &[WorkloadPatch], names: FieldNames<'t>) -> Vec<UnknownField<'t>> {
    let writes = patches.iter().enumerate().filter(|(_, patch)| patch.operation != PatchOperation::Remove);
    writes
        .flat_map(|(index, patch)| {
            names.unknown_in_operation(&format!("{holder}.patches[{index}]"), &patch.path, &patch.value)
        })
        .collect()
}
