//! What a coordinator's pod and yurthubs expect to find, and under which names.

use yurt_api::Key;

/// The name that one range of releases gave the coordinator. Every object's name starts with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NamePrefix(pub(crate) &'static str);

pub(crate) const NAME_PREFIXES: [NamePrefix; 2] = [NamePrefix("yurt-coordinator"), NamePrefix("pool-coordinator")];

impl NamePrefix {
    pub(crate) fn naming(object: &str) -> Option<Self> {
        NAME_PREFIXES.into_iter().find(|prefix| object.starts_with(prefix.0))
    }

    pub(crate) fn key(self) -> Key {
        Key::cluster(self.0)
    }

    pub(crate) fn secret(self, role: SecretRole) -> String {
        let suffix = match role {
            SecretRole::Authority => "ca-certs",
            SecretRole::Static => "static-certs",
            SecretRole::Dynamic => "dynamic-certs",
            SecretRole::Yurthub => "yurthub-certs",
            SecretRole::Monitoring => "monitoring-kubeconfig",
        };
        format!("{}-{suffix}", self.0)
    }

    pub(crate) fn service(self, server: CoordinatorServer) -> String {
        format!("{}-{}", self.0, if server == CoordinatorServer::Api { "apiserver" } else { "etcd" })
    }

    pub(crate) fn organization(self) -> String {
        format!("openyurt:{}", self.0)
    }
}

/// One of the five Secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SecretRole {
    /// The only one that no pod mounts and no yurthub reads.
    Authority,
    Static,
    Dynamic,
    Yurthub,
    Monitoring,
}

impl SecretRole {
    pub(crate) const ALL: [Self; 5] = [Self::Authority, Self::Static, Self::Dynamic, Self::Yurthub, Self::Monitoring];
}

pub(crate) const CA_CERTIFICATE: &str = "ca.crt";
pub(crate) const CA_KEY: &str = "ca.key";
/// The pair that signs and checks the coordinator's ServiceAccount tokens.
pub(crate) const ACCOUNT_KEY: &str = "sa.key";
pub(crate) const ACCOUNT_PUBLIC_KEY: &str = "sa.pub";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CoordinatorServer {
    Api,
    Etcd,
}

impl CoordinatorServer {
    pub(crate) const ALL: [Self; 2] = [Self::Api, Self::Etcd];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CertificateUsage {
    /// A client of the coordinator.
    Client,
    /// A client of the coordinator's API server, stored as one kubeconfig.
    Kubeconfig,
    Serving(CoordinatorServer),
    /// A client of the cluster, so signed by the cluster's CA.
    ClusterClient,
}

#[derive(Clone, Copy, Debug)]
enum CertificateSubject {
    Administrator,
    Component(&'static str),
}

/// A certificate that is not a CA, and where it is stored.
#[derive(Debug)]
pub(crate) struct LeafCertificate {
    pub(crate) role: SecretRole,
    stem: &'static str,
    subject: CertificateSubject,
    pub(crate) usage: CertificateUsage,
}

pub(crate) const LEAVES: [LeafCertificate; 8] = {
    use CertificateSubject::{Administrator, Component};
    use CertificateUsage::{Client, ClusterClient, Kubeconfig, Serving};
    const fn leaf(
        role: SecretRole,
        stem: &'static str,
        subject: CertificateSubject,
        usage: CertificateUsage,
    ) -> LeafCertificate {
        LeafCertificate { role, stem, subject, usage }
    }
    [
        leaf(SecretRole::Static, "apiserver-etcd-client", Component("etcd"), Client),
        leaf(SecretRole::Static, "apiserver-kubelet-client", Component("apiserver"), ClusterClient),
        leaf(SecretRole::Static, "admin.conf", Administrator, Kubeconfig),
        leaf(SecretRole::Dynamic, "apiserver", Component("apiserver"), Serving(CoordinatorServer::Api)),
        leaf(SecretRole::Dynamic, "etcd-server", Component("etcd"), Serving(CoordinatorServer::Etcd)),
        leaf(SecretRole::Yurthub, "{prefix}-yurthub-client", Administrator, Client),
        leaf(SecretRole::Yurthub, "node-lease-proxy-client", Component("node-lease-proxy-client"), ClusterClient),
        leaf(SecretRole::Monitoring, "kubeconfig", Component("monitoring"), Kubeconfig),
    ]
};

impl LeafCertificate {
    /// A kubeconfig's entry in its Secret; for the others, what comes before `.crt` and `.key`.
    pub(crate) fn stem(&self, prefix: NamePrefix) -> String {
        self.stem.replace("{prefix}", prefix.0)
    }

    pub(crate) fn pair_entries(&self, prefix: NamePrefix) -> [String; 2] {
        ["crt", "key"].map(|extension| format!("{}.{extension}", self.stem(prefix)))
    }

    /// Where its next key waits, in [`SecretRole::Authority`], until the cluster has signed for it.
    pub(crate) fn next_key_entry(&self) -> String {
        format!("{}.next-key", self.stem)
    }

    /// Its common name and organization.
    pub(crate) fn subject(&self, prefix: NamePrefix) -> (String, String) {
        match self.subject {
            CertificateSubject::Administrator => ("cluster-admin".into(), "system:masters".into()),
            CertificateSubject::Component(name) => (format!("{}:{name}", prefix.organization()), prefix.organization()),
        }
    }

    /// The server whose addresses it carries.
    pub(crate) fn server(&self) -> Option<CoordinatorServer> {
        match self.usage {
            CertificateUsage::Serving(server) => Some(server),
            CertificateUsage::Kubeconfig => Some(CoordinatorServer::Api),
            CertificateUsage::Client | CertificateUsage::ClusterClient => None,
        }
    }
}
