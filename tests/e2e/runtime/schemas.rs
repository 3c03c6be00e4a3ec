//! Our CRDs beside upstream's.

use std::process::Command;

use serde_json::{Value, json};
use yurt_testbed::{documents, items, manager_binary, needed, read};

/// Where `ours` would refuse, drop or add something that `theirs` would not.
fn narrower(path: &str, theirs: &Value, ours: &Value, found: &mut Vec<String>) {
    if ours["x-kubernetes-preserve-unknown-fields"] == true && ours["type"].is_null() && ours["properties"].is_null() {
        return;
    }
    if ours.is_null() {
        return found.push(format!("{path} is missing"));
    }
    let limits = "type format default enum minimum maximum pattern maxItems maxLength x-kubernetes-validations";
    // Every integer of the API is an int64, so that format limits nothing.
    let limits = limits.split(' ').filter(|keyword| ours[keyword] != "int64");
    // The two defaults that we add. One shows only until an object has a status; the other spares a required field.
    let is_unobserved_status = path.ends_with(".status") && ours["default"] == json!({"observedGeneration": -1});
    let is_list_key = path.ends_with(".status.conditions[].type") && ours["default"] == "";
    let limits = limits.filter(|keyword| !((is_unobserved_status || is_list_key) && *keyword == "default"));
    for keyword in limits.filter(|keyword| !ours[keyword].is_null() && ours[keyword] != theirs[keyword]) {
        found.push(format!("{path}: {keyword} is {}, not {}", ours[keyword], theirs[keyword]));
    }
    for keyword in ["x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string", "nullable"] {
        if theirs[keyword] == true && ours[keyword] != true {
            found.push(format!("{path} lacks {keyword}"));
        }
    }
    let demanded = items(&ours["required"]).iter().filter(|field| !items(&theirs["required"]).contains(field));
    found.extend(demanded.map(|field| format!("{path} requires {field}")));
    for (field, schema) in theirs["properties"].as_object().into_iter().flatten() {
        narrower(&format!("{path}.{field}"), schema, &ours["properties"][field], found);
    }
    for keyword in ["items", "additionalProperties"].into_iter().filter(|keyword| theirs[keyword].is_object()) {
        narrower(&format!("{path}[]"), &theirs[keyword], &ours[keyword], found);
    }
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn our_crds_accept_whatever_upstreams_do() {
    let printed =
        Command::new(manager_binary()).args(["manifests", "--controllers=*", "--only=crds"]).output().unwrap();
    let (mut found, mut compared) = (Vec::new(), 0);
    for ours in documents(&String::from_utf8(printed.stdout).unwrap()) {
        let spec = &ours["spec"];
        let file = format!("{}_{}.yaml", spec["group"].as_str().unwrap(), spec["names"]["plural"].as_str().unwrap());
        let releases = ["crds-v1.4.4", "crds-v1.7.0"]
            .map(|release| needed("YURT_SHARED").join("upstream/openyurt").join(release).join(&file));
        for theirs in releases.iter().filter(|path| path.exists()).flat_map(|path| documents(&read(path))) {
            let names = |spec: &Value| ["kind", "singular", "shortNames"].map(|field| spec["names"][field].clone());
            assert_eq!((names(spec), &spec["scope"]), (names(&theirs["spec"]), &theirs["spec"]["scope"]));
            for version in items(&theirs["spec"]["versions"]).iter().filter(|version| version["served"] == true) {
                let own = items(&spec["versions"]).iter().find(|own| own["name"] == version["name"]).expect(&file);
                let [theirs, ours] = [version, own].map(|version| &version["schema"]["openAPIV3Schema"]);
                narrower(&format!("{file} {}", version["name"]), theirs, ours, &mut found);
                compared += 1;
            }
        }
    }
    assert!(found.is_empty(), "{found:#?}");
    assert!(compared >= 9, "only {compared} versions were compared");
}

#[test]
fn conditions_are_a_list_map_in_every_crd() {
    let printed = Command::new(manager_binary())
        .args(["manifests", "--controllers=*,envbinding,edgeruntime", "--only=crds"])
        .output()
        .unwrap();
    let mut checked = 0;
    for crd in documents(&String::from_utf8(printed.stdout).unwrap()) {
        for version in items(&crd["spec"]["versions"]) {
            let status = &version["schema"]["openAPIV3Schema"]["properties"]["status"];
            let Some(conditions) = status["properties"].get("conditions") else { continue };
            let keyed = (&conditions["x-kubernetes-list-type"], &conditions["x-kubernetes-list-map-keys"]);
            assert_eq!(keyed, (&json!("map"), &json!(["type"])), "{} {}", crd["metadata"]["name"], version["name"]);
            checked += 1;
        }
    }
    assert!(checked >= 16, "only {checked} versions have conditions");
}
