use super::*;

#[test]
fn a_bad_one_is_refused_with_422_and_its_cause() {
    let mut cluster = cluster();
    let mut namesake = platform("a", &json!({"nodepools": ["west"]}));
    namesake["metadata"]["namespace"] = "other".into();
    cluster.put(KIND, namesake);
    for (spec, cause) in [
        (json!({"platform": "EdgeX"}), "spec.platform: \"EdgeX\" is not edgex"),
        (json!({"version": "Napa"}), "spec.version: \"Napa\" is not an EdgeX release; write napa or minnesota"),
        (json!({"version": "odessa"}), "spec.version: a PlatformAdmin cannot install odessa (EdgeX 4.0); write napa"),
        (json!({"version": "levski"}), "spec.version: levski keeps running where"),
        (json!({"security": true}), "spec.security: EdgeX's secure mode cannot be installed"),
        (json!({"nodepools": ["east", "south"]}), "spec.nodepools: there is no pool \"south\""),
        (json!({"nodepools": ["../east "]}), "spec.nodepools: there is no pool \"../east \""),
        (json!({"nodepools": ["west"]}), "spec.nodepools: pool west is used by PlatformAdmin other/a"),
        (json!({"nodepools": vec!["east"; 5001]}), "spec.nodepools: list at most 5000"),
        (json!({"components": components(&["Edgex UI"])}), "spec.components[0].name"),
    ] {
        let refusal = cluster.submit("user", KIND, platform("a", &spec)).unwrap().refusal.expect(cause);
        assert!(refusal.code == 422 && refusal.to_string().contains(cause), "{refusal}");
    }
}

#[test]
fn defaults_do_not_replace_a_spec_of_the_wrong_shape() {
    let mut listed = platform("a", &json!({}));
    listed["spec"] = json!(["napa"]);
    let refusal = cluster().submit("user", KIND, listed).unwrap().refusal.unwrap();
    assert_eq!(refusal.to_string(), "spec: expected a map");
}

#[test]
fn a_pool_that_the_cache_has_not_seen_is_looked_up() {
    let mut cluster = cluster();
    cluster.hang_watches(true);
    cluster.put(nodepool::KIND, json!({"metadata": {"name": "south"}}));
    assert_eq!(cluster.submit("user", KIND, platform("a", &json!({"nodepools": ["south"]}))).unwrap().refusal, None);
}

#[test]
fn a_stored_one_that_breaks_every_rule_can_be_edited_and_gets_no_release() {
    let mut cluster = cluster();
    let spec =
        json!({"version": "", "platform": "x", "security": true, "nodepools": ["gone"], "components": [{"name": "X"}]});
    cluster.put(KIND, platform("a", &spec));
    for patch in [json!({"metadata": {"finalizers": null}}), json!({"spec": {"nodepools": ["gone", "east"]}})] {
        let verdict = cluster.submit("user", KIND, cluster.patched(KIND, "iot/a", &patch).unwrap()).unwrap();
        assert_eq!((verdict.refusal, verdict.patch.0.len()), (None, 0));
    }
}

#[test]
fn an_update_without_a_release_keeps_the_stored_one() {
    let mut cluster = installed(&json!({"version": "minnesota", "nodepools": ["east"]}));
    let bare = cluster.patched(KIND, "iot/a", &json!({"spec": {"version": null}})).unwrap();
    cluster.submit("user", KIND, bare).unwrap();
    assert_eq!(cluster.get(KIND, "iot/a").unwrap()["spec"]["version"], "minnesota");
}

#[test]
fn an_edit_that_will_have_no_effect_is_admitted_with_a_warning() {
    let mut cluster = installed(&json!({"nodepools": ["east"]}));
    let patch = json!({"spec": {"version": "minnesota", "nodepools": [], "components": components(&["edgex-ui"])}});
    let verdict = cluster.submit("user", KIND, cluster.patched(KIND, "iot/a", &patch).unwrap()).unwrap();
    assert_eq!((verdict.refusal, verdict.warnings.len()), (None, 3), "{:?}", verdict.warnings);
}
