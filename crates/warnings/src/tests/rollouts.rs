use yurt_api::rolloutpolicy;

use super::*;

#[test]
fn a_policy_must_be_in_the_workloads_own_namespace() {
    let mut fleet = Fleet::new();
    fleet.apply(POLICY, "careful", &json!({}));
    fleet.0.put(POLICY, json!({"metadata": {"namespace": "other", "name": "nightly"}}));
    let missing =
        |name| format!(r#"this namespace has no RolloutPolicy "{name}", and updates are blocked until it does"#);
    for kind in [SET, DAEMON, STATIC_SET, DAEMON_SET] {
        let mut follow = |policy| fleet.apply(kind, "web", &annotated(rolloutpolicy::POLICY, policy));
        assert_eq!(follow("carefull"), [missing("carefull") + "; did you mean careful?"]);
        assert_eq!(follow("nightly"), [missing("nightly")]);
        assert_eq!(follow(" careful"), QUIET);
        assert_eq!(follow(""), QUIET);
    }
}

#[test]
fn policies_that_are_not_cached_silence_that_warning_alone() {
    let mut set = annotated(rolloutpolicy::POLICY, "careful");
    set["spec"] = json!({"pools": ["depot"]});
    let warnings = Fleet::served_by::<Hooks<false>>().apply(SET, "web", &set);
    assert_eq!(warnings, [r#"spec.pools: there is no NodePool "depot""#]);
}
