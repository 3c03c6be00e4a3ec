//! The condition on a Node that records how far the installation or removal of yurthub has come.
//!
//! Node conversion writes it, and the Node webhook reads it.

crate::reports! {
    conditions {
        /// Whether the last Job that installed or removed yurthub on this node failed. The reason says which of the two
        /// it was, and how far it got.
        pub CONVERSION_FAILED = "YurtNodeConversionFailed";
    }
    reasons {
        /// A Job is installing yurthub on the node, which is cordoned meanwhile.
        pub CONVERTING = "Converting", Waiting;
        /// A Job is removing yurthub from the node, which is cordoned meanwhile.
        pub REVERTING = "Reverting", Waiting;
        /// The Job installed yurthub, and the node is now an edge node.
        pub CONVERTED = "Converted", Normal;
        /// The Job removed yurthub, and the node is no longer an edge node.
        pub REVERTED = "Reverted", Normal;
        /// The Job that installs yurthub failed or was refused. Read its pod's log, repair the cause, and delete the
        /// Job to try again.
        pub CONVERT_FAILED = "ConvertFailed", Failing;
        /// The Job that removes yurthub failed or was refused. Read its pod's log, repair the cause, and delete the Job
        /// to try again.
        pub REVERT_FAILED = "RevertFailed", Failing;
    }
}
