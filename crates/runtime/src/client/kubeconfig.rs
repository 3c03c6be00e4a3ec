//! Finds the server and the user, by kubectl's rules.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::Uri;
use kube::{
    Config,
    config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::proxy::Proxy;

/// Where the settings come from.
pub(super) enum ConfigSource {
    Pod,
    /// The context is fixed at the first reading, so `kubectl config use-context` cannot move a running process.
    Files {
        paths: Vec<PathBuf>,
        context: String,
    },
}

#[derive(Clone)]
pub(super) struct ConnectionConfig {
    pub(super) config: Config,
    pub(super) proxy: Option<Proxy>,
}

impl ConfigSource {
    /// The first of `kubeconfig`, `$KUBECONFIG`, the pod's account and `~/.kube/config`.
    pub(super) fn find(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<(Self, ConnectionConfig)> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let paths: Vec<PathBuf> = if let Some(path) = kubeconfig {
            vec![path.into()]
        } else if let Some(list) = variable("KUBECONFIG") {
            std::env::split_paths(&list).filter(|path| !is_missing(path)).collect()
        } else if variable("KUBERNETES_SERVICE_HOST").is_some() {
            return Ok((Self::Pod, of_pod()?));
        } else {
            let path = std::env::home_dir().map(|home| home.join(".kube/config")).filter(|path| !is_missing(path));
            vec![path.context("found no credentials; pass --kubeconfig")?]
        };
        ensure!(!paths.is_empty(), "found no credentials, as no file in $KUBECONFIG exists; pass --kubeconfig");
        let read = || {
            let merged = merge(&paths)?;
            let context = context.or(merged.current_context.as_deref()).context("it has no current-context")?;
            anyhow::Ok((context.to_owned(), of_context(&merged, context)?))
        };
        let (context, settings) = read().with_context(|| describe_files(&paths))?;
        Ok((Self::Files { paths, context }, settings))
    }

    /// `known`, with the user and the authorities that the source has now.
    pub(super) fn read_again(&self, known: &ConnectionConfig) -> Result<ConnectionConfig> {
        let fresh = match self {
            Self::Pod => of_pod()?.config,
            // A pipe can be read only once.
            Self::Files { paths, .. } if !paths.iter().all(|path| path.is_file()) => return Ok(known.clone()),
            Self::Files { paths, context } => {
                let fresh = of_context(&merge(paths)?, context)?.config;
                ensure!(is_same_cluster(&known.config, &fresh), "it now names another cluster, which takes a restart");
                fresh
            }
        };
        let mut settings = known.clone();
        (settings.config.auth_info, settings.config.root_cert) = (fresh.auth_info, fresh.root_cert);
        Ok(settings)
    }

    /// How a complaint about it begins.
    pub(super) fn unusable(&self) -> String {
        match self {
            Self::Pod => UNUSABLE_ACCOUNT.to_owned(),
            Self::Files { paths, .. } => describe_files(paths),
        }
    }
}

const UNUSABLE_ACCOUNT: &str = "cannot use the pod's service account";

fn describe_files(paths: &[PathBuf]) -> String {
    let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    format!("cannot use the kubeconfig {}", names.join(":"))
}

fn is_missing(path: &Path) -> bool {
    path.try_exists().is_ok_and(|exists| !exists)
}

/// Tunnels give many clusters one address. A rotation of authorities has a time in which the old and the new overlap.
fn is_same_cluster(known: &Config, fresh: &Config) -> bool {
    known.cluster_url == fresh.cluster_url
        && match (&known.root_cert, &fresh.root_cert) {
            (Some(known), Some(fresh)) => known.iter().any(|authority| fresh.contains(authority)),
            (known, fresh) => known == fresh,
        }
}

fn of_pod() -> Result<ConnectionConfig> {
    Ok(ConnectionConfig { config: Config::incluster().context(UNUSABLE_ACCOUNT)?, proxy: None })
}

fn merge(paths: &[PathBuf]) -> Result<Kubeconfig> {
    paths.iter().try_fold(Kubeconfig::default(), |merged, path| {
        let mut next = Kubeconfig::read_from(path).map_err(|error| match error {
            // The lines around the fault may hold a key.
            KubeconfigError::Parse(error) => anyhow!("cannot parse {}: {}", path.display(), error.without_snippet()),
            KubeconfigError::ReadConfig(error, _) => anyhow!(error),
            other => anyhow!(other),
        })?;
        drop_empty_fields(&mut next, path);
        Ok(merged.merge(next)?)
    })
}

fn drop_empty_fields(file: &mut Kubeconfig, path: &Path) {
    // kubectl writes an empty one into each file that has none, and it would hide the next file's.
    file.current_context.take_if(|name| name.is_empty());
    // kube has resolved an empty path to the kubeconfig's folder.
    let clusters = file.clusters.iter_mut().filter_map(|entry| entry.cluster.as_mut());
    let users = file.auth_infos.iter_mut().filter_map(|entry| entry.auth_info.as_mut());
    let of_users = users.flat_map(|user| [&mut user.client_certificate, &mut user.client_key, &mut user.token_file]);
    for field in clusters.map(|cluster| &mut cluster.certificate_authority).chain(of_users) {
        field.take_if(|named| Some(Path::new(named)) == path.parent());
    }
}

/// kube's own loader is not used, because it reads the proxy variables differently from kubectl.
fn of_context(file: &Kubeconfig, name: &str) -> Result<ConnectionConfig> {
    let context = file.contexts.iter().find(|entry| entry.name == name).and_then(|entry| entry.context.as_ref());
    let context = context.with_context(|| format!("it has no context {name:?}"))?;
    let cluster = file.clusters.iter().find(|entry| entry.name == context.cluster);
    let cluster = cluster.and_then(|entry| entry.cluster.as_ref());
    let cluster = cluster.with_context(|| format!("it has no cluster {:?}", context.cluster))?;
    let user = file.auth_infos.iter().find(|entry| Some(&entry.name) == context.user.as_ref());
    let mut user: AuthInfo = user.and_then(|entry| entry.auth_info.clone()).unwrap_or_default();
    if let Some(plugin) = user.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(cluster.try_into()?);
    }

    let mut config = Config::new(server(cluster)?);
    config.auth_info = user;
    config.root_cert = authorities(cluster)?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.tls_server_name = given(cluster.tls_server_name.as_deref()).map(Into::into);
    given(context.namespace.as_deref()).unwrap_or("default").clone_into(&mut config.default_namespace);
    let proxy = Proxy::choose(&config.cluster_url, cluster.proxy_url.as_deref(), |name| std::env::var(name).ok())?;
    Ok(ConnectionConfig { config, proxy })
}

