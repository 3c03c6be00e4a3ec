//! The manager: what runs when no subcommand is given.

use anyhow::{Context, Result, anyhow};
use axum::Router;
use clap::{ArgMatches, FromArgMatches};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;
use yurt_install::{Install, upgrade};
use yurt_runtime::{Manager, View, client::ApiClient, leader::Election};
use yurt_webhook::WebhookServer;

use super::probes;
use crate::{
    cli::{self, ListenAddress, Options},
    logging,
};

/// More threads would cost memory and gain nothing: the API server is the limit.
const MAX_THREADS: usize = 4;

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let options = Options::from_arg_matches(matches)?;
    print_version()?;
    if options.version {
        return Ok(());
    }
    logging::init(options.v, options.logging_format);
    let (install, remarks) = options.install(matches)?;
    let election = options.election()?;
    for remark in remarks {
        tracing::warn!("{remark}");
    }
    cli::report_ignored(matches);
    if options.v >= 1 {
        tracing::info!(arguments = ?std::env::args_os().skip(1).collect::<Vec<_>>(), "flags");
    }
    tracing::info!(
        enabled = install.controllers.iter().map(|enabled| enabled.name).collect::<Vec<_>>().join(","),
        "starting"
    );

    let threads = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, MAX_THREADS));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    runtime.block_on(manage(&options, install, election))
}

pub(crate) fn print_version() -> Result<()> {
    super::print(&format!("yurt-manager version: {}\n", probes::VERSION))
}

async fn manage(options: &Options, mut install: Install, election: Option<Election>) -> Result<()> {
    let (signalled, access) = (on_signal()?, options.webhook_access()?);
    if install.hooks().next().is_some() {
        install.storage.check()?;
    }
    let api = ApiClient::connect(options.kubeconfig().as_deref(), None).await?;
    let Some(prepared) = signalled.run_until_cancelled(prepare(options, &mut install, &api)).await else {
        return Ok(());
    };
    prepared?;
    if let Some(election) = election.as_ref().filter(|_| options.apply_crds) {
        tokio::spawn(install.crds(&api).restore(election.resumptions()));
    }
    let certificates = install.hooks().next().is_some().then(|| install.certificate_manager());
    let manager = Manager::new(api.clone(), &mut install.controllers, &install.kinds, election, options.rate_limit());
    let stopping = CancellationToken::new();
    tokio::spawn({
        let (manager, stopping) = (manager.clone(), stopping.clone());
        async move {
            signalled.cancelled().await;
            manager.end_converted_writes().await;
            stopping.cancel();
        }
    });

    // None of these ends by itself.
    let mut services = JoinSet::new();
    let readiness = certificates.as_ref().map(yurt_webhook::CertificateManager::readiness);
    let health = probes::health(api.clone(), readiness, stopping.clone());
    serve(&mut services, "probes", &options.health_probe_addr, health).await?;
    serve(&mut services, "metrics", &options.metrics_addr, probes::metrics(manager.clone())).await?;
    services.spawn(manager.clone().watch());
    let settings = options.settings(install.controllers.iter().map(|enabled| enabled.name).collect());
    if settings.controllers.contains(&yurt_podbinding::NAME) {
        services.spawn(yurt_podbinding::announce(api.clone(), manager.leadership().clone(), settings));
    }

    let stop_serving = CancellationToken::new();
    let mut webhooks = JoinSet::new();
    if let Some(certificates) = certificates {
        let listener = listen("webhooks", &options.webhook_address()?).await?;
        let hooks = install.controllers.into_iter().flat_map(|enabled| enabled.declaration.hooks).collect();
        let server = WebhookServer::new(hooks, install.kinds, manager.cache(), &api, &certificates, access);
        webhooks.spawn(server.serve(listener, stopping.clone(), stop_serving.clone()));
        let find_upstream = Box::new(move |view: &View<'_>| Ok(install.service.upstream_pod(view)?.is_some()));
        services.spawn(certificates.run(api, options.rate_limit(), manager.leadership().clone(), find_upstream));
    }

    let outcome = tokio::select! {
        outcome = manager.run(stopping.clone()) => outcome,
        ended = services.join_next() => return Err(anyhow!("a part of the manager stopped: {ended:?}")),
    };
    stopping.cancel();
    tokio::time::sleep(options.shutdown_delay).await;
    stop_serving.cancel();
    webhooks.join_all().await;
    outcome
}

/// What must be in place before anything is served.
async fn prepare(options: &Options, install: &mut Install, api: &ApiClient) -> Result<()> {
    upgrade::refuse_image_swap(api, &install.namespace, &install.grants()).await?;
    yurt_install::identify(api, &install.user).await;
    if options.apply_crds {
        let crds = install.crds(api);
        let applied = crds.apply().await?;
        tokio::spawn(crds.finish(applied));
    }
    install.enable_allowed_stand_ins(api).await;
    Ok(())
}

pub(super) fn on_signal() -> Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stopping = CancellationToken::new();
    let token = stopping.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
        token.cancel();
    });
    Ok(stopping)
}

async fn listen(purpose: &str, address: &ListenAddress) -> Result<TcpListener> {
    TcpListener::bind(address.0.as_slice())
        .await
        .with_context(|| format!("cannot listen on {:?} for {purpose}", address.0))
}

pub(super) async fn serve(
    services: &mut JoinSet<()>,
    purpose: &'static str,
    address: &ListenAddress,
    router: Router,
) -> Result<()> {
    if !address.0.is_empty() {
        let listener = listen(purpose, address).await?;
        services.spawn(yurt_webhook::serve_plain(listener, router));
    }
    Ok(())
}
