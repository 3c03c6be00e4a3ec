use yurt_api::keys::AUTONOMY_DURATION;
use yurt_autonomy::UNLIMITED_ANNOTATIONS;

use super::*;

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"name": "n", "annotations": {key: value}}})
}

fn refusal(cluster: &mut Simulator, user: &str, node: Value) -> Option<String> {
    cluster.submit(user, NODE, node).unwrap().refusal.map(|refusal| refusal.to_string())
}

#[test]
fn an_unreadable_value_is_refused_on_a_node_and_in_a_pool_with_a_spelling_that_works() {
    for (key, value, cure) in [
        (AUTONOMY_DURATION, "1d", "write 24h"),
        (AUTONOMY_DURATION, "2 Weeks", "write 336h"),
        (AUTONOMY_DURATION, "1d30m", "write 24h30m"),
        (AUTONOMY_DURATION, "48H", "write 48h"),
        (AUTONOMY_DURATION, "300", "or 24h"),
        (AUTONOMY_DURATION, "1 year", "or 24h"),
        (UNLIMITED_ANNOTATIONS[0], "yes", r#"write "true" or "false""#),
    ] {
        let mut cluster = cluster(&[]);
        let of_pool = cluster.submit("admin", nodepool::KIND, pool("a", &json!({"annotations": {key: value}})));
        let of_pool = of_pool.unwrap().refusal.map(|refusal| refusal.to_string());
        let at_creation = refusal(&mut cluster, "admin", annotated(key, value));
        cluster.put(NODE, annotated(key, "other"));
        for said in [of_pool, at_creation, refusal(&mut cluster, "admin", annotated(key, value))] {
            assert!(said.as_ref().is_some_and(|said| said.contains(key) && said.ends_with(cure)), "{value}: {said:?}");
        }
    }
    for (key, value) in [
        (AUTONOMY_DURATION, "24h"),
        (AUTONOMY_DURATION, "-1s"),
        (AUTONOMY_DURATION, "0"),
        (AUTONOMY_DURATION, ""),
        (UNLIMITED_ANNOTATIONS[1], "True"),
    ] {
        assert_eq!(refusal(&mut cluster(&[]), "admin", annotated(key, value)), None);
    }
}

#[test]
fn a_stored_value_blocks_nothing_and_a_kubelet_registers_with_any() {
    let mut cluster = cluster(&[]);
    assert_eq!(refusal(&mut cluster, "system:node:n", annotated(AUTONOMY_DURATION, "1d")), None);
    for user in ["admin", "system:node:n"] {
        let edited = cluster.patched(NODE, "n", &json!({"metadata": {"annotations": {"by": user}}})).unwrap();
        assert_eq!(refusal(&mut cluster, user, edited), None);
    }
    cluster.put(nodepool::KIND, pool("a", &json!({"type": "Edge", "annotations": {AUTONOMY_DURATION: "2d"}})));
    let edited = cluster.patched(nodepool::KIND, "a", &json!({"spec": {"labels": {"tier": "store"}}})).unwrap();
    assert_eq!(cluster.submit("admin", nodepool::KIND, edited).unwrap().refusal, None);
    assert_eq!(refusal(&mut cluster, "admin", node("new", "a")), None);

    // The controller's own writes, as the pool gives its value and then hands back the node's.
    for (pool, value) in [(json!("a"), "2d"), (Value::Null, "1d")] {
        relabel(&mut cluster, "n", &json!({keys::NODE_POOL: pool}));
        let before = cluster.get(NODE, "n").unwrap().clone();
        cluster.settle().unwrap();
        let after = cluster.get(NODE, "n").unwrap().clone();
        assert_eq!(after["metadata"]["annotations"][AUTONOMY_DURATION], value);
        cluster.put(NODE, before);
        assert_eq!(refusal(&mut cluster, "manager", after), None);
    }
}
