//! Upgrades the pods of DaemonSets that Kubernetes is told to leave alone, without waiting for offline nodes.

mod admission;
mod adoption;
mod current_revision;
mod daemon_set;
pub(crate) mod reasons;
mod rolling;

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use serde_json::json;
use yurt_api::{
    Index, Key, Object,
    keys::{ROLLOUT_CHECKPOINT, ROLLOUT_REFUSAL, UPDATE_STRATEGY},
    kind::{DAEMON_SET, POD},
    reason::Reports,
    yurtstaticset::Strategy,
};
use yurt_kubernetes::cached::{node::Node, pod::Pod};
use yurt_node_upgrade::{ConditionEdit, OTA_CONFLICT, PODS_BY_CONTROLLER, ota_site_status};
use yurt_pre_pull::PrePuller;
use yurt_rollout::{Rollout, reasons::RECORD_REFUSED};
use yurt_runtime::{
    Change, Controller, Declaration, Delta, Enqueue, Grant, ManagerSettings, Plan, Reconciler, Verb, View, Watch,
    checks::Check, status_rows::Explains, status_rows::StatusKind,
};
use yurt_workloads::revision::{self, CachedRevision};

use self::{
    adoption::Adoption, current_revision::CurrentRevision, daemon_set::DaemonSet, rolling::DaemonRollingUpdate,
};
use crate::VERSION_PREFIX;

static BY_STRATEGY: Index<DaemonSet> =
    Index::new(|set| daemon_set::strategy(set).ok().flatten().map(|it| it.name().into()).into_iter().collect());

pub(crate) struct DaemonPodUpdater;

impl Controller for DaemonPodUpdater {
    const NAME: &'static str = "daemon-pod-updater-controller";
    const ALIASES: &'static [&'static str] = &["daemonpodupdater"];
    const ABOUT: &'static str = "Upgrades daemon pods past offline nodes, or when a site asks";
    const WORKERS: Option<(&'static str, u16)> = Some(("daemonpod-updater", 3));
    const REPORTS: &'static [&'static Reports] =
        &[reasons::REPORTS, yurt_node_upgrade::reasons::REPORTS, yurt_rollout::reasons::REPORTS];
    const CHECKS: &'static [Check] = crate::checks::UPDATER_CHECKS;
    const STATUS_KINDS: &'static [StatusKind] = crate::status_rows::KINDS;
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let pre_puller = PrePuller::default();
        let for_plans = pre_puller.clone();
        let reconciler = Reconciler::new("daemonsets", move |key, view| plan(key, &for_plans, view))
            .explains(Explains::Object(yurt_api::kind::DAEMON_SET))
            .watch(Watch::<DaemonSet>::all().index(&BY_STRATEGY).enqueues_itself())
            .watch(Watch::<CachedRevision>::all().index(&revision::BY_CONTROLLER).enqueues_controller(DAEMON_SET))
            .watch(Watch::<Pod>::all().index(&PODS_BY_CONTROLLER).enqueues(enqueue_for_pod))
            .watch(Watch::<Node>::all().enqueues(enqueue_for_node));
        Ok(yurt_rollout::declare(PrePuller::declare(Declaration::new()))
            .reconciler(yurt_rollout::watch(pre_puller.watch(reconciler, DAEMON_SET), DAEMON_SET))
            .hook(admission::warnings())
            .may(Grant::new(&[Verb::Patch], DAEMON_SET))
            .may(Grant::new(&[Verb::Delete], POD))
            .may(Grant::status(POD)))
    }
}

#[allow(clippy::needless_pass_by_value, reason = "the signature of a mapper")]
fn enqueue_for_pod(delta: Delta<'_, Pod>, view: &View<'_>, enqueue: &mut Enqueue) {
    for pod in delta.both() {
        let Some(owner) = pod.meta.controller().filter(|owner| owner.is_a(DAEMON_SET)) else { continue };
        let key = Key::new(pod.meta.namespace(), &owner.name);
        let has_offer = pod.upgrade.as_ref().is_some_and(|upgrade| upgrade.need_upgrade.is_some());
        if has_offer || view.get::<DaemonSet>(&key).is_some_and(|set| matches!(daemon_set::strategy(&set), Ok(Some(_))))
        {
            enqueue.key(key);
        }
    }
}

/// Even a node without a pod can hold part of a budget.
#[allow(clippy::needless_pass_by_value, reason = "the signature of a mapper")]
fn enqueue_for_node(delta: Delta<'_, Node>, view: &View<'_>, enqueue: &mut Enqueue) {
    if delta.changes(|node| (node.is_ready(), &node.meta.labels, &node.spec.taints)) {
        let rolling = view.find(&BY_STRATEGY, Strategy::AdvancedRollingUpdate.name());
        let concerned = rolling.iter().filter(|set| delta.both().any(|node| set.placement.includes(node)));
        enqueue.all(concerned.map(|set| set.meta.key.clone()));
    }
}

