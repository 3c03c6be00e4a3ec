//! A YurtStaticSet's own conditions and reasons.

yurt_api::reports! {
    conditions {
        /// Whether every static pod of the YurtStaticSet runs its current template, and no worker pod could still put
        /// an older one back.
        pub(crate) UPGRADED = "Upgraded";
    }
    reasons {
        /// Every node's static pod runs the current template.
        pub(crate) ALL_UPGRADED = "AllUpgraded", Normal;
        /// Worker pods are replacing the manifest, a batch of nodes at a time. The message says how many nodes are
        /// done.
        pub(crate) UPGRADING = "Upgrading", Waiting;
        /// The manager is comparing static pods that carry no hash with the template. It reads them in batches, and
        /// then goes on by itself.
        pub(crate) READING_PODS = "ReadingPods", Waiting;
        /// The worker pod on one node could not install the new manifest, which stops the upgrade unless a policy
        /// tolerates it. Fix the template. To try again, run `rollout retry`, or without a policy delete that pod.
        pub(crate) WORKER_FAILED = "WorkerFailed", Failing;
        /// The upgrade failed on the node that the message names. Fix the template, or try again as the message
        /// says.
        pub(crate) UPGRADE_FAILED = "YurtStaticSet Upgrade Failed", Failing;
        /// A worker pod cannot start, for example because its node cannot pull the image given by --node-servant-image.
        /// The message gives the kubelet's reason.
        pub(crate) WORKER_STUCK = "WorkerStuck", Failing;
        /// A node is due to go back to an earlier revision, but no ConfigMap holds that manifest any more. Put the
        /// earlier template back in the spec by hand.
        pub(crate) REVISION_MISSING = "RevisionMissing", Invalid;
        /// The spec cannot be acted on, so what runs is left as it is. Correct the field that the message names.
        pub(crate) INVALID_SPEC = "InvalidSpec", Invalid;
    }
}
