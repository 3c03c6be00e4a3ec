//! The conditions and reasons that the approver reports.

yurt_api::reports! {
    conditions {
        /// Set on a CertificateSigningRequest that may be signed.
        pub(crate) APPROVED = "Approved";
    }
    reasons {
        /// The manager approved the request, because it comes from an edge component that may have this certificate.
        pub(crate) AUTO_APPROVED = "AutoApproved", Normal;
        /// A tunnel server's request was approved although its credentials do not say on which node its pod runs.
        /// Kubernetes says so from version 1.30.
        pub(crate) NODE_NOT_VERIFIED = "NodeNotVerified", Waiting;
        /// The request stays Pending, because no edge component asks for this signer, usages and subject together.
        /// Approve or deny it by hand.
        pub(crate) UNKNOWN_SHAPE = "UnknownShape", Failing;
        /// The request stays Pending, because its subject or alternative names go beyond what the component needs. Find
        /// out who sent it, and deny it.
        pub(crate) UNSAFE_IDENTITY = "UnsafeIdentity", Failing;
        /// The request stays Pending, because its sender may not have this certificate. The message says who may.
        pub(crate) REQUESTER_NOT_ENTITLED = "RequesterNotEntitled", Failing;
        /// The request stays Pending, because it asks for a tenant's group that its sender is not in. If that is right,
        /// add the tenant to `--csr-allowed-tenants`.
        pub(crate) TENANT_NOT_ALLOWED = "TenantNotAllowed", Failing;
        /// The request stays Pending, because a bootstrap token asks for the name of an edge node that is in use. If
        /// the machine is being replaced, delete its Node first.
        pub(crate) NODE_IN_USE = "NodeInUse", Failing;
        /// The request stays Pending, because it asks for a name or address that is not shown to be its sender's. If it
        /// is, add it to `--csr-allowed-serving-names`.
        pub(crate) SERVING_NAME_NOT_ALLOWED = "ServingNameNotAllowed", Failing;
    }
}
