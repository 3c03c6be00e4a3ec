//! Any run of edits ends in the same state as the last specification alone, and planning again gives nothing.

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use yurt_api::{json::items, nodebucket};

use super::*;

const POOLS: [&str; 2] = ["a", "b"];

#[derive(Clone, Debug)]
enum PoolOperation {
    Respecify(&'static str, Value),
    Move(usize, Option<&'static str>),
    Remove(usize),
    Strip(usize),
    Settle,
    Restart,
}

fn any_step() -> impl Strategy<Value = PoolOperation> {
    let value = || prop::option::of(select(&["1", "2"]));
    let spec = (value(), value(), value()).prop_map(|(zone, own, taint)| {
        let taints: Vec<_> =
            taint.iter().map(|value| json!({"key": "k", "value": value, "effect": "NoSchedule"})).collect();
        json!({"labels": {"zone": zone, "own": own}, "taints": taints})
    });
    prop_oneof![
        2 => (select(&POOLS), spec).prop_map(|(pool, spec)| PoolOperation::Respecify(pool, spec)),
        4 => (0..8usize, prop::option::of(select(&POOLS))).prop_map(|(node, pool)| PoolOperation::Move(node, pool)),
        1 => (0..8usize).prop_map(PoolOperation::Remove),
        1 => (0..8usize).prop_map(PoolOperation::Strip),
        3 => Just(PoolOperation::Settle),
        1 => Just(PoolOperation::Restart),
    ]
}

fn take(cluster: &mut Simulator, step: PoolOperation) {
    match step {
        PoolOperation::Respecify(pool, spec) => edit_pool(cluster, pool, &spec),
        PoolOperation::Move(index, pool) => {
            let name = format!("n{index}");
            if cluster.get(NODE, &name).is_none() {
                cluster.put(NODE, json!({"metadata": {"name": name, "labels": {"own": "mine"}}}));
            }
            relabel(cluster, &name, &json!({keys::NODE_POOL: pool}));
        }
        PoolOperation::Remove(index) => cluster.delete(NODE, &format!("n{index}")),
        PoolOperation::Strip(index) => {
            let strip = json!({"metadata": {"labels": {"zone": null}}, "spec": {"taints": null}});
            cluster.patch(NODE, &format!("n{index}"), &strip).ok();
        }
        PoolOperation::Settle => drop(cluster.settle().unwrap()),
        PoolOperation::Restart => cluster.restart(),
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::with_cases(64) })]

    #[test]
    fn pools_converge(steps in prop::collection::vec(any_step(), 0..40)) {
        let mut cluster = cluster(&["--max-nodes-per-bucket=2"]);
        for name in POOLS {
            cluster.put(nodepool::KIND, pool(name, &json!({})));
        }
        cluster.settle().unwrap();
        for step in steps.into_iter().chain([PoolOperation::Settle, PoolOperation::Restart]) {
            take(&mut cluster, step);
        }
        prop_assert_eq!(writes(&cluster.settle().unwrap()), Vec::<String>::new());

        for node in cluster.list(NODE) {
            let labels = &node["metadata"]["labels"];
            let pool = labels[keys::NODE_POOL].as_str().and_then(|name| cluster.get(nodepool::KIND, name));
            let spec = pool.map_or(&Value::Null, |pool| &pool["spec"]);
            prop_assert_eq!(&labels["zone"], &spec["labels"]["zone"]);
            prop_assert_eq!(labels["own"].as_str(), spec["labels"]["own"].as_str().or(Some("mine")));
            prop_assert_eq!(items(&node["spec"]["taints"]), items(&spec["taints"]));
        }
        for name in POOLS {
            let names_in = |kind, label: &str, names: fn(&Value) -> Vec<Value>| {
                let objects = cluster.list(kind).into_iter().filter(|object| object["metadata"]["labels"][label] == name);
                let mut names: Vec<Value> = objects.flat_map(names).collect();
                names.sort_by_key(Value::to_string);
                names
            };
            let members = names_in(NODE, keys::NODE_POOL, |node| vec![node["metadata"]["name"].clone()]);
            let listed = names_in(nodebucket::KIND, keys::BUCKET_POOL, |bucket| {
                assert!(matches!(items(&bucket["nodes"]).len(), 1 | 2));
                items(&bucket["nodes"]).iter().map(|member| member["name"].clone()).collect()
            });
            prop_assert_eq!(&listed, &members);
            prop_assert_eq!(items(&cluster.get(nodepool::KIND, name).unwrap()["status"]["nodes"]), members);
        }
    }
}
