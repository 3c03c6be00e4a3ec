//! The checks: pure functions of the facts.

mod access;
mod autonomy;
mod crds;
mod fleet;
mod integrations;
mod lifecycle;
mod node_policy;
mod process;
mod release;
mod rollback;
mod webhooks;

use std::collections::BTreeSet;

use crate::{
    Facts, Report,
    facts::{Installed, Seen, Unseen},
    report::{Finding, NotChecked, Severity},
};

#[derive(Clone, Copy)]
enum When {
    Always,
    /// While OpenYurt's manager is installed.
    Before,
    /// Once ours is.
    After,
    /// Once ours is, if going back is planned.
    Rollback,
    /// If this controller is on.
    Runs(&'static str),
}

type Judge = fn(&Facts, &mut Findings) -> Seen<()>;

const CHECKS: &[(&str, When, Judge)] = &[
    ("flags", When::Always, process::flags),
    ("pods", When::Always, process::pods),
    ("leader", When::Always, process::leader),
    ("account", When::After, access::account),
    ("permissions", When::After, access::permissions),
    ("readers", When::Always, access::readers),
    ("crds", When::After, crds::served),
    ("stored-versions", When::Always, crds::stored),
    ("conversion", When::Always, crds::conversion),
    ("webhook-entries", When::After, webhooks::entries),
    ("webhook-service", When::Always, webhooks::reachable),
    ("webhook-ca", When::Always, webhooks::trusted),
    ("certificate-expiry", When::Always, webhooks::expiry),
    ("node-policy", When::After, node_policy::in_force),
    ("node-lifecycle", When::Always, lifecycle::owners),
    ("silent-nodes", When::Always, lifecycle::silent_nodes),
    ("held-pods", When::After, autonomy::held_pods),
    // The release
    ("helm-release", When::Before, release::upgradable),
    ("chart-values", When::Before, release::values),
    ("crds-in-release", When::Always, release::crds),
    ("overlap", When::After, release::overlap),
    // What a takeover would disturb
    ("restarts", When::Before, fleet::restarts),
    ("preheats", When::Before, fleet::preheats),
    ("node-changes", When::Before, fleet::node_changes),
    ("tolerations", When::Before, fleet::tolerations),
    ("hub-leaders", When::Before, fleet::hub_leaders),
    ("gateway-seats", When::Before, fleet::gateway_seats),
    ("load-balancers", When::Before, fleet::load_balancers),
    ("topology", When::Before, fleet::topology),
    ("idle-overriders", When::Before, fleet::idle_overriders),
    // What it leaves alone
    ("pool-drift", When::Always, fleet::pool_drift),
    ("pool-defaults", When::Always, fleet::pool_defaults),
    ("held-conversions", When::Always, fleet::held_conversions),
    ("old-workloads", When::Always, fleet::old_workloads),
    ("deferred-fields", When::Always, fleet::deferred_fields),
    ("dormant-daemons", When::Always, fleet::dormant_daemons),
    ("dormant-upgrades", When::Always, fleet::dormant_upgrades),
    ("invalid-objects", When::Always, fleet::invalid_objects),
    ("iot-dock", When::Always, integrations::old_docks),
    ("edgex-data", When::Always, integrations::edgex_data),
    ("platform-admins", When::Always, integrations::platform_admins),
    ("edgex-leftovers", When::Always, integrations::edgex_leftovers),
    ("cloudcore", When::Runs("edgeruntime"), integrations::cloud_core),
    ("env-bindings", When::Runs("envbinding"), integrations::env_bindings),
    // Going back
    ("rollback-versions", When::Rollback, rollback::versions),
    ("rollback-restarts", When::Rollback, rollback::restarts),
    ("rollback-rollouts", When::Rollback, rollback::rollouts),
    ("rollback-nodes", When::Rollback, rollback::nodes),
];

/// What one check has found so far. Each method records nothing if it is given no object.
struct Findings {
    check: &'static str,
    found: Vec<Finding>,
}

impl Findings {
    fn error(&mut self, problem: &str, objects: impl IntoIterator<Item = String>, cure: &str) {
        self.add(Severity::Error, problem, objects.into_iter().collect(), cure);
    }

    fn warn(&mut self, problem: &str, objects: impl IntoIterator<Item = String>, cure: &str) {
        self.add(Severity::Warning, problem, objects.into_iter().collect(), cure);
    }

    fn add(&mut self, severity: Severity, problem: &str, objects: BTreeSet<String>, cure: &str) {
        if !objects.is_empty() {
            let (problem, objects, cure) = (problem.into(), objects.into_iter().collect(), cure.into());
            self.found.push(Finding { check: self.check, severity, problem, objects, cure });
        }
    }
}

/// Runs every check that applies.
pub fn diagnose(facts: &Facts) -> Report {
    let installed = facts.installed();
    let mut report = Report {
        installed: installed.clone().ok(),
        namespace: facts.site.namespace.clone(),
        flags_from_deployment: facts.site.flags().is_some(),
        ..Report::default()
    };
    if installed == Ok(Installed::Nothing) {
        let mut findings = Findings { check: "installed", found: Vec::new() };
        findings.error(
            "This cluster has no Deployment, role or webhook configuration of a manager",
            [format!("Deployment {}/yurt-manager", facts.site.namespace)],
            "Check --context, or install the chart.",
        );
        return Report { findings: findings.found, ..report };
    }
    for &(check, when, judge) in CHECKS {
        let applies = match when {
            When::Always => Ok(true),
            When::Runs(controller) => Ok(facts.runs(controller)),
            When::Rollback if !facts.intent.rollback => Ok(false),
            When::Before => installed.clone().map(|whose| whose == Installed::Upstream),
            When::After | When::Rollback => installed.clone().map(|whose| whose == Installed::Ours),
        };
        let mut findings = Findings { check, found: Vec::new() };
        match applies.and_then(|applies| applies.then(|| judge(facts, &mut findings)).transpose()) {
            Err(Unseen(reason)) => report.not_checked.push(NotChecked { check, reason }),
            Ok(Some(())) if findings.found.is_empty() => report.passed.push(check),
            Ok(_) => {}
        }
        report.findings.append(&mut findings.found);
    }
    report.findings.sort_by_key(|finding| finding.severity);
    report
}

#[cfg(test)]
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    CHECKS.iter().map(|(name, ..)| *name)
}
