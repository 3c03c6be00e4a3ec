//! How deep and how large JSON text is, found without building a tree.
//!
//! The API server stores objects that nest 10,000 levels deep, and our parser stops at 128. A tree can also take a
//! hundred times the memory of its text.

use serde::{Serialize, Serializer};
use serde_json::{Value, json, value::RawValue};

use crate::keys::FOLDED;

/// How many maps and lists may lie within each other in one top-level field of an object.
pub const MAX_DEPTH: usize = 100;
/// How many values, at all levels together, an object may hold.
pub const MAX_VALUES: usize = 100_000;

/// Between [`MAX_DEPTH`] and the parser's limit, with room for a conversion to move a field.
const FOLD_DEPTH: usize = 112;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JsonExtent {
    pub depth: usize,
    /// The number of values at all levels. An empty map or list counts twice.
    pub values: usize,
}

impl JsonExtent {
    pub fn of(json: &str) -> Self {
        punctuation(json).fold(Self { depth: 0, values: 1 }, |extent, (_, sign, depth)| Self {
            depth: extent.depth.max(depth),
            values: extent.values + usize::from(!matches!(sign, b']' | b'}')),
        })
    }
}

/// The brackets and commas outside strings: each one's position, itself, and the depth of its map or list.
fn punctuation(json: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    let (mut quoted, mut escaped, mut depth) = (false, false, 0_usize);
    json.bytes().enumerate().filter_map(move |(position, byte)| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b'[' | b'{' | b',' if !quoted => {
                depth += usize::from(byte != b',');
                return Some((position, byte, depth));
            }
            b']' | b'}' if !quoted => {
                let closed = depth;
                depth = depth.saturating_sub(1);
                return Some((position, byte, closed));
            }
            _ => {}
        }
        None
    })
}

/// Parses JSON of any depth. What lies too deep for a tree stays text, in a map whose only key is
/// [`FOLDED`], and [`unfold`] puts it back.
pub fn fold(json: &str) -> serde_json::Result<Value> {
    let (mut shallow, mut copied) = (String::new(), 0);
    for (position, sign, _) in punctuation(json).filter(|(_, sign, depth)| *depth == FOLD_DEPTH && *sign != b',') {
        if matches!(sign, b'[' | b'{') {
            shallow.push_str(&json[copied..position]);
            copied = position;
        } else {
            shallow.push_str(&json!({FOLDED: json[copied..=position]}).to_string());
            copied = position + 1;
        }
    }
    shallow.push_str(&json[copied..]);
    serde_json::from_str(&shallow)
}

/// The text of a value that came from [`fold`].
pub fn unfold(value: &Value) -> serde_json::Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&Unfolded { value, depth: 1 })
}

struct Unfolded<'v> {
    value: &'v Value,
    depth: usize,
}

impl Serialize for Unfolded<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner = |value| Self { value, depth: self.depth + 1 };
        match self.value {
            Value::Array(items) => serializer.collect_seq(items.iter().map(inner)),
            Value::Object(fields) => {
                // Nearer the top this key cannot come from `fold`. There it is a key that a user wrote, such as a
                // label.
                let text = fields.get(FOLDED).filter(|_| self.depth > MAX_DEPTH).and_then(Value::as_str);
                match text.and_then(|text| serde_json::from_str::<&RawValue>(text).ok()) {
                    Some(folded) => folded.serialize(serializer),
                    None => serializer.collect_map(fields.iter().map(|(key, value)| (key, inner(value)))),
                }
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_in_strings_do_not_count() {
        assert_eq!(JsonExtent::of(r#"{"a\"[[":["],\\",2,{"b":3}]}"#), JsonExtent { depth: 3, values: 6 });
    }

    #[test]
    fn text_of_any_depth_survives_folding() {
        for depth in [1, 55, 56, 57, 64, 5000] {
            let deep = format!(r#"{}"é\"]"{}"#, r#"{"a":["#.repeat(depth), ",1]}".repeat(depth));
            let text = format!(r#"[{deep},{{"{FOLDED}":"7"}},{deep}]"#);
            assert_eq!(unfold(&fold(&text).unwrap()).unwrap().get(), text, "{depth}");
        }
    }
}
