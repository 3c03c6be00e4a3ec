//! Workloads, their rollouts, and the policies that those follow.

use std::collections::HashMap;

use serde::Deserialize;
use yurt_api::{
    Kind, Meta, Object, Record,
    condition::{self, Condition},
    keys, kind,
    rolloutpolicy::{self, RolloutPolicy, State, WorkloadStatus},
    yurtappdaemon::YurtAppDaemon,
    yurtappset,
    yurtstaticset::YurtStaticSet,
};
use yurt_rollout::{RolloutRecord, RolloutSummary};
use yurt_runtime::View;

use super::count;
use crate::{
    report::{Facts, Health, Item, Progress, Reach, Rollout, pool_counts},
    sites::SiteKind,
};

/// Where a YurtAppDaemon's `status.workloadSummary` is cut.
const MAX_SUMMARIES: usize = 1000;

/// A kind that runs something in many places.
pub(crate) trait Workload: Record {
    const SITES: Option<SiteKind> = None;

    fn progress(&self) -> Progress;

    /// Its `status.rollout`.
    fn rollout(&self) -> Option<&WorkloadStatus> {
        None
    }

    fn conditions(&self) -> &[Condition];

    /// The generation that its status describes.
    fn observed(&self, meta: &Meta) -> Option<i64>;

    fn reach(_: &Meta) -> Reach {
        Reach::Fleet
    }
}

pub(crate) fn items<W: Workload>(view: &View<'_>) -> Vec<Item> {
    let records = view.list::<RolloutRecord>();
    let summaries = records.iter().filter_map(|record| Some((record.meta.namespace(), record.summary()?)));
    let entries: HashMap<_, _> = summaries
        .filter(|(_, summary)| summary.status.kind == W::KIND.name)
        .map(|(namespace, summary)| ((namespace, summary.status.name.as_str()), summary))
        .collect();
    let entry_of = |meta: &Meta| entries.get(&(meta.namespace(), meta.name())).map(|entry| (*entry).clone());
    view.list::<W>().iter().map(|workload| item(workload, entry_of(&workload.meta))).collect()
}

pub(crate) fn item<W: Workload>(workload: &Object<W>, entry: Option<RolloutSummary>) -> Item {
    let meta = &workload.meta;
    let policy = rolloutpolicy::named_by(meta);
    // A failure holds a workload that names no policy any more, and its record then names none either.
    let recorded = entry.filter(|entry| entry.policy == policy.unwrap_or_default()).map(|entry| entry.status);
    let status = workload.rollout().cloned().or(recorded);
    let status = status.map(|status| WorkloadStatus { message: yurt_redact::message(&status.message), ..status });
    let rollout = status.clone().map(|status| Box::new(Rollout { policy: policy.map(Into::into), status }));
    let progress = Progress { rollout, ..workload.progress() };
    let Progress { unit, total, ready, updated, .. } = progress;

    let mut item = Item::new(W::KIND, meta, Facts::Workload(progress));
    item.check_freshness(meta, workload.observed(meta));
    // `Ready` speaks for the sites that are online, so those that still lack something are not.
    let is_ready = condition::find(workload.conditions(), condition::READY).is_some_and(Condition::holds);
    let lacking = total.saturating_sub(ready.min(updated.unwrap_or(total)));
    if W::SITES.is_some() && item.health == Health::Healthy && is_ready && lacking > 0 {
        item.find(Health::Offline, format!("{unit} offline: {lacking}; the others run the spec"));
    }
    if let Some(status) = &status {
        item.heed_rollout(status);
    }
    item.heed(workload.conditions());
    if let Some(updated) = updated.filter(|updated| *updated < total) {
        item.find(Health::Waiting, format!("{unit} not updated: {}", total - updated));
    } else if ready < total {
        item.find(Health::Waiting, format!("{unit} not ready: {}", total - ready));
    }
    Item { conditions: workload.conditions().to_vec(), reach: W::reach(meta), ..item }
}

impl Item {
    fn heed_rollout(&mut self, status: &WorkloadStatus) {
        if status.state != State::Complete {
            self.find(if status.state.needs_attention() { Health::Failing } else { Health::Waiting }, &status.message);
        }
        // A rollout can be complete with any of these.
        for (count, health, word) in
            [(status.failed, Health::Failing, "failed"), (status.drifted, Health::Waiting, "drifted")]
        {
            if count > 0 {
                self.find(health, format!("pools {word}: {count}"));
            }
        }
    }
}

pub(crate) fn policies(view: &View<'_>) -> Vec<Item> {
    let describe = |policy: &Object<RolloutPolicy>| {
        let status = &policy.status;
        let facts = Facts::Policy { workloads: count(status.total_workloads) };
        let mut item = Item::new(RolloutPolicy::KIND, &policy.meta, facts);
        item.check_freshness(&policy.meta, status.observed_generation);
        let of_rollouts = status.conditions.iter().filter(|it| ["Healthy", "Complete"].contains(&it.name.as_str()));
        for unmet in of_rollouts.filter(|condition| !condition.holds()) {
            item.find(if unmet.name == "Healthy" { Health::Failing } else { Health::Waiting }, &unmet.message);
        }
        Item { conditions: status.conditions.clone(), ..item }
    };
    view.list::<RolloutPolicy>().iter().map(|policy| describe(policy)).collect()
}

