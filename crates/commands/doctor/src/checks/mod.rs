//! The checks of the install itself, and the loop that runs them together with the controllers' checks.

mod access;
mod crds;
mod process;
mod release;
mod takeover;
mod webhooks;

use yurt_runtime::checks::{
    AppliesWhen::{self, AfterTakeover, Always, BeforeTakeover, RollbackPlanned},
    CannotCheck, Check, CheckFindings, CheckResult, ClusterSnapshot, ManagerOrigin,
};

use crate::{DoctorReport, facts::InstallFacts, report::NotChecked};

type InstallJudge = fn(&InstallFacts, &mut CheckFindings) -> CheckResult;

/// Each has a name, an order and a condition, as a [`Check`] does.
const INSTALL_CHECKS: &[(&str, u16, AppliesWhen, InstallJudge)] = &[
    ("flags", 100, Always, process::flags),
    ("pods", 105, Always, process::pods),
    ("leader", 110, Always, process::leader),
    ("account", 115, AfterTakeover, access::account),
    ("permissions", 120, AfterTakeover, access::permissions),
    ("readers", 125, Always, access::readers),
    ("crds", 130, AfterTakeover, crds::served),
    ("stored-versions", 135, Always, crds::stored),
    ("conversion", 140, Always, crds::conversion),
    ("webhook-entries", 145, AfterTakeover, webhooks::entries),
    ("webhook-service", 150, Always, webhooks::reachable),
    ("webhook-ca", 155, Always, webhooks::trusted),
    ("certificate-expiry", 160, Always, webhooks::expiry),
    ("helm-release", 200, BeforeTakeover, release::upgradable),
    ("chart-values", 210, BeforeTakeover, release::values),
    ("crds-in-release", 220, Always, release::crds),
    ("overlap", 230, AfterTakeover, release::overlap),
    ("rollback-versions", 600, RollbackPlanned, crds::rollback_versions),
];

/// A check, or one controller's share of it.
struct CheckPart<'c> {
    name: &'static str,
    order: u16,
    when: AppliesWhen,
    judge: Box<dyn Fn(&mut CheckFindings) -> CheckResult + 'c>,
}

/// Runs every check that applies.
pub(crate) fn run(facts: &InstallFacts, cluster: &ClusterSnapshot, declared: &[Check]) -> DoctorReport {
    let mut report = DoctorReport {
        installed: cluster.origin.clone().ok(),
        namespace: facts.manager.namespace.clone(),
        flags_from_deployment: facts.manager.flags().is_some(),
        ..DoctorReport::default()
    };
    if cluster.origin == Ok(ManagerOrigin::Nothing) {
        let mut found = CheckFindings::new("installed");
        found.error(
            "This cluster has no Deployment, role or webhook configuration of a manager",
            [format!("Deployment {}/yurt-manager", facts.manager.namespace)],
            "Check --context, or install the chart.",
        );
        return DoctorReport { findings: found.finish(), ..report };
    }
    let of_install = INSTALL_CHECKS.iter().map(|&(name, order, when, judge)| CheckPart {
        name,
        order,
        when,
        judge: Box::new(move |found| judge(facts, found)),
    });
    let of_fleet = takeover::CHECKS.iter().chain(declared).map(|&Check { name, order, when, judge, .. }| CheckPart {
        name,
        order,
        when,
        judge: Box::new(move |found| judge(cluster, found)),
    });
    let mut parts: Vec<CheckPart<'_>> = of_install.chain(of_fleet).collect();
    parts.sort_by_key(|part| part.order);
    for same_check in parts.chunk_by(|a, b| a.name == b.name) {
        run_check(same_check, cluster, &mut report);
    }
    report.findings.sort_by_key(|finding| finding.severity);
    report
}

/// A check passes only if some part of it applies, and no part finds anything or fails to read.
fn run_check(parts: &[CheckPart<'_>], cluster: &ClusterSnapshot, report: &mut DoctorReport) {
    let Some(check) = parts.first().map(|part| part.name) else { return };
    let (mut found, mut applies, mut first_failure) = (CheckFindings::new(check), false, None);
    for part in parts {
        match part.when.holds(cluster).and_then(|holds| holds.then(|| (part.judge)(&mut found)).transpose()) {
            Ok(judged) => applies |= judged.is_some(),
            Err(CannotCheck(reason)) => first_failure = first_failure.or(Some(reason)),
        }
    }
    let findings = found.finish();
    match first_failure {
        Some(reason) => report.not_checked.push(NotChecked { check, reason }),
        None if applies && findings.is_empty() => report.passed.push(check),
        None => {}
    }
    report.findings.extend(findings);
}

/// The names of the checks that no controller declares.
pub fn own_check_names() -> impl Iterator<Item = &'static str> {
    INSTALL_CHECKS.iter().map(|(name, ..)| *name).chain(takeover::CHECKS.iter().map(|check| check.name))
}
