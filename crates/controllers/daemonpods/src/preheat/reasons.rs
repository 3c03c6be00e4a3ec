//! What the preheating of images waits for.

yurt_api::reports! {
    reasons {
        /// A Job is pulling the pod's next images onto its node. It gives up after 10 minutes.
        pub(crate) PULLING_IMAGES = "PullingImages", Waiting;
    }
}
