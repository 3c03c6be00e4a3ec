//! What a takeover would disturb in the fleet, and what it leaves as it was found.

use yurt_api::{json, nodepool, yurtappdaemon, yurtappoverrider};

use super::Findings;
use crate::{
    Facts,
    facts::{Seen, annotation, condition, title},
    rehearsal::Effect,
};

const SEE_PLAN: &str = "Let OpenYurt finish what it is doing. If this stays, `yurt-manager plan` shows each write.";

pub(super) fn restarts(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.error("A takeover would start, replace or delete pods", facts.rehearsal.causing(Effect::Pods), SEE_PLAN);
    facts.rehearsal.is_whole()
}

pub(super) fn preheats(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.warn(
        "A takeover would offer these pods another version, which voids their preheated images",
        facts.rehearsal.causing(Effect::Offer),
        "Have the sites upgrade first, or preheat again afterwards.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn node_changes(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let problem = "A takeover would change the labels, taints or cordon of nodes";
    found.warn(problem, facts.rehearsal.causing(Effect::Node), SEE_PLAN);
    facts.rehearsal.is_whole()
}

pub(super) fn tolerations(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.warn(
        "A takeover would change how long these pods stay on a lost node",
        facts.rehearsal.causing(Effect::Tolerations),
        "Check that their nodes have the autonomy annotation and the edge label that you intend.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn hub_leaders(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let problem = "A takeover would unseat hub leaders or delete node buckets, which the sites' hubs follow";
    found.warn(problem, facts.rehearsal.causing(Effect::Hubs), SEE_PLAN);
    facts.rehearsal.is_whole()
}

pub(super) fn gateway_seats(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.error(
        "A takeover would unseat active gateway endpoints, which drops their tunnels",
        facts.rehearsal.causing(Effect::Seat),
        "Check that their nodes are Ready members, and that ConfigMap raven-cfg switches their type on.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn load_balancers(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.error(
        "A takeover would delete Services or PoolServices, and their addresses with them",
        facts.rehearsal.causing(Effect::Balancer),
        "If they are twins or orphans that nothing uses, delete them yourself. `yurt-manager plan` shows the rest.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn topology(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.warn(
        "A takeover would send these endpoints to every node again",
        facts.rehearsal.causing(Effect::Resend),
        "Take over when the sites' links can bear it. It happens once.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn idle_overriders(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let of_sets = facts.overriders.all()?.iter().filter(|overrider| overrider["subject"]["kind"] == "YurtAppSet");
    found.warn(
        "OpenYurt has ignored overriders of YurtAppSets since v1.5. Here they apply when a pool's pods next change",
        of_sets.map(|overrider| title(yurtappoverrider::KIND, overrider)),
        "Delete those that you no longer want.",
    );
    Ok(())
}

pub(super) fn pool_drift(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.warn(
        "These nodes lack something that their pool gave them, or kept it after leaving. A takeover leaves them so",
        facts.rehearsal.explained(|reason| reason == "PoolDriftKept"),
        "Put the nodes right, or after the takeover remove their keys from ConfigMap yurt-manager-nodepool-takeover. \
         A NoExecute taint that comes back evicts pods.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn pool_defaults(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let electing = facts.pools.all()?.iter().filter(|pool| pool["spec"]["enableLeaderElection"] == true);
    let bare = electing.filter(|pool| json::items(&pool["spec"]["poolScopeMetadata"]).is_empty());
    found.warn(
        "These pools elect hub leaders that share nothing, because defaults are not filled in on existing pools",
        bare.map(|pool| title(nodepool::KIND, pool)),
        "Set spec.poolScopeMetadata, which switches on multiplexing at the site.",
    );
    Ok(())
}

pub(super) fn held_conversions(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.warn(
        "These nodes were in an Edge pool without yurthub before the takeover, and are not converted",
        facts.rehearsal.warned("ConversionHeld"),
        "To convert one, annotate it or its pool with fleet.yurtmanager.io/convert=true.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn old_workloads(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.warn(
        "These sets have a workload from OpenYurt v1.4 that stands for no single pool, and is never updated",
        facts.rehearsal.explained(|reason| reason == "WorkloadLeftAlone"),
        "After the takeover, delete that workload to have one made for each pool. Its pods are replaced.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn deferred_fields(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.warn(
        "These sets and daemons have fields that are not rendered yet, because that would replace their pods",
        facts.rehearsal.explained(|reason| reason == "FieldsDeferred"),
        "Check that you still want those fields. To apply them now, edit the pod template; an annotation is enough.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn dormant_daemons(facts: &Facts, found: &mut Findings) -> Seen<()> {
    // The planner warns only until it has recorded this in the condition.
    let recorded = facts.app_daemons.all()?.iter().filter(|daemon| {
        let is_woken = annotation(daemon, yurtappdaemon::MANAGED).trim().eq_ignore_ascii_case("true");
        condition(daemon, "Managed")["status"] == "False" && !is_woken
    });
    found.warn(
        "These YurtAppDaemons were out of step with their workloads before the takeover, and are left alone",
        recorded.map(|daemon| title(yurtappdaemon::KIND, daemon)).chain(facts.rehearsal.warned("Dormant")),
        "To have one acted on, edit its spec or annotate it with fleet.yurtmanager.io/managed=true.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn dormant_upgrades(facts: &Facts, found: &mut Findings) -> Seen<()> {
    found.warn(
        "These DaemonSets had outdated pods under the strategy Auto before the takeover, and are not upgraded",
        facts.rehearsal.warned("UpgradeNotStarted"),
        "To upgrade them, change the annotation apps.openyurt.io/update-strategy to AdvancedRollingUpdate.",
    );
    facts.rehearsal.is_whole()
}

pub(super) fn invalid_objects(facts: &Facts, found: &mut Findings) -> Seen<()> {
    const FAULTS: [&str; 6] = [
        "CorruptPoolRecord",
        "ManagedConflict",
        "ResourceNotAllowed",
        "RevisionMissing",
        "UnknownConversionJob",
        "Unreadable",
    ];
    found.warn(
        "The controllers cannot act on all of what these objects say",
        facts.rehearsal.explained(|reason| reason.starts_with("Invalid") || FAULTS.contains(&reason)),
        "Correct what each line names. Other objects are not held up.",
    );
    facts.rehearsal.is_whole()
}
