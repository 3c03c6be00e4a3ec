//! Writes what has changed of one workload's record.

use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::json;
use yurt_api::{Owner, keys::ROLLOUT_OF, kind};
use yurt_runtime::{Change, Event, Plan};

use super::{
    HEAD_KEY, RecordHead, RecordStore, RolloutSummary, SHARD_KEY,
    shard::{CAPACITY, RecordShard},
    store::{ended, key},
};
use crate::progress::{RolloutCheckpoint, RolloutProgress, SiteProgress};

/// All that is to be remembered after a decision.
pub(crate) struct RecordSnapshot<'s> {
    pub(crate) summary: RolloutSummary,
    pub(crate) progress: RolloutProgress,
    pub(crate) sites: Vec<SiteSnapshot<'s>>,
    /// The clock's reading must be stored even if nothing else has changed.
    pub(crate) clock_is_due: bool,
}

pub(crate) struct SiteSnapshot<'s> {
    pub(crate) name: &'s str,
    pub(crate) progress: &'s SiteProgress,
    /// The shard that holds it now. It stays there, so a batch of sites that were added together touches few.
    pub(crate) shard: Option<usize>,
    pub(crate) has_changed: bool,
}

#[derive(Clone, Default)]
struct ShardSnapshot<'s> {
    sites: Vec<(&'s str, &'s SiteProgress)>,
    has_changed: bool,
}

impl RecordStore<'_> {
    /// Deletes the ConfigMaps, and returns what the workload is to carry.
    pub(crate) fn forget(&self, plan: &mut Plan) -> Option<String> {
        let records = self.records.iter().flatten();
        plan.then_all(records.map(|record| Change::delete(record, "its workload names no policy any more")));
        let last = self.progress().map(|progress| &progress.checkpoint).or(self.copy.as_ref())?;
        let serial = last.serial.saturating_add((*last != ended(last)).into());
        Some(json!(RolloutCheckpoint { serial, ..ended(last) }).to_string())
    }

    /// Writes the summary alone, and stops the clock.
    pub(crate) fn save_summary(&self, summary: RolloutSummary, events: Vec<Event>, plan: &mut Plan) {
        let mut head = RecordHead { summary, format1: None, ..self.head().cloned().unwrap_or_default() };
        head.progress.iter_mut().for_each(|progress| progress.clock.running = false);
        if self.head() != Some(&head) || !self.is_owned(0) {
            plan.then(events.into_iter().fold(self.write(0, Some(&head), None), Change::announce));
        }
    }

    /// Writes the shards that have changed, and then the head. Says whether it writes, and so stores the clock's reading.
    pub(crate) fn save(&self, snapshot: RecordSnapshot<'_>, events: Vec<Event>, plan: &mut Plan) -> bool {
        let RecordSnapshot { summary, mut progress, sites, clock_is_due } = snapshot;
        let shards = self.pack(sites);
        let is_same = self.progress().is_some_and(|stored| {
            stored.clock.running == progress.clock.running
                && *stored == RolloutProgress { clock: stored.clock, ..progress.clone() }
        });
        let has_moved_on = !is_same || shards.iter().any(|shard| shard.has_changed);
        if has_moved_on {
            // The serial is at least the current time, so that it keeps growing even if the last one is lost.
            let serial = progress.checkpoint.serial.saturating_add(1).max(progress.clock.at.as_millisecond());
            (progress.checkpoint.owner, progress.checkpoint.serial) = (self.workload.uid, serial);
        } else if !clock_is_due && self.summary() == Some(&summary) {
            return false;
        }

        let serial = progress.checkpoint.serial;
        let listed = |number: usize| self.head()?.shards.get(number).copied().filter(|_| !shards[number].has_changed);
        let text =
            |number: usize| shards[number].has_changed.then(|| RecordShard::to_text(serial, &shards[number].sites));
        plan.then_all((1..shards.len()).filter_map(|number| Some(self.write(number, None, Some(text(number)?)))));
        let serials = (0..shards.len()).map(|number| listed(number).unwrap_or(serial)).collect();
        let head = RecordHead { summary, progress: Some(progress), shards: serials, format1: None };
        let write = events.into_iter().fold(self.write(0, Some(&head), text(0)), Change::announce);
        plan.then(if has_moved_on { write } else { write.quietly() });
        true
    }

    fn pack<'s>(&self, sites: Vec<SiteSnapshot<'s>>) -> Vec<ShardSnapshot<'s>> {
        let mut shards = vec![ShardSnapshot::default(); self.records.len()];
        let mut unplaced = Vec::new();
        for SiteSnapshot { name, progress, shard, has_changed } in sites {
            match shard.map(|number| &mut shards[number]) {
                Some(shard) => {
                    shard.sites.push((name, progress));
                    shard.has_changed |= has_changed;
                }
                None => unplaced.push((name, progress)),
            }
        }
        for (number, shard) in shards.iter_mut().enumerate() {
            let has_same_sites = self.shard(number).is_some_and(|stored| stored.len() == shard.sites.len());
            shard.has_changed |= !has_same_sites || !self.is_owned(number);
        }
        for site in unplaced {
            let number = shards.iter().position(|shard| shard.sites.len() < CAPACITY).unwrap_or(shards.len());
            shards.resize_with(shards.len().max(number + 1), ShardSnapshot::default);
            shards[number].sites.push(site);
            shards[number].has_changed = true;
        }
        shards
    }

    fn write(&self, number: usize, head: Option<&RecordHead>, shard: Option<String>) -> Change {
        let head = head.map(|head| (HEAD_KEY, json!(head).to_string()));
        let parts = head.into_iter().chain(shard.map(|shard| (SHARD_KEY, shard)));
        let data = Some(parts.map(|(key, text)| (key.to_owned(), text)).collect());
        let key = key(self.kind, &self.workload.key, number);
        let metadata = ObjectMeta {
            name: Some(key.name().into()),
            namespace: Some(key.namespace().into()),
            labels: Some([(ROLLOUT_OF.into(), self.kind.name.into())].into()),
            owner_references: Some(vec![Owner::new(self.kind, self.workload).into()]),
            ..ObjectMeta::default()
        };
        let reason = "the rollout has moved on";
        match self.records.get(number).and_then(Option::as_ref) {
            Some(record) => Change::merge(record, json!({"metadata": metadata, "data": data}), reason),
            None => {
                Change::create(kind::CONFIG_MAP, json!(ConfigMap { metadata, data, ..ConfigMap::default() }), reason)
            }
        }
    }
}
