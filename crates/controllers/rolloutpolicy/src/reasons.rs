//! A RolloutPolicy's conditions. Their reason is the state of the workload that most needs attention.

yurt_api::reports! {
    conditions {
        /// Whether the RolloutPolicy is valid, and no workload that follows it is halted, rolled back or blocked.
        pub(crate) HEALTHY = "Healthy";
        /// Whether every workload that follows the RolloutPolicy has finished its rollout.
        pub(crate) COMPLETE = "Complete";
    }
    reasons {
        /// The API server refuses the ConfigMap that holds the readings of a workload's checks, so no updated site can
        /// pass them. Lift the quota or admission rule that the message names.
        pub(crate) READINGS_REFUSED = "ReadingsRefused", Failing;
        /// No workload names this policy.
        pub(crate) UNUSED = "Unused", Normal;
        /// Every rollout under this policy is complete, but one went on without a site that failed or could not pull its
        /// images. The message names the site. Repair it, and run `yurt-manager rollout retry --pool`.
        pub(crate) SITES_LEFT_OUT = "SitesLeftOut", Normal;
        /// The workload names this policy, but its controller has not recorded a rollout yet. If that lasts, check that
        /// the controller is enabled.
        pub(crate) NOT_STARTED = "NotStarted", Waiting;
        /// A rollout under this policy is updating sites or soaking.
        pub(crate) PROGRESSING = "Progressing", Waiting;
        /// A rollout under this policy is waiting, for example for a window, a pause or an offline wave. The message
        /// names the workload and the cause.
        pub(crate) WAITING = "Waiting", Waiting;
        /// A rollout under this policy cannot go on until you correct something. The message names the workload and the
        /// cause.
        pub(crate) BLOCKED = "Blocked", Failing;
        /// A rollout under this policy has stopped, because a site failed. The message names the workload and the site.
        pub(crate) HALTED = "Halted", Failing;
        /// The policy cannot be followed, so it is neither healthy nor complete. Correct the field that the message
        /// names.
        pub(crate) INVALID = "Invalid", Invalid;
        /// The spec cannot be acted on, so what runs is left as it is. Correct the field that the message names.
        pub(crate) INVALID_SPEC = "InvalidSpec", Invalid;
    }
}
