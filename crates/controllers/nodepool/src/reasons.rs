//! The conditions and reasons that the pool controllers report.

yurt_api::reports! {
    conditions {
        /// Whether the pool has nodes and all of them are Ready. It does not affect the pool's own `Ready` condition.
        pub(crate) NODES_READY = "NodesReady";
        /// Whether the API server would accept the pool's labels, annotations and taints on a node.
        pub(crate) ATTRIBUTES_VALID = "AttributesValid";
    }
    reasons {
        /// The pool has at least one node, and every node is Ready.
        pub(crate) ALL_NODES_READY = "AllNodesReady", Normal;
        /// Some of the pool's nodes are not Ready. `kubectl get nodes -l apps.openyurt.io/nodepool=POOL` shows which.
        pub(crate) SOME_NODES_NOT_READY = "SomeNodesNotReady", Waiting;
        /// The pool has nodes, and none of them is Ready. The site may have lost its link or its power.
        pub(crate) NO_NODE_READY = "NoNodeReady", Waiting;
        /// No node belongs to the pool yet. Add one by giving it the label `apps.openyurt.io/nodepool` with the pool's
        /// name.
        pub(crate) NO_NODES = "NoNodes", Waiting;
        /// The pool's labels, annotations and taints are well formed.
        pub(crate) VALID = "Valid", Normal;
        /// One of the pool's labels, annotations or taints is malformed, so no node is updated. Correct the field that
        /// the message names.
        pub(crate) INVALID = "Invalid", Invalid;
        /// The object's spec cannot be acted on. Correct the field that the message names.
        pub(crate) INVALID_SPEC = "InvalidSpec", Invalid;
        /// The node names a pool that does not exist or has malformed attributes, so the node is left as it is. Create
        /// or correct the pool.
        pub(crate) POOL_UNAVAILABLE = "PoolUnavailable", Waiting;
        /// The manager has not yet recorded what it found when it took over, and changes nothing before then. This
        /// passes within seconds.
        pub(crate) TAKEOVER_PENDING = "TakeoverPending", Waiting;
        /// The node already differed from its pool when this manager took over, and that difference is left alone. To
        /// have it corrected, remove the node's key from the ConfigMap that the message names.
        pub(crate) POOL_DRIFT_KEPT = "PoolDriftKept", Waiting;
        /// The node's record of what its pool gave it was not valid JSON, and has been replaced. Check the node for
        /// labels, annotations and taints that its pool no longer lists, and remove them by hand.
        pub(crate) CORRUPT_POOL_RECORD = "CorruptPoolRecord", Invalid;
        /// The node moved straight from one pool to another, which the Node webhook refuses while it is running. Check
        /// that the move was intended.
        pub(crate) NODE_POOL_CHANGED = "NodePoolChanged", Waiting;
    }
}
