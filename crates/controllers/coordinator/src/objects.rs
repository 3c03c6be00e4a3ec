//! What the cache keeps of a coordinator's Services, Secrets and certificate requests.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use yurt_api::{Key, Kind, Object, Record, Uid, condition::Condition, json::null_as_default, kind};
use yurt_runtime::View;

use crate::catalog::{CoordinatorServer, NamePrefix, SecretRole};

// No `Debug`, so that it cannot end up in a log.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Secret {
    data: BTreeMap<String, Option<String>>,
}

impl Record for Secret {
    const KIND: &'static Kind = kind::SECRET;
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Service {
    spec: ServiceSpec,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct ServiceSpec {
    #[serde(rename = "clusterIP")]
    cluster_ip: String,
    #[serde(deserialize_with = "null_as_default")]
    ports: Vec<ServicePort>,
}

#[derive(PartialEq, Deserialize)]
struct ServicePort {
    port: u16,
}

impl Record for Service {
    const KIND: &'static Kind = kind::SERVICE;
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct CertificateSigningRequest {
    status: RequestStatus,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct RequestStatus {
    certificate: Option<String>,
    #[serde(deserialize_with = "null_as_default")]
    conditions: Vec<Condition>,
}

impl Record for CertificateSigningRequest {
    const KIND: &'static Kind = kind::CERTIFICATE_SIGNING_REQUEST;
}

impl CertificateSigningRequest {
    pub(crate) fn certificate(&self) -> Option<String> {
        decode(self.status.certificate.as_deref()?)
    }

    pub(crate) fn is_refused(&self) -> bool {
        self.status.conditions.iter().any(|condition| matches!(condition.name.as_str(), "Denied" | "Failed"))
    }
}

/// `None` for what is empty or no base64.
pub(crate) fn decode(base64: &str) -> Option<String> {
    let bytes = STANDARD.decode(base64).ok().filter(|bytes| !bytes.is_empty())?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// How one of a coordinator's servers is reached.
#[derive(Debug)]
pub(crate) struct ServerAddress {
    pub(crate) socket: SocketAddr,
    /// DNS names and IP addresses.
    pub(crate) hosts: Vec<String>,
}

impl ServerAddress {
    pub(crate) fn url(&self) -> String {
        format!("https://{}", self.socket)
    }
}

/// One coordinator's Secrets as they were at one moment, so that a whole plan rests on the same versions.
#[derive(Clone)]
pub(crate) struct CoordinatorSecrets(BTreeMap<SecretRole, Arc<Object<Secret>>>);

impl CoordinatorSecrets {
    pub(crate) fn get(&self, role: SecretRole) -> Option<&Arc<Object<Secret>>> {
        self.0.get(&role)
    }

    pub(crate) fn entry(&self, role: SecretRole, name: &str) -> Option<String> {
        decode(self.get(role)?.data.get(name)?.as_deref()?)
    }

    /// Identifies their contents without showing them.
    pub(crate) fn versions(&self) -> Vec<(Uid, u64)> {
        self.0.values().map(|secret| (secret.meta.uid, secret.meta.version)).collect()
    }
}

/// The Services and Secrets that have one name prefix.
pub(crate) struct CoordinatorObjects<'a> {
    pub(crate) prefix: NamePrefix,
    pub(crate) namespace: &'a str,
    pub(crate) view: &'a View<'a>,
    pub(crate) secrets: CoordinatorSecrets,
}

impl<'a> CoordinatorObjects<'a> {
    /// `None` if neither Service exists, which means that there is no such coordinator.
    pub(crate) fn read(prefix: NamePrefix, namespace: &'a str, view: &'a View<'a>) -> Option<Self> {
        let key = |name: String| Key::new(namespace, &name);
        CoordinatorServer::ALL.into_iter().find_map(|server| view.get::<Service>(key(prefix.service(server))))?;
        let secrets = SecretRole::ALL.into_iter().filter_map(|role| Some((role, view.get(key(prefix.secret(role)))?)));
        Some(Self { prefix, namespace, view, secrets: CoordinatorSecrets(secrets.collect()) })
    }

    fn service(&self, server: CoordinatorServer) -> Option<Arc<Object<Service>>> {
        self.view.get(Key::new(self.namespace, &self.prefix.service(server)))
    }

    /// `None` until the Service has a cluster IP and a port.
    pub(crate) fn endpoint(&self, server: CoordinatorServer) -> Option<ServerAddress> {
        let service = self.service(server)?;
        let address: IpAddr = service.spec.cluster_ip.parse().ok()?;
        let (name, namespace) = (service.meta.name(), self.namespace);
        let mut hosts = vec![address.to_string(), name.to_owned()];
        hosts.extend(["", ".svc", ".svc.cluster.local"].map(|domain| format!("{name}.{namespace}{domain}")));
        // The API server shares etcd's pod.
        hosts.extend((server == CoordinatorServer::Etcd).then(|| Ipv4Addr::LOCALHOST.to_string()));
        Some(ServerAddress { socket: SocketAddr::new(address, service.spec.ports.first()?.port), hosts })
    }
}
