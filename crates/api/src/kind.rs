//! Kinds of resource, and the ones that Kubernetes defines.

use std::fmt;

/// A kind of resource and where the API serves it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub group: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
    /// The version that we prefer.
    pub version: &'static str,
    /// Spoken to servers that lack the preferred version.
    pub fallback_version: Option<&'static str>,
}

impl Kind {
    pub const fn cluster(group: &'static str, version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { group, name, plural, namespaced: false, version, fallback_version: None }
    }

    pub const fn namespaced(
        group: &'static str,
        version: &'static str,
        name: &'static str,
        plural: &'static str,
    ) -> Self {
        Self { namespaced: true, ..Self::cluster(group, version, name, plural) }
    }

    pub const fn or_version(self, fallback: &'static str) -> Self {
        Self { fallback_version: Some(fallback), ..self }
    }

    /// The `apiVersion` of the preferred version.
    pub fn api_version(&self) -> String {
        self.api_version_at(self.version)
    }

    pub fn api_version_at(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    /// Whether an object with these `apiVersion` and `kind` fields is of this kind, in any version.
    pub fn describes(&self, api_version: &str, kind: &str) -> bool {
        self.name == kind && self.group == api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// Whether Kubernetes itself defines it.
    pub fn is_built_in(&self) -> bool {
        !self.group.contains('.') || self.group.ends_with(".k8s.io")
    }

    /// `<plural>.<group>`, which also names a CRD.
    pub fn resource(&self) -> String {
        if self.group.is_empty() { self.plural.to_owned() } else { format!("{}.{}", self.plural, self.group) }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

pub const CONFIG_MAP: &Kind = &Kind::namespaced("", "v1", "ConfigMap", "configmaps");
pub const ENDPOINTS: &Kind = &Kind::namespaced("", "v1", "Endpoints", "endpoints");
pub const EVENT: &Kind = &Kind::namespaced("", "v1", "Event", "events");
pub const NAMESPACE: &Kind = &Kind::cluster("", "v1", "Namespace", "namespaces");
pub const NODE: &Kind = &Kind::cluster("", "v1", "Node", "nodes");
pub const PERSISTENT_VOLUME: &Kind = &Kind::cluster("", "v1", "PersistentVolume", "persistentvolumes");
pub const PERSISTENT_VOLUME_CLAIM: &Kind =
    &Kind::namespaced("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims");
pub const POD: &Kind = &Kind::namespaced("", "v1", "Pod", "pods");
pub const SECRET: &Kind = &Kind::namespaced("", "v1", "Secret", "secrets");
pub const SERVICE: &Kind = &Kind::namespaced("", "v1", "Service", "services");
pub const SERVICE_ACCOUNT: &Kind = &Kind::namespaced("", "v1", "ServiceAccount", "serviceaccounts");

pub const CONTROLLER_REVISION: &Kind = &Kind::namespaced("apps", "v1", "ControllerRevision", "controllerrevisions");
pub const DAEMON_SET: &Kind = &Kind::namespaced("apps", "v1", "DaemonSet", "daemonsets");
pub const DEPLOYMENT: &Kind = &Kind::namespaced("apps", "v1", "Deployment", "deployments");
pub const STATEFUL_SET: &Kind = &Kind::namespaced("apps", "v1", "StatefulSet", "statefulsets");
pub const JOB: &Kind = &Kind::namespaced("batch", "v1", "Job", "jobs");

pub const RBAC: &str = "rbac.authorization.k8s.io";
pub const CLUSTER_ROLE: &Kind = &Kind::cluster(RBAC, "v1", "ClusterRole", "clusterroles");
pub const CLUSTER_ROLE_BINDING: &Kind = &Kind::cluster(RBAC, "v1", "ClusterRoleBinding", "clusterrolebindings");
pub const ROLE: &Kind = &Kind::namespaced(RBAC, "v1", "Role", "roles");
pub const ROLE_BINDING: &Kind = &Kind::namespaced(RBAC, "v1", "RoleBinding", "rolebindings");

pub const LEASE: &Kind = &Kind::namespaced("coordination.k8s.io", "v1", "Lease", "leases");
pub const ENDPOINT_SLICE: &Kind =
    &Kind::namespaced("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices").or_version("v1beta1");
pub const CERTIFICATE_SIGNING_REQUEST: &Kind =
    &Kind::cluster("certificates.k8s.io", "v1", "CertificateSigningRequest", "certificatesigningrequests")
        .or_version("v1beta1");

pub const CUSTOM_RESOURCE_DEFINITION: &Kind =
    &Kind::cluster("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions");
pub const MUTATING_WEBHOOKS: &Kind = &Kind::cluster(
    "admissionregistration.k8s.io",
    "v1",
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
);
pub const VALIDATING_WEBHOOKS: &Kind = &Kind::cluster(
    "admissionregistration.k8s.io",
    "v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
);
pub const ADMISSION_POLICY: &Kind =
    &Kind::cluster("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
pub const ADMISSION_POLICY_BINDING: &Kind = &Kind::cluster(
    "admissionregistration.k8s.io",
    "v1",
    "ValidatingAdmissionPolicyBinding",
    "validatingadmissionpolicybindings",
);
