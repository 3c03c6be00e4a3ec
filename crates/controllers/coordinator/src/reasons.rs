//! The conditions and reasons that the controller for coordinators' certificates reports.

yurt_api::reports! {
    reasons {
        /// One of the coordinator's certificates needs the address of a Service that is missing, or has no cluster IP
        /// or port. Create the Service that the message names.
        pub(crate) COORDINATOR_SERVICE_MISSING = "CoordinatorServiceMissing", Waiting;
        /// The cluster has not yet approved and signed one of the coordinator's certificate requests. If this lasts,
        /// check that the controller `csrapprover` runs.
        pub(crate) CERTIFICATE_PENDING = "CertificatePending", Waiting;
        /// One of the coordinator's certificate requests was denied or has failed. Delete the request to ask again.
        pub(crate) REQUEST_REFUSED = "RequestRefused", Failing;
        /// The cluster signed a certificate for the coordinator that is already due for renewal. Check when the
        /// cluster's own CA expires.
        pub(crate) SHORT_LIVED_CERTIFICATE = "ShortLivedCertificate", Failing;
        /// The coordinator's `ca.crt` and `ca.key` are not a matching pair. Restore them, or delete their Secret to
        /// replace the CA and all that it signed.
        pub(crate) UNREADABLE_AUTHORITY = "UnreadableAuthority", Failing;
    }
}
