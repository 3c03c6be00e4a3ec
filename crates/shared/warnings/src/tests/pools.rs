use yurt_api::keys;

use super::*;

#[test]
fn a_name_or_selector_that_matches_no_pool_is_named_once() {
    let mut fleet = WarningsFixture::new();
    let tweaks = json!([{"pools": ["lba", "Lab "], "nodepoolSelector": tier("stores")}]);
    let spec =
        json!({"pools": ["lab", "lba"], "nodepoolSelector": tier("store"), "workload": {"workloadTweaks": tweaks}});
    let expected = [
        r#"spec.pools: there is no NodePool "lba"; did you mean lab?"#,
        r#"spec.workload.workloadTweaks[0].pools: there is no NodePool "Lab "; did you mean lab?"#,
        "spec.workload.workloadTweaks[0].nodepoolSelector matches no NodePool",
    ];
    assert_eq!(fleet.apply(SET, "web", &json!({"spec": spec})), expected);
    let more = json!({"spec": {"pools": ["depot", "lab", "lba"]}});
    assert_eq!(fleet.apply(SET, "web", &more), [r#"spec.pools: there is no NodePool "depot""#]);

    let daemon = json!({"spec": {"nodepoolSelector": tier("Store")}});
    assert_eq!(fleet.apply(DAEMON, "agent", &daemon), ["spec.nodepoolSelector matches no NodePool"]);
}

#[test]
fn names_are_read_as_their_kind_reads_them() {
    let mut fleet = WarningsFixture::new();
    let overrider = json!({"entries": [{"pools": ["*", " -lab", "store-1"]}, {"pools": ["*", "-stor-1"]}]});
    let expected = r#"entries[1].pools: there is no NodePool "stor-1"; did you mean store-1?"#;
    assert_eq!(fleet.apply(OVERRIDER, "local", &overrider), [expected]);

    let waves = json!([{"name": "first", "pools": [" LAB", "", "depot"], "nodepoolSelector": tier("lab")}]);
    assert_eq!(
        fleet.apply(POLICY, "careful", &json!({"spec": {"waves": waves}})),
        [r#"spec.waves[0].pools: there is no NodePool "depot""#, "spec.waves[0].nodepoolSelector matches no NodePool"]
    );
}

#[test]
fn no_pool_is_called_missing_while_one_cannot_be_read() {
    let mut fleet = WarningsFixture::new();
    fleet.0.put(POOL, json!({"metadata": {"name": "depot"}, "spec": {"leaderReplicas": "two"}}));
    assert_eq!(fleet.apply(SET, "web", &json!({"spec": {"pools": ["depot"]}})), QUIET);
}

#[test]
fn an_edit_says_how_many_workloads_it_removes() {
    let mut fleet = WarningsFixture::new();
    let everywhere = json!({"spec": {"pools": ["lab"], "nodepoolSelector": tier("store")}});
    assert_eq!(fleet.apply(SET, "web", &everywhere), QUIET);
    assert_eq!(
        fleet.apply(SET, "web", &json!({"spec": {"nodepoolSelector": tier("stroe")}})),
        [
            "this edit removes 5 of 6 workloads, from store-0, store-1, store-2 and 2 more",
            "spec.nodepoolSelector matches no NodePool"
        ]
    );
    assert_eq!(fleet.apply(SET, "web", &everywhere), QUIET);

    fleet.apply(POLICY, "careful", &json!({}));
    fleet.apply(DAEMON, "agent", &json!({"spec": {"nodepoolSelector": {}}}));
    let mut narrowed = annotated(keys::ROLLOUT_POLICY, "careful");
    narrowed["spec"] = json!({"nodepoolSelector": tier("store")});
    let expected = r#"this edit removes 1 of 6 workloads, from lab, unless RolloutPolicy "careful" holds that"#;
    assert_eq!(fleet.apply(DAEMON, "agent", &narrowed), [expected]);
}

#[test]
fn a_pools_new_labels_say_whose_workloads_they_remove() {
    let relabel = |mut fleet: WarningsFixture| {
        let in_stores = json!({"spec": {"nodepoolSelector": tier("store")}});
        for (kind, name) in [(SET, "till"), (SET, "web"), (DAEMON, "agent")] {
            fleet.apply(kind, name, &in_stores);
        }
        fleet.apply(SET, "named", &json!({"spec": {"pools": ["store-0"], "nodepoolSelector": tier("store")}}));
        assert_eq!(fleet.apply(POOL, "store-0", &json!({"metadata": {"labels": {"city": "oslo"}}})), QUIET);
        fleet.apply(POOL, "store-0", &json!({"metadata": {"labels": {"tier": null}}}))
    };
    let expected = [
        "these labels remove 2 workloads from the pool, those of YurtAppSets shop/till, shop/web",
        "these labels remove 1 workload from the pool, that of YurtAppDaemon shop/agent",
    ];
    assert_eq!(relabel(WarningsFixture::new()), expected);
    assert_eq!(relabel(WarningsFixture::served_by::<WarningHooks<false>>()), QUIET, "no controller would remove them");
}
