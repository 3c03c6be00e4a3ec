//! AdmissionReviews, answered in the version that they came in.

use std::{
    collections::BTreeSet,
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
use yurt_api::{crd::CustomKind, text::one_line};
use yurt_runtime::{
    Hook, Panicked,
    admission::{DryRun, Phase, Refusal, Request, Verdict},
    cache::Cache,
    client::ApiClient,
    metrics,
};

use super::{Rejection, bad_request, conversion};

/// Under the 3 s that the API server gives a hook on a built-in kind.
const OPEN_HANDLER_TIME: Duration = Duration::from_millis(2500);
/// With the dry runs, under the 10 s that it gives a hook on one of ours.
const CLOSED_HANDLER_TIME: Duration = Duration::from_secs(6);
/// For all the dry runs of one request.
const DRY_RUN_TIME: Duration = Duration::from_secs(3);
/// One request that a busy server turns away must leave time for the others.
const THROTTLED_TIME: Duration = Duration::from_secs(1);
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

/// What the dry runs of one request have to say, short of a refusal.
#[derive(Default)]
struct Remarks {
    /// The server's. Many pools' workloads draw the same ones.
    warnings: BTreeSet<String>,
    /// Why one was not made.
    unchecked: Option<String>,
}

pub(super) struct Judge {
    hook: Hook,
    /// The kind of a validating hook, if it has several versions.
    converted: Option<&'static CustomKind>,
    cache: Arc<Cache>,
    api: ApiClient,
}

impl Judge {
    pub(super) fn new(hook: Hook, kinds: &[&'static CustomKind], cache: Arc<Cache>, api: &ApiClient) -> Self {
        LazyLock::force(&PANICS);
        UNDECIDED.with_label_values(&[hook.path]);
        let is_converted = |custom: &&CustomKind| custom.kind == hook.kind && !custom.conversions.is_empty();
        let converted = kinds.iter().copied().find(is_converted).filter(|_| hook.phase == Phase::Validating);
        Self { hook, converted, cache, api: api.with_patience(THROTTLED_TIME) }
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
        let limit = if self.hook.fails_open() { OPEN_HANDLER_TIME } else { CLOSED_HANDLER_TIME };
        let verdict = timeout(limit, self.hook.judge(request, &self.cache, &self.api)).await;
        let mut verdict = verdict.context("the API server did not answer in time")??;
        if let Some(custom) = self.converted.filter(|_| verdict.refusal.is_none()) {
            verdict.refusal = Verdict::invalid(conversion::check_fit(custom, request)).refusal;
        }
        let dry_runs = std::mem::take(&mut verdict.dry_runs);
        if verdict.refusal.is_some() {
            return Ok(verdict);
        }
        let mut remarks = Remarks::default();
        match timeout(DRY_RUN_TIME, self.first_refusal(dry_runs, &mut remarks)).await {
            Ok(refusal) => verdict.refusal = refusal,
            Err(_) => remarks.unchecked = Some(format!("there was no answer within {DRY_RUN_TIME:?}")),
        }
        verdict
            .warnings
            .extend(remarks.unchecked.map(|why| format!("not everything could be checked by a dry run: {why}")));
        Ok(verdict.with_warnings(remarks.warnings))
    }

    async fn first_refusal(&self, dry_runs: Vec<DryRun>, remarks: &mut Remarks) -> Option<Refusal> {
        let attempts = dry_runs.into_iter().map(|DryRun { kind, object, blame }| {
            let api = self.api.clone();
            async move { (api.dry_run_warnings(kind, object).await, kind, blame) }
        });
        let mut results = stream::iter(attempts.collect::<Vec<_>>()).buffered(DRY_RUNS_AT_ONCE);
        while let Some((result, kind, blame)) = results.next().await {
            match result {
                Ok(warnings) => remarks.warnings.extend(warnings.iter().map(|text| format!("in the {kind}: {text}"))),
                Err(error) if matches!(error.code, 400 | 422) => {
                    return Some(Refusal { code: 422, errors: blame(&error) });
                }
                // The server checks the name last, so an object that already exists has passed everything else.
                Err(error) if error.code == 409 => {}
                Err(error) => remarks.unchecked = Some(error.message),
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
