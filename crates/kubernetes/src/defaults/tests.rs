use serde_json::json;

use super::*;

fn defaulted(mut spec: Value) -> Value {
    default_pod_spec(&mut spec);
    let mut again = spec.clone();
    default_pod_spec(&mut again);
    assert_eq!(again, spec, "defaulting twice changed the spec");
    spec
}

#[test]
fn containers_always_pull_and_init_containers_only_a_floating_tag() {
    for (image, init_policy) in [
        ("hub", "Always"),
        ("hub:latest", "Always"),
        ("example.com:5000/hub", "Always"),
        ("hub:1", "IfNotPresent"),
        ("hub@sha256:0123", "IfNotPresent"),
    ] {
        let spec = defaulted(json!({"containers": [{"image": image}], "initContainers": [{"image": image}]}));
        assert_eq!(spec["containers"][0]["imagePullPolicy"], "Always");
        assert_eq!(spec["initContainers"][0]["imagePullPolicy"], init_policy, "{image}");
    }
}

#[test]
fn meaningful_zeros_unknown_fields_and_startup_probes_stay() {
    let probe = json!({"httpGet": {"port": 1}, "periodSeconds": 0});
    let spec = defaulted(json!({
        "terminationGracePeriodSeconds": 0,
        "fromTheFuture": true,
        "volumes": [{"name": "a"}, {"name": "b", "secret": {"defaultMode": 0}}, {"name": "c", "hostPath": {}}],
        "containers": [{"livenessProbe": probe, "startupProbe": probe}],
    }));
    assert_eq!((&spec["terminationGracePeriodSeconds"], &spec["fromTheFuture"]), (&json!(0), &json!(true)));
    assert_eq!(
        spec["volumes"],
        json!([
            {"name": "a", "emptyDir": {}},
            {"name": "b", "secret": {"defaultMode": 0}},
            {"name": "c", "hostPath": {"type": ""}},
        ])
    );
    assert_eq!(spec["containers"][0]["startupProbe"], probe);
    let liveness = &spec["containers"][0]["livenessProbe"];
    assert_eq!((&liveness["periodSeconds"], &liveness["httpGet"]["scheme"]), (&json!(10), &json!("HTTP")));
}

#[test]
fn resources_are_rounded_up_to_a_thousandth() {
    let written = json!({"a": "0.0001", "b": "1500u", "c": 0.0015, "d": "1e-4", "e": "0.5", "f": "1Ei", "g": 2});
    let spec = defaulted(json!({"containers": [{"resources": {"limits": written}}]}));
    let rounded = json!({"a": "1m", "b": "2m", "c": "2m", "d": "1m", "e": "0.5", "f": "1Ei", "g": 2});
    assert_eq!(spec["containers"][0]["resources"]["limits"], rounded);
}

#[test]
fn fields_of_the_wrong_type_are_left_alone() {
    assert_eq!(defaulted(json!("text")), "text");
    let spec = defaulted(json!({"volumes": 1, "containers": [1, {"env": [7], "livenessProbe": []}]}));
    assert_eq!((&spec["volumes"], &spec["containers"][0]), (&json!(1), &json!(1)));
}
