use serde_json::json;

use super::*;

fn entry(manager: &str, operation: &str, minute: u8, fields: &Value) -> Value {
    let time = format!("2030-01-01T00:{minute:02}:00Z");
    json!({"manager": manager, "operation": operation, "time": time, "apiVersion": "v1", "fieldsV1": fields})
}

#[test]
fn the_latest_to_apply_most_of_the_file_is_followed() {
    let file = json!({"metadata": {"name": "a", "labels": {"team": "x"}}, "data": {"a": "1", "b": "2", "c": "3"}});
    let whole = json!({"f:data": {"f:a": {}, "f:b": {}, "f:c": {}}});
    let label = entry("labeller", "Apply", 9, &json!({"f:metadata": {"f:labels": {"f:team": {}}}}));
    let record = json!({"f:metadata": {"f:annotations": {format!("f:{LAST_APPLIED}"): {}}}});
    let (flux, client_side) = (entry("flux", "Apply", 5, &whole), |minute| entry("any", "Update", minute, &record));
    for (entries, last, expected) in [
        (json!([]), &Value::Null, None),
        (json!([flux, label]), &Value::Null, Some("flux")),
        (json!([client_side(1), label]), &file, None),
        (json!([client_side(1), flux]), &file, Some("flux")),
        (json!([client_side(6), flux]), &file, None),
        (
            json!([entry("editor", "Update", 1, &whole), entry(OUR_FIELD_MANAGER, "Apply", 1, &whole)]),
            &Value::Null,
            None,
        ),
    ] {
        let managers = ManagedFields::of(&json!({"metadata": {"managedFields": entries}}));
        assert_eq!(managers.choose(ApplyFlags::default(), &file, last), expected, "{entries}");
    }

    let managers = ManagedFields::of(&json!({"metadata": {"managedFields": [flux, label]}}));
    for (server_side, field_manager, expected) in [
        (Some(false), Some("flux"), None),
        (Some(true), None, Some(KUBECTL)),
        (Some(true), Some("new"), Some("new")),
        (None, Some("labeller"), Some("labeller")),
        (None, Some("new"), None),
    ] {
        let flags = ApplyFlags { server_side, field_manager, force_conflicts: false };
        assert_eq!(managers.choose(flags, &file, &Value::Null), expected);
    }
}
