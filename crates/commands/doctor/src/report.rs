//! What the checks found, as data and as text.

use std::{collections::BTreeMap, fmt::Write};

use serde::Serialize;
use yurt_api::text::one_line;
use yurt_runtime::checks::{Finding, FindingLevel, ManagerOrigin};

/// The text lists this many objects of a finding. The data lists them all.
const SHOWN: usize = 8;

#[derive(Debug, Serialize)]
pub(crate) struct NotChecked {
    pub(crate) check: &'static str,
    pub(crate) reason: String,
}

/// The outcome of every check that applies to the install.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DoctorReport {
    /// `None` if that could not be told.
    pub(crate) installed: Option<ManagerOrigin>,
    pub(crate) namespace: String,
    /// Whether the manager's flags were read from its Deployment.
    pub(crate) flags_from_deployment: bool,
    /// Errors first.
    pub(crate) findings: Vec<Finding>,
    pub(crate) not_checked: Vec<NotChecked>,
    pub(crate) passed: Vec<&'static str>,
}

impl DoctorReport {
    pub fn has_errors(&self) -> bool {
        self.count(FindingLevel::Error) > 0
    }

    /// Whether no check could be made at all.
    pub fn is_blank(&self) -> bool {
        self.findings.is_empty() && self.passed.is_empty()
    }

    pub fn to_text(&self, colour: bool) -> String {
        let paint =
            |code: u8, text: &str| if colour { format!("\x1b[1;{code}m{text}\x1b[0m") } else { text.to_owned() };
        let mut text = self.heading();
        for Finding { check, severity, problem, objects, cure } in &self.findings {
            let tag = if *severity == FindingLevel::Error { paint(31, "error") } else { paint(33, "warning") };
            let _ = writeln!(text, "\n{tag} [{check}] {}", one_line(problem));
            for object in objects.iter().take(SHOWN) {
                let _ = writeln!(text, "    {}", one_line(object));
            }
            if objects.len() > SHOWN {
                let _ = writeln!(text, "    and {} more, which -o json lists", objects.len() - SHOWN);
            }
            let _ = writeln!(text, "  Cure: {}", one_line(cure));
        }
        let mut by_reason = BTreeMap::<&str, Vec<&str>>::new();
        for NotChecked { check, reason } in &self.not_checked {
            by_reason.entry(reason).or_default().push(check);
        }
        for (reason, checks) in by_reason {
            let _ = writeln!(text, "\n{} [{}] {}", paint(36, "not checked"), checks.join(", "), one_line(reason));
        }
        let (errors, warnings) = (self.count(FindingLevel::Error), self.count(FindingLevel::Warning));
        let (unchecked, passed) = (self.not_checked.len(), self.passed.len());
        let _ = writeln!(text, "\nErrors: {errors}. Warnings: {warnings}. Not checked: {unchecked}. Passed: {passed}.");
        text
    }

    fn heading(&self) -> String {
        let whose = match self.installed {
            Some(ManagerOrigin::Ours) => "This project's manager",
            Some(ManagerOrigin::Upstream) => "OpenYurt's manager",
            Some(ManagerOrigin::Nothing) => return "No manager.\n".into(),
            None => "A manager of unknown origin",
        };
        let flags = if self.flags_from_deployment { "its Deployment" } else { "this command" };
        format!("{whose} in namespace {}, judged by the flags of {flags}.\n", one_line(&self.namespace))
    }

    fn count(&self, severity: FindingLevel) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}
