//! What a binding reports in its conditions and waits.

yurt_api::reports! {
    conditions {
        /// Whether every environment of the EnvBinding could be rendered and delivered. It does not say that the
        /// workloads run, which `Ready` does.
        pub(crate) SYNCED = "Synced";
        /// An EnvBinding has this condition while something in it works, but perhaps not as its author expects.
        pub(crate) WARNING = "Warning";
    }
    reasons {
        /// Every environment of the EnvBinding was rendered and delivered without a problem.
        pub(crate) RECONCILE_SUCCESS = "ReconcileSuccess", Normal;
        /// Some part of the EnvBinding cannot be rendered, delivered or withdrawn. The message names the environment
        /// and the cause.
        pub(crate) RECONCILE_ERROR = "ReconcileError", Failing;
        /// The EnvBinding has a problem that a person must repair, which the message names. An environment that fails
        /// keeps what it last delivered, and the other environments go on.
        pub(crate) FAILED = "Failed", Failing;
        /// The EnvBinding's objects are being written, or its workloads are not ready yet. `status.environments` shows
        /// the destinations that are behind.
        pub(crate) PROGRESSING = "Progressing", Waiting;
        /// The EnvBinding is delivered, but a field has no effect, a right has lapsed, or a part keeps the meaning that
        /// an earlier release gave it. The message says what to do.
        pub(crate) HAS_WARNINGS = "Warning", Waiting;
    }
}
