//! What a planner may ask for beyond the cache: fresh objects, dry runs, discovery, access reviews and impure work.
//!
//! The view notes the query, and the planner is run again with the answer. A failed [`View::fetch`] fails the whole
//! plan. The methods here hand the error to the planner instead, so that one part of a plan can fail alone.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use futures_util::future::BoxFuture;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use yurt_api::{Key, Kind, Uid};

use crate::{Change, ObjectRef, RequestRoute, Selection, Verb, View, admission::UserInfo, client::ApiError, discovery};

pub const ACCESS_REVIEW: &Kind =
    &Kind::cluster("authorization.k8s.io", "v1", "SubjectAccessReview", "subjectaccessreviews");

pub(crate) type Output = Arc<dyn Any + Send + Sync>;

/// A read that goes to the API server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ApiQuery {
    Get(&'static Kind, Key),
    List(&'static Kind, Selection, usize),
    /// The resources of an `apiVersion`.
    Discover(String),
    /// The fields that a built-in kind has on this server.
    FieldNames(&'static Kind),
    /// May the user do this in that namespace, under that resource name if there is one?
    Review(UserInfo, Verb, &'static Kind, String, Option<String>),
    /// A dry run of applying this JSON.
    Preview(&'static Kind, String),
    /// A dry run of creating this JSON.
    PreviewCreation(&'static Kind, String),
    /// A dry run of this JSON patch.
    PreviewPatch(&'static Kind, Key, String),
    /// One of the others, whose failure the planner handles.
    Via(RequestRoute, Box<ApiQuery>),
}

#[derive(Default)]
pub(crate) struct FetchedAnswers {
    pub(crate) reads: BTreeMap<ApiQuery, Result<Vec<Value>, ApiError>>,
    pub(crate) outputs: BTreeMap<String, Output>,
}

/// The answer to a [`View::fetch`] is not here yet. Pass it up with `?`, or go on to ask for more; either way the
/// result is discarded and the function runs again with the answers.
#[derive(Debug, thiserror::Error)]
#[error("waiting for an answer from the API server")]
pub struct FetchPending;

/// Work that a planner waits for.
pub enum PlannerTask {
    Blocking(Box<dyn FnOnce() -> Output + Send>),
    /// With the runtime that drives it where the planner has none, as in the simulator.
    Async(BoxFuture<'static, Output>, Handle),
}

impl PlannerTask {
    pub(crate) fn block(self) -> Output {
        match self {
            Self::Blocking(task) => task(),
            Self::Async(task, runtime) => runtime.block_on(task),
        }
    }
}

/// What the server said, once it has.
pub type FetchResult<T> = Result<Result<T, ApiError>, FetchPending>;

impl<'a> View<'a> {
    /// A whole object, fresh from the server.
    pub fn try_fetch(&self, route: &RequestRoute, kind: &'static Kind, key: &Key) -> FetchResult<Option<&'a Value>> {
        Ok(self.inquire(route, ApiQuery::Get(kind, key.clone()))?.map(<[Value]>::first))
    }

    /// Every selected object, fresh from the server.
    pub fn try_fetch_all(
        &self,
        route: &RequestRoute,
        kind: &'static Kind,
        selection: Selection,
    ) -> FetchResult<&'a [Value]> {
        self.inquire(route, ApiQuery::List(kind, selection, i32::MAX as usize))
    }

    /// The object as [`Change::apply`] would leave it, from a dry run.
    pub fn preview_apply(
        &self,
        route: &RequestRoute,
        kind: &'static Kind,
        object: &Value,
    ) -> FetchResult<Option<&'a Value>> {
        Ok(self.inquire(route, ApiQuery::Preview(kind, object.to_string()))?.map(<[Value]>::first))
    }

    /// The object as [`Change::create`] would leave it, from a dry run.
    pub fn preview_creation(&self, kind: &'static Kind, object: &Value) -> FetchResult<Option<&'a Value>> {
        let query = ApiQuery::PreviewCreation(kind, object.to_string());
        Ok(self.inquire(&RequestRoute::default(), query)?.map(<[Value]>::first))
    }

    /// The object as these JSON patch operations would leave it, from a dry run.
    pub fn preview_patch(&self, kind: &'static Kind, key: &Key, operations: &Value) -> FetchResult<Option<&'a Value>> {
        let query = ApiQuery::PreviewPatch(kind, key.clone(), operations.to_string());
        Ok(self.inquire(&RequestRoute::default(), query)?.map(<[Value]>::first))
    }

    /// The kind of an object with these fields; `None` if our cluster does not serve it.
    pub fn discover(&self, api_version: &str, kind: &str) -> FetchResult<Option<&'static Kind>> {
        let served = self.inquire(&RequestRoute::default(), ApiQuery::Discover(api_version.to_owned()))?;
        Ok(served.map(|resources| discovery::find_kind(resources, api_version, kind)))
    }

    /// Whether `user` may do this in `namespace`, or everywhere if that is empty. It needs
    /// [`crate::Grant::access_reviews`].
    pub fn allows(&self, user: &UserInfo, verb: Verb, kind: &'static Kind, namespace: &str) -> FetchResult<bool> {
        self.is_allowed(ApiQuery::Review(user.clone(), verb, kind, namespace.to_owned(), None))
    }

    /// The same, where a rule also counts that is limited to `name` by its `resourceNames`.
    pub fn allows_named(
        &self,
        user: &UserInfo,
        verb: Verb,
        kind: &'static Kind,
        namespace: &str,
        name: &str,
    ) -> FetchResult<bool> {
        self.is_allowed(ApiQuery::Review(user.clone(), verb, kind, namespace.to_owned(), Some(name.to_owned())))
    }

    fn is_allowed(&self, review: ApiQuery) -> FetchResult<bool> {
        let review = self.inquire(&RequestRoute::default(), review)?;
        Ok(review.map(|reviews| reviews.iter().any(|review| review["status"]["allowed"] == true)))
    }

    /// The result of work that is slow or not pure, such as running a program. `task` may block. It runs once in a
    /// decision for each `id`, which must stand for all of its inputs.
    pub fn run<T: Any + Send + Sync>(
        &self,
        id: &str,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Arc<T>, FetchPending> {
        self.output_of(id, || PlannerTask::Blocking(Box::new(move || Arc::new(task()))))
    }

    /// The same for work that only waits, such as a request. It takes no thread. `runtime` drives it for a planner
    /// that runs outside of one.
    pub fn run_async<T: Any + Send + Sync, F: Future<Output = T> + Send + 'static>(
        &self,
        id: &str,
        runtime: &Handle,
        task: impl FnOnce() -> F + Send + 'static,
    ) -> Result<Arc<T>, FetchPending> {
        self.output_of(id, || PlannerTask::Async(Box::pin(async { Arc::new(task().await) as Output }), runtime.clone()))
    }

    fn output_of<T: Any + Send + Sync>(
        &self,
        id: &str,
        task: impl FnOnce() -> PlannerTask,
    ) -> Result<Arc<T>, FetchPending> {
        let known = self.answers.and_then(|answers| answers.outputs.get(id));
        known.and_then(|output| output.clone().downcast().ok()).ok_or_else(|| {
            self.notes.borrow_mut().tasks.insert(id.to_owned(), task());
            FetchPending
        })
    }

    fn inquire(&self, route: &RequestRoute, query: ApiQuery) -> FetchResult<&'a [Value]> {
        Ok(self.answer(ApiQuery::Via(route.clone(), Box::new(query)))?.as_deref().map_err(Clone::clone))
    }
}

pub(crate) fn review(user: &UserInfo, verb: Verb, kind: &Kind, namespace: &str, name: Option<&str>) -> Value {
    let action = ResourceAttributes {
        verb: Some(verb.as_str().into()),
        group: Some(kind.group.into()),
        resource: Some(kind.plural.into()),
        namespace: Some(namespace.into()),
        name: name.map(Into::into),
        ..Default::default()
    };
    let extra = user.extra.iter().map(|(key, values)| (key.clone(), values.clone().unwrap_or_default()));
    let spec = SubjectAccessReviewSpec {
        user: Some(user.username.clone()),
        groups: Some(user.groups.clone()),
        uid: Some(user.uid.clone()).filter(|uid| !uid.is_empty()),
        extra: (!user.extra.is_empty()).then(|| extra.collect()),
        resource_attributes: Some(action),
        ..Default::default()
    };
    json!(SubjectAccessReview { spec, ..Default::default() })
}

/// The write that a [`ApiQuery::Preview`] stands for. It has no guard.
pub fn previewed_apply(kind: &'static Kind, object: &str) -> Result<Change, ApiError> {
    let mut change = Change::apply(kind, serde_json::from_str(object).map_err(ApiError::garbled)?, None, "");
    change.subject.version = None;
    Ok(change)
}

/// The write that a [`ApiQuery::PreviewPatch`] stands for. It has no guard.
pub fn previewed_patch(kind: &'static Kind, key: &Key, operations: &str) -> Result<Change, ApiError> {
    let subject = ObjectRef { kind, key: key.clone(), uid: Uid::nil(), version: None };
    Ok(Change::json_patch(subject, serde_json::from_str(operations).map_err(ApiError::garbled)?, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_review_carries_all_that_is_known_of_the_user() {
        let user = json!({"username": "ann", "groups": ["ops"], "uid": "7", "extra": {"scopes": ["user:info"]}});
        let user = serde_json::from_value(user).unwrap();
        let asked = review(&user, Verb::Custom("abort"), yurt_api::kind::DAEMON_SET, "shop", Some("logs"));
        let action =
            json!({"verb": "abort", "group": "apps", "resource": "daemonsets", "namespace": "shop", "name": "logs"});
        let extra = json!({"scopes": ["user:info"]});
        let spec = json!({"user": "ann", "groups": ["ops"], "uid": "7", "extra": extra, "resourceAttributes": action});
        assert_eq!(asked["spec"], spec);
    }
}
