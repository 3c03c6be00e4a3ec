//! Edits of one CRD, as pure functions. None of them removes a version.

use serde_json::{Value, json};
use yurt_api::json;

/// Whether versions that the cluster does not serve yet may be served now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NewVersions {
    Serve,
    /// Some pod behind the conversion webhook may not know them.
    Hold,
}

/// `wanted`, for a cluster that lacks the CRD.
pub(super) fn fresh(mut wanted: Value, new_versions: NewVersions) -> Value {
    if new_versions == NewVersions::Hold {
        edit_versions(&mut wanted, |versions| versions.retain(is_storage));
    }
    wanted
}

/// `crd` for a server that does not know the field `deprecated`. That drops it from a patch, but refuses an apply.
pub(super) fn without_deprecations(mut crd: Value) -> Value {
    edit_versions(&mut crd, |versions| versions.iter_mut().for_each(|entry| drop(json::take(entry, &["deprecated"]))));
    crd
}

/// `live` with the names, versions and schemas of `wanted`. Its storage version and its webhook settings stay.
pub(super) fn upgraded(live: &Value, wanted: &Value, new_versions: NewVersions) -> Value {
    let mut crd = live.clone();
    edit_versions(&mut crd, |entries| {
        for entry in versions(wanted) {
            let existing = entries.iter_mut().find(|existing| existing["name"] == entry["name"]);
            if new_versions == NewVersions::Hold && existing.as_ref().is_none_or(|existing| existing["served"] != true)
            {
                continue;
            }
            let mut entry = entry.clone();
            set(&mut entry, "storage", existing.as_deref().is_some_and(is_storage));
            match existing {
                Some(existing) if is_stored_form(existing, &entry) => {}
                Some(existing) => *existing = entry,
                None => entries.push(entry),
            }
        }
    });
    for list in ["shortNames", "categories"] {
        let (had, wants) = (json::items(&live["spec"]["names"][list]), json::items(&wanted["spec"]["names"][list]));
        let all: Vec<&Value> = had.iter().chain(wants.iter().filter(|name| !had.contains(name))).collect();
        if all.len() > had.len() {
            json::object_at(&mut crd, &["spec", "names"]).insert(list.into(), json!(all));
        }
    }
    // A version that is only listed needs no conversion, and upstream's pod must not be asked for one.
    let served = versions(&crd).iter().filter(|entry| entry["served"] == true).count();
    if converts(wanted) && !converts(live) && served > 1 {
        json::object_at(&mut crd, &["spec"]).insert("conversion".into(), wanted["spec"]["conversion"].clone());
    }
    crd
}

/// `live` without the versions that discovery would prefer to the storage version. The namespace controller and the
/// garbage collector follow discovery, and so no longer need the conversion webhook.
pub(super) fn withdrawn(live: &Value) -> Value {
    let mut crd = live.clone();
    let storage = versions(live).iter().find(|entry| is_storage(entry) && entry["served"] == true);
    if let Some(storage) = storage.filter(|_| converts(live)) {
        edit_versions(&mut crd, |entries| {
            let newer = entries.iter_mut().filter(|entry| rank(entry) > rank(storage));
            newer.for_each(|entry| set(entry, "served", false));
        });
    }
    crd
}

/// `live`, storing objects as `version` from now on.
pub(super) fn storing(live: &Value, version: &str) -> Value {
    let mut crd = live.clone();
    edit_versions(&mut crd, |entries| {
        for entry in entries {
            let chosen = entry["name"] == version;
            set(entry, "storage", chosen);
        }
    });
    crd
}

pub fn storage_version(crd: &Value) -> &str {
    versions(crd).iter().find(|entry| is_storage(entry)).map_or("", |entry| json::text(&entry["name"]))
}

pub fn serves(crd: &Value, version: &str) -> bool {
    versions(crd).iter().any(|entry| entry["name"] == version && entry["served"] == true)
}

/// Whether etcd may hold objects in a version other than the storage version.
pub(super) fn has_old_objects(crd: &Value) -> bool {
    json::items(&crd["status"]["storedVersions"]).len() > 1
}

pub fn is_established(crd: &Value) -> bool {
    let conditions = json::items(&crd["status"]["conditions"]);
    conditions.iter().any(|condition| condition["type"] == "Established" && condition["status"] == "True")
}

pub fn converts(crd: &Value) -> bool {
    crd["spec"]["conversion"]["strategy"] == "Webhook"
}

fn is_storage(entry: &Value) -> bool {
    entry["storage"] == true
}

fn versions(crd: &Value) -> &[Value] {
    json::items(&crd["spec"]["versions"])
}

fn edit_versions(crd: &mut Value, edit: impl FnOnce(&mut Vec<Value>)) {
    if let Some(entries) = crd.pointer_mut("/spec/versions").and_then(Value::as_array_mut) {
        edit(entries);
    }
}

fn set(entry: &mut Value, field: &str, on: bool) {
    json::object_at(entry, &[]).insert(field.into(), on.into());
}

fn rank(entry: &Value) -> impl Ord + use<> {
    kube::core::Version::parse(json::text(&entry["name"])).priority()
}

/// Whether the server would store `sent` as `stored`. It leaves out what is empty, writes `0.0` as `0`, and before
/// Kubernetes 1.19 drops `deprecated`.
fn is_stored_form(stored: &Value, sent: &Value) -> bool {
    match (stored, sent) {
        (Value::Object(had), Value::Object(wants)) => {
            let mut dropped = wants.iter().filter(|(key, _)| !had.contains_key(*key) && *key != "deprecated");
            dropped.all(|(_, value)| is_stored_form(&Value::Null, value))
                && had.iter().all(|(key, value)| is_stored_form(value, &sent[key]))
        }
        (Value::Array(had), Value::Array(wants)) => {
            had.len() == wants.len() && had.iter().zip(wants).all(|(stored, sent)| is_stored_form(stored, sent))
        }
        (Value::Number(had), Value::Number(wants)) => had.as_f64() == wants.as_f64(),
        (Value::Null, _) => [Value::Null, json!([]), json!({}), json!(""), json!(false)].contains(sent),
        _ => stored == sent,
    }
}
