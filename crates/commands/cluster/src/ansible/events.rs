//! What `yurt_events.py` reports.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
};

use serde::Deserialize;

use crate::redactor::Redactor;

const MARK: &str = "@yurt-event ";
const TAIL_LINES: usize = 20;
const MESSAGE_CHARACTERS: usize = 2000;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum AnsibleEvent {
    Play { name: String },
    Task { name: String },
    Done { host: String, output: String },
    Failed(TaskFailure),
    End { failed: Vec<String> },
}

/// A task that failed on a host, or a host that did not answer.
#[derive(Clone, Debug, Deserialize)]
pub struct TaskFailure {
    pub host: String,
    pub task: String,
    pub message: String,
}

impl fmt::Display for TaskFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "host {}, task \"{}\": {}", self.host, self.task, self.message)
    }
}

/// What is kept of a run. The log has the rest.
#[derive(Debug, Default)]
pub struct PlaybookResult {
    pub succeeded: bool,
    pub failures: BTreeMap<String, TaskFailure>,
    /// The last lines of output.
    pub tail: VecDeque<String>,
    /// What each host answered to an inspection.
    pub(crate) reports: BTreeMap<String, String>,
}

impl PlaybookResult {
    /// Takes in a line of output, and returns the event that it holds.
    pub(super) fn read(&mut self, line: &str, redactor: &Redactor) -> Option<AnsibleEvent> {
        let Some(mut event) = line.split_once(MARK).and_then(|(_, json)| serde_json::from_str(json).ok()) else {
            if self.tail.len() == TAIL_LINES {
                self.tail.pop_front();
            }
            self.tail.push_back(redactor.clean(line));
            return None;
        };
        match &mut event {
            AnsibleEvent::Play { name } | AnsibleEvent::Task { name } => *name = redactor.clean(name),
            AnsibleEvent::Done { host, output } => {
                self.reports.insert(host.clone(), std::mem::take(output));
            }
            AnsibleEvent::Failed(failure) => {
                failure.task = redactor.clean(&failure.task);
                failure.message = redactor.clean(&failure.message).chars().take(MESSAGE_CHARACTERS).collect();
                self.failures.insert(failure.host.clone(), failure.clone());
            }
            // A failure that the playbook rescued is none.
            AnsibleEvent::End { failed } => self.failures.retain(|host, _| failed.contains(host)),
        }
        Some(event)
    }

    pub(crate) fn reason(&self) -> String {
        let lines: Vec<_> = if self.failures.is_empty() {
            self.tail.iter().filter(|line| !line.is_empty()).cloned().collect()
        } else {
            self.failures.values().map(TaskFailure::to_string).collect()
        };
        lines.join("\n")
    }
}
