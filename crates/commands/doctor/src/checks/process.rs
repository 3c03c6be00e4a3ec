//! Whether the manager starts, runs and leads.

use jiff::{SignedDuration, Timestamp};
use yurt_api::{
    Object,
    condition::{self, Condition, READY},
    kind,
};
use yurt_runtime::{
    checks::{CannotCheck, CheckFindings, CheckResult, ManagerOrigin},
    leader::{CHART_LEASE, DEFAULT_LEASE},
};

use crate::{
    facts::InstallFacts,
    objects::{LeaseSpec, ManagerLease, ManagerPod, title},
};

/// How far this machine's clock may be ahead of the leader's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);

pub(super) fn flags(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    if facts.manager.deployment()?.is_some() && facts.manager.flags().is_none() {
        return Err(CannotCheck("the Deployment starts the manager through another program".into()));
    }
    found.error(
        "This release does not accept the Deployment's flags, so the other checks went by this command's",
        facts.request.refused_flags.clone(),
        "Correct the chart's values, or use the doctor of the release that is installed.",
    );
    Ok(())
}

pub(super) fn pods(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let Some(deployment) = facts.manager.deployment()? else { return Ok(()) };
    let is_member = |pod: &Object<ManagerPod>| {
        let mut selector = deployment.spec.selector.match_labels.as_object().into_iter().flatten();
        let is_selected = selector.all(|(key, value)| pod.meta.labels.get(key) == value.as_str());
        is_selected && !pod.meta.terminating && pod.status.phase != "Failed"
    };
    let is_ready =
        |pod: &Object<ManagerPod>| condition::find(&pod.status.conditions, READY).is_some_and(Condition::holds);
    let (ready, unready): (Vec<_>, Vec<_>) =
        facts.manager_pods.decode()?.into_iter().filter(is_member).partition(is_ready);
    let unready = unready.iter().map(|pod| format!("{}: {}", title(kind::POD, &pod.meta), why_unready(pod)));
    let mut cure = format!("See `kubectl -n {} describe pod` and the pod's log.", facts.manager.namespace);
    if facts.origin() == Ok(ManagerOrigin::Upstream) {
        cure += " If only the image was swapped, undo that and take over with `helm upgrade`.";
    }
    if ready.is_empty() {
        let objects = unready.chain([title(kind::DEPLOYMENT, &deployment.meta)]);
        found.error("No pod of the manager is ready", objects, &cure);
    } else {
        found.warn("Some pods of the manager are not ready", unready, &cure);
    }
    Ok(())
}

fn why_unready(ManagerPod { status }: &ManagerPod) -> &str {
    let waiting = status.container_statuses.iter().find_map(|it| it.pointer("/state/waiting/reason")?.as_str());
    let unscheduled = condition::find(&status.conditions, "PodScheduled").map(|scheduled| scheduled.reason.as_str());
    waiting.or(unscheduled.filter(|reason| !reason.is_empty())).unwrap_or("not ready")
}

pub(super) fn leader(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let Some(own) = &facts.request.lease else {
        let replicated = facts.manager.deployment()?.filter(|it| it.spec.replicas.is_some_and(|count| count > 1));
        found.error(
            "Several replicas run without an election, so all of them write",
            replicated.map(|deployment| title(kind::DEPLOYMENT, &deployment.meta)),
            "Remove --leader-elect=false.",
        );
        return Ok(());
    };
    let mut known = facts.leases.decode::<ManagerLease>()?;
    known.retain(|lease| [own, CHART_LEASE, DEFAULT_LEASE].contains(&lease.meta.name()));
    let held: Vec<_> = known.iter().filter(|lease| is_held(&lease.spec, facts.now)).collect();
    let describe = |lease: &Object<ManagerLease>| {
        let (name, renewed) = (title(kind::LEASE, &lease.meta), lease.spec.renew_time.as_deref().unwrap_or_default());
        match lease.spec.holder_identity.as_str() {
            "" => format!("{name}: free"),
            holder => format!("{name}: renewed by {holder} at {renewed}"),
        }
    };
    if held.is_empty() {
        let absent = known.is_empty().then(|| format!("Lease {}/{own}: absent", facts.manager.namespace));
        found.error(
            "No manager leads, so no controller runs",
            known.iter().map(describe).chain(absent),
            "Start the manager, or see its log for why it cannot take the Lease. If it does lead, check this \
             machine's clock and --leader-elect-resource-name.",
        );
    } else if held.len() > 1 {
        found.error(
            "Two managers lead, under different Leases, and undo each other's work",
            held.into_iter().map(describe),
            "Stop one, or give both the same --leader-elect-resource-name.",
        );
    }
    Ok(())
}

fn is_held(lease: &LeaseSpec, now: Timestamp) -> bool {
    let term = SignedDuration::from_secs(lease.lease_duration_seconds).saturating_add(CLOCK_SKEW);
    let renewed = lease.renew_time.as_ref().and_then(|time| time.parse().ok());
    !lease.holder_identity.is_empty() && renewed.is_some_and(|renewed| now.duration_since(renewed) <= term)
}
