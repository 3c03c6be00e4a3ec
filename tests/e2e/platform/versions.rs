//! The CRD as older releases left it.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, documents, items, name, needed, read, wait_until};

use super::{platform, platforms, sets};

const CRD: &str = "platformadmins.iot.openyurt.io";

/// As in OpenYurt v1.6 and v1.7.
fn with_v1beta1_alone(crd: &mut Value) {
    crd["spec"].as_object_mut().unwrap().remove("conversion");
    crd["spec"]["versions"][0]["served"] = false.into();
}

/// Stores an object in `stored`, starts the manager, and works with it in both versions.
fn keeps_working(stored: &str, older: impl Fn(&mut Value) + Send + Sync + 'static) {
    let cluster = Cluster::private().start();
    let setup = cluster.manager().controllers("platformadmin,yurtappset").flags(&["--apply-crds"]);
    let earlier = setup.clone().edit_manifests(move |manifests| {
        older(manifests.iter_mut().find(|object| name(object) == CRD).unwrap());
        manifests.retain(|object| object["webhooks"].is_null());
    });
    earlier.install();
    let (namespace, [east, west]) = (cluster.namespace(), ["east", "west"].map(|name| cluster.pool(name)));
    let at = |version| cluster.api(&format!("iot.openyurt.io/{version}"), "platformadmins").within(&namespace);
    let mut spec = json!({"version": "minnesota", "platform": "edgex", "imageRegistry": "mirror.example"});
    let (field, pools) = if stored == "v1alpha2" { ("poolName", json!(east)) } else { ("nodepools", json!([east])) };
    spec[field] = pools;
    at(stored).create(platform("a", &spec));

    let _manager = setup.edit_manifests(|manifests| manifests.retain(|object| name(object) != CRD)).start();
    let (old, new, sets) = (at("v1alpha2"), platforms(&cluster, &namespace), sets(&cluster, &namespace));
    sets.wait_for("a-edgex-redis", |set| set["spec"]["pools"] == json!([east]));
    wait_until("both versions to be served", || old.try_get("a").is_ok() && new.try_get("a").is_ok());

    new.patch("a", json!({"spec": {"nodepools": [east, west]}}));
    assert_eq!(old.get("a")["spec"]["poolName"], east);
    old.patch("a", json!({"spec": {"components": [{"name": "edgex-ui-go"}]}}));
    sets.wait_for("a-edgex-ui-go", |set| set["spec"]["pools"] == json!([east, west]));
    old.wait_for("a", |platform| platform["status"]["unreadyComponentNum"] == 6);
    assert_eq!(new.get("a")["spec"]["imageRegistry"], "mirror.example");

    let crd = cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions").get(CRD);
    assert_eq!(crd["status"]["storedVersions"], json!([stored]));
    let served = items(&crd["spec"]["versions"]).iter().filter(|version| version["served"] == true);
    assert_eq!(served.map(|version| &version["name"]).collect::<Vec<_>>(), ["v1alpha2", "v1beta1"]);
    new.delete("a");
    old.wait_gone("a");
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn an_object_stored_under_the_crd_of_v1_4_4_keeps_its_pool_and_its_storage_version() {
    let file = needed("YURT_SHARED").join("upstream/openyurt/crds-v1.4.4/iot.openyurt.io_platformadmins.yaml");
    let theirs = documents(&read(file)).remove(0)["spec"].take();
    keeps_working("v1alpha2", move |crd| crd["spec"] = theirs.clone());
}

#[test]
fn a_crd_without_a_conversion_webhook_gains_one_and_serves_both_versions() {
    keeps_working("v1beta1", with_v1beta1_alone);
}
