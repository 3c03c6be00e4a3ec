//! A set's static pods and workers, node by node.

use std::{collections::BTreeMap, sync::Arc};

use yurt_api::{Index, Meta, Object};
use yurt_kubernetes::cached::pod::{Pod, PodPhase};
use yurt_node_upgrade::{PODS_BY_CONTROLLER, static_set_of};
use yurt_runtime::View;

/// Mirror pods, by the key of their set.
pub(crate) static BY_SET: Index<Pod> =
    Index::new(|pod| static_set_of(pod).map(|set| set.as_str().into()).into_iter().collect());

/// What one node has of a set.
#[derive(Default)]
pub(crate) struct NodePods {
    /// `None` between two mirror pods.
    pub(crate) pod: Option<Arc<Object<Pod>>>,
    pub(crate) workers: Vec<Arc<Object<Pod>>>,
}

impl NodePods {
    /// The workers that may still touch the manifest. A terminating one has not stopped yet.
    pub(crate) fn unfinished(&self) -> impl Iterator<Item = &Arc<Object<Pod>>> {
        self.workers.iter().filter(|worker| !worker.is_finished())
    }

    pub(crate) fn has_worker_for(&self, hash: &str) -> bool {
        self.workers.iter().any(|worker| hash_of(worker) == Some(hash))
    }

    pub(crate) fn failed_workers(&self) -> impl Iterator<Item = &Arc<Object<Pod>>> {
        self.workers.iter().filter(|worker| worker.phase == PodPhase::Failed && !worker.meta.terminating)
    }

    pub(crate) fn failed_worker(&self, hash: &str) -> Option<&Arc<Object<Pod>>> {
        self.failed_workers().find(|worker| hash_of(worker) == Some(hash))
    }
}

pub(crate) struct StaticSetPods {
    /// By the node's name.
    pub(crate) by_node: BTreeMap<String, NodePods>,
}

impl StaticSetPods {
    pub(crate) fn of(set: &Meta, view: &View<'_>) -> Self {
        let mut by_node = BTreeMap::<String, NodePods>::new();
        for pod in view.find_where(&BY_SET, &set.key, |pod| pod.key.as_str().starts_with(set.key.as_str())) {
            let on_node = by_node.entry(pod.node().unwrap_or_default().to_owned()).or_default();
            on_node.pod = Some(pod).filter(|pod| !pod.meta.terminating);
        }
        for worker in view.find(&PODS_BY_CONTROLLER, set.uid.to_string()) {
            // An owner reference cannot reach into another namespace.
            if let Some(node) = worker.node().filter(|_| worker.meta.namespace() == set.namespace()) {
                by_node.entry(node.to_owned()).or_default().workers.push(worker.clone());
            }
        }
        Self { by_node }
    }

    pub(crate) fn pods(&self) -> impl Iterator<Item = &Object<Pod>> {
        self.by_node.values().filter_map(|on_node| on_node.pod.as_deref())
    }

    pub(crate) fn workers(&self) -> impl Iterator<Item = &Object<Pod>> {
        self.by_node.values().flat_map(|on_node| &on_node.workers).map(Arc::as_ref)
    }

    /// The nodes with a static pod or a worker that is not terminating.
    pub(crate) fn total(&self) -> usize {
        let counts =
            |on_node: &&NodePods| on_node.pod.is_some() || on_node.workers.iter().any(|it| !it.meta.terminating);
        self.by_node.values().filter(counts).count()
    }
}

/// The hash that a static pod runs, or that a worker installs.
pub(crate) fn hash_of(pod: &Pod) -> Option<&str> {
    pod.upgrade.as_ref()?.static_pod_hash.as_deref()
}
