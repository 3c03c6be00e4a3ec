//! The conditions and reasons that the hub leader controllers report.

yurt_api::reports! {
    conditions {
        /// Whether the pool has at least one hub leader. Only a pool with `spec.enableLeaderElection` has this
        /// condition.
        pub(crate) LEADER_READY = "LeaderReady";
    }
    reasons {
        /// The pool has as many hub leaders as `spec.leaderReplicas` asks for.
        pub(crate) ELECTED = "Elected", Normal;
        /// The pool has fewer hub leaders than it asks for. A candidate is a Ready member with an InternalIP and, under
        /// the strategy `mark`, the labels in `spec.leaderNodeLabelSelector`.
        pub(crate) TOO_FEW_CANDIDATES = "TooFewCandidates", Waiting;
        /// Other nodes could not reach this node at its InternalIP, so it cannot be a hub leader. Correct the kubelet's
        /// `--node-ip`.
        pub(crate) UNUSABLE_ADDRESS = "UnusableAddress", Failing;
        /// The pool's name has more than 52 characters, so its yurthubs cannot learn of hub leaders. Move the nodes to
        /// a pool with a shorter name if they need leaders.
        pub(crate) NAME_TOO_LONG = "NameTooLong", Failing;
        /// The pool shares a resource that hub leaders may not read. Remove it from `spec.poolScopeMetadata`, or add it
        /// to `--allowed-pool-scope-resources`.
        pub(crate) RESOURCE_NOT_ALLOWED = "ResourceNotAllowed", Invalid;
        /// The ClusterRole `yurt-hub-multiplexer` has an `aggregationRule`, so Kubernetes writes its rules and the
        /// manager cannot. Remove that field to let the pools decide.
        pub(crate) AGGREGATED = "Aggregated", Failing;
    }
}
