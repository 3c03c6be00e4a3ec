//! Lines and aligned tables, with or without colour.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use crate::{printable, report::Health, text::shorten};

const GUTTER: usize = 2;
/// The last column keeps this much however narrow the terminal is.
const MIN_LAST_COLUMN: usize = 30;
/// One long name must not push every other row's columns off the screen.
const MAX_PADDING: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Plain,
    Heading,
    Faint,
    Good,
    Caution,
    Away,
    Bad,
}

impl Tone {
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
    tone: Tone,
}

impl Cell {
    pub(super) fn new(text: &str, tone: Tone) -> Self {
        Self { text: printable(text), tone }
    }

    fn width(&self) -> usize {
        self.text.chars().count()
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::new(&text, Tone::Plain)
    }
}

pub(super) struct Page {
    text: String,
    colour: bool,
    width: Option<usize>,
}

impl Page {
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

    pub(super) fn line(&mut self, tone: Tone, text: &str) {
        self.put(&printable(text), tone);
        self.text.push('\n');
    }

    /// A column that is empty in every row is left out.
    pub(super) fn table(&mut self, header: &[&str], mut rows: Vec<Vec<Cell>>) {
        let widest = |rows: &[Vec<Cell>], column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(Cell::width).max().unwrap_or_default()
        };
        let used: Vec<usize> = (0..header.len()).filter(|column| widest(&rows, *column) > 0).collect();
        rows.insert(0, header.iter().map(|title| Cell::new(title, Tone::Heading)).collect());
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

    fn put(&mut self, text: &str, tone: Tone) {
        let style = if self.colour { tone.style() } else { Style::new() };
        write!(self.text, "{style}{text}{style:#}").ok();
    }
}
