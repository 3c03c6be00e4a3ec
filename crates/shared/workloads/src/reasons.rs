//! The reasons that YurtAppSets and YurtAppDaemons have in common.

yurt_api::reports! {
    reasons {
        /// The spec cannot be acted on, so what runs is left as it is. Correct the field that the message names.
        pub INVALID_SPEC = "InvalidSpec", Invalid;
        /// Workloads are being created, updated or deleted, and the result is not known yet.
        pub(crate) IN_PROGRESS = "InProgress", Waiting;
        /// A Deployment or StatefulSet was created for a pool.
        pub(crate) WORKLOAD_CREATED = "Successful CreateWorkload", Normal;
        /// A pool's Deployment or StatefulSet was updated or scaled. The message says whether its pods are replaced.
        pub(crate) WORKLOAD_UPDATED = "Successful UpdateWorkload", Normal;
        /// A Deployment or StatefulSet was deleted, because its pool is no longer chosen or already has another.
        pub(crate) WORKLOAD_DELETED = "Successful DeleteWorkload", Normal;
        /// A pool's Deployment or StatefulSet cannot be created. Correct the cause that the message gives, and the
        /// manager tries again by itself.
        pub(crate) CREATE_FAILED = "Failed CreateWorkload", Failing;
        /// A pool's Deployment or StatefulSet cannot be updated, and keeps running as it is. Correct the cause that the
        /// message gives.
        pub(crate) UPDATE_FAILED = "Failed UpdateWorkload", Failing;
        /// A Deployment or StatefulSet that is no longer wanted cannot be deleted. Correct the cause that the message
        /// gives.
        pub(crate) DELETE_FAILED = "Failed DeleteWorkload", Failing;
        /// A ControllerRevision, or another record that the manager keeps of the spec, cannot be written. Lift the
        /// quota or admission rule that the message names.
        pub(crate) FAILED_REVISION_PROVISION = "FailedRevisionProvision", Failing;
        /// Some workloads were made by an earlier manager that left out node selection or topology fields. Adding them
        /// would replace healthy pods, so each gets them at its next change of pod template.
        pub FIELDS_DEFERRED = "FieldsDeferred", Waiting;
        /// A workload was made for a v1alpha1 topology entry that does not stand for exactly one existing pool, so it
        /// is not updated. Delete it to have one made for each listed pool.
        pub WORKLOAD_LEFT_ALONE = "WorkloadLeftAlone", Waiting;
        /// A StatefulSet's pod was not ready on a template that has since been replaced. The manager deleted it,
        /// because Kubernetes would have waited for it for ever.
        pub(crate) STUCK_POD_DELETED = "StuckPodDeleted", Normal;
    }
}
