//! IP addresses that sites report, and that we pass on to objects which many sites share.

use std::net::IpAddr;

/// An address in the one form that every release of Kubernetes takes: an IPv4 address that is written as IPv6 becomes
/// IPv4. One with leading zeros is ambiguous, and so is none.
pub fn parse(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().ok().map(|address| address.to_canonical())
}

/// An address at which another machine could reach the one that reports it, or why it is none.
pub fn parse_remote(text: &str) -> Result<IpAddr, &'static str> {
    match parse(text) {
        None => Err("is not an IP address without leading zeros"),
        Some(address) if address.is_unspecified() => Err("is the unspecified address"),
        Some(address) if address.is_loopback() => Err("is a loopback address"),
        Some(address) if address.is_multicast() => Err("is a multicast address"),
        Some(address) => Ok(address),
    }
}

/// Like [`parse_remote`], for Endpoints.
pub fn parse_endpoint(text: &str) -> Result<IpAddr, &'static str> {
    let address = parse_remote(text)?;
    let is_link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    if is_link_local { Err("is a link-local address") } else { Ok(address) }
}

/// Whether Kubernetes would take `text` for an IPv4 address. It overlooks leading zeros there.
pub fn resembles_ipv4(text: &str) -> bool {
    text.split('.').count() == 4 && text.split('.').all(|part| part.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_strict_validation_takes_can_be_an_endpoint() {
        for (text, written) in [("::ffff:192.0.2.1", "192.0.2.1"), ("2001:DB8:0::1", "2001:db8::1")] {
            assert_eq!(parse_endpoint(text).unwrap().to_string(), written);
        }
        for text in ["", "192.0.02.1", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1", "169.254.7.7", "fe80::1", "ff02::1"]
        {
            assert!(parse_endpoint(text).is_err(), "{text}");
        }
    }
}
