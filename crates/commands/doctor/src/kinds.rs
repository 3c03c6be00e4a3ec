//! What the doctor reads beside the kinds that the controllers declare.

use yurt_api::{Kind, kind};
use yurt_runtime::{Grant, Verb};

// Controllers' own crates define these. The fallbacks are what OpenYurt v1.4 serves.
pub(crate) const PLATFORM_ADMIN: &Kind =
    &Kind::namespaced("iot.openyurt.io", "v1beta1", "PlatformAdmin", "platformadmins").or_version("v1alpha2");
pub(crate) const APP_SET: &Kind =
    &Kind::namespaced("apps.openyurt.io", "v1beta1", "YurtAppSet", "yurtappsets").or_version("v1alpha1");
pub(crate) const ENV_BINDING: &Kind = &Kind::namespaced("core.oam.dev", "v1alpha1", "EnvBinding", "envbindings");

pub(crate) const WEBHOOK_SECRET: &str = "yurt-manager-webhook-certs";

/// The rights that looking at an install needs, whichever controllers it runs.
pub fn grants() -> Vec<Grant> {
    let kinds = [
        kind::ADMISSION_POLICY,
        kind::ADMISSION_POLICY_BINDING,
        kind::CERTIFICATE_SIGNING_REQUEST,
        kind::CLUSTER_ROLE,
        kind::CLUSTER_ROLE_BINDING,
        kind::CONFIG_MAP,
        kind::CUSTOM_RESOURCE_DEFINITION,
        kind::DAEMON_SET,
        kind::DEPLOYMENT,
        kind::ENDPOINTS,
        kind::EVENT,
        kind::JOB,
        kind::LEASE,
        kind::MUTATING_WEBHOOKS,
        kind::NAMESPACE,
        kind::NODE,
        kind::POD,
        kind::ROLE,
        kind::ROLE_BINDING,
        kind::SERVICE,
        kind::VALIDATING_WEBHOOKS,
    ];
    kinds.into_iter().map(|kind| Grant::new(&[Verb::List], kind)).collect()
}
