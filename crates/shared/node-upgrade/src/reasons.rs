//! The conditions on a pod that yurthub reads, and why a node keeps an outdated pod.

yurt_api::reports! {
    conditions {
        /// On a pod under the OTA strategy, whether a newer template is waiting for it. The node's yurthub upgrades the
        /// pod on request only while this is True.
        pub(crate) POD_NEED_UPGRADE = "PodNeedUpgrade";
        /// On a pod under the OTA strategy, whether the images of its next template are on its node. The node's yurthub
        /// sets it to False to ask for them, and the manager answers.
        pub(crate) POD_IMAGE_READY = "PodImageReady";
    }
    reasons {
        /// The pod's next images are on its node.
        pub(crate) PULL_IMAGE_SUCCESS = "PullImageSuccess", Normal;
        /// The pod's next images could not be pulled, or its template changed after the request. Correct what the
        /// message names, and ask yurthub for the images again.
        pub(crate) PULL_IMAGE_FAIL = "PullImageFail", Failing;
        /// As many nodes lack an available pod as maxUnavailable allows. The upgrade goes on when one of the nodes that
        /// the message names recovers.
        pub(crate) BUDGET_USED = "BudgetUsed", Waiting;
        /// Some nodes with an outdated pod are offline. Each is upgraded when it returns.
        pub(crate) NODES_OFFLINE = "NodesOffline", Waiting;
        /// The workload's RolloutPolicy, a pause or a pin holds the remaining nodes back. The message says why.
        pub(crate) ROLLOUT_POLICY = "RolloutPolicy", Waiting;
        /// The workload uses the OTA strategy, so each outdated pod is upgraded only when someone at its site asks
        /// yurthub.
        pub AWAITING_REQUESTS = "AwaitingRequests", Waiting;
    }
}
