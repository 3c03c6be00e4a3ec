//! AdmissionReviews, answered in the version that they came in.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::{StreamExt, stream};
use prometheus::{IntCounter, IntCounterVec};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use yurt_api::text::one_line;
use yurt_runtime::{
    Hook, Panicked,
    admission::{DryRun, Refusal, Request, Verdict},
    cache::Cache,
    client::ApiClient,
    metrics,
};

use super::{Rejection, bad_request};

/// Under the 3 s that the API server gives a hook on a built-in kind.
const HANDLER_TIME: Duration = Duration::from_millis(2500);
/// For all the dry runs of one request.
const DRY_RUN_TIME: Duration = Duration::from_secs(3);
const DRY_RUNS_AT_ONCE: usize = 8;

static PANICS: LazyLock<IntCounter> =
    LazyLock::new(|| metrics::plain_counter("controller_runtime_webhook_panics_total", "Hooks that panicked."));
static UNDECIDED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    metrics::counter("yurt_manager_webhook_undecided_total", "Reviews that a hook could not decide.", &["webhook"])
});

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    api_version: String,
    request: Request,
}

pub(super) struct Judge {
    hook: Hook,
    cache: Arc<Cache>,
    api: ApiClient,
}

impl Judge {
    pub(super) fn new(hook: Hook, cache: Arc<Cache>, api: ApiClient) -> Self {
        LazyLock::force(&PANICS);
        UNDECIDED.with_label_values(&[hook.path]);
        Self { hook, cache, api }
    }

    pub(super) async fn answer(self: Arc<Self>, body: Vec<u8>) -> Result<String, Rejection> {
        let Review { api_version, request } = serde_json::from_slice(&body).map_err(bad_request)?;
        drop(body);
        let mut response = match self.judge(&request).await {
            Ok(verdict) => self.response(&request, &verdict),
            Err(error) => self.undecided(&error),
        };
        response["uid"] = request.uid.into();
        Ok(json!({"apiVersion": api_version, "kind": "AdmissionReview", "response": response}).to_string())
    }

    async fn judge(&self, request: &Request) -> Result<Verdict> {
        let verdict = timeout(HANDLER_TIME, self.hook.judge(request, &self.cache, &self.api)).await;
        let mut verdict = verdict.context("the API server did not answer in time")??;
        let dry_runs = std::mem::take(&mut verdict.dry_runs);
        if verdict.refusal.is_none() {
            let mut unchecked = None;
            match timeout(DRY_RUN_TIME, self.first_refusal(dry_runs, &mut unchecked)).await {
                Ok(refusal) => verdict.refusal = refusal,
                Err(_) => unchecked = Some(format!("there was no answer within {DRY_RUN_TIME:?}")),
            }
            verdict
                .warnings
                .extend(unchecked.map(|why| format!("not everything could be checked by a dry run: {why}")));
        }
        Ok(verdict)
    }

    async fn first_refusal(&self, dry_runs: Vec<DryRun>, unchecked: &mut Option<String>) -> Option<Refusal> {
        let attempts = dry_runs.into_iter().map(|DryRun { kind, object, blame }| {
            let api = self.api.clone();
            async move { api.dry_run(kind, object).await.err().map(|error| (error, blame)) }
        });
        let mut results = stream::iter(attempts.collect::<Vec<_>>()).buffered(DRY_RUNS_AT_ONCE);
        while let Some(result) = results.next().await {
            match result {
                Some((error, blame)) if matches!(error.code, 400 | 422) => {
                    return Some(Refusal { code: 422, errors: blame(&error) });
                }
                // The server checks the name last, so an object that already exists has passed everything else.
                Some((error, _)) if error.code != 409 => *unchecked = Some(error.message),
                _ => {}
            }
        }
        None
    }

    fn response(&self, request: &Request, verdict: &Verdict) -> Value {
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
        tracing::warn!(webhook = self.hook.name, "cannot decide: {error:#}");
        if self.hook.fails_open() {
            json!({"allowed": true})
        } else {
            json!({"allowed": false, "status": {"code": 500, "message": format!("cannot decide: {error:#}")}})
        }
    }
}
