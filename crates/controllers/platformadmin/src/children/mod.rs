//! The objects that PlatformAdmins own. Each has one plain owner reference for every PlatformAdmin that uses it.

pub(crate) mod account;
pub(crate) mod config_maps;
pub(crate) mod services;
pub(crate) mod sets;

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};
use yurt_api::{Key, Kind, Meta, Object, Record, json, keys::IOT_GENERATED, platformadmin};
use yurt_runtime::{Change, View};

use crate::platforms::{ActivePlatform, NamespacePlatforms, PlatformPhase};

pub(crate) trait Child: Record {
    const LABEL_VALUE: &'static str;
    /// Only those with the label are cached, so one that is not there may still exist.
    const IS_WATCHED_BY_LABEL: bool = false;
}

/// Whether a child is as it should be, from best to worst.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ChildState {
    #[default]
    Settled,
    Changing,
    Failed(String),
}

/// Gathers the writes for one namespace, and the state of each child.
pub(crate) struct ChildPlanner<'a> {
    pub(crate) view: &'a View<'a>,
    pub(crate) namespace: &'a str,
    pub(crate) platforms: &'a NamespacePlatforms,
    pub(crate) changes: Vec<Change>,
    /// Someone else's object has the name of a child. It is not watched, so the plan must look again by itself.
    pub(crate) has_name_conflict: bool,
    states: BTreeMap<(&'static Kind, String), ChildState>,
}

pub(crate) fn is_child<C: Child>(meta: &Meta) -> bool {
    match meta.labels.get(IOT_GENERATED) {
        Some(label_value) => label_value == C::LABEL_VALUE,
        // Upstream labels only what it created itself.
        None => meta.owners.iter().any(|owner| owner.is_a(platformadmin::KIND)),
    }
}

pub(crate) fn list<C: Child>(view: &View<'_>, namespace: &str) -> Vec<Arc<Object<C>>> {
    let mut all = view.list_in::<C>(namespace);
    all.retain(|object| is_child::<C>(&object.meta));
    all
}

impl<'a> ChildPlanner<'a> {
    pub(crate) fn new(view: &'a View<'a>, namespace: &'a str, platforms: &'a NamespacePlatforms) -> Self {
        Self { view, namespace, platforms, changes: Vec::new(), has_name_conflict: false, states: BTreeMap::new() }
    }

    pub(crate) fn state(&self, kind: &'static Kind, name: &str) -> ChildState {
        self.states.get(&(kind, name.to_owned())).cloned().unwrap_or_default()
    }

    /// Keeps a child for its users: `fresh` makes it if it is missing, and `amend` gives a merge patch if it exists.
    pub(crate) fn keep<C: Child>(
        &mut self,
        name: &str,
        users: &[&ActivePlatform],
        fresh: impl FnOnce() -> Value,
        amend: impl FnOnce(&Object<C>) -> Value,
    ) {
        let state = match self.find::<C>(name) {
            Ok(Some(found)) if is_child::<C>(&found.meta) => self.amend(&found, C::LABEL_VALUE, users, amend(&found)),
            Ok(Some(_)) => {
                self.has_name_conflict = true;
                let cure = format!("delete it, or hand it over with the label {IOT_GENERATED}={}", C::LABEL_VALUE);
                ChildState::Failed(format!("{} {name} exists and is not ours; {cure}", C::KIND))
            }
            Ok(None) => self.create(C::KIND, name, C::LABEL_VALUE, users, fresh()),
            Err(state) => state,
        };
        self.states.insert((C::KIND, name.into()), state);
    }

    fn find<C: Child>(&self, name: &str) -> Result<Option<Arc<Object<C>>>, ChildState> {
        let key = Key::new(self.namespace, name);
        match self.view.get::<C>(&key) {
            None if C::IS_WATCHED_BY_LABEL => {
                // Without the answer this plan is discarded. Going on asks for the other children in the same round.
                let fetched = self.view.fetch(C::KIND, &key).map_err(|_| ChildState::Changing)?;
                let decoded = fetched.map(Object::from_value).transpose();
                Ok(decoded.map_err(|error| ChildState::Failed(format!("{} {name}: {error}", C::KIND)))?.map(Arc::new))
            }
            cached => Ok(cached),
        }
    }

