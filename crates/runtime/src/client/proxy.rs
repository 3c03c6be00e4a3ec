//! Which proxy a connection goes through, by kubectl's rules.

use std::net::IpAddr;

use anyhow::{Context, Result, bail};
use http::{HeaderValue, Uri};
use hyper_util::client::proxy::matcher::Matcher;

const SOCKS_PORT: u16 = 1080;

#[derive(Clone)]
pub(super) struct Proxy {
    /// Without the user and the password.
    pub(super) address: Uri,
    pub(super) protocol: Protocol,
}

#[derive(Clone)]
pub(super) enum Protocol {
    Connect { authorization: Option<HeaderValue> },
    Socks5 { login: Option<(String, String)> },
}

impl Proxy {
    /// The kubeconfig's `proxy_url` always applies. `HTTPS_PROXY` spares loopback, and whatever `NO_PROXY` lists.
    pub(super) fn choose(
        server: &Uri,
        proxy_url: Option<&str>,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>> {
        if let Some(url) = proxy_url.filter(|url| !url.is_empty()) {
            return Self::parse(url, server).map(Some).context("cannot use its proxy-url");
        }
        let variable = |names: [&str; 2]| names.into_iter().filter_map(&environment).find(|value| !value.is_empty());
        let exceptions = variable(["NO_PROXY", "no_proxy"]).unwrap_or_default();
        if server.scheme_str() != Some("https")
            || is_loopback(server)
            || exceptions.split(',').any(|entry| covers(entry.trim(), server))
        {
            return Ok(None);
        }
        let url = variable(["HTTPS_PROXY", "https_proxy"]);
        url.map(|url| Self::parse(&url, server)).transpose().context("cannot use $HTTPS_PROXY")
    }

    /// An error never quotes `url`, which may hold a password.
    fn parse(url: &str, server: &Uri) -> Result<Self> {
        let proxy = Matcher::builder().all(url).build().intercept(server);
        let (mut address, protocol) = match proxy.as_ref().map(|proxy| (proxy, proxy.uri().scheme_str())) {
            Some((proxy, Some("http" | "https"))) => {
                (proxy.uri().clone(), Protocol::Connect { authorization: proxy.basic_auth().cloned() })
            }
            Some((proxy, Some("socks5" | "socks5h"))) => {
                let login = proxy.raw_auth().map(|(user, password)| (user.into(), password.into()));
                (proxy.uri().clone(), Protocol::Socks5 { login })
            }
            _ => bail!("it must be a URL that begins with http://, https:// or socks5://"),
        };
        if matches!(protocol, Protocol::Socks5 { .. }) && address.port().is_none() {
            address = format!("socks5://{}:{SOCKS_PORT}", address.host().unwrap_or_default()).parse()?;
        }
        Ok(Self { address, protocol })
    }
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

/// Whether an entry of `NO_PROXY` names `server`. hyper knows names, addresses and ranges; Go adds ports and stars.
fn covers(entry: &str, server: &Uri) -> bool {
    let port = format!(":{}", server.port_u16().unwrap_or(443));
    let host = entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['[', ']']);
    match host.strip_prefix("*.").or_else(|| host.strip_prefix('.')) {
        Some(parent) => {
            server.host().unwrap_or_default().to_lowercase().ends_with(&format!(".{}", parent.to_lowercase()))
        }
        None => host == "*" || Matcher::builder().all("proxy").no(host).build().intercept(server).is_none(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &'static str, proxy_url: &str, https_proxy: &str, no_proxy: &str) -> Result<Option<String>> {
        let environment = |name: &str| match name {
            "https_proxy" => Some(https_proxy.to_owned()),
            "NO_PROXY" => Some(no_proxy.to_owned()),
            _ => Some(String::new()),
        };
        let proxy = Proxy::choose(&Uri::from_static(server), Some(proxy_url), environment)?;
        Ok(proxy.map(|proxy| proxy.address.to_string()))
    }

    #[test]
    fn the_environment_spares_loopback_and_its_exceptions() {
        for (server, no_proxy, is_direct) in [
            ("https://127.0.0.2:6443", "", true),
            ("https://[::1]:6443", "", true),
            ("https://localhost", "", true),
            ("http://api.example.test", "", true),
            ("https://api.example.test", "", false),
            ("https://api.example.test", "other.test,, <local>,", false),
            ("https://api.example.test", "other.test, Example.test,", true),
            ("https://api.example.test", "ample.test", false),
            ("https://api.example.test", "*.example.test", true),
            ("https://example.test", ".example.test", false),
            ("https://api.example.test", "api.example.test:443", true),
            ("https://api.example.test:6443", "api.example.test:443", false),
            ("https://192.0.2.7:6443", "192.0.2.0/24", true),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", true),
            ("https://192.0.2.7:6443", "198.51.100.0/24", false),
            ("https://192.0.2.7:6443", "a.test,*", true),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
        ] {
            let expected = (!is_direct).then(|| "http://proxy.test:3128/".to_owned());
            assert_eq!(chosen(server, "", "proxy.test:3128", no_proxy).unwrap(), expected, "{server} {no_proxy}");
        }
    }

    #[test]
    fn a_kubeconfigs_own_proxy_knows_no_exception() {
        let proxy = chosen("https://127.0.0.1", "socks5://me:secret@jump.test", "proxy.test", "*");
        assert_eq!(proxy.unwrap().as_deref(), Some("socks5://jump.test:1080/"));
    }

    #[test]
    fn an_unusable_proxy_is_refused_without_its_password() {
        let error = chosen("https://api.test", "", "ftp://me:secret@proxy.test", "").unwrap_err();
        let expected = "cannot use $HTTPS_PROXY: it must be a URL that begins with http://, https:// or socks5://";
        assert_eq!(format!("{error:#}"), expected);
    }
}
