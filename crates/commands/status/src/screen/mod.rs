//! A report as text. Every piece of it passes through [`Page`], which keeps control codes out.

mod page;
mod rows;
mod sites;

use jiff::Timestamp;
use yurt_api::condition::Condition;

use self::{
    page::{Cell, Page, Tone},
    rows::Section,
};
use crate::{
    Report,
    explanation::Explanation,
    leader::Leader,
    report::{Facts, GapReason, Health, Item},
    text::moment,
};

/// How many lines one list of an explanation takes at most.
const MAX_REASONS: usize = 10;

/// How a report is shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Screen {
    pub(crate) colour: bool,
    /// Messages in tables are cut to fit it.
    pub(crate) width: Option<usize>,
    /// Show every row, and not only those that fit one screen.
    pub(crate) all: bool,
}

impl Screen {
    /// For standard output, be it a terminal or not.
    pub fn standard(colour: bool, all: bool) -> Self {
        let width = terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
        Self { colour, width, all }
    }

    pub fn draw(self, report: &Report) -> String {
        let (mut page, now) = (Page::new(self.colour, self.width), report.taken_at);
        preamble(&mut page, report, now);
        let mut items = &report.items[..];
        if let (Some(explanation), [subject, related @ ..]) = (&report.explanation, items) {
            summarize(&mut page, subject, now);
            report.sites.iter().for_each(|sites| sites::draw(&mut page, sites, now));
            explain(&mut page, explanation, now);
            items = related;
        }
        // Items come with the worst first, and so the sections do.
        let mut sections: Vec<(&Section, Vec<&Item>)> = Vec::new();
        for item in items {
            let section = rows::section(&item.facts);
            match sections.iter_mut().find(|(known, _)| known.title == section.title) {
                Some((_, members)) => members.push(item),
                None => sections.push((section, vec![item])),
            }
        }
        for (section, items) in sections {
            self.list(&mut page, section, &items, now);
        }
        epilogue(&mut page, report);
        page.finish()
    }

    fn list(self, page: &mut Page, section: &Section, items: &[&Item], now: Timestamp) {
        // The line about the rest would take the place of a single further row.
        let fit = if self.all || items.len() <= section.rows + 1 { items.len() } else { section.rows };
        let (shown, rest) = items.split_at(fit);
        let title = format!("{} ({})", section.title, items.len());
        let header = [&[title.as_str(), "STATE"], section.columns, &["WHY"]].concat();
        let row = |item: &&Item| {
            let state = Cell::new(item.health.word(), Tone::of(item.health));
            let cells = [rows::name(item).into(), state].into_iter().chain(rows::cells(&item.facts, now));
            cells.chain([item.message.clone().into()]).collect()
        };
        page.blank();
        page.table(&header, shown.iter().map(row).collect());
        if let Some(worst) = rest.first() {
            let counts = Health::ALL.map(|health| (rest.iter().filter(|item| item.health == health).count(), health));
            let counts =
                counts.iter().filter(|(count, _)| *count > 0).map(|(count, it)| format!("{count} {}", it.word()));
            let tone = if worst.health == Health::Healthy { Tone::Faint } else { Tone::of(worst.health) };
            page.line(tone, &format!("… and {}; --all shows them", counts.collect::<Vec<_>>().join(", ")));
        }
    }
}

/// What casts doubt on everything below.
fn preamble(page: &mut Page, report: &Report, now: Timestamp) {
    const DOUBT: &str = "Statuses may be out of date";
    match &report.leader {
        Some(Leader::Leading { holder }) => page.line(Tone::Faint, &format!("Leader: {holder}")),
        Some(Leader::Lapsed { holder, since }) => {
            page.line(Tone::Bad, &format!("No leader: {holder} last renewed at {}. {DOUBT}", moment(*since, now)));
        }
        Some(Leader::Vacant) => page.line(Tone::Caution, &format!("No manager holds the Lease. {DOUBT}")),
        None => {}
    }
    for (reason, preface) in [
        (GapReason::Forbidden, "Not shown: you may not list and watch"),
        (GapReason::Stale, "Shown as last seen: the watch is down for"),
    ] {
        if let Some(resources) = resources(report, reason) {
            page.line(Tone::Caution, &format!("{preface} {resources}"));
        }
    }
    for gap in &report.gaps {
        if matches!(gap.reason, GapReason::Failed | GapReason::Unreadable | GapReason::Unchecked) {
            page.line(Tone::Caution, &format!("Not shown: {}", gap.message));
        }
    }
}

fn epilogue(page: &mut Page, report: &Report) {
    if report.items.is_empty() && report.gaps.iter().all(|gap| gap.reason == GapReason::NotServed) {
        page.blank();
        page.line(Tone::Plain, "Nothing to show");
    }
    if let Some(resources) = resources(report, GapReason::NotServed) {
        page.blank();
        page.line(Tone::Faint, &format!("Not installed: {resources}"));
    }
}

fn resources(report: &Report, reason: GapReason) -> Option<String> {
    let gaps = report.gaps.iter().filter(|gap| gap.reason == reason);
    let plurals: Vec<_> = gaps.filter_map(|gap| gap.resource.split('.').next()).collect();
    (!plurals.is_empty()).then(|| plurals.join(", "))
}

fn summarize(page: &mut Page, item: &Item, now: Timestamp) {
    let cause = if item.message.is_empty() { String::new() } else { format!(": {}", item.message) };
    page.blank();
    page.line(Tone::of(item.health), &format!("{} {} is {}{cause}", item.kind, item.key(), item.health.word()));
    page.blank();
    page.table(rows::section(&item.facts).columns, vec![rows::cells(&item.facts, now)]);
    if let Facts::Workload(progress) = &item.facts
        && let Some(rollout) = &progress.rollout
    {
        page.blank();
        page.table(rows::ROLLOUT_COLUMNS, vec![rows::rollout_cells(rollout)]);
    }
}

fn explain(page: &mut Page, explanation: &Explanation, now: Timestamp) {
    let Explanation { waits, warnings, due, unasked, conditions } = explanation;
    for (title, lines) in
        [("WAITING", waits), ("WARNINGS", warnings), ("DUE NOW", due), ("NOT EVERY PLANNER COULD BE ASKED", unasked)]
    {
        if !lines.is_empty() {
            page.blank();
            page.line(Tone::Heading, title);
            lines.iter().take(MAX_REASONS).for_each(|line| page.line(Tone::Plain, &format!("  {line}")));
        }
        if lines.len() > MAX_REASONS {
            page.line(Tone::Faint, &format!("  … and {} more; -o json shows them", lines.len() - MAX_REASONS));
        }
    }
    if !conditions.is_empty() {
        let row = |Condition { name, status, reason, message, last_transition_time }: &Condition| {
            let since = last_transition_time.map(|time| moment(time, now)).unwrap_or_default();
            [name, status, &since, reason, message].map(|text| text.clone().into()).into()
        };
        page.blank();
        page.table(&["CONDITION", "STATUS", "SINCE", "REASON", "MESSAGE"], conditions.iter().map(row).collect());
    }
}
