//! The conditions and reasons that pod binding reports, besides those in [`yurt_autonomy::reasons`].

yurt_api::reports! {
    reasons {
        /// Too few nodes of an autonomous site are alive, so its link is taken to be down. Its pods stay on their nodes
        /// and in service.
        pub(crate) SITE_DARK = "SiteDark", Waiting;
        /// Enough nodes of an autonomous site are alive again.
        pub(crate) SITE_RETURNED = "SiteReturned", Normal;
        /// A node of an autonomous site is silent or not Ready, and its pods stay on it for now. The message says what
        /// the manager waits for before it gives the node up.
        pub(crate) HELD_BY_SITE = "HeldBySite", Waiting;
        /// The node stayed silent or not Ready while the rest of its site was alive, so it counts as broken and its
        /// pods may be evicted. Repair or replace the node.
        pub(crate) RELEASED_BY_SITE = "ReleasedBySite", Failing;
        /// An autonomy annotation of the node or pool cannot be read, and is ignored. Correct the value as the message
        /// says.
        pub(crate) INVALID_AUTONOMY = "InvalidAutonomy", Invalid;
        /// The pool's autonomy threshold cannot be read, so the default of 35% applies. Write a whole percentage from
        /// 1% to 100%.
        pub(crate) INVALID_AUTONOMY_THRESHOLD = "InvalidAutonomyThreshold", Invalid;
        /// The annotation that saves a pod's own toleration is not a whole number of seconds, so the toleration cannot
        /// be restored. Correct the annotation, or replace the pod.
        pub(crate) INVALID_ORIGINAL_TOLERATION = "InvalidOriginalToleration", Invalid;
        /// The controller `podbinding` is off, but giving these pods their own tolerations back now could evict them.
        /// They get them back once the node is Ready and has lost its taint.
        pub(crate) PODS_STAY_HELD = "PodsStayHeld", Waiting;
        /// The controller `podbinding` is off here, but another manager runs it. What that manager has set on pods and
        /// pools is left alone.
        pub(crate) BOUND_BY_OTHER_MANAGER = "BoundByOtherManager", Waiting;
    }
}
