//! Keeps one object and its entry in EdgeX in step.

use std::sync::Arc;

use serde_json::Value;
use yurt_api::{Key, Object};
use yurt_runtime::{Change, FetchPending, Plan, View};

use crate::{
    client::EdgexClient,
    edgex::Result,
    kinds::{EntryState, MirroredKind, NextRound},
    names::edgex_name,
    reasons,
    rest::UnchangedProbe,
    sync_action::{self, SyncAction, SyncDirection},
    teardown,
};

/// A device that lets a read time out is asked less often, so that a few dead ones cannot hold every worker.
const ROUNDS_AFTER_A_STALL: u32 = 6;

pub(crate) fn plan<R: MirroredKind>(
    client: &Arc<EdgexClient>,
    key: &Key,
    view: &View<'_>,
) -> Result<Plan, FetchPending> {
    let Some(object) = view.get::<R>(key).filter(|object| object.pool() == client.pool) else { return Ok(Plan::new()) };
    let name = edgex_name(&object.meta);
    let mut mirror = Mirror { client, view, object: &object, name, plan: Plan::new(), settled_by: None };
    if object.meta.terminating && !mirror.has_finalizer() {
        return Ok(Plan::new());
    }
    let entry_state = if object.meta.terminating { mirror.release()? } else { mirror.sync()? };
    let mut plan = mirror.plan;
    let next = entry_state
        .map_or(Ok(NextRound::Round), |entry_state| R::report(&object, &entry_state, client, view, &mut plan))?;
    for warning in object.field_warnings(client.flags.api) {
        plan.warn(&object, reasons::FIELD_NOT_UNDERSTOOD, warning);
    }
    // While the cloud is away EdgeX is still held to the last known spec. Writes would only tie workers up.
    if view.watched_since::<R>().is_none() {
        plan = Plan::new();
        plan.wait(reasons::API_SERVER_UNAVAILABLE, "the API server is away");
    }
    let rounds = if matches!(next, NextRound::AfterStall) { ROUNDS_AFTER_A_STALL } else { 1 };
    if let (NextRound::Rest(readings_digest), Some(entry)) = (next, mirror.settled_by)
        && plan.changes().next().is_none()
        && plan.waits.is_empty()
    {
        plan.unless(UnchangedProbe::new(client, &object, entry, readings_digest));
    }
    plan.requeue_at(client.due_after(view.now(), rounds));
    Ok(plan)
}

struct Mirror<'a, R> {
    client: &'a Arc<EdgexClient>,
    view: &'a View<'a>,
    object: &'a Object<R>,
    name: &'a str,
    plan: Plan,
    /// The listed entry, if that showed that the two agree.
    settled_by: Option<Arc<str>>,
}

