//! Takes the values out of an object, so that two objects can still be compared.

use std::{
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use serde_json::Value;
use yurt_api::json;

use crate::{HIDDEN, ValueVisibility, message, passwords, text_role::TextRole};

/// Starts the text that stands in for a value.
const MASK: char = '\0';
/// A document within more documents than this is hidden whole.
const MAX_EMBEDDING: usize = 3;

/// The key of the stand-ins. It is random for each process, so a stand-in that leaks cannot be used to guess a value.
static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Replaces each value by a stand-in, which is equal for equal values. `object` should have its `apiVersion` and `kind`.
///
/// A text that embeds a document with something to hide is replaced by that document, parsed and masked.
pub fn mask(object: &mut Value, values: ValueVisibility) {
    take_values(object, TextRole::Plain, values);
}

/// Masks, and returns what was taken out.
pub(crate) fn take_values(value: &mut Value, role: TextRole, values: ValueVisibility) -> Vec<String> {
    let mut masker = Masker { values, taken: Vec::new(), embedding: 0 };
    masker.visit(value, role);
    masker.taken
}

pub fn is_masked(text: &str) -> bool {
    text.starts_with(MASK)
}

/// A masked object, or a part of one, as it may be printed.
pub fn shown(masked: &Value) -> Value {
    match masked {
        Value::String(text) if is_masked(text) => HIDDEN.into(),
        Value::Array(items) => items.iter().map(shown).collect(),
        Value::Object(fields) => fields.iter().map(|(name, inner)| (name.clone(), shown(inner))).collect(),
        other => other.clone(),
    }
}

struct Masker {
    values: ValueVisibility,
    taken: Vec<String>,
    embedding: usize,
}

impl Masker {
    fn visit(&mut self, value: &mut Value, role: TextRole) {
        match value {
            Value::Null => {}
            Value::Array(items) => items.iter_mut().for_each(|item| self.visit(item, role.item())),
            Value::Object(fields) => {
                let role_of = |name: &String| match role.of_field(fields, name) {
                    TextRole::Plain | TextRole::Application if passwords::is_named_as_secret(fields, name) => {
                        TextRole::Value
                    }
                    inner => inner,
                };
                let roles: Vec<TextRole> = fields.keys().map(role_of).collect();
                fields.values_mut().zip(roles).for_each(|(inner, role)| self.visit(inner, role));
            }
            scalar => self.visit_scalar(scalar, role),
        }
    }

    fn visit_scalar(&mut self, scalar: &mut Value, role: TextRole) {
        let text = json::text(scalar);
        if role == TextRole::Secret || text.contains("PRIVATE KEY-----") {
            return self.hide(scalar);
        }
        match (self.values, role) {
            (_, TextRole::Public) => {}
            (_, TextRole::Report) if text.starts_with('{') => self.open(scalar, role),
            (ValueVisibility::Shown, _) if is_document(text) && text.contains("Secret") => {
                self.open(scalar, TextRole::Plain);
            }
            (ValueVisibility::Shown, _) => {}
            (_, TextRole::Report) if scalar.is_string() => *scalar = message(text).into(),
            (_, TextRole::Manifests) => self.open_yaml(scalar, TextRole::Plain),
            (_, TextRole::Settings) => self.open_yaml(scalar, TextRole::Unknown),
            _ if role.holds_value(text) => self.hide(scalar),
            _ if is_document(text) => self.open(scalar, TextRole::Plain),
            _ if passwords::carries_secret(text) => self.hide(scalar),
            _ => {}
        }
    }

    /// Parses an embedded document and masks it, or leaves the text as it is if it has nothing to hide. Text that
    /// cannot be parsed is hidden whole, because it may be anything, such as a script.
    fn open(&mut self, text: &mut Value, role: TextRole) {
        let source = json::text(text);
        let yaml = || parse_yaml(source).filter(|_| self.values == ValueVisibility::Shown);
        let Some(document) = serde_json::from_str(source).ok().or_else(yaml) else { return self.hide(text) };
        match self.masked(document.clone(), role) {
            Some(masked) if masked == document => {}
            Some(masked) => *text = masked,
            None => self.hide(text),
        }
    }

    /// Like [`Self::open`], but it always replaces the text, because comments in YAML may hold earlier values.
    fn open_yaml(&mut self, text: &mut Value, role: TextRole) {
        let source = json::text(text);
        let stand_in = stand_in(&comments(source).into());
        match parse_yaml(source).and_then(|document| self.masked(document, role)) {
            Some(Value::Object(mut fields)) => {
                // A stand-in for the comments lets a change to them still show.
                fields.extend(source.contains('#').then(|| ("(comments)".to_owned(), stand_in)));
                *text = fields.into();
            }
            _ => self.hide(text),
        }
    }

    fn masked(&mut self, mut document: Value, role: TextRole) -> Option<Value> {
        if self.embedding == MAX_EMBEDDING {
            return None;
        }
        self.embedding += 1;
        self.visit(&mut document, role);
        self.embedding -= 1;
        Some(document)
    }

    fn hide(&mut self, scalar: &mut Value) {
        let stand_in = stand_in(scalar);
        self.taken.push(match std::mem::replace(scalar, stand_in) {
            Value::String(text) => text,
            other => other.to_string(),
        });
    }
}

fn stand_in(scalar: &Value) -> Value {
    format!("{MASK}{:x}", KEY.hash_one(scalar)).into()
}

/// Whether the text has several lines or looks like JSON. `{{` begins a placeholder and `[::1]` is an address.
fn is_document(text: &str) -> bool {
    let text = text.trim();
    let is_map = text.starts_with('{') && !text.starts_with("{{");
    text.contains('\n') || is_map || (text.starts_with('[') && text.contains(['{', '"']))
}

/// One document, or a list of several. `None` unless each is a map.
fn parse_yaml(text: &str) -> Option<Value> {
    let mut documents: Vec<Value> = serde_saphyr::from_multiple(text).ok()?;
    match documents.len() {
        _ if !documents.iter().all(Value::is_object) => None,
        1 => documents.pop(),
        _ => Some(documents.into()),
    }
}

/// Everything that could be a comment.
fn comments(yaml: &str) -> String {
    yaml.lines().filter_map(|line| Some(line.split_once('#')?.1)).collect()
}
