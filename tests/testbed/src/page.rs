//! The commands of a page of the manual, so that the demo and the tests run what the reader sees.

use crate::{read, repository};

/// The page that `hack/demo week` plays.
pub const WEEK: &str = "docs/how-to/operate-a-rollout.md";

/// One `sh` block.
pub struct PageStep {
    /// The last heading between the step before and this one.
    pub heading: Option<String>,
    pub script: String,
    /// The `text` block that follows it, or nothing.
    pub shown: String,
}

/// `page` is a path in the repository.
#[track_caller]
pub fn steps(page: &str) -> Vec<PageStep> {
    let (page, mut steps) = (read(repository(page)), Vec::<PageStep>::new());
    let parts: Vec<&str> = page.split("```").collect();
    for [prose, block] in parts.as_chunks::<2>().0 {
        match block.split_once('\n').unwrap_or_default() {
            ("sh", script) => {
                let heading = prose.lines().rev().find_map(|line| line.strip_prefix("## ")).map(Into::into);
                steps.push(PageStep { heading, script: script.into(), shown: String::new() });
            }
            ("text", shown) => steps.last_mut().expect("output comes before any command").shown = shown.into(),
            (other, _) => panic!("a block of {other:?} would not be checked"),
        }
    }
    steps
}

impl PageStep {
    /// As the demo prints it before it runs it.
    pub fn prompt(&self) -> String {
        format!("$ {}", self.script.trim_end().replace('\n', "\n  ")) + "\n"
    }
}
