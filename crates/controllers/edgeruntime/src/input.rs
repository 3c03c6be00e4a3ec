//! Reads a spec that has no schema, as people write it, and names the field when it cannot.

use std::{fmt::Display, ops::RangeInclusive};

use serde_json::Value;
use yurt_api::field::FieldError;

pub(crate) type FieldResult<T> = Result<T, FieldError>;

/// A place in the spec. What is missing, null or blank reads as `None`.
#[derive(Clone)]
pub(crate) struct SpecField<'v> {
    pub(crate) path: String,
    pub(crate) value: &'v Value,
}

impl<'v> SpecField<'v> {
    pub(crate) fn spec(value: &'v Value) -> Self {
        Self { path: "spec".into(), value }
    }

    pub(crate) fn is_set(&self) -> bool {
        !self.value.is_null() && self.value.as_str().is_none_or(|text| !text.trim().is_empty())
    }

    pub(crate) fn error(&self, message: impl Display) -> FieldError {
        FieldError::new(&self.path, message)
    }

    /// The field of this name, in any letter case.
    pub(crate) fn at(&self, name: &str) -> FieldResult<Self> {
        let found = self.entries()?.into_iter().filter(|(key, _)| key.eq_ignore_ascii_case(name));
        let absent = || Self { path: format!("{}.{name}", self.path), value: &Value::Null };
        Ok(found.max_by_key(|(key, _)| *key == name).map_or_else(absent, |(_, field)| field))
    }

    /// The first of these fields that is set.
    pub(crate) fn either(&self, name: &str, other: &str) -> FieldResult<Self> {
        let (first, second) = (self.at(name)?, self.at(other)?);
        Ok(if second.is_set() && !first.is_set() { second } else { first })
    }

    pub(crate) fn entries(&self) -> FieldResult<Vec<(&'v str, Self)>> {
        if self.is_set() && !self.value.is_object() {
            return Err(self.error("must be a block of keys and values"));
        }
        let entries = self.value.as_object().into_iter().flatten();
        Ok(entries.map(|(key, value)| (key.as_str(), Self { path: format!("{}.{key}", self.path), value })).collect())
    }

    /// The items of a list. Anything else is a list of one.
    pub(crate) fn items(&self) -> Vec<Self> {
        let item = |(index, value)| Self { path: format!("{}[{index}]", self.path), value };
        let items = self.value.as_array().map(|items| items.iter().enumerate().map(item).collect());
        let mut items: Vec<Self> = items.unwrap_or_else(|| vec![self.clone()]);
        items.retain(Self::is_set);
        items
    }

    pub(crate) fn text(&self) -> FieldResult<Option<String>> {
        match self.value {
            _ if !self.is_set() => Ok(None),
            Value::String(text) => Ok(Some(text.trim().to_owned())),
            Value::Array(_) | Value::Object(_) => Err(self.error("must be a single value")),
            other => Ok(Some(other.to_string())),
        }
    }

    pub(crate) fn parse<T>(&self, expected: &str, parse: impl Fn(&str) -> Option<T>) -> FieldResult<Option<T>> {
        let refuse = |text: &str| self.error(format!("must be {expected}, not \"{text:.80}\""));
        self.text()?.map(|text| parse(&text).ok_or_else(|| refuse(&text))).transpose()
    }

    pub(crate) fn switch(&self) -> FieldResult<Option<bool>> {
        self.parse("true or false", |text| match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        })
    }

    pub(crate) fn number(&self, range: RangeInclusive<u16>) -> FieldResult<Option<u16>> {
        let expected = format!("a number from {} to {}", range.start(), range.end());
        self.parse(&expected, |text| text.parse().ok().filter(|number| range.contains(number)))
    }
}
