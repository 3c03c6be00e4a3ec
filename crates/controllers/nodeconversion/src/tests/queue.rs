//! Which nodes start, and when.

use yurt_api::keys::LAST_POOL;

use super::*;

const REVERTING: ObservedNode = ("Reverting", true, true);

impl ConversionCluster {
    /// Each node is in the Edge pool that the first letter of its name gives.
    fn with_sites(nodes: &[&str]) -> Self {
        let mut cluster = Self::before_takeover();
        cluster.settle();
        for node in nodes {
            cluster.0.put(POOL, json!({"metadata": {"name": node[..1]}, "spec": {"type": "Edge"}}));
            cluster.add(node, &json!({NODE_POOL: node[..1]}));
        }
        cluster.settle();
        cluster
    }

    fn told(&self) -> Vec<(&str, &str)> {
        self.0.events().iter().map(|event| (event.subject.key.name(), event.reason.name)).collect()
    }
}

#[test]
fn a_few_nodes_convert_at_once_and_failures_keep_their_places() {
    let mut cluster = ConversionCluster::with_sites(&["a", "b", "c", "d-offline", "d-online", "e"]);
    cluster.edit("d-offline", &json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}));
    cluster.end_job("a", "Failed");
    cluster.complete("b");
    let states = ["c", "d-offline", "d-online", "e"].map(|name| cluster.state(name));
    assert_eq!(states, [CONVERTING, PLAIN, CONVERTING, PLAIN]);
    let counts =
        [("running", 2), ("failed", 1), ("waiting", 2)].map(|(state, count)| GaugeSample::new(&[state], count));
    assert_eq!(cluster.0.measure("yurt_manager_node_conversions"), counts);
    assert_eq!(cluster.told(), [("a", "ConversionsWaiting")]);

    cluster.set_pool("a", None);
    assert_eq!(cluster.state("e"), CONVERTING);
}

#[test]
fn one_node_of_a_pool_converts_at_a_time_and_a_stuck_pool_holds_up_only_itself() {
    let mut cluster = ConversionCluster::with_sites(&["a1", "a2", "a3", "b1", "b2"]);
    assert_eq!(
        ["a1", "a2", "a3", "b1", "b2"].map(|name| cluster.state(name)),
        [CONVERTING, PLAIN, PLAIN, CONVERTING, PLAIN]
    );
    cluster.end_job("a1", "Failed");
    cluster.complete("b1");
    assert_eq!(["a2", "a3", "b2"].map(|name| cluster.state(name)), [PLAIN, PLAIN, CONVERTING]);
    assert_eq!(cluster.told(), [("a1", "ConversionsWaiting")]);
    cluster.delete_job("a1");
    cluster.complete("a1");
    assert_eq!(["a1", "a2", "a3"].map(|name| cluster.state(name)), [CONVERTED, CONVERTING, PLAIN]);
}

#[test]
fn a_revert_takes_turns_with_the_pool_that_the_node_has_left() {
    let mut cluster = ConversionCluster::with_sites(&["a1", "a2", "b1"]);
    for name in ["a1", "a2", "b1"] {
        cluster.complete(name);
    }
    for name in ["a1", "a2", "b1"] {
        cluster.set_pool(name, None);
    }
    cluster.add("a3", &json!({NODE_POOL: "a"}));
    cluster.0.restart();
    cluster.settle();
    assert_eq!(["a1", "a2", "a3", "b1"].map(|name| cluster.state(name)), [REVERTING, CONVERTED, PLAIN, REVERTING]);
    cluster.complete("a1");
    assert_eq!(["a2", "a3"].map(|name| cluster.state(name)), [REVERTING, PLAIN]);
    assert!(cluster.0.get(NODE, "a1").unwrap()["metadata"]["annotations"][LAST_POOL].is_null());
}

#[test]
fn nodes_whose_last_pool_is_unknown_revert_one_at_a_time() {
    let mut cluster = ConversionCluster::with_sites(&["a", "b"]);
    for name in ["a", "b"] {
        cluster.complete(name);
        cluster.edit(name, &json!({"metadata": {"labels": {NODE_POOL: null}, "annotations": {LAST_POOL: null}}}));
    }
    assert_eq!(["a", "b"].map(|name| cluster.state(name)), [REVERTING, CONVERTED]);
}
