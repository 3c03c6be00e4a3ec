//! One environment in one cluster: what it wants there, and how far that is.

use std::{collections::HashSet, rc::Rc};

use yurt_api::Key;

use super::{
    KarmadaEngine, WORK,
    manifest::{ApplyStage, WorkManifest},
    progress,
    stored::{StoredWork, StoredWorks, WorkHolder, WorkLocation},
    wanted::{WantedObject, WantedObjects},
};
use crate::{
    engine::{DeliveryEngine, DeliveryProgress, DeliveryState, work::MAX_MANIFEST_BYTES},
    error::PlanResult,
    ownership,
};

pub(super) struct ClusterDelivery<'d, 'a> {
    pub(super) engine: &'d KarmadaEngine<'a>,
    pub(super) works: &'d StoredWorks<'a>,
    pub(super) holder: WorkHolder,
    pub(super) cluster: &'d str,
}

impl<'a> ClusterDelivery<'_, 'a> {
    /// Adds all of `manifests`, which are in the order of their stages, to `wanted`; or on an error none.
    pub(super) fn plan(
        &self,
        manifests: &[Rc<WorkManifest>],
        wanted: &mut WantedObjects,
    ) -> PlanResult<DeliveryProgress> {
        let (mut wants, mut parts) = (Vec::new(), Vec::new());
        let (mut first_pending, mut is_unfinished) = (ApplyStage::Rest, false);
        for (manifest, WorkLocation { key, work }) in manifests.iter().zip(self.locations(manifests, wanted)?) {
            let earlier = wanted.objects.get(&manifest.identity);
            if let Some(other) = earlier.filter(|other| other.manifest.digest != manifest.digest) {
                return Err(differs(manifest, &format!("environment {}", other.envs.join(", "))).into());
            }
            // What a bundle has delivered is in the cluster already.
            let bundles = self.works.bundles(self.cluster);
            let is_bundled = bundles.iter().any(|bundle| bundle.manifest(&manifest.identity).is_some());
            let must_wait = manifest.stage > first_pending && !is_bundled;
            let settled = work.map_or(Ok(None), |work| self.settled(manifest, &work))?;
            is_unfinished |= settled.is_none();
            let part = settled.map_or_else(|| self.due(manifest, &key), Ok)?;
            if part.state == DeliveryState::Pending {
                first_pending = first_pending.min(manifest.stage);
            }
            parts.push(part);
            wants.push(WantedObject {
                manifest: manifest.clone(),
                key,
                envs: vec![self.holder.env.clone()],
                must_wait,
            });
        }
        for want in wants {
            wanted.add(want);
        }
        wanted.unfinished.extend(is_unfinished.then(|| self.holder.env.clone()));
        Ok(progress::total(parts))
    }

    fn locations(&self, manifests: &[Rc<WorkManifest>], wanted: &WantedObjects) -> PlanResult<Vec<WorkLocation<'a>>> {
        let mut promised: HashSet<Key> = wanted.objects.values().map(|want| want.key.clone()).collect();
        let locate = |manifest: &Rc<WorkManifest>| {
            if let Some(WantedObject { key, .. }) = wanted.objects.get(&manifest.identity) {
                return Ok(WorkLocation { key: key.clone(), work: self.works.at(key)? });
            }
            let location = self.works.locate(self.cluster, &manifest.object, |key| promised.contains(key))?;
            promised.insert(location.key.clone());
            Ok(location)
        };
        // Every read is asked for before the first is waited for.
        let locations: Vec<PlanResult<WorkLocation<'a>>> = manifests.iter().map(locate).collect();
        locations.into_iter().collect()
    }

    /// How the object is doing, or `None` if its Work must be written.
    fn settled(&self, manifest: &WorkManifest, work: &StoredWork<'_>) -> PlanResult<Option<DeliveryProgress>> {
        let foreign = || ownership::foreign(format_args!("{WORK} {}, for {},", work.meta.key, manifest.identity));
        let stored = work.manifest(&manifest.identity).ok_or_else(foreign)?;
        let (is_holder, is_same) = (work.holders.contains(&self.holder), work.digest() == manifest.digest);
        let first = work.holders.iter().find(|holder| **holder == self.holder || self.may_still_want(holder));
        let is_settled = match first {
            _ if work.meta.terminating => true,
            _ if work.holders.is_empty() => manifest.is_met_by(stored).then_some(true).ok_or_else(foreign)?,
            Some(other) if other.binding != self.holder.binding => {
                let rival = || differs(manifest, &format!("EnvBinding {}", other.binding));
                manifest.is_met_by(stored).then_some(is_holder).ok_or_else(rival)?
            }
            Some(other) if *other != self.holder && !is_same => {
                return Err(differs(manifest, &format!("environment {}", other.env)).into());
            }
            _ => is_holder && is_same,
        };
        Ok(is_settled.then(|| progress::of(work, (&manifest.identity, stored))))
    }

    /// An environment that is gone, or no longer selects the cluster, gives way in this very plan.
    fn may_still_want(&self, holder: &WorkHolder) -> bool {
        holder.binding != self.holder.binding || self.engine.selects(&holder.env, self.cluster)
    }

    fn due(&self, manifest: &WorkManifest, key: &Key) -> PlanResult<DeliveryProgress> {
        self.engine.authorise(self.cluster)?;
        if manifest.bytes > MAX_MANIFEST_BYTES {
            let WorkManifest { identity, bytes, .. } = manifest;
            return Err(format!("{identity} takes {bytes} bytes, and a work holds {MAX_MANIFEST_BYTES}").into());
        }
        Ok(self
            .engine
            .refusal(key)
            .map_or_else(|| DeliveryProgress::of(DeliveryState::Pending), DeliveryProgress::failed))
    }
}

fn differs(manifest: &WorkManifest, rival: &str) -> String {
    format!("{rival} delivers {} with other content; make the two equal or rename one", manifest.identity)
}
