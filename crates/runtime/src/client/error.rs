use std::fmt;

use serde_json::Value;
use yurt_api::{field::FieldError, json};

/// A request that failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or [`Self::NO_ANSWER`].
    pub code: u16,
    /// Without the values that the server quoted.
    pub message: String,
    /// The fields that the server objected to. They quote values, so they are only for the user who sent them.
    pub causes: Vec<FieldError>,
    pub(super) names_an_object: bool,
}

impl ApiError {
    pub const NO_ANSWER: u16 = 0;

    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), causes: Vec::new(), names_an_object: false }
    }

    pub(crate) fn no_answer(error: &(dyn std::error::Error + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::new(Self::NO_ANSWER, format!("no answer from the API server: {root}"))
    }

    pub fn garbled(error: impl fmt::Display) -> Self {
        Self::new(502, yurt_redact::message(&format!("cannot read the API server's answer: {error}")))
    }

    /// From a Status object. `code` counts if the body has none.
    pub(crate) fn from_status(code: u16, body: &[u8]) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let causes = json::items(&status["details"]["causes"]).iter();
        Self {
            code: status["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(code),
            message: status["message"]
                .as_str()
                .map_or_else(|| format!("the API server answered {code}"), yurt_redact::message),
            causes: causes
                .map(|cause| FieldError::new(json::text(&cause["field"]), json::text(&cause["message"])))
                .collect(),
            names_an_object: status["details"]["name"].is_string(),
        }
    }
}
