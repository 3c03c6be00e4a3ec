use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;

const NODES: [&str; 5] = ["a", "b", "c", "d", "e"];

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_history_spares_the_healthy_and_comes_to_rest(steps in vec((0..5u8, 1..NODES.len(), 0..70u64), 0..16)) {
        let mut cluster = LifecycleCluster::new(&["--taint-eviction=on"], &NODES);
        for node in NODES {
            cluster.start_pod(node, node, Some(20));
        }
        // Nothing ever happens to `a` itself.
        for (step, node, seconds) in steps {
            match step {
                0 => cluster.silence(&[NODES[node]]),
                1 => cluster.report(NODES[node], "True"),
                2 => cluster.report(NODES[node], "False"),
                3 => cluster.edit(NODES[node], &json!({"spec": {"unschedulable": seconds % 2 == 0}})),
                _ => cluster.restart(),
            }
            for applied in cluster.run(seconds) {
                prop_assert_ne!(applied.change.subject.key.name(), "a");
            }
            for node in cluster.draining() {
                prop_assert_ne!(cluster.ready(node), "True");
                prop_assert_eq!(cluster.taints(node).iter().filter(|taint| taint.ends_with("NoExecute")).count(), 1);
            }
        }
        cluster.run(200);
        for node in NODES {
            prop_assert_eq!(cluster.ready(node) == "Unknown", !cluster.live.contains(node));
        }
        prop_assert!(cluster.draining().iter().all(|node| !cluster.has_pod(node)));
        let events = cluster.events().len();
        cluster.restart();
        prop_assert!(cluster.run(100).is_empty());
        prop_assert_eq!(cluster.events().len(), events);
    }
}
