//! What the command decides without a cluster.

mod actions;
mod arguments;
mod history;
mod progress;

use serde_json::{Value, json};
use yurt_api::{Key, Object, yurtappset};

use crate::workload::{Workload, WorkloadSnapshot, read_custom};

const UID: &str = "11111111-2222-3333-4444-555555555555";

fn workload() -> Workload {
    Workload { kind: yurtappset::KIND, key: Key::new("shop", "web") }
}

/// A YurtAppSet under a policy whose manager has seen its spec. `condition` is the one that is True.
fn app_set(state: &str, reason: &str, condition: &str) -> Value {
    let rollout = json!({
        "id": "r2-abc", "revision": "web-new", "lastGoodRevision": "web-good", "wave": "eu", "updated": 1, "waiting": 1,
        "state": state, "reason": reason, "message": "as the rollout says",
    });
    let checkpoint = json!({"owner": UID, "lastGood": "web-good", "earlierGood": ["web-older"]});
    json!({
        "metadata": {
            "namespace": "shop", "name": "web", "uid": UID, "generation": 2,
            "annotations": {"fleet.yurtmanager.io/rollout-policy": "careful"},
        },
        "status": {
            "observedGeneration": 2, "rollout": rollout, "rolloutCheckpoint": checkpoint.to_string(),
            "conditions": [{"type": condition, "status": "True", "reason": reason, "message": "as the condition says"}],
        },
    })
}

/// Each action is the fields of its spec, and its phase.
fn snapshot(set: &Value, actions: &[(Value, Option<&str>)]) -> WorkloadSnapshot {
    let action = |(spec, phase): &(Value, Option<&str>)| {
        let mut object =
            json!({"metadata": {"namespace": "shop", "name": "ask"}, "spec": spec, "status": {"phase": phase}});
        object["spec"]["workload"] = json!({"kind": "YurtAppSet", "name": "web"});
        Object::from_value(&object).unwrap()
    };
    let (meta, reading) = read_custom(set).unwrap();
    WorkloadSnapshot::new(workload(), meta, reading, Some(actions.iter().map(action).collect()))
}
