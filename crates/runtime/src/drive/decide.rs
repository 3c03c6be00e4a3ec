//! Runs a pure function over a view, fetching what it asks for until it has everything.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Failure, View,
    cache::Cache,
    client::{ApiClient, ApiError},
    view::{Answers, Query},
};

/// How many times one answer may lead to a further question.
const MAX_ROUNDS: usize = 8;
const FETCHES_AT_ONCE: usize = 8;
/// A fetch that takes longer shows that the server was not keeping up.
const STALL: Duration = Duration::from_secs(2);

/// Answers the reads that the cache cannot.
pub(crate) trait Reader {
    /// Waits until the rate limit allows one more read.
    async fn take_turn(&self) {}

    async fn read(&self, query: &Query) -> Result<Vec<Value>, ApiError>;
}

impl Reader for ApiClient {
    async fn read(&self, query: &Query) -> Result<Vec<Value>, ApiError> {
        match query {
            Query::Get(kind, key) => Ok(self.get(kind, key).await?.into_iter().collect()),
            Query::List(kind, selection, limit) => self.list(kind, selection, *limit).await,
        }
    }
}

/// A planner or hook panicked. Only its own key or request fails.
#[derive(Debug, thiserror::Error)]
#[error("the decision panicked, which is a bug")]
pub struct Panicked;

pub(crate) struct Decision<T> {
    pub(crate) result: T,
    /// Why the view was incomplete, if it was.
    pub(crate) gap: Option<String>,
}

pub(crate) async fn decide<T>(
    cache: &Cache,
    reader: &impl Reader,
    now: Timestamp,
    failures: &[Failure],
    function: impl Fn(&View<'_>) -> Result<T>,
) -> Result<Decision<T>> {
    let mut answers = Answers::new();
    for _ in 0..MAX_ROUNDS {
        let mut queries = {
            let mut view = View::new(cache, now);
            (view.failures, view.answers) = (failures, Some(&answers));
            let result = catch_unwind(AssertUnwindSafe(|| function(&view))).map_err(|_| Panicked)?;
            let notes = view.notes.into_inner();
            if let Some(doubt) = notes.doubt {
                return Err(anyhow!(doubt));
            }
            if notes.queries.is_empty() {
                return result.map(|result| Decision { result, gap: notes.gap });
            }
            notes.queries
        };
        queries.sort();
        queries.dedup();
        for batch in queries.chunks(FETCHES_AT_ONCE) {
            for _ in batch {
                reader.take_turn().await;
            }
            let began = Instant::now();
            let found = try_join_all(batch.iter().map(|query| reader.read(query))).await;
            let unwell = found.as_ref().is_err_and(|error| !(400..500).contains(&error.code));
            if unwell || began.elapsed() > STALL {
                cache.note_stall();
            }
            answers.extend(batch.iter().cloned().zip(found.context("cannot fetch")?));
        }
    }
    bail!("still fetching after {MAX_ROUNDS} rounds")
}
