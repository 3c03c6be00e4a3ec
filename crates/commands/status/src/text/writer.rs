//! Lines and aligned tables, with or without colour.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use yurt_api::text::steers_terminal;
use yurt_runtime::status_rows::Health;

const GUTTER: usize = 2;
/// The last column keeps this much however narrow the terminal is.
const MIN_LAST_COLUMN: usize = 30;
/// One long name must not push every other row's columns off the screen.
const MAX_PADDING: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextTone {
    Plain,
    Heading,
    Faint,
    Good,
    Caution,
    Away,
    Bad,
}

impl TextTone {
    pub(super) fn of(health: Health) -> Self {
        match health {
            Health::Failing => Self::Bad,
            Health::Offline => Self::Away,
            Health::Waiting => Self::Caution,
            Health::Healthy => Self::Good,
        }
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Caution => AnsiColor::Yellow.on_default(),
            Self::Away => AnsiColor::Magenta.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        }
    }
}

pub(super) struct Cell {
    text: String,
    tone: TextTone,
}

impl Cell {
    pub(super) fn new(text: &str, tone: TextTone) -> Self {
        Self { text: printable(text), tone }
    }

    fn width(&self) -> usize {
        self.text.chars().count()
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::new(&text, TextTone::Plain)
    }
}

pub(super) struct TextWriter {
    text: String,
    colour: bool,
    width: Option<usize>,
}

impl TextWriter {
    pub(super) fn new(colour: bool, width: Option<usize>) -> Self {
        Self { text: String::new(), colour, width }
    }

    pub(super) fn finish(self) -> String {
        self.text
    }

    pub(super) fn blank(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    pub(super) fn line(&mut self, tone: TextTone, text: &str) {
        self.put(&printable(text), tone);
        self.text.push('\n');
    }

    /// A column that is empty in every row is left out.
    pub(super) fn table(&mut self, header: &[&str], mut rows: Vec<Vec<Cell>>) {
        let widest = |rows: &[Vec<Cell>], column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(Cell::width).max().unwrap_or_default()
        };
        let used: Vec<usize> = (0..header.len()).filter(|column| widest(&rows, *column) > 0).collect();
        rows.insert(0, header.iter().map(|title| Cell::new(title, TextTone::Heading)).collect());
        let widths: Vec<usize> = used.iter().map(|column| widest(&rows, *column).min(MAX_PADDING) + GUTTER).collect();
        for row in &rows {
            let (mut written, mut start) = (0, 0);
            for (column, width) in used.iter().zip(&widths) {
                if let Some(cell) = row.get(*column).filter(|cell| !cell.text.is_empty()) {
                    let padding = if start == 0 { 0 } else { usize::saturating_sub(start, written).max(GUTTER) };
                    self.text.extend(std::iter::repeat_n(' ', padding));
                    written += padding;
                    let limit = self.width.filter(|_| column + 1 == header.len());
                    let room = limit.map_or(usize::MAX, |limit| limit.saturating_sub(written).max(MIN_LAST_COLUMN));
                    self.put(&shorten(&cell.text, room), cell.tone);
                    written += cell.width();
                }
                start += width;
            }
            self.text.push('\n');
        }
    }

    fn put(&mut self, text: &str, tone: TextTone) {
        let style = if self.colour { tone.style() } else { Style::new() };
        write!(self.text, "{style}{text}{style:#}").ok();
    }
}

/// Anyone who can write a condition or ask for a certificate chooses text that ends up on an operator's terminal. This
/// spells out whatever could move the cursor, start a line or reorder one.
pub fn printable(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_terminal(c) {
            plain.extend(c.escape_default());
        } else {
            plain.push(c);
        }
    }
    plain
}

/// At most `limit` characters.
fn shorten(text: &str, limit: usize) -> String {
    if text.chars().count() <= limit {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}
