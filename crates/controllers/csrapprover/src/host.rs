//! The names and addresses that a serving certificate is valid for.

use std::{fmt, net::IpAddr};

use smol_str::{SmolStr, StrExt, ToSmolStr};
use yurt_api::address;

/// Pods reach their node's yurthub under the API server's names.
const HUB_NAMES: [&str; 4] =
    ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"];
/// yurthub's dummy interface under IPv6. Under IPv4 it has a link-local address.
const HUB_DUMMY_V6: [u16; 8] = [0xfd00, 0, 0, 0, 0, 0, 2, 1];

/// In canonical form, so that two spellings which a TLS client takes for the same are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ServingHost {
    Name(SmolStr),
    Address(IpAddr),
}

impl ServingHost {
    pub(crate) fn new(text: &str) -> Self {
        let text = text.strip_suffix('.').unwrap_or(text);
        address::parse(text).map_or_else(|| Self::Name(text.to_ascii_lowercase_smolstr()), Self::Address)
    }

    /// From the bytes of a certificate's IP address.
    pub(crate) fn of_octets(octets: &[u8]) -> Option<Self> {
        let address = <[u8; 4]>::try_from(octets).map(IpAddr::from).or(<[u8; 16]>::try_from(octets).map(IpAddr::from));
        Some(Self::Address(address.ok()?.to_canonical()))
    }

    /// From `host`, `host:port` or `[address]:port`.
    pub(crate) fn of_authority(authority: &str) -> Self {
        let parts = authority.strip_prefix('[').map_or_else(|| authority.split_once(':'), |rest| rest.split_once(']'));
        Self::new(parts.map_or(authority, |(host, _)| host))
    }

    /// Whether it means "this machine" on every node. No other node or Service can take such a host away by listing it.
    pub(crate) fn is_common(&self) -> bool {
        match self {
            Self::Name(name) => HUB_NAMES.contains(&name.as_str()),
            Self::Address(address) if address.is_loopback() || address.is_unspecified() => true,
            Self::Address(IpAddr::V4(address)) => address.is_link_local(),
            Self::Address(IpAddr::V6(address)) => address.is_unicast_link_local() || address.segments() == HUB_DUMMY_V6,
        }
    }

    /// What it is indexed under: an address, or a name's first two labels, which all names of one Service share.
    pub(crate) fn index_value(&self) -> SmolStr {
        match self {
            Self::Name(name) => name.match_indices('.').nth(1).map_or(name.as_str(), |(end, _)| &name[..end]).into(),
            Self::Address(address) => address.to_smolstr(),
        }
    }
}

impl fmt::Display for ServingHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // A requester chose the text, so it is escaped.
            Self::Name(name) => write!(f, "the name {:?}", name.as_str()),
            Self::Address(address) => write!(f, "the address {address}"),
        }
    }
}
