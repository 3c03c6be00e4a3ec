//! Lets server-side apply remove a field that another version cannot show.
//!
//! To find what an applier let go of, the API server converts two objects to the version of every other field manager:
//! the whole one, and a fragment with only the fields that are still owned. It removes from the first each *key* that
//! the second lacks and that nobody owns in that version, converts it back, and deletes the fields that did not return.
//! So only the presence of a key can tell of a removal, and one annotation that holds several fields brings back all of
//! them.
//!
//! Each such field therefore gets a mark: an annotation with a key of its own. One more annotation lists the marks, and
//! a field whose mark is listed and gone does not come back. Values stay where they are parked, so a build that knows
//! no marks reads the same object.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{parking, put_annotation, take_annotation};
use crate::{json, names};

type FieldPath = &'static [&'static str];

/// A field, with all that lies within it, whose presence the other version must record.
pub struct MarkedField {
    path: FieldPath,
    companion: Option<FieldPath>,
    is_list: bool,
}

impl MarkedField {
    pub const fn field(path: FieldPath) -> Self {
        Self { path, companion: None, is_list: false }
    }

    pub const fn list(path: FieldPath) -> Self {
        Self { is_list: true, ..Self::field(path) }
    }

    /// For a field that the other version expresses as a part of `companion`. The field manager that owns the companion
    /// owns both.
    pub const fn implied_by(self, companion: FieldPath) -> Self {
        Self { companion: Some(companion), ..self }
    }
}

/// The marks of one version's fields, each a digest of a path.
#[derive(Default)]
pub(super) struct FieldMarks {
    listed: BTreeSet<String>,
    present: BTreeSet<String>,
}

impl FieldMarks {
    pub(super) fn of(object: &Value, fields: &[MarkedField]) -> Self {
        let companions = fields.iter().filter_map(|field| field.companion).filter(|path| at(object, path).is_some());
        let own = fields.iter().flat_map(|field| ownable(object, field.path));
        let listed: BTreeSet<_> = own.map(|path| mark(&path)).chain(companions.map(mark)).collect();
        Self { present: listed.clone(), listed }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub(super) fn put(self, object: &mut Value, version: &str) {
        let prefix = prefix(version);
        for mark in &self.present {
            put_annotation(object, format!("{prefix}{mark}"), "true");
        }
        put_annotation(object, format!("{prefix}{LIST}"), Vec::from_iter(self.listed).join(" "));
    }

    pub(super) fn take(object: &mut Value, version: &str) -> Self {
        let prefix = prefix(version);
        let list = take_annotation(object, &format!("{prefix}{LIST}")).unwrap_or_default();
        let keys = object["metadata"]["annotations"].as_object().into_iter().flat_map(serde_json::Map::keys);
        let present: BTreeSet<String> = keys.filter_map(|key| Some(key.strip_prefix(&prefix)?.to_owned())).collect();
        for mark in &present {
            take_annotation(object, &format!("{prefix}{mark}"));
        }
        Self { listed: json::text(&list).split_whitespace().map(str::to_owned).collect(), present }
    }

    /// Removes from `object` each of the `fields` whose mark was removed. If no mark is missing, it changes nothing.
    pub(super) fn follow(&self, object: &mut Value, fields: &[MarkedField]) {
        let is_gone = |mark: String| self.listed.contains(&mark) && !self.present.contains(&mark);
        for field in fields {
            match field.companion.filter(|companion| is_gone(mark(companion))) {
                // It came back without its mark, so a manager owns it in the other version.
                Some(companion) if at(object, companion).is_some() => continue,
                // The list went with its companion and is still owned. The server looks only at whether it is there.
                Some(_) if field.is_list && self.present.contains(&mark(field.path)) => {
                    if let Some((last, parents)) = field.path.split_last() {
                        json::object_at(object, parents).entry(*last).or_insert(json!([]));
                    }
                }
                _ => {}
            }
            for path in ownable(object, field.path).into_iter().filter(|path| is_gone(mark(path))) {
                json::take(object, &path.iter().map(String::as_str).collect::<Vec<_>>());
            }
        }
    }
}

/// Ends the key of the annotation that lists the marks.
const LIST: &str = "marks";

pub(super) fn is_list(key: &str) -> bool {
    key.starts_with(&parking::annotation("")) && key.rsplit('.').next() == Some(LIST)
}

fn prefix(version: &str) -> String {
    format!("{}.", parking::annotation(version))
}

fn mark(path: &[impl serde::Serialize]) -> String {
    names::digest(json!(path).to_string(), 10)
}

fn at<'v>(object: &'v Value, path: &[&str]) -> Option<&'v Value> {
    path.iter().try_fold(object, |value, step| value.get(step))
}

/// What a manager can own at or within `path`: each map, and each of its keys. A list is owned whole.
fn ownable(object: &Value, path: FieldPath) -> Vec<Vec<String>> {
    fn within(value: &Value, path: &[String]) -> Vec<Vec<String>> {
        let fields = value.as_object().into_iter().flatten();
        let inner = fields.flat_map(|(key, value)| within(value, &[path, std::slice::from_ref(key)].concat()));
        inner.chain([path.to_vec()]).collect()
    }
    let owned: Vec<String> = path.iter().map(|step| (*step).to_owned()).collect();
    at(object, path).map(|value| within(value, &owned)).unwrap_or_default()
}
