//! The reasons in `status.edgeruntime` of the ClusterConfiguration, and of its Events.

yurt_api::reports! {
    reasons {
        /// CloudCore has an available pod, and every object of the edge runtime is as the ClusterConfiguration asks.
        pub(crate) AVAILABLE = "Available", Normal;
        /// The edge runtime is switched off. To install it, set both `spec.edgeruntime.enabled` and
        /// `spec.edgeruntime.kubeedge.enabled` to true.
        pub(crate) DISABLED = "Disabled", Waiting;
        /// A field of the ClusterConfiguration cannot be acted on. Nothing that runs is changed or repaired until you
        /// correct the field that the message names.
        pub(crate) INVALID_SPEC = "InvalidSpec", Invalid;
        /// The ClusterConfiguration gives no address for edge nodes to dial, and no ready node has one to offer. Set
        /// `cloudCore.cloudHub.advertiseAddress`, or add such a node.
        pub(crate) NO_ADDRESS = "NoAddress", Waiting;
        /// CloudCore is started once the API server serves KubeEdge's CRDs.
        pub(crate) INSTALLING = "Installing", Waiting;
        /// CloudCore has no available pod. If that lasts, look at the Deployment `cloudcore` in the namespace
        /// `kubeedge`.
        pub(crate) UNAVAILABLE = "Unavailable", Waiting;
        /// A change to the edge runtime is being rolled out.
        pub(crate) UPDATING = "Updating", Waiting;
        /// The edge runtime has a warning, such as a certificate that cannot be renewed. The message says what it is,
        /// and `status.edgeruntime.warnings` lists all of them.
        pub(crate) NEEDS_ATTENTION = "NeedsAttention", Failing;
    }
}
