//! The flags and environment of the manager itself.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    num::NonZeroU32,
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::ArgMatches;
use yurt_api::{Key, names};
use yurt_install::{Install, upgrade::WebhookService};
use yurt_runtime::{
    ManagerSettings, RateLimit, Registration, flags,
    leader::{Election, ElectionTiming},
};
use yurt_webhook::{CertificateStorage, TrustedCallers, WebhookAccess, WebhookEndpoint};

use super::selection;
use crate::{controllers, logging};

#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct Options {
    /// Print the version and exit
    #[arg(long)]
    pub(crate) version: bool,

    /// Credentials; otherwise $KUBECONFIG, the pod's account, then ~/.kube/config
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<String>,

    /// The namespace of the Lease, the webhook Secret and Service, and other objects of our own
    #[arg(long, value_name = "NAME", default_value = "kube-system")]
    working_namespace: String,

    /// What to run: a name turns a controller on, -name turns it off, * is all the rest; the first mention decides
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = selection::DEFAULT)]
    controllers: Vec<String>,

    /// Create and upgrade the CRDs of the enabled controllers at start
    #[arg(long)]
    pub(crate) apply_crds: bool,

    /// Webhooks on built-in kinds to turn off, or * for all
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    disable_independent_webhooks: Vec<String>,

    /// Where /metrics is served; 0 turns it off
    #[arg(long, value_name = "HOST:PORT", default_value = ":10271", value_parser = ListenAddress::parse)]
    pub(crate) metrics_addr: ListenAddress,

    /// Where /healthz and /readyz are served; 0 turns them off
    #[arg(long, value_name = "HOST:PORT", default_value = ":10272", value_parser = ListenAddress::parse)]
    pub(crate) health_probe_addr: ListenAddress,

    /// The webhook server's port, unless WEBHOOK_PORT is set
    #[arg(long, value_name = "PORT", default_value_t = 10273, value_parser = clap::value_parser!(u16).range(1..))]
    webhook_port: u16,

    /// The webhook server's address; all addresses by default
    #[arg(long, value_name = "IP")]
    webhook_bind_address: Option<IpAddr>,

    /// Answer only admission reviews that come with a client certificate from a CA in this file
    #[arg(long, value_name = "FILE")]
    webhook_client_ca_file: Option<PathBuf>,

    /// The common names or DNS names that such a certificate may have; any by default
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "webhook_client_ca_file")]
    webhook_client_names: Vec<String>,

    /// Dry runs and reads a second that each webhook may send to the API server, and ten times as many at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_QPS)]
    webhook_api_qps: NonZeroU32,

    /// How long webhooks keep answering after SIGTERM, while the Service stops sending calls here
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = flags::duration)]
    pub(crate) shutdown_delay: Duration,

    /// Requests a second for each controller; 0 or less means the default
    #[arg(long, value_name = "N", default_value_t = DEFAULT_QPS.get().into())]
    rest_config_qps: i64,

    /// Requests that each controller may send at once; 0 or less means the default
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BURST.get().into())]
    rest_config_burst: i64,

    /// Write only while holding the Lease
    #[arg(long, default_value_t = true)]
    leader_elect: bool,

    #[arg(long, default_value_t = true, hide = true)]
    enable_leader_election: bool,

    /// The Lease's name
    #[arg(long, value_name = "NAME", default_value = yurt_runtime::leader::DEFAULT_LEASE)]
    pub(super) leader_elect_resource_name: String,

    /// How long others wait for a silent leader; 0s means the default
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = flags::duration)]
    leader_elect_lease_duration: Duration,

    /// How long a leader keeps writing without renewing the Lease; 0s means the default
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flags::duration)]
    leader_elect_renew_deadline: Duration,

    /// How often the Lease is renewed or tried for; 0s means the default
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = flags::duration)]
    leader_elect_retry_period: Duration,

    /// Verbosity: 1 also logs the flags, and 4 every write with its reason
    #[arg(long, short, value_name = "LEVEL", default_value_t = 0)]
    pub(crate) v: u32,

    /// The log's format
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    pub(crate) logging_format: logging::LogFormat,
}

