//! How a subcommand reaches its cluster.

use std::path::Path;

use anyhow::Result;
use yurt_runtime::client::ApiClient;

#[derive(clap::Args)]
pub(super) struct ConnectionFlags {
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ConnectionFlags {
    /// Connects, and does `work` on this thread.
    pub(super) fn run<T>(
        &self,
        kubeconfig: Option<&Path>,
        work: impl AsyncFnOnce(ApiClient) -> Result<T>,
    ) -> Result<T> {
        let context = self.context.as_deref().filter(|name| !name.is_empty());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async { work(ApiClient::connect(kubeconfig, context).await?).await })
    }
}
