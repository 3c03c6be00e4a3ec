use yurt_api::nodebucket;

use super::*;

fn with_members(count: usize) -> Simulator {
    let mut cluster = cluster(&["--max-nodes-per-bucket=3"]);
    cluster.put(nodepool::KIND, pool("a", &json!({})));
    for index in 0..count {
        cluster.put(NODE, node(&format!("n{index}"), "a"));
    }
    cluster
}

fn sizes(cluster: &Simulator) -> Vec<i64> {
    let mut sizes: Vec<_> =
        cluster.list(nodebucket::KIND).iter().map(|bucket| bucket["numNodes"].as_i64().unwrap()).collect();
    sizes.sort_unstable();
    sizes
}

fn bucket_writes(cluster: &mut Simulator) -> Vec<&'static str> {
    let applied = cluster.settle().unwrap();
    applied
        .iter()
        .filter(|write| write.change.subject.kind == nodebucket::KIND)
        .map(|write| write.change.verb().as_str())
        .collect()
}

fn put_bucket(cluster: &mut Simulator, name: &str, members: &[&str]) {
    let nodes: Vec<_> = members.iter().map(|name| json!({"name": name})).collect();
    let metadata = json!({"name": name, "labels": {keys::BUCKET_POOL: "a"}});
    cluster.put(nodebucket::KIND, json!({"metadata": metadata, "numNodes": nodes.len(), "nodes": nodes}));
}

#[test]
fn one_more_node_costs_one_bucket_write() {
    let mut cluster = with_members(7);
    cluster.settle().unwrap();
    assert_eq!(sizes(&cluster), [1, 3, 3]);
    cluster.put(NODE, node("late", "a"));
    assert_eq!((bucket_writes(&mut cluster), sizes(&cluster)), (vec!["patch"], vec![2, 3, 3]));
}

#[test]
fn an_emptied_bucket_is_reused_or_deleted() {
    let mut cluster = with_members(1);
    cluster.settle().unwrap();
    cluster.delete(NODE, "n0");
    cluster.put(NODE, node("successor", "a"));
    assert_eq!(bucket_writes(&mut cluster), ["patch"]);
    cluster.delete(NODE, "successor");
    assert_eq!((bucket_writes(&mut cluster), sizes(&cluster)), (vec!["delete"], vec![]));
}

#[test]
fn thin_buckets_stay_as_found_until_something_else_changes() {
    let mut cluster = with_members(4);
    for index in 0..4 {
        put_bucket(&mut cluster, &format!("a-found{index}"), &[&format!("n{index}")]);
    }
    assert!(bucket_writes(&mut cluster).is_empty());
    cluster.delete(NODE, "n3");
    assert_eq!((bucket_writes(&mut cluster), sizes(&cluster)), (vec!["patch", "delete", "delete"], vec![1, 2]));
}

#[test]
fn repeated_and_foreign_names_are_dropped() {
    let mut cluster = with_members(2);
    put_bucket(&mut cluster, "a-first", &["n0", "gone", "n0"]);
    put_bucket(&mut cluster, "a-second", &["n0", "n1"]);
    cluster.settle().unwrap();
    assert_eq!(sizes(&cluster), [1, 1]);
}
