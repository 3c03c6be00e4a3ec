//! A spec holds text where EdgeX holds any JSON. These keep a value's type on the way there and back.

use std::mem::discriminant;

use serde_json::{Map, Value};
use yurt_api::{
    device::{BoxedStr, SortedMap},
    json::items,
};

/// A string as it is, nothing for null, and anything else as compact JSON.
pub(crate) fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub(crate) fn text(value: &Value) -> BoxedStr {
    text_of(value).into()
}

pub(crate) fn optional_text(value: &Value) -> Option<BoxedStr> {
    Some(text(value)).filter(|text| !text.is_empty())
}

pub(crate) fn texts(list: &Value) -> Vec<BoxedStr> {
    items(list).iter().map(text).collect()
}

pub(crate) fn optional_texts(list: &Value) -> Option<Vec<BoxedStr>> {
    Some(texts(list)).filter(|texts| !texts.is_empty())
}

pub(crate) fn table<V>(object: &Value, convert: impl Fn(&Value) -> V) -> SortedMap<V> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), convert(value))).collect()
}

/// Whether `text` is a way to write `value`. Upstream imported numbers with six decimals.
pub(crate) fn spells(text: &str, value: &Value) -> bool {
    text == text_of(value)
        || value.as_f64().is_some_and(|number| text == format!("{number:.6}"))
        || (!value.is_string() && !value.is_null() && serde_json::from_str::<Value>(text).is_ok_and(|it| it == *value))
}

/// What `text` becomes in the place of `current`: a value of the same type, if it can be one.
pub(crate) fn in_place_of(text: &str, current: &Value) -> Value {
    if spells(text, current) {
        return current.clone();
    }
    let typed = serde_json::from_str::<Value>(text).ok().filter(|_| !current.is_string() && !current.is_null());
    typed.filter(|typed| discriminant(typed) == discriminant(current)).unwrap_or_else(|| text.into())
}

/// The same for a map. Upstream's imports lack booleans and objects, so only strings are removed by leaving them out.
pub(crate) fn table_in_place_of(table: &SortedMap<BoxedStr>, current: &Value) -> Value {
    let mut fields = current.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| !value.is_string());
    let value = |key, text| current.get(key).map_or_else(|| Value::from(text), |old| in_place_of(text, old));
    fields.extend(table.iter().map(|(key, text)| (key.to_owned(), value(key, &**text))));
    fields.into()
}

/// An entry of EdgeX, or a part of one, under edit. A field is touched only if it differs.
pub(crate) struct EntryDraft(Map<String, Value>);

impl EntryDraft {
    pub(crate) fn of(current: &Value) -> Self {
        Self(current.as_object().cloned().unwrap_or_default())
    }

    pub(crate) fn get(&self, field: &str) -> &Value {
        self.0.get(field).unwrap_or(&Value::Null)
    }

    pub(crate) fn set(&mut self, field: &str, value: impl Into<Value>) {
        self.0.insert(field.to_owned(), value.into());
    }

    pub(crate) fn remove(&mut self, field: &str) {
        self.0.remove(field);
    }

    /// `None` leaves the field to EdgeX.
    pub(crate) fn set_text(&mut self, field: &str, text: Option<&str>) {
        if let Some(text) = text.filter(|text| !spells(text, self.get(field))) {
            self.set(field, in_place_of(text, self.get(field)));
        }
    }

    /// `None` leaves the field to EdgeX.
    pub(crate) fn set_list(&mut self, field: &str, list: Option<&[BoxedStr]>) {
        if let Some(list) = list.filter(|list| *list != texts(self.get(field))) {
            self.set(field, list.iter().map(|text| &**text).collect::<Value>());
        }
    }

    /// Sets one of `states`, of which the last is the default. Empty text leaves the field to EdgeX, if that has one.
    pub(crate) fn set_state(&mut self, field: &str, text: &str, states: &[&'static str]) {
        if !text.trim().is_empty() || self.get(field).is_null() {
            self.set(field, state(text, states).or(states.last().copied()));
        }
    }

    pub(crate) fn finish(self) -> Value {
        self.0.into()
    }
}

pub(crate) const ADMIN_STATES: &[&str] = &["LOCKED", "UNLOCKED"];
pub(crate) const OPERATING_STATES: &[&str] = &["UP", "DOWN", "UNKNOWN"];

fn state(text: &str, states: &[&'static str]) -> Option<&'static str> {
    states.iter().copied().find(|state| state.eq_ignore_ascii_case(text.trim()))
}

/// A remark for the owner, if `text` is none of `states`.
pub(crate) fn check_state(field: &str, text: &str, states: &[&'static str]) -> Option<String> {
    let default = states.last().filter(|_| !text.trim().is_empty() && state(text, states).is_none())?;
    Some(format!("spec.{field}: {text:?} is read as {default}; write one of {}", states.join(", ")))
}
