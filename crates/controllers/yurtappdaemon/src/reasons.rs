//! A YurtAppDaemon's own conditions and reasons.

yurt_api::reports! {
    conditions {
        /// Whether the manager acts on the YurtAppDaemon. It is False for one that was not being kept up to date before
        /// the takeover.
        pub(crate) MANAGED = "Managed";
        /// Whether the last attempt to create or delete workloads succeeded. It appears with the first such attempt.
        pub(crate) WORKLOAD_PROVISIONED = "WorkLoadProvisioned";
        /// Whether the last attempt to update workloads succeeded. It appears with the first such attempt.
        pub(crate) WORKLOAD_UPDATED = "WorkLoadUpdated";
        /// This condition is present, and True, only while the spec is invalid or a workload cannot be written.
        pub(crate) WORKLOAD_FAILURE = "WorkLoadFailure";
    }
    reasons {
        /// The manager keeps this YurtAppDaemon's workloads up to date.
        pub(crate) IS_MANAGED = "Managed", Normal;
        /// The YurtAppDaemon was not being kept up to date before the takeover, so its workloads are left as they are.
        /// To activate it, edit its spec or annotate it with fleet.yurtmanager.io/managed=true.
        pub(crate) DORMANT = "Dormant", Waiting;
        /// The spec is invalid, or a workload cannot be written. Correct the cause that the message gives.
        pub(crate) ERROR = "Error", Failing;
    }
}
