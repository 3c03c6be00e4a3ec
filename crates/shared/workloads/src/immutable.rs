//! The fields that Kubernetes lets nobody change in a StatefulSet, besides its selector.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use yurt_api::{kind::STATEFUL_SET, nodepool::NodePool, yurtappoverrider::OverrideEntry};
use yurt_runtime::{View, WriteFailure};

use crate::{
    App, overrider,
    revision_template::{PoolInputs, RevisionTemplate},
};
use yurt_kubernetes::content;

pub(crate) const CURE: &str = "delete each with --cascade=orphan to have it made anew, with its name, claims and pods";
const FIELDS: [&str; 3] = ["serviceName", "podManagementPolicy", "volumeClaimTemplates"];
/// How many different pools are rendered for one warning.
const MAX_TRIED: usize = 64;

/// An app, and the entries of its overrider.
type AppWithOverrides<'a> = (&'a App<'a>, &'a [OverrideEntry]);

/// For an edit of an app that changes such a field in some pool, whether by the template or a tweak.
pub fn warning_for_app(before: &App<'_>, after: &App<'_>, view: &View<'_>) -> Option<String> {
    let entries = overrides_of(after, view);
    warning((before, &entries), (after, &entries), view)
}

/// The same for new entries of its overrider.
pub fn warning_for_overrides(app: &App<'_>, entries: &[OverrideEntry], view: &View<'_>) -> Option<String> {
    warning((app, &overrides_of(app, view)), (app, entries), view)
}

fn overrides_of(app: &App<'_>, view: &View<'_>) -> Vec<OverrideEntry> {
    overrider::of(app, view).map(|overrider| overrider.entries.clone()).unwrap_or_default()
}

fn warning(before: AppWithOverrides<'_>, after: AppWithOverrides<'_>, view: &View<'_>) -> Option<String> {
    let app = after.0;
    app.template().ok().filter(|(kind, ..)| *kind == STATEFUL_SET)?;
    let templates = [before, after].map(|(app, overrides)| {
        RevisionTemplate::new(app, String::new(), app.workload.clone().into_owned(), overrides.to_vec())
    });
    let pools = if view.is_synced::<NodePool>() { app.chosen_pools(view) } else { Vec::new() };
    let mut cases: BTreeSet<_> = pools.iter().map(|pool| templates.each_ref().map(|it| it.inputs(pool))).collect();
    if cases.is_empty() {
        cases.insert([PoolInputs::default(), PoolInputs::default()]);
    }
    let field = cases.iter().take(MAX_TRIED).find_map(|inputs| {
        let [before, after] = [0, 1].map(|side| templates[side].render(&inputs[side], "pool").ok());
        let (before, after) = before.zip(after)?;
        FIELDS.into_iter().find(|field| !content::equal(&part(&before.object, field), &part(&after.object, field)))
    })?;
    Some(format!("a StatefulSet's {field} cannot change: {CURE}"))
}

/// The field under its name, which says how it is compared. The default policy counts as none.
fn part(workload: &Value, field: &str) -> Value {
    json!({field: Some(&workload["spec"][field]).filter(|value| **value != "OrderedReady")})
}

/// Whether the server refused a write for changing such a field.
pub(crate) fn is_cause_of(failure: &WriteFailure) -> bool {
    failure.subject.kind == STATEFUL_SET
        && failure.message.contains("updates to statefulset spec for fields other than")
}