    pub(crate) fn create(
        &mut self,
        kind: &'static Kind,
        name: &str,
        label_value: &str,
        users: &[&ActivePlatform],
        mut object: Value,
    ) -> ChildState {
        json::object_at(&mut object, &["metadata"]).extend([
            ("name".into(), name.into()),
            ("namespace".into(), self.namespace.into()),
            ("labels".into(), json!({IOT_GENERATED: label_value})),
            ("ownerReferences".into(), json!(self.platforms.owners_for(&Meta::default(), users))),
        ]);
        let create = if account::KINDS.contains(&kind) { Change::create_by_name } else { Change::create };
        self.write(create(kind, object, "a PlatformAdmin needs it"), ChildState::Changing)
    }

    /// Writes `patch`, and with it the label and the owners.
    pub(crate) fn amend<R: Record>(
        &mut self,
        child: &Object<R>,
        label_value: &str,
        users: &[&ActivePlatform],
        mut patch: Value,
    ) -> ChildState {
        let (state, reason) = if json::object_at(&mut patch, &[]).keys().any(|field| field != "metadata") {
            (ChildState::Changing, "it differs from what the framework and its PlatformAdmins ask for")
        } else {
            (ChildState::Settled, "it must record who keeps it")
        };
        let owners = self.platforms.owners_for(&child.meta, users);
        if owners != *child.meta.owners {
            json::object_at(&mut patch, &["metadata"]).insert("ownerReferences".into(), json!(owners));
        }
        if !child.meta.labels.contains(IOT_GENERATED) {
            json::object_at(&mut patch, &["metadata", "labels"]).insert(IOT_GENERATED.into(), label_value.into());
        }
        if patch == json!({}) { ChildState::Settled } else { self.write(Change::merge(child, patch, reason), state) }
    }

    /// Takes the PlatformAdmins off a child that none of them uses, and deletes it with its last owner.
    pub(crate) fn release<R: Record>(&mut self, child: &Object<R>) {
        let owners = self.platforms.owners_for(&child.meta, &[]);
        if owners.len() == child.meta.owners.len() || child.meta.terminating {
            return;
        }
        self.changes.push(if owners.is_empty() {
            // It may have been orphaned on purpose since the cache saw it.
            Change::delete_if_unchanged(child, "no PlatformAdmin needs it")
        } else {
            Change::merge(
                child,
                json!({"metadata": {"ownerReferences": owners}}),
                "one of its owners no longer needs it",
            )
        });
    }

    /// Releases the children of a kind that were not [kept](Self::keep), apart from those that `is_spared`.
    pub(crate) fn release_others<C: Child>(&mut self, is_spared: impl Fn(&Object<C>) -> bool) {
        for child in list::<C>(self.view, self.namespace) {
            let is_kept = self.states.contains_key(&(C::KIND, child.meta.name().into()));
            let may_stay = self.platforms.has_owner(&child.meta, PlatformPhase::Active) && is_spared(&child);
            if !is_kept && !may_stay {
                self.release(&child);
            }
        }
    }

    /// Returns `state`, or the fault if the server refused this write the last time.
    pub(crate) fn write(&mut self, change: Change, state: ChildState) -> ChildState {
        let subject = &change.subject;
        let mut failures = self.view.failures().iter();
        let failure =
            failures.find(|failure| (failure.subject.kind, &failure.subject.key) == (subject.kind, &subject.key));
        let fault = failure.map(|failure| format!("{} {}: {}", subject.kind, subject.key.name(), failure.message));
        self.changes.push(change);
        fault.map_or(state, ChildState::Failed)
    }
}
