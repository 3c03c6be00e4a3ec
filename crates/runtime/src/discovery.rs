//! Kinds that are learnt from the API server's discovery, and not declared in our code.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use serde_json::Value;
use yurt_api::{Kind, json};

/// The kind with this name among the resources that discovery lists for `api_version`.
pub fn find_kind(resources: &[Value], api_version: &str, kind: &str) -> Option<&'static Kind> {
    let is_it = |resource: &&Value| resource["kind"] == kind && !json::text(&resource["name"]).contains('/');
    resources.iter().find(is_it).map(|resource| intern_kind(api_version, resource))
}

/// Kinds live as long as the process. Only ours and those that a server lists come here, and each is stored once.
pub fn intern_kind(api_version: &str, resource: &Value) -> &'static Kind {
    static KINDS: Mutex<BTreeSet<&'static Kind>> = Mutex::new(BTreeSet::new());
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let texts = [group, version, json::text(&resource["kind"]), json::text(&resource["name"])];
    let namespaced = resource["namespaced"] == true;
    let mut kinds = KINDS.lock();
    let is_same =
        |kind: &&Kind| [kind.group, kind.version, kind.name, kind.plural] == texts && kind.namespaced == namespaced;
    kinds.iter().copied().find(is_same).unwrap_or_else(|| {
        let [group, version, name, plural] = texts.map(|text| &*text.to_owned().leak());
        let kind: &'static Kind =
            Box::leak(Box::new(Kind { namespaced, ..Kind::cluster(group, version, name, plural) }));
        kinds.insert(kind);
        kind
    })
}
