//! The requests that edge components send, told apart by signer, usages and subject.

use std::collections::BTreeSet;

use crate::pkcs10::RequestedIdentity;

pub(crate) const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";
pub(crate) const SERVING_SIGNER: &str = "kubernetes.io/kubelet-serving";

pub(crate) const NODE_PREFIX: &str = "system:node:";
pub(crate) const NODES: &str = "system:nodes";
pub(crate) const YURTHUB: &str = "openyurt:yurthub";
pub(crate) const TENANT_PREFIX: &str = "openyurt:tenant:";
const TUNNEL: &str = "openyurt:yurttunnel";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestShape {
    HubClient,
    Serving,
    TunnelProxyClient,
    TunnelAgentClient,
    YurtCoordinatorClient,
    PoolCoordinatorClient,
}

impl RequestShape {
    pub(crate) const ALL: [Self; 6] = [
        Self::HubClient,
        Self::Serving,
        Self::TunnelProxyClient,
        Self::TunnelAgentClient,
        Self::YurtCoordinatorClient,
        Self::PoolCoordinatorClient,
    ];

    pub(crate) fn of(signer: &str, usages: &[String], identity: &RequestedIdentity) -> Option<Self> {
        // Only an RSA key has a use for key encipherment, and newer clients leave it out.
        let usages: BTreeSet<&str> = usages.iter().map(String::as_str).filter(|it| *it != "key encipherment").collect();
        let is_for = |purpose| usages == BTreeSet::from(["digital signature", purpose]);
        match signer {
            CLIENT_SIGNER if is_for("client auth") => Self::of_client(identity),
            SERVING_SIGNER if is_for("server auth") => {
                let of_a_node = identity.organizations == [NODES] && identity.common_name.starts_with(NODE_PREFIX);
                (of_a_node && !identity.hosts.is_empty()).then_some(Self::Serving)
            }
            _ => None,
        }
    }

    fn of_client(identity: &RequestedIdentity) -> Option<Self> {
        let organizations: Vec<&str> = identity.organizations.iter().map(String::as_str).collect();
        let suits_a_hub = |group: &&str| [YURTHUB, NODES].contains(group) || group.starts_with(TENANT_PREFIX);
        match (organizations.as_slice(), identity.common_name.as_str()) {
            ([TUNNEL], "tunnel-proxy-client") => Some(Self::TunnelProxyClient),
            ([TUNNEL], "tunnel-agent-client") => Some(Self::TunnelAgentClient),
            ([only], name) => match (*only, name.strip_prefix(only)?) {
                ("openyurt:yurt-coordinator", ":apiserver" | ":node-lease-proxy-client") => {
                    Some(Self::YurtCoordinatorClient)
                }
                ("openyurt:pool-coordinator", ":apiserver" | ":node-lease-proxy-client") => {
                    Some(Self::PoolCoordinatorClient)
                }
                _ => None,
            },
            (several @ [_, _, ..], name) => {
                (name.starts_with(NODE_PREFIX) && several.iter().all(suits_a_hub)).then_some(Self::HubClient)
            }
            ([], _) => None,
        }
    }

    /// What the approval's message calls it.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::HubClient => "yurthub node client certificate",
            Self::Serving => "openyurt tls server certificate",
            Self::TunnelProxyClient => "tunnel-server proxy client certificate",
            Self::TunnelAgentClient => "tunnel-agent client certificate",
            Self::YurtCoordinatorClient => "yurtcoordinator-apiserver client certificate",
            Self::PoolCoordinatorClient => "poolcoordinator-apiserver client certificate",
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::HubClient => "yurthub-client",
            Self::Serving => "serving",
            Self::TunnelProxyClient => "tunnel-proxy-client",
            Self::TunnelAgentClient => "tunnel-agent-client",
            Self::YurtCoordinatorClient => "yurt-coordinator-client",
            Self::PoolCoordinatorClient => "pool-coordinator-client",
        }
    }
}
