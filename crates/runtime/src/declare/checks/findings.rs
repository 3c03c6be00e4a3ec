//! What a check finds.

use std::collections::BTreeSet;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FindingLevel {
    /// Something does not work, or a takeover would disturb the fleet.
    Error,
    Warning,
}

/// One problem, the objects that have it, and its cure.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub severity: FindingLevel,
    pub problem: String,
    pub objects: BTreeSet<String>,
    pub cure: String,
}

/// What one check has found so far.
///
/// A problem that no object has is not reported. If several parts of the check state the same problem, it is reported
/// once, with all their objects.
pub struct CheckFindings {
    check: &'static str,
    findings: Vec<Finding>,
}

impl CheckFindings {
    pub fn new(check: &'static str) -> Self {
        Self { check, findings: Vec::new() }
    }

    pub fn error(&mut self, problem: &str, objects: impl IntoIterator<Item = String>, cure: &str) {
        self.add(FindingLevel::Error, problem, &mut objects.into_iter(), cure);
    }

    pub fn warn(&mut self, problem: &str, objects: impl IntoIterator<Item = String>, cure: &str) {
        self.add(FindingLevel::Warning, problem, &mut objects.into_iter(), cure);
    }

    /// The findings, in the order in which their problems were first stated.
    pub fn finish(mut self) -> Vec<Finding> {
        self.findings.retain(|finding| !finding.objects.is_empty());
        self.findings
    }

    fn add(&mut self, severity: FindingLevel, problem: &str, objects: &mut dyn Iterator<Item = String>, cure: &str) {
        if let Some(same) = self.findings.iter_mut().find(|finding| finding.problem == problem) {
            return same.objects.extend(objects);
        }
        let (problem, objects, cure) = (problem.into(), objects.collect(), cure.into());
        self.findings.push(Finding { check: self.check, severity, problem, objects, cure });
    }
}
