//! How actions are written.

use serde_json::{Value, json};
use yurt_api::field::FieldError;

use crate::action::{ActionVerb, RBAC_VERBS};

fn parse(fields: &Value) -> Result<ActionVerb, FieldError> {
    let mut spec = json!({"workload": {"kind": "yurtappset ", "name": "Web"}});
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    ActionVerb::parse(&serde_json::from_value(spec).unwrap())
}

#[test]
fn each_action_has_a_right_of_its_own_and_is_spelt_as_the_command() {
    let actions = [
        (json!({"action": "approve", "rollout": "r1-a", "wave": " eu"}), "approve --wave eu"),
        (json!({"action": "Approve", "rollout": "r1-a", "removals": true}), "approve --removals"),
        (json!({"action": "PROMOTE", "rollout": "r1-a", "wave": "eu"}), "promote --wave eu"),
        (json!({"action": "Promote", "rollout": "r1-a", "full": true}), "promote --full"),
        (json!({"action": "Pause", "pool": " "}), "pause"),
        (json!({"action": "Resume", "rollout": "r1-a"}), "resume"),
        (json!({"action": "Abort", "rollout": "r1-a"}), "abort"),
        (json!({"action": "Undo", "rollout": "r1-a", "revision": "web-1"}), "undo --to web-1"),
        (json!({"action": "Retry", "rollout": "r1-a", "pool": "Lab"}), "retry --pool lab"),
        (json!({"action": "Pin", "pool": "lab", "until": "2027-01-05"}), "pin --pool lab --until 2027-01-05"),
        (json!({"action": "Unpin", "rollout": "r1-a", "pool": "lab"}), "unpin --pool lab"),
    ];
    for ((fields, command), right) in actions.iter().zip(RBAC_VERBS) {
        let verb = parse(fields).unwrap();
        assert_eq!((verb.to_string().as_str(), verb.rbac_verb()), (*command, right));
    }
}

#[test]
fn a_field_that_is_missing_or_would_be_ignored_is_named() {
    for (fields, path) in [
        (json!({"action": "Abrot", "rollout": "r1-a"}), "spec.action"),
        (json!({"action": "Abort"}), "spec.rollout"),
        (json!({"action": "Abort", "rollout": "r1-a", "pool": "lab"}), "spec.pool"),
        (json!({"action": "Approve", "rollout": "r1-a"}), "spec.wave"),
        (json!({"action": "Promote", "rollout": "r1-a", "full": true, "wave": "eu"}), "spec.wave"),
        (json!({"action": "Pause", "until": "2027-01-05"}), "spec.until"),
        (json!({"action": "Pin"}), "spec.pool"),
        (json!({"action": "Pin", "pool": "a,b"}), "spec.pool"),
        (json!({"action": "Pin", "pool": "lab", "until": "tomorrow"}), "spec.until"),
        (json!({"action": "Pause", "reason": "x".repeat(201)}), "spec.reason"),
        (json!({"action": "Pause", "workload": {"kind": "Deployment", "name": "web"}}), "spec.workload.kind"),
    ] {
        assert_eq!(parse(&fields).unwrap_err().path, path, "{fields}");
    }
}
