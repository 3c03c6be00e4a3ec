//! The actions on one workload's rollout, and the commands that go on.

use jiff::Timestamp;
use yurt_runtime::status_rows::cells::time_and_age;

use super::writer::{TextTone, TextWriter};
use crate::rollout::{OpenAction, RolloutControls};

/// Without `--all`.
const MAX_ACTIONS: usize = 10;

pub(super) fn draw(page: &mut TextWriter, controls: &RolloutControls, shows_all: bool, now: Timestamp) {
    match &controls.actions {
        Some(actions) if !actions.is_empty() => list(page, actions, shows_all, now),
        None if controls.is_held => {
            page.blank();
            page.line(
                TextTone::Caution,
                "The pause or pins are as the manager recorded them: rolloutactions cannot be listed",
            );
        }
        _ => {}
    }
    if !controls.commands.is_empty() {
        page.blank();
        page.line(TextTone::Heading, "WHAT YOU CAN DO");
    }
    // Each command has a whole line, so that it can be pasted and is never cut short.
    for alike in controls.commands.chunk_by(|a, b| a.effect == b.effect) {
        page.line(TextTone::Faint, &format!("  To {}:", alike[0].effect));
        for next in alike {
            page.line(TextTone::Plain, &format!("    {}", next.command));
        }
    }
}

fn list(page: &mut TextWriter, actions: &[OpenAction], shows_all: bool, now: Timestamp) {
    let (shown, rest) = actions.split_at(if shows_all { actions.len() } else { actions.len().min(MAX_ACTIONS) });
    let row = |OpenAction { action, author, reason, created, phase, .. }: &OpenAction| {
        let state = if phase.is_some() { "in force" } else { "not answered yet" };
        [action.as_str(), state, author, &time_and_age(Some(*created), now), reason]
            .map(|text| text.to_owned().into())
            .into()
    };
    page.blank();
    page.table(&["ACTION", "STATE", "BY", "SINCE", "REASON"], shown.iter().map(row).collect());
    if !rest.is_empty() {
        page.line(TextTone::Faint, &format!("… and {} more; --all shows them", rest.len()));
    }
}
