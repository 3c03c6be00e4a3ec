use super::*;

#[test]
fn overrides_apply_to_their_own_subject_and_pools() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    let mut namesake = daemon("agent:1");
    namesake["metadata"]["namespace"] = json!("warehouse");
    apply(&mut cluster, DAEMON, namesake);
    let mut entries = image_in(&["*", "-b"], "agent:local");
    entries[0]["patches"] =
        json!([{"operation": "add", "path": "/spec/template/spec/hostname", "value": "{{nodepool}}"}]);
    apply(&mut cluster, OVERRIDER, overrider(&entries));
    assert_eq!(images(&cluster), ["agent:local", "agent:1", "agent:1", "agent:1"]);
    assert_eq!((&pods(&cluster)[0]["hostname"], &status(&cluster)["overriderRef"]), (&json!("a"), &json!("local")));

    assert_eq!(cluster.submit_deletion("me", OVERRIDER, "shop/local").unwrap().refusal.unwrap().code, 403);
    apply(&mut cluster, OVERRIDER, overrider(&json!([])));
    assert_eq!(images(&cluster), ["agent:1"; 4]);
    assert_eq!(cluster.submit_deletion("me", OVERRIDER, "shop/local").unwrap().refusal, None);
}

#[test]
fn an_overrider_from_before_the_takeover_counts_as_applied() {
    let mut cluster = left_by_upstream(&["a", "b"]);
    cluster.put(OVERRIDER, overrider(&image_in(&["a"], "agent:local")));
    cluster.settle().unwrap();
    assert_eq!(images(&cluster), ["as it runs"; 2]);
    apply(&mut cluster, OVERRIDER, overrider(&image_in(&["a"], "agent:newer")));
    assert_eq!(images(&cluster), ["agent:newer", "as it runs"]);
}

#[test]
fn a_bad_override_is_rolled_back_under_a_policy() {
    let mut cluster = two_pools();
    let spec = json!({"waves": [{"name": "canary", "pools": ["a"]}], "onFailure": "Rollback"});
    cluster.put(rolloutpolicy::KIND, json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": spec}));
    let mut careful = daemon("agent:1");
    careful["metadata"]["annotations"] = json!({keys::ROLLOUT_POLICY: "careful"});
    apply(&mut cluster, DAEMON, careful);
    // Only what was seen to be available is gone back to.
    for mut deployment in cluster.list(DEPLOYMENT).into_iter().cloned().collect::<Vec<_>>() {
        deployment["status"] =
            json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
        cluster.put(DEPLOYMENT, deployment);
    }
    cluster.settle().unwrap();
    apply(&mut cluster, OVERRIDER, overrider(&image_in(&["*"], "never ready")));
    assert_eq!(images(&cluster), ["never ready", "agent:1"]);
    cluster.advance(std::time::Duration::from_mins(10)).unwrap();
    assert_eq!(images(&cluster), ["agent:1"; 2]);
}
