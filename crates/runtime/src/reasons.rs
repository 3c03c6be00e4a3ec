//! The reasons that the runtime reports for every controller.

yurt_api::reports! {
    reasons {
        /// A field of the object has a value that the manager cannot read, so nothing is done for the object. Correct the
        /// field that the message names.
        pub UNREADABLE = "Unreadable", Invalid;
        /// The API server refused a write, for example because of a missing permission, a quota or an admission policy.
        /// The message has the server's answer. The manager tries again until you remove the cause.
        pub WRITE_REFUSED = "WriteRefused", Failing;
    }
}
