//! Tells an entry that someone deleted in EdgeX from one that went with EdgeX's database. In doubt it was lost.
//!
//! The evidence lives in memory only, so what went while no dock was looking counts as lost.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use smol_str::SmolStr;

use crate::edgex::{CoreMetadata, EntryClass, EntryListing};

/// Ample for the object to follow its entry.
const REMEMBERED_FOR: Duration = Duration::from_hours(1);

/// What the next complete listing of a class is compared with.
#[derive(Clone)]
pub(crate) struct ListingBaseline {
    /// Complete, and no attempt since has failed, as one would while Redis restarts.
    pub(crate) listing: EntryListing,
    /// Taken before `listing`, so nothing in it can stem from a later database.
    pub(crate) services: EntryListing,
}

impl ListingBaseline {
    /// The name and id of each entry that was deleted between this and the complete listing `now`.
    pub(crate) async fn deleted_until(&self, now: &EntryListing, metadata: &CoreMetadata) -> Vec<(SmolStr, SmolStr)> {
        let gone: Vec<_> = self.listing.names().filter(|name| now.rules_out(name)).collect();
        let is_same_database = match gone.len() {
            0 => return Vec::new(),
            // The last entry of a class has no neighbour to vouch for the database.
            1 => {
                self.listing.survivors_in(now).next().is_some()
                    || (metadata.list(EntryClass::Service, &self.services).await)
                        .is_ok_and(|services| self.services.survivors_in(&services).next().is_some())
            }
            // An old backup would bring back a few and lack the rest.
            count => self.listing.survivors_in(now).count() >= count,
        };
        let id = |name| self.listing.identity(name).map(|identity| identity.id).unwrap_or_default();
        gone.into_iter().filter(|_| is_same_database).map(|name| (name.clone(), id(name))).collect()
    }
}

/// The recent deletions of one class.
#[derive(Default)]
pub(crate) struct RecentDeletions(BTreeMap<SmolStr, (SmolStr, Instant)>);

impl RecentDeletions {
    /// Adds `deleted`, and forgets those that are old or that `listing` has again.
    pub(crate) fn update(&mut self, deleted: Vec<(SmolStr, SmolStr)>, listing: &EntryListing) {
        self.0.retain(|name, (_, noticed)| noticed.elapsed() < REMEMBERED_FOR && !listing.has(name));
        self.0.extend(deleted.into_iter().map(|(name, id)| (name, (id, Instant::now()))));
    }

    /// The id that the deleted entry of this name had; empty if it had none.
    pub(crate) fn id_of(&self, name: &str) -> Option<SmolStr> {
        self.0.get(name).map(|(id, _)| id.clone())
    }
}
