//! Asks the API server whether it would create what an object under review stands for.

use std::{collections::BTreeSet, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::time::timeout;
use yurt_runtime::{
    admission::{AdmissionDenial, AdmissionRequest, AdmissionResponse, DryRun},
    client::ApiClient,
};

use super::redaction::{Redaction, why_unchecked};

/// For all the dry runs of one request.
const TIME: Duration = Duration::from_secs(3);
const AT_ONCE: usize = 8;

/// What the dry runs of one request have to say, short of a refusal.
#[derive(Default)]
struct DryRunWarnings {
    /// The server's. Many pools' workloads draw the same ones.
    warnings: BTreeSet<String>,
    /// Why one gave no verdict.
    unchecked: Option<String>,
}

/// Adds the outcome of the verdict's dry runs to it.
pub(super) async fn complete(
    mut verdict: AdmissionResponse,
    request: &AdmissionRequest,
    api: &ApiClient,
) -> AdmissionResponse {
    let (dry_runs, mut remarks) = (std::mem::take(&mut verdict.dry_runs), DryRunWarnings::default());
    match timeout(TIME, first_refusal(dry_runs, request, api, &mut remarks)).await {
        Ok(refusal) => verdict.refusal = refusal,
        Err(_) => remarks.unchecked = Some(format!("there was no answer within {TIME:?}")),
    }
    let unchecked = remarks.unchecked.map(|why| format!("not everything could be checked by a dry run: {why}"));
    verdict.warnings.extend(unchecked);
    verdict.with_warnings(remarks.warnings)
}

async fn first_refusal(
    dry_runs: Vec<DryRun>,
    request: &AdmissionRequest,
    api: &ApiClient,
    remarks: &mut DryRunWarnings,
) -> Option<AdmissionDenial> {
    let attempts = dry_runs.into_iter().map(|run| {
        let api = api.clone();
        async move { (api.dry_run_warnings(run.kind, run.object.clone()).await, run) }
    });
    let mut results = stream::iter(attempts.collect::<Vec<_>>()).buffered(AT_ONCE);
    while let Some((result, DryRun { kind, object, blame })) = results.next().await {
        let redaction = Redaction { requested: request.raw_object(), kind, sent: &object };
        match result {
            Ok(warnings) => {
                let warnings = redaction.warnings(warnings);
                remarks.warnings.extend(warnings.iter().map(|text| format!("in the {kind}: {text}")));
            }
            Err(error) if matches!(error.code, 400 | 422) => {
                return Some(AdmissionDenial { code: 422, errors: blame(&redaction.refusal(error)) });
            }
            // The server checks the name last, so an object that already exists has passed everything else.
            Err(error) if error.code == 409 => {}
            Err(error) => remarks.unchecked = Some(why_unchecked(&error)),
        }
    }
    None
}
