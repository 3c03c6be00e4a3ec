//! `/healthz`, `/readyz`, `/metrics` and `/debug/controllers`, in plain HTTP.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use tokio_util::sync::CancellationToken;
use yurt_api::keys;
use yurt_runtime::{Manager, client::ApiClient, metrics};
use yurt_webhook::WebhookReadiness;

pub(super) const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const CANNOT_AUTHENTICATE: &str = "cannot authenticate to the API server; the log says why";

/// `webhooks` is `None` if none is enabled.
pub(super) fn health(api: ApiClient, webhooks: Option<WebhookReadiness>, stopping: CancellationToken) -> Router {
    let has_webhooks = webhooks.is_some();
    // An API server that is away fails no probe, since webhooks must be served when it returns.
    let health = move || if api.cannot_authenticate() { Err(CANNOT_AUTHENTICATE.to_owned()) } else { Ok(()) };
    let answer = |state: Result<(), String>| state.map(|()| "ok").map_err(|why| (StatusCode::SERVICE_UNAVAILABLE, why));
    let alive = get({
        let health = health.clone();
        async move || answer(health())
    });
    let ready = get(async move || {
        let state = health().and_then(|()| webhooks.map_or(Ok(()), |readiness| readiness.borrow().clone()));
        answer(if stopping.is_cancelled() { Err("shutting down".to_owned()) } else { state })
    });
    let router = Router::new()
        .route("/healthz", alive.clone())
        .route("/healthz/health", alive)
        .route("/readyz", ready.clone())
        .route("/readyz/check", ready.clone());
    if has_webhooks { router.route("/readyz/webhook-ready", ready) } else { router }
}

pub(super) fn metrics(manager: Arc<Manager>) -> Router {
    let platform = format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH);
    let (labels, values): (Vec<&str>, Vec<&str>) = [
        ("component_name", "yurt-manager"),
        ("git_version", VERSION),
        ("git_commit", option_env!("GIT_COMMIT").unwrap_or("unknown")),
        ("build_date", option_env!("BUILD_DATE").unwrap_or("unknown")),
        ("go_version", "none"),
        ("compiler", "rustc"),
        ("platform", &platform),
        ("nodepoollabelkey", keys::NODE_POOL),
    ]
    .into_iter()
    .unzip();
    metrics::gauge("openyurt_version_info", "Always 1; the labels describe the build.", &labels)
        .with_label_values(&values)
        .set(1);

    let diagnostics = get({
        let manager = manager.clone();
        async move || ([(CONTENT_TYPE, "application/json")], serde_json::json!(manager.diagnostics()).to_string())
    });
    let scrape = async move || match manager.scrape() {
        Ok(text) => Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}"))),
    };
    Router::new().route("/metrics", get(scrape)).route("/debug/controllers", diagnostics)
}
