//! Decides how one object and its entry in EdgeX are brought into agreement.

use std::sync::Arc;

use serde_json::Value;
use smol_str::SmolStr;
use yurt_api::{Key, Object};
use yurt_runtime::{Change, FetchPending, Plan, View};

use super::{
    sync_action::{self, SyncAction, SyncDirection},
    teardown,
};
use crate::{
    edgex::{EdgexApi, EntryListing, Error, Result},
    kinds::{EntryState, MirroredKind},
    names::edgex_name,
    reasons,
};

/// What the last listing says about one entry.
#[derive(Default)]
pub(crate) struct ListedEntry {
    pub(crate) listing: EntryListing,
    /// The id that the entry had, if it is missing because someone deleted it.
    pub(crate) deleted_id: Option<SmolStr>,
}

/// A request that changes an object's entry in EdgeX.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum EntryWrite {
    Create(Value),
    /// A whole profile, or the name and the changed fields of anything else.
    Update(Value),
    Delete,
}

impl EntryWrite {
    /// Tells it from every other write to the entry `name`.
    pub(crate) fn id(&self, name: &str) -> String {
        match self {
            Self::Create(body) | Self::Update(body) => format!("send {body}"),
            Self::Delete => format!("delete {name}"),
        }
    }
}

pub(crate) enum EntryDecision {
    /// EdgeX needs no write.
    Done(Box<EntryPlan>),
    /// This comes first, and the plan follows from its result.
    Write(EntryWrite),
}

/// What is left to do in Kubernetes.
#[derive(Default)]
pub(crate) struct EntryPlan {
    pub(crate) plan: Plan,
    /// `None` if there is nothing to put in the status yet.
    pub(crate) state: Option<EntryState>,
    /// The listed entry, if that alone showed that the object and its entry agree.
    pub(crate) settled_by: Option<Arc<str>>,
}

impl EntryPlan {
    fn reporting(state: EntryState) -> Self {
        Self { state: Some(state), ..Self::default() }
    }

    fn agreeing_with(entry: Option<&Value>) -> Self {
        Self {
            state: entry.map(|entry| EntryState::Present { entry: entry.clone(), refusal: None }),
            ..Self::default()
        }
    }

    fn with(mut self, change: impl IntoIterator<Item = Change>) -> Self {
        self.plan.then_all(change);
        self
    }

    fn done(self) -> EntryDecision {
        EntryDecision::Done(Box::new(self))
    }
}

/// Plans for one object. Its methods come in the order in which they are asked, each with more of EdgeX in hand.
pub(crate) struct EntryPlanner<'a, R> {
    pub(crate) object: &'a Object<R>,
    pub(crate) view: &'a View<'a>,
    pub(crate) api: EdgexApi,
}

