use std::{collections::BTreeSet, fs, path::Path};

use yurt_api::keys::{FLEET_PREFIX, KeyUsage};

use super::*;
use crate::fleet_keys::known;

/// `~` stands for our prefix.
fn warnings(kind: &'static Kind, field: &str, key: &str) -> String {
    let object = json!({"metadata": {field: {key.replace('~', FLEET_PREFIX): "UTC"}}});
    WarningsFixture::new().apply(kind, "web", &object).join("\n").replace(FLEET_PREFIX, "~")
}

#[test]
fn an_unknown_key_is_named_with_the_one_that_was_probably_meant() {
    for kind in [SET, DAEMON, STATIC_SET, DAEMON_SET, OVERRIDER, POLICY, POOL] {
        assert_eq!(warnings(kind, "annotations", "~colour"), "annotation ~colour is unknown", "{kind}");
    }
    for key in ["~rollout-polcy", "~rolloutPolicy", "~policy", "fleet.yurtmanger.io/rollout-policy"] {
        let expected = format!("annotation {key} is unknown; did you mean ~rollout-policy?");
        assert_eq!(warnings(SET, "annotations", key), expected);
    }
    let expected = "label ~timezone is unknown; did you mean the annotation ~time-zone?";
    assert_eq!(warnings(POOL, "labels", "~timezone"), expected);
}

#[test]
fn a_known_key_in_the_wrong_place_has_no_effect() {
    let expected = "label ~rollout-policy has no effect; move it to the annotations";
    assert_eq!(warnings(DAEMON_SET, "labels", "~rollout-policy"), expected);
    assert_eq!(warnings(SET, "annotations", "~manager"), "annotation ~manager has no effect; move it to the labels");
    let expected = "annotation ~time-zone has no effect; it is read in the metadata of a NodePool";
    assert_eq!(warnings(POLICY, "annotations", "~time-zone"), expected);

    let given = json!({format!("{FLEET_PREFIX}time-zone"): "UTC", format!("{FLEET_PREFIX}convert"): "true"});
    let found = WarningsFixture::new().apply(POOL, "lab", &json!({"spec": {"annotations": given}}));
    let expected = format!("spec.annotations is for the pool's nodes, where {}", expected.replace('~', FLEET_PREFIX));
    assert_eq!(found, [expected]);
}

#[test]
fn known_keys_and_those_of_other_projects_pass() {
    for key in ["~time-zone", "~parked-v1beta2", "~envbinding", "example.com/time-zone", "fleet.cattle.io/x", "zone"] {
        assert_eq!(warnings(POOL, "annotations", key), "", "{key}");
    }
    assert_eq!(warnings(DAEMON_SET, "labels", "~envbinding"), "");
}

#[test]
fn a_stored_key_is_judged_again_only_when_its_value_changes() {
    let (mut fleet, key) = (WarningsFixture::new(), format!("{FLEET_PREFIX}rollout-rety"));
    assert_eq!(fleet.apply(SET, "web", &annotated(&key, "1")).len(), 1);
    assert_eq!(fleet.apply(SET, "web", &annotated("note", "1")), QUIET);
    assert_eq!(fleet.apply(SET, "web", &annotated(&key, "2")).len(), 1);
}

/// What follows our prefix, written out or by its constant, in the files under `path` that are no tests.
fn collect_names(path: &Path, names: &mut BTreeSet<String>) {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return;
    }
    if path.is_dir() {
        return fs::read_dir(path).unwrap().for_each(|entry| collect_names(&entry.unwrap().path(), names));
    }
    let text = String::from_utf8_lossy(&fs::read(path).unwrap()).replace("{FLEET_PREFIX}", FLEET_PREFIX);
    for rest in text.split(FLEET_PREFIX).skip(1) {
        names.insert(rest.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '-').collect());
    }
}

#[test]
fn every_key_that_the_product_uses_is_known() {
    let mut names = BTreeSet::new();
    for folder in ["cmd", "config", "crates", "deploy"] {
        collect_names(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..").join(folder), &mut names);
    }
    assert!(names.contains("rollout-policy") && names.contains("edgex-name"), "{names:?}");
    // The prefix alone, our API group's version, and the name of a signer.
    names.retain(|name| !["", POLICY.version, "none"].contains(&name.as_str()));
    names.retain(|name| known(KeyUsage::Label, name).or(known(KeyUsage::Annotation, name)).is_none());
    assert!(names.is_empty(), "declare these in crates/api/src/keys: {names:?}");
}
