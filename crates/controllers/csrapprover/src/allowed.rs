//! The serving names that an administrator allows beyond the rule.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use yurt_api::names;

use crate::host::ServingHost;

#[derive(Default)]
pub(crate) struct AllowedHosts {
    exact: BTreeSet<ServingHost>,
    /// Each with its leading dot.
    domains: Vec<String>,
    ranges: Vec<IpNet>,
}

impl AllowedHosts {
    pub(crate) fn parse<'e>(entries: impl Iterator<Item = &'e str>) -> Result<Self> {
        let mut allowed = Self::default();
        for entry in entries {
            if let Ok(range) = entry.parse() {
                allowed.ranges.push(range);
                continue;
            }
            let host = ServingHost::new(entry);
            if let ServingHost::Name(name) = &host {
                let domain = name.strip_prefix("*.");
                let plain = domain.unwrap_or(name);
                // Digits and dots alone are a mistyped address.
                let is_numeric = plain.split('.').all(|label| label.parse::<u32>().is_ok());
                ensure!(
                    names::is_dns_subdomain(plain) && !is_numeric,
                    "--csr-allowed-serving-names: write {entry:?} as a DNS name, *.domain, an IP address or a CIDR range"
                );
                allowed.domains.extend(domain.map(|domain| format!(".{domain}")));
            }
            allowed.exact.insert(host);
        }
        Ok(allowed)
    }

    /// Whether an entry is this very host.
    pub(crate) fn lists(&self, host: &ServingHost) -> bool {
        self.exact.contains(host)
    }

    /// Whether it lies in a listed domain or range.
    pub(crate) fn covers(&self, host: &ServingHost) -> bool {
        match host {
            ServingHost::Name(name) => {
                names::is_dns_subdomain(name) && self.domains.iter().any(|domain| name.ends_with(domain))
            }
            ServingHost::Address(address) => self.ranges.iter().any(|range| range.contains(address)),
        }
    }
}
