//! How the API server finds us.

use std::net::Ipv6Addr;

use k8s_openapi::{
    api::admissionregistration::v1::{
        MutatingWebhook, MutatingWebhookConfiguration, RuleWithOperations, ServiceReference, ValidatingWebhook,
        ValidatingWebhookConfiguration, WebhookClientConfig,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::{Value, json};
use yurt_api::json;
use yurt_runtime::{
    Hook,
    admission::{AdmissionPhase, configuration},
};

pub const CONVERT_PATH: &str = "/convert";
/// In seconds, for the hooks on built-in kinds.
pub(crate) const FAIL_OPEN_TIMEOUT: u8 = 3;

#[derive(Clone, Debug)]
pub enum WebhookEndpoint {
    /// Inside the cluster.
    Service { namespace: String, name: String },
    /// Outside it.
    Host { host: String, port: u16 },
}

impl WebhookEndpoint {
    /// The name that our certificate must have.
    pub fn server_name(&self) -> String {
        match self {
            Self::Service { namespace, name } => format!("{name}.{namespace}.svc"),
            Self::Host { host, .. } => host.clone(),
        }
    }

    /// A `clientConfig` without its `caBundle`.
    pub fn client_config(&self, path: &str) -> Value {
        json!(self.typed_client_config(path))
    }

    /// A hook's entry in its webhook configuration.
    pub fn entry(&self, hook: &Hook) -> Value {
        json!(self.webhook(hook))
    }

    /// The configuration for those of `hooks` that are of `phase`, without a `caBundle`.
    pub fn configuration<'h>(&self, phase: AdmissionPhase, hooks: impl Iterator<Item = &'h Hook>) -> Value {
        let metadata = ObjectMeta { name: Some(configuration(phase).1.into()), ..Default::default() };
        let webhooks = hooks.filter(|hook| hook.phase == phase).map(|hook| self.webhook(hook));
        match phase {
            AdmissionPhase::Mutating => {
                json!(MutatingWebhookConfiguration { metadata, webhooks: Some(webhooks.map(mutating).collect()) })
            }
            AdmissionPhase::Validating => {
                json!(ValidatingWebhookConfiguration { metadata, webhooks: Some(webhooks.collect()) })
            }
        }
    }

    fn typed_client_config(&self, path: &str) -> WebhookClientConfig {
        let at_url = |url| WebhookClientConfig { url: Some(url), ..Default::default() };
        match self.clone() {
            Self::Service { namespace, name } => WebhookClientConfig {
                service: Some(ServiceReference { namespace, name, path: Some(path.into()), port: Some(443) }),
                ..Default::default()
            },
            Self::Host { host, port } if host.parse::<Ipv6Addr>().is_ok() => {
                at_url(format!("https://[{host}]:{port}{path}"))
            }
            Self::Host { host, port } => at_url(format!("https://{host}:{port}{path}")),
        }
    }

    /// We set no field that only a mutating webhook has, so this type serves both phases.
    fn webhook(&self, hook: &Hook) -> ValidatingWebhook {
        let (policy, timeout) = if hook.fails_open() { ("Ignore", FAIL_OPEN_TIMEOUT) } else { ("Fail", 10) };
        let versions = std::iter::once(hook.kind.version).chain(hook.kind.fallback_version);
        let operations = hook.operations.iter().map(|operation| json::text(&json!(operation)).to_owned());
        ValidatingWebhook {
            name: hook.name.into(),
            client_config: self.typed_client_config(hook.path),
            rules: Some(vec![RuleWithOperations {
                api_groups: Some(vec![hook.kind.group.into()]),
                api_versions: Some(versions.map(Into::into).collect()),
                resources: Some(vec![hook.resource()]),
                operations: Some(operations.collect()),
                scope: Some("*".into()),
            }]),
            admission_review_versions: vec!["v1".into(), "v1beta1".into()],
            failure_policy: Some(policy.into()),
            side_effects: "None".into(),
            timeout_seconds: Some(timeout.into()),
            ..Default::default()
        }
    }
}

fn mutating(webhook: ValidatingWebhook) -> MutatingWebhook {
    MutatingWebhook {
        admission_review_versions: webhook.admission_review_versions,
        client_config: webhook.client_config,
        failure_policy: webhook.failure_policy,
        match_conditions: webhook.match_conditions,
        match_policy: webhook.match_policy,
        name: webhook.name,
        namespace_selector: webhook.namespace_selector,
        object_selector: webhook.object_selector,
        reinvocation_policy: None,
        rules: webhook.rules,
        side_effects: webhook.side_effects,
        timeout_seconds: webhook.timeout_seconds,
    }
}
