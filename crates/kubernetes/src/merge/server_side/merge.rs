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
            let wishes: BTreeMap<_, _> =
                json::items(wanted).iter().map(|wish| (list.element_for(wish), wish)).collect();
            items.retain_mut(|item| {
                let element = list.element_for(item);
                let (wish, owned, others) = (wishes.get(&element).copied(), owned.at(&element), others.at(&element));
                prune(item, wish.unwrap_or(&Value::Null), owned, others);
                !owned.is_member || others.is_member || wish.is_some()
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
    let mut descend = |element: PathElement, live: &mut Value, wish: &Value| {
        let known = known.at(&element);
        merge_at(&[path, &[element]].concat(), live, wish, known, replaced);
    };
    let is_atomic = known.is_member && known.children.is_empty();
    match (live, wanted, known.list_type()) {
        (Value::Object(fields), Value::Object(wishes), _) if !is_atomic || fields.is_empty() => {
            for (name, wish) in wishes {
                descend(PathElement::Field(name.clone()), fields.entry(name).or_insert(Value::Null), wish);
            }
            fields.retain(|name, value| !value.is_null() || !wishes.contains_key(name));
        }
        (Value::Array(items), Value::Array(wishes), Some(list)) => *items = merge_items(items, wishes, &list, descend),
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
    wishes: &[Value],
    list: &ListType,
    mut merge_item: impl FnMut(PathElement, &mut Value, &Value),
) -> Vec<Value> {
    let stored: BTreeMap<PathElement, &Value> = items.iter().map(|item| (list.element_for(item), item)).collect();
    let wanted: BTreeSet<PathElement> = wishes.iter().map(|wish| list.element_for(wish)).collect();
    let mut rest = items.iter().peekable();
    let mut merged = Vec::new();
    for wish in wishes {
        merged.extend(std::iter::from_fn(|| rest.next_if(|item| !wanted.contains(&list.element_for(item)))).cloned());
        let element = list.element_for(wish);
        let mut item = stored.get(&element).copied().cloned().unwrap_or_default();
        // A new item takes no stored one's place.
        rest.next_if(|_| !item.is_null());
        merge_item(element, &mut item, wish);
        merged.push(item);
    }
    merged.extend(rest.filter(|item| !wanted.contains(&list.element_for(item))).cloned());
    merged
}
