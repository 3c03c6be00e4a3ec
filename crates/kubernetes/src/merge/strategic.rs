//! Kubernetes' strategic merge patch, for the fields of a Deployment or StatefulSet.

use serde_json::{Map, Value};
use yurt_api::json;

use super::POD_MERGE_KEYS;

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";

/// Applies `patch` to `object`. The error says what is wrong with the patch.
pub fn strategic_patch(object: &mut Value, patch: &Value) -> Result<(), String> {
    let patch = patch.as_object().ok_or("write a map, such as {spec: {template: …}}")?;
    merge_fields(json::object_at(object, &[]), patch)
}

fn merge_fields(fields: &mut Map<String, Value>, patch: &Map<String, Value>) -> Result<(), String> {
    match patch.get(DIRECTIVE).map(json::text) {
        None => {}
        Some("replace") => fields.clear(),
        Some("delete") => {
            fields.clear();
            return Ok(());
        }
        Some(other) => return Err(format!("{DIRECTIVE} is {other:?}; use replace or delete")),
    }
    if let Some(retained) = patch.get(RETAIN_KEYS) {
        fields.retain(|name, _| json::items(retained).iter().any(|key| key == name));
    }
    for (name, change) in patch.iter().filter(|(name, _)| ![DIRECTIVE, RETAIN_KEYS].contains(&name.as_str())) {
        if name.starts_with('$') {
            return Err(format!("{name} is not supported; use {DIRECTIVE} or {RETAIN_KEYS}"));
        }
        let mut field = fields.remove(name).unwrap_or_default();
        match (change, POD_MERGE_KEYS.iter().find(|(list, _)| list == name)) {
            (Value::Null, _) => continue,
            (Value::Object(changes), _) => merge_fields(json::object_at(&mut field, &[]), changes)?,
            (Value::Array(changes), Some((_, key))) => field = merge_items(json::items(&field), changes, name, key)?,
            _ => field = change.clone(),
        }
        fields.insert(name.clone(), field);
    }
    Ok(())
}

/// The order matters, because variables can refer to earlier ones. The patch's items keep their order, and an item that
/// the patch leaves out goes before one of them only if it stood before it.
fn merge_items(items: &[Value], changes: &[Value], list: &str, key: &str) -> Result<Value, String> {
    let replaces_list = |change: &Value| change[DIRECTIVE] == "replace";
    let items = if changes.iter().any(replaces_list) { &[] } else { items };
    let is_left_out = |item: &Value| changes.iter().all(|change| change[key] != item[key]);
    let mut left_out = items.iter().enumerate().filter(|(_, item)| is_left_out(item)).peekable();
    let mut merged = Vec::new();
    for change in changes.iter().filter(|change| !replaces_list(change)) {
        if change[key].is_null() {
            return Err(format!("give each item of {list} its {key}"));
        }
        if change[DIRECTIVE] == "delete" {
            continue;
        }
        let position = items.iter().position(|item| item[key] == change[key]);
        while let Some((_, earlier)) = left_out.next_if(|(own, _)| Some(*own) < position) {
            merged.push(earlier.clone());
        }
        let mut item = position.map(|position| items[position].clone()).unwrap_or_default();
        strategic_patch(&mut item, change)?;
        merged.push(item);
    }
    Ok(merged.into_iter().chain(left_out.map(|(_, item)| item.clone())).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_that_cannot_be_merged_says_why() {
        for (patch, cause) in [
            (json!([{"op": "add"}]), "write a map"),
            (json!({"containers": [{"image": "a"}]}), "each item of containers its name"),
            (json!({"spec": {"$patch": "Replace"}}), "use replace or delete"),
            (json!({"$setElementOrder/containers": []}), "not supported"),
        ] {
            assert!(strategic_patch(&mut json!({}), &patch).unwrap_err().contains(cause), "{patch}");
        }
    }
}