fn plan(key: &Key, pre_puller: &PrePuller, view: &View<'_>) -> Result<Plan> {
    let mut plan = Plan::new();
    let Some(set) = view.get::<DaemonSet>(key).filter(|set| !set.meta.terminating) else { return Ok(plan) };
    let pods = view.find(&PODS_BY_CONTROLLER, set.meta.uid.to_string());
    let stored = set.meta.annotations.get(ROLLOUT_CHECKPOINT);
    let (rollout, mut checkpoint) = (Rollout::of(view, DAEMON_SET, &set.meta, stored), stored.map(str::to_owned));

    let strategy = daemon_set::strategy(&set).unwrap_or_else(|problem| {
        plan.warn(&set, reasons::INVALID_UPDATE_STRATEGY, problem);
        None
    });
    let pulls = pre_puller.of(view, DAEMON_SET, &set.meta);
    // While a rolling update cannot be planned, its pull pods stay as they are.
    let mut pull_sites = (strategy != Some(Strategy::AdvancedRollingUpdate)).then(Vec::new);
    match (strategy, CurrentRevision::of(&set, view)) {
        (None, _) => {
            let message = format!("set the annotation {UPDATE_STRATEGY} to AdvancedRollingUpdate, with OnDelete");
            checkpoint = rollout.decline(&message, &mut plan).rollout_checkpoint;
        }
        (Some(_), None) => plan
            .wait(reasons::TEMPLATE_NOT_RECORDED, "kube-controller-manager has not recorded the present template yet"),
        (Some(Strategy::Ota), Some(current)) => {
            checkpoint = rollout.decline(OTA_CONFLICT, &mut plan).rollout_checkpoint;
            offer(&set, &current, &pods, view, &mut plan);
        }
        (Some(Strategy::AdvancedRollingUpdate), Some(current)) => {
            let rolling = DaemonRollingUpdate::new(&set, &current, &pods);
            match daemon_set::budget(&set) {
                Err(problem) => plan.warn(&set, reasons::INVALID_MAX_UNAVAILABLE, problem),
                Ok(_) if is_dormant(&set, &rolling, view, &mut plan) => {}
                Ok(_)
                    if !(rollout.is_in_use() || view.is_explaining()) && rolling.outdated_nodes().next().is_none() =>
                {
                    pull_sites = Some(Vec::new());
                }
                Ok(budget) => {
                    let choice = rolling.plan(budget, &rollout, &pulls, view, &mut plan);
                    (checkpoint, pull_sites) = (choice.decision.checkpoint, Some(choice.pull_sites));
                }
            }
        }
    }
    if checkpoint.as_deref() != stored {
        let patch = json!({"metadata": {"annotations": {ROLLOUT_CHECKPOINT: checkpoint}}});
        plan.finally(Change::merge(&set, patch, "a failure must be known even if the rollout's record is lost"));
    }
    report_refusal(&set, rollout.refusal().as_deref(), &mut plan);
    if strategy != Some(Strategy::Ota) {
        let doomed: HashSet<Key> = plan.changes().map(|change| change.subject.key.clone()).collect();
        let staying = pods.iter().filter(|pod| !pod.meta.terminating && !doomed.contains(&pod.meta.key));
        plan.then_all(staying.map(|pod| ConditionEdit::clear(pod).because("its DaemonSet no longer uses OTA")));
    }
    if let Some(sites) = pull_sites {
        pulls.keep(sites, &mut plan)?;
    }
    Ok(plan)
}

/// The annotation is for the policy's status. It keeps its first text, since a webhook's may differ each time.
fn report_refusal(set: &Object<DaemonSet>, message: Option<&str>, plan: &mut Plan) {
    let stored = set.meta.annotations.get(ROLLOUT_REFUSAL);
    if let Some(message) = message {
        plan.warn(set, RECORD_REFUSED, stored.unwrap_or(message));
    }
    if message.is_some() != stored.is_some() {
        let patch = json!({"metadata": {"annotations": {ROLLOUT_REFUSAL: message}}});
        plan.finally(Change::merge(set, patch, "its policy must say whether the rollout's record can be written"));
    }
}

/// OTA: tells yurthub which pods are outdated, and deletes none.
fn offer(
    set: &Object<DaemonSet>,
    current: &CurrentRevision,
    pods: &[Arc<Object<Pod>>],
    view: &View<'_>,
    plan: &mut Plan,
) {
    let adoption = Adoption::recall(set, |found| found.version = adoption::offered_version(pods, current), plan);
    let message = format!("{VERSION_PREFIX}{}", adoption.version.as_ref().unwrap_or(&current.hash));
    plan.then_all(pods.iter().filter(|pod| !pod.meta.terminating).map(|pod| {
        let edit = ConditionEdit::need_upgrade(pod, !current.is_run_by(pod), &message, view.now());
        edit.because("yurthub must know whether it is outdated")
    }));
    if view.is_explaining() {
        plan.sites = pods.iter().filter_map(|pod| ota_site_status(pod, !current.is_run_by(pod), view)).collect();
    }
}

/// Pods that upstream left outdated stay so until somebody asks again.
fn is_dormant(set: &Object<DaemonSet>, rolling: &DaemonRollingUpdate<'_>, view: &View<'_>, plan: &mut Plan) -> bool {
    if !daemon_set::is_auto(set) {
        return false;
    }
    let is_behind = rolling.outdated_nodes().any(|node| view.get::<Node>(node).is_some_and(|node| node.is_ready()));
    let dormant = Adoption::recall(set, |found| found.dormant = is_behind && !set.edited, plan).dormant;
    if dormant && is_behind {
        let message = format!(
            "its pods were already outdated when this manager took over; to upgrade them, change the annotation \
             {UPDATE_STRATEGY} from Auto to AdvancedRollingUpdate"
        );
        plan.wait(reasons::UPGRADE_NOT_STARTED, &message);
        plan.warn(set, reasons::UPGRADE_NOT_STARTED, message);
    }
    dormant
}
