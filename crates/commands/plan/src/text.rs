//! The report for people.

use std::collections::BTreeMap;

use serde_json::Value;
use yurt_api::{names::some_of, text::one_line};
use yurt_redact::{HIDDEN, ValueVisibility};

use crate::{
    FieldChange, PlanReport,
    report::{AppliedDocument, ApplyResult, ChangeVerb, ObjectMessage, PlannedChange},
    rollouts::{PlannedRollout, PlannedWave, WaveStage},
};

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const PLAIN: &str = "";

/// Without [`TextStyle::full`]: how many objects of one kind and verb, entries of a section, and lines of one diff.
const MOST_SHOWN: usize = 10;
const MOST_CHARACTERS: usize = 100;
/// How many pools of one wave are named.
const MOST_POOLS: usize = 5;

#[derive(Clone, Copy)]
pub struct TextStyle {
    pub colour: bool,
    /// Nothing is left out or cut short.
    pub full: bool,
}

struct ReportWriter {
    style: TextStyle,
    text: String,
}

impl PlanReport {
    pub fn to_text(&self, style: TextStyle) -> String {
        let mut page = ReportWriter { style, text: String::new() };
        let (caused, due): (Vec<_>, Vec<_>) = self.changes.iter().partition(|change| change.from_files);
        page.changes(if self.inputs.is_empty() { "Changes" } else { "Due with or without the files" }, &due);
        page.inputs(&self.inputs);
        page.changes("Follow-on changes", &caused);
        if self.values == ValueVisibility::Hidden && page.text.contains(HIDDEN) {
            page.text.push('\n');
            page.line(0, DIM, "--show-values shows what is hidden, except for Secrets.");
        }
        page.section("Rollouts", &self.rollouts, ReportWriter::rollout);
        page.section("Warnings", &self.warnings, ReportWriter::object_message);
        page.section("Waiting", &self.waits, ReportWriter::object_message);
        // Each cause limits the whole answer, so the list is cut short within a cause and never drops one.
        page.heading("Not foreseen", !self.unforeseen.is_empty());
        for gaps in self.unforeseen.chunk_by(|left, right| left.cause == right.cause) {
            page.some(1, gaps, |page, gap| page.line(1, PLAIN, &gap.message));
        }
        page.totals(self);
        page.text
    }
}

impl ReportWriter {
    /// Text from the cluster never reaches the terminal as a control sequence.
    fn line(&mut self, depth: usize, colour: &str, text: &str) {
        let text = one_line(text);
        let text = if self.style.colour && colour != PLAIN { format!("\x1b[{colour}m{text}\x1b[0m") } else { text };
        self.text.extend([&"  ".repeat(depth), &text, "\n"]);
    }

    fn heading(&mut self, title: &str, is_needed: bool) {
        if is_needed {
            self.text.extend((!self.text.is_empty()).then_some('\n'));
            self.line(0, BOLD, title);
        }
    }

    fn section<T>(&mut self, title: &str, entries: &[T], show: impl Fn(&mut Self, &T)) {
        self.heading(title, !entries.is_empty());
        self.some(1, entries, show);
    }

    fn some<T>(&mut self, depth: usize, entries: &[T], show: impl Fn(&mut Self, &T)) {
        // A single further entry is shown too, because the line that counts the rest would take the same room.
        let shown = if self.style.full || entries.len() <= MOST_SHOWN + 1 { entries.len() } else { MOST_SHOWN };
        for entry in &entries[..shown] {
            show(self, entry);
        }
        if shown < entries.len() {
            self.line(depth, DIM, &format!("… {} more; --full shows them", entries.len() - shown));
        }
    }

    fn changes(&mut self, title: &str, changes: &[&PlannedChange]) {
        self.heading(title, !changes.is_empty());
        let mut groups = BTreeMap::<_, Vec<&PlannedChange>>::new();
        for change in changes {
            groups.entry((&change.object.kind, change.verb)).or_default().push(change);
        }
        for group in groups.values() {
            self.some(1, group, |page, change| page.change(change));
        }
    }

    fn change(&mut self, change: &PlannedChange) {
        let (colour, verb) = match change.verb {
            ChangeVerb::Create => (GREEN, "+ create"),
            ChangeVerb::Update => (YELLOW, "~ update"),
            ChangeVerb::Replace => (RED, "! replace"),
            ChangeVerb::Delete => (RED, "- delete"),
        };
        self.line(1, colour, &format!("{verb} {}", change.object));
        let mut reasons: Vec<_> =
            change.writes.iter().map(|write| format!("{}: {}", write.controller, write.reason)).collect();
        reasons.dedup();
        if reasons.is_empty() {
            reasons.push(format!("it goes with its owner, {}", change.owner.as_deref().unwrap_or_default()));
        }
        self.some(3, &reasons, |page, reason| page.line(3, DIM, reason));
        self.fields(&change.fields);
    }

