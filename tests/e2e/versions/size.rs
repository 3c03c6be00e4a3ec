//! Sets whose tweaks are larger than the annotations in which they travel through v1alpha1.

use serde_json::{Value, json};
use yurt_testbed::{name, text};

use super::{
    apply::{label_through, set},
    standby,
    writes::{apply, resource, through},
};

fn with_tweaks(name: &str, mut value: impl FnMut(usize) -> String) -> Value {
    let mut tweak = |index| {
        let patch =
            json!({"operation": "add", "path": "/spec/template/spec/containers/0/args", "value": [value(index)]});
        json!({"pools": [format!("site-{index}")], "tweaks": {"patches": [patch]}})
    };
    let tweaks: Value = (0..250).map(&mut tweak).collect();
    set("v1beta1", name, json!({"revisionHistoryLimit": 3, "workload": {"workloadTweaks": tweaks}}))
}

#[test]
fn no_set_is_too_large_for_a_list_in_the_old_version() {
    let (cluster, _manager) = standby();
    let mut large = with_tweaks("large", |index| format!("--site={index} ").repeat(150));
    let (new, old) = (resource(&cluster, &large), through(&cluster, &large, "v1alpha1"));
    apply(&cluster, "gitops", &large).unwrap();
    label_through(&cluster, &large, "v1alpha1");
    large["spec"]["revisionHistoryLimit"] = 4.into();
    apply(&cluster, "gitops", &large).unwrap();
    assert!(new.get("large")["spec"] == large["spec"], "the tweaks have changed");

    let mut rng = fastrand::Rng::with_seed(1);
    let mut noise = with_tweaks("noise", |_| (0..1500).map(|_| rng.alphanumeric()).collect());
    let error = new.try_create(noise.clone()).unwrap_err();
    assert!(error.code == 422 && error.message.contains("too large"), "{error}");

    noise["metadata"]["uid"] = "7c1d3c1e-0000-4000-8000-000000000001".into();
    noise["metadata"]["generation"] = 1.into();
    cluster.store(&noise);
    assert_eq!(old.names(), ["large", "noise"]);
    let error = old.try_patch("noise", json!({"metadata": {"labels": {"a": "b"}}})).unwrap_err();
    assert!(error.message.contains("too large"), "{error}");
    label_through(&cluster, &noise, "v1beta1");
    let stored = new.get(name(&noise));
    assert!(stored["spec"] == noise["spec"], "the tweaks have changed");
    assert_eq!(text(&stored["metadata"]["labels"]["through"]), "v1beta1");
}
