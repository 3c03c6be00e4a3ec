//! More that a planner may ask for before it decides. As with [`View::fetch`], it runs again with the answer. Unlike
//! there, a failed request is an answer too, so one part of a plan can fail alone.

use std::{any::Any, collections::BTreeSet, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use yurt_api::{Key, Kind, Uid, json};

use crate::{
    Change, FetchPending, ObjectRef, RequestRoute, Selection, Verb, View, admission::UserInfo, client::ApiError,
    view::ApiQuery,
};

pub const ACCESS_REVIEW: &Kind =
    &Kind::cluster("authorization.k8s.io", "v1", "SubjectAccessReview", "subjectaccessreviews");

pub(crate) type Output = Arc<dyn Any + Send + Sync>;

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
        Ok(served.map(|resources| kind_among(resources, api_version, kind)))
    }

    /// Whether `user` may do this in `namespace`, or everywhere if that is empty. It needs
    /// [`crate::Grant::access_reviews`].
    pub fn allows(&self, user: &UserInfo, verb: Verb, kind: &'static Kind, namespace: &str) -> FetchResult<bool> {
        let review =
            self.inquire(&RequestRoute::default(), ApiQuery::Review(user.clone(), verb, kind, namespace.to_owned()))?;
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

pub(crate) fn review(user: &UserInfo, verb: Verb, kind: &Kind, namespace: &str) -> Value {
    let action = json!({"verb": verb.as_str(), "group": kind.group, "resource": kind.plural, "namespace": namespace});
    json!({"spec": {"user": user.username, "groups": user.groups, "resourceAttributes": action}})
}

/// The write that a [`ApiQuery::Preview`] stands for. It has no guard.
pub fn previewed(kind: &'static Kind, object: &str) -> Result<Change, ApiError> {
    let mut change = Change::apply(kind, serde_json::from_str(object).map_err(ApiError::garbled)?, None, "");
    change.subject.version = None;
    Ok(change)
}

/// The write that a [`ApiQuery::PreviewPatch`] stands for. It has no guard.
pub fn previewed_patch(kind: &'static Kind, key: &Key, operations: &str) -> Result<Change, ApiError> {
    let subject = ObjectRef { kind, key: key.clone(), uid: Uid::nil(), version: None };
    Ok(Change::json_patch(subject, serde_json::from_str(operations).map_err(ApiError::garbled)?, ""))
}

/// The kind with this name among the resources that discovery lists for `api_version`.
pub fn kind_among(resources: &[Value], api_version: &str, kind: &str) -> Option<&'static Kind> {
    let is_it = |resource: &&Value| resource["kind"] == kind && !json::text(&resource["name"]).contains('/');
    resources.iter().find(is_it).map(|resource| intern(api_version, resource))
}

/// Kinds live as long as the process. Only ours and those that a server lists come here, and each is stored once.
pub fn intern(api_version: &str, resource: &Value) -> &'static Kind {
    static KINDS: Mutex<BTreeSet<&'static Kind>> = Mutex::new(BTreeSet::new());
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let texts = [group, version, json::text(&resource["kind"]), json::text(&resource["name"])];
    let namespaced = resource["namespaced"] == true;
    let mut kinds = KINDS.lock();
    let is_same =
        |kind: &&Kind| [kind.group, kind.version, kind.name, kind.plural] == texts && kind.namespaced == namespaced;
    kinds.iter().copied().find(is_same).unwrap_or_else(|| {
        let [group, version, name, plural] = texts.map(|text| &*text.to_owned().leak());
        let kind: &'static Kind =
            Box::leak(Box::new(Kind { namespaced, ..Kind::cluster(group, version, name, plural) }));
        kinds.insert(kind);
        kind
    })
}
