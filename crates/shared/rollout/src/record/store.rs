//! Reads one workload's ConfigMaps, and judges how far they can be believed.

use std::{borrow::Cow, sync::Arc};

use foldhash::{HashMap, HashMapExt};
use serde_json::json;
use yurt_api::{Key, Kind, Meta, Object, kind::CONFIG_MAP, names};
use yurt_runtime::{ObjectRef, View};

use super::{RecordHead, RolloutRecord, RolloutSummary, shard::RecordShard};
use crate::{
    RolloutWorkload,
    progress::{RolloutCheckpoint, RolloutProgress, SiteProgress},
};

pub(crate) struct RecordStore<'a> {
    pub(super) kind: &'static Kind,
    pub(super) workload: &'a Meta,
    /// By the number of their shard. The first has the head too.
    pub(super) records: Vec<Option<Arc<Object<RolloutRecord>>>>,
    /// The checkpoint on the workload itself.
    pub(super) copy: Option<RolloutCheckpoint>,
}

/// What can be believed of all that is stored.
#[derive(Default)]
pub(crate) struct StoredProgress<'s> {
    pub(crate) progress: RolloutProgress,
    /// By name, each with the number of the shard that holds it, if one does.
    sites: HashMap<Cow<'s, str>, (Option<usize>, Cow<'s, SiteProgress>)>,
}

#[derive(Clone, Copy)]
pub(crate) struct StoredSite<'s> {
    pub(crate) shard: Option<usize>,
    pub(crate) progress: &'s SiteProgress,
}

impl StoredProgress<'_> {
    pub(crate) fn site(&self, name: &str) -> Option<StoredSite<'_>> {
        self.sites.get(name).map(|(shard, progress)| StoredSite { shard: *shard, progress })
    }
}

/// The ConfigMap that holds a workload's summary and history.
pub fn head_key(kind: &Kind, workload: &Key) -> Key {
    key(kind, workload, 0)
}

pub(super) fn key(kind: &Kind, workload: &Key, shard: usize) -> Key {
    key_of_part(kind, workload, &if shard == 0 { String::new() } else { shard.to_string() })
}

pub(super) fn key_of_part(kind: &Kind, workload: &Key, part: &str) -> Key {
    // The part comes first, so that no workload's name can spell another's.
    let name = format!("rollout{part}-{}-{}", kind.name.to_lowercase(), workload.name());
    Key::new(workload.namespace(), &names::shorten(&name, names::MAX_SUBDOMAIN))
}

impl<'a> RecordStore<'a> {
    pub(crate) fn read(view: &View<'_>, kind: &'static Kind, workload: &'a Meta, checkpoint: Option<&str>) -> Self {
        let first = view.get::<RolloutRecord>(key(kind, &workload.key, 0));
        let listed = first.as_ref().and_then(|first| first.head.as_ref()).map_or(0, |head| head.shards.len());
        let others = (1..usize::MAX).map(|shard| (shard, view.get::<RolloutRecord>(key(kind, &workload.key, shard))));
        let others = others.take_while(|(shard, record)| *shard < listed || record.is_some()).map(|(_, record)| record);
        let copy = checkpoint.and_then(|text| serde_json::from_str(text).ok());
        Self { kind, workload, records: [first].into_iter().chain(others).collect(), copy }
    }

    pub(crate) fn head_key(&self) -> Key {
        key(self.kind, &self.workload.key, 0)
    }

    /// Whether this is one of its ConfigMaps, stored or not.
    pub(crate) fn includes(&self, subject: &ObjectRef) -> bool {
        let number = subject.key.name().trim_start_matches("rollout").split('-').next().and_then(|it| it.parse().ok());
        subject.kind == CONFIG_MAP && subject.key == key(self.kind, &self.workload.key, number.unwrap_or_default())
    }

    pub(super) fn head(&self) -> Option<&RecordHead> {
        self.records[0].as_ref()?.head.as_ref()
    }

    pub(crate) fn summary(&self) -> Option<&RolloutSummary> {
        self.head().filter(|_| self.is_owned(0)).map(|head| &head.summary)
    }

    pub(super) fn is_owned(&self, shard: usize) -> bool {
        self.records[shard].as_ref().is_some_and(|record| record.meta.is_owned_by(self.workload))
    }

    fn own_copy(&self) -> Option<&RolloutCheckpoint> {
        self.copy.as_ref().filter(|copy| copy.owner == self.workload.uid)
    }

