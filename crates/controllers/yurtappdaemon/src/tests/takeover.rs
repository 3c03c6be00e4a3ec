use super::*;

#[test]
fn a_daemon_that_upstream_kept_in_step_keeps_its_pods_and_goes_on_working() {
    let mut cluster = left_by_upstream(&["a", "b"]);
    apply(&mut cluster, POOL, json!({"metadata": {"name": "a"}}));
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    apply(&mut cluster, POOL, json!({"metadata": {"name": "c"}}));
    assert_eq!(images(&cluster), ["as it runs", "as it runs", "agent:1"]);
    assert_eq!(status(&cluster)["currentRevision"], "agent-second");
}

#[test]
fn a_dormant_daemon_is_reported_and_waits_for_an_edit_or_an_opt_in() {
    let mut opt_in = daemon("agent:1");
    opt_in["metadata"]["annotations"] = json!({MANAGED: "True"});
    for (enqueuing, expected) in [(opt_in, ["as it runs", "agent:1"]), (daemon("agent:2"), ["agent:2"; 2])] {
        let mut cluster = left_by_upstream(&["a", "gone"]);
        assert_eq!(cluster.settle().unwrap().len(), 1, "only its status is written");
        assert_eq!(status(&cluster)["conditions"][0]["reason"], "Dormant");
        apply(&mut cluster, DAEMON, daemon("agent:1"));
        assert_eq!(images(&cluster), ["as it runs"; 2], "applying the same file is no edit");
        apply(&mut cluster, DAEMON, enqueuing);
        assert_eq!(images(&cluster), expected);
    }
}
