//! Why one part of a plan could not be finished.

use yurt_runtime::{FetchPending, client::ApiError};

use crate::cue::RenderError;

#[derive(Clone)]
pub(crate) enum PlanError {
    /// An answer is on its way, and the planner will run again.
    Pending,
    Problem(String),
}

pub(crate) type PlanResult<T> = Result<T, PlanError>;

impl PlanError {
    /// A plan made while an answer is pending is discarded, so the rest of it may go on and ask for more.
    pub(crate) fn message(self) -> String {
        match self {
            Self::Pending => FetchPending.to_string(),
            Self::Problem(message) => message,
        }
    }
}

impl From<FetchPending> for PlanError {
    fn from(_: FetchPending) -> Self {
        Self::Pending
    }
}

impl From<String> for PlanError {
    fn from(message: String) -> Self {
        Self::Problem(message)
    }
}

impl From<ApiError> for PlanError {
    fn from(error: ApiError) -> Self {
        Self::Problem(error.message)
    }
}

impl From<RenderError> for PlanError {
    fn from(fault: RenderError) -> Self {
        let (RenderError::Input(message) | RenderError::Template(message) | RenderError::Limit(message)) = fault;
        Self::Problem(message)
    }
}
