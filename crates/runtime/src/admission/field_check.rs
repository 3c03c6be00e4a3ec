//! Refuses the unknown fields of a template, which has no schema in our CRDs and would lose them in silence.
//!
//! The server's OpenAPI document is the judge. It knows fields that are newer than this program, every server has
//! one, and reading it takes no right, so `plan` gives the same answer as admission.

use std::{collections::HashMap, time::Duration};

use serde_json::Value;
use yurt_api::{
    Kind,
    field_names::{FieldNames, UnknownField},
};

use crate::{
    FetchPending, RequestRoute, View,
    admission::AdmissionResponse,
    client::{ApiClient, ApiError},
    fetch::ApiQuery,
};

/// How long a webhook waits for the document. After that it admits with a warning.
const PATIENCE: Duration = Duration::from_millis(3500);

pub struct FieldCheck<'v, 'a> {
    view: &'v View<'a>,
    failure: Option<&'a ApiError>,
}

impl<'v, 'a> FieldCheck<'v, 'a> {
    pub fn new(view: &'v View<'a>) -> Self {
        Self { view, failure: None }
    }

    /// The fields of a built-in kind. If the server does not tell, all are allowed.
    pub fn names(&mut self, kind: &'static Kind) -> Result<FieldNames<'a>, FetchPending> {
        let answer = self.view.answer(ApiQuery::Via(RequestRoute::default(), Box::new(ApiQuery::FieldNames(kind))))?;
        self.failure = self.failure.or(answer.as_ref().err());
        Ok(answer.iter().flatten().next().map_or(FieldNames::ANY, FieldNames))
    }

    /// Refuses what the request adds. What was `stored` only draws a warning, so that the object can still be edited.
    pub fn verdict(self, requested: &[UnknownField<'_>], stored: &[UnknownField<'_>]) -> AdmissionResponse {
        let mut allowance = HashMap::<_, usize>::new();
        for field in stored {
            *allowance.entry(field.identity()).or_default() += 1;
        }
        let (kept, added): (Vec<_>, Vec<_>) = requested.iter().partition(|field| {
            let left = allowance.get_mut(&field.identity()).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_some()
        });
        let kept = kept.iter().map(|field| field.to_error());
        AdmissionResponse::invalid(added.iter().map(|field| field.to_error()))
            .with_warnings(
                self.failure.map(|error| format!("not everything could be checked for unknown fields: {error}")),
            )
            .with_warnings(kept.map(|fault| format!("{} has no effect: {}", fault.path, fault.message)))
    }
}

/// Answers [`ApiQuery::FieldNames`] while a request is held up.
pub(crate) async fn read_in_time(api: &ApiClient, kind: &Kind) -> Result<Vec<Value>, ApiError> {
    let names = tokio::time::timeout(PATIENCE, api.field_names(kind)).await;
    Ok(vec![names.map_err(|elapsed| ApiError::no_answer(&elapsed))??])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cache::Cache;

    #[test]
    fn a_stored_mistake_may_stay_or_move_but_not_change_or_spread() {
        let (tree, cache) = (json!({"name": null, "args": null}), Cache::new([]));
        let view = View::new(&cache, jiff::Timestamp::UNIX_EPOCH);
        let judge = |requested: Value| {
            let find = |value| FieldNames(&tree).unknown_in("containers", &value);
            let verdict = FieldCheck::new(&view).verdict(&find(requested), &find(json!([{"arg": 1}])));
            let faults = verdict.refusal.into_iter().flat_map(|refusal| refusal.errors);
            (faults.map(|fault| fault.path).collect::<Vec<_>>().join(" "), verdict.warnings.len())
        };
        assert_eq!(judge(json!([{"name": "first"}, {"arg": 1}])), (String::new(), 1));
        assert_eq!(judge(json!([{"args": 1}])), (String::new(), 0));
        assert_eq!(judge(json!([{"arg": 2}])), ("containers[0].arg".into(), 0));
        assert_eq!(judge(json!([{"arg": 1}, {"arg": 1}])), ("containers[1].arg".into(), 1));
    }
}
