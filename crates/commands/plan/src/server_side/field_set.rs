//! The fields that a manager owns, as `managedFields` records them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

#[derive(Clone, Debug, Default)]
pub(super) struct FieldSet {
    /// Whether the value itself is owned, and not only something within it.
    pub(super) is_member: bool,
    pub(super) children: BTreeMap<Step, Self>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Field(String),
    /// The item of a list that has these values in its key fields, as JSON.
    Key(String),
    /// The item of a set, as JSON.
    Value(String),
}

/// How the items of a list are told apart. Any other list is owned and replaced whole.
pub(super) enum ListType {
    Map(BTreeSet<String>),
    Set,
}

impl FieldSet {
    pub(super) const EMPTY: &Self = &Self { is_member: false, children: BTreeMap::new() };

    /// From the format `FieldsV1`.
    pub(super) fn parse(fields: &Value) -> Self {
        // Go escapes more characters than we do.
        let respelt = |json: &str| Some(serde_json::from_str::<Value>(json).ok()?.to_string());
        let child = |(entry, inner): (&String, &Value)| {
            let step = match entry.split_once(':')? {
                ("f", name) => Step::Field(name.into()),
                ("k", key) => Step::Key(respelt(key)?),
                ("v", value) => Step::Value(respelt(value)?),
                _ => return None,
            };
            Some((step, Self::parse(inner)))
        };
        let children: BTreeMap<_, _> = fields.as_object().into_iter().flatten().filter_map(child).collect();
        Self { is_member: children.is_empty() || fields.get(".").is_some(), children }
    }

    /// The fields of an object, with each list as one.
    pub(super) fn of(value: &Value) -> Self {
        let fields = value.as_object().into_iter().flatten();
        Self {
            is_member: true,
            children: fields.map(|(name, inner)| (Step::Field(name.clone()), Self::of(inner))).collect(),
        }
    }

    pub(super) fn union<'s>(sets: impl IntoIterator<Item = &'s Self>) -> Self {
        let mut union = Self::default();
        sets.into_iter().for_each(|set| union.add(set));
        union
    }

    fn add(&mut self, other: &Self) {
        self.is_member |= other.is_member;
        for (step, inner) in &other.children {
            self.children.entry(step.clone()).or_default().add(inner);
        }
    }

    pub(super) fn at(&self, step: &Step) -> &Self {
        self.children.get(step).unwrap_or(Self::EMPTY)
    }

    pub(super) fn field(&self, name: &str) -> &Self {
        self.at(&Step::Field(name.into()))
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    /// How many of the fields of `value`, at all levels, it has.
    pub(super) fn overlap(&self, value: &Value) -> usize {
        let fields = value.as_object().into_iter().flatten().map(|(name, inner)| (self.field(name), inner));
        fields.filter(|(set, _)| !set.is_empty()).map(|(set, inner)| 1 + set.overlap(inner)).sum()
    }

    pub(super) fn list_type(&self) -> Option<ListType> {
        match self.children.keys().next()? {
            Step::Field(_) => None,
            Step::Key(key) => {
                let key: Map<String, Value> = serde_json::from_str(key).ok()?;
                Some(ListType::Map(key.into_iter().map(|(name, _)| name).collect()))
            }
            Step::Value(_) => Some(ListType::Set),
        }
    }
}

impl ListType {
    pub(super) fn step_to(&self, item: &Value) -> Step {
        let Self::Map(names) = self else { return Step::Value(item.to_string()) };
        // A port's is the one key field that has a default.
        let value = |name: &String| item.get(name).cloned().or_else(|| (name == "protocol").then(|| "TCP".into()));
        Step::Key(names.iter().filter_map(|name| Some((name, value(name)?))).collect::<Value>().to_string())
    }
}
