//! Random edits and crashes.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(100) })]

    /// Each step may be cut short by a crash after some writes.
    #[test]
    fn after_any_edits_and_crashes_a_node_ends_as_its_label_asks(steps in prop::collection::vec((0..4u8, 0..6usize), 1..12)) {
        let mut cluster = ConversionCluster::with_member("a");
        let mut in_pool = true;
        for (step, writes_until_crash) in steps {
            match step {
                0 | 1 => {
                    in_pool = step == 0;
                    let patch = json!({"metadata": {"labels": {NODE_POOL: in_pool.then_some("site")}}});
                    cluster.0.patch(NODE, "a", &patch).unwrap();
                }
                2 if cluster.job("a").is_some() => cluster.end_job("a", "Complete"),
                _ => cluster.0.delete(JOB, &job_key("a")),
            }
            let left = std::cell::Cell::new(writes_until_crash);
            cluster.0.refuse(move |_| (left.replace(left.get().saturating_sub(1)) == 0).then(|| ApiError::new(0, "down")));
            cluster.0.settle_despite_failures().unwrap();
            cluster.0.restart();
        }
        cluster.0.refuse(|_| None);
        cluster.settle();
        for _ in 0..2 {
            if cluster.job("a").is_some() {
                cluster.complete("a");
            }
        }
        let (reason, cordoned, is_edge) = cluster.state("a");
        prop_assert_eq!((cordoned, is_edge, reason.ends_with("ing")), (false, in_pool, false));
        cluster.0.restart();
        prop_assert!(cluster.settle().is_empty());
    }
}
