//! An environment's components: the template's, patched and then selected.

use serde_json::Value;
use yurt_api::envbinding::{ApplicationComponent, ComponentPatch, ComponentTrait, Environment, Properties, TraitPatch};

use crate::earlier_release::ReleaseRules;

pub(crate) fn components(
    template: &[ApplicationComponent],
    env: &Environment,
    rules: ReleaseRules,
) -> Vec<ApplicationComponent> {
    let (mut components, entries) = (template.to_vec(), &env.patch.components);
    for (index, entry) in entries.iter().enumerate() {
        let is_repeated = || entries[..index].iter().any(|earlier| earlier.name == entry.name);
        if rules == ReleaseRules::Earlier && entry.is_complete() && is_repeated() {
            let base = template.iter().find(|base| base.name == entry.name);
            for component in components.iter_mut().filter(|component| component.name == entry.name) {
                *component = base.cloned().unwrap_or_else(|| empty(entry).to_component());
            }
        }
        apply(&mut components, entry, rules);
    }
    if let Some(names) = env.selector.as_ref().and_then(|selector| selector.components.as_ref()) {
        components.retain(|component| names.contains(&component.name));
    }
    components
}

/// How many components each entry patches, replaces or adds. Unlike [`components`], it copies no properties.
pub(crate) fn reach(template: &[ApplicationComponent], entries: &[ComponentPatch]) -> Vec<usize> {
    let mut known: Vec<(&str, &str)> = template.iter().map(|base| (&*base.name, &*base.of_type)).collect();
    let mut counts = Vec::new();
    for entry in entries {
        if entry.is_complete() {
            known.retain(|(name, _)| *name != entry.name);
            known.push((&entry.name, &entry.of_type));
        }
        counts.push(known.iter().filter(|(name, of_type)| selects(entry, name, of_type)).count());
    }
    counts
}

fn apply(components: &mut Vec<ApplicationComponent>, entry: &ComponentPatch, rules: ReleaseRules) {
    let mut is_found = false;
    for component in components.iter_mut().filter(|component| selects(entry, &component.name, &component.of_type)) {
        merge(&mut component.properties, &entry.properties, rules);
        patch_traits(&mut component.traits, &entry.traits, rules);
        is_found = true;
    }
    if !is_found && entry.is_complete() {
        match components.iter_mut().find(|component| component.name == entry.name) {
            Some(of_another_type) => *of_another_type = entry.to_component(),
            None => components.push(entry.to_component()),
        }
    }
}

pub(crate) fn patch_traits(traits: &mut Vec<ComponentTrait>, patches: &[TraitPatch], rules: ReleaseRules) {
    // Kept apart, so that one entry can add two traits of a type.
    let mut added: Vec<ComponentTrait> = Vec::new();
    for patch in patches {
        if patch.disable {
            traits.retain(|existing| existing.of_type != patch.of_type);
            added.retain(|existing| existing.of_type != patch.of_type);
        } else if let Some(existing) = traits.iter_mut().find(|existing| existing.of_type == patch.of_type) {
            merge(&mut existing.properties, &patch.properties, rules);
        } else {
            added.push(patch.to_trait());
        }
    }
    traits.extend(added);
}

pub(crate) fn merge(base: &mut Properties, patch: &Properties, rules: ReleaseRules) {
    for (key, value) in patch {
        match (base.get_mut(key), value) {
            (_, Value::Null) => drop(base.remove(key)),
            (Some(Value::Object(inner)), Value::Object(value)) => merge(inner, value, rules),
            (Some(old), Value::Object(_)) if rules == ReleaseRules::Earlier && !is_empty(old) => {}
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || *value == false || *value == 0 || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Whether `pattern` matches the whole of `name`. `*` stands for any run of characters, and `same` judges the others.
pub(crate) fn matches(pattern: &str, name: &str, same: fn(u8, u8) -> bool) -> bool {
    let begins = |text: &[u8], part: &str| {
        text.len() >= part.len() && part.bytes().zip(text).all(|(wanted, found)| same(wanted, *found))
    };
    let mut rest = name.as_bytes();
    let Some((head, tail)) = pattern.split_once('*') else {
        return rest.len() == pattern.len() && begins(rest, pattern);
    };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    if !begins(rest, head) {
        return false;
    }
    rest = &rest[head.len()..];
    for part in middle.split('*') {
        let Some(start) = (0..=rest.len()).find(|start| begins(&rest[*start..], part)) else { return false };
        rest = &rest[start + part.len()..];
    }
    rest.len().checked_sub(end.len()).is_some_and(|start| begins(&rest[start..], end))
}

/// An entry for the same component that changes nothing.
fn empty(like: &ComponentPatch) -> ComponentPatch {
    ComponentPatch { name: like.name.clone(), of_type: like.of_type.clone(), ..ComponentPatch::default() }
}

pub(crate) fn selects(entry: &ComponentPatch, name: &str, of_type: &str) -> bool {
    (entry.name.is_empty() || matches(&entry.name, name, |wanted, found| wanted == found))
        && (entry.of_type.is_empty() || entry.of_type == of_type)
}
