//! One controller's access to the simulator, limited to what it declared.

use std::cell::RefCell;

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Key, Kind, Meta};

use super::{
    AppliedWrite, GapCause, WriteRefuser,
    live_cluster::LiveCluster,
    object_store::{ObjectId, ObjectStore},
    stored_object::StoredObject,
};
use yurt_runtime::{
    Change, EnabledController, Grant, ObjectRef, RequestRoute, Verb,
    admission::UserInfo,
    cache::Cache,
    client::ApiError,
    simulation::{ACCESS_REVIEW, ApiQuery, ChangeSink, QueryReader, previewed_apply, previewed_patch},
};

type Authorizer = Box<dyn Fn(&UserInfo, Verb, &Kind, &str) -> bool>;

/// What the simulated API server knows besides its objects. It also stands in for the API servers of other clusters.
#[derive(Default)]
pub(super) struct SimulatedServer {
    pub(super) kinds: Vec<&'static Kind>,
    pub(super) rights: Option<Authorizer>,
    pub(super) refuser: Option<WriteRefuser>,
}

/// The parts of a simulator that one plan or one admission review works on.
pub(super) struct SimulatedCluster<'a> {
    pub(super) controllers: &'a [EnabledController],
    pub(super) cache: &'a Cache,
    pub(super) server: &'a SimulatedServer,
    pub(super) live: Option<&'a LiveCluster>,
    pub(super) objects: RefCell<&'a mut ObjectStore>,
    pub(super) now: Timestamp,
    pub(super) applied: RefCell<Vec<AppliedWrite>>,
}

impl SimulatedCluster<'_> {
    pub(super) fn value(&self, id: &ObjectId) -> Option<Value> {
        self.objects.borrow().get(id).map(StoredObject::to_value)
    }

    async fn fetch(&self, route: &RequestRoute, id: &ObjectId) -> Result<Option<Value>, ApiError> {
        if let Some(live) = self.live {
            live.get(route, id, &self.objects).await.inspect_err(|error| live.note_failure(id.0, error))?;
        }
        Ok(self.value(id))
    }

    fn allows(&self, user: &UserInfo, verb: Verb, kind: &Kind, namespace: &str) -> bool {
        let Some(live) = self.live else {
            return self.server.rights.as_ref().is_some_and(|rights| rights(user, verb, kind, namespace));
        };
        live.note(GapCause::Assumed, None, "other users' rights: each is taken to have those that are needed".into());
        true
    }
}

pub(super) struct ControllerClient<'w, 'a> {
    pub(super) cluster: &'w SimulatedCluster<'a>,
    pub(super) controller: &'a EnabledController,
}

impl ControllerClient<'_, '_> {
    fn authorize_write(&self, change: &Change) -> Result<(), ApiError> {
        let ObjectRef { kind, key, .. } = &change.subject;
        // The name of a plain creation is in its body, which RBAC does not see.
        let in_path = if change.verb() == Verb::Create { Key::new(key.namespace(), "") } else { key.clone() };
        self.authorize(&change.route, change.verb(), kind, change.subresource, &in_path)?;
        // A server-side apply may create the object, and then needs that right too.
        if change.creates() && change.route.user.is_none() {
            self.authorize(&change.route, Verb::Create, kind, None, &in_path)?;
        }
        Ok(())
    }

    fn authorize(
        &self,
        route: &RequestRoute,
        verb: Verb,
        kind: &Kind,
        subresource: Option<&str>,
        key: &Key,
    ) -> Result<(), ApiError> {
        let grants = || self.controller.declaration.grants();
        if let Some(user) = &route.user {
            let may_impersonate = Grant::impersonation().iter().all(|needed| grants().any(|grant| grant == *needed));
            if may_impersonate && self.cluster.allows(user, verb, kind, key.namespace()) {
                return Ok(());
            }
            return Err(ApiError::new(403, format!("{} may not {} {kind} {key}", user.username, verb.as_str())));
        }
        if route.kubeconfig.is_some() || grants().any(|grant| grant.allows(verb, kind, subresource, key)) {
            return Ok(());
        }
        let name = self.controller.name;
        Err(ApiError::new(403, format!("{name} does not declare that it may {} {kind} {key}", verb.as_str())))
    }
}

