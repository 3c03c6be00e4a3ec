//! Whether the manager starts, runs and leads.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use yurt_api::{json, kind};
use yurt_runtime::leader::{CHART_LEASE, DEFAULT_LEASE};

use super::Findings;
use crate::{
    Facts,
    facts::{Installed, Seen, Unseen, condition, name, title},
};

/// How far this machine's clock may be ahead of the leader's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);

pub(super) fn flags(facts: &Facts, found: &mut Findings) -> Seen<()> {
    if facts.site.deployment()?.is_some() && facts.site.flags().is_none() {
        return Err(Unseen("the Deployment starts the manager through another program".into()));
    }
    found.error(
        "This release does not accept the Deployment's flags, so the other checks went by this command's",
        facts.intent.refused_flags.clone(),
        "Correct the chart's values, or use the doctor of the release that is installed.",
    );
    Ok(())
}

pub(super) fn pods(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let Some(deployment) = facts.site.deployment()? else { return Ok(()) };
    let selector = &deployment["spec"]["selector"]["matchLabels"];
    let is_member = |pod: &&Value| {
        let selected =
            selector.as_object().into_iter().flatten().all(|(key, it)| pod["metadata"]["labels"][key] == *it);
        selected && !json::is_terminating(pod) && pod["status"]["phase"] != "Failed"
    };
    let (ready, unready): (Vec<_>, Vec<_>) =
        facts.manager_pods.all()?.iter().filter(is_member).partition(|pod| condition(pod, "Ready")["status"] == "True");
    let unready = unready.into_iter().map(|pod| format!("{}: {}", title(kind::POD, pod), obstacle(pod)));
    let mut cure = format!("See `kubectl -n {} describe pod` and the pod's log.", facts.site.namespace);
    if facts.installed() == Ok(Installed::Upstream) {
        cure += " If only the image was swapped, undo that and take over with `helm upgrade`.";
    }
    if ready.is_empty() {
        found.error("No pod of the manager is ready", unready.chain([title(kind::DEPLOYMENT, deployment)]), &cure);
    } else {
        found.warn("Some pods of the manager are not ready", unready, &cure);
    }
    Ok(())
}

fn obstacle(pod: &Value) -> &str {
    let containers = json::items(&pod["status"]["containerStatuses"]);
    let waiting = containers.iter().find_map(|container| container["state"]["waiting"]["reason"].as_str());
    waiting.or(condition(pod, "PodScheduled")["reason"].as_str()).unwrap_or("not ready")
}

pub(super) fn leader(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let Some(own) = &facts.intent.lease else {
        let replicas = facts.site.deployment()?.filter(|it| it["spec"]["replicas"].as_i64().is_some_and(|n| n > 1));
        found.error(
            "Several replicas run without an election, so all of them write",
            replicas.map(|deployment| title(kind::DEPLOYMENT, deployment)),
            "Remove --leader-elect=false.",
        );
        return Ok(());
    };
    let is_known = |lease: &&Value| [own, CHART_LEASE, DEFAULT_LEASE].contains(&name(lease));
    let known: Vec<&Value> = facts.leases.all()?.iter().filter(is_known).collect();
    let held: Vec<&Value> = known.iter().copied().filter(|lease| is_held(lease, facts.now)).collect();
    let describe = |lease: &&Value| match json::text(&lease["spec"]["holderIdentity"]) {
        "" => format!("{}: free", title(kind::LEASE, lease)),
        holder => {
            format!("{}: renewed by {holder} at {}", title(kind::LEASE, lease), json::text(&lease["spec"]["renewTime"]))
        }
    };
    if held.is_empty() {
        let absent = known.is_empty().then(|| format!("Lease {}/{own}: absent", facts.site.namespace));
        found.error(
            "No manager leads, so no controller runs",
            known.iter().map(describe).chain(absent),
            "Start the manager, or see its log for why it cannot take the Lease. If it does lead, check this \
             machine's clock and --leader-elect-resource-name.",
        );
    } else if held.len() > 1 {
        found.error(
            "Two managers lead, under different Leases, and undo each other's work",
            held.iter().map(describe),
            "Stop one, or give both the same --leader-elect-resource-name.",
        );
    }
    Ok(())
}

fn is_held(lease: &Value, now: Timestamp) -> bool {
    let spec = &lease["spec"];
    let term = SignedDuration::from_secs(spec["leaseDurationSeconds"].as_i64().unwrap_or_default());
    let is_recent = |renewed| now.duration_since(renewed) <= term.saturating_add(CLOCK_SKEW);
    !json::text(&spec["holderIdentity"]).is_empty() && json::text(&spec["renewTime"]).parse().is_ok_and(is_recent)
}
