//! What was read of the install itself.

use jiff::Timestamp;
use serde::Deserialize;
use yurt_api::{Key, Kind, crd::CustomKind, json, keys, kind};
use yurt_install::{
    deployed::{DeployedManager, ObjectList},
    upgrade,
};
use yurt_pki::Certificate;
use yurt_runtime::{
    Grant, SERVICE_ACCOUNT,
    admission::AdmissionPhase,
    checks::{CheckResult, ClusterSnapshot, ManagerOrigin, SimulatedRun},
};

use crate::objects::{ServiceReference, WebhookClientConfig, WebhookConfiguration};

/// What the operator's command line adds to what is in the cluster.
#[derive(Default)]
pub struct DoctorRequest {
    /// The Lease that the flags name; `None` if they switch the election off.
    pub lease: Option<String>,
    /// Why this release refuses the Deployment's flags, if it does.
    pub refused_flags: Option<String>,
    /// Whether going back to OpenYurt is planned.
    pub rollback: bool,
}

/// What this release needs under the install's flags.
#[derive(Default)]
pub(crate) struct InstallNeeds {
    pub(crate) controllers: Vec<&'static str>,
    pub(crate) used_kinds: Vec<&'static CustomKind>,
    pub(crate) grants: Vec<Grant>,
    /// The path of each admission webhook.
    pub(crate) hooks: Vec<(AdmissionPhase, &'static str)>,
}

impl InstallNeeds {
    /// The used kinds that have older versions.
    pub(crate) fn converted_kinds(&self) -> impl Iterator<Item = &'static Kind> {
        self.used_kinds.iter().filter(|custom| !custom.conversions.is_empty()).map(|custom| custom.kind)
    }
}

/// A read of one object in a version that it is not stored in.
pub(crate) struct ConversionAttempt {
    pub(crate) crd: String,
    pub(crate) failure: Option<String>,
}

/// Of Secrets it holds only certificates, never keys.
pub(crate) struct InstallFacts {
    pub(crate) manager: DeployedManager,
    pub(crate) request: DoctorRequest,
    pub(crate) needs: InstallNeeds,
    /// A time just before the Leases were read.
    pub(crate) now: Timestamp,
    pub(crate) server_minor: Option<u32>,

    pub(crate) leases: ObjectList,
    pub(crate) manager_pods: ObjectList,

    pub(crate) crds: ObjectList,
    pub(crate) conversions: CheckResult<Vec<ConversionAttempt>>,
    /// The Services through which the webhooks are called.
    pub(crate) services: ObjectList,
    pub(crate) endpoints: ObjectList,
    /// The chain in the webhook Secret, leaf first.
    pub(crate) served: CheckResult<Vec<Certificate>>,

    pub(crate) cluster_roles: ObjectList,
    pub(crate) cluster_role_bindings: ObjectList,
    pub(crate) roles: ObjectList,
    pub(crate) role_bindings: ObjectList,
}

/// One place where the API server is told to call the manager.
pub(crate) struct WebhookCall {
    /// The kind and name of the webhook configuration or CRD that says so.
    pub(crate) holder_kind: String,
    pub(crate) holder_name: String,
    pub(crate) config: WebhookClientConfig,
}

impl WebhookCall {
    pub(crate) fn holder(&self) -> String {
        format!("{} {}", self.holder_kind, self.holder_name)
    }

    pub(crate) fn service(&self) -> Option<Key> {
        self.config.service.as_ref().map(ServiceReference::key)
    }

    pub(crate) fn url(&self) -> Option<http::Uri> {
        self.config.url.as_ref()?.parse().ok()
    }
}

impl InstallFacts {
    /// Before anything but the manager has been read.
    pub(crate) fn new(manager: DeployedManager, request: DoctorRequest) -> Self {
        Self {
            manager,
            request,
            needs: InstallNeeds::default(),
            now: Timestamp::UNIX_EPOCH,
            server_minor: None,
            leases: ObjectList::default(),
            manager_pods: ObjectList::default(),
            crds: ObjectList::default(),
            conversions: Ok(Vec::new()),
            services: ObjectList::default(),
            endpoints: ObjectList::default(),
            served: Ok(Vec::new()),
            cluster_roles: ObjectList::default(),
            cluster_role_bindings: ObjectList::default(),
            roles: ObjectList::default(),
            role_bindings: ObjectList::default(),
        }
    }

    /// What the controllers' checks are told of the install. Their lists and the simulated run are still empty.
    pub(crate) fn snapshot(&self) -> ClusterSnapshot {
        ClusterSnapshot {
            origin: self.origin(),
            deployed_flags: self.manager.deployment().map(|_| self.manager.flags()),
            controllers: self.needs.controllers.clone(),
            rollback_planned: self.request.rollback,
            now: self.now,
            server_minor: self.server_minor,
            lists: Vec::new(),
            simulated: SimulatedRun::default(),
        }
    }

    pub(crate) fn origin(&self) -> CheckResult<ManagerOrigin> {
        let deployment = self.manager.deployment()?;
        if deployment.as_ref().is_some_and(|found| found.spec.template.meta.labels.contains(keys::MANAGER)) {
            return Ok(ManagerOrigin::Ours);
        }
        // Outside the cluster, or under a hand-written Deployment, only the roles tell.
        let has_role = |name| self.cluster_roles.named(name).map(|found| found.is_some());
        Ok(if has_role(SERVICE_ACCOUNT)? {
            ManagerOrigin::Ours
        } else if deployment.is_some() || has_role("yurt-manager-basecontroller")? || has_role("yurt-manager-role")? {
            ManagerOrigin::Upstream
        } else if self.manager.configurations.all()?.is_empty() {
            ManagerOrigin::Nothing
        } else {
            ManagerOrigin::Ours
        })
    }

    /// One for each admission entry and each conversion webhook.
    pub(crate) fn webhook_calls(&self) -> CheckResult<Vec<WebhookCall>> {
        let mut calls = Vec::new();
        for configuration in self.manager.configurations.decode::<WebhookConfiguration>()? {
            let WebhookConfiguration { kind, webhooks } = configuration.body;
            calls.extend(webhooks.into_iter().map(|entry| WebhookCall {
                holder_kind: kind.clone(),
                holder_name: configuration.meta.name().into(),
                config: entry.client_config,
            }));
        }
        calls.extend(self.crds.all()?.iter().filter(|crd| upgrade::converts(crd)).map(|crd| {
            let config = crd.pointer("/spec/conversion/webhook/clientConfig");
            WebhookCall {
                holder_kind: kind::CUSTOM_RESOURCE_DEFINITION.name.into(),
                holder_name: json::text(&crd["metadata"]["name"]).into(),
                config: config.and_then(|config| WebhookClientConfig::deserialize(config).ok()).unwrap_or_default(),
            }
        }));
        Ok(calls)
    }

    /// Whether the manager keeps its certificate in a folder, as one outside the cluster does by default.
    pub(crate) fn keeps_certificate_in_folder(&self) -> CheckResult<bool> {
        if self.manager.deployment()?.is_some() {
            let (writer, host) = (self.manager.variable("WEBHOOK_CERT_WRITER"), self.manager.variable("WEBHOOK_HOST"));
            return Ok(writer.map_or(host.is_some(), |writer| writer.eq_ignore_ascii_case("fs")));
        }
        let calls_no_service = self.webhook_calls()?.iter().all(|call| call.service().is_none());
        Ok(calls_no_service && self.served.as_ref().map_err(Clone::clone)?.is_empty())
    }
}
