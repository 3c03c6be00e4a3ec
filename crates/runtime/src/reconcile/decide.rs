//! Runs a pure function over a view, fetching what it asks for until it has everything.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::{FutureExt, future::join_all};
use jiff::Timestamp;
use serde_json::Value;
use yurt_api::Key;

use crate::{
    Plan, Reconciler, View, WriteFailure,
    admission::field_check,
    cache::Cache,
    client::{ApiClient, ApiError},
    fetch::{self, ACCESS_REVIEW, ApiQuery, FetchedAnswers, Output, PlannerTask},
};

/// How many times one answer may lead to a further question.
const MAX_ROUNDS: usize = 16;
const FETCHES_AT_ONCE: usize = 8;
/// A fetch that takes longer shows that the server was not keeping up.
pub(super) const STALL: Duration = Duration::from_secs(2);

/// Answers the reads that the cache cannot.
#[expect(async_fn_in_trait, reason = "callers know the implementation, and so whether it is Send")]
pub trait QueryReader {
    /// See [`View::is_explaining`].
    const EXPLAINS: bool = false;
    /// See [`View::is_live`].
    const IS_LIVE: bool = false;
    /// See [`View::may_name_others`].
    const ANSWERS_ANYONE: bool = false;

    /// Waits until the rate limit allows one more read.
    async fn take_turn(&self) {}

    async fn read(&self, query: &ApiQuery) -> Result<Vec<Value>, ApiError>;

    /// `None` if the task panicked.
    async fn perform(&self, task: PlannerTask) -> Option<Output> {
        catch_unwind(AssertUnwindSafe(|| task.block())).ok()
    }
}

impl QueryReader for ApiClient {
    async fn read(&self, query: &ApiQuery) -> Result<Vec<Value>, ApiError> {
        let (api, query) = match query {
            ApiQuery::Via(route, query) => (self.via(route).await?, &**query),
            plain => (self.clone(), plain),
        };
        match query {
            ApiQuery::Get(kind, key) => Ok(api.get(kind, key).await?.into_iter().collect()),
            ApiQuery::List(kind, selection, limit) => api.list(kind, selection, *limit).await,
            ApiQuery::Discover(api_version) => api.resources(api_version).await,
            ApiQuery::FieldNames(kind) => field_check::read_in_time(&api, kind).await,
            ApiQuery::Review(user, verb, kind, namespace, name) => {
                let review = fetch::review(user, *verb, kind, namespace, name.as_deref());
                Ok(vec![api.dry_run(ACCESS_REVIEW, review).await?])
            }
            ApiQuery::Preview(kind, object) => {
                Ok(vec![api.dry_run_change(&fetch::previewed_apply(kind, object)?).await?])
            }
            ApiQuery::PreviewCreation(kind, object) => {
                Ok(vec![api.dry_run(kind, serde_json::from_str(object).map_err(ApiError::garbled)?).await?])
            }
            ApiQuery::PreviewPatch(kind, key, operations) => {
                Ok(vec![api.dry_run_change(&fetch::previewed_patch(kind, key, operations)?).await?])
            }
            ApiQuery::Via(..) => Err(ApiError::new(400, "a request has one route")),
        }
    }

    async fn perform(&self, task: PlannerTask) -> Option<Output> {
        match task {
            PlannerTask::Blocking(task) => tokio::task::spawn_blocking(task).await.ok(),
            PlannerTask::Async(task, _) => AssertUnwindSafe(task).catch_unwind().await.ok(),
        }
    }
}

/// A planner or hook panicked. Only its own key or request fails.
#[derive(Debug, thiserror::Error)]
#[error("the decision panicked, which is a bug")]
pub struct Panicked;

pub struct Decision<T> {
    pub result: T,
    /// Why the view was incomplete, if it was.
    pub gap: Option<String>,
}

/// The reconciler's plan for `key`. `failures` are those of its last one.
pub async fn plan_for(
    reconciler: &Reconciler,
    key: &Key,
    cache: &Cache,
    reader: &impl QueryReader,
    now: Timestamp,
    failures: &[WriteFailure],
) -> Result<Decision<Plan>> {
    decide_as(Some(reconciler), cache, reader, now, failures, |view| (reconciler.planner)(key, view)).await
}

pub(crate) async fn decide<T>(
    cache: &Cache,
    reader: &impl QueryReader,
    now: Timestamp,
    failures: &[WriteFailure],
    function: impl Fn(&View<'_>) -> Result<T>,
) -> Result<Decision<T>> {
    decide_as(None, cache, reader, now, failures, function).await
}

async fn decide_as<T, R: QueryReader>(
    reconciler: Option<&Reconciler>,
    cache: &Cache,
    reader: &R,
    now: Timestamp,
    failures: &[WriteFailure],
    function: impl Fn(&View<'_>) -> Result<T>,
) -> Result<Decision<T>> {
    let mut answers = FetchedAnswers::default();
    for _ in 0..MAX_ROUNDS {
        let (mut queries, tasks) = {
            let mut view = View::new(cache, now);
            (view.failures, view.answers, view.explaining) = (failures, Some(&answers), R::EXPLAINS);
            (view.reconciler, view.answers_anyone, view.live) = (reconciler, R::ANSWERS_ANYONE, R::IS_LIVE);
            let result = catch_unwind(AssertUnwindSafe(|| function(&view))).map_err(|_| Panicked)?;
            let notes = view.notes.into_inner();
            if let Some(doubt) = notes.doubt {
                return Err(anyhow!(doubt));
            }
            if notes.queries.is_empty() && notes.tasks.is_empty() {
                return result.map(|result| Decision { result, gap: notes.gap });
            }
            (notes.queries, notes.tasks)
        };
        for (id, task) in tasks {
            answers.outputs.insert(id, reader.perform(task).await.ok_or(Panicked)?);
        }
        queries.sort();
        queries.dedup();
        for batch in queries.chunks(FETCHES_AT_ONCE) {
            for _ in batch {
                reader.take_turn().await;
            }
            let began = Instant::now();
            let found = join_all(batch.iter().map(|query| reader.read(query))).await;
            // What a planner handles itself may concern another server, or a slow webhook.
            let plain = || batch.iter().zip(&found).filter(|(query, _)| !matches!(query, ApiQuery::Via(..)));
            let error = plain().find_map(|(_, answer)| answer.as_ref().err()).cloned();
            let unwell = error.as_ref().is_some_and(|error| !(400..500).contains(&error.code));
            if unwell || (began.elapsed() > STALL && plain().next().is_some()) {
                cache.note_stall();
            }
            error.map_or(Ok(()), Err).context("cannot fetch")?;
            answers.reads.extend(batch.iter().cloned().zip(found));
        }
    }
    bail!("still fetching after {MAX_ROUNDS} rounds")
}
