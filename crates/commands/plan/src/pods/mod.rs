//! How many running pods the changes would restart or evict.

mod causes;

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use yurt_api::{
    Object,
    json::null_as_default,
    keys::PRE_PULL_OF,
    kind::{NODE, POD},
    taint::Taint,
};
use yurt_kubernetes::{
    cached::{
        node::{Node, pool_of},
        pod::PodPhase,
    },
    toleration::Toleration,
};
use yurt_simulator::Simulator;

pub(crate) use self::causes::{DAEMON_REVISION, PendingDisruptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum PodEffect {
    /// It is replaced by a new one, or its containers start again.
    Restart,
    /// It is removed from its node.
    Eviction,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct DisruptedPods {
    pub(crate) total: usize,
    pub(crate) restarted: usize,
    pub(crate) evicted: usize,
    /// The pool with the most disrupted pods comes first.
    pub(crate) pools: Vec<PodsInPool>,
    pub(crate) causes: Vec<PodsByCause>,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct PodsInPool {
    /// `None` for nodes outside any pool.
    pub(crate) pool: Option<String>,
    pub(crate) restarted: usize,
    pub(crate) evicted: usize,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub(crate) struct PodsByCause {
    pub(crate) cause: String,
    pub(crate) pods: usize,
}

/// Unlike the cache's record, an [`Object`] of this keeps a pod's labels and owners.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    spec: PodSpec,
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: String,
    #[serde(deserialize_with = "null_as_default")]
    tolerations: Vec<Toleration>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    /// `None` for a pod that the plan itself creates.
    phase: Option<PodPhase>,
}

/// What matters of a pod's node.
#[derive(Default)]
struct HostNode {
    pool: Option<String>,
    evicting_taints: Vec<Taint>,
}

/// Whether the pod is bound to a node and has neither ended nor begun to terminate. A YurtStaticSet's upgrade worker
/// and a pre-pull pod do not count, because they are not the user's pods.
fn is_running(pod: &Object<Pod>) -> bool {
    !pod.spec.node_name.is_empty()
        && !pod.meta.terminating
        && pod.meta.labels.get(PRE_PULL_OF).is_none()
        && pod.status.phase.is_some_and(|phase| !matches!(phase, PodPhase::Succeeded | PodPhase::Failed))
        && pod.meta.controller().is_none_or(|owner| owner.kind != "YurtStaticSet")
}

impl PendingDisruptions {
    /// Counts the pods that are hit. If the pods or the nodes cannot be read, the simulator has a gap that says so.
    pub(crate) async fn count(mut self, simulator: &mut Simulator) -> DisruptedPods {
        if self.is_empty() {
            return DisruptedPods::default();
        }
        let nodes = simulator.fetch_all(NODE).await.into_iter().flatten();
        let hosts: HashMap<String, HostNode> = (nodes.filter_map(|text| Object::<Node>::from_json(text).ok()))
            .map(|node| {
                let (pool, evicting_taints) =
                    (pool_of(&node.meta).map(Into::into), node.evicting_taints().cloned().collect());
                (node.meta.name().to_owned(), HostNode { pool, evicting_taints })
            })
            .collect();

        let (mut pools, mut causes) = (BTreeMap::<Option<&str>, PodsInPool>::new(), BTreeMap::<String, usize>::new());
        let (unknown, deleted) = (HostNode::default(), self.take_deleted());
        let living =
            simulator.fetch_all(POD).await.into_iter().flatten().filter_map(|text| Object::from_json(text).ok());
        for pod in deleted.into_iter().chain(living).filter(is_running) {
            let host = hosts.get(&pod.spec.node_name).unwrap_or(&unknown);
            let Some((effect, cause)) = self.effect_on(&pod, &host.evicting_taints) else { continue };
            let in_pool = pools.entry(host.pool.as_deref()).or_default();
            *if effect == PodEffect::Restart { &mut in_pool.restarted } else { &mut in_pool.evicted } += 1;
            *causes.entry(cause).or_default() += 1;
        }

        let mut pools: Vec<_> =
            pools.into_iter().map(|(pool, counts)| PodsInPool { pool: pool.map(Into::into), ..counts }).collect();
        pools.sort_by_key(|pool| std::cmp::Reverse(pool.restarted + pool.evicted));
        let mut causes: Vec<_> = causes.into_iter().map(|(cause, pods)| PodsByCause { cause, pods }).collect();
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.pods));
        let restarted = pools.iter().map(|pool| pool.restarted).sum();
        let evicted = pools.iter().map(|pool| pool.evicted).sum();
        DisruptedPods { total: restarted + evicted, restarted, evicted, pools, causes }
    }
}
