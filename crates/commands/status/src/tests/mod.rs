mod items;
mod outcome;
mod query;
mod screen;
mod sites;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use yurt_api::Object;
use yurt_kubernetes::cached::node::Node;

use crate::{items::pools, report::Item};

const SILENT_AT: &str = "2030-01-01T08:00:00Z";

fn object<R: DeserializeOwned>(value: &Value) -> Object<R> {
    Object::from_value(value).unwrap()
}

fn node(name: &str, ready: &str, since: &str) -> Arc<Object<Node>> {
    let ready = json!({"type": "Ready", "status": ready, "reason": "KubeletNotReady", "lastTransitionTime": since});
    Arc::new(object(&json!({"metadata": {"name": name}, "status": {"conditions": [ready]}})))
}

/// With one node for each status of the Ready condition.
fn pool(name: &str, conditions: &Value, members: &[&str]) -> Item {
    let members = members.iter().enumerate().map(|(index, ready)| node(&format!("{name}-{index}"), ready, SILENT_AT));
    let pool = object(&json!({"metadata": {"name": name}, "status": {"conditions": conditions}}));
    pools::item(&pool, Some(&members.collect::<Vec<_>>()))
}
