//! `yurt-manager iot-dock`: the device controller that runs at a site.

use std::{
    num::NonZeroU32,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use clap::{ArgMatches, Command, FromArgMatches};
use tokio::{runtime::Handle, task::JoinSet};
use yurt_api::Key;
use yurt_runtime::{
    Manager, RateLimit,
    client::ApiClient,
    flags,
    leader::{Election, ElectionTiming},
};

use super::{
    probes,
    run::{on_signal, serve},
};
use crate::{
    cli::{self, ListenAddress},
    logging,
};

pub(crate) const NAME: &str = "iot-dock";

const POD_NAME: &str = "/etc/hostname";
const POD_NAMESPACE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

#[derive(clap::Args)]
struct DockOptions {
    #[command(flatten)]
    dock: yurt_iot_dock::Flags,

    /// Never called
    #[arg(long, hide = true)]
    core_data_address: Option<String>,

    /// Credentials; otherwise $KUBECONFIG, the pod's account, then ~/.kube/config
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// Where /metrics is served; 0 turns it off
    #[arg(long, value_name = "HOST:PORT", default_value = ":8080", value_parser = ListenAddress::parse)]
    metrics_bind_address: ListenAddress,

    /// Where /healthz and /readyz are served; 0 turns them off
    #[arg(long, value_name = "HOST:PORT", default_value = ":8081", value_parser = ListenAddress::parse)]
    health_probe_bind_address: ListenAddress,

    /// Work only while holding the Lease yurt-iot-dock-<pool>
    #[arg(long)]
    leader_elect: bool,

    /// Writes to Kubernetes a second
    #[arg(long, value_name = "N", default_value = "50")]
    rest_config_qps: NonZeroU32,

    /// Verbosity: 4 logs every write with its reason
    #[arg(long, short, value_name = "LEVEL", default_value_t = 0)]
    v: u32,

    /// The log's format
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    logging_format: logging::LogFormat,
}

pub(super) fn command() -> Command {
    let command = Command::new(NAME)
        .about("Mirrors a site's EdgeX in Device, DeviceService and DeviceProfile objects")
        .after_help("Example:\n  yurt-manager iot-dock --version=napa --nodepool=store-1 --namespace=default")
        .args_override_self(true);
    flags::add(command, flags::of::<DockOptions>().into_iter().chain(cli::ignored_flags()))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let options = DockOptions::from_arg_matches(matches)?;
    logging::init(options.v, options.logging_format);
    cli::report_ignored(matches);
    // One thread is ample for a site, and keeps the heap in one piece.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work(options));
    // A request to a silent device must not hold the exit up.
    runtime.shutdown_background();
    outcome
}

async fn work(options: DockOptions) -> Result<()> {
    let stopping = on_signal()?;
    let api = ApiClient::connect(options.kubeconfig.as_deref(), None).await?;
    let pool = match options.dock.nodepool.as_str() {
        "" => own_pool(&api).await.context("cannot tell which pool this is; pass --nodepool")?,
        pool => pool.to_owned(),
    };
    let namespace = &options.dock.namespace;
    tracing::info!(pool, namespace, version = probes::VERSION, "starting");
    let [lease_duration, renew_deadline, retry_period] = [15, 10, 2].map(Duration::from_secs);
    let timing = ElectionTiming::new(lease_duration, renew_deadline, retry_period)?;
    // The docks of other pools share the namespace, and must not wait for this one.
    let lease = Key::new(namespace, &format!("{}-{pool}", yurt_iot_dock::NAME));
    let election = options.leader_elect.then(|| Election::new(lease, timing));
    let limit = RateLimit { per_second: options.rest_config_qps, burst: options.rest_config_qps };
    let leadership = Arc::new(OnceLock::new());
    let dock = yurt_iot_dock::enable(options.dock, pool, Handle::current(), leadership.clone());
    let manager = Manager::new(api.clone(), &mut [dock], &[], election, limit);
    leadership.get_or_init(|| manager.leadership().clone());

    // None of these ends by itself.
    let mut services = JoinSet::new();
    let health = probes::health(api, None, stopping.clone());
    serve(&mut services, "probes", &options.health_probe_bind_address, health).await?;
    serve(&mut services, "metrics", &options.metrics_bind_address, probes::metrics(manager.clone())).await?;
    services.spawn(manager.clone().watch());
    tokio::select! {
        outcome = manager.run(stopping) => outcome,
        ended = services.join_next() => Err(anyhow!("a part of the dock stopped: {ended:?}")),
    }
}

async fn own_pool(api: &ApiClient) -> Result<String> {
    let read = |path| std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"));
    yurt_iot_dock::own_pool(api, &Key::new(read(POD_NAMESPACE)?.trim(), read(POD_NAME)?.trim())).await
}
