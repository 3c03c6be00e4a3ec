//! A YurtAppSet's own conditions and reasons.

yurt_api::reports! {
    conditions {
        /// Whether the YurtAppSet chooses at least one existing pool.
        pub(crate) POOL_FOUND = "PoolFound";
        /// Whether every chosen pool, offline ones included, has a workload that runs the current spec with all of its
        /// pods ready.
        pub(crate) APP_READY = "AppReady";
        /// Whether the last attempt to create workloads succeeded. It appears with the first such attempt.
        pub(crate) APP_DISPATCHED = "AppDispatched";
        /// Whether the last attempt to update workloads succeeded. It appears with the first such attempt.
        pub(crate) APP_UPDATED = "AppUpdated";
        /// Whether the last attempt to delete workloads succeeded. It appears with the first such attempt.
        pub(crate) APP_DELETED = "AppDeleted";
    }
    reasons {
        /// The set chooses the pools that the message names.
        pub(crate) FIND_POOLS = "FindPools", Normal;
        /// No existing pool is named in spec.pools or matches spec.nodepoolSelector. Correct them, or create the pool.
        pub(crate) NO_FIND_POOLS = "NoFindPools", Waiting;
        /// Every chosen pool runs the current spec, and its pods are ready.
        pub(crate) ALL_WORKLOADS_READY = "AllWorkloadsReady", Normal;
        /// Some workloads are missing, not ready, outdated or due to be removed. The message says which.
        pub(crate) NOT_ALL_WORKLOADS_READY = "NotAllWorkloadsReady", Waiting;
        /// The set has no workload yet. If that lasts, look at its conditions PoolFound and AppDispatched.
        pub(crate) NO_WORKLOAD_FOUND = "NoWorkloadFound", Waiting;
        /// A pool's workload cannot be created. Correct the cause that the message gives.
        pub(crate) CREATE_WORKLOAD_ERROR = "CreateWorkloadError", Failing;
        /// A pool's workload cannot be updated. Correct the cause that the message gives.
        pub(crate) UPDATE_WORKLOAD_ERROR = "UpdateWorkloadError", Failing;
        /// A workload that is no longer wanted cannot be deleted. Correct the cause that the message gives.
        pub(crate) DELETE_WORKLOAD_ERROR = "DeleteWorkloadError", Failing;
    }
}
