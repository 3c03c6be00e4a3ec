//! One environment in one cluster: what it wants there, and how far that is.

use std::{collections::HashSet, rc::Rc};

use yurt_api::Key;

use super::{
    Karmada, WORK,
    manifest::{Manifest, Stage},
    progress,
    stored::{Holder, Place, Work, Works},
    wanted::{Want, Wanted},
};
use crate::{
    engine::{Engine, Progress, State, work::MAX_MANIFEST_BYTES},
    marks,
    step::Step,
};

pub(super) struct Delivery<'d, 'a> {
    pub(super) engine: &'d Karmada<'a>,
    pub(super) works: &'d Works<'a>,
    pub(super) holder: Holder,
    pub(super) cluster: &'d str,
}

impl<'a> Delivery<'_, 'a> {
    /// Adds all of `manifests`, which are in the order of their stages, to `wanted`; or on an error none.
    pub(super) fn plan(&self, manifests: &[Rc<Manifest>], wanted: &mut Wanted) -> Step<Progress> {
        let (mut wants, mut parts) = (Vec::new(), Vec::new());
        let (mut first_pending, mut is_unfinished) = (Stage::Rest, false);
        for (manifest, Place { key, work }) in manifests.iter().zip(self.places(manifests, wanted)?) {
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
            if part.state == State::Pending {
                first_pending = first_pending.min(manifest.stage);
            }
            parts.push(part);
            wants.push(Want { manifest: manifest.clone(), key, envs: vec![self.holder.env.clone()], must_wait });
        }
        for want in wants {
            wanted.add(want);
        }
        wanted.unfinished.extend(is_unfinished.then(|| self.holder.env.clone()));
        Ok(progress::total(parts))
    }

    fn places(&self, manifests: &[Rc<Manifest>], wanted: &Wanted) -> Step<Vec<Place<'a>>> {
        let mut promised: HashSet<Key> = wanted.objects.values().map(|want| want.key.clone()).collect();
        let place = |manifest: &Rc<Manifest>| {
            if let Some(Want { key, .. }) = wanted.objects.get(&manifest.identity) {
                return Ok(Place { key: key.clone(), work: self.works.at(key)? });
            }
            let place = self.works.place(self.cluster, &manifest.object, |key| promised.contains(key))?;
            promised.insert(place.key.clone());
            Ok(place)
        };
        // Every read is asked for before the first is waited for.
        let places: Vec<Step<Place<'a>>> = manifests.iter().map(place).collect();
        places.into_iter().collect()
    }

    /// How the object is doing, or `None` if its Work must be written.
    fn settled(&self, manifest: &Manifest, work: &Work<'_>) -> Step<Option<Progress>> {
        let foreign = || marks::foreign(format_args!("{WORK} {}, for {},", work.meta.key, manifest.identity));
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
    fn may_still_want(&self, holder: &Holder) -> bool {
        holder.binding != self.holder.binding || self.engine.selects(&holder.env, self.cluster)
    }

    fn due(&self, manifest: &Manifest, key: &Key) -> Step<Progress> {
        self.engine.authorise(self.cluster)?;
        if manifest.bytes > MAX_MANIFEST_BYTES {
            let Manifest { identity, bytes, .. } = manifest;
            return Err(format!("{identity} takes {bytes} bytes, and a work holds {MAX_MANIFEST_BYTES}").into());
        }
        Ok(self.engine.refusal(key).map_or_else(|| Progress::of(State::Pending), Progress::failed))
    }
}

fn differs(manifest: &Manifest, rival: &str) -> String {
    format!("{rival} delivers {} with other content; make the two equal or rename one", manifest.identity)
}