    /// The stored progress, unless it was written for another workload or has been replaced by an older one.
    pub(crate) fn progress(&self) -> Option<&RolloutProgress> {
        self.head()?.progress.as_ref().filter(|RolloutProgress { checkpoint, .. }| {
            checkpoint.owner == self.workload.uid && self.own_copy().is_none_or(|copy| copy.serial <= checkpoint.serial)
        })
    }

    pub(super) fn shard(&self, number: usize) -> Option<&RecordShard> {
        let listed = self.progress().and(self.head())?.shards.get(number)?;
        self.records.get(number)?.as_ref()?.shard.as_ref().filter(|shard| shard.serial >= *listed)
    }

    /// Whether a shard was written and the head that belongs to it was not.
    pub(crate) fn was_interrupted(&self) -> bool {
        let mut listed = self.head().into_iter().flat_map(|head| &head.shards).enumerate();
        listed.any(|(number, serial)| self.shard(number).is_some_and(|shard| shard.serial > *serial))
    }

    /// Whether anything is stored that could hold a site.
    pub(crate) fn is_in_use(&self) -> bool {
        self.records.iter().any(Option::is_some) || self.copy.as_ref().is_some_and(|copy| *copy != ended(copy))
    }

    /// What can be trusted of the stored progress. Passed waves count only from the current record of this very
    /// workload, and failures from any record.
    pub(crate) fn load(&self, workload: &RolloutWorkload<'_>) -> StoredProgress<'_> {
        if let Some(progress) = self.progress() {
            let mut sites = HashMap::with_capacity(workload.targets.len());
            for (number, shard) in (0..self.records.len()).filter_map(|number| Some((number, self.shard(number)?))) {
                sites.extend(
                    shard.sites().map(|(name, site)| (Cow::Borrowed(name), (Some(number), Cow::Borrowed(site)))),
                );
            }
            return StoredProgress { progress: progress.clone(), sites };
        }
        let from = |checkpoint| StoredProgress {
            progress: RolloutProgress { checkpoint, ..RolloutProgress::default() },
            ..StoredProgress::default()
        };
        if let Some(copy) = self.own_copy() {
            // The history of applied actions is lost, so a new ID keeps any of them from being applied again.
            return from(RolloutCheckpoint { sequence: copy.sequence.saturating_add(1), ..copy.clone() });
        }
        let format1 = self.head().and_then(|head| head.format1.as_ref());
        let checkpoint = match format1.map(|old| old.migrate(workload)) {
            Some((progress, sites)) if self.is_owned(0) => {
                let sites = sites.into_iter().map(|(name, site)| (Cow::Owned(name), (None, Cow::Owned(site))));
                return StoredProgress { progress, sites: sites.collect() };
            }
            Some((progress, _)) => Some(progress.checkpoint),
            None => self.head().and_then(|head| head.progress.as_ref()).map(|progress| progress.checkpoint.clone()),
        };
        // If no site has a workload, the record is left from one that was deleted and is being created again, so its
        // failures do not count.
        let is_restored = workload.targets.iter().any(|target| target.applied.is_some());
        let foreign = checkpoint.into_iter().chain(self.copy.clone()).max_by_key(|checkpoint| checkpoint.serial);
        let RolloutCheckpoint { attempt, failures, .. } = foreign.filter(|_| is_restored).unwrap_or_default();
        from(RolloutCheckpoint { attempt, failures, ..RolloutCheckpoint::default() })
    }

    pub(crate) fn sites(&self) -> impl Iterator<Item = (&str, &SiteProgress)> {
        (0..self.records.len()).filter_map(|number| self.shard(number)).flat_map(RecordShard::sites)
    }

    /// What the workload is to carry. It follows the stored record, so that it is never ahead of a write that failed.
    pub(crate) fn checkpoint(&self) -> Option<String> {
        let checkpoint = self.progress().map(|progress| &progress.checkpoint).or(self.copy.as_ref())?;
        Some(json!(checkpoint).to_string())
    }
}

/// The checkpoint that stays on a workload which names no policy any more. Its serial shows a restored record to be out
/// of date, and its sequence keeps a later rollout from repeating an ID.
pub(super) fn ended(checkpoint: &RolloutCheckpoint) -> RolloutCheckpoint {
    let RolloutCheckpoint { owner, serial, sequence, .. } = *checkpoint;
    RolloutCheckpoint { owner, serial, sequence, ..RolloutCheckpoint::default() }
}
