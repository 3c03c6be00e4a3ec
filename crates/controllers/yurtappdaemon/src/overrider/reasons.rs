//! Why a YurtAppOverrider has no effect.

yurt_api::reports! {
    reasons {
        /// The overrider's subject is not a YurtAppDaemon or YurtAppSet with a valid name, so it has no effect. A
        /// subject cannot change, so delete the overrider and create it again.
        pub(crate) INVALID_SPEC = "InvalidSpec", Invalid;
        /// An older overrider has the same subject, and only that one applies. Move the entries there, and delete this
        /// one.
        pub(crate) IGNORED = "Ignored", Failing;
    }
}
