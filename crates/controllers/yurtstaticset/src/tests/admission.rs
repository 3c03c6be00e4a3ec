use super::*;

fn refusal(cluster: &mut Simulator, patch: &Value) -> String {
    let edited = cluster.patched(KIND, SET, patch).unwrap();
    cluster.submit("admin", KIND, edited).unwrap().refusal.map(|refusal| refusal.to_string()).unwrap_or_default()
}

#[test]
fn defaults_are_filled_in_and_unknown_fields_stay() {
    let mut cluster = empty(&[]);
    let mut written = set("hub", "v1", &json!({}));
    written["spec"]["template"]["metadata"] = json!({"name": "other"});
    written["spec"]["template"]["spec"]["fromTheFuture"] = json!(1);
    admit(&mut cluster, written.clone());
    let spec = cluster.get(KIND, SET).unwrap()["spec"].clone();
    assert_eq!(spec["upgradeStrategy"], json!({"type": "AdvancedRollingUpdate", "maxUnavailable": "10%"}));
    assert_eq!(spec["template"]["metadata"], json!({"name": "hub", "namespace": NAMESPACE}));
    assert_eq!((&spec["revisionHistoryLimit"], &spec["template"]["spec"]["fromTheFuture"]), (&json!(10), &json!(1)));

    let again = cluster.submit("admin", KIND, written).unwrap();
    assert_eq!((&cluster.get(KIND, SET).unwrap()["spec"], again.dry_runs.len()), (&spec, 0));
    change(&mut cluster, SET, &json!({"upgradeStrategy": {"type": " ota ", "maxUnavailable": " 2"}}));
    assert_eq!(cluster.get(KIND, SET).unwrap()["spec"]["upgradeStrategy"], json!({"type": "ota", "maxUnavailable": 2}));
}

#[test]
fn a_fault_is_refused_by_its_field() {
    let mut cluster = Hub::install(&[], "v1", 1);
    let manifests = ["", "a; reboot", "$(HOME)", "../hub", ".hub", "hub\n", &"a".repeat(248)];
    let budgets = [json!(0), json!("0%"), json!(-1), json!("many")];
    let faults = (manifests.map(|name| (json!({"staticPodManifest": name}), "spec.staticPodManifest:")).into_iter())
        .chain(
            budgets
                .map(|it| (json!({"upgradeStrategy": {"maxUnavailable": it}}), "spec.upgradeStrategy.maxUnavailable:")),
        )
        .chain([
            (json!({"upgradeStrategy": {"type": "Auto"}}), "spec.upgradeStrategy.type:"),
            (json!({"template": "text"}), "spec.template.spec.containers:"),
            (with_image(&"a".repeat(300_000)), "spec.template: keep it within 256 KiB"),
        ]);
    for (spec, field) in faults {
        let message = refusal(&mut cluster, &json!({"spec": spec}));
        assert!(message.starts_with(field), "{field} {message}");
    }
}

#[test]
fn a_set_stored_with_faults_starts_no_worker_and_can_be_repaired_a_field_at_a_time() {
    let mut cluster = Hub::install(&["n0"], "v1", 1);
    Hub::edit(&mut cluster, "v2");
    let faults = json!({"spec": {"staticPodManifest": "a; reboot", "upgradeStrategy": {"maxUnavailable": -1}}});
    cluster.patch(KIND, SET, &faults).unwrap();
    assert_eq!(started(&mut cluster), NONE);
    assert!(status_message(&cluster).starts_with("spec.staticPodManifest:"));
    assert_ne!(refusal(&mut cluster, &json!({"spec": {"staticPodManifest": "b; reboot"}})), "");

    change(&mut cluster, SET, &json!({"staticPodManifest": "renamed"}));
    assert_eq!(started(&mut cluster), NONE);
    change(&mut cluster, SET, &json!({"upgradeStrategy": {"maxUnavailable": 1}}));
    assert_eq!(started(&mut cluster), ["n0"]);
    assert!(cluster.get(CONFIG_MAP, CURRENT).unwrap()["data"]["renamed"].is_string());
}
