use yurt_api::keys;

use super::*;

#[test]
fn a_policy_must_be_in_the_workloads_own_namespace() {
    let mut fleet = WarningsFixture::new();
    fleet.apply(POLICY, "careful", &json!({}));
    fleet.0.put(POLICY, json!({"metadata": {"namespace": "other", "name": "nightly"}}));
    let missing =
        |name| format!(r#"this namespace has no RolloutPolicy "{name}", and updates are blocked until it does"#);
    for kind in [SET, DAEMON, STATIC_SET, DAEMON_SET] {
        let mut follow = |policy| fleet.apply(kind, "web", &annotated(keys::ROLLOUT_POLICY, policy));
        assert_eq!(follow("carefull"), [missing("carefull") + "; did you mean careful?"]);
        assert_eq!(follow("nightly"), [missing("nightly")]);
        assert_eq!(follow(" careful"), QUIET);
        assert_eq!(follow(""), QUIET);
    }
}

#[test]
fn policies_that_are_not_cached_silence_that_warning_alone() {
    let mut set = annotated(keys::ROLLOUT_POLICY, "careful");
    set["spec"] = json!({"pools": ["depot"]});
    let warnings = WarningsFixture::served_by::<WarningHooks<false>>().apply(SET, "web", &set);
    assert_eq!(warnings, [r#"spec.pools: there is no NodePool "depot""#]);
}

#[test]
fn a_wave_without_a_pool_blocks_unless_it_is_optional() {
    let mut fleet = WarningsFixture::new();
    let mut blocking = |canary: Value| {
        let waves = json!([canary, {"name": "stores", "nodepoolSelector": tier("store")}]);
        let mut warnings = fleet.apply(POLICY, "careful", &json!({"spec": {"waves": waves}}));
        warnings.retain(|warning| warning.starts_with("wave"));
        warnings
    };
    let expected = [
        r#"wave "canary" matches no NodePool, and will block rollouts (EmptyWave); correct it, or give it optional: true"#,
    ];
    assert_eq!(blocking(json!({"name": "canary", "pools": ["lba"]})), expected);
    assert_eq!(blocking(json!({"name": "canary", "pools": ["lba"], "soak": "1h"})), QUIET);
    assert_eq!(blocking(json!({"name": "canary", "pools": ["lba"], "optional": true})), QUIET);
    assert_eq!(blocking(json!({"name": "canary", "pools": ["lba"]})), expected);
    assert_eq!(blocking(json!({"name": "canary", "pools": ["lba", "lab"]})), QUIET);
}

#[test]
fn a_pools_time_zone_must_be_known() {
    let mut fleet = WarningsFixture::new();
    let mut move_to = |zone| fleet.apply(POOL, "lab", &annotated(keys::TIME_ZONE, zone));
    let problem = r#""Berlin" is not a time zone; use a name such as Europe/Berlin or UTC"#;
    assert_eq!(move_to("Berlin"), [format!("annotation {}: {problem}", keys::TIME_ZONE)]);
    assert_eq!(move_to("Europe/Berlin"), QUIET);
    assert_eq!(move_to(""), QUIET);
}