impl<R: MirroredKind> EntryPlanner<'_, R> {
    /// The plan, if it does not depend on EdgeX.
    pub(crate) fn given_cache(&self) -> Option<EntryPlan> {
        if !R::is_managed(self.object) && self.has_finalizer() {
            return Some(self.setting_finalizer(false, "its deletion does not concern EdgeX"));
        }
        let other = self.holder().filter(|holder| *holder != self.object.meta.key)?;
        Some(EntryPlan::reporting(EntryState::Duplicate(other)))
    }

    /// The plan for the usual case, in which nothing has changed. A listing may be old, so any other case needs a look-up.
    pub(crate) fn given_listing(&self, listed: &ListedEntry) -> Option<EntryPlan> {
        let (object, listing) = (self.object, &listed.listing);
        if let Some(entry) = listing.get(self.name())
            && self.has_finalizer() == R::is_managed(object)
            && object.reflects(&entry)
            && self.action(Some(&entry)) == SyncAction::Nothing
        {
            let settled_by = listing.text(self.name()).cloned();
            return Some(EntryPlan {
                settled_by,
                ..EntryPlan::reporting(EntryState::Present { entry, refusal: None })
            });
        }
        let is_still_lost = !object.is_synced()
            && !self.was_deleted(listed)
            && listing.rules_out(self.name())
            && self.action(None) == SyncAction::Missing;
        is_still_lost.then(|| EntryPlan::reporting(EntryState::Lost))
    }

    /// `found` is EdgeX's answer to a look-up of the entry.
    pub(crate) fn given_look_up(&self, listed: &ListedEntry, found: &Result<Option<Value>>) -> EntryDecision {
        let entry = match found {
            Ok(entry) => entry.as_ref(),
            Err(error) => return EntryPlan::reporting(EntryState::Unknown(error.clone())).done(),
        };
        match self.action(entry) {
            SyncAction::Missing => self.for_missing_entry(listed).done(),
            _ if R::is_managed(self.object) && !self.has_finalizer() => {
                self.setting_finalizer(true, "its deletion must reach EdgeX").done()
            }
            SyncAction::Create(entry) => EntryDecision::Write(EntryWrite::Create(entry)),
            SyncAction::Update(fields) => EntryDecision::Write(EntryWrite::Update(fields)),
            SyncAction::PatchObject(patch) => {
                EntryPlan::agreeing_with(entry).with([Change::merge(self.object, patch, "it follows EdgeX")]).done()
            }
            SyncAction::Nothing => EntryPlan::agreeing_with(entry).done(),
        }
    }

    /// EdgeX did not take the write. `found` is its answer to the look-up before it.
    pub(crate) fn given_failed_write(found: &Result<Option<Value>>, error: &Error) -> EntryPlan {
        EntryPlan::reporting(match found {
            Ok(Some(entry)) => EntryState::Present { entry: entry.clone(), refusal: Some(error.clone()) },
            _ => EntryState::Absent(error.clone()),
        })
    }

    /// EdgeX took the write. `found` is its answer to a look-up afterwards.
    pub(crate) fn given_write(&self, found: &Result<Option<Value>>) -> EntryPlan {
        let Ok(Some(entry)) = found else { return EntryPlan::default() };
        let patch = sync_action::record(self.object, entry, SyncDirection::Neither, self.api);
        EntryPlan::agreeing_with(Some(entry))
            .with(patch.map(|patch| Change::merge(self.object, patch, "EdgeX now follows it")))
    }

    /// For an object that is being deleted, in place of all the above.
    pub(crate) fn finalize(&self) -> Result<EntryDecision, FetchPending> {
        // An entry that another object stands for stays.
        if !R::is_managed(self.object) || self.holder().is_some() {
            return Ok(self.given_deletion(Ok(())).done());
        }
        // Without the API server the finalizer cannot be taken off, and the entry might be back by the time that it can.
        if self.view.watched_since::<R>().is_none() {
            return Ok(EntryPlan::default().done());
        }
        Ok(match teardown::is_under_way(R::KIND, &self.object.meta.key, self.view)? {
            Ok(false) => EntryDecision::Write(EntryWrite::Delete),
            Ok(true) => self.given_deletion(Ok(())).done(),
            Err(cause) => self.given_deletion(Err(&cause)).done(),
        })
    }

    /// Lets the object go if its entry is gone or is to stay. The error says why that is not so yet.
    pub(crate) fn given_deletion(&self, result: Result<(), &str>) -> EntryPlan {
        let Err(cause) = result else { return self.setting_finalizer(false, "EdgeX is done with it") };
        let mut waiting = EntryPlan::default();
        waiting.plan.warn(self.object, reasons::DELETION_WAITS, format!("cannot delete it in EdgeX yet: {cause}"));
        waiting
    }

    fn for_missing_entry(&self, listed: &ListedEntry) -> EntryPlan {
        if !listed.listing.rules_out(self.name()) {
            let mut waiting = EntryPlan::default();
            waiting.plan.wait(reasons::LISTING_INCOMPLETE, "a complete listing must also lack it");
            waiting
        } else if self.was_deleted(listed) {
            EntryPlan::default().with([Change::delete_if_unchanged(self.object, "it was deleted in EdgeX")])
        } else {
            EntryPlan::reporting(EntryState::Lost)
        }
    }

    fn action(&self, entry: Option<&Value>) -> SyncAction {
        match entry {
            Some(entry) => sync_action::with_entry(self.object, entry, self.api),
            None => sync_action::without_entry(self.object, R::is_wanted(self.object, self.view), self.api),
        }
    }

    /// Whether someone deleted this object's entry in EdgeX, and not another one of the same name.
    fn was_deleted(&self, listed: &ListedEntry) -> bool {
        listed.deleted_id.as_deref().is_some_and(|id| id.is_empty() || ["", id].contains(&self.object.edgex_id()))
    }

    /// Of the live objects with this name in EdgeX, the one that stands for the entry: a synced one, then the oldest.
    fn holder(&self) -> Option<Key> {
        let mut claims = self.view.find(R::by_edgex_name(), self.name());
        claims.retain(|claim| claim.pool() == self.object.pool() && !claim.meta.terminating);
        claims.iter().min_by_key(|claim| (!claim.is_synced(), claim.meta.created)).map(|claim| claim.meta.key.clone())
    }

    fn name(&self) -> &str {
        edgex_name(&self.object.meta)
    }

    fn has_finalizer(&self) -> bool {
        self.object.meta.has_finalizer(R::FINALIZER)
    }

    fn setting_finalizer(&self, present: bool, reason: &str) -> EntryPlan {
        EntryPlan::default().with(Change::finalizer(self.object, R::FINALIZER, present, reason))
    }
}
