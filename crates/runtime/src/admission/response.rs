//! What a hook answers: a denial, or a patch, warnings and dry runs.

use serde_json::Value;
use yurt_api::{Kind, field::FieldError};

use crate::client::ApiError;

/// Why a request is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
pub struct AdmissionDenial {
    /// 422 or 403.
    pub code: u16,
    pub errors: Vec<FieldError>,
}

/// An object that the API server must be willing to create for the request to be admitted.
///
/// Only a 400 or 422 refuses. Any other failure, or running out of time, admits with a warning. The server's own
/// warnings are passed on. What it says loses the words that are in `object` and not in the request.
pub struct DryRun {
    pub kind: &'static Kind,
    pub object: Value,
    /// Restates the server's complaint in terms of the admitted object.
    pub blame: DryRunErrorMapper,
}

pub type DryRunErrorMapper = Box<dyn Fn(&ApiError) -> Vec<FieldError> + Send + Sync>;

/// An answer names this many faults, and as many warnings. They quote the object, which may be huge.
const MAX_MESSAGES: usize = 100;
const MAX_MESSAGE_BYTES: usize = 1024;

/// Drops the middle, because the cure comes last.
fn shorten(message: String) -> String {
    if message.len() <= MAX_MESSAGE_BYTES {
        return message;
    }
    let half = (MAX_MESSAGE_BYTES - '…'.len_utf8()) / 2;
    let (head, tail) = (message.floor_char_boundary(half), message.ceil_char_boundary(message.len() - half));
    format!("{}…{}", &message[..head], &message[tail..])
}

/// A hook's answer. See [`crate::View::may_name_others`] for what it may tell.
#[derive(Default)]
pub struct AdmissionResponse {
    pub refusal: Option<AdmissionDenial>,
    pub patch: json_patch::Patch,
    pub warnings: Vec<String>,
    pub dry_runs: Vec<DryRun>,
}

impl AdmissionResponse {
    pub fn admit() -> Self {
        Self::default()
    }

    /// Refuses with 422, unless there are no errors.
    pub fn invalid(errors: impl IntoIterator<Item = FieldError>) -> Self {
        Self::refuse(422, errors)
    }

    /// Refuses with 403, unless there are no errors.
    pub fn forbidden(errors: impl IntoIterator<Item = FieldError>) -> Self {
        Self::refuse(403, errors)
    }

    fn refuse(code: u16, errors: impl IntoIterator<Item = FieldError>) -> Self {
        let errors: Vec<_> = errors
            .into_iter()
            .take(MAX_MESSAGES)
            .map(|FieldError { path, message }| FieldError { path: shorten(path), message: shorten(message) })
            .collect();
        Self { refusal: (!errors.is_empty()).then_some(AdmissionDenial { code, errors }), ..Self::default() }
    }

    /// Adds lines that kubectl shows to the user.
    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings.into_iter().map(shorten).take(MAX_MESSAGES.saturating_sub(self.warnings.len())));
        self
    }

    /// Goes on to another check, unless this one refuses. Neither may have a patch.
    pub fn and_then(self, next: impl FnOnce() -> Self) -> Self {
        if self.refusal.is_some() { self } else { next().with_warnings(self.warnings).if_creatable(self.dry_runs) }
    }

    pub fn if_creatable(mut self, dry_runs: impl IntoIterator<Item = DryRun>) -> Self {
        self.dry_runs.extend(dry_runs);
        self
    }
}
