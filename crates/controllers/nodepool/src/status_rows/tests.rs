use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Object, keys};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::status_rows::{Health, KnownReasons, StatusRow};

use super::{nodes, pools};

const SILENT_AT: &str = "2030-01-01T08:00:00Z";

fn now() -> Timestamp {
    "2030-01-01T11:30:00Z".parse().unwrap()
}

fn node(name: &str, ready: &str, since: &str) -> Arc<Object<Node>> {
    let ready = json!({"type": "Ready", "status": ready, "reason": "KubeletNotReady", "lastTransitionTime": since});
    Arc::new(Object::from_value(&json!({"metadata": {"name": name}, "status": {"conditions": [ready]}})).unwrap())
}

fn row(status: &Value, members: Option<&[Arc<Object<Node>>]>) -> StatusRow {
    let pool = Object::from_value(&json!({"metadata": {"name": "p"}, "status": status})).unwrap();
    pools::row(&pool, members, &KnownReasons::of(crate::CONTROLLERS), now())
}

/// With one node for each status of the Ready condition.
fn pool(conditions: &Value, members: &[&str]) -> StatusRow {
    let members = members.iter().enumerate().map(|(index, ready)| node(&format!("p-{index}"), ready, SILENT_AT));
    row(&json!({"conditions": conditions}), Some(&members.collect::<Vec<_>>()))
}

fn verdict(row: &StatusRow) -> (Health, &str) {
    (row.health, &row.message)
}

#[test]
fn a_silent_pool_is_offline_and_one_that_reports_faults_is_failing() {
    let with = |members: &[&str]| pool(&json!([]), members);
    assert_eq!(verdict(&with(&["True", "True"])), (Health::Healthy, ""));
    assert_eq!(verdict(&with(&["True", "Unknown"])), (Health::Waiting, "not ready: p-1"));
    assert_eq!(verdict(&with(&["False"; 5])), (Health::Failing, "not ready: p-0, p-1, p-2 and 2 more"));
    assert_eq!(verdict(&with(&["Unknown"; 2])), (Health::Offline, "every node is silent"));
    assert_eq!(verdict(&with(&[])), (Health::Waiting, "it has no node"));
    let invalid = json!([{"type": "AttributesValid", "status": "False", "reason": "Invalid", "message": "no"}]);
    assert_eq!(verdict(&pool(&invalid, &["True"])), (Health::Failing, "no"));
}

#[test]
fn a_pool_is_dark_since_its_last_node_fell_silent_or_since_the_manager_said_so() {
    let members = [node("a", "Unknown", "2030-01-01T09:00:00Z"), node("b", "Unknown", SILENT_AT)];
    assert_eq!(row(&json!({}), Some(&members)).fields["darkSince"], "2030-01-01T09:00:00Z");

    let down = json!([{"type": "SiteConnected", "status": "False", "lastTransitionTime": "2030-01-01T08:00:40Z"}]);
    assert_eq!(pool(&down, &["Unknown", "Unknown", "True"]).fields["darkSince"], "2030-01-01T08:00:40Z");
    assert_eq!(pool(&down, &["True"]).health, Health::Healthy, "the condition is left over");
}

#[test]
fn a_pool_whose_nodes_cannot_be_read_goes_by_its_status() {
    let row = row(&json!({"readyNodeNum": 0, "unreadyNodeNum": 3}), None);
    assert_eq!(verdict(&row), (Health::Waiting, "3 not ready"));
    assert_eq!((&row.fields["nodes"], &row.fields["autonomousNodes"]), (&json!(3), &Value::Null));
}

#[test]
fn the_row_of_a_pool_keeps_its_cells_and_fields() {
    let row = pool(&json!([]), &["Unknown"]);
    assert_eq!(row.cells, ["0/1", "none", "2030-01-01 08:00Z (3h)"]);
    let expected = json!({
        "kind": "NodePool", "name": "p", "health": "Offline", "message": "every node is silent",
        "nodes": 1, "readyNodes": 0, "darkSince": SILENT_AT, "siteAutonomy": false, "autonomousNodes": 0,
    });
    assert_eq!(json!(row), expected);
}

#[test]
fn a_released_node_loses_its_sites_autonomy() {
    let site = Object::<Value>::from_value(&json!({"metadata": {"annotations": {keys::POOL_AUTONOMY: "Site"}}}));
    let site = site.unwrap().meta;
    let mut member = (*node("a", "Unknown", SILENT_AT)).clone();
    let held = nodes::row(&member, Some(&site), now());
    assert_eq!((held.health, &held.fields["autonomy"]), (Health::Offline, &json!({"type": "Site"})));
    member.meta.annotations = [(keys::RELEASED, SILENT_AT)].into_iter().collect();
    let released = nodes::row(&member, Some(&site), now());
    assert_eq!((released.health, &released.fields["autonomy"]), (Health::Failing, &json!({"type": "None"})));
}
