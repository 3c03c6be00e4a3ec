//! A set's status.

use yurt_api::{
    Object, Reason,
    condition::{self, Condition, Readiness},
    rolloutpolicy::RolloutFields,
    yurtstaticset::{Status, YurtStaticSet},
};
use yurt_pre_pull::is_pull_pod;
use yurt_runtime::{Plan, View, reasons::WRITE_REFUSED};

use crate::{failed_workers::trouble_of, node_pods::StaticSetPods, reasons, revision::ResolvedRevisions};

/// The reason and message of an `Upgraded` condition that is False.
pub(crate) type NotUpgradedCause = (Reason, String);

/// What a plan found, for the set's status.
pub(crate) struct StatusInputs {
    /// Reported even if every pod is upgraded.
    pub(crate) fault: Option<NotUpgradedCause>,
    /// Reported only if some pod is not.
    pub(crate) delay: Option<NotUpgradedCause>,
    pub(crate) rollout: RolloutFields,
    pub(crate) readiness: Readiness,
}

/// The worker that keeps the upgrade from going on, if one does. `failure` explains one that has failed.
pub(crate) fn worker_trouble(
    set: &Object<YurtStaticSet>,
    set_pods: &StaticSetPods,
    failure: Option<String>,
    plan: &mut Plan,
) -> Option<NotUpgradedCause> {
    if let Some(message) = failure {
        plan.warn(set, reasons::UPGRADE_FAILED, &message);
        plan.wait(reasons::WORKER_FAILED, &message);
        return Some((reasons::WORKER_FAILED, message));
    }
    let mut waiting = set_pods.workers().filter(|worker| !worker.is_finished() && !worker.meta.terminating);
    let (node, trouble) = waiting.find_map(|worker| Some((worker.node()?, trouble_of(worker)?)))?;
    Some((reasons::WORKER_STUCK, format!("the worker on node {node} cannot start: {trouble}")))
}

/// Without `revisions` the count of upgraded pods is unknown, and stays as it was.
pub(crate) fn report(
    set: &Object<YurtStaticSet>,
    set_pods: &StaticSetPods,
    revisions: Option<&ResolvedRevisions>,
    StatusInputs { fault, delay, rollout, readiness }: StatusInputs,
    view: &View<'_>,
    plan: &mut Plan,
) {
    let number = |count: usize| i32::try_from(count).unwrap_or(i32::MAX);
    let total = number(set_pods.total());
    let upgraded = match revisions {
        Some(revisions) => number(set_pods.pods().filter(|pod| !revisions.is_outdated(pod)).count()),
        None => set.status.upgraded_number.unwrap_or_default(),
    };
    let failures = || view.failures().iter().filter(|failure| !is_pull_pod(&failure.subject));
    let refusal = failures().next().map(|failure| (WRITE_REFUSED, failure.to_string()));
    let readiness = match (readiness, failures().find(|failure| failure.is_refusal())) {
        (stalled @ Readiness::Stalled { .. }, _) => stalled,
        (_, Some(failure)) => Readiness::stalled(WRITE_REFUSED, failure.to_string()),
        // Its manifest must be there before any node can join with it, so an install cannot wait for one.
        _ if set_pods.by_node.is_empty() => Readiness::Ready,
        (readiness, None) => readiness,
    };
    let is_at_work = set_pods.workers().any(|worker| !worker.is_finished() && !worker.meta.terminating);
    let unfinished =
        || delay.unwrap_or_else(|| (reasons::UPGRADING, format!("{upgraded} of {total} nodes are upgraded")));
    let upgraded_condition = match fault.or(refusal).or_else(|| (upgraded < total || is_at_work).then(unfinished)) {
        Some((reason, message)) => Condition::new(reasons::UPGRADED, false, reason, message),
        None => Condition::new(reasons::UPGRADED, true, reasons::ALL_UPGRADED, ""),
    };
    let mut conditions = set.status.conditions.clone();
    condition::set(&mut conditions, upgraded_condition, view.now());
    condition::set_readiness(&mut conditions, &readiness, view.now());
    let status = Status {
        total_number: Some(total),
        ready_number: Some(number(set_pods.pods().filter(|pod| pod.is_ready()).count())),
        upgraded_number: Some(upgraded),
        observed_generation: Some(set.meta.generation),
        conditions,
        rollout,
    };
    plan.set_status(set, &set.status, &status);
}
