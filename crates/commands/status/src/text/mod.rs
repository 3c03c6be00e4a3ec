//! A report as text. Every piece of it passes through [`TextWriter`], which keeps control codes out.

mod rollout;
mod sites;
mod writer;

use jiff::Timestamp;
use yurt_api::condition::Condition;
use yurt_runtime::status_rows::{DetailTable, Health, StatusRow, StatusSection, cells::time_and_age};

pub use self::writer::printable;
use self::writer::{Cell, TextTone, TextWriter};
use crate::{StatusReport, explanation::Explanation, leader::LeaderState, report::GapReason};

/// How many lines one list of an explanation takes at most.
const MAX_REASONS: usize = 10;

/// How a report is shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct StatusPrinter {
    pub(crate) colour: bool,
    /// Messages in tables are cut to fit it.
    pub(crate) width: Option<usize>,
    /// Show every row, and not only those that fit one screen.
    pub(crate) all: bool,
}

impl StatusPrinter {
    /// For standard output, be it a terminal or not.
    pub fn standard(colour: bool, all: bool) -> Self {
        let width = terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
        Self { colour, width, all }
    }

    pub fn draw(self, report: &StatusReport) -> String {
        let (mut page, now) = (TextWriter::new(self.colour, self.width), report.taken_at);
        header(&mut page, report, now);
        let mut items = &report.items[..];
        if let (Some(explanation), [subject, related @ ..]) = (&report.explanation, items) {
            summarize(&mut page, subject);
            report.sites.iter().for_each(|sites| sites::draw(&mut page, sites, now));
            report.controls.iter().for_each(|controls| rollout::draw(&mut page, controls, self.all, now));
            explain(&mut page, explanation, now);
            items = related;
        }
        // The worst row comes first, so its section does too.
        let mut sections: Vec<(&StatusSection, Vec<&StatusRow>)> = Vec::new();
        for item in items {
            let section = item.section;
            match sections.iter_mut().find(|(known, _)| known.title == section.title) {
                Some((_, members)) => members.push(item),
                None => sections.push((section, vec![item])),
            }
        }
        for (section, items) in sections {
            self.list(&mut page, section, &items);
        }
        footer(&mut page, report);
        page.finish()
    }

    fn list(self, page: &mut TextWriter, section: &StatusSection, items: &[&StatusRow]) {
        // The line about the rest would take the place of a single further row.
        let fit = if self.all || items.len() <= section.max_rows + 1 { items.len() } else { section.max_rows };
        let (shown, rest) = items.split_at(fit);
        let title = format!("{} ({})", section.title, items.len());
        let titles = [&[title.as_str(), "STATE"], section.columns, &["WHY"]].concat();
        let row = |item: &&StatusRow| {
            let state = Cell::new(item.health.word(), TextTone::of(item.health));
            let name = if section.mixes_kinds { item.argument() } else { item.key.to_string() };
            let cells = [name.into(), state].into_iter().chain(cells(&item.cells));
            cells.chain([item.message.clone().into()]).collect()
        };
        page.blank();
        page.table(&titles, shown.iter().map(row).collect());
        if let Some(worst) = rest.first() {
            let counts = Health::ALL.map(|health| (rest.iter().filter(|item| item.health == health).count(), health));
            let counts =
                counts.iter().filter(|(count, _)| *count > 0).map(|(count, it)| format!("{count} {}", it.word()));
            let tone = if worst.health == Health::Healthy { TextTone::Faint } else { TextTone::of(worst.health) };
            page.line(tone, &format!("… and {}; --all shows them", counts.collect::<Vec<_>>().join(", ")));
        }
    }
}

/// Says who leads, and what the tables below may lack.
fn header(page: &mut TextWriter, report: &StatusReport, now: Timestamp) {
    const DOUBT: &str = "Statuses may be out of date";
    match &report.leader {
        Some(LeaderState::Leading { holder }) => page.line(TextTone::Faint, &format!("Leader: {holder}")),
        Some(LeaderState::Lapsed { holder, since }) => {
            page.line(
                TextTone::Bad,
                &format!("No leader: {holder} last renewed at {}. {DOUBT}", time_and_age(Some(*since), now)),
            );
        }
        Some(LeaderState::Vacant) => page.line(TextTone::Caution, &format!("No manager holds the Lease. {DOUBT}")),
        None => {}
    }
    for (reason, preface) in [
        (GapReason::Forbidden, "Not shown: you may not list and watch"),
        (GapReason::Stale, "Shown as last seen: the watch is down for"),
    ] {
        if let Some(resources) = resources(report, reason) {
            page.line(TextTone::Caution, &format!("{preface} {resources}"));
        }
    }
    for gap in &report.gaps {
        if matches!(gap.reason, GapReason::Failed | GapReason::Unreadable | GapReason::Unchecked) {
            page.line(TextTone::Caution, &format!("Not shown: {}", gap.message));
        }
    }
}

fn footer(page: &mut TextWriter, report: &StatusReport) {
    if report.items.is_empty() && report.gaps.iter().all(|gap| gap.reason == GapReason::NotServed) {
        page.blank();
        page.line(TextTone::Plain, "Nothing to show");
    }
    if let Some(resources) = resources(report, GapReason::NotServed) {
        page.blank();
        page.line(TextTone::Faint, &format!("Not installed: {resources}"));
    }
}

fn resources(report: &StatusReport, reason: GapReason) -> Option<String> {
    let gaps = report.gaps.iter().filter(|gap| gap.reason == reason);
    let plurals: Vec<_> = gaps.filter_map(|gap| gap.resource.split('.').next()).collect();
    (!plurals.is_empty()).then(|| plurals.join(", "))
}

fn summarize(page: &mut TextWriter, item: &StatusRow) {
    let cause = if item.message.is_empty() { String::new() } else { format!(": {}", item.message) };
    page.blank();
    page.line(TextTone::of(item.health), &format!("{} {} is {}{cause}", item.kind, item.key, item.health.word()));
    page.blank();
    page.table(item.section.columns, vec![cells(&item.cells)]);
    if let Some(DetailTable { columns, cells: details }) = &item.details {
        page.blank();
        page.table(columns, vec![cells(details)]);
    }
}

fn cells(texts: &[String]) -> Vec<Cell> {
    texts.iter().map(|text| Cell::new(text, TextTone::Plain)).collect()
}

fn explain(page: &mut TextWriter, explanation: &Explanation, now: Timestamp) {
    let Explanation { waits, warnings, due, unasked, conditions } = explanation;
    for (title, lines) in
        [("WAITING", waits), ("WARNINGS", warnings), ("DUE NOW", due), ("NOT EVERY PLANNER COULD BE ASKED", unasked)]
    {
        if !lines.is_empty() {
            page.blank();
            page.line(TextTone::Heading, title);
            lines.iter().take(MAX_REASONS).for_each(|line| page.line(TextTone::Plain, &format!("  {line}")));
        }
        if lines.len() > MAX_REASONS {
            page.line(TextTone::Faint, &format!("  … and {} more; -o json shows them", lines.len() - MAX_REASONS));
        }
    }
    if !conditions.is_empty() {
        let row = |Condition { name, status, reason, message, last_transition_time }: &Condition| {
            let since = time_and_age(*last_transition_time, now);
            [name, status, &since, reason, message].map(|text| text.clone().into()).into()
        };
        page.blank();
        page.table(&["CONDITION", "STATUS", "SINCE", "REASON", "MESSAGE"], conditions.iter().map(row).collect());
    }
}
