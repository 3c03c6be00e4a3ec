//! One object in the output of `status`.

use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::Value;
use yurt_api::{Key, Kind, Meta, condition::Condition};

/// The states are ordered by how much they need a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Health {
    Failing,
    /// Out of touch, which is not the same as broken.
    Offline,
    Waiting,
    Healthy,
}

impl Health {
    pub const ALL: [Self; 4] = [Self::Failing, Self::Offline, Self::Waiting, Self::Healthy];

    pub fn word(self) -> &'static str {
        match self {
            Self::Failing => "failing",
            Self::Offline => "offline",
            Self::Waiting => "waiting",
            Self::Healthy => "healthy",
        }
    }
}

/// What a report covers: one named object, one kind, or the whole fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StatusScope {
    Object,
    Kind,
    Fleet,
}

/// One table of the text output. Several kinds may share it.
#[derive(Debug, PartialEq, Eq)]
pub struct StatusSection {
    pub title: &'static str,
    /// The columns between `STATE` and `WHY`.
    pub columns: &'static [&'static str],
    /// How many rows it shows without `--all`.
    pub max_rows: usize,
    /// Whether several kinds share it, so that each name must say its kind.
    pub mixes_kinds: bool,
}

/// A table of one row, which is shown only when its object is asked about by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DetailTable {
    pub columns: &'static [&'static str],
    pub cells: Vec<String>,
}

/// It is serialized as one item of `status -o json`.
#[derive(Clone, Debug, PartialEq)]
pub struct StatusRow {
    pub kind: &'static Kind,
    pub key: Key,
    pub health: Health,
    /// The cause of its health.
    pub message: String,
    pub section: &'static StatusSection,
    /// One for each column of the section.
    pub cells: Vec<String>,
    /// An object with the item's other fields.
    pub fields: Value,
    pub details: Option<DetailTable>,
    pub conditions: Vec<Condition>,
    /// The kind and name of what it belongs to, such as a node's pool or a workload's policy.
    pub parent: Option<(&'static Kind, String)>,
    /// The widest report that lists this row.
    pub scope: StatusScope,
}

impl StatusRow {
    /// The row is healthy until a problem is added.
    pub fn new(
        kind: &'static Kind,
        meta: &Meta,
        section: &'static StatusSection,
        cells: Vec<String>,
        fields: Value,
    ) -> Self {
        Self {
            kind,
            key: meta.key.clone(),
            health: Health::Healthy,
            message: String::new(),
            section,
            cells,
            fields,
            details: None,
            conditions: Vec::new(),
            parent: None,
            scope: StatusScope::Fleet,
        }
    }

    /// The row shows its worst problem, and of equal ones the first. The message is redacted, because another manager
    /// may have left values in a status.
    pub fn add_problem(&mut self, health: Health, message: impl AsRef<str>) {
        if health < self.health {
            (self.health, self.message) = (health, yurt_redact::message(message.as_ref()));
        }
    }

    /// Marks the row as waiting if its object is being deleted, or if its status describes an earlier spec.
    pub fn check_generation(&mut self, meta: &Meta, observed_generation: Option<i64>) {
        if meta.terminating {
            self.add_problem(Health::Waiting, "it is being deleted");
        } else if observed_generation.unwrap_or_default() < meta.generation {
            self.add_problem(Health::Waiting, "no controller has acted on its latest spec yet");
        }
    }

    /// The argument with which `status` explains this object, such as `yurtappset/shop/web`.
    pub fn argument(&self) -> String {
        format!("{}/{}", self.kind.name.to_lowercase(), self.key)
    }
}

impl Serialize for StatusRow {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut item = serializer.serialize_map(None)?;
        item.serialize_entry("kind", self.kind.name)?;
        if !self.key.namespace().is_empty() {
            item.serialize_entry("namespace", self.key.namespace())?;
        }
        item.serialize_entry("name", self.key.name())?;
        item.serialize_entry("health", &self.health)?;
        item.serialize_entry("message", &self.message)?;
        for (name, value) in self.fields.as_object().into_iter().flatten() {
            item.serialize_entry(name, value)?;
        }
        item.end()
    }
}
