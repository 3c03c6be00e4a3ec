//! Why one part of a plan could not be finished.

use yurt_runtime::{FetchPending, client::ApiError};

use crate::cue::Fault;

#[derive(Clone)]
pub(crate) enum Halt {
    /// An answer is on its way, and the planner will run again.
    Pending,
    Problem(String),
}

pub(crate) type Step<T> = Result<T, Halt>;

impl Halt {
    /// A plan made while an answer is pending is discarded, so the rest of it may go on and ask for more.
    pub(crate) fn message(self) -> String {
        match self {
            Self::Pending => FetchPending.to_string(),
            Self::Problem(message) => message,
        }
    }
}

impl From<FetchPending> for Halt {
    fn from(_: FetchPending) -> Self {
        Self::Pending
    }
}

impl From<String> for Halt {
    fn from(message: String) -> Self {
        Self::Problem(message)
    }
}

impl From<ApiError> for Halt {
    fn from(error: ApiError) -> Self {
        Self::Problem(error.message)
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        let (Fault::Input(message) | Fault::Template(message) | Fault::Limit(message)) = fault;
        Self::Problem(message)
    }
}
