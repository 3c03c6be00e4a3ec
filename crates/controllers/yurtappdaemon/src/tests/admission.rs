use super::*;

#[test]
fn a_stored_daemon_that_cannot_be_defaulted_can_be_relabelled() {
    let (mut cluster, mut stored) = (two_pools(), daemon("agent:1"));
    let template = &mut stored["spec"]["workloadTemplate"]["deploymentTemplate"];
    template["spec"]["selector"] = json!({"matchLabels": true});
    template["metadata"]["labels"]["app"] = "other".into();
    cluster.put(DAEMON, stored);
    let relabelled = cluster.patched(DAEMON, AGENT, &json!({"metadata": {"labels": {"team": "a"}}})).unwrap();
    assert_eq!(cluster.submit("me", DAEMON, relabelled).unwrap().refusal, None);
}

#[test]
fn an_unreadable_daemon_without_defaults_can_be_relabelled() {
    let (mut cluster, mut stored) = (two_pools(), daemon("agent:1"));
    stored["status"] = json!({"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "soon"}]});
    cluster.put(DAEMON, stored);
    let relabelled = cluster.patched(DAEMON, AGENT, &json!({"metadata": {"labels": {"team": "a"}}})).unwrap();
    assert_eq!(cluster.submit("me", DAEMON, relabelled).unwrap().refusal, None);
}

#[test]
fn each_fault_is_refused_with_its_path() {
    let mut cluster = two_pools();
    apply(&mut cluster, DAEMON, daemon("agent:1"));
    apply(&mut cluster, OVERRIDER, overrider(&json!([])));
    let template = |patch: Value| json!({"spec": {"workloadTemplate": {"deploymentTemplate": patch}}});
    let bad_patch = json!([{"pools": ["b"], "patches": [{"operation": "remove", "path": "/absent"}]}]);
    for (kind, key, patch, path) in [
        (DAEMON, AGENT, json!({"spec": {"selector": {"matchLabels": {"more": "1"}}}}), "spec.selector"),
        (DAEMON, AGENT, json!({"spec": {"nodepoolSelector": null}}), "spec.nodepoolSelector"),
        (
            DAEMON,
            AGENT,
            template(json!({"metadata": null})),
            "spec.workloadTemplate.deploymentTemplate.metadata.labels",
        ),
        (DAEMON, AGENT, template(json!({"spec": {"paused": true}})), "spec.workloadTemplate.deploymentTemplate.spec"),
        (OVERRIDER, "shop/local", json!({"subject": {"name": "other"}}), "subject"),
        (
            OVERRIDER,
            "shop/local",
            json!({"metadata": {"name": "rival"}, "subject": {"kind": "yurtappdaemon"}}),
            "subject",
        ),
        (OVERRIDER, "shop/local", json!({"metadata": {"name": "odd"}, "subject": {"kind": "Pod"}}), "subject.kind"),
        (OVERRIDER, "shop/local", json!({"entries": bad_patch}), "entries[0].patches[0].path"),
    ] {
        let edited = cluster.patched(kind, key, &patch).unwrap();
        assert_eq!(refused_at(&mut cluster, kind, edited), path, "{patch}");
    }
}

#[test]
fn the_same_file_submitted_again_gives_the_same_object() {
    let mut cluster = two_pools();
    let mut lower_case = overrider(&image_in(&["a"], "agent:2"));
    lower_case["subject"]["kind"] = "yurtappdaemon".into();
    for (kind, key, file) in [(DAEMON, "shop/agent", daemon("agent:1")), (OVERRIDER, "shop/local", lower_case)] {
        let [first, second] = [(); 2].map(|()| {
            assert_eq!(cluster.submit("me", kind, file.clone()).unwrap().refusal, None);
            let stored = cluster.get(kind, key).unwrap();
            json!([stored["metadata"]["annotations"], stored["spec"], stored["subject"]])
        });
        assert_eq!(first, second);
    }
}
