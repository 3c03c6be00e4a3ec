//! The reasons of node conversion's Events and waits. Those of its condition are in [`yurt_api::node_conversion`].

yurt_api::reports! {
    reasons {
        /// Nodes wait for their turn to be converted or reverted. One node of a pool is changed at a time, and no more
        /// than `--max-node-conversions` in the whole cluster.
        pub(crate) CONVERSION_QUEUED = "ConversionQueued", Waiting;
        /// This node's failed conversion or revert keeps other nodes waiting. Delete its Job to try again, or undo the
        /// change of its pool label.
        pub(crate) CONVERSIONS_WAITING = "ConversionsWaiting", Failing;
        /// The node was already in this state before the manager could have asked for it, so it is left alone. To
        /// convert a node that is in an Edge pool without yurthub, annotate the node or its pool with
        /// `fleet.yurtmanager.io/convert=true`.
        pub(crate) CONVERSION_HELD = "ConversionHeld", Waiting;
        /// The API server refuses the node's conversion Job or its pod. Change the policy or quota that the message
        /// names, and the manager tries again by itself.
        pub(crate) CONVERSION_JOB_REFUSED = "ConversionJobRefused", Failing;
        /// A Job has the name of this node's conversion Job, but neither converts nor reverts the node. Delete that
        /// Job.
        pub(crate) UNKNOWN_CONVERSION_JOB = "UnknownConversionJob", Invalid;
        /// The node is offline, so it cannot be changed now. The work starts when the node is back.
        pub(crate) NODE_OFFLINE = "NodeOffline", Waiting;
    }
}
