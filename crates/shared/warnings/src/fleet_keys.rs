//! Labels and annotations under our prefix that nothing will read: misspelt, or in the wrong place.

use serde::de::IgnoredAny;
use yurt_api::{
    Kind, Labels,
    keys::{self, FLEET_PREFIX, KeyUsage, SetBy, WellKnownKey},
    kind::NODE,
    nodepool::NodePool,
    spelling,
};
use yurt_runtime::ObjectEdit;

use crate::MAX_WARNINGS;

/// Our keys of one usage, each with its name after the prefix.
fn fleet_keys(usage: KeyUsage) -> impl Iterator<Item = (&'static str, &'static WellKnownKey)> {
    let keys = keys::all().filter(move |key| key.usages.contains(&usage));
    keys.filter_map(|key| Some((key.name.strip_prefix(FLEET_PREFIX)?, key)))
}

pub(crate) fn known(usage: KeyUsage, name: &str) -> Option<&'static WellKnownKey> {
    let is_it = |known: &str| known.strip_suffix('*').map_or(known == name, |stem| name.starts_with(stem));
    fleet_keys(usage).find_map(|(known, key)| is_it(known).then_some(key))
}

/// Where a key belongs that was put in the wrong place.
fn other(usage: KeyUsage) -> KeyUsage {
    if usage == KeyUsage::Label { KeyUsage::Annotation } else { KeyUsage::Label }
}

pub(crate) fn in_metadata(kind: &Kind, ObjectEdit { new, old }: &ObjectEdit<IgnoredAny>) -> Vec<String> {
    let old = old.as_ref().map(|old| &old.meta);
    let labels = check(kind, KeyUsage::Label, &new.meta.labels, old.map(|old| &old.labels));
    let annotations = check(kind, KeyUsage::Annotation, &new.meta.annotations, old.map(|old| &old.annotations));
    labels.chain(annotations).take(MAX_WARNINGS).collect()
}

/// A pool's `spec.labels` and `spec.annotations` go to its nodes, and are easily taken for its own.
pub(crate) fn in_pool_attributes(ObjectEdit { new, old }: &ObjectEdit<NodePool>) -> Vec<String> {
    let given = |pool: &NodePool, usage| -> Labels {
        let attributes = &pool.spec.attributes;
        if usage == KeyUsage::Label { &attributes.labels } else { &attributes.annotations }.iter().collect()
    };
    let mut warnings = Vec::new();
    for usage in [KeyUsage::Label, KeyUsage::Annotation] {
        let (new, old) = (given(new, usage), old.as_ref().map(|old| given(old, usage)));
        let found = check(NODE, usage, &new, old.as_ref()).take(MAX_WARNINGS);
        warnings.extend(found.map(|warning| format!("spec.{usage}s is for the pool's nodes, where {warning}")));
    }
    warnings
}

/// Judges the keys that are new, or have a new value.
fn check(kind: &Kind, usage: KeyUsage, new: &Labels, old: Option<&Labels>) -> impl Iterator<Item = String> {
    let written = new.iter().filter(move |(key, value)| old.and_then(|old| old.get(key)) != Some(value));
    written.filter_map(move |(key, _)| Some(format!("{usage} {key} {}", problem(kind, usage, key)?)))
}

fn problem(kind: &Kind, usage: KeyUsage, key: &str) -> Option<String> {
    let (prefix, name) = key.split_at(key.find('/')? + 1);
    if prefix != FLEET_PREFIX {
        // Other projects' keys are theirs to judge, so this takes a near miss of both the prefix and a name.
        spelling::nearest(prefix, [FLEET_PREFIX])?;
        return intended(usage, name).map(|meant| format!("is unknown{}", spelling::suggestion(Some(&meant))));
    }
    if let Some(WellKnownKey { set_by, kinds, .. }) = known(usage, name) {
        let is_misplaced = *set_by == SetBy::User && !kinds.contains(&kind.name);
        is_misplaced.then(|| format!("has no effect; it is read in the metadata of a {}", kinds.join(" or ")))
    } else if known(other(usage), name).is_some() {
        Some(format!("has no effect; move it to the {}s", other(usage)))
    } else {
        Some(format!("is unknown{}", spelling::suggestion(intended(usage, name).as_deref())))
    }
}

/// A known key that is spelt nearly alike, or else a setting of which `name` is one word, such as `policy`.
fn intended(usage: KeyUsage, name: &str) -> Option<String> {
    let misspelt = |usage: KeyUsage| {
        let names = fleet_keys(usage).map(|(known, _)| known).filter(|known| !known.ends_with('*'));
        Some((usage, spelling::nearest(name, names)?))
    };
    let shortened = || {
        let has_word = |known: &str| known.split('-').any(|word| word.eq_ignore_ascii_case(name));
        let setting =
            fleet_keys(KeyUsage::Annotation).find(|(known, key)| key.set_by == SetBy::User && has_word(known));
        setting.map(|(known, _)| (KeyUsage::Annotation, known))
    };
    let (home, known) = misspelt(usage).or_else(|| misspelt(other(usage))).or_else(shortened)?;
    Some(if home == usage { format!("{FLEET_PREFIX}{known}") } else { format!("the {home} {FLEET_PREFIX}{known}") })
}
