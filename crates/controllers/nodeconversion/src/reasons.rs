//! The conditions and reasons that node conversion reports.

yurt_api::reports! {
    conditions {
        /// Whether the last Job that installed or removed yurthub on this node failed. The reason says which of the two
        /// it was, and how far it got.
        pub(crate) CONVERSION_FAILED = "YurtNodeConversionFailed";
    }
    reasons {
        /// A Job is installing yurthub on the node, which is cordoned meanwhile.
        pub(crate) CONVERTING = "Converting", Waiting;
        /// A Job is removing yurthub from the node, which is cordoned meanwhile.
        pub(crate) REVERTING = "Reverting", Waiting;
        /// The Job installed yurthub, and the node is now an edge node.
        pub(crate) CONVERTED = "Converted", Normal;
        /// The Job removed yurthub, and the node is no longer an edge node.
        pub(crate) REVERTED = "Reverted", Normal;
        /// The Job that installs yurthub failed or was refused. Read its pod's log, repair the cause, and delete the
        /// Job to try again.
        pub(crate) CONVERT_FAILED = "ConvertFailed", Failing;
        /// The Job that removes yurthub failed or was refused. Read its pod's log, repair the cause, and delete the Job
        /// to try again.
        pub(crate) REVERT_FAILED = "RevertFailed", Failing;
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