    fn inputs(&mut self, inputs: &[AppliedDocument]) {
        self.heading("From the files", !inputs.is_empty());
        for (result, colour, verb) in [
            (ApplyResult::Refused, RED, "x refuse"),
            (ApplyResult::Created, GREEN, "+ create"),
            (ApplyResult::Configured, YELLOW, "~ update"),
            (ApplyResult::Unchanged, DIM, "= keep"),
        ] {
            let group: Vec<_> = inputs.iter().filter(|input| input.result == result).collect();
            self.some(1, &group, |page, input| {
                let way = input.field_manager.as_ref().map(|manager| format!(" (server-side, as {manager})"));
                page.line(1, colour, &format!("{verb} {}{}", input.object, way.unwrap_or_default()));
                input.error.iter().for_each(|error| page.line(3, RED, error));
                page.some(3, &input.warnings, |page, warning| page.line(3, YELLOW, &format!("warning: {warning}")));
                page.fields(&input.fields);
            });
        }
    }

    fn fields(&mut self, fields: &[FieldChange]) {
        let mut lines: Vec<_> = fields.iter().map(|field| (field.path.starts_with("metadata"), field)).collect();
        // The spec comes before the metadata, because a long list is cut short.
        lines.sort_by_key(|(is_metadata, _)| *is_metadata);
        let lines: Vec<_> = lines.into_iter().flat_map(|(_, field)| self.describe(field)).collect();
        self.some(3, &lines, |page, (colour, line)| page.line(3, colour, line));
    }

    fn describe(&self, field: &FieldChange) -> Vec<(&'static str, String)> {
        let FieldChange { path, before, after, .. } = field;
        let removed = |value: &Value| (RED, format!("- {path}: {}", self.short(value)));
        let added = |value: &Value| (GREEN, format!("+ {path}: {}", self.short(value)));
        let by_part: Vec<_> = field.removed.iter().map(removed).chain(field.added.iter().map(added)).collect();
        match (before, after) {
            _ if !by_part.is_empty() => by_part,
            (Value::Null, _) => vec![added(after)],
            (_, Value::Null) => vec![removed(before)],
            _ => vec![(PLAIN, format!("~ {path}: {} → {}", self.short(before), self.short(after)))],
        }
    }

    fn short(&self, value: &Value) -> String {
        let text = value.to_string();
        match text.char_indices().nth(MOST_CHARACTERS).filter(|_| !self.style.full) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    fn rollout(&mut self, rollout: &PlannedRollout) {
        let PlannedRollout { workload, policy, state, message, waves, pinned, .. } = rollout;
        self.line(1, PLAIN, &format!("{workload}, by the policy {policy}"));
        if state.needs_attention() || waves.is_empty() {
            self.line(3, if state.needs_attention() { RED } else { PLAIN }, &format!("{}: {message}", state.as_str()));
        }
        // A policy has at most 50 waves, and the last ones matter as much as the first.
        for wave in waves {
            self.wave(wave);
        }
        if !pinned.is_empty() {
            self.line(3, YELLOW, &format!("pinned, and so in no wave: {}", self.pools(pinned)));
        }
    }

    fn wave(&mut self, PlannedWave { name, pools, gates, stage, earliest_start }: &PlannedWave) {
        let start = match (stage, earliest_start) {
            (WaveStage::Passed, _) => "has passed".into(),
            (WaveStage::UnderWay, _) => "is under way".into(),
            (WaveStage::Due, _) => "can start now".into(),
            (WaveStage::Later, Some(time)) => format!("can start at {time}"),
            (WaveStage::Later, None) => "cannot start, because no window opens for it or for an earlier wave".into(),
        };
        self.line(3, PLAIN, &format!("wave {name} {start}"));
        let sites = if pools.is_empty() { "nodes in no pool".into() } else { self.pools(pools) };
        self.line(4, DIM, &format!("sites: {sites}"));
        if !gates.is_empty() {
            let gates: Vec<&str> = gates.iter().map(|gate| gate.summary.as_str()).collect();
            self.line(4, DIM, &format!("gates: {}", gates.join("; ")));
        }
    }

    fn pools(&self, pools: &[String]) -> String {
        some_of(pools.iter().map(String::as_str), if self.style.full { usize::MAX } else { MOST_POOLS })
    }

    fn object_message(&mut self, ObjectMessage { controller, object, message }: &ObjectMessage) {
        let controller = controller.map(|name| format!(" ({name})")).unwrap_or_default();
        self.line(1, PLAIN, &format!("{object}{controller}: {message}"));
    }

    fn totals(&mut self, report: &PlanReport) {
        let (pods, totals) = (&report.pods, &report.totals);
        if !report.has_changes() {
            let is_whole = report.failure().is_none();
            return self.heading(if is_whole { "Nothing to do." } else { "No change could be foreseen." }, true);
        }
        let effects = |restarted, evicted| format!("{restarted} would restart, {evicted} would be evicted");
        self.heading(&format!("Pods: {}", effects(pods.restarted, pods.evicted)), true);
        self.some(1, &pods.pools, |page, pool| {
            let place = pool.pool.as_ref().map_or("outside any pool".into(), |name| format!("in pool {name}"));
            page.line(1, RED, &format!("{place}: {}", effects(pool.restarted, pool.evicted)));
        });
        self.some(1, &pods.causes, |page, cause| page.line(1, DIM, &format!("{} because {}", cause.pods, cause.cause)));
        let replaced = if totals.replace > 0 { format!(", replace {}", totals.replace) } else { String::new() };
        let (create, update, delete) = (totals.create, totals.update, totals.delete);
        self.line(
            0,
            BOLD,
            &format!("Objects: the manager would create {create}, update {update}{replaced}, delete {delete}"),
        );
    }
}