fn progress(unit: &'static str, total: Option<i32>, ready: Option<i32>, updated: Option<i32>) -> Progress {
    Progress { unit, total: count(total), ready: count(ready), updated: Some(count(updated)), rollout: None }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct AppSet {
    status: AppSetStatus,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AppSetStatus {
    #[serde(flatten)]
    newest: yurtappset::Status,
    /// Only v1alpha1 counts pods.
    replicas: Option<i32>,
    ready_replicas: Option<i32>,
}

impl Record for AppSet {
    const KIND: &'static Kind = &Kind { fallback_version: Some("v1alpha1"), ..*yurtappset::KIND };
}

impl Workload for AppSet {
    const SITES: Option<SiteKind> = Some(SiteKind::PoolWorkload);

    fn rollout(&self) -> Option<&WorkloadStatus> {
        self.status.newest.common.rollout.rollout.as_ref()
    }

    fn progress(&self) -> Progress {
        let AppSetStatus { newest, replicas, ready_replicas } = &self.status;
        if replicas.is_some() {
            return Progress { updated: None, ..progress("pods", *replicas, *ready_replicas, None) };
        }
        progress("pools", newest.total_workloads, newest.ready_workloads, newest.updated_workloads)
    }

    fn conditions(&self) -> &[Condition] {
        &self.status.newest.common.conditions
    }

    fn observed(&self, _: &Meta) -> Option<i64> {
        self.status.newest.common.observed_generation
    }
}

impl Workload for YurtAppDaemon {
    const SITES: Option<SiteKind> = Some(SiteKind::PoolWorkload);

    fn rollout(&self) -> Option<&WorkloadStatus> {
        self.status.common.rollout.rollout.as_ref()
    }

    fn progress(&self) -> Progress {
        let workloads = &self.status.workload_summary;
        let listed = workloads.len().max(self.status.nodepools.len());
        let counts = self.rollout().map(pool_counts);
        let total = listed.max(counts.iter().flatten().sum());
        let updated = counts.map(|[updated, ..]| updated);
        let listed_ready = workloads.iter().filter(|workload| workload.available_condition == "True").count();
        // A summary that is cut leaves ready workloads out first. If it has none left, only the rollout can tell.
        let ready = match listed_ready {
            _ if workloads.len() < MAX_SUMMARIES => listed_ready,
            0 => updated.unwrap_or_default(),
            _ => total.saturating_sub(workloads.len() - listed_ready),
        };
        Progress { unit: "pools", total, ready, updated, rollout: None }
    }

    fn conditions(&self) -> &[Condition] {
        &self.status.common.conditions
    }

    fn observed(&self, meta: &Meta) -> Option<i64> {
        // A dormant daemon keeps its old status, and its condition says why.
        let is_dormant = self.conditions().iter().any(|condition| condition.reason == "Dormant");
        if is_dormant { Some(meta.generation) } else { self.status.common.observed_generation }
    }
}

impl Workload for YurtStaticSet {
    const SITES: Option<SiteKind> = Some(SiteKind::StaticPod);

    fn rollout(&self) -> Option<&WorkloadStatus> {
        self.status.rollout.rollout.as_ref()
    }

    fn progress(&self) -> Progress {
        progress("nodes", self.status.total_number, self.status.ready_number, self.status.upgraded_number)
    }

    fn conditions(&self) -> &[Condition] {
        &self.status.conditions
    }

    fn observed(&self, meta: &Meta) -> Option<i64> {
        // Upstream counts the nodes and never notes the generation.
        let noted = self.status.observed_generation.filter(|generation| *generation > 0);
        noted.or(self.status.total_number.map(|_| meta.generation))
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct DaemonSet {
    status: DaemonSetStatus,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DaemonSetStatus {
    observed_generation: Option<i64>,
    desired_number_scheduled: Option<i32>,
    number_ready: Option<i32>,
    updated_number_scheduled: Option<i32>,
}

impl Record for DaemonSet {
    const KIND: &'static Kind = kind::DAEMON_SET;
}

impl Workload for DaemonSet {
    const SITES: Option<SiteKind> = Some(SiteKind::DaemonPod);

    fn progress(&self) -> Progress {
        let status = &self.status;
        progress("nodes", status.desired_number_scheduled, status.number_ready, status.updated_number_scheduled)
    }

    fn conditions(&self) -> &[Condition] {
        &[]
    }

    fn observed(&self, _: &Meta) -> Option<i64> {
        self.status.observed_generation
    }

    /// Those that Kubernetes upgrades by itself are none of the fleet's business.
    fn reach(meta: &Meta) -> Reach {
        let asks_for_us = meta.annotations.non_empty(keys::UPDATE_STRATEGY).is_some();
        if asks_for_us || rolloutpolicy::named_by(meta).is_some() { Reach::Fleet } else { Reach::Object }
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct PlatformAdmin {
    status: Option<PlatformStatus>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PlatformStatus {
    observed_generation: Option<i64>,
    ready_component_num: Option<i32>,
    unready_component_num: Option<i32>,
    conditions: Vec<Condition>,
}

impl Record for PlatformAdmin {
    const KIND: &'static Kind =
        &Kind::namespaced("iot.openyurt.io", "v1beta1", "PlatformAdmin", "platformadmins").or_version("v1alpha2");
}

impl Workload for PlatformAdmin {
    fn progress(&self) -> Progress {
        let counts = self.status.as_ref().map(|status| (status.ready_component_num, status.unready_component_num));
        let (ready, unready) = counts.unwrap_or_default();
        Progress {
            unit: "components",
            total: count(ready) + count(unready),
            ready: count(ready),
            ..Progress::default()
        }
    }

    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }

    fn observed(&self, meta: &Meta) -> Option<i64> {
        // Upstream counts the components, and leaves the generation unset or at the CRD's default.
        let status = self.status.as_ref()?;
        let noted = status.observed_generation.filter(|generation| *generation > 0);
        noted.or(status.ready_component_num.or(status.unready_component_num).map(|_| meta.generation))
    }
}
