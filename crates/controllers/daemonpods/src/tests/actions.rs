use yurt_api::rolloutaction;

use super::*;

#[test]
fn a_pause_and_a_pin_work_without_a_policy() {
    let mut cluster = Agent::install(&["a-0", "b-0"], "v1", 2);
    let pause = cluster.act(DAEMON_SET, SET, json!({"action": "Pause"}));
    let pin = cluster.act(DAEMON_SET, SET, json!({"action": "Pin", "pool": "b"}));
    Agent::edit(&mut cluster, "v2");
    for (lifted, expected) in [(pause, "v1 v1"), (pin, "v2 v1")] {
        run_on(&mut cluster);
        assert_eq!(images(&cluster).join(" "), expected);
        assert_eq!(cluster.get(rolloutaction::KIND, &lifted).unwrap()["status"]["phase"], "InForce");
        cluster.assert_at_rest();
        cluster.delete(rolloutaction::KIND, &lifted);
    }
    run_on(&mut cluster);
    assert_eq!(images(&cluster), ["v2"; 2]);
}