impl QueryReader for ControllerClient<'_, '_> {
    async fn read(&self, query: &ApiQuery) -> Result<Vec<Value>, ApiError> {
        let (cluster, own) = (self.cluster, RequestRoute::default());
        let (route, query) = if let ApiQuery::Via(route, query) = query { (route, &**query) } else { (&own, query) };
        match query {
            ApiQuery::Get(kind, key) => {
                self.authorize(route, Verb::Get, kind, None, key)?;
                Ok(cluster.fetch(route, &(*kind, key.clone())).await?.into_iter().collect())
            }
            ApiQuery::List(kind, selection, limit) => {
                let [namespace, name] =
                    [&selection.namespace, &selection.name].map(|part| part.as_deref().unwrap_or_default());
                self.authorize(route, Verb::List, kind, None, &Key::new(namespace, name))?;
                if let Some(live) = cluster.live {
                    let read = live.list(route, kind, selection, &cluster.objects).await;
                    read.inspect_err(|error| live.note_failure(kind, error))?;
                }
                Ok(cluster.objects.borrow().select(kind, selection).take(*limit).map(StoredObject::to_value).collect())
            }
            ApiQuery::Discover(api_version) => {
                if let Some(live) = cluster.live {
                    return live.api.resources(api_version).await;
                }
                let served = cluster.server.kinds.iter().filter(|kind| kind.api_version() == *api_version);
                let entry =
                    |kind: &&Kind| json!({"kind": kind.name, "name": kind.plural, "namespaced": kind.namespaced});
                Ok(served.map(entry).collect())
            }
            ApiQuery::FieldNames(kind) => match cluster.live {
                Some(live) => Ok(vec![live.api.field_names(kind).await?]),
                None => Ok(Vec::new()),
            },
            ApiQuery::Review(user, verb, kind, namespace, _) => {
                self.authorize(route, Verb::Create, ACCESS_REVIEW, None, &Key::default())?;
                Ok(vec![json!({"status": {"allowed": cluster.allows(user, *verb, kind, namespace)}})])
            }
            ApiQuery::Preview(kind, object) => {
                let key = previewed_apply(kind, object)?.subject.key;
                self.authorize(route, Verb::Patch, kind, None, &key)?;
                let object = serde_json::from_str(object).map_err(ApiError::garbled)?;
                let old = cluster.fetch(route, &(*kind, key)).await?.unwrap_or_default();
                Ok(vec![cluster.objects.borrow().applied(kind, &old, &object)])
            }
            ApiQuery::PreviewCreation(kind, object) => {
                let object = serde_json::from_str(object).map_err(ApiError::garbled)?;
                let change = Change { route: route.clone(), ..Change::create(kind, object, "") };
                self.authorize_write(&change)?;
                Ok(cluster.objects.borrow().outcome(&change)?.into_iter().collect())
            }
            ApiQuery::PreviewPatch(kind, key, operations) => {
                self.authorize(route, Verb::Patch, kind, None, key)?;
                let Some(old) = cluster.fetch(route, &(*kind, key.clone())).await? else { return Ok(Vec::new()) };
                let subject = ObjectRef::of_json(kind, &old);
                let change = Change { subject, ..previewed_patch(kind, key, operations)? };
                let objects = cluster.objects.borrow();
                let mut patched = objects.outcome(&change)?;
                if let Some(patched) = &mut patched {
                    objects.fill_in(kind, &old, patched);
                }
                Ok(patched.into_iter().collect())
            }
            ApiQuery::Via(..) => Err(ApiError::new(400, "a request has one route")),
        }
    }
}

impl ChangeSink for ControllerClient<'_, '_> {
    async fn write(&self, change: &Change) -> Result<Option<Meta>, ApiError> {
        let (cluster, id) = (self.cluster, (change.subject.kind, change.subject.key.clone()));
        self.authorize_write(change)?;
        if let Some(refusal) = cluster.server.refuser.as_ref().and_then(|refuser| refuser(change)) {
            return Err(refusal);
        }
        if let Some(live) = cluster.live {
            // The name may be taken by an object that no watch selects. If that cannot be read, the name counts as free.
            drop(live.get(&change.route, &id, &cluster.objects).await);
        }
        let before = cluster.value(&id);
        let mut outcome = cluster.objects.borrow().outcome(change)?;
        if let Some(live) = cluster.live.filter(|_| change.subresource.is_none() && change.route.kubeconfig.is_none()) {
            let response = cluster.admit(&live.account, &id, before.as_ref(), outcome.as_mut()).await;
            if let Some(refusal) = response.map_err(|error| ApiError::new(500, format!("{error:#}")))?.refusal {
                return Err(ApiError::new(refusal.code, refusal.to_string()));
            }
        }
        match outcome {
            Some(object) => cluster.objects.borrow_mut().put(id.0, object, cluster.now),
            None => cluster.objects.borrow_mut().delete(&id, cluster.now),
        }
        let (controller, after) = (self.controller.name, cluster.value(&id));
        cluster.applied.borrow_mut().push(AppliedWrite { controller, change: change.clone(), before, after });
        Ok(cluster.objects.borrow().get(&id).map(|stored| stored.meta.clone()))
    }
}
