//! CloudCore's CRDs, with open schemas. A version that is already there is never removed or loosened.

use serde_json::{Value, json};
use yurt_api::{Kind, json, kind::CUSTOM_RESOURCE_DEFINITION};
use yurt_runtime::{Change, FetchPending, View};

use super::version::KubeEdgeVersion;
use crate::{live::LiveObject, overlay::named};

const APPS: &str = "apps.kubeedge.io";
const DEVICES: &str = "devices.kubeedge.io";
const OPERATIONS: &str = "operations.kubeedge.io";
const POLICY: &str = "policy.kubeedge.io";
const RULES: &str = "rules.kubeedge.io";
const SYNCS: &str = "reliablesyncs.kubeedge.io";

pub(super) const ACCOUNT_ACCESS: Kind =
    Kind::namespaced(POLICY, "v1alpha1", "ServiceAccountAccess", "serviceaccountaccesses");

pub(super) struct KubeEdgeCrd {
    /// In its first version.
    pub(super) kind: Kind,
    /// The minor release of KubeEdge that brought it.
    since: u16,
    /// A later version, and the release from which that one is stored.
    successor: Option<(&'static str, u16)>,
    short_names: &'static [&'static str],
}

const fn since(since: u16, kind: Kind) -> KubeEdgeCrd {
    KubeEdgeCrd { kind, since, successor: None, short_names: &[] }
}

pub(super) static ALL: [KubeEdgeCrd; 13] = [
    since(0, Kind::namespaced(SYNCS, "v1alpha1", "ObjectSync", "objectsyncs")),
    since(0, Kind::cluster(SYNCS, "v1alpha1", "ClusterObjectSync", "clusterobjectsyncs")),
    since(0, Kind::namespaced(DEVICES, "v1alpha2", "Device", "devices")).then("v1beta1", 15),
    since(0, Kind::namespaced(DEVICES, "v1alpha2", "DeviceModel", "devicemodels")).then("v1beta1", 15),
    since(0, Kind::namespaced(RULES, "v1", "Rule", "rules")),
    since(0, Kind::namespaced(RULES, "v1", "RuleEndpoint", "ruleendpoints")).short(&["re"]),
    since(11, Kind::namespaced(APPS, "v1alpha1", "EdgeApplication", "edgeapplications")).short(&["eapp"]),
    since(11, Kind::cluster(APPS, "v1alpha1", "NodeGroup", "nodegroups")).short(&["ng"]),
    since(12, Kind::cluster(OPERATIONS, "v1alpha1", "NodeUpgradeJob", "nodeupgradejobs")).then("v1alpha2", 21),
    since(14, ACCOUNT_ACCESS).short(&["saaccess"]),
    since(16, Kind::cluster(OPERATIONS, "v1alpha1", "ImagePrePullJob", "imageprepulljobs")).then("v1alpha2", 21),
    since(21, Kind::cluster(OPERATIONS, "v1alpha2", "ConfigUpdateJob", "configupdatejobs")),
    since(23, Kind::namespaced(DEVICES, "v1alpha2", "DeviceStatus", "devicestatuses")).then("v1beta1", 23),
];

/// What CloudCore does with a custom kind.
#[derive(PartialEq, Eq)]
pub(super) enum CloudCoreAccess {
    Owns,
    Runs,
    Nothing,
}

impl KubeEdgeCrd {
    const fn then(self, version: &'static str, since: u16) -> Self {
        Self { successor: Some((version, since)), ..self }
    }

    const fn short(self, short_names: &'static [&'static str]) -> Self {
        Self { short_names, ..self }
    }

    pub(super) fn is_in(&self, release: KubeEdgeVersion) -> bool {
        self.since <= release.minor
    }

    pub(super) fn cloudcore_access(&self) -> CloudCoreAccess {
        match self.kind.group {
            DEVICES | RULES | SYNCS => CloudCoreAccess::Owns,
            OPERATIONS => CloudCoreAccess::Runs,
            _ => CloudCoreAccess::Nothing,
        }
    }

    /// The versions of `definition`, with what `release` needs.
    fn versions(&self, release: KubeEdgeVersion, definition: &Value) -> Vec<Value> {
        let successor = self.successor.filter(|(_, since)| *since <= release.minor).map(|(name, _)| name);
        let mut versions = json::items(&definition["spec"]["versions"]).to_vec();
        for name in std::iter::once(self.kind.version).chain(successor) {
            if named(&versions, name).is_null() {
                // The stored version's schema prunes every write, so the older one cannot hold the newer one's fields.
                let current = versions.iter().find(|version| version["storage"] == true);
                let stores = current.is_none_or(|current| is_older(json::text(&current["name"]), name));
                for older in versions.iter_mut().filter(|_| stores) {
                    json::object_at(older, &[]).insert("storage".into(), false.into());
                }
                versions.push(self.entry(name, stores, definition));
            }
            for version in versions.iter_mut().filter(|version| version["name"] == name) {
                json::object_at(version, &[]).insert("served".into(), true.into());
            }
        }
        versions
    }

    fn entry(&self, name: &str, storage: bool, definition: &Value) -> Value {
        let mut schema = json!({"openAPIV3Schema": {"type": "object"}});
        // Beside a schema that is not structural the server refuses the extension. It prunes nothing in such a CRD.
        if !holds(definition, "NonStructuralSchema") {
            schema["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] = true.into();
        }
        let subresources = (![DEVICES, RULES].contains(&self.kind.group)).then(|| json!({"status": {}}));
        json!({"name": name, "storage": storage, "schema": schema, "subresources": subresources})
    }

    fn keep(&self, release: KubeEdgeVersion, live_object: &LiveObject<'_>) -> Option<Change> {
        let versions = self.versions(release, live_object.object);
        if live_object.exists() {
            return live_object.keep(&json!({"spec": {"versions": versions}}));
        }
        let Kind { group, name, plural, namespaced, .. } = self.kind;
        live_object.keep(&json!({"spec": {
            "group": group,
            "scope": if namespaced { "Namespaced" } else { "Cluster" },
            "names": {"kind": name, "plural": plural, "singular": name.to_lowercase(), "shortNames": self.short_names},
            "versions": versions,
        }}))
    }
}

/// KubeEdge has only ever moved on from alpha versions, whose names sort by age.
fn is_older(version: &str, other: &str) -> bool {
    version.contains("alpha") && version < other
}

fn holds(definition: &Value, name: &str) -> bool {
    let mut conditions = json::items(&definition["status"]["conditions"]).iter();
    conditions.any(|condition| condition["type"] == name && condition["status"] == "True")
}

/// The writes that `release` needs, and a CRD that is not served yet, if there is one.
pub(super) fn keep(
    view: &View<'_>,
    release: KubeEdgeVersion,
) -> Result<(Vec<Option<Change>>, Option<String>), FetchPending> {
    let needed = || ALL.iter().filter(|definition| definition.is_in(release));
    let asked: Vec<_> = needed()
        .map(|needed| LiveObject::fetch(view, CUSTOM_RESOURCE_DEFINITION, "", &needed.kind.resource()))
        .collect();
    let live_objects: Vec<LiveObject<'_>> = asked.into_iter().collect::<Result<_, _>>()?;
    let unserved = live_objects.iter().find(|live_object| !holds(live_object.object, "Established"));
    let changes =
        needed().zip(&live_objects).map(|(definition, live_object)| definition.keep(release, live_object)).collect();
    Ok((changes, unserved.map(|live_object| live_object.key.to_string())))
}
