//! The fields that a manager owns, as `managedFields` records them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

#[derive(Clone, Debug, Default)]
pub(super) struct FieldSet {
    /// Whether the value itself is owned, and not only something within it.
    pub(super) is_member: bool,
    pub(super) children: BTreeMap<PathElement, Self>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PathElement {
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
            let element = match entry.split_once(':')? {
                ("f", name) => PathElement::Field(name.into()),
                ("k", key) => PathElement::Key(respelt(key)?),
                ("v", value) => PathElement::Value(respelt(value)?),
                _ => return None,
            };
            Some((element, Self::parse(inner)))
        };
        let children: BTreeMap<_, _> = fields.as_object().into_iter().flatten().filter_map(child).collect();
        Self { is_member: children.is_empty() || fields.get(".").is_some(), children }
    }

    /// The fields of an object, with each list as one.
    pub(super) fn of(value: &Value) -> Self {
        let fields = value.as_object().into_iter().flatten();
        Self {
            is_member: true,
            children: fields.map(|(name, inner)| (PathElement::Field(name.clone()), Self::of(inner))).collect(),
        }
    }

    pub(super) fn union<'s>(sets: impl IntoIterator<Item = &'s Self>) -> Self {
        let mut union = Self::default();
        sets.into_iter().for_each(|set| union.add(set));
        union
    }

    fn add(&mut self, other: &Self) {
        self.is_member |= other.is_member;
        for (element, inner) in &other.children {
            self.children.entry(element.clone()).or_default().add(inner);
        }
    }

    pub(super) fn at(&self, element: &PathElement) -> &Self {
        self.children.get(element).unwrap_or(Self::EMPTY)
    }

    pub(super) fn field(&self, name: &str) -> &Self {
        self.at(&PathElement::Field(name.into()))
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    /// How many of the fields of `value`, at all levels, it has.
    pub(super) fn overlap(&self, value: &Value) -> usize {
        let fields = value.as_object().into_iter().flatten().map(|(name, inner)| (self.field(name), inner));
        fields.filter(|(set, _)| !set.is_empty()).map(|(set, inner)| 1 + set.overlap(inner)).sum()
    }

    /// A value that has just these fields and list items. Only the key fields of an item have their values.
    pub(super) fn outline(&self) -> Value {
        let (mut fields, mut items) = (Map::new(), Vec::new());
        for (element, inner) in &self.children {
            match element {
                PathElement::Field(name) => drop(fields.insert(name.clone(), inner.outline())),
                PathElement::Key(key) => {
                    let mut item = inner.outline();
                    json_patch::merge(&mut item, &serde_json::from_str(key).unwrap_or_default());
                    items.push(item);
                }
                PathElement::Value(_) => {}
            }
        }
        if items.is_empty() { fields.into() } else { items.into() }
    }

    pub(super) fn list_type(&self) -> Option<ListType> {
        match self.children.keys().next()? {
            PathElement::Field(_) => None,
            PathElement::Key(key) => {
                let key: Map<String, Value> = serde_json::from_str(key).ok()?;
                Some(ListType::Map(key.into_iter().map(|(name, _)| name).collect()))
            }
            PathElement::Value(_) => Some(ListType::Set),
        }
    }
}

impl ListType {
    pub(super) fn element_for(&self, item: &Value) -> PathElement {
        let Self::Map(names) = self else { return PathElement::Value(item.to_string()) };
        // The protocol of a port is the only key field that has a default.
        let value = |name: &String| item.get(name).cloned().or_else(|| (name == "protocol").then(|| "TCP".into()));
        PathElement::Key(names.iter().filter_map(|name| Some((name, value(name)?))).collect::<Value>().to_string())
    }
}
