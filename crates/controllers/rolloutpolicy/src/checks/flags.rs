//! The flags by which an administrator names the sources. No error quotes a URL, which may hold a password.

use std::{collections::BTreeMap, net::IpAddr};

use anyhow::{Result, anyhow, bail, ensure};
use http::{Uri, uri::Authority};
use yurt_api::names;

use super::source::{MetricSource, QUERY_PATH};

pub(super) const SOURCE_FLAG: &str = "metric-source";

// These are plain text, because clap would quote a value that it refuses.
#[derive(clap::Args)]
pub(crate) struct Flags {
    /// A Prometheus server that the checks of a RolloutPolicy may ask by this name; repeat it for each server
    #[arg(long = SOURCE_FLAG, value_name = "NAME=URL")]
    metric_sources: Vec<String>,
    /// The authorities that may sign that source's certificate, in place of the system's
    #[arg(long = "metric-source-ca-file", value_name = "NAME=FILE")]
    source_ca_files: Vec<String>,
    /// The bearer token for that source, which must use https or be on loopback
    #[arg(long = "metric-source-token-file", value_name = "NAME=FILE")]
    source_token_files: Vec<String>,
}

impl Flags {
    /// By name. It opens no file, because the commands get these flags too.
    pub(super) fn sources(&self) -> Result<BTreeMap<String, MetricSource>> {
        let mut ca_files = by_name("metric-source-ca-file", "FILE", &self.source_ca_files)?;
        let mut token_files = by_name("metric-source-token-file", "FILE", &self.source_token_files)?;
        let mut sources = BTreeMap::new();
        for (name, url) in by_name(SOURCE_FLAG, "URL", &self.metric_sources)? {
            let url = parse_url(url).map_err(|problem| anyhow!("--{SOURCE_FLAG} {name}: {problem}"))?;
            let (ca_file, token_file) = (ca_files.remove(&name), token_files.remove(&name));
            let is_encrypted = url.scheme_str() == Some("https");
            ensure!(is_encrypted || ca_file.is_none(), "--metric-source-ca-file {name}: the source's URL is not https");
            ensure!(
                is_encrypted || is_loopback(&url) || token_file.is_none(),
                "--metric-source-token-file {name}: the token would cross the network in the clear; use an https URL"
            );
            sources.insert(name, MetricSource::new(url, ca_file.map(Into::into), token_file.map(Into::into)));
        }
        for (flag, left) in [("ca-file", ca_files), ("token-file", token_files)] {
            if let Some(name) = left.keys().next() {
                bail!("--{SOURCE_FLAG}-{flag} {name}: no --{SOURCE_FLAG} has this name");
            }
        }
        Ok(sources)
    }
}

/// The name and the rest of `NAME=REST`.
pub(super) fn split(value: &str) -> Option<(String, &str)> {
    let (name, rest) = value.split_once('=')?;
    Some((name.trim().to_lowercase(), rest.trim())).filter(|(name, rest)| names::is_dns_label(name) && !rest.is_empty())
}

fn by_name<'v>(flag: &str, what: &str, values: &'v [String]) -> Result<BTreeMap<String, &'v str>> {
    let mut named = BTreeMap::new();
    for value in values.iter().filter(|value| !value.trim().is_empty()) {
        let Some((name, rest)) = split(value) else {
            bail!("--{flag}: write NAME={what}, with a name of letters, digits and dashes");
        };
        ensure!(
            named.insert(name.clone(), rest).is_none_or(|other| other == rest),
            "--{flag} {name}: it is given twice"
        );
    }
    Ok(named)
}

/// The address below which the API lies.
fn parse_url(text: &str) -> Result<Uri, &'static str> {
    const MALFORMED: &str = "write a URL such as https://prometheus.example:9090";
    if text.contains('@') {
        return Err("the URL may not hold a user or a password; use --metric-source-token-file");
    }
    if text.contains(['?', '#']) {
        return Err("the URL may have a path, but nothing after a ? or #");
    }
    let text = text.trim_end_matches('/');
    let url: Uri = text.strip_suffix(QUERY_PATH).unwrap_or(text).parse().map_err(|_| MALFORMED)?;
    // A port that is not a number would be read as the default one.
    let is_whole = |at: &Authority| !at.host().is_empty() && (at.port().is_some() || at.as_str() == at.host());
    let is_usable = matches!(url.scheme_str(), Some("http" | "https")) && url.authority().is_some_and(is_whole);
    if is_usable { Ok(url) } else { Err(MALFORMED) }
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
