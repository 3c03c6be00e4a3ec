//! The claims and volumes that we create.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{
        HostPathVolumeSource, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, ObjectReference,
        PersistentVolume, PersistentVolumeClaim, PersistentVolumeClaimSpec, PersistentVolumeSpec, VolumeNodeAffinity,
        VolumeResourceRequirements,
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};
use yurt_api::{Key, Meta, keys::EDGEX_POOL, kind::PERSISTENT_VOLUME_CLAIM};

use crate::pod_parts::{labels, selector, words};

const ROOT: &str = "/var/lib/yurt-manager/volumes";
/// A volume's affinity is matched against a node's labels alone, so the node's name cannot serve.
pub(super) const HOSTNAME: &str = "kubernetes.io/hostname";

/// `class` is empty for a folder on a node.
pub(super) fn claim(key: &Key, pool: &str, class: &str) -> PersistentVolumeClaim {
    let spec = PersistentVolumeClaimSpec {
        access_modes: Some(words(&["ReadWriteOnce"])),
        resources: Some(VolumeResourceRequirements { requests: Some(size()), limits: None }),
        storage_class_name: Some(class.into()),
        // A claim without a class would otherwise take any free volume, at any site.
        selector: class.is_empty().then(|| selector(&[(EDGEX_POOL, pool)])),
        ..PersistentVolumeClaimSpec::default()
    };
    let metadata = ObjectMeta { namespace: Some(key.namespace().into()), ..metadata(key.name(), pool) };
    PersistentVolumeClaim { metadata, spec: Some(spec), status: None }
}

/// The folder of `claim` on the node with this host name.
pub(super) fn volume(claim: &Meta, pool: &str, hostname: &str) -> PersistentVolume {
    let (namespace, name) = (claim.namespace(), claim.name());
    let on_host =
        NodeSelectorRequirement { key: HOSTNAME.into(), operator: "In".into(), values: Some(words(&[hostname])) };
    let term = NodeSelectorTerm { match_expressions: Some(vec![on_host]), match_fields: None };
    let spec = PersistentVolumeSpec {
        access_modes: Some(words(&["ReadWriteOnce"])),
        capacity: Some(size()),
        claim_ref: Some(ObjectReference {
            api_version: Some(PERSISTENT_VOLUME_CLAIM.api_version()),
            kind: Some(PERSISTENT_VOLUME_CLAIM.name.into()),
            namespace: Some(namespace.into()),
            name: Some(name.into()),
            uid: Some(claim.uid.to_string()),
            ..ObjectReference::default()
        }),
        host_path: Some(HostPathVolumeSource {
            path: format!("{ROOT}/{namespace}/{name}"),
            type_: Some("DirectoryOrCreate".into()),
        }),
        node_affinity: Some(VolumeNodeAffinity { required: Some(NodeSelector { node_selector_terms: vec![term] }) }),
        persistent_volume_reclaim_policy: Some("Retain".into()),
        ..PersistentVolumeSpec::default()
    };
    PersistentVolume { metadata: metadata(&volume_name(claim), pool), spec: Some(spec), status: None }
}

/// A released volume never binds again, so a claim that is made anew needs another.
pub(super) fn volume_name(claim: &Meta) -> String {
    format!("edgex-{}", claim.uid)
}

fn metadata(name: &str, pool: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.into()), labels: Some(labels(&[(EDGEX_POOL, pool)])), ..ObjectMeta::default() }
}

/// Redis holds its data in memory too, so this is ample. Nothing enforces it on a node's folder.
fn size() -> BTreeMap<String, Quantity> {
    [("storage".into(), Quantity("2Gi".into()))].into()
}
