//! What a server-side apply does to an object. Its `managedFields` tell which lists and maps are merged item by item.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use yurt_api::json;

use super::field_set::{FieldSet, ListType, PathElement};

/// Removes what the manager `owned` and no longer sends, unless `others` own it too.
pub(super) fn prune(live: &mut Value, wanted: &Value, owned: &FieldSet, others: &FieldSet) {
    match (live, owned.list_type()) {
        (Value::Object(fields), _) => fields.retain(|name, inner| {
            let (owned, others) = (owned.field(name), others.field(name));
            prune(inner, &wanted[name], owned, others);
            owned.is_empty() || !others.is_empty() || wanted.get(name).is_some()
        }),
        (Value::Array(items), Some(list)) => {
            let desired: BTreeMap<_, _> = json::items(wanted)
                .iter()
                .map(|desired_value| (list.element_for(desired_value), desired_value))
                .collect();
            items.retain_mut(|item| {
                let element = list.element_for(item);
                let (desired_value, owned, others) =
                    (desired.get(&element).copied(), owned.at(&element), others.at(&element));
                prune(item, desired_value.unwrap_or(&Value::Null), owned, others);
                !owned.is_member || others.is_member || desired_value.is_some()
            });
        }
        _ => {}
    }
}

/// Sets what is `wanted`, and returns the way to each value that this replaces. `known` is what any manager owns.
pub(super) fn merge(live: &mut Value, wanted: &Value, known: &FieldSet) -> Vec<Vec<PathElement>> {
    let mut replaced = Vec::new();
    merge_at(&[], live, wanted, known, &mut replaced);
    replaced
}

fn merge_at(
    path: &[PathElement],
    live: &mut Value,
    wanted: &Value,
    known: &FieldSet,
    replaced: &mut Vec<Vec<PathElement>>,
) {
    let mut descend = |element: PathElement, live: &mut Value, desired_value: &Value| {
        let known = known.at(&element);
        merge_at(&[path, &[element]].concat(), live, desired_value, known, replaced);
    };
    let is_atomic = known.is_member && known.children.is_empty();
    match (live, wanted, known.list_type()) {
        (Value::Object(fields), Value::Object(desired), _) if !is_atomic || fields.is_empty() => {
            for (name, desired_value) in desired {
                descend(PathElement::Field(name.clone()), fields.entry(name).or_insert(Value::Null), desired_value);
            }
            fields.retain(|name, value| !value.is_null() || !desired.contains_key(name));
        }
        (Value::Array(items), Value::Array(desired), Some(list)) => {
            *items = merge_items(items, desired, &list, descend);
        }
        (live, ..) if live == wanted => {}
        (live, ..) => {
            // The server fills an empty struct with defaults again.
            if wanted.as_object().is_none_or(|fields| !fields.is_empty()) {
                replaced.push(path.to_vec());
            }
            *live = wanted.clone();
        }
    }
}

/// The wanted items come in their own order, and the others keep their places among them.
fn merge_items(
    items: &[Value],
    desired: &[Value],
    list: &ListType,
    mut merge_item: impl FnMut(PathElement, &mut Value, &Value),
) -> Vec<Value> {
    let stored: BTreeMap<PathElement, &Value> = items.iter().map(|item| (list.element_for(item), item)).collect();
    let wanted: BTreeSet<PathElement> = desired.iter().map(|desired_value| list.element_for(desired_value)).collect();
    let mut rest = items.iter().peekable();
    let mut merged = Vec::new();
    for desired_value in desired {
        merged.extend(std::iter::from_fn(|| rest.next_if(|item| !wanted.contains(&list.element_for(item)))).cloned());
        let element = list.element_for(desired_value);
        let mut item = stored.get(&element).copied().cloned().unwrap_or_default();
        // A new item takes no stored one's place.
        rest.next_if(|_| !item.is_null());
        merge_item(element, &mut item, desired_value);
        merged.push(item);
    }
    merged.extend(rest.filter(|item| !wanted.contains(&list.element_for(item))).cloned());
    merged
}
