//! AdmissionReviews, answered in the version that they came in.

use std::{
    num::NonZeroU32,
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use prometheus::{IntCounter, IntCounterVec};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use yurt_api::{crd::CustomKind, text::one_line};
use yurt_runtime::{
    Hook, Panicked,
    admission::{AdmissionPhase, AdmissionRequest, AdmissionResponse, ReviewClient, Throttled},
    cache::Cache,
    client::ApiClient,
    metrics,
};

use super::{Rejection, SparseLog, bad_request, conversion, dry_runs};

/// Under the 3 s that the API server gives a hook on a built-in kind.
const OPEN_HANDLER_TIME: Duration = Duration::from_millis(2500);
/// With the dry runs, under the 10 s that it gives a hook on one of ours.
const CLOSED_HANDLER_TIME: Duration = Duration::from_secs(6);
/// One request that a busy server turns away must leave time for the others.
const THROTTLED_TIME: Duration = Duration::from_secs(1);
/// The API server turns it into `Retry-After`, on which Kubernetes' clients send the request again by themselves.
const RETRY_AFTER_SECONDS: u8 = 2;

static PANICS: LazyLock<IntCounter> =
    LazyLock::new(|| metrics::plain_counter("controller_runtime_webhook_panics_total", "Hooks that panicked."));
static UNDECIDED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    metrics::counter("yurt_manager_webhook_undecided_total", "Reviews that a hook could not decide.", &["webhook"])
});

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionReview {
    api_version: String,
    request: AdmissionRequest,
}

pub(super) struct AdmissionHandler {
    hook: Hook,
    /// The kind of a validating hook, if it has several versions.
    converted: Option<&'static CustomKind>,
    cache: Arc<Cache>,
    client: ReviewClient,
    log: SparseLog,
}

impl AdmissionHandler {
    pub(super) fn new(
        hook: Hook,
        kinds: &[&'static CustomKind],
        cache: Arc<Cache>,
        api: &ApiClient,
        qps: NonZeroU32,
    ) -> Self {
        LazyLock::force(&PANICS);
        UNDECIDED.with_label_values(&[hook.path]);
        let is_converted = |custom: &&CustomKind| custom.kind == hook.kind && !custom.conversions.is_empty();
        let converted = kinds.iter().copied().find(is_converted).filter(|_| hook.phase == AdmissionPhase::Validating);
        let client = ReviewClient::new(api.with_patience(THROTTLED_TIME), qps);
        Self { hook, converted, cache, client, log: SparseLog::default() }
    }

    pub(super) async fn answer(self: Arc<Self>, body: Vec<u8>) -> Result<String, Rejection> {
        let AdmissionReview { api_version, request } = serde_json::from_slice(&body).map_err(bad_request)?;
        drop(body);
        let mut response = match self.judge(&request).await {
            Ok(verdict) => self.response(&request, &verdict),
            Err(error) => self.undecided(&error),
        };
        response["uid"] = request.uid.into();
        Ok(json!({"apiVersion": api_version, "kind": "AdmissionReview", "response": response}).to_string())
    }

    async fn judge(&self, request: &AdmissionRequest) -> Result<AdmissionResponse> {
        let limit = if self.hook.fails_open() { OPEN_HANDLER_TIME } else { CLOSED_HANDLER_TIME };
        let verdict = timeout(limit, self.hook.judge(request, &self.cache, &self.client)).await;
        let mut verdict = verdict.context("the API server did not answer in time")??;
        if let Some(custom) = self.converted.filter(|_| verdict.refusal.is_none()) {
            verdict.refusal = AdmissionResponse::invalid(conversion::check_fit(custom, request)).refusal;
        }
        if verdict.refusal.is_some() {
            return Ok(verdict);
        }
        let api = self.client.reserve(verdict.dry_runs.len()).await?;
        Ok(dry_runs::complete(verdict, request, api).await)
    }

    fn response(&self, request: &AdmissionRequest, verdict: &AdmissionResponse) -> Value {
        // A warning travels in a header, where a control character would get it dropped.
        let warnings: Vec<String> = verdict.warnings.iter().map(|warning| one_line(warning)).collect();
        let mut response = json!({"allowed": verdict.refusal.is_none(), "warnings": warnings});
        if let Some(refusal) = &verdict.refusal {
            let kind = self.hook.kind;
            let causes = refusal.errors.iter().map(|error| json!({"field": error.path, "message": error.message}));
            response["status"] = json!({
                "code": refusal.code,
                "reason": if refusal.code == 403 { "Forbidden" } else { "Invalid" },
                "message": refusal.to_string(),
                "details": {"group": kind.group, "kind": kind.name, "name": request.name, "causes": causes.collect::<Vec<_>>()},
            });
        } else if !verdict.patch.is_empty() {
            response["patchType"] = "JSONPatch".into();
            response["patch"] = BASE64_STANDARD.encode(json!(verdict.patch).to_string()).into();
        }
        response
    }

    fn undecided(&self, error: &anyhow::Error) -> Value {
        if error.is::<Panicked>() {
            PANICS.inc();
        }
        UNDECIDED.with_label_values(&[self.hook.path]).inc();
        if self.log.is_due() {
            tracing::warn!(webhook = self.hook.name, "cannot decide: {error:#}");
        }
        let refuse = |status: Value| json!({"allowed": false, "status": status});
        match (error.is::<Throttled>(), self.hook.fails_open()) {
            (true, true) => json!({"allowed": true, "warnings": [format!("this was not checked: {Throttled}")]}),
            (true, false) => refuse(json!({
                "code": 429,
                "reason": "TooManyRequests",
                "message": format!("{Throttled}; try again"),
                "details": {"retryAfterSeconds": RETRY_AFTER_SECONDS},
            })),
            (false, true) => json!({"allowed": true}),
            // The cause may name any object.
            (false, false) => refuse(json!({"code": 500, "message": "cannot decide; yurt-manager's log says why"})),
        }
    }
}
