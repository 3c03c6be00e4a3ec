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

#[test]
fn a_freeze_that_is_over_in_every_time_zone_is_a_slip() {
    let mut fleet = WarningsFixture::new();
    let now = fleet.0.now();
    let mut freeze_until = |hours_ago: i64| {
        let day = (now - jiff::SignedDuration::from_hours(hours_ago)).strftime("%F").to_string();
        fleet.apply(POLICY, "careful", &json!({"spec": {"freezes": [{"from": "1960-01-01", "to": day}]}}))
    };
    assert_eq!(freeze_until(11), QUIET);
    assert_eq!(freeze_until(48), ["spec.freezes[0] is over, so it holds nothing; check its year, or remove it"]);
}

#[test]
fn a_share_of_failed_pools_must_come_to_at_least_one() {
    let mut fleet = WarningsFixture::new();
    let mut tolerate = |limit: Value| {
        let stores = json!({"name": "stores", "nodepoolSelector": tier("store"), "maxFailedPools": limit});
        fleet.apply(POLICY, "careful", &json!({"spec": {"waves": [{"name": "first", "pools": ["store-0"]}, stores]}}))
    };
    let expected = r#"maxFailedPools of wave "stores" rounds down to 0 of its 4 pools; give a number, such as 1"#;
    assert_eq!(tolerate("20%".into()), [expected]);
    for sound in [json!("25%"), json!("0%"), json!(0), json!(1)] {
        assert_eq!(tolerate(sound), QUIET);
    }
}

#[test]
fn a_check_needs_its_pool_label_and_a_soak() {
    let warnings = |query: &str, soak: &str| {
        let check = json!({"name": "errors", "source": "main", "query": query, "poolLabel": "store", "max": 1});
        let spec = json!({"waves": [{"name": "canary", "pools": ["lab"], "soak": soak}], "checks": [check]});
        WarningsFixture::new().apply(POLICY, "careful", &json!({"spec": spec}))
    };
    for sound in ["sum by (store) (errors)", "errors", "sum without (pod) (errors)", "max(a) * on() group_right b"] {
        assert_eq!(warnings(sound, "1m"), QUIET);
    }
    let blind = r#"check "errors" will have no data, because its query drops the poolLabel; add `by (store)`"#;
    assert_eq!(warnings("SUM(rate(errors[5m]))", "1m"), [blind]);
    assert!(matches!(&warnings("errors", "59s")[..], [one] if one.starts_with("no wave soaks for the interval")));
}
