//! Stands in for the chain's Prometheus. It knows one query, and answers it from the pods that are ready in each pool.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, TcpListener},
    thread,
};

use anyhow::Result;
use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, Uri},
    routing::any,
};
use serde_json::{Value, json};
use yurt_testbed::{Client, condition, items, text};

const QUERY: &str = "sum by (store) (rate(till_errors_total[5m]))";
/// It turns ready, and then fails sales.
const WRONG_IMAGE: &str = "till:2.1";
/// Of one pod.
const USUAL_ERRORS_PER_SECOND: f64 = 0.001;
const WRONG_ERRORS_PER_SECOND: f64 = 0.2;

/// The manager needs its address before there is a cluster to answer from.
pub(crate) struct MetricSource {
    listener: TcpListener,
    pub(crate) url: String,
}

impl MetricSource {
    pub(crate) fn listen() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self { url: format!("http://{}", listener.local_addr()?), listener })
    }

    /// Until the program ends.
    pub(crate) fn serve(self, cluster: Client) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let routes = Router::new().route("/api/v1/query", any(answer)).with_state(cluster);
        let serve = async { axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await };
        thread::spawn(move || runtime.block_on(serve).inspect_err(|error| eprintln!("metric source: {error}")));
        Ok(())
    }
}

/// Like Prometheus, it takes the query from the URL or from a form.
async fn answer(State(cluster): State<Client>, uri: Uri, form: String) -> (StatusCode, Json<Value>) {
    let error = |code, kind, error: &str| (code, Json(json!({"status": "error", "errorType": kind, "error": error})));
    let unspaced = |query: &str| query.split_whitespace().collect::<String>();
    let parameters = [form.as_str(), uri.query().unwrap_or_default()].map(str::as_bytes);
    let query = parameters.into_iter().flat_map(form_urlencoded::parse).find(|(name, _)| name == "query");
    if query.is_none_or(|(_, query)| unspaced(&query) != unspaced(QUERY)) {
        return error(StatusCode::BAD_REQUEST, "bad_data", &format!("this simulated source knows only {QUERY}"));
    }
    let list = move || cluster.api("v1", "pods").labelled("app=till").try_get("");
    let Ok(Ok(pods)) = tokio::task::spawn_blocking(list).await else {
        return error(StatusCode::SERVICE_UNAVAILABLE, "unavailable", "the pods cannot be listed");
    };
    let now = jiff::Timestamp::now().as_duration().as_secs_f64();
    let series = |(store, rate): (&str, f64)| json!({"metric": {"store": store}, "value": [now, rate.to_string()]});
    let result: Value = error_rates(items(&pods.body["items"])).into_iter().map(series).collect();
    (StatusCode::OK, Json(json!({"status": "success", "data": {"resultType": "vector", "result": result}})))
}

/// A pool with no ready pod has no series, as if nothing could be scraped there.
fn error_rates(pods: &[Value]) -> BTreeMap<&str, f64> {
    let serves =
        |pod: &&Value| condition(pod, "Ready")["status"] == "True" && pod["metadata"]["deletionTimestamp"].is_null();
    let mut rates = BTreeMap::new();
    for pod in pods.iter().filter(serves) {
        let is_wrong = pod["status"]["containerStatuses"][0]["image"] == WRONG_IMAGE;
        let pool = text(&pod["metadata"]["labels"]["apps.openyurt.io/pool-name"]);
        *rates.entry(pool).or_default() += if is_wrong { WRONG_ERRORS_PER_SECOND } else { USUAL_ERRORS_PER_SECOND };
    }
    rates
}
