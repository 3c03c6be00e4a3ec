//! The conditions and reasons that the node lifecycle controllers report.

yurt_api::reports! {
    conditions {
        /// Set on a pod just before it is evicted, so that its Job can tell the eviction from a failure.
        pub(crate) DISRUPTION_TARGET = "DisruptionTarget";
    }
    reasons {
        /// A node joined the cluster, and the manager now listens for its heartbeats.
        pub(crate) REGISTERED_NODE = "RegisteredNode", Normal;
        /// A node was deleted, and the manager no longer listens for its heartbeats.
        pub(crate) REMOVING_NODE = "RemovingNode", Normal;
        /// The node has sent no heartbeat for the grace period. On a pod, it means that the pod was taken out of
        /// service for that reason.
        pub(crate) NODE_NOT_READY = "NodeNotReady", Waiting;
        /// The node's kubelet has stopped reporting, so this condition of the node is unknown. Check the node and its
        /// link.
        pub(crate) NODE_STATUS_UNKNOWN = "NodeStatusUnknown", Waiting;
        /// The node's kubelet has never reported this condition. Check that the kubelet runs and can reach the API
        /// server.
        pub(crate) NODE_STATUS_NEVER_UPDATED = "NodeStatusNeverUpdated", Waiting;
        /// The node cannot reach the API server, but another node of its site renews its Lease for it. It stays Ready
        /// and gets no new pods.
        pub(crate) NODE_DELEGATE_LEASE = "NodeDelegateLease", Normal;
        /// A node that is not Ready was given its NoExecute taint. Each of its pods stays for as long as it tolerates
        /// that taint.
        pub(crate) NODE_TAINTED = "NodeTainted", Normal;
        /// The pod was deleted because it no longer tolerates a NoExecute taint of its node.
        pub(crate) TAINT_MANAGER_EVICTION = "TaintManagerEviction", Normal;
        /// The pod is about to be deleted because it no longer tolerates a NoExecute taint of its node.
        pub(crate) DELETION_BY_TAINT_MANAGER = "DeletionByTaintManager", Normal;
        /// The API server does not tell its version, so the manager cannot know whether Kubernetes evicts pods itself,
        /// and evicts none. Set `--taint-eviction` to `on` or `off`.
        pub(crate) EVICTION_UNDECIDED = "EvictionUndecided", Failing;
        /// Failed nodes get their NoExecute taint slowly or not at all, because of the eviction rate or because too
        /// many nodes are down together. The network is then a likelier fault than the nodes.
        pub(crate) EVICTION_LIMITED = "EvictionLimited", Waiting;
        /// The manager's view of the cluster is behind, or the API server is out of reach. No node is declared lost and
        /// no pod is evicted until the view has caught up.
        pub(crate) WATCH_BEHIND = "WatchBehind", Waiting;
    }
}