impl<R: MirroredKind> Mirror<'_, R> {
    /// `None` if there is nothing to report yet.
    fn sync(&mut self) -> Result<Option<EntryState>, FetchPending> {
        let (object, api) = (self.object, self.client.flags.api);
        let is_managed = R::is_managed(object);
        if !is_managed && self.has_finalizer() {
            self.set_finalizer(false, "its deletion does not concern EdgeX");
            return Ok(None);
        }
        if let Some(holder) = self.holder().filter(|holder| *holder != object.meta.key) {
            return Ok(Some(EntryState::Duplicate(holder)));
        }
        // The listing settles the usual case, in which nothing has changed. Anything else is looked up afresh.
        let seen = self.client.listing_and_deletion(self.view, R::CLASS, self.name)?;
        let (listing, deleted_id) = &*seen;
        if let Some(entry) = listing.get(self.name)
            && self.has_finalizer() == is_managed
            && object.reflects(&entry)
            && sync_action::with_entry(object, &entry, api) == SyncAction::Rest
        {
            self.settled_by = listing.text(self.name).cloned();
            return Ok(Some(EntryState::Present { entry, refusal: None }));
        }
        let is_deleted = deleted_id.as_deref().is_some_and(|id| id.is_empty() || ["", id].contains(&object.edgex_id()));
        let if_absent = || sync_action::without_entry(object, R::is_wanted(object, self.view), api);
        if !object.is_synced() && !is_deleted && listing.rules_out(self.name) && if_absent() == SyncAction::Missing {
            return Ok(Some(EntryState::Lost));
        }
        let entry = match &*self.look_up("before")? {
            Ok(entry) => entry.clone(),
            Err(error) => return Ok(Some(EntryState::Unknown(error.clone()))),
        };
        match entry.as_ref().map_or_else(if_absent, |entry| sync_action::with_entry(object, entry, api)) {
            SyncAction::Missing if !listing.rules_out(self.name) => {
                self.plan.wait(reasons::LISTING_INCOMPLETE, "a complete listing must also lack it");
            }
            SyncAction::Missing if is_deleted => {
                self.plan.then(Change::delete_if_unchanged(object, "it was deleted in EdgeX"));
            }
            SyncAction::Missing => return Ok(Some(EntryState::Lost)),
            _ if is_managed && !self.has_finalizer() => self.set_finalizer(true, "its deletion must reach EdgeX"),
            SyncAction::Create(request) | SyncAction::Update(request) => return self.send(request, entry),
            SyncAction::Record(patch) => {
                self.plan.then(Change::merge(object, patch, "it follows EdgeX"));
                return Ok(entry.map(|entry| EntryState::Present { entry, refusal: None }));
            }
            SyncAction::Rest => return Ok(entry.map(|entry| EntryState::Present { entry, refusal: None })),
        }
        Ok(None)
    }

    /// Creates the entry, or updates the one that there was `before`.
    fn send(&mut self, request: Value, before: Option<Value>) -> Result<Option<EntryState>, FetchPending> {
        let (id, exists, key) = (format!("send {request}"), before.is_some(), self.object.meta.key.clone());
        let sent = self.client.ask(self.view, &id, move |client| async move {
            let metadata = &client.metadata;
            if exists {
                metadata.update(R::CLASS, &request).await?;
            } else {
                metadata.create(R::CLASS, &request).await?;
            }
            tracing::info!(kind = R::KIND.name, %key, "{} in EdgeX", if exists { "updated" } else { "created" });
            Ok(())
        })?;
        if let Err(error) = (*sent).clone() {
            return Ok(Some(match before {
                Some(entry) => EntryState::Present { entry, refusal: Some(error) },
                None => EntryState::Absent(error),
            }));
        }
        let Ok(Some(entry)) = (*self.look_up(&id)?).clone() else { return Ok(None) };
        let patch = sync_action::record(self.object, &entry, SyncDirection::Neither, self.client.flags.api);
        self.plan.then_all(patch.map(|patch| Change::merge(self.object, patch, "EdgeX now follows it")));
        Ok(Some(EntryState::Present { entry, refusal: None }))
    }

    fn release(&mut self) -> Result<Option<EntryState>, FetchPending> {
        // An entry that another object stands for stays.
        if R::is_managed(self.object) && self.holder().is_none() {
            // The finalizer could not be taken off, and the entry might be back by the time that it can.
            if self.view.watched_since::<R>().is_none() {
                return Ok(None);
            }
            if let Err(cause) = self.delete_entry()? {
                self.plan.warn(self.object, reasons::DELETION_WAITS, format!("cannot delete it in EdgeX yet: {cause}"));
                return Ok(None);
            }
        }
        self.set_finalizer(false, "EdgeX is done with it");
        Ok(None)
    }

    fn delete_entry(&self) -> Result<Result<(), String>, FetchPending> {
        match teardown::is_under_way(R::KIND, &self.object.meta.key, self.view)? {
            Ok(false) => {}
            other => return Ok(other.map(drop)),
        }
        let name = self.name.to_owned();
        let deleted = self.client.ask(self.view, &format!("delete {name}"), move |client| async move {
            client.metadata.delete(R::CLASS, &name, &client.listing(R::CLASS)).await
        })?;
        Ok((*deleted).clone().map_err(|error| error.message))
    }

    /// Of the live objects with this name in EdgeX, the one that stands for the entry: a synced one, then the oldest.
    fn holder(&self) -> Option<Key> {
        let mut claims = self.view.find(R::by_edgex_name(), self.name);
        claims.retain(|claim| claim.pool() == self.client.pool && !claim.meta.terminating);
        claims.iter().min_by_key(|claim| (!claim.is_synced(), claim.meta.created)).map(|claim| claim.meta.key.clone())
    }

    fn look_up(&self, occasion: &str) -> Result<Arc<Result<Option<Value>>>, FetchPending> {
        let name = self.name.to_owned();
        let id = format!("look up {name}: {occasion}");
        self.client.ask(self.view, &id, move |client| async move { client.look_up(R::CLASS, &name).await })
    }

    fn has_finalizer(&self) -> bool {
        self.object.meta.has_finalizer(R::FINALIZER)
    }

    fn set_finalizer(&mut self, present: bool, reason: &str) {
        self.plan.then_all(Change::finalizer(self.object, R::FINALIZER, present, reason));
    }
}
