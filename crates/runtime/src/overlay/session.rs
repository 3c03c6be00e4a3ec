//! One controller's access to the overlay, limited to what it declared.

use std::cell::RefCell;

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Key, Kind, Meta};

use super::{
    Applied, Refuser,
    objects::{Objects, applied, meta_of},
};
use crate::{
    Change, Enabled, Grant, Route, Verb,
    admission::User,
    client::ApiError,
    drive::{Reader, Sink},
    inquiry::{self, ACCESS_REVIEW},
    view::Query,
};

type Rights = Box<dyn Fn(&User, Verb, &Kind, &str) -> bool>;

/// What the imagined API server knows beside its objects. It also stands in for every other server.
#[derive(Default)]
pub(super) struct Server {
    pub(super) kinds: Vec<&'static Kind>,
    pub(super) rights: Option<Rights>,
}

impl Server {
    fn allows(&self, user: &User, verb: Verb, kind: &Kind, namespace: &str) -> bool {
        self.rights.as_ref().is_some_and(|rights| rights(user, verb, kind, namespace))
    }
}

pub(super) struct Session<'a> {
    pub(super) server: &'a Server,
    pub(super) controller: &'a Enabled,
    pub(super) objects: RefCell<&'a mut Objects>,
    pub(super) refuser: Option<&'a Refuser>,
    pub(super) now: Timestamp,
    pub(super) applied: RefCell<Vec<Applied>>,
}

impl Session<'_> {
    fn authorize(
        &self,
        route: &Route,
        verb: Verb,
        kind: &Kind,
        subresource: Option<&str>,
        key: &Key,
    ) -> Result<(), ApiError> {
        let grants = || self.controller.declaration.grants();
        if let Some(user) = &route.user {
            let may_impersonate = Grant::impersonation().iter().all(|needed| grants().any(|grant| grant == *needed));
            if may_impersonate && self.server.allows(user, verb, kind, key.namespace()) {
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

impl Reader for Session<'_> {
    async fn read(&self, query: &Query) -> Result<Vec<Value>, ApiError> {
        let objects = self.objects.borrow();
        let stored = &objects.stored;
        let own = Route::default();
        let (route, query) = if let Query::Via(route, query) = query { (route, &**query) } else { (&own, query) };
        match query {
            Query::Get(kind, key) => {
                self.authorize(route, Verb::Get, kind, None, key)?;
                Ok(stored.get(&(*kind, key.clone())).cloned().into_iter().collect())
            }
            Query::List(kind, selection, limit) => {
                let [namespace, name] =
                    [&selection.namespace, &selection.name].map(|part| part.as_deref().unwrap_or_default());
                self.authorize(route, Verb::List, kind, None, &Key::new(namespace, name))?;
                let of_kind = stored.iter().filter(|((of, _), _)| of == kind).map(|(_, object)| object);
                Ok(of_kind.filter(|object| selection.selects(&meta_of(object))).take(*limit).cloned().collect())
            }
            Query::Discover(api_version) => {
                let served = self.server.kinds.iter().filter(|kind| kind.api_version() == *api_version);
                let entry =
                    |kind: &&Kind| json!({"kind": kind.name, "name": kind.plural, "namespaced": kind.namespaced});
                Ok(served.map(entry).collect())
            }
            Query::Review(user, verb, kind, namespace) => {
                self.authorize(route, Verb::Create, ACCESS_REVIEW, None, &Key::default())?;
                Ok(vec![json!({"status": {"allowed": self.server.allows(user, *verb, kind, namespace)}})])
            }
            Query::Preview(kind, object) => {
                let key = inquiry::previewed(kind, object)?.subject.key;
                self.authorize(route, Verb::Patch, kind, None, &key)?;
                let object = serde_json::from_str(object).map_err(ApiError::garbled)?;
                Ok(vec![applied(stored.get(&(*kind, key)).unwrap_or(&Value::Null), &object)])
            }
            Query::Via(..) => Err(ApiError::new(400, "a request has one route")),
        }
    }
}

impl Sink for Session<'_> {
    async fn write(&self, change: &Change) -> Result<Option<Meta>, ApiError> {
        let id = (change.subject.kind, change.subject.key.clone());
        self.authorize(&change.route, change.verb(), id.0, change.subresource, &id.1)?;
        if let Some(refusal) = self.refuser.and_then(|refuser| refuser(change)) {
            return Err(refusal);
        }
        let mut objects = self.objects.borrow_mut();
        let before = objects.stored.get(&id).cloned();
        objects.apply(change, self.now)?;
        let after = objects.stored.get(&id).cloned();
        let meta = after.as_ref().map(meta_of);
        self.applied.borrow_mut().push(Applied {
            controller: self.controller.name,
            change: change.clone(),
            before,
            after,
        });
        Ok(meta)
    }
}
