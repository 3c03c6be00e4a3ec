//! What one plan wants to exist, and the writes that it takes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use yurt_api::envbinding::{EngineName, InventoryEntry};
use yurt_runtime::Change;

use super::karmada::WantedObjects;

#[derive(Default)]
pub(crate) struct PlannedWrites {
    pub(crate) deliveries: Vec<Change>,
    pub(crate) withdrawals: Vec<Change>,
    pub(crate) inventory: BTreeSet<InventoryEntry>,
    /// What is wanted of Karmada, by cluster.
    pub(super) works: BTreeMap<String, WantedObjects>,
    /// The environment that wants each object.
    claims: HashMap<(EngineName, String), String>,
    /// For each environment that failed, the destinations at which it did; `None` for all.
    kept: HashMap<String, Option<(EngineName, HashSet<String>)>>,
}

impl PlannedWrites {
    /// Fails if the object is already wanted for another delivery.
    pub(super) fn claim(&mut self, engine: EngineName, object: &str, env: &str) -> Result<(), String> {
        match self.claims.insert((engine, object.to_owned()), env.to_owned()) {
            Some(other) => Err(format!("{object} is already delivered by environment {other}")),
            None => Ok(()),
        }
    }

    pub(crate) fn wants_karmada(&self) -> bool {
        self.works.values().any(|wanted| !wanted.is_empty())
    }

    /// Keeps whatever an environment has delivered, anywhere.
    pub(crate) fn keep(&mut self, env: &str) {
        self.kept.insert(env.to_owned(), None);
    }

    /// Keeps what an environment has at one destination, and what it has left with other engines.
    pub(crate) fn keep_at(&mut self, env: &str, engine: EngineName, destination: &str) {
        if let Some((_, places)) = self.kept.entry(env.to_owned()).or_insert_with(|| Some((engine, HashSet::new()))) {
            places.insert(destination.to_owned());
        }
    }

    pub(super) fn is_claimed(&self, engine: EngineName, object: String) -> bool {
        self.claims.contains_key(&(engine, object))
    }

    pub(super) fn is_kept(&self, engine: EngineName, env: &str, destination: &str) -> bool {
        self.kept.get(env).is_some_and(|extent| {
            extent.as_ref().is_none_or(|(current, places)| *current != engine || places.contains(destination))
        })
    }
}
