//! From objects to the items of a report: what counts as trouble, kind by kind.
//!
//! Records here hold only what is shown, and fall back to the API versions that older OpenYurt releases serve.

pub(crate) mod bindings;
pub(crate) mod gateways;
pub(crate) mod nodes;
pub(crate) mod pools;
pub(crate) mod requests;
pub(crate) mod site_health;
pub(crate) mod workloads;

use yurt_api::{
    Meta,
    condition::{Condition, READY, RECONCILING, STALLED},
};

use crate::report::{Health, Item};

/// A condition whose reason has one of these will not mend itself. They fit upstream's reasons too.
const FAULT_WORDS: [&str; 5] = ["Error", "Fail", "Invalid", "Refused", "Stuck"];

fn count(number: Option<i32>) -> usize {
    number.and_then(|number| number.try_into().ok()).unwrap_or_default()
}

fn complaint(Condition { name, status, reason, message, .. }: &Condition) -> String {
    let told = if message.is_empty() { format!("{name} is {status}: {reason}") } else { message.clone() };
    told.trim_end_matches(": ").into()
}

impl Item {
    /// Finds what each condition complains of. `Stalled` and `Reconciling` sum the others up, so they speak first.
    fn heed<'c>(&mut self, conditions: impl IntoIterator<Item = &'c Condition>) {
        let (summaries, details): (Vec<_>, Vec<_>) = conditions
            .into_iter()
            .partition(|condition| [STALLED.name, RECONCILING.name].contains(&condition.name.as_str()));
        for summary in summaries.iter().filter(|summary| summary.holds()) {
            self.find(if summary.name == STALLED { Health::Failing } else { Health::Waiting }, complaint(summary));
        }
        // Beside them, `Ready` only repeats what they say.
        for detail in details.into_iter().filter(|detail| summaries.is_empty() || detail.name != READY) {
            let Condition { name, status, reason, .. } = detail;
            let holds_when_wrong = name.ends_with("Failure") || name == "Warning";
            if status == if holds_when_wrong { "True" } else { "False" } {
                let is_fault = name.ends_with("Failure") || FAULT_WORDS.iter().any(|word| reason.contains(word));
                self.find(if is_fault { Health::Failing } else { Health::Waiting }, complaint(detail));
            }
        }
    }

    /// A status that describes an earlier spec proves nothing.
    fn check_freshness(&mut self, meta: &Meta, observed_generation: Option<i64>) {
        if meta.terminating {
            self.find(Health::Waiting, "it is being deleted");
        } else if observed_generation.unwrap_or_default() < meta.generation {
            self.find(Health::Waiting, "no controller has acted on its latest spec yet");
        }
    }
}
