//! The conditions and reasons in a PlatformAdmin's status.

yurt_api::reports! {
    conditions {
        /// Whether every component of a PlatformAdmin is ready in every pool, including pools that are offline.
        pub(crate) COMPONENT_AVAILABLE = "ComponentAvailable";
        /// Whether the ConfigMap `platformadmin-framework` and the ConfigMaps that it lists are in place.
        pub(crate) CONFIGMAP_AVAILABLE = "ConfigmapAvailable";
        /// True while something runs otherwise than a PlatformAdmin's spec says, and the manager leaves it so. It is
        /// absent the rest of the time.
        pub(crate) DIVERGED = "Diverged";
    }
    reasons {
        /// The components that the message lists are not ready yet. If that lasts, look at their YurtAppSets and pods.
        pub(crate) COMPONENT_PROVISIONING = "ComponentProvisioning", Waiting;
        /// A component cannot be set up, because a write was refused, its name is unknown, or someone else's object has
        /// the name that it needs. The message says which, and what to do.
        pub(crate) COMPONENT_PROVISIONING_FAILED = "ComponentProvisioningFailed", Failing;
        /// The ConfigMaps that the EdgeX components read are being written.
        pub(crate) CONFIGMAP_PROVISIONING = "ConfigmapProvisioning", Waiting;
        /// A ConfigMap of EdgeX cannot be written, because the API server refused it or someone else's ConfigMap has
        /// its name. The message says which.
        pub(crate) CONFIGMAP_PROVISIONING_FAILED = "ConfigmapProvisioningFailed", Failing;
        /// A field of the PlatformAdmin cannot be acted on, so nothing that it owns is changed. Correct the field that
        /// the message names.
        pub(crate) INVALID_SPEC = "InvalidSpec", Invalid;
        /// The ConfigMap `platformadmin-framework` cannot be read, so no EdgeX in its namespace is changed. Correct it
        /// at the place that the message names.
        pub(crate) INVALID_FRAMEWORK = "InvalidFramework", Invalid;
        /// An earlier ConfigMap `platformadmin-framework` is still being deleted. The PlatformAdmin writes a new one
        /// once that is gone.
        pub(crate) FRAMEWORK_TERMINATING = "FrameworkTerminating", Waiting;
        /// `spec.version` names another EdgeX release than the namespace runs, judging by the image of core-metadata.
        /// Set the field back, or edit the images in the ConfigMap `platformadmin-framework`.
        pub(crate) RELEASE_MISMATCH = "ReleaseMismatch", Failing;
        /// `spec.security` does not match the mode that the namespace's EdgeX runs in. Set the field back, because the
        /// manager cannot switch the mode.
        pub(crate) SECURITY_MISMATCH = "SecurityMismatch", Failing;
        /// A pool in `spec.nodepools` does not exist. Create the pool, or take it out of the list.
        pub(crate) POOL_MISSING = "PoolMissing", Failing;
        /// EdgeX's data needs a folder on a node, and no ready node in the pool can run its pod. The folder is made as
        /// soon as the pool has such a node.
        pub(crate) NO_NODE_FOR_DATA = "NoNodeForData", Waiting;
        /// The node that holds EdgeX's data has left the pool. Bring it back, or delete the claim that the message
        /// names to start empty on another node.
        pub(crate) DATA_NODE_GONE = "DataNodeGone", Failing;
        /// At the takeover from OpenYurt, a component ran in a pool that the PlatformAdmin does not list, and it was
        /// left running. Add the pool to `spec.nodepools`, or take it out of the YurtAppSet's `pools`.
        pub(crate) STALE_POOLS = "StalePools", Failing;
        /// OpenYurt never applied an edit of a component's entry in the ConfigMap `platformadmin-framework`, and the
        /// takeover left its pods as they were. The entry's next edit is applied, which restarts them.
        pub(crate) ENTRY_NOT_APPLIED = "EntryNotApplied", Waiting;
        /// A YurtAppSet from before the takeover is not needed by any PlatformAdmin, and was left running. Delete it.
        pub(crate) LEFTOVER_SET = "LeftoverSet", Failing;
    }
}