const DEFAULT_QPS: NonZeroU32 = NonZeroU32::new(50).unwrap();
const DEFAULT_BURST: NonZeroU32 = NonZeroU32::new(100).unwrap();

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Options {
    pub(crate) fn kubeconfig(&self) -> Option<PathBuf> {
        self.kubeconfig.as_deref().filter(|path| !path.is_empty()).map(Into::into)
    }

    /// The enabled controllers and where they run, and a line for each name that selects nothing.
    pub(crate) fn install(&self, matches: &ArgMatches) -> Result<(Install, Vec<String>)> {
        let namespace = self.working_namespace.clone();
        ensure!(names::is_dns_label(&namespace), "--working-namespace: {namespace:?} cannot name a namespace");
        let chosen = selection::choose(&self.controllers, &self.disable_independent_webhooks)?;
        let names = chosen.enabled.iter().map(|registration| registration.name).collect();
        let settings = self.settings(names);
        let enable = |registration: &&Registration| registration.enable(matches, &settings);
        let controllers = chosen.enabled.iter().chain(&chosen.granted_stand_ins).map(enable);
        let stand_ins = chosen.other_stand_ins.iter().map(enable).collect::<Result<_>>()?;

        let mut kinds: Vec<_> = controllers::all().flat_map(|registration| registration.defines).copied().collect();
        kinds.sort_by_key(|custom| custom.kind);
        kinds.dedup_by_key(|custom| custom.kind);

        let name = variable("SERVICE_NAME").unwrap_or("yurt-manager-webhook-service".into());
        let service = WebhookService { namespace: namespace.clone(), name: name.clone() };
        let host = variable("WEBHOOK_HOST");
        let storage =
            if variable("WEBHOOK_CERT_WRITER").map_or(host.is_some(), |writer| writer.eq_ignore_ascii_case("fs")) {
                CertificateStorage::Folder(
                    variable("WEBHOOK_CERT_DIR").map_or_else(CertificateStorage::default_folder, Into::into),
                )
            } else {
                CertificateStorage::Secret(Key::new(
                    &namespace,
                    &variable("SECRET_NAME").unwrap_or("yurt-manager-webhook-certs".into()),
                ))
            };
        let endpoint = if let Some(host) = host {
            let usable = host.parse::<IpAddr>().is_ok() || names::is_dns_subdomain(&host.to_ascii_lowercase());
            ensure!(usable, "WEBHOOK_HOST: {host:?} must be a host name or an IP address, with no scheme or port");
            WebhookEndpoint::Host { host, port: self.webhook_port()? }
        } else {
            WebhookEndpoint::Service { namespace: namespace.clone(), name }
        };
        let (controllers, user) = (controllers.collect::<Result<_>>()?, settings.user.clone());
        let (lease, in_use) = (self.lease(), chosen.named);
        Ok((
            Install { namespace, user, controllers, stand_ins, in_use, kinds, lease, service, endpoint, storage },
            chosen.remarks,
        ))
    }

    pub(crate) fn settings(&self, controllers: Vec<&'static str>) -> ManagerSettings {
        let lease = (self.leader_elect && self.enable_leader_election).then(|| self.leader_elect_resource_name.clone());
        ManagerSettings { namespace: self.working_namespace.clone(), controllers, lease, ..ManagerSettings::default() }
    }

    fn webhook_port(&self) -> Result<u16> {
        variable("WEBHOOK_PORT").map_or(Ok(self.webhook_port), |text| {
            text.parse().ok().filter(|port| *port > 0).with_context(|| format!("WEBHOOK_PORT: {text:?} is not a port"))
        })
    }

    pub(crate) fn webhook_address(&self) -> Result<ListenAddress> {
        let port = self.webhook_port()?;
        Ok(self.webhook_bind_address.map_or(ListenAddress::any(port), |ip| ListenAddress(vec![(ip, port).into()])))
    }

    pub(crate) fn webhook_access(&self) -> Result<WebhookAccess> {
        let names = self.webhook_client_names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        let callers = self.webhook_client_ca_file.clone().map(|file| TrustedCallers::new(file, names.collect()));
        Ok(WebhookAccess {
            callers: callers.transpose().context("--webhook-client-ca-file")?,
            api_qps: self.webhook_api_qps,
        })
    }

    pub(crate) fn rate_limit(&self) -> RateLimit {
        let positive = |value: i64| NonZeroU32::new(value.clamp(0, 1_000_000).try_into().ok()?);
        RateLimit {
            per_second: positive(self.rest_config_qps).unwrap_or(DEFAULT_QPS),
            burst: positive(self.rest_config_burst).unwrap_or(DEFAULT_BURST),
        }
    }

    /// The Lease that managers compete for.
    pub(crate) fn lease(&self) -> Key {
        Key::new(&self.working_namespace, &self.leader_elect_resource_name)
    }

    pub(crate) fn election(&self) -> Result<Option<Election>> {
        if !(self.leader_elect && self.enable_leader_election) {
            return Ok(None);
        }
        let name = &self.leader_elect_resource_name;
        ensure!(names::is_dns_subdomain(name), "--leader-elect-resource-name: {name:?} cannot name a Lease");
        let or = |given: Duration, seconds| if given.is_zero() { Duration::from_secs(seconds) } else { given };
        let timing = ElectionTiming::new(
            or(self.leader_elect_lease_duration, 15),
            or(self.leader_elect_renew_deadline, 10),
            or(self.leader_elect_retry_period, 2),
        );
        Ok(Some(Election::new(self.lease(), timing.context("--leader-elect-* flags")?)))
    }
}

/// Addresses to try in turn. None means that the server is off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ListenAddress(pub(crate) Vec<SocketAddr>);

impl ListenAddress {
    /// Both IP versions where the host has them.
    fn any(port: u16) -> Self {
        Self(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()])
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        match text.strip_prefix(':').map(str::parse) {
            _ if matches!(text, "" | "0") => Ok(Self(Vec::new())),
            Some(Ok(port)) => Ok(Self::any(port)),
            _ => text
                .to_socket_addrs()
                .map(|found| Self(found.collect()))
                .map_err(|error| format!("{error}; write it like :10271")),
        }
    }
}
