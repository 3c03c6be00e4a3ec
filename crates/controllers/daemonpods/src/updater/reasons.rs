//! What the updater says of a DaemonSet.

yurt_api::reports! {
    reasons {
        /// The annotation apps.openyurt.io/update-strategy has an unknown value, or the DaemonSet's own strategy is not
        /// OnDelete. The manager upgrades none of its pods until you correct that.
        pub(crate) INVALID_UPDATE_STRATEGY = "InvalidUpdateStrategy", Invalid;
        /// The annotation apps.openyurt.io/max-unavailable is neither a whole number nor a percentage. The manager
        /// upgrades none of the DaemonSet's pods until you correct it.
        pub(crate) INVALID_MAX_UNAVAILABLE = "InvalidMaxUnavailable", Invalid;
        /// Kubernetes has not yet made a ControllerRevision of the DaemonSet's current template. If that lasts, check
        /// that kube-controller-manager is running.
        pub(crate) TEMPLATE_NOT_RECORDED = "TemplateNotRecorded", Waiting;
        /// The DaemonSet's pods were already outdated at the takeover, so they are left as they are. To upgrade them,
        /// change the annotation apps.openyurt.io/update-strategy from Auto to AdvancedRollingUpdate.
        pub(crate) UPGRADE_NOT_STARTED = "UpgradeNotStarted", Waiting;
        /// An outdated daemon pod was deleted, so that Kubernetes makes a new one from the current template.
        pub(crate) SUCCESSFUL_DELETE = "SuccessfulDelete", Normal;
        /// An outdated daemon pod cannot be deleted. Correct the cause that the message gives.
        pub(crate) FAILED_DELETE = "FailedDelete", Failing;
    }
}
