//! The reasons that the webhook server reports.

yurt_api::reports! {
    reasons {
        /// One of the manager's two webhook configurations does not exist, so the API server does not call its webhooks.
        /// Upgrade the Helm release again, or apply the output of `yurt-manager manifests`.
        pub WEBHOOK_CONFIGURATION_MISSING = "WebhookConfigurationMissing", Failing;
    }
}
