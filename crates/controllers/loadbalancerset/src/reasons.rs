//! What the controller reports in Events and waits.

yurt_api::reports! {
    reasons {
        /// The Service's annotation `service.openyurt.io/nodepool-labelselector` is not a label selector. Correct it;
        /// until then, no PoolService is created or deleted.
        pub(crate) INVALID_NODE_POOL_SELECTOR = "InvalidNodePoolSelector", Invalid;
        /// No NodePool matches the Service's annotation `service.openyurt.io/nodepool-labelselector`. Correct the
        /// annotation, or label the pools that should get a load balancer.
        pub(crate) NO_MATCH_NODE_POOL = "NoMatchNodePool", Waiting;
        /// A pool that the Service selects gets no PoolService, because its name does not fit in a label. Use a pool
        /// whose name has at most 63 characters.
        pub(crate) INVALID_NODE_POOL_NAME = "InvalidNodePoolName", Invalid;
        /// A Service needs a PoolService whose name is taken, by one that the manager does not manage or by that of
        /// another Service. Delete or hand over that PoolService, or rename one of the Services.
        pub(crate) MANAGED_CONFLICT = "ManagedConflict", Invalid;
        /// Something that a load balancer's provider reported is left off the Service. On a PoolService, correct or
        /// shorten the provider's report. On a Service, two pools report different values for one label, so have the
        /// providers report it as an annotation.
        pub(crate) AGGREGATION_SKIPPED = "AggregationSkipped", Failing;
        /// Somebody changed the labels or owners of a PoolService, and the manager has restored them.
        pub(crate) MODIFIED = "Modified", Normal;
        /// The Service's PoolServices are being deleted. Each stays until its provider has released the load balancer.
        pub(crate) POOL_SERVICES_TERMINATING = "PoolServicesTerminating", Waiting;
    }
}
