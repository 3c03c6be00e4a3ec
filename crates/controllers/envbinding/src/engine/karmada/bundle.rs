//! Splits a bundle: a Work with a whole environment in it, as an earlier release stored it.
//!
//! Karmada deletes what a Work lists when the Work is deleted, and forgets a manifest that is merely taken out. So an
//! object moves in three writes, each planned from what the one before has stored:
//!
//! 1. The bundle gets the manifest that the object's own Work will have. The two then cannot undo each other.
//! 2. That Work is created. Karmada labels the object with the ID of the Work, and so sends it a first report.
//! 3. The manifest is taken out of the bundle.
//!
//! The object is in some Work throughout, and no step waits for the member. Last, the bundle is deleted with whatever
//! nobody wants. `preserveResourcesOnDeletion` is not used: before 1.12 the server drops it, and the objects would go.

use std::rc::Rc;

use serde_json::{Value, json};
use yurt_runtime::{Change, ObjectRef};

use super::{
    WORK, manifest,
    stored::{DIGEST, Work},
    wanted::Want,
    writes::Member,
};
use crate::step::Step;

/// What the next write does with one manifest of a bundle.
enum Fate<'w> {
    /// The first step of a move.
    Replaced(&'w Want),
    /// For its own Work, or for an environment that has failed.
    Waits,
    /// It is taken out, and the object is left in the member.
    Leaves,
    /// It is deleted with the bundle.
    Unwanted,
}

impl Member<'_, '_> {
    /// Whether the first step is done, for an object that is in a bundle.
    pub(super) fn bundles_refer_to(&self, want: &Want) -> bool {
        self.works.bundles(self.name).iter().all(|bundle| {
            let stored = bundle.manifest(&want.manifest.identity);
            stored.is_none_or(|stored| !bundle.meta.terminating && manifest::refers_to(stored, &want.key))
        })
    }

    /// The next write to a bundle.
    pub(super) fn split(&self, bundle: &Work<'_>) -> Step<Option<Change>> {
        if bundle.meta.terminating || self.is_frozen(bundle) {
            return Ok(None);
        }
        // Every read is asked for before the first is waited for.
        let fates: Vec<Step<Fate<'_>>> = bundle.manifests().map(|entry| self.fate(entry)).collect();
        let fates = fates.into_iter().collect::<Step<Vec<_>>>()?;
        let subject = ObjectRef::new(WORK, &bundle.meta);
        if fates.iter().all(|fate| matches!(fate, Fate::Unwanted)) {
            let is_early = bundle.holders.iter().any(|holder| self.withdraws_nothing(&holder.env));
            let reason = format!("{} delivers nothing that is left in it", self.binding);
            return Ok((!is_early).then(|| Change::delete_if_unchanged(subject, reason)));
        }
        if !fates.iter().any(|fate| matches!(fate, Fate::Replaced(_) | Fate::Leaves)) {
            return Ok(None);
        }
        let next = |((_, stored), fate): ((&str, &Value), &Fate<'_>)| match fate {
            Fate::Replaced(want) => Some(want.manifest.for_work(&want.key)),
            Fate::Leaves => None,
            Fate::Waits | Fate::Unwanted => Some(stored.clone()),
        };
        let manifests: Vec<Value> = bundle.manifests().zip(&fates).filter_map(next).collect();
        let patch =
            json!({"metadata": {"annotations": {DIGEST: null}}, "spec": {"workload": {"manifests": manifests}}});
        Ok(Some(Change::merge(subject, patch, "each object gets a Work of its own")))
    }

    /// A failed environment's bundle is left alone. So is one that has an object in common with it, since any write
    /// makes Karmada apply every manifest again, and the member may be running the other's.
    fn is_frozen(&self, bundle: &Work<'_>) -> bool {
        let bundles = self.works.bundles(self.name).iter().filter(|other| !other.meta.terminating);
        bundles.filter(|other| other.holders.iter().any(|holder| self.is_spared(&holder.env))).any(|spared| {
            spared.meta.key == bundle.meta.key
                || bundle.manifests().any(|(identity, _)| spared.manifest(identity).is_some())
        })
    }

    fn fate(&self, (identity, stored): (&str, &Value)) -> Step<Fate<'_>> {
        let is_live = |work: &Rc<Work<'_>>| !work.meta.terminating;
        let Some(want) = self.wanted.objects.get(identity) else {
            let has_work = self.works.place(self.name, stored, |_| false)?.work.is_some_and(|work| is_live(&work));
            return Ok(match has_work {
                false if self.wanted.reserved.contains_key(identity) => Fate::Waits,
                false if !self.contains_what_stays(stored) => Fate::Unwanted,
                _ => Fate::Leaves,
            });
        };
        let work = self.works.at(&want.key)?.filter(is_live);
        let is_ours =
            |work: &Rc<Work<'_>>| work.holders.first().is_some_and(|first| first.binding == self.binding.as_str());
        Ok(match work {
            _ if work.as_ref().is_none_or(is_ours) && !manifest::refers_to(stored, &want.key) => Fate::Replaced(want),
            Some(work) if work.holders.is_empty() || work.is_held_by(self.binding) => Fate::Leaves,
            _ => Fate::Waits,
        })
    }
}
