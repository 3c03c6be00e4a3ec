//! Strikes an object's own values out of free text about it.

use std::{collections::BTreeSet, ops::Range};

use serde_json::Value;

use crate::{HIDDEN, ValueVisibility, mask::take_values, text_role::TextRole};

/// The values of one object, in the spellings that a message may give them.
pub struct KnownValues(BTreeSet<String>);

impl KnownValues {
    /// The values that [`crate::mask`] hides in an object, or in a part or a patch of one.
    pub fn of(object: &Value) -> Self {
        Self::at([(object, TextRole::Plain)])
    }

    /// Every one of a template's `parameters`, and the values of the objects in its `context`.
    pub fn of_parameters(parameters: &Value, context: &Value) -> Self {
        Self::at([(parameters, TextRole::Value), (context, TextRole::Plain)])
    }

    fn at<'v>(parts: impl IntoIterator<Item = (&'v Value, TextRole)>) -> Self {
        let spellings = |value: String| {
            let quoted = Value::from(value.as_str()).to_string();
            let assigned = value.split_once('=').map(|(_, assigned)| assigned.to_owned());
            [quoted[1..quoted.len() - 1].to_owned(), value].into_iter().chain(assigned)
        };
        let values =
            parts.into_iter().flat_map(|(part, role)| take_values(&mut part.clone(), role, ValueVisibility::Hidden));
        let values = values.flat_map(spellings);
        Self(values.filter(|value| value.contains(char::is_alphanumeric)).collect())
    }

    /// Hides each known value in `text`, unless it is part of a longer word. Otherwise a value such as `1` would leave
    /// nothing readable.
    pub fn strike(&self, text: &str) -> String {
        let splits_word =
            |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric);
        let matches = self.0.iter().flat_map(|value| text.match_indices(value.as_str()));
        let mut found: Vec<Range<usize>> = matches.map(|(at, value)| at..at + value.len()).collect();
        found.retain(|range| !splits_word(range.start) && !splits_word(range.end));
        found.sort_by_key(|range| range.start);
        let (mut struck, mut done) = (String::new(), 0);
        for range in found {
            if range.start >= done {
                struck.extend([&text[done..range.start], HIDDEN]);
            }
            done = done.max(range.end);
        }
        struck + &text[done..]
    }
}
