//! A claim's folder on one node, as a PersistentVolume.
//!
//! The scheduler keeps the pod on the volume's node, so no pod template names a node and none changes once a pod runs.
//! Pod Security, which forbids a pod's own `hostPath`, allows a claim.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::{ObjectReference, VolumeNodeAffinity};
use serde::Deserialize;
use serde_json::{Value, json};
use smol_str::{SmolStr, format_smolstr};
use yurt_api::{Index, Kind, Object, Record, keys::EDGEX_POOL, taint::PREFER_NO_SCHEDULE};
use yurt_kubernetes::{
    cached::node::{self, Node},
    toleration::Toleration,
};
use yurt_runtime::{Change, View};

use super::{
    NeededClaim, PersistentVolumeClaim,
    objects::{self, HOSTNAME},
};

/// By `<namespace>/<pool>`.
pub(crate) static BY_POOL: Index<PersistentVolume> = Index::new(|volume| {
    volume.meta.labels.get(EDGEX_POOL).map(|pool| format_smolstr!("{}/{pool}", volume.namespace)).into_iter().collect()
});

/// One of our PersistentVolumes.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(from = "VolumeFields")]
pub(crate) struct PersistentVolume {
    /// Of its claim.
    pub(crate) namespace: SmolStr,
    claim: SmolStr,
    hostname: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VolumeFields {
    spec: VolumeSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeSpec {
    claim_ref: ObjectReference,
    node_affinity: VolumeNodeAffinity,
}

impl From<VolumeFields> for PersistentVolume {
    fn from(VolumeFields { spec: VolumeSpec { claim_ref, node_affinity } }: VolumeFields) -> Self {
        let term = node_affinity.required.and_then(|required| required.node_selector_terms.into_iter().next());
        let hostname = term.and_then(|term| term.match_expressions?.into_iter().next()?.values?.into_iter().next());
        Self {
            namespace: claim_ref.namespace.unwrap_or_default().into(),
            claim: claim_ref.name.unwrap_or_default().into(),
            hostname: hostname.unwrap_or_default().into(),
        }
    }
}

impl Record for PersistentVolume {
    const KIND: &'static Kind = yurt_api::kind::PERSISTENT_VOLUME;
}

impl PersistentVolume {
    pub(super) fn hostname(&self) -> &str {
        &self.hostname
    }
}

/// Chooses the nodes for one namespace's claims.
pub(super) struct NodeFolderPlanner<'a> {
    view: &'a View<'a>,
    namespace: &'a str,
    /// By pool, the host name that this plan has chosen.
    chosen: BTreeMap<String, String>,
}

impl<'a> NodeFolderPlanner<'a> {
    pub(super) fn new(view: &'a View<'a>, namespace: &'a str) -> Self {
        Self { view, namespace, chosen: BTreeMap::new() }
    }

    pub(super) fn is_in_pool(&self, hostname: &str, pool: &str) -> bool {
        self.view.find(&node::BY_POOL, pool).iter().any(|node| hostname_of(node) == Some(hostname))
    }

    /// Whether an earlier claim of this name left a folder on a node that the pool still has.
    pub(super) fn has_one_for(&self, need: &NeededClaim<'_>) -> bool {
        self.earlier_host(need).is_some()
    }

    /// `None` while no node will do.
    pub(super) fn create(&mut self, need: &NeededClaim<'_>, claim: &Object<PersistentVolumeClaim>) -> Option<Change> {
        let hostname = self.earlier_host(need).or_else(|| self.new_host(need))?;
        let volume = json!(objects::volume(&claim.meta, need.pool, &hostname));
        self.chosen.insert(need.pool.into(), hostname);
        Some(Change::create(PersistentVolume::KIND, volume, "its claim has no StorageClass"))
    }

    fn volumes_in(&self, pool: &str) -> Vec<Arc<Object<PersistentVolume>>> {
        let mut volumes = self.view.find(&BY_POOL, format!("{}/{pool}", self.namespace));
        volumes.retain(|volume| !volume.meta.terminating);
        volumes
    }

    /// Ready or not: waiting for a node is better than starting empty beside it.
    fn earlier_host(&self, need: &NeededClaim<'_>) -> Option<String> {
        let mut own = self.volumes_in(need.pool);
        own.retain(|volume| volume.claim == need.key.name() && self.is_in_pool(&volume.hostname, need.pool));
        own.iter().max_by_key(|volume| volume.meta.created).map(|volume| volume.hostname.to_string())
    }

    /// The pool's data stays together where it can, because one pod may need two claims.
    fn new_host(&self, need: &NeededClaim<'_>) -> Option<String> {
        let (nodes, volumes) = (self.view.find(&node::BY_POOL, need.pool), self.volumes_in(need.pool));
        let holds_data = |hostname: &str| {
            self.chosen.get(need.pool).is_some_and(|chosen| chosen == hostname)
                || volumes.iter().any(|volume| volume.hostname == hostname)
        };
        let able = nodes.iter().filter(|node| can_run(node, need.pod)).filter_map(|node| hostname_of(node));
        able.min_by_key(|hostname| !holds_data(hostname)).map(String::from)
    }
}

fn hostname_of(node: &Object<Node>) -> Option<&str> {
    node.meta.labels.non_empty(HOSTNAME)
}

/// By readiness, taints and `nodeSelector`. Affinity and free resources are not looked at.
fn can_run(node: &Object<Node>, pod: &Value) -> bool {
    let tolerations = Vec::<Toleration>::deserialize(&pod["tolerations"]).unwrap_or_default();
    let mut taints = node.spec.taints.iter().filter(|taint| taint.effect != PREFER_NO_SCHEDULE);
    let mut labels = pod["nodeSelector"].as_object().into_iter().flatten();
    node.is_ready()
        && !node.spec.unschedulable
        && !node.meta.terminating
        && taints.all(|taint| tolerations.iter().any(|toleration| toleration.tolerates(taint)))
        && labels.all(|(key, value)| node.meta.labels.get(key) == value.as_str())
}
