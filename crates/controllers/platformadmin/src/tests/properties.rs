use proptest::{option, prelude::*, sample, test_runner::RngSeed};
use yurt_api::{kind::SERVICE, platformadmin::DEFINITION};

use super::{
    conversion::{NEW, OLD, unmarked},
    *,
};

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn either_version_survives_a_trip_through_the_other(
        first in option::of("[ab]?"),
        pools in option::of(prop::collection::vec("[ab]?", 0..4)),
        annotation in option::of(sample::select(&["[]", r#"["x", "y"]"#, r#"["x"]"#, "broken", ""][..])),
    ) {
        for (from, to, field, value) in [(OLD, NEW, "poolName", json!(first)), (NEW, OLD, "nodepools", json!(pools))] {
            let mut object = json!({"apiVersion": from, "metadata": {"name": "a"}, "spec": {"security": true}});
            if !value.is_null() {
                object["spec"][field] = value;
            }
            if let Some(text) = annotation {
                object["metadata"]["annotations"] = json!({"AdditionalNodepools": text});
            }
            let there = DEFINITION.convert(object.clone(), to).unwrap();
            let back = DEFINITION.convert(there, from).unwrap();
            prop_assert_eq!(if from == NEW { unmarked(back) } else { back }, object);
        }
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn any_run_of_edits_settles_restarts_nothing_and_leaves_nothing_behind(
        steps in prop::collection::vec((
            sample::select(&["a", "b"][..]),
            option::weighted(0.8, (
                sample::select(&["napa", "minnesota", "levski"][..]),
                sample::subsequence(&["east", "west"][..], 0..=2),
                sample::subsequence(&["edgex-ui-go", "yurt-iot-dock", "unknown"][..], 0..=3),
            )),
        ), 1..6),
    ) {
        let mut cluster = cluster();
        for (name, spec) in steps {
            let key = format!("iot/{name}");
            let spec = spec.map(|(version, pools, names)| {
                json!({"version": version, "nodepools": pools, "components": components(&names)})
            });
            match spec {
                None => cluster.delete(KIND, &key),
                Some(spec) if cluster.get(KIND, &key).is_none() => cluster.put(KIND, platform(name, &spec)),
                Some(spec) => cluster.patch(KIND, &key, &json!({"spec": spec})).unwrap(),
            }
            for write in cluster.settle().unwrap() {
                if let (Some(before), Some(after)) = (write.before, write.after) {
                    prop_assert_eq!(before.pointer(TEMPLATE), after.pointer(TEMPLATE));
                }
            }
            assert_at_rest(&mut cluster);
        }
        cluster.delete(KIND, "iot/a");
        cluster.delete(KIND, "iot/b");
        cluster.settle().unwrap();
        prop_assert_eq!([KIND, CONFIG_MAP, SERVICE, SETS].map(|kind| cluster.list(kind).len()), [0; 4]);
    }
}
