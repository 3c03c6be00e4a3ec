//! One controller's access to the overlay, limited to what it declared.

use std::cell::RefCell;

use jiff::Timestamp;
use serde_json::Value;
use yurt_api::{Key, Kind, Meta};

use super::{
    Applied, Refuser,
    objects::{Objects, meta_of},
};
use crate::{
    Change, Enabled, Verb,
    client::ApiError,
    drive::{Reader, Sink},
    view::Query,
};

pub(super) struct Session<'a> {
    pub(super) controller: &'a Enabled,
    pub(super) objects: RefCell<&'a mut Objects>,
    pub(super) refuser: Option<&'a Refuser>,
    pub(super) now: Timestamp,
    pub(super) applied: RefCell<Vec<Applied>>,
}

impl Session<'_> {
    fn authorize(&self, verb: Verb, kind: &Kind, subresource: Option<&str>, key: &Key) -> Result<(), ApiError> {
        if self.controller.declaration.grants().any(|grant| grant.allows(verb, kind, subresource, key)) {
            return Ok(());
        }
        let name = self.controller.name;
        Err(ApiError::new(403, format!("{name} does not declare that it may {} {kind} {key}", verb.as_str())))
    }
}

impl Reader for Session<'_> {
    async fn read(&self, query: &Query) -> Result<Vec<Value>, ApiError> {
        let stored = &self.objects.borrow().stored;
        match query {
            Query::Get(kind, key) => {
                self.authorize(Verb::Get, kind, None, key)?;
                Ok(stored.get(&(*kind, key.clone())).cloned().into_iter().collect())
            }
            Query::List(kind, selection, limit) => {
                let [namespace, name] =
                    [&selection.namespace, &selection.name].map(|part| part.as_deref().unwrap_or_default());
                self.authorize(Verb::List, kind, None, &Key::new(namespace, name))?;
                let of_kind = stored.iter().filter(|((of, _), _)| of == kind).map(|(_, object)| object);
                Ok(of_kind.filter(|object| selection.selects(&meta_of(object))).take(*limit).cloned().collect())
            }
        }
    }
}

impl Sink for Session<'_> {
    async fn write(&self, change: &Change) -> Result<Option<Meta>, ApiError> {
        let id = (change.subject.kind, change.subject.key.clone());
        self.authorize(change.verb(), id.0, change.subresource, &id.1)?;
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