fn server(cluster: &Cluster) -> Result<Uri> {
    let Some(server) = given(cluster.server.as_deref()) else { bail!("its cluster has no server") };
    let scheme = if server.contains("://") { "" } else { "https://" };
    let url = format!("{scheme}{server}").parse().ok();
    url.filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https"))).context("its server is not an HTTP URL")
}

fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>> {
    let (data, file) = (cluster.certificate_authority_data.as_deref(), cluster.certificate_authority.as_deref());
    let Some(pem) = data_or_file("certificate-authority", data, file)? else { return Ok(None) };
    let found: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(&pem).map(|der| der.map(|der| der.to_vec())).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.map(Some).context("its certificate-authority holds no certificate in PEM")
}

/// An empty field counts as absent.
pub(super) fn given(field: Option<&str>) -> Option<&str> {
    field.filter(|text| !text.is_empty())
}

/// The content of the field `<name>-data`, or else of the file that the field `name` points to.
pub(super) fn data_or_file(name: &str, data: Option<&str>, file: Option<&str>) -> Result<Option<Vec<u8>>> {
    if let Some(data) = given(data) {
        let unwrapped: String = data.split_ascii_whitespace().collect();
        return BASE64_STANDARD.decode(unwrapped).ok().map(Some).with_context(|| format!("{name}-data is not base64"));
    }
    let read = |file| std::fs::read(file).with_context(|| format!("cannot read the {name} {file}"));
    given(file).map(read).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rotated_authority_is_the_same_cluster_and_a_replaced_one_is_not() {
        let cluster = |url, authorities: &[u8]| {
            let mut config = Config::new(Uri::from_static(url));
            config.root_cert = (!authorities.is_empty()).then(|| authorities.iter().map(|id| vec![*id]).collect());
            config
        };
        let known = cluster("https://a.test", &[1]);
        assert!(is_same_cluster(&known, &cluster("https://a.test", &[2, 1])));
        assert!(!is_same_cluster(&known, &cluster("https://a.test", &[2])));
        assert!(!is_same_cluster(&known, &cluster("https://a.test", &[])));
        assert!(!is_same_cluster(&known, &cluster("https://b.test", &[1])));
    }
}
