//! Reads a record of format 1, which knew a change by its revision and kept nothing for each site.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::{
    RolloutWorkload,
    clock::RolloutClock,
    planner::attempt_digest,
    progress::{
        ChangeFailure, ChangeState, RolloutCheckpoint, RolloutProgress, SiteProgress, TargetUpdate, UpdatePurpose,
    },
};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Format1Progress {
    revision: String,
    content: String,
    attempt: String,
    good: String,
    wave: Option<String>,
    failure: Option<String>,
    #[serde(rename = "trials")]
    updates: BTreeMap<String, Format1Update>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Format1Update {
    revision: String,
}

impl Format1Progress {
    /// Format 1 may have guessed its last good revision, and passed waves without evidence. So that revision counts
    /// only where some site is available on it, and the sites of an unfinished rollout prove it again.
    pub(super) fn migrate(&self, workload: &RolloutWorkload<'_>) -> (RolloutProgress, Vec<(String, SiteProgress)>) {
        let targets = || workload.targets.iter().enumerate();
        let content_at = |revision: &str, position| (workload.content_at)(revision, position);
        let seen_good = targets().filter_map(|(position, target)| {
            content_at(&self.good, position).filter(|good| target.has(&good.digest) && target.is_available())
        });
        let good_contents: BTreeSet<_> = seen_good.map(|good| good.digest).collect();

        let sites = targets().map(|(position, target)| {
            let last_good = content_at(&self.good, position).filter(|good| good_contents.contains(&good.digest));
            let tried = content_at(&self.revision, position).map(|tried| tried.digest);
            let is_change = tried.is_some() && tried != content_at(&self.good, position).map(|good| good.digest);
            let is_wanted = is_change && tried.as_ref() == Some(&target.desired.digest);
            let has_begun = self.updates.get(target.name).is_some_and(|update| update.revision == self.revision);
            let site = SiteProgress {
                desired: target.desired.digest.clone(),
                change_state: if is_wanted && self.failure.is_some() {
                    ChangeState::Failed
                } else {
                    ChangeState::Untried
                },
                ahead: is_change && (has_begun || tried.is_some_and(|tried| target.has(&tried))),
                update: (is_wanted && has_begun)
                    .then(|| TargetUpdate::new(&target.desired.digest, UpdatePurpose::Wave, RolloutClock::default())),
                last_good,
                ..SiteProgress::default()
            };
            (target.name.to_owned(), site)
        });
        let sites = sites.collect();
        let checkpoint = RolloutCheckpoint {
            attempt: attempt_digest(&self.attempt).unwrap_or_default(),
            last_good: (!good_contents.is_empty()).then(|| self.good.as_str().into()),
            failures: self.failure(workload).into_iter().collect(),
            good_contents,
            ..RolloutCheckpoint::default()
        };
        (RolloutProgress { checkpoint, ..RolloutProgress::default() }, sites)
    }

    fn failure(&self, workload: &RolloutWorkload<'_>) -> Option<ChangeFailure> {
        // It reads "pool lab failed: …".
        let (place, cause) = self.failure.as_deref().map(|it| it.split_once(" failed: ").unwrap_or(("", it)))?;
        let site = place.rsplit(' ').next().unwrap_or_default();
        let position = workload.targets.iter().position(|target| target.name == site);
        let content = position.and_then(|position| (workload.content_at)(&self.revision, position));
        let target = position.map(|position| &workload.targets[position]);
        let is_current = self.content == workload.spec_digest || self.revision == workload.revision;
        Some(ChangeFailure {
            site: site.into(),
            wave: self.wave.clone().unwrap_or_default(),
            content: content.map(|content| content.digest).unwrap_or_default(),
            images: target.filter(|_| is_current).map(|target| target.images.clone()).unwrap_or_default(),
            spec_digest: if is_current { workload.spec_digest } else { &self.content }.into(),
            at: None,
            recall: None,
            cause: cause.into(),
        })
    }
}
