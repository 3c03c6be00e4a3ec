//! Decides which entries of EdgeX get an object.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};
use smol_str::SmolStr;
use yurt_api::{
    Key,
    keys::{EDGEX_NAME, EDGEX_NAME_LABEL},
    names::check_label_value,
};
use yurt_runtime::{Change, Plan, View};

use super::sync_action;
use crate::{
    Flags,
    edgex::{EntryListing, Result},
    kinds::MirroredKind,
    names::import_names,
    reasons,
};

/// A plan is held in memory whole.
const IMPORTS_AT_ONCE: usize = 100;

/// The listed entries that have no object.
pub(crate) struct ImportCandidates {
    /// Those for this round.
    pub(crate) names: Vec<SmolStr>,
    pub(crate) has_more: bool,
}

pub(crate) struct ImportPlanner<'a> {
    pub(crate) pool: &'a str,
    pub(crate) flags: &'a Flags,
    pub(crate) view: &'a View<'a>,
}

impl ImportPlanner<'_> {
    /// The entries to look up, or else the whole plan for this round.
    pub(crate) fn given_listing<R: MirroredKind>(
        &self,
        listing: &Result<EntryListing>,
    ) -> Result<ImportCandidates, Box<Plan>> {
        let mut idle = Box::new(self.until_next_round());
        match listing {
            Err(error) => idle.wait(reasons::EDGEX_UNAVAILABLE, &error.message),
            Ok(_) if self.view.watched_since::<R>().is_none() => {
                idle.wait(reasons::API_SERVER_UNAVAILABLE, "the API server is away");
            }
            Ok(listing) => {
                return Some(self.candidates::<R>(listing)).filter(|found| !found.names.is_empty()).ok_or(idle);
            }
        }
        Err(idle)
    }

    /// `entries` are the candidates that EdgeX still has.
    pub(crate) fn given_entries<R: MirroredKind>(&self, entries: &[(SmolStr, Value)], has_more: bool) -> Plan {
        let (mut plan, mut taken, mut creations) = (self.until_next_round(), BTreeSet::new(), Vec::new());
        for (name, entry) in entries.iter().filter(|(name, _)| self.lacks_object::<R>(name)) {
            let mut keys = import_names(self.pool, name).map(|name| Key::new(&self.flags.namespace, &name));
            if let Some(key) = keys.find(|key| self.view.get::<R>(key).is_none() && taken.insert(key.clone())) {
                creations.push(Change::create(R::KIND, self.object::<R>(&key, name, entry), "only EdgeX has it"));
            } else {
                plan.wait(
                    reasons::IMPORT_NAME_TAKEN,
                    format!("other objects have every name that {name:?} could take"),
                );
            }
        }
        if has_more && !creations.is_empty() && self.view.failures().is_empty() {
            plan.requeue_at(self.view.now());
        }
        plan.then_all(creations);
        plan
    }

    fn until_next_round(&self) -> Plan {
        let mut plan = Plan::new();
        plan.requeue_at(self.view.now() + self.flags.edge_sync_period);
        plan
    }

    fn candidates<R: MirroredKind>(&self, listing: &EntryListing) -> ImportCandidates {
        let mut names: Vec<_> = listing.names().filter(|name| self.lacks_object::<R>(name)).cloned().collect();
        // What the server refused last time goes last, so that it cannot crowd the rest out.
        let refused: BTreeSet<_> = self.view.failures().iter().map(|failure| failure.subject.key.name()).collect();
        names.sort_by_cached_key(|name| import_names(self.pool, name).any(|name| refused.contains(name.as_str())));
        let has_more = names.len() > IMPORTS_AT_ONCE;
        names.truncate(IMPORTS_AT_ONCE);
        ImportCandidates { names, has_more }
    }

    fn lacks_object<R: MirroredKind>(&self, name: &str) -> bool {
        !self.view.find(R::by_edgex_name(), name).iter().any(|object| object.pool() == self.pool)
    }

    /// It is unmanaged, so it needs no finalizer.
    fn object<R: MirroredKind>(&self, key: &Key, name: &str, entry: &Value) -> Value {
        let record = R::with_spec(R::import(&R::spec_in(self.pool), entry));
        let annotations = sync_action::annotations(&record, entry, self.flags.api).into_iter();
        let annotations = annotations.chain([(EDGEX_NAME, Some(name.to_owned()))]);
        let metadata = ObjectMeta {
            name: Some(key.name().into()),
            namespace: Some(key.namespace().into()),
            annotations: Some(annotations.filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()),
            labels: check_label_value(name).is_ok().then(|| BTreeMap::from([(EDGEX_NAME_LABEL.into(), name.into())])),
            ..ObjectMeta::default()
        };
        json!({"metadata": metadata, "spec": record.spec()})
    }
}
