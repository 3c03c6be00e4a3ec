//! Waits until a pool could be created. Ready pods are not enough: the Service routes to them a moment later.

use std::{num::NonZeroU32, time::Duration};

use anyhow::{Result, anyhow};
use serde_json::json;
use tokio::time::{sleep, timeout};
use yurt_api::{Kind, nodepool};
use yurt_runtime::{
    Grant, Plan, RateLimit, RequestRoute, View, Writer,
    cache::Cache,
    client::{ApiClient, ApiError},
    leader::Leadership,
};

/// The pool of the dry runs.
const NAME: &str = "yurt-manager-dry-run";
/// The older version passes the conversion webhook too.
const VERSIONS: [&Kind; 2] = [nodepool::KIND, &Kind { version: "v1beta1", ..*nodepool::KIND }];
const PATIENCE: Duration = Duration::from_mins(4);
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(250);
const REQUESTS: NonZeroU32 = NonZeroU32::MIN.saturating_add(9);

pub(crate) fn grant() -> Grant {
    Grant::create_by_name(nodepool::KIND, NAME)
}

/// Repeats a dry run until the API server has the CRD and gets answers from the webhooks. Nothing is stored.
pub async fn wait_for_webhooks(api: &ApiClient) -> Result<()> {
    let limit = RateLimit { per_second: REQUESTS, burst: REQUESTS };
    let writer = Writer::new("crds", api.clone(), Leadership::unlimited(), limit);
    let mut cause = String::from("the API server does not answer");
    let attempts = async {
        while let Err(error) = writer.reconcile(&Cache::new([]), attempt).await {
            let message = format!("{error:#}");
            if message != cause {
                tracing::info!("waiting: {message}");
                cause = message;
            }
            sleep(BETWEEN_ATTEMPTS).await;
        }
    };
    let outcome = timeout(PATIENCE, attempts).await;
    outcome.map_err(|_| anyhow!("no pool can be created after {} s: {cause}", PATIENCE.as_secs()))
}

fn attempt(view: &View<'_>) -> Result<(Plan, ())> {
    for kind in VERSIONS {
        let (metadata, spec) = (json!({"name": NAME}), json!({"type": nodepool::EDGE}));
        let pool = json!({"apiVersion": kind.api_version(), "kind": kind.name, "metadata": metadata, "spec": spec});
        match view.preview_apply(&RequestRoute::default(), kind, &pool)? {
            Err(error) if !is_policy_denial(&error) => return Err(error.into()),
            _ => {}
        }
    }
    Ok((Plan::new(), ()))
}

/// The cluster's own policies may want more of a pool, such as a label. The request has then come through.
fn is_policy_denial(error: &ApiError) -> bool {
    (400..500).contains(&error.code) && error.message.contains(" denied ")
}
