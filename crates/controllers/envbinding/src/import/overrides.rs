//! What KubeVela's patches make of a list of components.
//!
//! Its rules are not quite a binding's. A name is a regular expression that may match anywhere, so `web` also patches
//! `webhook`. A patched component keeps one trait of each type. A `null` stays in the properties.

use std::{collections::HashMap, rc::Rc};

use serde_json::Value;
use yurt_api::{
    envbinding::{ApplicationComponent, ComponentPatch, ComponentTrait, Properties},
    field::FieldError,
};

use super::ImportMessages;
use crate::{admission::MAX_COMPONENTS, earlier_release::ReleaseRules, patch};

/// An `override` policy, or the patch and selector of an environment.
#[derive(Clone)]
pub(super) struct Override {
    /// Of the entries.
    path: String,
    pub(super) entries: Rc<[ComponentPatch]>,
    selector: Option<Vec<String>>,
}

impl Override {
    pub(super) fn new(
        path: String,
        mut entries: Vec<ComponentPatch>,
        selector: Option<Vec<String>>,
        messages: &mut ImportMessages,
    ) -> Self {
        for (index, entry) in entries.iter_mut().enumerate() {
            let revision = std::mem::take(&mut entry.unknown_fields).remove("externalRevision");
            if revision.is_some_and(|revision| !revision.is_null() && revision != "") {
                messages
                    .unequal(format!("{path}[{index}].externalRevision"), "a binding keeps no revisions of components");
            }
        }
        Self { path, entries: entries.into(), selector }
    }

    /// Delivers one component as it is.
    pub(super) fn selecting(component: &str) -> Self {
        Self { path: String::new(), entries: Rc::default(), selector: Some(vec![component.into()]) }
    }

    pub(super) fn apply(
        &self,
        components: &mut Vec<ApplicationComponent>,
        messages: &mut ImportMessages,
    ) -> Result<(), FieldError> {
        if self.entries.len() > MAX_COMPONENTS {
            return Err(FieldError::new(&self.path, format!("list at most {MAX_COMPONENTS}")));
        }
        for (index, entry) in self.entries.iter().enumerate() {
            let path = format!("{}[{index}]", self.path);
            apply_entry(&path, entry, components, messages)?;
        }
        if let Some(names) = &self.selector {
            components.retain(|component| names.contains(&component.name));
        }
        Ok(())
    }
}

fn apply_entry(
    path: &str,
    entry: &ComponentPatch,
    components: &mut Vec<ApplicationComponent>,
    messages: &mut ImportMessages,
) -> Result<(), FieldError> {
    let pattern = whole_name_pattern(&entry.name).ok_or_else(|| {
        FieldError::new(format!("{path}.name"), "of a regular expression, only * . ^ and $ can be imported")
    })?;
    let has_type = |component: &ApplicationComponent| entry.of_type.is_empty() || entry.of_type == component.of_type;
    let is_selected = |component: &ApplicationComponent| {
        patch::matches(&pattern, &component.name, |wanted, found| wanted == b'.' || wanted == found)
            && (!entry.name.is_empty() || has_type(component))
    };
    let mut is_found = false;
    for component in components.iter_mut().filter(|component| is_selected(component)) {
        is_found = true;
        let name = &component.name;
        if has_type(component) {
            if !entry.name.contains(['*', '^', '$']) && !entry.name.is_empty() && entry.name != *name {
                messages.note(format!("{path} also patches {name}, since KubeVela matches a part of a name"));
            }
            patch::merge(&mut component.properties, &entry.properties, ReleaseRules::Current);
            component.traits = patched_traits(&component.traits, entry);
        } else if entry.name == *name {
            *component = entry.to_component();
        } else {
            let problem = format!("it matches {name}, of another type, which KubeVela would replace and rename");
            return Err(FieldError::new(format!("{path}.name"), problem));
        }
    }
    if !is_found && entry.name.is_empty() {
        messages.note(format!("{path} is left out where no component has its type"));
    } else if !is_found {
        components.push(entry.to_component());
    }
    Ok(())
}

/// `None` if the name uses more of a regular expression's syntax than [`patch::matches`] can stand in for.
fn whole_name_pattern(name: &str) -> Option<String> {
    let (head, rest) = name.strip_prefix('^').map_or(("*", name), |rest| ("", rest));
    let (rest, tail) = rest.strip_suffix('$').map_or((rest, "*"), |rest| (rest, ""));
    let is_plain = rest.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"-_.*".contains(&letter));
    is_plain.then(|| format!("{head}{rest}{tail}"))
}

/// Each place in the list gets the one trait that its type ends up with, so the last of a type displaces the others.
fn patched_traits(traits: &[ComponentTrait], entry: &ComponentPatch) -> Vec<ComponentTrait> {
    let mut places: Vec<&str> = traits.iter().map(|existing| &*existing.of_type).collect();
    let mut by_type: HashMap<&str, ComponentTrait> =
        traits.iter().map(|existing| (&*existing.of_type, existing.clone())).collect();
    for patch in &entry.traits {
        if patch.disable {
            by_type.remove(&*patch.of_type);
        } else if let Some(existing) = by_type.get_mut(&*patch.of_type) {
            merge_into(&mut existing.properties, &patch.properties);
        } else {
            places.push(&patch.of_type);
            by_type.insert(&patch.of_type, patch.to_trait());
        }
    }
    places.into_iter().filter_map(|of_type| by_type.get(of_type).cloned()).collect()
}

/// Keeps a `null`, which to the `labels` and `annotations` traits means that a key is to be removed.
fn merge_into(base: &mut Properties, patch: &Properties) {
    for (key, value) in patch {
        match (base.get_mut(key), value) {
            (Some(Value::Object(inner)), Value::Object(value)) => merge_into(inner, value),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}
