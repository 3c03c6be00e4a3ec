//! Why a reading has no data. Only these sentences reach status, so nothing that a source says can.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Problem {
    #[error("the manager has no --metric-source of that name")]
    UnknownSource,
    #[error("the source's CA file cannot be used; see the manager's log")]
    Authorities,
    #[error("the source's token file cannot be used; see the manager's log")]
    Token,
    #[error("too many queries are waiting for the source")]
    Busy,
    #[error("the source cannot be reached; see the manager's log")]
    Unreachable,
    #[error("the source's certificate is not trusted; see the manager's log")]
    Untrusted,
    #[error("the source did not answer in time")]
    Timeout,
    #[error("the source answered with a redirect, which is not followed")]
    Redirect,
    #[error("the source refused the manager's credentials")]
    Unauthorized,
    #[error("the source refused the query; see the manager's log")]
    BadQuery,
    #[error("the source answered with an error; see the manager's log")]
    SourceError,
    #[error("the reply is too large; aggregate the query, or narrow it with $pools")]
    TooLarge,
    #[error("the reply is not one of the Prometheus API; check the source's URL")]
    Garbled,
    #[error("the source warned that its result may be incomplete; see the manager's log")]
    Partial,
    #[error("the query must give an instant vector or a scalar")]
    WrongType,
    #[error("the result is empty")]
    Empty,
    #[error("no series of the result has the check's poolLabel")]
    NoPoolLabel,
    #[error("the result has no series for the pool")]
    NoSeries,
    #[error("the value is not a finite number")]
    NotFinite,
    #[error("the result has no series for the pool, or its value is not a finite number")]
    NoSeriesOrNotFinite,
}

/// A query that gave nothing to judge.
#[derive(Debug)]
pub(super) struct QueryError {
    pub(super) problem: Problem,
    /// For the log alone.
    pub(super) detail: String,
}

impl Problem {
    pub(super) fn with(self, detail: impl Into<String>) -> QueryError {
        QueryError { problem: self, detail: detail.into() }
    }
}

impl From<Problem> for QueryError {
    fn from(problem: Problem) -> Self {
        problem.with("")
    }
}
