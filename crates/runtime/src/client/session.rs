//! Keeps a connection's credentials current.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use tokio::time::{Instant, timeout};

use super::{
    credentials::Credentials,
    kubeconfig::{ConfigSource, ConnectionConfig},
    plugin, transport,
};

/// How long a rotated file may go unnoticed while the old credentials still work.
const READ_AGAIN_AFTER: Duration = Duration::from_mins(1);
/// So that credentials which are always refused do not start a plugin for every request.
const RENEWAL_GAP: Duration = Duration::from_secs(1);
/// Every request waits for a renewal. The first run has no deadline, since a person may be logging in.
const PLUGIN_DEADLINE: Duration = Duration::from_secs(30);

/// The credentials in use, and the client that shows them.
pub(super) struct Session {
    source: ConfigSource,
    settings: ConnectionConfig,
    credentials: Credentials,
    /// Replaced when the credentials change, since a pooled connection would go on showing the old certificate.
    pub(super) client: Arc<kube::Client>,
    /// Why the last renewal failed.
    pub(super) failure: Option<String>,
    /// The kubeconfig could not be read again, and that has been logged.
    is_outdated: bool,
    read_at: Instant,
    renewed_at: Option<Instant>,
}

impl Session {
    pub(super) async fn begin(source: ConfigSource, settings: ConnectionConfig) -> Result<Self> {
        let open = async {
            let user = &settings.config.auth_info;
            let mut credentials = Credentials::read(user)?;
            if let Some(plugin) = credentials.plugin(user) {
                credentials = plugin::run(plugin).await?;
            }
            anyhow::Ok((transport::build(&settings, &credentials)?.into(), credentials))
        };
        let (client, credentials) = open.await.with_context(|| source.unusable())?;
        let read_at = Instant::now();
        Ok(Self { source, settings, credentials, client, failure: None, is_outdated: false, read_at, renewed_at: None })
    }

    pub(super) fn has_expired(&self) -> bool {
        self.credentials.have_expired()
    }

    /// `is_spent` says that the credentials have expired or were refused.
    pub(super) fn is_due(&self, is_spent: bool) -> bool {
        if is_spent {
            self.renewed_at.is_none_or(|at| at.elapsed() >= RENEWAL_GAP)
        } else {
            self.read_at.elapsed() >= READ_AGAIN_AFTER
        }
    }

    /// Reads the files again, and runs the plugin if the credentials are spent. After a failure the old ones stay.
    pub(super) async fn renew(&mut self, is_spent: bool) {
        self.failure = self.try_renew(is_spent).await.err().map(|error| format!("{error:#}"));
        self.read_at = Instant::now();
        if is_spent {
            self.renewed_at = Some(self.read_at);
        }
    }

    async fn try_renew(&mut self, is_spent: bool) -> Result<()> {
        let settings = self.current_settings();
        let user = &settings.config.auth_info;
        let read = Credentials::read(user)?;
        let credentials = match read.plugin(user) {
            Some(plugin) if is_spent => timeout(PLUGIN_DEADLINE, plugin::run(plugin))
                .await
                .ok()
                .with_context(|| format!("the exec plugin did not end within {PLUGIN_DEADLINE:?}"))??,
            Some(_) => self.credentials.clone(),
            None => read,
        };
        if credentials != self.credentials || settings.config.root_cert != self.settings.config.root_cert {
            self.client = transport::build(&settings, &credentials)?.into();
            tracing::debug!(server = %settings.config.cluster_url, "renewed the credentials");
        }
        (self.settings, self.credentials) = (settings, credentials);
        Ok(())
    }

    /// A kubeconfig that has become unusable does not keep the files that it named from being rotated.
    fn current_settings(&mut self) -> ConnectionConfig {
        let fresh = self.source.read_again(&self.settings);
        let was_outdated = std::mem::replace(&mut self.is_outdated, fresh.is_err());
        fresh.unwrap_or_else(|error| {
            if !was_outdated {
                tracing::warn!("{}: {error:#}; keeping what was read before", self.source.unusable());
            }
            self.settings.clone()
        })
    }
}
