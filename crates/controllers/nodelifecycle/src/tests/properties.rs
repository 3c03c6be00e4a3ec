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
        let mut fleet = Fleet::new(&["--taint-eviction=on"], &NODES);
        for node in NODES {
            fleet.start_pod(node, node, Some(20));
        }
        // Nothing ever happens to `a` itself.
        for (step, node, seconds) in steps {
            match step {
                0 => fleet.silence(&[NODES[node]]),
                1 => fleet.report(NODES[node], "True"),
                2 => fleet.report(NODES[node], "False"),
                3 => fleet.edit(NODES[node], &json!({"spec": {"unschedulable": seconds % 2 == 0}})),
                _ => fleet.restart(),
            }
            for applied in fleet.run(seconds) {
                prop_assert_ne!(applied.change.subject.key.name(), "a");
            }
            for node in fleet.draining() {
                prop_assert_ne!(fleet.ready(node), "True");
                prop_assert_eq!(fleet.taints(node).iter().filter(|taint| taint.ends_with("NoExecute")).count(), 1);
            }
        }
        fleet.run(200);
        for node in NODES {
            prop_assert_eq!(fleet.ready(node) == "Unknown", !fleet.live.contains(node));
        }
        prop_assert!(fleet.draining().iter().all(|node| !fleet.has_pod(node)));
        let events = fleet.events().len();
        fleet.restart();
        prop_assert!(fleet.run(100).is_empty());
        prop_assert_eq!(fleet.events().len(), events);
    }
}
