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
use yurt_api::keys::WORK_DIGEST;
use yurt_runtime::{Change, ObjectRef};

use super::{WORK, manifest, stored::StoredWork, wanted::WantedObject, writes::MemberCluster};
use crate::{engine::work::WorkSpec, error::PlanResult};

/// What the next write does with one manifest of a bundle.
enum ManifestAction<'w> {
    /// The first step of a move.
    Replaced(&'w WantedObject),
    /// For its own Work, or for an environment that has failed.
    Waits,
    /// It is taken out, and the object is left in the member.
    Leaves,
    /// It is deleted with the bundle.
    Unwanted,
}

impl MemberCluster<'_, '_> {
    /// Whether the first step is done, for an object that is in a bundle.
    pub(super) fn bundles_refer_to(&self, want: &WantedObject) -> bool {
        self.works.bundles(self.name).iter().all(|bundle| {
            let stored = bundle.manifest(&want.manifest.identity);
            stored.is_none_or(|stored| !bundle.meta.terminating && manifest::refers_to(stored, &want.key))
        })
    }

    /// The next write to a bundle.
    pub(super) fn split(&self, bundle: &StoredWork<'_>) -> PlanResult<Option<Change>> {
        if bundle.meta.terminating || self.is_frozen(bundle) {
            return Ok(None);
        }
        // Every read is asked for before the first is waited for.
        let actions: Vec<PlanResult<ManifestAction<'_>>> = bundle.manifests().map(|entry| self.action(entry)).collect();
        let actions = actions.into_iter().collect::<PlanResult<Vec<_>>>()?;
        let subject = ObjectRef::new(WORK, &bundle.meta);
        if actions.iter().all(|action| matches!(action, ManifestAction::Unwanted)) {
            let is_early = bundle.holders.iter().any(|holder| self.withdraws_nothing(&holder.env));
            let reason = format!("{} delivers nothing that is left in it", self.binding);
            return Ok((!is_early).then(|| Change::delete_if_unchanged(subject, reason)));
        }
        if !actions.iter().any(|action| matches!(action, ManifestAction::Replaced(_) | ManifestAction::Leaves)) {
            return Ok(None);
        }
        let next = |((_, stored), action): ((&str, &Value), &ManifestAction<'_>)| match action {
            ManifestAction::Replaced(want) => Some(want.manifest.for_work(&want.key)),
            ManifestAction::Leaves => None,
            ManifestAction::Waits | ManifestAction::Unwanted => Some(stored.clone()),
        };
        let manifests: Vec<Value> = bundle.manifests().zip(&actions).filter_map(next).collect();
        let patch = json!({"metadata": {"annotations": {WORK_DIGEST: null}}, "spec": WorkSpec::of(&manifests)});
        Ok(Some(Change::merge(subject, patch, "each object gets a Work of its own")))
    }

    /// A failed environment's bundle is left alone. So is one that has an object in common with it, since any write
    /// makes Karmada apply every manifest again, and the member may be running the other's.
    fn is_frozen(&self, bundle: &StoredWork<'_>) -> bool {
        let bundles = self.works.bundles(self.name).iter().filter(|other| !other.meta.terminating);
        bundles.filter(|other| other.holders.iter().any(|holder| self.is_kept(&holder.env))).any(|kept| {
            kept.meta.key == bundle.meta.key
                || bundle.manifests().any(|(identity, _)| kept.manifest(identity).is_some())
        })
    }

    fn action(&self, (identity, stored): (&str, &Value)) -> PlanResult<ManifestAction<'_>> {
        let is_live = |work: &Rc<StoredWork<'_>>| !work.meta.terminating;
        let Some(want) = self.wanted.objects.get(identity) else {
            let has_work = self.works.locate(self.name, stored, |_| false)?.work.is_some_and(|work| is_live(&work));
            return Ok(match has_work {
                false if self.wanted.reserved.contains_key(identity) => ManifestAction::Waits,
                false if !self.contains_what_stays(stored) => ManifestAction::Unwanted,
                _ => ManifestAction::Leaves,
            });
        };
        let work = self.works.at(&want.key)?.filter(is_live);
        let is_ours = |work: &Rc<StoredWork<'_>>| {
            work.holders.first().is_some_and(|first| first.binding == self.binding.as_str())
        };
        Ok(match work {
            _ if work.as_ref().is_none_or(is_ours) && !manifest::refers_to(stored, &want.key) => {
                ManifestAction::Replaced(want)
            }
            Some(work) if work.holders.is_empty() || work.is_held_by(self.binding) => ManifestAction::Leaves,
            _ => ManifestAction::Waits,
        })
    }
}
